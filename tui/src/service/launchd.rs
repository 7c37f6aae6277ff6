//! The service as a launchd agent.

use std::{
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use nix::unistd::geteuid;
use proto::{Home, Result};

use super::backend::{Backend, ServiceFile, ServiceSettings, run};

const PLIST_TEMPLATE: &str = include_str!("../../../launchd/repo-knowledge.plist");

/// How `bootstrap` fails while launchd is still removing the service that was just stopped:
/// "Input/output error", or "Operation already in progress".
const STILL_LEAVING: [Option<i32>; 2] = [Some(5), Some(37)];
const LEAVING_TAKES: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_millis(250);

pub struct Launchd;

impl Backend for Launchd {
    fn main_file(&self) -> Result<PathBuf> {
        Ok(Home::user_directory()?.join("Library/LaunchAgents/repo-knowledge.plist"))
    }

    fn paths(&self) -> Result<Vec<PathBuf>> {
        Ok(vec![self.main_file()?])
    }

    fn render(&self, settings: &ServiceSettings) -> Result<Vec<ServiceFile>> {
        Ok(vec![ServiceFile {
            path: self.main_file()?,
            text: self.fill(PLIST_TEMPLATE, settings),
        }])
    }

    fn quote(&self, text: &str) -> String {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    }

    fn variable(&self, name: &str, value: &str) -> String {
        format!(
            "    <key>{name}</key>\n    <string>{}</string>",
            self.quote(value)
        )
    }

    fn start(&self) -> Result<()> {
        let plist = self.main_file()?;
        let arguments = ["bootstrap", &domain(), &plist.to_string_lossy()];
        let began = Instant::now();
        while let Err(refusal) = run("launchctl", &arguments) {
            if !STILL_LEAVING.contains(&refusal.exit_code) || began.elapsed() > LEAVING_TAKES {
                return Err(refusal.into());
            }
            thread::sleep(RETRY_AFTER);
        }
        Ok(())
    }

    fn stop(&self) -> Result<()> {
        run("launchctl", &["bootout", &service_target()])?;
        Ok(())
    }

    fn is_active(&self) -> bool {
        run("launchctl", &["print", &service_target()])
            .is_ok_and(|report| report.contains("state = running"))
    }
}

fn domain() -> String {
    format!("gui/{}", geteuid())
}

fn service_target() -> String {
    format!("{}/repo-knowledge", domain())
}
