//! The real host behind an ssh alias, such as the `work` of `git@work:acme/app.git`.

use std::{env, path::PathBuf, time::Duration};

use super::cache::{Cache, Watched};
use crate::adapters::os::process::{self, Limits};

const LIMITS: Limits = Limits {
    deadline: Duration::from_secs(2),
    output_bytes: 1 << 20,
};
/// Bounds how long a change to a file that the user's configuration includes is missed.
const CACHE_LIFETIME: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct SshHosts(Cache<String, Option<String>>);

impl SshHosts {
    /// The host that ssh would connect to for `alias`, or `None` if ssh does not say.
    pub async fn host_name(&self, alias: &str) -> Option<String> {
        if !is_plain_name(alias) {
            return None;
        }
        if let Some(host) = self.0.get(alias) {
            return host;
        }
        let mut watched = Watched::default();
        if let Some(config) = user_config() {
            watched.add(config);
        }
        let host = ask_ssh(alias).await;
        self.0
            .insert(alias.to_owned(), host.clone(), watched, CACHE_LIFETIME);
        host
    }
}

pub fn user_config() -> Option<PathBuf> {
    Some(env::home_dir()?.join(".ssh/config"))
}

/// A remote's host is a stranger's text. To ssh it could be an option, or reach a shell as `%h`.
fn is_plain_name(host: &str) -> bool {
    host.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && host
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// With `-G`, ssh prints its settings and exits. Only canonicalising the name would use the
/// network.
async fn ask_ssh(alias: &str) -> Option<String> {
    let mut command = process::tool("ssh");
    command.args(["-G", "-o", "CanonicalizeHostname=no", "--", alias]);
    let settings = process::run(command, b"", LIMITS).await.ok()?.text();
    let host = settings
        .lines()
        .find_map(|line| line.strip_prefix("hostname "))?;
    Some(host.trim().to_owned())
}
