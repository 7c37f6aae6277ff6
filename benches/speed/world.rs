//! A scratch home with a made-up store, and the ways into the programs that run in it.

use std::{
    collections::HashMap,
    fs,
    io::Write,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;

use crate::{client::Client, support::*, table::Figure};

/// Linux counts a process's time in these.
const CLOCK_TICK: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(120);

pub struct World {
    pub sandbox: Sandbox,
    pub random: Rng,
    /// How many rules it was made for.
    pub rules: usize,
    /// The MCP server's program and arguments.
    pub server: Vec<String>,
    /// An active rule, once there is one.
    pub rule_id: String,
    client: Option<Client>,
}

impl World {
    /// The working directory is a checkout of the repository.
    pub fn new(rules: usize) -> Self {
        let mut sandbox = Sandbox::new();
        let origin = format!("https://github.com/{REPO}");
        sandbox.cwd = sandbox.checkout("checkout", &origin, &[]);
        let world = Self {
            sandbox,
            random: Rng::with_seed(2),
            rules,
            server: vec![SHIM.to_owned()],
            rule_id: String::new(),
            client: None,
        };
        world.configure(json!({}));
        world
    }

    pub fn configure(&self, changes: Value) {
        let mappings = json!({self.sandbox.cwd.to_str().unwrap(): REPO});
        let mapped = json!({"workspaceMappings": mappings});
        self.sandbox.configure(with(&mapped, changes));
    }

    pub fn keep(mut self) {
        self.client = None;
        self.stop_daemon();
        println!("  Kept {}", self.sandbox.root.display());
        std::mem::forget(self.sandbox);
    }

    pub fn commit_all(&self) {
        let git = |words| self.sandbox.git(&self.sandbox.cwd, words);
        git(&["add", "."]);
        git(&["-c", "gc.auto=0", "commit", "--allow-empty", "-m", "Change"]);
    }

    /// The time of a whole process, and what it printed. `RULE` stands for an active rule's id.
    #[track_caller]
    pub fn run(&self, command_line: &str) -> (Duration, String) {
        let command_line = command_line.replace("RULE", &self.rule_id);
        let (took, ran) = timed(|| self.sandbox.run(&Vec::from_iter(command_line.split(' '))));
        assert_eq!(ran.code, 0, "{command_line}: {ran:?}");
        (took, ran.stdout)
    }

    pub fn connect(&self) -> Client {
        let mut command = self.sandbox.command(&self.server[0], &[]);
        command.args(&self.server[1..]);
        Client::start(command)
    }

    /// A client that stays connected.
    pub fn client(&mut self) -> &mut Client {
        let client = self.client.take().unwrap_or_else(|| self.connect());
        self.client.insert(client)
    }

    /// The time of a whole hook process for Claude Code, and what it printed.
    pub fn hook(&self, name: &str, conversation: u64, fields: Value) -> (Duration, String) {
        let session = conversation.to_string();
        let event =
            json!({"hook_event_name": name, "session_id": session, "cwd": self.sandbox.cwd});
        let event = with(&event, fields).to_string();
        let mut command = self.sandbox.command(SHIM, &["hook", "claude"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        timed(|| {
            let mut hook = command.spawn().unwrap();
            let mut input = hook.stdin.take().unwrap();
            input.write_all(event.as_bytes()).unwrap();
            drop(input);
            String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap()
        })
    }

    /// The hook before a new conversation first reads a file.
    pub fn first_touch(&self) -> (Duration, String) {
        let file = self.sandbox.cwd.join("area1/src/a.rs");
        let fields = json!({"tool_name": "Read", "tool_input": {"file_path": file}});
        self.hook("PreToolUse", fastrand::u64(..), fields)
    }

    pub fn stop_daemon(&self) {
        self.run("ctl stop");
    }

    pub fn daemon(&self) -> Process {
        Process(self.sandbox.daemon_pid().unwrap().as_raw() as u32)
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let began = Instant::now();
    let outcome = work();
    (began.elapsed(), outcome)
}

/// Looks at the screen every millisecond, which is more often than a test needs to.
#[track_caller]
pub fn await_phrase(terminal: &Pty, phrase: &str) {
    let began = Instant::now();
    while !terminal.screen().contains(phrase) {
        let is_patient = began.elapsed() < PATIENCE;
        assert!(is_patient, "no {phrase:?} on:\n{}", terminal.screen());
        thread::sleep(Duration::from_millis(1));
    }
}

/// A running program, by its id.
pub struct Process(pub u32);

impl Process {
    pub fn memory(&self) -> Figure {
        self.mebibytes("VmRSS:")
    }

    pub fn peak_memory(&self) -> Figure {
        self.mebibytes("VmHWM:")
    }

    fn mebibytes(&self, key: &str) -> Figure {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).unwrap();
        Figure::Amount(number_after(key, &status) as f64 / 1024.0, "MiB")
    }

    /// The processor time that all its threads use while `work` runs.
    pub fn time_during(&self, work: impl FnOnce()) -> Duration {
        let used = || -> u32 {
            let stat = fs::read_to_string(format!("/proc/{}/stat", self.0)).unwrap();
            let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
            let user_and_system = fields.skip(11).take(2);
            user_and_system.map(|it| it.parse::<u32>().unwrap()).sum()
        };
        let before = used();
        work();
        CLOCK_TICK * (used() - before)
    }

    /// How often its threads go to sleep within `span`.
    pub fn wake_ups_within(&self, span: Duration) -> u64 {
        let by_thread = || -> HashMap<_, u64> {
            let threads = fs::read_dir(format!("/proc/{}/task", self.0)).unwrap();
            let counts = threads.flatten().filter_map(|thread| {
                let status = fs::read_to_string(thread.path().join("status")).ok()?;
                let count = number_after("voluntary_ctxt_switches:", &status);
                Some((thread.file_name(), count))
            });
            counts.collect()
        };
        let before = by_thread();
        thread::sleep(span);
        let after = by_thread().into_iter();
        after
            .map(|(thread, count)| count - before.get(&thread).unwrap_or(&0))
            .sum()
    }
}

fn number_after(key: &str, status: &str) -> u64 {
    let value = status.lines().find_map(|line| line.strip_prefix(key));
    value
        .unwrap()
        .trim_end_matches("kB")
        .trim()
        .parse()
        .unwrap()
}
