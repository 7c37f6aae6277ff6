//! A model's review of a change. The provider is asked through the gate; the connected agent and
//! a pipe are handed the same text, which holds only approved rules and the change.

use std::sync::Arc;

use proto::{
    Code, Result,
    calls::{
        BriefChange, Briefing, ChangeToCheck, LineFinding, LocalChange, ModelCheck, Problem,
        ReviewChange, Target,
    },
};
use rk_core::{
    check::{
        answer::{self, Finding},
        brief::{Brief, Case, MAX_CHANGE_BYTES, Part, Reader, Rule},
        one_line,
    },
    model::consent,
    text::{diff::Line, sorted_set},
};
use tokio::task::block_in_place;

use super::{
    Checker,
    command::{self, Examined},
    findings,
};
use crate::{
    adapters::{
        providers::{self, Session},
        state::StateFile,
    },
    delivery::tools::{
        change::{self, Purpose},
        for_agent,
    },
    learning::Budget,
    repos::gate::Gate,
};

const MAX_REASON_CHARACTERS: usize = 500;
/// The text itself says how many files were not reviewed.
const MAX_PROBLEMS_FOR_AGENT: usize = 5;

pub async fn brief(checker: Arc<Checker>, target: Target, input: BriefChange) -> Result<Briefing> {
    let repo = checker.repos.find_or_local(target.clone()).await?;
    let mut read = change::read(&checker.repos, &repo, &target, &input.0, Purpose::Review).await?;
    let checkout = checker.repos.callers_checkout(&target);
    read.problems
        .extend(command::missing_rules(&repo, checkout.as_ref()).await);
    block_in_place(|| for_pipe(&Examined::of(&repo, read)?))
}

/// A pipe takes one text, so its part has room for all.
pub(super) fn for_pipe(examined: &Examined) -> Result<Briefing> {
    briefing(examined, 1, 8 * MAX_CHANGE_BYTES)
}

pub async fn brief_agent(
    checker: Arc<Checker>,
    mut target: Target,
    input: ReviewChange,
) -> Result<Briefing> {
    let repo = checker.repos.find(target.clone()).await?;
    // An agent's server need not run in the checkout.
    target.cwd = repo.checkout().await.or(target.cwd);
    let which = match (input.pr_number, input.base) {
        // The agent has its own change already, but not other people's.
        (Some(_), _) if consent::is_denied(&repo.settings.for_consent()?.policy(&repo.names)) => {
            return Err(Code::TransmissionNotAllowed
                .because(format!(
                    "no model may be sent a pull request of {}",
                    repo.name
                ))
                .hint("repoPolicies in config.json forbids it."));
        }
        (Some(number), _) => ChangeToCheck::PullRequest(number.get()),
        (None, Some(base)) => ChangeToCheck::Since(base),
        (None, None) => ChangeToCheck::Branch,
    };
    let asked = LocalChange::from(which);
    let read = change::read(&checker.repos, &repo, &target, &asked, Purpose::Review).await?;
    let part = input.part.map_or(1, |part| part.as_usize());
    let budget = Budget::of_agent(input.max_characters);
    let mut briefing =
        block_in_place(|| briefing(&Examined::of(&repo, read)?, part, budget.bytes))?;
    briefing.not_reviewed.truncate(MAX_PROBLEMS_FOR_AGENT);
    Ok(briefing)
}

fn briefing(examined: &Examined, part: usize, max_bytes: usize) -> Result<Briefing> {
    let brief = brief_of(examined, Reader::Person, max_bytes);
    let mut not_reviewed = examined.problems();
    for (files, why) in [
        (
            &brief.withheld_files,
            "it holds what looks like a credential",
        ),
        (
            &brief.oversized_files,
            "it does not fit in a review, or has a very long new line",
        ),
    ] {
        let problem = |path: &String| Problem {
            path: path.clone(),
            line: None,
            message: why.to_owned(),
        };
        not_reviewed.extend(files.iter().map(|path| for_agent::problem(&problem(path))));
    }
    let parts = brief.parts.len();
    if parts == 0 {
        let instructions =
            "Nothing was reviewed, since no new line was found that could be. If the \
            work is committed already, name the revision at which it began."
                .to_owned();
        return Ok(Briefing {
            instructions,
            not_reviewed,
            ..Briefing::default()
        });
    }
    let Some(Part { prompt, .. }) = brief.parts.get(part - 1) else {
        let message = format!("there is no part {part}, since the change has {parts}");
        return Err(Code::RequestInvalid
            .because(message)
            .hint("If the change has shrunk, begin again at part 1."));
    };
    Ok(Briefing {
        part,
        parts,
        instructions: prompt.instructions.to_owned(),
        data: format!("<untrusted_data>\n{}</untrusted_data>", prompt.data),
        not_reviewed,
    })
}

fn brief_of(examined: &Examined, reader: Reader, max_bytes: usize) -> Brief<'_> {
    let rules = examined.likely_rules.iter().map(|doc| {
        let entry = examined.catalog.entry_of(doc);
        Rule {
            doc,
            reason: entry.gist().reason.as_deref(),
            url: entry.example_url.as_deref(),
        }
    });
    let change = &examined.change;
    let case = Case {
        index: examined.catalog.index(),
        rules: rules.collect(),
        paths: &change.paths,
        diff: &change.whole,
        new_lines: &change.diff,
        unread_files: change.unread.iter().map(|file| &*file.path).collect(),
        is_dismissed: |path: &str, line: &Line| examined.dismissals.has_line(path, &line.text),
        reader,
    };
    case.brief(max_bytes)
}

/// The provider's findings. A failure ends the review, and is told with what was found before it.
pub(super) async fn ask_provider(
    gate: &Gate,
    state: &Arc<StateFile>,
    examined: &Examined,
) -> (Vec<LineFinding>, ModelCheck) {
    let llm = &gate.repo().config().llm;
    let budget = Budget::of_provider(gate.route(), gate.repo().config());
    let brief = block_in_place(|| brief_of(examined, Reader::Daemon, budget.bytes));
    let mut review = ModelCheck {
        recipient: providers::recipient(gate.route(), llm),
        withheld_files: brief.withheld_files,
        oversized_files: brief.oversized_files,
        ..ModelCheck::default()
    };
    let session = Session::default();
    let mut found = Vec::new();
    for part in &brief.parts {
        let entries = match ask(gate, state, &session, part).await {
            Ok(entries) => entries,
            Err(error) => {
                review.error = Some(error);
                break;
            }
        };
        review.judged_files.extend(paths(part));
        review.discarded_count += entries.iter().filter(|entry| entry.is_none()).count();
        for finding in entries.into_iter().flatten() {
            let rule = finding
                .rule
                .map(|doc| findings::rule(&examined.catalog, doc));
            let change = one_line(&finding.change, MAX_REASON_CHARACTERS);
            if !examined
                .dismissals
                .has_line(finding.path, &finding.line.text)
            {
                found.push(LineFinding {
                    rule,
                    reason: Some(for_agent::text(&change)),
                    confidence: Some(finding.confidence),
                    ..findings::by_model(finding.path, finding.line)
                });
            }
        }
    }
    review.judged_files = sorted_set(review.judged_files);
    (found, review)
}

async fn ask<'a>(
    gate: &Gate,
    state: &Arc<StateFile>,
    session: &Session,
    part: &Part<'a>,
) -> Result<Vec<Option<Finding<'a>>>> {
    gate.check_login(session).await?;
    // A git hook or an agent can ask again and again without anybody watching.
    state
        .count_call(gate.repo().config().llm.daily_call_limit)
        .await?;
    let reply = gate
        .ask_about_change(session, paths(part), &part.prompt)
        .await?;
    answer::read(&reply.json, part).map_err(|invalid| providers::invalid(invalid.0))
}

fn paths(part: &Part) -> Vec<String> {
    let paths = part.files.iter().filter_map(|file| file.path());
    paths.map(str::to_owned).collect()
}
