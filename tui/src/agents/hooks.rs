//! Adds the shim to the hooks that an agent lists in a file, and takes it out again.

use proto::{Error, Home, Result, vocabulary::Agent};
use serde_json::Value;

use super::document::{Document, runs};
use crate::programs::SHIM;

const PLUGIN: &str = include_str!("opencode.js");
/// The string in the plugin that stands for the hook's command.
const PLACEHOLDER: &str = r#""repo-knowledge-shim hook opencode""#;
const HOOKS_KEY: &str = "hooks";
const MATCHER_KEY: &str = "matcher";

/// The shell command that runs `shim` as the agent's hook for `home`.
pub fn command(agent: Agent, shim: &str, home: &Home) -> Result<String> {
    let command = format!("{} hook {agent}", shell_quoted(shim)?);
    if home.is_default() {
        return Ok(command);
    }
    let root = shell_quoted(&home.root().to_string_lossy())?;
    Ok(format!("env {}={root} {command}", Home::VARIABLE))
}

/// Puts `entry` into the list of each of the agent's events.
pub fn add(document: &mut Document, agent: Agent, entry: &Value) -> Result<()> {
    for event in agent.facts().registered_events() {
        let mut own = entry.clone();
        if let Some(matcher) = event.matcher {
            own[MATCHER_KEY] = matcher.into();
        }
        let present = document.elements(HOOKS_KEY, event.name)?;
        document.set_elements(HOOKS_KEY, event.name, with_own(&present, Some(own)))?;
    }
    Ok(())
}

/// Returns whether that moves a hook of the user's to another position.
pub fn remove(document: &mut Document, agent: Agent) -> Result<bool> {
    let mut moves_others = false;
    for event in agent.facts().registered_events() {
        let present = document.elements(HOOKS_KEY, event.name)?;
        let others = with_own(&present, None);
        moves_others |= !present.starts_with(&others);
        document.set_elements(HOOKS_KEY, event.name, others)?;
    }
    Ok(moves_others)
}

/// An event's list in which only `own` runs the shim. It takes the place of an earlier one, because
/// Codex trusts each hook at its position.
fn with_own(present: &[Value], mut own: Option<Value>) -> Vec<Value> {
    let mut wanted = Vec::new();
    for element in present {
        if !runs(element, SHIM) {
            wanted.push(element.clone());
        } else if let Some(hooks) = hooks_if_shared(element) {
            // The group's matcher also decides when the user's hooks run, so it is not changed.
            let fitting = own.take_if(|own| own[MATCHER_KEY] == element[MATCHER_KEY]);
            let own_hook = fitting.map(|group| group[HOOKS_KEY][0].clone());
            let mut group = element.clone();
            group[HOOKS_KEY] = with_own(hooks, own_hook).into();
            wanted.push(group);
        } else {
            wanted.extend(own.take());
        }
    }
    wanted.extend(own);
    wanted
}

/// The hooks of a group to which the user has added some.
fn hooks_if_shared(element: &Value) -> Option<&Vec<Value>> {
    let hooks = element[HOOKS_KEY].as_array()?;
    hooks.iter().any(|hook| !runs(hook, SHIM)).then_some(hooks)
}

fn shell_quoted(word: &str) -> Result<String> {
    let quoted = shlex::try_quote(word).map_err(Error::internal)?;
    Ok(quoted.into_owned())
}

/// OpenCode's plugin. A JSON string is also a JavaScript one.
pub fn plugin(command: &str) -> String {
    PLUGIN.replace(PLACEHOLDER, &Value::from(command).to_string())
}

/// The plugin holds its command on a line of its own.
pub fn command_in_plugin(source: &str) -> Option<String> {
    let mut lines = source.lines();
    let string = lines.find_map(|line| line.strip_prefix("const COMMAND = "))?;
    serde_json::from_str(string.trim_end_matches(';')).ok()
}

/// A hook that runs the shim, as an agent's file lists it.
pub struct OwnHook {
    pub event: String,
    pub matcher: Option<String>,
    /// The position of its group in the event's list, and its own in the group.
    pub position: (usize, usize),
    pub command: String,
    pub entry: Value,
}

/// An element that cannot be read is none of ours.
pub fn own(document: &Document) -> Result<Vec<OwnHook>> {
    let mut own = Vec::new();
    for (event, groups) in document.entries(HOOKS_KEY)? {
        for (group_position, group) in groups.as_array().into_iter().flatten().enumerate() {
            let hooks = group[HOOKS_KEY].as_array();
            let hooks = hooks.map_or(std::slice::from_ref(group), Vec::as_slice);
            for (position, entry) in hooks.iter().enumerate() {
                let command = entry["command"].as_str().or(entry["bash"].as_str());
                if let Some(command) = command.filter(|command| command.contains(SHIM)) {
                    own.push(OwnHook {
                        event: event.clone(),
                        matcher: group[MATCHER_KEY].as_str().map(str::to_owned),
                        position: (group_position, position),
                        command: command.to_owned(),
                        entry: entry.clone(),
                    });
                }
            }
        }
    }
    Ok(own)
}
