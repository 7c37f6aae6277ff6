//! `service`: keeping the daemon running under the user's service manager.

mod files;

use std::{
    env, fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use nix::unistd::geteuid;
use proto::{Code, Error, Home, Result, calls::Check};
use serde::Serialize;

use crate::{
    cli::ServiceCommand,
    session::{Session, print_line},
};

const UNITS: [&str; 2] = ["repo-knowledge.socket", "repo-knowledge.service"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Manager {
    Systemd,
    Launchd,
}

#[derive(Serialize)]
pub struct ServiceStatus {
    manager: Manager,
    pub installed: bool,
    active: bool,
    /// Whether it runs this program on this home.
    is_current: bool,
    files: Vec<PathBuf>,
}

pub fn run(session: &Session, command: ServiceCommand) -> Result<()> {
    let home = session.client.home();
    let manager = match command {
        ServiceCommand::Install {
            print: true,
            manager,
        } => return print(manager.unwrap_or(Manager::NATIVE), home),
        ServiceCommand::Install { manager, .. } => {
            install(session, manager.unwrap_or(Manager::NATIVE))?
        }
        ServiceCommand::Uninstall => uninstall(installed_manager()?)?,
        ServiceCommand::Status => installed_manager()?,
    };
    session.print(&status(manager, home)?, |status| match (status.installed, status.active, status.is_current) {
        (false, ..) => "Not installed. The daemon starts when it is needed, and syncs only while it runs.".to_owned(),
        (true, _, false) => format!(
            "Installed under {manager}, but for another home or program. `repo-knowledge service install` replaces it."
        ),
        (true, true, true) => format!("Installed and running under {manager}."),
        (true, false, true) => format!("Installed under {manager}, but not running. See `repo-knowledge logs`."),
    })
}

fn print(manager: Manager, home: &Home) -> Result<()> {
    for (path, content) in files::paths(manager)?
        .iter()
        .zip(files::contents(manager, home)?)
    {
        match manager {
            Manager::Systemd => print_line(&format!("# {}\n{content}", path.display()))?,
            // Nothing may come before a plist's first line.
            Manager::Launchd => print_line(&format!(
                "{content}<!-- {} -->",
                path.display().to_string().replace("--", "- -")
            ))?,
        }
    }
    Ok(())
}

pub fn install(session: &Session, manager: Manager) -> Result<Manager> {
    let home = session.client.home();
    home.check_safe()?;
    let (paths, contents) = (files::paths(manager)?, files::contents(manager, home)?);
    // A service that is not installed cannot be stopped, which is as good.
    let _ = manager.stop();
    session.stop_daemon()?;
    for (path, content) in paths.iter().zip(contents) {
        fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| fs::write(path, content))
            .map_err(Error::io("write", path))?;
    }
    manager.start().inspect_err(|_| drop(uninstall(manager)))?;
    if ["GH_TOKEN", "GITHUB_TOKEN"]
        .iter()
        .any(|name| env::var_os(name).is_some())
    {
        eprintln!(
            "The service does not get this shell's GitHub token. Make sure that `gh auth login` has stored a login."
        );
    }
    Ok(manager)
}

pub fn uninstall(manager: Manager) -> Result<Manager> {
    let present: Vec<_> = files::paths(manager)?
        .into_iter()
        .filter(|path| path.exists())
        .collect();
    if !present.is_empty() {
        if manager.stop().is_err() && manager.is_active() {
            return manager.stop().map(|()| manager);
        }
        present
            .iter()
            .try_for_each(|path| fs::remove_file(path).map_err(Error::io("remove", path)))?;
        if manager == Manager::Systemd {
            let _ = systemctl(&["daemon-reload"]);
        }
    }
    Ok(manager)
}

pub fn status(manager: Manager, home: &Home) -> Result<ServiceStatus> {
    let files = files::paths(manager)?;
    let content = fs::read_to_string(&files[0]).ok();
    let expected = [
        files::program_setting(manager).ok(),
        files::home_setting(manager, home).ok(),
    ];
    Ok(ServiceStatus {
        manager,
        installed: content.is_some(),
        active: content.is_some() && manager.is_active(),
        is_current: content.is_some_and(|content| {
            expected
                .iter()
                .flatten()
                .all(|setting| content.contains(setting))
        }),
        files,
    })
}

fn installed_manager() -> Result<Manager> {
    let other = if Manager::NATIVE == Manager::Systemd {
        Manager::Launchd
    } else {
        Manager::Systemd
    };
    Ok(
        if files::paths(other)?[0].exists() && !files::paths(Manager::NATIVE)?[0].exists() {
            other
        } else {
            Manager::NATIVE
        },
    )
}

/// For `doctor`.
pub fn check(home: &Home) -> Check {
    const ID: &str = "daemon.service";
    const INSTALL: &str = "Run `repo-knowledge service install`.";
    match installed_manager().and_then(|manager| status(manager, home)) {
        Err(error) => Check::warn(ID, error.message, error.hint.unwrap_or_default()),
        Ok(status) if !status.installed => Check::pass(
            ID,
            "not installed; the daemon syncs only while something uses it",
        ),
        Ok(status) if !status.is_current => {
            Check::warn(ID, "the service is for another home or program", INSTALL)
        }
        Ok(status) if !status.active => {
            Check::warn(ID, "the service is installed but not running", INSTALL)
        }
        Ok(status) => Check::pass(ID, format!("running under {}", status.manager)),
    }
}

impl Manager {
    pub const NATIVE: Self = if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };

    fn start(self) -> Result<()> {
        match self {
            Self::Systemd => systemctl(&["daemon-reload"])
                .and_then(|()| systemctl(&["enable", "--now", UNITS[0], UNITS[1]])),
            Self::Launchd => control(
                "launchctl",
                &[
                    "bootstrap",
                    &format!("gui/{}", geteuid()),
                    &files::paths(self)?[0].to_string_lossy(),
                ],
            )
            .map(drop),
        }
    }

    fn stop(self) -> Result<()> {
        match self {
            Self::Systemd => systemctl(&["disable", "--now", UNITS[0], UNITS[1]]),
            Self::Launchd => control("launchctl", &["bootout", &launchd_target()]).map(drop),
        }
    }

    fn is_active(self) -> bool {
        match self {
            Self::Systemd => systemctl(&["is-active", UNITS[1]]).is_ok(),
            Self::Launchd => control("launchctl", &["print", &launchd_target()])
                .is_ok_and(|report| report.contains("state = running")),
        }
    }
}

fn launchd_target() -> String {
    format!("gui/{}/repo-knowledge", geteuid())
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    control("systemctl", &[&["--user"], arguments].concat()).map(drop)
}

fn control(program: &str, arguments: &[&str]) -> Result<String> {
    let cause = match Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
    {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Code::ServiceFailed.because(format!("`{program} {}` failed: {cause}", arguments.join(" "))).hint(
        "The service is optional: without it the daemon starts when needed, and cron can run `repo-knowledge sync`.",
    ))
}
