//! The real host behind an ssh alias, such as the `work` of `git@work:acme/app.git`.

use std::{env, path::PathBuf, time::Duration};

use crate::adapters::os::{
    memo::{Memo, Watched},
    process::{self, Limits},
};

const LIMITS: Limits = Limits {
    deadline: Duration::from_secs(2),
    output_bytes: 1 << 20,
};
/// Bounds how long a change to a file that the user's configuration includes is missed.
const CACHE_LIFETIME: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct SshHosts(Memo<String, Watched, Option<String>>);

impl SshHosts {
    /// The host that ssh would connect to for `alias`, or `None` if ssh does not say.
    pub async fn host_name(&self, alias: &str) -> Option<String> {
        if !is_plain_name(alias) {
            return None;
        }
        let alias = alias.to_owned();
        if let Some(host) = self.0.get(&alias, Watched::is_unchanged) {
            return host;
        }
        let mut watched = Watched::at_most(CACHE_LIFETIME);
        watched.add(user_config());
        self.0.keep(&alias, watched, ask_ssh(&alias).await)
    }
}

pub fn user_config() -> PathBuf {
    env::home_dir().unwrap_or_default().join(".ssh/config")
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
