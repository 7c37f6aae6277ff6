//! Opens an MCP session with the server that an agent's settings name.

use std::{collections::BTreeMap, io, path::Path};

use proto::{
    Home, Result,
    calls::{Check, GetRules},
    catalogue::Tool,
};
use rmcp::ServiceExt;
use serde::Deserialize;
use tokio::process::Command;

use super::{Subject, program, read_document};
use crate::{agents::document::runs, programs::SHIM};

/// A server's entry, in any agent's form.
#[derive(Deserialize)]
struct Entry {
    command: Words,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default, alias = "environment")]
    env: BTreeMap<String, String>,
    enabled: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    Program(String),
    WithArguments(Vec<String>),
}

/// Of several entries that run the shim, the first that has a problem is reported.
pub(super) fn check(subject: &Subject, file: &Path, home: &Home) -> Result<Check> {
    let entries = read_document(file)?.entries(subject.profile.servers.section)?;
    let mut result = subject.is_incomplete(format!("no MCP server runs {SHIM}"));
    for entry in entries.into_values().filter(|entry| runs(entry, SHIM)) {
        let entry: Entry = match serde_json::from_value(entry) {
            Ok(entry) => entry,
            Err(error) => return Ok(subject.is_broken(format!("its entry is malformed: {error}"))),
        };
        let words = entry.words();
        let shown = words.join(" ");
        if entry.enabled == Some(false) {
            let remedy = "Remove `enabled` from its entry.";
            return Ok(Check::warn(&subject.id, "it is switched off", remedy));
        }
        if shown.contains("${") {
            return Ok(subject.is_incomplete(format!(
                "`{shown}` was not tried, because only the agent can fill in its variables"
            )));
        }
        let count = match count_tools(&words, &entry.env) {
            Ok(count) => count,
            Err(error) => return Ok(subject.is_broken(format!("`{shown}` failed: {error}"))),
        };
        let used = Home::from_setting(entry.env.get(Home::VARIABLE).map(Into::into))?;
        if used.fingerprint() != home.fingerprint() {
            return Ok(subject.uses_another_home(&used));
        }
        result = subject.works(format!("it answered the handshake and lists {count} tools"));
    }
    Ok(result)
}

impl Entry {
    fn words(&self) -> Vec<String> {
        let mut words = match &self.command {
            Words::Program(program) => vec![program.clone()],
            Words::WithArguments(words) => words.clone(),
        };
        words.extend_from_slice(&self.args);
        words
    }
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
    let tools = program::converse(&mut command, async |output, input| {
        let session = ().serve((output, input)).await.map_err(io::Error::other)?;
        session.list_all_tools().await.map_err(io::Error::other)
    })?;
    if !tools.iter().any(|tool| tool.name == GetRules::NAME) {
        return Err(io::Error::other("it does not list get_rules"));
    }
    Ok(tools.len())
}
