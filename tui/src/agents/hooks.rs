//! Adds the shim to the hooks that an agent lists in a file, and takes it out again.

use std::time::Duration;

use proto::{Error, Home, Result, vocabulary::Agent};
use serde_json::Value;

use super::{
    document::{Document, runs},
    profile::HookList,
};
use crate::programs::SHIM;

/// The agent ends a hook after this long. The shim gives up far sooner by itself.
const TIMEOUT: Duration = Duration::from_secs(5);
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

/// Makes each of the agent's events run `command`.
pub fn add(document: &mut Document, agent: Agent, list: &HookList, command: &str) -> Result<()> {
    for event in agent.facts().registered_events() {
        let mut own = (list.entry)(command, TIMEOUT);
        if let Some(matcher) = event.matcher {
            own[MATCHER_KEY] = matcher.into();
        }
        let present = document.elements(HOOKS_KEY, event.name)?;
        document.set_elements(HOOKS_KEY, event.name, with_own(&present, Some(own)))?;
    }
    if let Some(version) = list.version {
        document.ensure_version(version);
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
