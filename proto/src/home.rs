//! Where things are in a home directory.

use std::{
    env,
    ffi::OsString,
    fs::{self, File, TryLockError},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{self, Path, PathBuf},
};

use nix::unistd::geteuid;

use crate::{Code, Error, Result, sha256_hex};

/// `sun_path` holds 104 bytes on macOS, and a few more on Linux.
const MAX_SOCKET_PATH: usize = 100;

/// The directory that holds one user's configuration, rules and daemon.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    #[doc(hidden)]
    pub const VARIABLE: &str = "REPO_KNOWLEDGE_HOME";
    const DEFAULT_NAME: &str = ".repo-knowledge";

    /// `$REPO_KNOWLEDGE_HOME`, else `~/.repo-knowledge`.
    pub fn from_env() -> Result<Self> {
        Self::from_setting(env::var_os(Self::VARIABLE))
    }

    /// The home of a program whose `$REPO_KNOWLEDGE_HOME` has this value.
    #[doc(hidden)]
    pub fn from_setting(value: Option<OsString>) -> Result<Self> {
        let chosen = value.filter(|value| !value.is_empty());
        let path = chosen.map_or_else(|| Path::new("~").join(Self::DEFAULT_NAME), PathBuf::from);
        // MCP configurations are not shell scripts, so a `~` arrives unexpanded.
        match path.strip_prefix("~") {
            Ok(rest) => Self::at(Self::user_directory()?.join(rest)),
            Err(_) => Self::at(path),
        }
    }

    pub fn at(root: impl AsRef<Path>) -> Result<Self> {
        let root = path::absolute(&root).map_err(Error::io("resolve", root.as_ref()))?;
        Ok(Self {
            root: root.components().collect(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }
}

#[doc(hidden)]
impl Home {
    pub fn user_directory() -> Result<PathBuf> {
        env::home_dir().ok_or_else(|| {
            Code::ConfigPathUnsafe
                .because("your home directory is unknown")
                .hint("Set HOME.")
        })
    }

    pub fn is_default(&self) -> bool {
        env::home_dir().is_some_and(|user| user.join(Self::DEFAULT_NAME) == self.root)
    }

    /// Refuses a root that holds other things, since its mode is about to be set to 0700.
    pub fn check_safe(&self) -> Result<()> {
        let real = self.root.canonicalize().ok();
        let is = |other: Option<PathBuf>| {
            real.is_some() && other.and_then(|path| path.canonicalize().ok()) == real
        };
        let problem = if self.root.is_symlink() {
            "a symbolic link"
        } else if is(Some("/".into())) {
            "the root directory"
        } else if is(env::home_dir()) {
            "your home directory"
        } else if is(env::current_dir().ok()) && !self.config().exists() {
            "the working directory"
        } else {
            return Ok(());
        };
        Err(Code::ConfigPathUnsafe
            .because(format!("{} is {problem}", self.root.display()))
            .hint("Set REPO_KNOWLEDGE_HOME to a directory of its own."))
    }

    pub fn config(&self) -> PathBuf {
        self.root.join("config.json")
    }

    pub fn registry(&self) -> PathBuf {
        self.root.join("repositories.json")
    }

    pub fn run_directory(&self) -> PathBuf {
        self.root.join("run")
    }

    pub fn lock(&self) -> PathBuf {
        self.run_directory().join("daemon.lock")
    }

    pub fn contexts(&self) -> PathBuf {
        self.run_directory().join("contexts")
    }

    /// The file that says which rules an agent's conversation holds in its context.
    pub fn context(&self, conversation: &str) -> PathBuf {
        self.contexts().join(sha256_hex(conversation))
    }

    pub fn log(&self) -> PathBuf {
        self.root.join("logs/daemon.log")
    }

    pub fn previous_log(&self) -> PathBuf {
        self.root.join("logs/daemon.log.1")
    }

    /// Follows from the home alone: agents start the shim with an almost empty environment.
    pub fn socket(&self) -> PathBuf {
        let usual = self.run_directory().join("daemon.sock");
        if usual.as_os_str().len() <= MAX_SOCKET_PATH {
            return usual;
        }
        format!(
            "/tmp/repo-knowledge-{}/{}.sock",
            geteuid(),
            self.fingerprint()
        )
        .into()
    }

    /// A short name for this home that is the same however its path is spelt, and before it exists.
    pub fn fingerprint(&self) -> String {
        let real = self.root.ancestors().find_map(|ancestor| {
            let rest = self.root.strip_prefix(ancestor).ok()?;
            Some(
                ancestor
                    .canonicalize()
                    .ok()?
                    .join(rest)
                    .components()
                    .collect::<PathBuf>(),
            )
        });
        sha256_hex(real.as_ref().unwrap_or(&self.root).as_os_str().as_bytes())[..16].to_owned()
    }

    /// The short socket lies under `/tmp`, where another user could have made its directory first.
    pub fn check_socket_directory(&self) -> Result<()> {
        let socket = self.socket();
        let directory = socket.parent().unwrap_or(&socket);
        match fs::symlink_metadata(directory) {
            Ok(found) if !found.is_dir() || found.uid() != geteuid().as_raw() => {
                Err(Code::ConfigPathUnsafe
                    .because(format!(
                        "{} is not a directory that you own",
                        directory.display()
                    ))
                    .hint("Remove it, or choose another REPO_KNOWLEDGE_HOME."))
            }
            _ => Ok(()),
        }
    }

    /// Asks the lock rather than the socket, because connecting makes systemd start a daemon.
    pub fn daemon_is_running(&self) -> bool {
        File::open(self.lock())
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deep_home_gets_a_short_socket_that_does_not_move_when_the_home_appears() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::at(scratch.path().join("deep/".repeat(30))).unwrap();
        let before = home.socket();
        fs::create_dir_all(home.root()).unwrap();
        assert_eq!(home.socket(), before);
        assert!(before.as_os_str().len() <= MAX_SOCKET_PATH);
    }
}
