//! Runs a trial of each hook command that an agent's settings name.

use std::{collections::BTreeSet, io, path::Path};

use proto::{
    Home, Result,
    calls::{Check, HookTrial},
    vocabulary::Agent,
};
use serde::Deserialize;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};

use super::{Subject, program, read_document};
use crate::{
    agents::{document::Document, profile::Hooks},
    programs::SHIM,
    user_files,
};

/// An element of an event's list: one hook, or a group of them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Element {
    matcher: Option<String>,
    #[serde(alias = "bash")]
    command: String,
    hooks: Vec<Element>,
}

pub(super) fn check(subject: &Subject, file: &Path, home: &Home) -> Result<Check> {
    let mut commands = BTreeSet::new();
    let mut outdated = Vec::new();
    match &subject.profile.hooks {
        Hooks::Listed(_) => {
            let document = read_document(file)?;
            if document.value()["disableAllHooks"] == true {
                let remedy = "Remove `disableAllHooks` from the file.";
                return Ok(Check::warn(
                    &subject.id,
                    "all hooks are switched off",
                    remedy,
                ));
            }
            for event in document.entries("hooks")?.keys() {
                let elements = elements(&document, event);
                commands.extend(elements.iter().flat_map(Element::own_commands).cloned());
            }
            outdated = outdated_events(&document, subject.profile.agent);
        }
        Hooks::Plugin(_) => {
            let source = user_files::read(file)?.unwrap_or_default();
            commands.extend(command_in_plugin(&source));
        }
    }

    if commands.is_empty() {
        return Ok(subject.is_incomplete(format!("no hook runs {SHIM}")));
    }
    for command in &commands {
        let trial = match run_trial(command) {
            Ok(trial) => trial,
            Err(error) => return Ok(subject.is_broken(format!("`{command}` failed: {error}"))),
        };
        if trial.agent != subject.profile.agent {
            let message = format!("`{command}` answers in the form of another agent");
            return Ok(subject.is_broken(message));
        }
        let used = Home::at(trial.home)?;
        if used.fingerprint() != home.fingerprint() {
            return Ok(subject.uses_another_home(&used));
        }
    }
    if !outdated.is_empty() {
        let events = outdated.join(", ");
        return Ok(subject.is_incomplete(format!("it is missing or out of date for {events}")));
    }
    Ok(subject.works("it answered a trial"))
}

/// An element that cannot be read is none of ours.
fn elements(document: &Document, event: &str) -> Vec<Element> {
    let values = document.elements("hooks", event).unwrap_or_default();
    let read = |value| serde_json::from_value(value).unwrap_or_default();
    values.into_iter().map(read).collect()
}

impl Element {
    /// Its commands that run the shim.
    fn own_commands(&self) -> impl Iterator<Item = &String> {
        let commands = self.hooks.iter().chain([self]).map(|hook| &hook.command);
        commands.filter(|command| command.contains(SHIM))
    }
}

/// The events for which `connect` would now write a hook that the file does not have.
fn outdated_events(document: &Document, agent: Agent) -> Vec<&'static str> {
    let mut outdated = Vec::new();
    for event in agent.facts().registered_events() {
        let is_current = |element: &Element| {
            element.own_commands().next().is_some() && element.matcher.as_deref() == event.matcher
        };
        if !elements(document, event.name).iter().any(is_current) {
            outdated.push(event.name);
        }
    }
    outdated
}

/// The plugin holds its command as a JSON string, on a line of its own.
fn command_in_plugin(source: &str) -> Option<String> {
    let mut lines = source.lines();
    let string = lines.find_map(|line| line.strip_prefix("const COMMAND = "))?;
    serde_json::from_str(string.trim_end_matches(';')).ok()
}

/// The agent does not get `doctor`'s own home from the environment, so the command does not either.
fn run_trial(command: &str) -> io::Result<HookTrial> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).env_remove(Home::VARIABLE);
    let answer = program::converse(&mut shell, async |output, mut input| {
        // A hook that has ended takes no input, which the missing answer then shows.
        let _ = input.write_all(HookTrial::EVENT.as_bytes()).await;
        drop(input);
        let line = BufReader::new(output).lines().next_line().await?;
        line.ok_or_else(|| io::Error::other("it ended without an answer"))
    })?;
    serde_json::from_str(&answer)
        .map_err(|error| io::Error::other(format!("its answer cannot be read: {error}")))
}
