//! `reconcile` copies the counts of evidence and outcomes into the rule files.

use clap::Args;
use proto::{Result, calls::Reconcile};

use super::args::RepoArgs;
use crate::{present::count, session::Session};

#[derive(Args)]
pub struct ReconcileArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Confirms that rule files are rewritten
    #[arg(long, required = true)]
    write_derived_metadata: bool,
}

pub fn run(session: &Session, args: ReconcileArgs) -> Result<()> {
    let reconciled = session.call(&args.repo.target(), Reconcile {})?;
    session.print(&reconciled, |reconciled| {
        format!(
            "Wrote counts into {}; {} had them already.",
            count(reconciled.written, "rule"),
            reconciled.unchanged
        )
    })
}
