//! `distill` has the configured model turn waiting threads into proposed rules.

use clap::Args;
use proto::{
    Result,
    bounded::Count,
    calls::{Distill, DistillStage, Distilled, GetDistillProgress, PreviewDistill, Target},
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
    let distilled = with_progress(session, &target, args.limit)?;
    session.print(&distilled, present::distill::summary)
}

/// Distils behind a progress bar, and prints what kept any job from finishing.
pub fn with_progress(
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
                };
                progress.set_position(running.done, running.total, unit);
            }
        })?;
    // Failed jobs do not fail the command, but a cron job's log should say why there are some.
    if let Some(error) = &distilled.error {
        term::print_error(error);
    }
    Ok(distilled)
}
