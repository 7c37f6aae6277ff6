//! The unit and plist templates, filled in and quoted for their managers.

use std::{
    env,
    path::{Path, PathBuf},
};

use proto::{Code, Home, Result};

use super::Manager;
use crate::programs;

const SERVICE: &str = include_str!("../../../systemd/repo-knowledge.service");
const SOCKET: &str = include_str!("../../../systemd/repo-knowledge.socket");
const PLIST: &str = include_str!("../../../launchd/repo-knowledge.plist");

const USUAL_DIRECTORIES: [&str; 4] = ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"];

/// The first is the one that names the program and the home.
pub fn paths(manager: Manager) -> Result<Vec<PathBuf>> {
    let user = Home::user_directory()?;
    Ok(match manager {
        Manager::Launchd => vec![user.join("Library/LaunchAgents/repo-knowledge.plist")],
        Manager::Systemd => {
            let config = env::var_os("XDG_CONFIG_HOME")
                .map(PathBuf::from)
                .filter(|path| path.is_absolute());
            let units = config
                .unwrap_or_else(|| user.join(".config"))
                .join("systemd/user");
            vec![
                units.join("repo-knowledge.service"),
                units.join("repo-knowledge.socket"),
            ]
        }
    })
}

/// In the order of [`paths`].
pub fn contents(manager: Manager, home: &Home) -> Result<Vec<String>> {
    let program = program_setting(manager)?;
    let variables = environment(home)?
        .into_iter()
        .map(|(name, value)| variable(manager, &name, &value));
    let fill = |template: &str, variables: Vec<String>| {
        template
            .replace("{{environment}}", &variables.join("\n"))
            .replace("{{program}}", &program)
    };
    Ok(match manager {
        Manager::Launchd => vec![fill(PLIST, variables.collect())],
        Manager::Systemd => vec![
            fill(SERVICE, variables.collect()),
            SOCKET.replace("{{socket}}", &text(&home.socket())?.replace('%', "%%")),
        ],
    })
}

/// How a service's file names this program.
pub fn program_setting(manager: Manager) -> Result<String> {
    let program = text(&programs::own("repo-knowledge")?)?;
    Ok(match manager {
        Manager::Launchd => xml(&program),
        Manager::Systemd => quoted(&program),
    })
}

/// How a service's file names this home.
pub fn home_setting(manager: Manager, home: &Home) -> Result<String> {
    Ok(variable(manager, Home::VARIABLE, &text(home.root())?))
}

fn environment(home: &Home) -> Result<Vec<(String, String)>> {
    let proto::calls::Tools {
        mut directories,
        variables: carried,
    } = programs::tools();
    let usual = USUAL_DIRECTORIES
        .into_iter()
        .map(PathBuf::from)
        .chain([Home::user_directory()?.join(".local/bin")]);
    directories.extend(
        usual
            .filter(|directory| !directories.contains(directory))
            .collect::<Vec<_>>(),
    );
    let search_path = directories
        .iter()
        .map(|directory| text(directory))
        .collect::<Result<Vec<_>>>()?
        .join(":");
    let ours = [
        (Home::VARIABLE.to_owned(), text(home.root())?),
        ("PATH".to_owned(), search_path),
    ];
    Ok(ours.into_iter().chain(carried).collect())
}

fn variable(manager: Manager, name: &str, value: &str) -> String {
    match manager {
        Manager::Launchd => format!("    <key>{name}</key>\n    <string>{}</string>", xml(value)),
        Manager::Systemd => format!("Environment={}", quoted(&format!("{name}={value}"))),
    }
}

fn text(path: &Path) -> Result<String> {
    let refusal = || {
        Code::ServiceFailed
            .because(format!("{path:?} cannot be written into a service's file"))
            .hint("Use a path of plain text.")
    };
    path.to_str()
        .filter(|text| !text.contains(char::is_control))
        .map(str::to_owned)
        .ok_or_else(refusal)
}

fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('%', "%%")
    )
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
