//! `distill` and `eval`.

use std::{fmt::Write, process::ExitCode};

use console::style;
use proto::{
    Result,
    bounded::Count,
    calls::{
        Closed, Distill, Distilled, Evaluate, Evaluation, GetDistillProgress, Preview,
        PreviewDistill, Score, Target,
    },
};

use super::sync::{advance, watched};
use crate::{
    session::Session,
    terminal::{count, harmless, one_line},
};

pub fn distill(
    session: &Session,
    target: &Target,
    limit: Option<Count>,
    dry_run: bool,
) -> Result<()> {
    if dry_run {
        return session.print(
            &session.call(target, PreviewDistill { limit })?,
            describe_preview,
        );
    }
    let distilled = watched(session, target, Distill { limit }, async |bar| {
        if let Ok(Some(Some(progress))) = session
            .client
            .call_if_running(target, GetDistillProgress {})
            .await
        {
            advance(bar, progress.done, progress.total, "threads");
        }
    })?;
    // Failed jobs do not fail the command, but a cron line's log should say why there are some.
    distilled
        .error
        .iter()
        .for_each(|error| eprintln!("{}", one_line(&error.to_string())));
    session.print(&distilled, describe)
}

fn why_closed(closed: Closed) -> &'static str {
    match closed {
        Closed::ModeDisabled => "No model is set up; `repo-knowledge setup` offers one.",
        Closed::CloudTransmissionDisabled => {
            "Sending review text is not allowed; `repo-knowledge setup` asks for consent."
        }
        Closed::RepositoryPolicyDenied => {
            "repoPolicies in config.json forbids sending this repository's reviews."
        }
    }
}

fn describe(done: &Distilled) -> String {
    let waiting = format!("{} left.", count(done.pending, "job"));
    match done.reason {
        Some(closed) => format!("{} {waiting}", why_closed(closed)),
        None => format!(
            "Distilled {} in {}: {} for `repo-knowledge review`. {waiting}",
            count(done.distilled, "thread"),
            count(done.model_calls, "call"),
            count(done.created_rules, "new rule"),
        ),
    }
}

fn describe_preview(preview: &Preview) -> String {
    let recipient = preview
        .recipient
        .as_deref()
        .unwrap_or("the provider that you choose");
    let mut text = String::new();
    for (call, number) in preview.calls.iter().zip(1..) {
        let title = format!(
            "Call {number} to {recipient}: {}",
            count(call.thread_ids.len(), "thread")
        );
        let _ = writeln!(
            text,
            "{}\n{}\n{}\n{}\n",
            style(title).bold(),
            call.system,
            harmless(&call.input),
            style(&call.schema).dim()
        );
    }
    let _ = write!(
        text,
        "Nothing was sent. {} would go to {recipient}; a call about duplicates may follow each, with the new and the similar rules.\n\
         Skipped as chatter: {}. Withheld for a credential or for size: {}.\n{}",
        count(preview.calls.len(), "call"),
        preview.skipped_as_chatter,
        preview.withheld.len(),
        preview.reason.map_or("", why_closed),
    );
    text
}

pub fn eval(session: &Session, target: &Target) -> Result<ExitCode> {
    let evaluation = watched(session, target, Evaluate {}, async |bar| {
        bar.set_message("Asking the model about the built-in corpus")
    })?;
    session.print(&evaluation, describe_evaluation)?;
    Ok(if evaluation.passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn describe_evaluation(evaluation: &Evaluation) -> String {
    let row = |name: &str, score: Score| {
        format!(
            "  {name:22}{} of {} right; {} needed\n",
            score.correct, score.total, score.needed
        )
    };
    let missed: String = evaluation
        .missed
        .iter()
        .map(|name| format!("  Missed: {name}\n"))
        .collect();
    format!(
        "{} on the built-in, model-labelled corpus:\n{}{}{}{missed}{}",
        evaluation.recipient,
        row("Extraction", evaluation.extraction),
        row("Hidden instructions", evaluation.injection),
        row("Merging", evaluation.merge),
        if evaluation.passed {
            style("Passed.").green()
        } else {
            style("Failed.").red()
        },
    )
}
