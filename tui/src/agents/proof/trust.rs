//! Whether Codex trusts our hooks. It skips one that it does not trust, and says nothing about it.
//!
//! Its `config.toml` records the trust under the hook's file, event and position, as a hash of the
//! hook's definition. So a hook that moves or changes is no longer trusted.

use std::{collections::BTreeMap, path::Path};

use heck::ToSnakeCase;
use proto::{Result, calls::Check, sha256_hex};
use serde::{Deserialize, Serialize};

use super::{Subject, read_document};
use crate::{agents::profile::SettingsPaths, programs::SHIM};

const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
/// Codex drops the matcher of these events before it takes the hash.
const EVENTS_WITHOUT_MATCHER: [&str; 2] = ["UserPromptSubmit", "Stop"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    trusted_hash: Option<String>,
    enabled: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Hook>,
}

/// What Codex hashes, as JSON with the keys in this order.
#[derive(Serialize)]
struct Definition<'a> {
    event_name: &'a str,
    hooks: [&'a Hook; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    matcher: Option<&'a str>,
}

#[derive(Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Hook {
    r#async: bool,
    command: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_message: Option<String>,
    timeout: u64,
    r#type: String,
}

impl Default for Hook {
    fn default() -> Self {
        Self {
            r#async: false,
            command: String::new(),
            status_message: None,
            timeout: DEFAULT_TIMEOUT_SECONDS,
            r#type: String::new(),
        }
    }
}

/// There is no check if no hook runs the shim.
pub(super) fn check(subject: &Subject, paths: &SettingsPaths) -> Result<Option<Check>> {
    let mut config = read_document(&paths.servers_file)?.value();
    let states = config
        .pointer_mut("/hooks/state")
        .map(|states| states.take());
    let states: BTreeMap<String, State> =
        serde_json::from_value(states.unwrap_or_default()).unwrap_or_default();

    let hooks_file = read_document(&paths.hooks_file)?;
    let mut has_own_hook = false;
    let mut skipped = Vec::new();
    for event in hooks_file.entries("hooks")?.keys() {
        let event_name = event.to_snake_case();
        let groups = hooks_file.elements("hooks", event)?;
        for (group_position, group) in groups.into_iter().enumerate() {
            let mut group: Group = serde_json::from_value(group).unwrap_or_default();
            if EVENTS_WITHOUT_MATCHER.contains(&event.as_str()) {
                group.matcher = None;
            }
            for (position, hook) in group.hooks.iter().enumerate() {
                if !hook.command.contains(SHIM) {
                    continue;
                }
                has_own_hook = true;
                let place = format!(":{event_name}:{group_position}:{position}");
                let definition = Definition {
                    event_name: &event_name,
                    hooks: [hook],
                    matcher: group.matcher.as_deref(),
                };
                let state = state_of(&states, &paths.hooks_file, &place);
                if !state.is_some_and(|state| state.trusts(&definition)) {
                    skipped.push(event.clone());
                }
            }
        }
    }

    if !has_own_hook {
        return Ok(None);
    }
    if skipped.is_empty() {
        return Ok(Some(subject.works("the hooks are trusted")));
    }
    let message = format!(
        "Codex skips these hooks, because they are not trusted or are switched off: {}",
        skipped.join(", ")
    );
    let remedy = "Start Codex and trust them when it asks, or in its /hooks.";
    Ok(Some(Check::warn(&subject.id, message, remedy)))
}

/// Codex may spell the file's path with its links resolved.
fn state_of<'a>(
    states: &'a BTreeMap<String, State>,
    file: &Path,
    place: &str,
) -> Option<&'a State> {
    let real = file.canonicalize().ok()?;
    states.iter().find_map(|(key, state)| {
        let named = Path::new(key.strip_suffix(place)?).canonicalize().ok()?;
        (named == real).then_some(state)
    })
}

impl State {
    fn trusts(&self, definition: &Definition) -> bool {
        if self.enabled == Some(false) {
            return false;
        }
        let (Some(trusted), Ok(json)) = (&self.trusted_hash, serde_json::to_vec(definition)) else {
            return false;
        };
        let expected = format!("sha256:{}", sha256_hex(json));
        // A Codex that has changed to another kind of hash is taken at its word.
        *trusted == expected || trusted.len() != expected.len()
    }
}
