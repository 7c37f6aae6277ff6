//! Times MCP servers on the same made-up store; docs/performance.md has the method.
//!
//! `cargo bench -- [--rules N] [--sync OWNER/NAME] [-- ANOTHER SERVER'S COMMAND]`

mod client;
mod data;

use std::{
    env, fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use self::{client::Client, data::Size};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const CLI: &str = env!("CARGO_BIN_EXE_repo-knowledge");
const SHIM: &str = env!("CARGO_BIN_EXE_repo-knowledge-shim");
/// Each row is sampled for this long, and at least three times.
const SAMPLING: Duration = Duration::from_secs(2);

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let mut halves = arguments.splitn(2, |argument| argument == "--");
    let (options, other) = (halves.next().unwrap_or_default(), halves.next());
    let option = |name: &str| {
        options
            .iter()
            .skip_while(|word| *word != name)
            .nth(1)
            .map(String::as_str)
    };
    let rules = option("--rules").map_or(Ok(1000), str::parse)?;
    for server in [Some(&[SHIM.to_owned()][..]), other].into_iter().flatten() {
        println!("\n{} with {rules} rules", server.join(" "));
        Bench::new(server, Size::of_rules(rules), option("--sync"))?
            .run(option("--sync").is_some())?;
    }
    let history = Size::LONG_HISTORY;
    println!(
        "\n{} threads and {} rules",
        history.threads(),
        history.rules
    );
    Bench::new(&[SHIM.to_owned()], history, None)?.run_report()
}

struct Bench<'a> {
    server: &'a [String],
    repo: &'a str,
    scratch: tempfile::TempDir,
}

impl<'a> Bench<'a> {
    fn new(server: &'a [String], size: Size, synced: Option<&'a str>) -> Result<Self> {
        let bench = Self {
            server,
            repo: synced.unwrap_or("bench/app"),
            scratch: tempfile::tempdir()?,
        };
        let repo_id = match synced {
            Some(repo) => String::from_utf8(
                Command::new("gh")
                    .args(["repo", "view", repo, "--json", "id", "--jq", ".id"])
                    .output()?
                    .stdout,
            )?,
            // repo-knowledge-mcp asks GitHub for the repository's id on every call.
            None => {
                let (gh, answer) = (
                    bench.scratch.path().join("gh"),
                    json!({"data": {"repository": {"id": "R_bench", "nameWithOwner": bench.repo}}}),
                );
                fs::write(&gh, format!("#!/bin/sh\necho '{answer}'\n"))?;
                fs::set_permissions(&gh, fs::Permissions::from_mode(0o700))?;
                "R_bench".to_owned()
            }
        };
        data::write_home(
            &bench.scratch.path().join("home"),
            bench.repo,
            repo_id.trim(),
            size,
        )?;
        Ok(bench)
    }

    fn command(&self, program: &str) -> Command {
        let (mut command, root) = (Command::new(program), self.scratch.path());
        let path = format!(
            "{}:{}",
            root.display(),
            env::var("PATH").unwrap_or_default()
        );
        command
            .env("HOME", root)
            .env("REPO_KNOWLEDGE_HOME", root.join("home"))
            .env("PATH", path)
            .current_dir(root);
        command
    }

    fn connect(&self) -> Result<Client> {
        let mut command = self.command(&self.server[0]);
        command.args(&self.server[1..]);
        Client::start(command)
    }

    fn ctl(&self, command: &str) -> Result<Value> {
        Ok(serde_json::from_slice(
            &self.command(CLI).args(["ctl", command]).output()?.stdout,
        )?)
    }

    fn run(&self, syncs: bool) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(2);
        let mut ask = |client: &mut Client| {
            Ok(client
                .call("get_rules", &data::question(&mut random, self.repo))?
                .0)
        };
        let mut first_answer = || -> Result<Duration> {
            let began = Instant::now();
            let mut client = self.connect()?;
            ask(&mut client).map(|_| began.elapsed())
        };
        report("First use of the store", &mut [first_answer()?]);
        report(
            "Spawn to first answer, no daemon",
            &mut sample(|| self.ctl("stop").and_then(|_| first_answer()))?,
        );
        report("Spawn to first answer", &mut sample(first_answer)?);

        let mut client = self.connect()?;
        report(
            "A call that does no work (ping)",
            &mut sample(|| Ok(client.request("ping", &json!({}))?.0))?,
        );
        report("Warm get_rules", &mut sample(|| ask(&mut client))?);
        report_memory("Server", client.server.id().into());
        if let Some(daemon) = self.ctl("status")?["pid"].as_u64() {
            report_memory("Daemon", daemon);
            report("One hook call, whole process", &mut sample(|| self.hook())?);
            data::add_triggers(&self.scratch.path().join("home"))?;
            self.command(CLI).args(["reindex", self.repo]).output()?;
            let checkout = self.checkout_with_change()?;
            report(
                "check of 2,000 lines, whole process",
                &mut sample(|| self.check(&checkout))?,
            );
        }
        if syncs {
            let (mut during, began) = (Vec::new(), Instant::now());
            thread::scope(|scope| {
                let sync = scope.spawn(|| self.sync().map(|()| began.elapsed()));
                while !sync.is_finished() {
                    during.push(ask(&mut client)?);
                    // An agent does not ask flat out, which would take a core from the sync.
                    thread::sleep(Duration::from_millis(5));
                }
                report(
                    "First sync",
                    &mut [sync.join().map_err(|_| "the sync panicked")??],
                );
                Result::Ok(())
            })?;
            report("get_rules during the sync", &mut during);
            report(
                "get_rules at that pace, idle",
                &mut sample(|| {
                    ask(&mut client).inspect(|_| thread::sleep(Duration::from_millis(5)))
                })?,
            );
            self.ctl("status")?["pid"]
                .as_u64()
                .inspect(|daemon| report_memory("Daemon after the sync", *daemon));
        }
        Ok(())
    }

    fn run_report(&self) -> Result<()> {
        let timed = || -> Result<Duration> {
            let began = Instant::now();
            let output = self.command(CLI).args(["report", self.repo]).output()?;
            let elapsed = began.elapsed();
            let answer: Value = serde_json::from_slice(&output.stdout)?;
            if answer["replay"]["delivered"].as_u64() > Some(0) {
                Ok(elapsed)
            } else {
                Err("the report replayed nothing".into())
            }
        };
        // The first run adopts the store.
        timed()?;
        report("report, whole process", &mut sample(timed)?);
        report(
            "report, no daemon",
            &mut sample(|| self.ctl("stop").and_then(|_| timed()))?,
        );
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        let mut client = self.connect()?;
        while client.call("sync_repo", &json!({"repo": self.repo}))?.1["structuredContent"]["result"]
            ["in_progress"]
            == true
        {}
        Ok(())
    }

    /// A checkout with 200 committed files, and 100 new lines in each of 15 of them and in 5 new files.
    fn checkout_with_change(&self) -> Result<PathBuf> {
        let checkout = self.scratch.path().join("checkout");
        let mut random = fastrand::Rng::with_seed(3);
        let mut append = |number: usize| -> Result<()> {
            let path = checkout.join(data::source_path(number));
            fs::create_dir_all(path.parent().ok_or("no folder")?)?;
            let mut file = fs::File::options().create(true).append(true).open(path)?;
            Ok(file.write_all(data::source_lines(&mut random, 100).as_bytes())?)
        };
        (0..200).try_for_each(&mut append)?;
        // Git reads a file again and again if it changed in the second in which it was added.
        thread::sleep(Duration::from_millis(1100));
        let origin = format!("remote add origin https://github.com/{}", self.repo);
        let commit = "-c user.name=Bench -c user.email=bench@example.com commit -m Start";
        for arguments in ["init", &origin, "add .", commit] {
            let mut git = self.command("git");
            let output = git
                .args(arguments.split(' '))
                .current_dir(&checkout)
                .output()?;
            if !output.status.success() {
                return Err(format!("git {arguments} failed").into());
            }
        }
        (185..205).try_for_each(append)?;
        Ok(checkout)
    }

    fn check(&self, checkout: &Path) -> Result<Duration> {
        let began = Instant::now();
        let output = self
            .command(CLI)
            .arg("check")
            .current_dir(checkout)
            .output()?;
        let elapsed = began.elapsed();
        let answer: Value = serde_json::from_slice(&output.stdout)?;
        if answer["added_line_count"] != 2000 || answer["findings"][0].is_null() {
            return Err("check did not read the change, or found nothing".into());
        }
        Ok(elapsed)
    }

    fn hook(&self) -> Result<Duration> {
        let root = self.scratch.path();
        let config = root.join("home/config.json");
        if !fs::read_to_string(&config)?.contains(self.repo) {
            fs::write(
                config,
                json!({"workspaceMappings": {root.to_string_lossy(): self.repo}}).to_string(),
            )?;
        }
        let input = json!({"file_path": root.join("area1/src/a.rs")});
        let event = json!({"hook_event_name": "PreToolUse", "session_id": fastrand::u64(..).to_string(), "cwd": root, "tool_input": input});
        let began = Instant::now();
        let mut hook = self
            .command(SHIM)
            .args(["hook", "claude"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        hook.stdin
            .take()
            .ok_or("no pipe")?
            .write_all(event.to_string().as_bytes())?;
        if hook.wait_with_output()?.stdout.is_empty() {
            Err("the hook delivered nothing".into())
        } else {
            Ok(began.elapsed())
        }
    }
}

impl Drop for Bench<'_> {
    fn drop(&mut self) {
        let _ = self.ctl("stop");
    }
}

fn sample(mut measure: impl FnMut() -> Result<Duration>) -> Result<Vec<Duration>> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || began.elapsed() < SAMPLING {
        times.push(measure()?);
    }
    Ok(times)
}

fn report(what: &str, times: &mut [Duration]) {
    times.sort();
    let millis = |percent: usize| {
        times
            .get((times.len() * percent).div_ceil(100).saturating_sub(1))
            .map_or(f64::NAN, |time| time.as_secs_f64() * 1000.0)
    };
    println!(
        "  {what:36} median {:9.2} ms   p99 {:9.2} ms   n={}",
        millis(50),
        millis(99),
        times.len()
    );
}

/// Linux only.
fn report_memory(whose: &str, pid: u64) {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    if let Some(kib) = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .trim_end_matches("kB")
            .trim()
            .parse::<f64>()
            .ok()
    }) {
        println!(
            "  {:36} peak   {:9.1} MiB",
            format!("{whose} memory"),
            kib / 1024.0
        );
    }
}
