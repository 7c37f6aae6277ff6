//! `distill` has the configured model turn waiting threads into proposed rules.

use clap::Args;
use proto::{
    Result,
    bounded::Count,
    calls::{Distill, DistillStage, GetDistillProgress, PreviewDistill},
};

use super::args::RepoArgs;
use crate::{present, session::Session, term};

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

pub fn run(session: &Session, args: DistillArgs) -> Result<()> {
    let target = args.repo.target();
    if args.dry_run {
        let preview = session.call(
            &target,
            PreviewDistill {
                limit: args.limit,
                mode: None,
            },
        )?;
        return session.print(&preview, present::distill::preview);
    }
    let input = Distill { limit: args.limit };
    let distilled = session.call_with_progress(&target, input, async |client, progress| {
        let answer = client.call_if_running(&target, GetDistillProgress {}).await;
        if let Some(running) = answer.unwrap_or_default().flatten() {
            let unit = match running.stage {
                DistillStage::Survey => "threads read",
                DistillStage::WriteUp => "conventions written up",
            };
            progress.set_position(running.done, running.total, unit);
        }
    })?;
    // Failed jobs do not fail the command, but a cron job's log should say why there are some.
    if let Some(error) = &distilled.error {
        term::print_error(error);
    }
    session.print(&distilled, present::distill::summary)
}
