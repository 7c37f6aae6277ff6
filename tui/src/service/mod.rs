//! Keeps the daemon running under the user's service manager.

mod backend;
mod launchd;
mod systemd;

use std::{env, fs, path::PathBuf};

use proto::{Home, Result, calls::Check};
use serde::Serialize;

pub use self::backend::ServiceFile;
use self::backend::{Backend, ServiceSettings, own_program, plain_text};
use crate::{session::Session, user_files};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Manager {
    Systemd,
    Launchd,
}

#[derive(Serialize)]
pub struct ServiceStatus {
    pub manager: Manager,
    pub installed: bool,
    pub active: bool,
    /// Whether the service runs this program on this home.
    pub is_current: bool,
    files: Vec<PathBuf>,
}

impl Manager {
    /// The manager of the system that this program was built for.
    pub const NATIVE: Self = if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };

    /// The manager that has the service, or the native one if neither or both have it.
    pub fn in_use() -> Result<Self> {
        for manager in [Self::NATIVE, Self::Systemd, Self::Launchd] {
            if manager.backend().main_file()?.exists() {
                return Ok(manager);
            }
        }
        Ok(Self::NATIVE)
    }

    fn backend(self) -> &'static dyn Backend {
        match self {
            Self::Systemd => &systemd::Systemd,
            Self::Launchd => &launchd::Launchd,
        }
    }

    /// The files that installing would write.
    pub fn files(self, home: &Home) -> Result<Vec<ServiceFile>> {
        self.backend().render(&ServiceSettings::for_home(home)?)
    }

    /// Writes the files and starts the service in place of any running daemon. If it cannot be
    /// started, the service that was there before is put back, or else the files are removed.
    pub fn install(self, session: &Session) -> Result<()> {
        session.home().check_safe()?;
        let files = self.files(session.home())?;
        let mut earlier = Vec::new();
        for path in self.backend().paths()? {
            if let Ok(text) = fs::read_to_string(&path) {
                earlier.push(ServiceFile { path, text });
            }
        }
        // Stopping fails when the service is not installed yet, and then there is nothing to stop.
        let _ = self.backend().stop();
        session.stop_daemon()?;
        if let Err(error) = self.start_with(&files) {
            let _ = if earlier.is_empty() {
                self.uninstall()
            } else {
                self.start_with(&earlier)
            };
            return Err(error);
        }
        if env::var_os("GH_TOKEN").is_some() || env::var_os("GITHUB_TOKEN").is_some() {
            eprintln!(
                "The service does not get this shell's GitHub token. \
                 Make sure that `gh auth login` has stored a login."
            );
        }
        Ok(())
    }

    fn start_with(self, files: &[ServiceFile]) -> Result<()> {
        for file in files {
            user_files::write(&file.path, &file.text)?;
        }
        self.backend().start()
    }

    /// Stops the service and removes its files. They stay if it cannot be stopped.
    pub fn uninstall(self) -> Result<()> {
        let backend = self.backend();
        let mut paths = backend.paths()?;
        paths.retain(|path| path.exists());
        if paths.is_empty() {
            return Ok(());
        }
        if let Err(error) = backend.stop()
            && backend.is_active()
        {
            return Err(error);
        }
        for path in &paths {
            user_files::remove(path)?;
        }
        backend.notice_removal();
        Ok(())
    }

    pub fn status(self, home: &Home) -> Result<ServiceStatus> {
        let backend = self.backend();
        let text = fs::read_to_string(backend.main_file()?).ok();
        Ok(ServiceStatus {
            manager: self,
            installed: text.is_some(),
            active: text.is_some() && backend.is_active(),
            is_current: text.is_some_and(|text| is_current(backend, &text, home)),
            files: backend.paths()?,
        })
    }
}

/// Whether a service's main file names this program and this home. A path that could not be
/// written into such a file is not looked for.
fn is_current(backend: &dyn Backend, text: &str, home: &Home) -> bool {
    let program = own_program().map(|program| backend.quote(&program));
    let home = plain_text(home.root()).map(|root| backend.variable(Home::VARIABLE, &root));
    [program, home]
        .iter()
        .flatten()
        .all(|setting| text.contains(setting))
}

/// The check for `doctor`.
pub fn check(home: &Home) -> Check {
    const ID: &str = "daemon.service";
    const REMEDY: &str = "Run `repo-knowledge service install`.";
    let status = match Manager::in_use().and_then(|manager| manager.status(home)) {
        Ok(status) => status,
        Err(error) => return Check::warn(ID, error.message, error.hint.unwrap_or_default()),
    };
    if !status.installed {
        Check::pass(
            ID,
            "not installed; the daemon syncs only while something uses it",
        )
    } else if !status.is_current {
        Check::warn(ID, "the service is for another home or program", REMEDY)
    } else if !status.active {
        Check::warn(ID, "the service is installed but not running", REMEDY)
    } else {
        Check::pass(ID, format!("running under {}", status.manager))
    }
}
