//! `distill` has the configured model turn waiting threads into proposed rules, `redistill` queues
//! threads again, and `eval` measures the model.

use std::process::ExitCode;

use clap::{ArgGroup, Args, builder::NonEmptyStringValueParser};
use console::style;
use proto::{
    Result,
    bounded::Count,
    calls::{
        Closed, Distill, DistillStage, Distilled, Evaluate, Evaluation, GetDistillProgress,
        Preview, PreviewDistill, Redistill, Target,
    },
};

use super::args::RepoArgs;
use crate::{
    present::count,
    sanitize::{multiline, one_line},
    session::Session,
    term,
};

#[derive(Args)]
pub struct DistillArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Only the N newest threads
    #[arg(long, value_name = "N")]
    limit: Option<Count>,
    /// Print what would be sent, and to whom
    #[arg(long)]
    dry_run: bool,
}

pub fn distill(session: &Session, args: DistillArgs) -> Result<()> {
    let target = args.repo.target();
    if args.dry_run {
        let preview = session.call(
            &target,
            PreviewDistill {
                limit: args.limit,
                mode: None,
            },
        )?;
        return session.print(&preview, describe_preview);
    }
    let distilled = distill_with_progress(session, &target, args.limit)?;
    session.print(&distilled, describe_distilled)
}

/// Distils behind a progress bar, and prints what kept any job from finishing.
pub fn distill_with_progress(
    session: &Session,
    target: &Target,
    limit: Option<Count>,
) -> Result<Distilled> {
    let distilled =
        session.call_with_progress(target, Distill { limit }, async |client, progress| {
            let answer = client.call_if_running(target, GetDistillProgress {}).await;
            if let Some(running) = answer.unwrap_or_default().flatten() {
                let unit = match running.stage {
                    DistillStage::Survey => "threads read",
                    DistillStage::WriteUp => "conventions written up",
                    DistillStage::Import => "passages read",
                };
                term::show_position(progress, running.done, running.total, unit);
            }
        })?;
    // Failed jobs do not fail the command, but a cron job's log should say why there are some.
    if let Some(error) = &distilled.error {
        term::print_error(error);
    }
    Ok(distilled)
}

#[derive(Args)]
#[command(group(
    ArgGroup::new("threads")
        .required(true)
        .args(["all", "author", "prompt_version", "failed", "outdated"])
))]
pub struct RedistillArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Every thread
    #[arg(long)]
    all: bool,
    /// Threads with a comment by this account
    #[arg(long, value_name = "LOGIN", value_parser = NonEmptyStringValueParser::new())]
    author: Option<String>,
    /// Threads behind rules that this prompt version wrote
    #[arg(long, value_name = "VERSION", value_parser = NonEmptyStringValueParser::new())]
    prompt_version: Option<String>,
    /// Threads whose job failed
    #[arg(long)]
    failed: bool,
    /// Threads distilled under another prompt or other trust settings
    #[arg(long)]
    outdated: bool,
}

pub fn redistill(session: &Session, args: RedistillArgs) -> Result<()> {
    let threads = if let Some(login) = args.author {
        Redistill::Author(login)
    } else if let Some(version) = args.prompt_version {
        Redistill::PromptVersion(version)
    } else if args.failed {
        Redistill::Failed
    } else if args.outdated {
        Redistill::Outdated
    } else {
        Redistill::All
    };
    let requeued = session.call(&args.repo.target(), threads)?;
    session.print(&requeued, |requeued| {
        format!(
            "Queued {} of {} again.",
            requeued.created_jobs + requeued.reset_jobs,
            count(requeued.selected_threads, "selected thread")
        )
    })
}

pub fn eval(session: &Session, args: RepoArgs) -> Result<ExitCode> {
    let evaluation =
        session.call_with_progress(&args.target(), Evaluate {}, async |_, progress| {
            progress.set_message("Asking the model about the built-in corpus");
        })?;
    session.print(&evaluation, describe_evaluation)?;
    Ok(super::success_if(evaluation.passed))
}

pub fn describe_distilled(distilled: &Distilled) -> String {
    let outcome = match distilled.reason {
        Some(reason) => why_nothing_is_sent(reason).to_owned(),
        None => format!(
            "Distilled {} in {}: {} for `repo-knowledge review`.",
            count(distilled.distilled, "thread"),
            count(distilled.model_calls, "call"),
            count(distilled.created_rules, "new rule"),
        ),
    };
    format!("{outcome} {} left.", count(distilled.pending, "job"))
}

/// Each call that a dry run would make, in full.
fn describe_preview(preview: &Preview) -> String {
    let recipient = match &preview.recipient {
        Some(recipient) => one_line(recipient),
        None => "the provider that you choose".to_owned(),
    };
    let mut text = String::new();
    for (call, number) in preview.calls.iter().zip(1..) {
        let threads = count(call.thread_ids.len(), "thread");
        text += &format!(
            "{}\n{}\n{}\n{}\n\n",
            style(format!("Call {number} to {recipient}: {threads}")).bold(),
            multiline(&call.system),
            multiline(&call.input),
            style(&call.schema).dim()
        );
    }
    text += &format!(
        "Nothing was sent. {} would go to {recipient}, each with the conventions found by those before \
         it. About {} more would then look again at what is left over, and write up the rules.\n",
        count(preview.calls.len(), "call"),
        preview.estimated_write_up_calls,
    );
    text += &format!(
        "Skipped as chatter: {}. Withheld for a credential: {}.\n",
        preview.skipped_as_chatter,
        preview.withheld.len(),
    );
    if let Some(reason) = preview.reason {
        text += why_nothing_is_sent(reason);
    }
    text
}

fn why_nothing_is_sent(reason: Closed) -> &'static str {
    match reason {
        Closed::ModeDisabled => "No model is set up; `repo-knowledge setup` offers one.",
        Closed::CloudTransmissionDisabled | Closed::DiffTransmissionDisabled => {
            "Sending review text is not allowed; `repo-knowledge setup` asks for consent."
        }
        Closed::RepositoryPolicyDenied => {
            "repoPolicies in config.json forbids sending this repository's reviews."
        }
    }
}

fn describe_evaluation(evaluation: &Evaluation) -> String {
    let mut text = format!(
        "{} on the built-in, model-labelled corpus:\n",
        one_line(&evaluation.recipient)
    );
    for (name, score) in [
        ("Extraction", evaluation.extraction),
        ("Hidden instructions", evaluation.injection),
        ("Merging", evaluation.merge),
    ] {
        text += &format!(
            "  {name:22}{} of {} right; {} needed\n",
            score.correct, score.total, score.needed
        );
    }
    for case in &evaluation.missed {
        text += &format!("  Missed: {case}\n");
    }
    let verdict = if evaluation.passed {
        style("Passed.").green()
    } else {
        style("Failed.").red()
    };
    format!("{text}{verdict}")
}
