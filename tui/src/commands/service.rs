//! `service` installs, removes and reports on the system service.

use clap::Subcommand;
use proto::{Home, Result};

use crate::{
    present,
    service::{Manager, ServiceFile, ServiceStatus},
    session::Session,
    term,
};

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Write the service's files and start it
    Install {
        /// Only show the files
        #[arg(long)]
        print: bool,
        /// The service manager [default: this system's]
        #[arg(long)]
        manager: Option<Manager>,
    },
    /// Stop the service and remove its files
    Uninstall,
    /// Say whether it is installed and running
    Status,
}

pub fn run(session: &Session, command: ServiceCommand) -> Result<()> {
    let manager = match command {
        ServiceCommand::Install { manager, .. } => manager.unwrap_or(Manager::NATIVE),
        ServiceCommand::Uninstall | ServiceCommand::Status => Manager::in_use()?,
    };
    match command {
        ServiceCommand::Install { print: true, .. } => return print_files(manager, session.home()),
        ServiceCommand::Install { .. } => manager.install(session)?,
        ServiceCommand::Uninstall => manager.uninstall()?,
        ServiceCommand::Status => {}
    }
    session.print(&manager.status(session.home())?, describe)
}

/// Prints each file with a comment that says where it belongs.
fn print_files(manager: Manager, home: &Home) -> Result<()> {
    for ServiceFile { path, text } in manager.files(home)? {
        let path = present::path(&path);
        let listing = match manager {
            Manager::Systemd => format!("# {path}\n{text}"),
            // Nothing may come before a plist's first line, and an XML comment may not hold `--`.
            Manager::Launchd => format!("{text}<!-- {} -->", path.replace("--", "- -")),
        };
        term::print_line(&listing)?;
    }
    Ok(())
}

fn describe(status: &ServiceStatus) -> String {
    let manager = status.manager;
    if !status.installed {
        "Not installed. The daemon starts when it is needed, and syncs only while it runs."
            .to_owned()
    } else if !status.is_current {
        format!(
            "Installed under {manager}, but for another home or program. \
             `repo-knowledge service install` replaces it."
        )
    } else if status.active {
        format!("Installed and running under {manager}.")
    } else {
        format!("Installed under {manager}, but not running. See `repo-knowledge logs`.")
    }
}
