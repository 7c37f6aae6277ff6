//! Proves each connection for `doctor`, by running the commands that stand in the agent's files.
//!
//! The shim answers both the handshake and the trial by itself, so neither starts a daemon.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read, Seek},
    path::Path,
    process::Stdio,
    time::Duration,
};

use heck::ToSnakeCase;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use proto::{
    Error, Home,
    calls::{Check, HookTrial},
    sha256_hex,
};
use rmcp::ServiceExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take},
    process::{ChildStdin, ChildStdout, Command},
    time::timeout,
};

use super::{
    document::{Document, runs},
    hooks::{self, OwnHook},
    profile::{Hooks, Profile},
};
use crate::{programs::SHIM, user_files};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const MAX_ERROR_BYTES: u64 = 300;

/// Why a part of a connection does not pass.
enum Fault {
    /// This only warns, because a person may have left a part out on purpose.
    Incomplete(String),
    Broken(String),
    /// The agent's settings keep it from running. The second text is the remedy.
    SwitchedOff(String, &'static str),
    Unreadable(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Unreadable(error)
    }
}

pub fn checks(profile: &Profile, home: &Home) -> Vec<Check> {
    let agent = profile.agent;
    let check = |part: &str, file: &Path, outcome: Result<String, Fault>| {
        let id = &format!("agents.{agent}.{part}");
        let connect = format!("Run `repo-knowledge connect {agent}`.");
        let check = match outcome {
            Ok(message) => Check::pass(id, message),
            Err(Fault::Incomplete(message)) => Check::warn(id, message, connect),
            Err(Fault::Broken(message)) => Check::fail(id, message, connect),
            Err(Fault::SwitchedOff(message, remedy)) => Check::warn(id, message, remedy),
            Err(Fault::Unreadable(error)) => {
                Check::fail(id, error.message, error.hint.unwrap_or(connect))
            }
        };
        check.at(file)
    };
    let mut checks = vec![
        check("server", &profile.servers_file, try_servers(profile, home)),
        check("hook", &profile.hooks_file, try_hooks(profile, home)),
    ];
    // A file that cannot be read has been reported above.
    if profile.trusts_hooks_by_position
        && let Ok(config) = read_document(&profile.servers_file)
        && let Ok(hooks) = read_document(&profile.hooks_file).and_then(|file| hooks::own(&file))
        && !hooks.is_empty()
    {
        let outcome = codex_trust(&config.value(), &profile.hooks_file, &hooks);
        checks.push(check("trust", &profile.servers_file, outcome));
    }
    checks
}

/// A missing file is an empty document.
fn read_document(path: &Path) -> proto::Result<Document> {
    Document::parse(path, &user_files::read(path)?.unwrap_or_default())
}

fn require_same_home(used: &Home, home: &Home) -> Result<(), Fault> {
    if used.fingerprint() != home.fingerprint() {
        let message = format!("it uses another home, {}", used.root().display());
        return Err(Fault::Incomplete(message));
    }
    Ok(())
}

/// A server's entry, in any agent's form.
#[serde_with::serde_as]
#[derive(Deserialize)]
struct Entry {
    #[serde_as(as = "serde_with::OneOrMany<_>")]
    command: Vec<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default, alias = "environment")]
    env: BTreeMap<String, String>,
    enabled: Option<bool>,
}

/// Of several entries that run the shim, the first that has a problem is reported.
fn try_servers(profile: &Profile, home: &Home) -> Result<String, Fault> {
    let entries = read_document(&profile.servers_file)?.entries(profile.servers.section)?;
    let mut outcome = Err(Fault::Incomplete(format!("no MCP server runs {SHIM}")));
    for entry in entries.into_values().filter(|entry| runs(entry, SHIM)) {
        let entry: Entry = serde_json::from_value(entry)
            .map_err(|error| Fault::Broken(format!("its entry is malformed: {error}")))?;
        let words = [entry.command, entry.args].concat();
        let shown = words.join(" ");
        if entry.enabled == Some(false) {
            let remedy = "Remove `enabled` from its entry.";
            return Err(Fault::SwitchedOff("it is switched off".to_owned(), remedy));
        }
        if shown.contains("${") {
            return Err(Fault::Incomplete(format!(
                "`{shown}` was not tried, because only the agent can fill in its variables"
            )));
        }
        let count = count_tools(&words, &entry.env)
            .map_err(|error| Fault::Broken(format!("`{shown}` failed: {error}")))?;
        let used = Home::from_setting(entry.env.get(Home::VARIABLE).map(Into::into))?;
        require_same_home(&used, home)?;
        outcome = Ok(format!("it answered the handshake and lists {count} tools"));
    }
    outcome
}

fn count_tools(words: &[String], variables: &BTreeMap<String, String>) -> io::Result<usize> {
    let Some((program, arguments)) = words.split_first() else {
        return Err(io::Error::other("it names no program"));
    };
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_remove(Home::VARIABLE)
        .envs(variables);
    let tools = converse(&mut command, async |output, input| {
        let session = ().serve((output, input)).await.map_err(io::Error::other)?;
        session.list_all_tools().await.map_err(io::Error::other)
    })?;
    if !tools.iter().any(|tool| tool.name == "get_rules") {
        return Err(io::Error::other("it does not list get_rules"));
    }
    Ok(tools.len())
}

fn try_hooks(profile: &Profile, home: &Home) -> Result<String, Fault> {
    let mut commands = BTreeSet::new();
    let mut outdated = Vec::new();
    if let Hooks::Plugin = profile.hooks {
        let source = user_files::read(&profile.hooks_file)?.unwrap_or_default();
        commands.extend(hooks::command_in_plugin(&source));
    } else {
        let document = read_document(&profile.hooks_file)?;
        if document.value()["disableAllHooks"] == true {
            let message = "all hooks are switched off".to_owned();
            let remedy = "Remove `disableAllHooks` from the file.";
            return Err(Fault::SwitchedOff(message, remedy));
        }
        let own = hooks::own(&document)?;
        for event in profile.agent.facts().registered_events() {
            let is_current = |hook: &OwnHook| {
                hook.event == event.name && hook.matcher.as_deref() == event.matcher
            };
            if !own.iter().any(is_current) {
                outdated.push(event.name);
            }
        }
        commands.extend(own.into_iter().map(|hook| hook.command));
    }
    if commands.is_empty() {
        return Err(Fault::Incomplete(format!("no hook runs {SHIM}")));
    }
    for command in &commands {
        let trial = run_trial(command)
            .map_err(|error| Fault::Broken(format!("`{command}` failed: {error}")))?;
        if trial.agent != profile.agent {
            let message = format!("`{command}` answers in the form of another agent");
            return Err(Fault::Broken(message));
        }
        require_same_home(&Home::at(trial.home)?, home)?;
    }
    if !outdated.is_empty() {
        let message = format!("it is missing or out of date for {}", outdated.join(", "));
        return Err(Fault::Incomplete(message));
    }
    Ok("it answered a trial".to_owned())
}

/// The agent does not get `doctor`'s own home from the environment, so the command does not either.
fn run_trial(command: &str) -> io::Result<HookTrial> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).env_remove(Home::VARIABLE);
    let answer = converse(&mut shell, async |output, mut input| {
        // A hook that has ended takes no input, which the missing answer then shows.
        let _ = input.write_all(HookTrial::EVENT.as_bytes()).await;
        drop(input);
        let line = BufReader::new(output).lines().next_line().await?;
        line.ok_or_else(|| io::Error::other("it ended without an answer"))
    })?;
    serde_json::from_str(&answer)
        .map_err(|error| io::Error::other(format!("its answer cannot be read: {error}")))
}

/// Codex silently skips a hook that it does not trust. Its `config` records the trust under the
/// hook's file, event and position, so a hook that moves or changes is no longer trusted.
fn codex_trust(config: &Value, file: &Path, hooks: &[OwnHook]) -> Result<String, Fault> {
    // Codex may spell the file's path with its links resolved.
    let is_the_file =
        |named: &str| Path::new(named).canonicalize().ok() == file.canonicalize().ok();
    let mut skipped = Vec::new();
    for hook in hooks {
        let (group, position) = hook.position;
        let place = format!(":{}:{group}:{position}", hook.event.to_snake_case());
        let mut states = config["hooks"]["state"].as_object().into_iter().flatten();
        let state = states.find(|(key, _)| key.strip_suffix(&place).is_some_and(is_the_file));
        let state = state.map_or(&Value::Null, |(_, state)| state);
        let expected = codex_hash(hook);
        // A Codex that has changed to another kind of hash is taken at its word.
        let fits = |trusted: &str| trusted == expected || trusted.len() != expected.len();
        if state["enabled"] == false || !state["trusted_hash"].as_str().is_some_and(fits) {
            skipped.push(hook.event.as_str());
        }
    }
    if skipped.is_empty() {
        return Ok("the hooks are trusted".to_owned());
    }
    let message = format!(
        "Codex skips these hooks, because they are not trusted or are switched off: {}",
        skipped.join(", ")
    );
    let remedy = "Start Codex and trust them when it asks, or in its /hooks.";
    Err(Fault::SwitchedOff(message, remedy))
}

/// Codex hashes a hook's definition with its defaults filled in, as JSON with sorted keys.
fn codex_hash(hook: &OwnHook) -> String {
    let mut entry = json!({"async": false, "timeout": 600});
    for key in ["async", "command", "statusMessage", "timeout", "type"] {
        if !hook.entry[key].is_null() {
            entry[key] = hook.entry[key].clone();
        }
    }
    let mut definition = json!({"event_name": hook.event.to_snake_case(), "hooks": [entry]});
    if let Some(matcher) = &hook.matcher
        && !matches!(hook.event.as_str(), "UserPromptSubmit" | "Stop")
    {
        definition["matcher"] = matcher.as_str().into();
    }
    definition.sort_all_objects();
    format!("sha256:{}", sha256_hex(definition.to_string()))
}

/// Starts `command`, has `talk` speak with it, and ends it and whatever it has started. If that
/// fails, the program's own complaint says why, if it made one.
fn converse<T>(
    command: &mut Command,
    talk: impl AsyncFnOnce(Take<ChildStdout>, ChildStdin) -> io::Result<T>,
) -> io::Result<T> {
    let mut errors = tempfile::tempfile()?;
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(errors.try_clone()?)
        .process_group(0);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        let mut child = command.spawn()?;
        let pipes = child.stdout.take().zip(child.stdin.take());
        let (output, input) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let answer = timeout(TIMEOUT, talk(output.take(MAX_OUTPUT_BYTES), input)).await;
        if let Some(id) = child.id().and_then(|id| i32::try_from(id).ok()) {
            let _ = killpg(Pid::from_raw(id), Signal::SIGKILL);
        }
        child.wait().await?;
        let late = format!("it gave no answer within {} seconds", TIMEOUT.as_secs());
        answer.map_err(|_| io::Error::other(late))
    })?;
    outcome.or_else(|error| {
        let mut complaint = Vec::new();
        errors.rewind()?;
        errors.take(MAX_ERROR_BYTES).read_to_end(&mut complaint)?;
        match String::from_utf8_lossy(&complaint).trim() {
            "" => Err(error),
            complaint => Err(io::Error::other(complaint.to_owned())),
        }
    })
}
