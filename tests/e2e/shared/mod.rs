//! Checks that need more than this repository: the real `gh`, Node, systemd's tools, and the
//! material in `../shared`. They are ignored by default; `.ci/run` runs them.

mod faults;
mod legacy_fixture;
mod machine;
mod ordinary_leaks;
mod quality;
mod real_agents;
mod real_connections;
mod real_gh;
mod real_providers;
mod report;
mod stated;
mod systemd;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::support::*;

pub fn material(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(path)
}

/// The stand-in for GitHub that the real `gh` talks to.
pub struct Sim {
    server: Child,
    directory: tempfile::TempDir,
}

impl Sim {
    pub fn start(arguments: &[&str]) -> Self {
        let directory = tempfile::tempdir_in("/tmp").unwrap();
        let mut command = Command::new("sh");
        command
            .arg(material("github-sim/run"))
            .arg("--dir")
            .arg(directory.path())
            .args(arguments);
        let mut server = command.stdout(Stdio::null()).spawn().unwrap();
        eventually("the simulator's start", || {
            assert!(server.try_wait().unwrap().is_none(), "the simulator ended");
            directory.path().join("env.sh").exists()
        });
        Self { server, directory }
    }

    /// A sandbox whose `gh` is the real one, with `repo` as its default repository.
    pub fn sandbox(&self, repo: &str) -> Sandbox {
        let mut sandbox = Sandbox::bare();
        sandbox.configure(json!({"defaultRepo": repo}));
        fs::remove_file(sandbox.root.join("bin/gh")).unwrap();
        std::os::unix::fs::symlink(which::which("gh").unwrap(), sandbox.root.join("bin/gh"))
            .unwrap();
        sandbox.set("GH_CONFIG_DIR", self.directory.path().join("gh"));
        sandbox
    }

    pub fn control(&self, route: &str, body: Value) -> Value {
        http(
            &self.directory.path().join("api.sock"),
            &format!("POST /_sim/{route}"),
            &body.to_string(),
        )
    }

    pub fn counters(&self) -> Value {
        http(
            &self.directory.path().join("api.sock"),
            "GET /_sim/counters",
            "",
        )
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        let _ = kill(Pid::from_raw(self.server.id() as i32), Signal::SIGTERM);
        let _ = self.server.wait();
    }
}
