//! `service` keeps the daemon running under the user's service manager.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use clap::Subcommand;
use nix::unistd::geteuid;
use proto::{Code, Error, Home, Result, calls::Check};
use serde::Serialize;

use crate::{present, programs, session::Session, term, user_files};

const CHECK_ID: &str = "daemon.service";

const SERVICE: &str = "repo-knowledge.service";
const SOCKET: &str = "repo-knowledge.socket";
const SERVICE_TEMPLATE: &str = include_str!("../../../systemd/repo-knowledge.service");
const SOCKET_TEMPLATE: &str = include_str!("../../../systemd/repo-knowledge.socket");
const PLIST_TEMPLATE: &str = include_str!("../../../launchd/repo-knowledge.plist");

/// These follow the tools' own directories on the service's `PATH`, for tools installed later.
const USUAL_DIRECTORIES: [&str; 4] = ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"];

/// How `bootstrap` fails while launchd is still removing the service that was just stopped:
/// "Input/output error", or "Operation already in progress".
const STILL_LEAVING: [Option<i32>; 2] = [Some(5), Some(37)];
const LEAVING_TAKES: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_millis(250);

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
    /// Whether the service runs this program on this home.
    is_current: bool,
    files: Vec<PathBuf>,
}

pub fn run(session: &Session, command: ServiceCommand) -> Result<()> {
    let manager = match command {
        ServiceCommand::Install { manager, .. } => manager.unwrap_or(Manager::NATIVE),
        ServiceCommand::Uninstall | ServiceCommand::Status => Manager::in_use(),
    };
    match command {
        ServiceCommand::Install { print: true, .. } => return print_files(manager, session.home()),
        ServiceCommand::Install { .. } => manager.install(session)?,
        ServiceCommand::Uninstall => manager.uninstall()?,
        ServiceCommand::Status => {}
    }
    session.print(&manager.status(session.home())?, |status| {
        let check = status.check();
        let remedy = check.remedy.unwrap_or_default();
        format!("The service is {}. {remedy}", check.message)
    })
}

/// Prints each file with a comment that says where it belongs.
fn print_files(manager: Manager, home: &Home) -> Result<()> {
    for (path, text) in manager.files(home)? {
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

/// The check for `doctor`.
pub fn check(home: &Home) -> Check {
    match Manager::in_use().status(home) {
        Ok(status) => status.check(),
        Err(error) => Check::warn(CHECK_ID, error.message, error.hint.unwrap_or_default()),
    }
}

impl ServiceStatus {
    fn check(&self) -> Check {
        let remedy = "Run `repo-knowledge service install`.";
        if !self.installed {
            let message = "not installed; the daemon syncs only while something uses it";
            Check::pass(CHECK_ID, message)
        } else if !self.is_current {
            Check::warn(CHECK_ID, "installed for another home or program", remedy)
        } else if !self.active {
            Check::warn(CHECK_ID, "installed but not running", remedy)
        } else {
            Check::pass(CHECK_ID, format!("running under {}", self.manager))
        }
    }
}

impl Manager {
    /// The manager of the system that this program was built for.
    pub const NATIVE: Self = if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };

    /// The manager that has the service, or the native one if neither or both have it.
    fn in_use() -> Self {
        [Self::NATIVE, Self::Systemd, Self::Launchd]
            .into_iter()
            .find(|manager| manager.paths().is_ok_and(|paths| paths[0].exists()))
            .unwrap_or(Self::NATIVE)
    }

    /// Writes the files and starts the service in place of any running daemon. If it cannot be
    /// started, the service that was there before is put back, or else the files are removed.
    pub fn install(self, session: &Session) -> Result<()> {
        session.home().check_safe()?;
        let files = self.files(session.home())?;
        let earlier: Vec<_> = files
            .iter()
            .filter_map(|(path, _)| Some((path.clone(), fs::read_to_string(path).ok()?)))
            .collect();
        // Stopping fails when the service is not installed yet, and then there is nothing to stop.
        let _ = self.stop();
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

    /// Stops the service and removes its files. They stay if it cannot be stopped.
    pub fn uninstall(self) -> Result<()> {
        let mut paths = self.paths()?;
        paths.retain(|path| path.exists());
        if paths.is_empty() {
            return Ok(());
        }
        if let Err(refusal) = self.stop()
            && self.is_active()
        {
            return Err(refusal.into());
        }
        for path in &paths {
            user_files::remove(path)?;
        }
        if self == Self::Systemd {
            // If this fails, systemd notices at its next reload.
            let _ = self.control(&["daemon-reload"]);
        }
        Ok(())
    }

    pub fn status(self, home: &Home) -> Result<ServiceStatus> {
        let files = self.paths()?;
        let text = fs::read_to_string(&files[0]).ok();
        // A path that could not be written into such a file is not looked for.
        let settings = [
            own_program().map(|program| self.quote(&program)),
            plain_text(home.root()).map(|root| self.variable(Home::VARIABLE, &root)),
        ];
        Ok(ServiceStatus {
            manager: self,
            installed: text.is_some(),
            active: text.is_some() && self.is_active(),
            is_current: text
                .is_some_and(|text| settings.iter().flatten().all(|it| text.contains(it))),
            files,
        })
    }

    /// The service's files, beginning with the one that names the program and the home.
    fn paths(self) -> Result<Vec<PathBuf>> {
        let user = Home::user_directory()?;
        if self == Self::Launchd {
            return Ok(vec![user.join("Library/LaunchAgents/repo-knowledge.plist")]);
        }
        let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let config = config.filter(|path| path.is_absolute());
        let units = config.unwrap_or(user.join(".config")).join("systemd/user");
        Ok(vec![units.join(SERVICE), units.join(SOCKET)])
    }

    /// The files that installing would write. A service does not inherit the shell's environment,
    /// so what the tools need is copied.
    fn files(self, home: &Home) -> Result<Vec<(PathBuf, String)>> {
        let tools = programs::tools();
        let mut variables = vec![
            self.variable(Home::VARIABLE, &plain_text(home.root())?),
            self.variable("PATH", &search_path(tools.directories)?),
        ];
        variables.extend(
            tools
                .variables
                .iter()
                .map(|(name, value)| self.variable(name, value)),
        );
        let program = self.quote(&own_program()?);
        let fill = |template: &str| {
            let text = template.replace("{{environment}}", &variables.join("\n"));
            text.replace("{{program}}", &program)
        };
        let texts = match self {
            Self::Launchd => vec![fill(PLIST_TEMPLATE)],
            Self::Systemd => {
                let socket = plain_text(&home.socket())?.replace('%', "%%");
                vec![
                    fill(SERVICE_TEMPLATE),
                    SOCKET_TEMPLATE.replace("{{socket}}", &socket),
                ]
            }
        };
        Ok(self.paths()?.into_iter().zip(texts).collect())
    }

    /// Writes `text` as a value in the syntax of the manager's files. A unit would expand `%h`.
    fn quote(self, text: &str) -> String {
        match self {
            Self::Systemd => {
                let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
                format!("\"{}\"", escaped.replace('%', "%%"))
            }
            Self::Launchd => text
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;"),
        }
    }

    fn variable(self, name: &str, value: &str) -> String {
        match self {
            Self::Systemd => format!("Environment={}", self.quote(&format!("{name}={value}"))),
            Self::Launchd => {
                let value = self.quote(value);
                format!("    <key>{name}</key>\n    <string>{value}</string>")
            }
        }
    }

    fn start_with(self, files: &[(PathBuf, String)]) -> Result<()> {
        for (path, text) in files {
            user_files::write(path, text)?;
        }
        if self == Self::Systemd {
            self.control(&["daemon-reload"])?;
            self.control(&["enable", "--now", SOCKET, SERVICE])?;
            return Ok(());
        }
        let domain = format!("gui/{}", geteuid());
        let began = Instant::now();
        while let Err(refusal) =
            self.control(&["bootstrap", &domain, &files[0].0.to_string_lossy()])
        {
            if !STILL_LEAVING.contains(&refusal.exit_code) || began.elapsed() > LEAVING_TAKES {
                return Err(refusal.into());
            }
            thread::sleep(RETRY_AFTER);
        }
        Ok(())
    }

    fn stop(self) -> Result<String, Refusal> {
        match self {
            Self::Systemd => self.control(&["disable", "--now", SOCKET, SERVICE]),
            Self::Launchd => self.control(&["bootout", &launchd_target()]),
        }
    }

    fn is_active(self) -> bool {
        match self {
            Self::Systemd => self.control(&["is-active", SERVICE]).is_ok(),
            Self::Launchd => self
                .control(&["print", &launchd_target()])
                .is_ok_and(|report| report.contains("state = running")),
        }
    }

    /// Runs the manager's control program and returns what it printed.
    fn control(self, arguments: &[&str]) -> Result<String, Refusal> {
        let words = match self {
            Self::Systemd => [&["systemctl", "--user"], arguments].concat(),
            Self::Launchd => [&["launchctl"], arguments].concat(),
        };
        let mut command = Command::new(words[0]);
        let (exit_code, cause) = match command.args(&words[1..]).stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => {
                return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
            }
            Ok(output) => (
                output.status.code(),
                String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            ),
            Err(error) => (None, error.to_string()),
        };
        let message = format!("`{}` failed: {cause}", words.join(" "));
        Err(Refusal { exit_code, message })
    }
}

/// A manager's control program that failed, or could not be started.
struct Refusal {
    exit_code: Option<i32>,
    message: String,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Code::CliOperationFailed.because(refusal.message).hint(
            "The service is optional: without it the daemon starts when needed, \
             and cron can run `repo-knowledge sync`.",
        )
    }
}

fn launchd_target() -> String {
    format!("gui/{}/repo-knowledge", geteuid())
}

fn search_path(mut directories: Vec<PathBuf>) -> Result<String> {
    let mut usual = Vec::from(USUAL_DIRECTORIES.map(PathBuf::from));
    usual.push(Home::user_directory()?.join(".local/bin"));
    usual.retain(|directory| !directories.contains(directory));
    directories.extend(usual);
    let texts = directories.iter().map(|directory| plain_text(directory));
    Ok(texts.collect::<Result<Vec<_>>>()?.join(":"))
}

fn own_program() -> Result<String> {
    plain_text(&programs::own(programs::CLI)?)
}

/// Refuses a path that is not UTF-8 or that holds a control character.
fn plain_text(path: &Path) -> Result<String> {
    match path.to_str() {
        Some(text) if !text.contains(char::is_control) => Ok(text.to_owned()),
        _ => Err(Code::CliOperationFailed
            .because(format!("{path:?} cannot be written into a service's file"))
            .hint("Use a path of plain text.")),
    }
}
