//! `restore` brings back what `backup` wrote.

use std::{path::PathBuf, process::ExitCode};

use clap::Args;
use proto::{RepoName, Result};

use crate::{entry_points::EntryPoints, present, session::Session};

#[derive(Args)]
pub struct RestoreArgs {
    /// The directory that `backup` wrote
    backup: PathBuf,
    /// Restore only this repository, and leave config.json as it is
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<RepoName>,
}

pub fn run(session: &Session, args: RestoreArgs, entry_points: &EntryPoints) -> Result<ExitCode> {
    let restored = (entry_points.restore)(session.home(), &args.backup, args.repo.as_ref())?;
    session.print(&restored, present::backup::restored)?;
    if restored.damaged.is_empty() {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}
