//! What would be sent, and what was: `distill --dry-run` and `ctl transmissions`.

use proto::{
    Result, Time,
    calls::{ListTransmissions, Preview, PreviewDistill, PreviewedCall, Route, Transmissions},
};
use rk_core::{
    learning::excerpt::Hunks,
    model::consent::{self, Recipient},
};

use super::{
    batch::{Budget, Planner, survey, write_up},
    queue,
};
use crate::{
    adapters::providers,
    repos::{Repo, gate},
};

/// In two real histories, every 14 to 22 threads of a survey gave one convention to write up.
const THREADS_PER_CONVENTION: usize = 16;

/// Plans the survey as `distill` would, and shows it instead of sending it. It works before consent
/// is given.
pub fn preview(repo: &Repo, input: PreviewDistill) -> Result<Preview> {
    let config = repo.settings.for_consent()?;
    let configured = consent::provider_route(input.mode.unwrap_or(config.llm.mode));
    let route = configured.unwrap_or(Route::Claude);
    let mut preview = Preview {
        repo: repo.name.clone(),
        reason: gate::why_closed(repo, Recipient::Provider)?,
        recipient: configured.map(|route| providers::recipient(route, &config.llm)),
        calls: Vec::new(),
        estimated_write_up_calls: 0,
        skipped_as_chatter: 0,
        withheld: Vec::new(),
    };
    let selection = queue::newest(repo, input.limit)?;
    let catalog = repo.store.catalog();
    repo.store.read(|ledger| {
        let planner = Planner {
            ledger,
            catalog: &catalog,
            config,
            hunks: Hunks::First,
            budget: Budget::of_provider(route, config),
            now: Time::now(),
        };
        let mut queue = survey::queue(&planner, &selection)?;
        while !queue.is_empty() {
            let plan = survey::plan(&planner, &mut queue)?;
            preview.skipped_as_chatter += plan
                .needless
                .iter()
                .filter(|job| job.reason.is_some())
                .count() as u32;
            preview
                .withheld
                .extend(plan.withheld.into_iter().map(|(thread, _)| thread));
            if let Some(planned) = plan.planned {
                let sent = gate::question(&planned.prompt).for_route(route);
                preview.calls.push(PreviewedCall {
                    thread_ids: planned.threads,
                    system: sent.system,
                    input: sent.input,
                    schema: sent.schema,
                });
            }
        }
        let threads: usize = preview.calls.iter().map(|call| call.thread_ids.len()).sum();
        let conventions =
            write_up::due(&planner, &selection)?.len() + threads.div_ceil(THREADS_PER_CONVENTION);
        preview.estimated_write_up_calls = conventions.div_ceil(planner.budget.write_ups()) as u32;
        Ok(())
    })?;
    Ok(preview)
}

pub fn transmissions(repo: &Repo, input: ListTransmissions) -> Result<Transmissions> {
    let since = input.since.unwrap_or_else(|| Time::from_millis(0));
    Ok(Transmissions {
        repo: repo.name.clone(),
        transmissions: repo
            .store
            .read(|ledger| ledger.transmissions_since(&since))?,
    })
}
