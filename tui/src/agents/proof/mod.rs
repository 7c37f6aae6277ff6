//! Proves each connection for `doctor`, by running the commands that stand in the agent's files.
//!
//! The shim answers both the handshake and the trial by itself, so neither starts a daemon.

mod hook;
mod program;
mod server;
mod trust;

use std::path::Path;

use proto::{Home, Result, calls::Check};

use super::{document::Document, profile::Profile};
use crate::user_files;

pub fn checks(profile: &Profile, home: &Home) -> Vec<Check> {
    let paths = match profile.paths() {
        Ok(paths) => paths,
        Err(error) => return vec![Subject::new(profile, "files").unreadable(error)],
    };
    let server = Subject::new(profile, "server");
    let hook = Subject::new(profile, "hook");
    let mut checks = vec![
        server::check(&server, &paths.servers_file, home)
            .unwrap_or_else(|error| server.unreadable(error))
            .at(&paths.servers_file),
        hook::check(&hook, &paths.hooks_file, home)
            .unwrap_or_else(|error| hook.unreadable(error))
            .at(&paths.hooks_file),
    ];
    // A file that cannot be read has been reported above.
    if profile.trusts_hooks_by_position
        && let Ok(Some(check)) = trust::check(&Subject::new(profile, "trust"), &paths)
    {
        checks.push(check.at(&paths.servers_file));
    }
    checks
}

/// What one check is about.
struct Subject<'a> {
    profile: &'a Profile,
    id: String,
}

impl<'a> Subject<'a> {
    fn new(profile: &'a Profile, part: &str) -> Self {
        let id = format!("agents.{}.{part}", profile.agent);
        Self { profile, id }
    }

    fn works(&self, message: impl Into<String>) -> Check {
        Check::pass(&self.id, message)
    }

    /// This only warns, because a person may have left a part out on purpose.
    fn is_incomplete(&self, message: impl Into<String>) -> Check {
        Check::warn(&self.id, message, self.connect_again())
    }

    fn is_broken(&self, message: impl Into<String>) -> Check {
        Check::fail(&self.id, message, self.connect_again())
    }

    fn uses_another_home(&self, other: &Home) -> Check {
        self.is_incomplete(format!("it uses another home, {}", other.root().display()))
    }

    fn unreadable(&self, error: proto::Error) -> Check {
        let remedy = error.hint.unwrap_or_else(|| "Mend the file.".to_owned());
        Check::fail(&self.id, error.message, remedy)
    }

    fn connect_again(&self) -> String {
        format!("Run `repo-knowledge connect {}`.", self.profile.agent)
    }
}

/// A missing file is an empty document.
fn read_document(path: &Path) -> Result<Document> {
    Document::parse(path, &user_files::read(path)?.unwrap_or_default())
}
