//! A scratch `HOME`, home and `PATH`. Dropping it stops the daemon that it started.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Arc, Mutex, MutexGuard},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::TempDir;

use super::{
    Mcp, Pty, Value, eventually, github::GitHub, items, json, model, stand_ins, text, with, write,
};

pub const CLI: &str = env!("CARGO_BIN_EXE_repo-knowledge");
pub const SHIM: &str = env!("CARGO_BIN_EXE_repo-knowledge-shim");
pub const REPO: &str = "acme/app";

pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    github: Arc<Mutex<GitHub>>,
    _scratch: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("not one JSON document: {self:?}"))
    }
}

impl Sandbox {
    /// With no home yet.
    pub fn bare() -> Self {
        let scratch = tempfile::Builder::new()
            .prefix("rk")
            .tempdir_in("/tmp")
            .unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for directory in ["bin", "user", "crash"] {
            fs::create_dir(root.join(directory)).unwrap();
        }
        for program in ["git", "cat", "env", "sh"] {
            symlink(
                which::which(program).unwrap(),
                root.join("bin").join(program),
            )
            .unwrap();
        }
        let github = Arc::new(Mutex::new(GitHub::new(REPO)));
        let behind_gh = Arc::clone(&github);
        stand_ins::install(&root.join("bin/gh"), move |invocation| {
            behind_gh.lock().unwrap().answer(invocation)
        });
        let places = [
            ("HOME", "user"),
            ("PATH", "bin"),
            ("REPO_KNOWLEDGE_HOME", "home"),
            ("REPO_KNOWLEDGE_CRASH_POINTS", "crash"),
            ("REPO_KNOWLEDGE_PATIENT", ""),
        ];
        let env = places
            .map(|(name, place)| (name.to_owned(), root.join(place).display().to_string()))
            .into();
        Self {
            home: root.join("home"),
            cwd: root.join("user"),
            root,
            env,
            github,
            _scratch: scratch,
        }
    }

    /// With `acme/app` as the default repository, and host-assisted distillation on.
    pub fn new() -> Self {
        let sandbox = Self::bare();
        sandbox.configure(json!({}));
        sandbox
    }

    /// Writes the usual configuration with `changes`.
    pub fn configure(&self, changes: Value) {
        let usual = json!({
            "defaultRepo": REPO, "sync": {"intervalMinutes": 0},
            "hostAssistedDistillation": {"enabled": true, "allowReviewContentTransmission": true},
        });
        write(
            &self.home.join("config.new"),
            format!("{:#}", with(&usual, changes)),
        );
        fs::rename(self.home.join("config.new"), self.home.join("config.json")).unwrap();
    }

    pub fn set(&mut self, variable: &str, value: impl AsRef<Path>) {
        self.env
            .insert(variable.to_owned(), value.as_ref().display().to_string());
    }

    pub fn move_home(&mut self, home: PathBuf) {
        self.run(&["ctl", "stop"]);
        self.set("REPO_KNOWLEDGE_HOME", &home);
        self.home = home;
    }

    pub fn github(&self) -> MutexGuard<'_, GitHub> {
        self.github.lock().unwrap()
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(args)
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.cwd)
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        let output = self.command(CLI, args).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Value {
        let ran = self.run(args);
        assert_eq!(ran.code, 0, "{args:?}: {ran:?}");
        ran.json()
    }

    /// Returns the one line on stderr.
    #[track_caller]
    pub fn fails(&self, args: &[&str], exit: i32, code: &str) -> String {
        let ran = self.run(args);
        assert!(
            ran.code == exit
                && ran.stderr.starts_with(&format!("{code}: "))
                && ran.stderr.lines().count() == 1,
            "{args:?}: {ran:?}"
        );
        ran.stderr
    }

    pub fn mcp(&self) -> Mcp {
        Mcp::connect(self.command(SHIM, &[]))
    }

    pub fn pty(&self, args: &[&str]) -> Pty {
        Pty::spawn(&self.command(CLI, args), 30, 140)
    }

    /// Runs a decision on a terminal and types its phrase.
    #[track_caller]
    pub fn confirm(&self, args: &[&str]) -> String {
        let mut pty = self.pty(args);
        pty.wait_for("to confirm");
        pty.send(&format!("{} {}\r", args[0], args[1]));
        assert_eq!(pty.finish(), 0, "{}", pty.screen());
        pty.screen()
    }

    pub fn socket(&self) -> PathBuf {
        repo_knowledge::Home::at(&self.home).unwrap().socket()
    }

    pub fn daemon_pid(&self) -> Option<Pid> {
        self.ok(&["ctl", "status"])["pid"]
            .as_i64()
            .map(|pid| Pid::from_raw(pid as i32))
    }

    pub fn signal_daemon(&self, signal: Signal) {
        kill(self.daemon_pid().unwrap(), signal).unwrap();
        eventually("the daemon's end", || {
            !repo_knowledge::Home::at(&self.home)
                .unwrap()
                .daemon_is_running()
        });
    }

    /// Makes the daemon kill itself, once, at a step of a write.
    pub fn crash_at(&self, step: &str) {
        write(&self.root.join("crash").join(step), "");
    }

    /// The directory of the only repository.
    pub fn store(&self) -> PathBuf {
        fs::read_dir(self.home.join("repos"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
    }

    pub fn rule_path(&self, id: &str) -> PathBuf {
        self.store().join(format!("knowledge/{id}.md"))
    }

    pub fn ledger(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.store().join("ledger.sqlite")).unwrap()
    }

    /// The JSON documents that a query of the ledger selects.
    pub fn rows(&self, sql: &str) -> Vec<Value> {
        let ledger = self.ledger();
        let mut query = ledger.prepare(sql).unwrap();
        query
            .query_map([], |row| row.get::<_, String>(0))
            .unwrap()
            .map(|doc| serde_json::from_str(&doc.unwrap()).unwrap())
            .collect()
    }

    /// Has the agent learn `rule` from the first thread that waits, and returns the proposal's id.
    #[track_caller]
    pub fn learn(&self, rule: &str) -> String {
        self.learn_from(&[(rule, &[1])], json!({})).remove(0)
    }

    /// Answers `distill_reviews` to its end. Each rule comes with the numbers of its threads in the
    /// first survey, and `changes` are to its write-up.
    #[track_caller]
    pub fn learn_from(&self, rules: &[(&str, &[u64])], changes: Value) -> Vec<String> {
        let mut found = Vec::from_iter(rules.iter().map(
            |(rule, threads)| json!({"summary": rule, "threads": threads, "particular": true}),
        ));
        let usual = json!({"category": "error-handling", "scope": ["**/*.rs"]});
        let changes = with(&usual, changes);
        let mut mcp = self.mcp();
        let mut step = mcp.ok("distill_reviews", json!({}));
        while step["state"] == "working" {
            let due = model::Batch::of(text(&step["batch"]["data"])).to_write_up;
            let written = due
                .iter()
                .map(|(number, rule)| with(&model::rule(*number, rule), changes.clone()));
            let answer = match text(&step["batch"]["stage"]) {
                "survey" => json!({"conventions": std::mem::take(&mut found)}),
                _ => json!({"rules": Vec::from_iter(written)}),
            };
            let batch_id = &step["batch"]["batch_id"];
            step = mcp.ok(
                "distill_reviews",
                json!({"batch_id": batch_id, "answer": answer}),
            );
        }
        let listed = self.ok(&["list"])["knowledge"].take();
        let id_of = |rule: &str| {
            let made = items(&listed).iter().find(|made| made["rule"] == rule);
            text(&made.expect(rule)["id"]).to_owned()
        };
        rules.iter().map(|(rule, _)| id_of(rule)).collect()
    }

    /// A rule that an agent proposes and a hand edit activates. `changes` are to its fields.
    pub fn active_rule(&self, mcp: &mut Mcp, rule: &str, changes: Value) -> String {
        let id = mcp.propose(rule, changes);
        super::replace_in(&self.rule_path(&id), "status: proposed", "status: active");
        self.ok(&["reindex"]);
        id
    }

    pub fn status_of(&self, id: &str) -> String {
        text(
            &items(&self.ok(&["list"])["knowledge"])
                .iter()
                .find(|rule| rule["id"] == id)
                .unwrap()["status"],
        )
        .to_owned()
    }

    pub fn jobs(&self) -> Value {
        self.ok(&["stats"])["jobs"]["by_state"].clone()
    }

    /// One check of `doctor`'s report.
    pub fn check(&self, id: &str) -> Value {
        items(&self.run(&["doctor"]).json()["checks"])
            .iter()
            .find(|check| check["id"] == id)
            .unwrap()
            .clone()
    }

    #[track_caller]
    pub fn git(&self, directory: &Path, args: &[&str]) {
        let identity = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
        ];
        let output = self
            .command("git", &identity)
            .args(args)
            .current_dir(directory)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// A checkout with one commit of `files`.
    pub fn checkout(&self, name: &str, origin: &str, files: &[&str]) -> PathBuf {
        let directory = self.root.join(name);
        files
            .iter()
            .chain(&["README.md"])
            .for_each(|file| write(&directory.join(file), format!("// {file}\n")));
        for args in [
            &["init"][..],
            &["remote", "add", "origin", origin],
            &["add", "."],
            &["commit", "-m", "Start"],
        ] {
            self.git(&directory, args);
        }
        directory
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.command(CLI, &["ctl", "stop"]).output();
    }
}
