//! `redistill` queues threads to be distilled again.

use clap::{ArgGroup, Args, builder::NonEmptyStringValueParser};
use proto::{Result, calls::Redistill};

use super::args::RepoArgs;
use crate::{present::count, session::Session};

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

pub fn run(session: &Session, args: RedistillArgs) -> Result<()> {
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
