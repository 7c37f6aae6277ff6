//! What each service manager has to provide, and what their implementations share.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use proto::{Code, Error, Home, Result};

use crate::programs;

/// These follow the tools' own directories on the service's `PATH`, for tools installed later.
const USUAL_DIRECTORIES: [&str; 4] = ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"];

pub trait Backend {
    /// The file that names the program and the home.
    fn main_file(&self) -> Result<PathBuf>;

    /// All of the service's files, beginning with the main one.
    fn paths(&self) -> Result<Vec<PathBuf>>;

    fn render(&self, settings: &ServiceSettings) -> Result<Vec<ServiceFile>>;

    /// Writes `text` as a value in the syntax of the manager's files.
    fn quote(&self, text: &str) -> String;

    /// Writes the setting that gives the service an environment variable.
    fn variable(&self, name: &str, value: &str) -> String;

    fn start(&self) -> Result<()>;

    fn stop(&self) -> Result<()>;

    fn is_active(&self) -> bool;

    /// Tells the manager that the files are gone, if it needs to be told.
    fn notice_removal(&self) {}

    /// Puts the program and its environment into the main file's template.
    fn fill(&self, template: &str, settings: &ServiceSettings) -> String {
        let variables: Vec<String> = settings
            .environment
            .iter()
            .map(|(name, value)| self.variable(name, value))
            .collect();
        template
            .replace("{{environment}}", &variables.join("\n"))
            .replace("{{program}}", &self.quote(&settings.program))
    }
}

pub struct ServiceFile {
    pub path: PathBuf,
    pub text: String,
}

/// How the service runs the daemon.
pub struct ServiceSettings {
    program: String,
    environment: Vec<(String, String)>,
    pub socket: PathBuf,
}

impl ServiceSettings {
    /// A service does not inherit the shell's environment, so what the tools need is copied.
    pub fn for_home(home: &Home) -> Result<Self> {
        let program = own_program()?;
        let tools = programs::tools();
        let mut environment = vec![
            (Home::VARIABLE.to_owned(), plain_text(home.root())?),
            ("PATH".to_owned(), search_path(tools.directories)?),
        ];
        environment.extend(tools.variables);
        Ok(Self {
            program,
            environment,
            socket: home.socket(),
        })
    }
}

fn search_path(mut directories: Vec<PathBuf>) -> Result<String> {
    let mut usual = Vec::from(USUAL_DIRECTORIES.map(PathBuf::from));
    usual.push(Home::user_directory()?.join(".local/bin"));
    usual.retain(|directory| !directories.contains(directory));
    directories.extend(usual);
    let directories: Vec<String> = directories
        .iter()
        .map(|directory| plain_text(directory))
        .collect::<Result<_>>()?;
    Ok(directories.join(":"))
}

pub fn own_program() -> Result<String> {
    plain_text(&programs::own(programs::CLI)?)
}

/// Refuses a path that is not UTF-8 or that holds a control character.
pub fn plain_text(path: &Path) -> Result<String> {
    match path.to_str() {
        Some(text) if !text.contains(char::is_control) => Ok(text.to_owned()),
        _ => Err(Code::ServiceFailed
            .because(format!("{path:?} cannot be written into a service's file"))
            .hint("Use a path of plain text.")),
    }
}

/// A manager's control program that failed, or could not be started.
pub struct Refusal {
    pub exit_code: Option<i32>,
    message: String,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Code::ServiceFailed.because(refusal.message).hint(
            "The service is optional: without it the daemon starts when needed, \
             and cron can run `repo-knowledge sync`.",
        )
    }
}

/// Runs a manager's control program and returns what it printed.
pub fn run(program: &str, arguments: &[&str]) -> Result<String, Refusal> {
    let output = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output();
    let (exit_code, cause) = match output {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Ok(output) => (
            output.status.code(),
            String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        ),
        Err(error) => (None, error.to_string()),
    };
    Err(Refusal {
        exit_code,
        message: format!("`{program} {}` failed: {cause}", arguments.join(" ")),
    })
}
