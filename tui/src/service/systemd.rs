//! The service as a pair of systemd user units.

use std::{env, path::PathBuf};

use proto::{Home, Result};

use super::backend::{Backend, ServiceFile, ServiceSettings, plain_text, run};

const SERVICE_UNIT: &str = "repo-knowledge.service";
const SOCKET_UNIT: &str = "repo-knowledge.socket";
const SERVICE_TEMPLATE: &str = include_str!("../../../systemd/repo-knowledge.service");
const SOCKET_TEMPLATE: &str = include_str!("../../../systemd/repo-knowledge.socket");

pub struct Systemd;

impl Backend for Systemd {
    fn main_file(&self) -> Result<PathBuf> {
        unit_path(SERVICE_UNIT)
    }

    fn paths(&self) -> Result<Vec<PathBuf>> {
        Ok(vec![unit_path(SERVICE_UNIT)?, unit_path(SOCKET_UNIT)?])
    }

    fn render(&self, settings: &ServiceSettings) -> Result<Vec<ServiceFile>> {
        let socket = escape_specifiers(&plain_text(&settings.socket)?);
        Ok(vec![
            ServiceFile {
                path: unit_path(SERVICE_UNIT)?,
                text: self.fill(SERVICE_TEMPLATE, settings),
            },
            ServiceFile {
                path: unit_path(SOCKET_UNIT)?,
                text: SOCKET_TEMPLATE.replace("{{socket}}", &socket),
            },
        ])
    }

    fn quote(&self, text: &str) -> String {
        let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
        format!("\"{}\"", escape_specifiers(&escaped))
    }

    fn variable(&self, name: &str, value: &str) -> String {
        format!("Environment={}", self.quote(&format!("{name}={value}")))
    }

    fn start(&self) -> Result<()> {
        systemctl(&["daemon-reload"])?;
        systemctl(&["enable", "--now", SOCKET_UNIT, SERVICE_UNIT])
    }

    fn stop(&self) -> Result<()> {
        systemctl(&["disable", "--now", SOCKET_UNIT, SERVICE_UNIT])
    }

    fn is_active(&self) -> bool {
        systemctl(&["is-active", SERVICE_UNIT]).is_ok()
    }

    fn notice_removal(&self) {
        // If this fails, systemd notices at its next reload.
        let _ = systemctl(&["daemon-reload"]);
    }
}

fn unit_path(unit: &str) -> Result<PathBuf> {
    let config = match env::var_os("XDG_CONFIG_HOME").map(PathBuf::from) {
        Some(path) if path.is_absolute() => path,
        _ => Home::user_directory()?.join(".config"),
    };
    Ok(config.join("systemd/user").join(unit))
}

/// A unit would expand `%h` and its like.
fn escape_specifiers(text: &str) -> String {
    text.replace('%', "%%")
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    run("systemctl", &[&["--user"], arguments].concat())?;
    Ok(())
}
