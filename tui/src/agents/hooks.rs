//! Adds the shim to an agent's hooks, and takes it out again.

use proto::{Error, Home, Result};
use serde_json::Value;

use super::{
    document::{Document, runs},
    profile::Profile,
};
use crate::programs::SHIM;

const HOOKS_KEY: &str = "hooks";

/// Makes each of the profile's events run `shim` for `home`.
pub fn add(document: &mut Document, profile: &Profile, shim: &str, home: &Home) -> Result<()> {
    let mut command = format!("{} hook {}", shell_quoted(shim)?, profile.agent);
    if !home.is_default() {
        let root = shell_quoted(&home.root().to_string_lossy())?;
        command = format!("env {}={root} {command}", Home::VARIABLE);
    }
    for event in profile.hook_events {
        let mut hook = (profile.hook_entry)(&command);
        if let Some(matcher) = event.matcher {
            hook["matcher"] = matcher.into();
        }
        set_own_hook(document, event.name, Some(hook))?;
    }
    if let Some(version) = profile.hooks_version {
        document.ensure_version(version);
    }
    Ok(())
}

pub fn remove(document: &mut Document, profile: &Profile) -> Result<()> {
    for event in profile.hook_events {
        set_own_hook(document, event.name, None)?;
    }
    Ok(())
}

/// Makes `hook` the only one of the event that runs the shim. A list that is already right is not
/// touched, so it keeps its layout.
fn set_own_hook(document: &mut Document, event: &str, hook: Option<Value>) -> Result<()> {
    let mut present = document.elements(HOOKS_KEY, event)?;
    present.retain(runs_shim);
    let mut wanted: Vec<Value> = present.iter().filter_map(without_shim).collect();
    wanted.extend(hook);
    if present != wanted {
        document.replace_elements(HOOKS_KEY, event, runs_shim, &wanted)?;
    }
    Ok(())
}

/// The group with only the hooks that the user has added to it, if there are any.
fn without_shim(group: &Value) -> Option<Value> {
    let mut group = group.clone();
    let hooks = group.get_mut(HOOKS_KEY)?.as_array_mut()?;
    hooks.retain(|hook| !runs_shim(hook));
    if hooks.is_empty() {
        return None;
    }
    Some(group)
}

fn runs_shim(hook: &Value) -> bool {
    runs(hook, SHIM)
}

fn shell_quoted(word: &str) -> Result<String> {
    let quoted = shlex::try_quote(word).map_err(Error::internal)?;
    Ok(quoted.into_owned())
}
