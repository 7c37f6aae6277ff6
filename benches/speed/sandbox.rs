//! A scratch home with a made-up store, and the programs that run in it.

use std::{
    env, fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Result,
    client::Client,
    data::{self, Size},
};

pub const CLI: &str = env!("CARGO_BIN_EXE_repo-knowledge");
pub const SHIM: &str = env!("CARGO_BIN_EXE_repo-knowledge-shim");

pub struct Sandbox {
    pub repo: String,
    scratch: TempDir,
}

impl Sandbox {
    /// Only a repository that is to be `synced` meets the real `gh`.
    pub fn new(size: Size, synced: Option<&str>) -> Result<Self> {
        let sandbox = Self {
            repo: synced.unwrap_or("bench/app").to_owned(),
            scratch: tempfile::tempdir()?,
        };
        let repo_id = match synced {
            Some(repo) => real_id(repo)?,
            None => sandbox.install_gh()?,
        };
        data::write_home(&sandbox.home(), &sandbox.repo, &repo_id, size)?;
        Ok(sandbox)
    }

    /// repo-knowledge-mcp asks GitHub for the repository's id on every call.
    fn install_gh(&self) -> Result<String> {
        const ID: &str = "R_bench";
        let gh = self.root().join("gh");
        let answer = json!({"data": {"repository": {"id": ID, "nameWithOwner": self.repo}}});
        fs::write(&gh, format!("#!/bin/sh\necho '{answer}'\n"))?;
        fs::set_permissions(&gh, fs::Permissions::from_mode(0o700))?;
        Ok(ID.to_owned())
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    pub fn checkout(&self) -> PathBuf {
        self.root().join("checkout")
    }

    pub fn command(&self, program: &str) -> Command {
        let root = self.root();
        let path = env::var("PATH").unwrap_or_default();
        let mut command = Command::new(program);
        command
            .env("HOME", root)
            .env("REPO_KNOWLEDGE_HOME", self.home())
            .env("PATH", format!("{}:{path}", root.display()))
            .current_dir(root);
        command
    }

    /// `server` is a program with its arguments.
    pub fn connect(&self, server: &[&str]) -> Result<Client> {
        let mut command = self.command(server[0]);
        command.args(&server[1..]);
        Client::start(command)
    }

    /// Runs the command line in the checkout, if there is one. Returns its time and its JSON.
    pub fn run(&self, arguments: &[&str]) -> Result<(Duration, Value)> {
        let mut command = self.command(CLI);
        if self.checkout().exists() {
            command.current_dir(self.checkout());
        }
        let began = Instant::now();
        let output = command.args(arguments).output()?;
        let elapsed = began.elapsed();
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok((elapsed, serde_json::from_slice(&output.stdout)?))
    }

    pub fn stop_daemon(&self) -> Result<()> {
        self.run(&["ctl", "stop"])?;
        Ok(())
    }

    pub fn daemon_pid(&self) -> Result<Option<u64>> {
        Ok(self.run(&["ctl", "status"])?.1["pid"].as_u64())
    }

    /// Makes an empty checkout of the repository, and maps it in the configuration.
    pub fn create_checkout(&self) -> Result<()> {
        let checkout = self.checkout();
        fs::create_dir_all(&checkout)?;
        self.git(&["init", "--initial-branch=main"])?;
        let origin = format!("https://github.com/{}", self.repo);
        self.git(&["remote", "add", "origin", &origin])?;
        let config = json!({
            "workspaceMappings": {checkout.to_string_lossy(): self.repo},
            "sync": {"intervalMinutes": 0},
        });
        fs::write(self.home().join("config.json"), config.to_string())?;
        Ok(())
    }

    pub fn commit_all(&self) -> Result<()> {
        self.git(&["add", "."])?;
        self.git(&["commit", "--quiet", "--allow-empty", "--message=Change"])
    }

    fn git(&self, arguments: &[&str]) -> Result<()> {
        let mut git = self.command("git");
        for setting in [
            "user.name=Bench",
            "user.email=bench@example.com",
            "gc.auto=0",
        ] {
            git.args(["-c", setting]);
        }
        let output = git.args(arguments).current_dir(self.checkout()).output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(())
    }

    /// The time of a whole hook process in a new conversation, if it delivers anything.
    pub fn hook(&self) -> Result<Option<Duration>> {
        let checkout = self.checkout();
        let event = json!({
            "hook_event_name": "PreToolUse",
            "session_id": fastrand::u64(..).to_string(),
            "cwd": checkout,
            "tool_input": {"file_path": checkout.join("area1/src/a.rs")},
        });
        let began = Instant::now();
        let mut hook = self
            .command(SHIM)
            .args(["hook", "claude"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut input = hook.stdin.take().ok_or("no pipe")?;
        input.write_all(event.to_string().as_bytes())?;
        drop(input);
        let has_delivered = !hook.wait_with_output()?.stdout.is_empty();
        Ok(has_delivered.then(|| began.elapsed()))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.stop_daemon();
    }
}

fn real_id(repo: &str) -> Result<String> {
    let arguments = ["repo", "view", repo, "--json", "id", "--jq", ".id"];
    let output = Command::new("gh").args(arguments).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
