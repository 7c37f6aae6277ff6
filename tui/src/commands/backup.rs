//! `backup` has the daemon write a consistent copy of the home.

use std::{
    path::{self, PathBuf},
    process::ExitCode,
};

use clap::Args;
use proto::{
    Code, Error, Home, Result, Time,
    calls::{Backup, Target},
};

use crate::{present, session::Session};

#[derive(Args)]
pub struct BackupArgs {
    /// A new directory [default: repo-knowledge-backup-TIME beside the home]
    destination: Option<PathBuf>,
}

pub fn run(session: &Session, args: BackupArgs) -> Result<ExitCode> {
    let destination = args
        .destination
        .unwrap_or_else(|| default_destination(session.home()));
    let destination = path::absolute(&destination).map_err(Error::io("resolve", &destination))?;
    let backup = match session.call(&Target::default(), Backup { destination }) {
        Err(error) if error.code == Code::OutcomeUnknown => {
            return Err(error.hint("If the directory is there, it is whole. If not, run it again."));
        }
        outcome => outcome?,
    };
    session.print(&backup, present::backup::backed_up)?;
    if backup.damaged.is_empty() {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}

/// The copy goes beside the home. In the working directory, private reviews could be committed.
fn default_destination(home: &Home) -> PathBuf {
    let now = Time::now();
    let to_the_second = &now.as_str()[.."2026-01-31T12:00:00".len()];
    let name = format!("repo-knowledge-backup-{}", to_the_second.replace(':', ""));
    home.root().with_file_name(name)
}
