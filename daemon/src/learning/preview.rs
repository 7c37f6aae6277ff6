//! What would be sent, and what was: `distill --dry-run` and `ctl transmissions`.

use crate::adapters::providers::EscapedPrompt;
use proto::{
    Result, Time,
    calls::{ListTransmissions, Preview, PreviewDistill, PreviewedCall, Route, Transmissions},
};
use rk_core::{
    learning::excerpt::Hunks,
    model::consent::{self, Recipient},
};

use super::{
    batch::{Budget, Planner, survey, waiting::Waiting, write_up},
    queue,
};
use crate::{
    adapters::providers,
    repos::{Repo, gate},
};

/// In real histories, about so many threads of a survey give one convention to write up.
const THREADS_PER_CONVENTION: usize = 10;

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
        let budget = Budget::of_provider(route, config);
        let planner = Planner::new(ledger, &catalog, config, Hunks::First, budget)?;
        let mut queue = Waiting::read(&planner, &selection)?;
        while queue.count() > 0 {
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
                let sent = EscapedPrompt::new(&planned.prompt, route);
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
            write_up::due(&planner, &selection).len() + threads.div_ceil(THREADS_PER_CONVENTION);
        // The growing list of conventions and the second look about double a long survey.
        let further_surveys = preview.calls.len().saturating_sub(1);
        preview.estimated_write_up_calls =
            (further_surveys + conventions.div_ceil(budget.write_ups())) as u32;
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
