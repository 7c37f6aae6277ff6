//! Opens an MCP session with the server that an agent's settings name.

use std::{collections::BTreeMap, io, path::Path, process::Command};

use proto::{
    Home, Result, VERSION,
    calls::{Check, GetRules},
    catalogue::Tool,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Subject, program::Program, read_document};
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

#[derive(Deserialize)]
struct Response<T> {
    result: T,
}

#[derive(Deserialize)]
struct Opening {}

#[derive(Deserialize)]
struct ToolList {
    tools: Vec<ListedTool>,
}

#[derive(Deserialize)]
struct ListedTool {
    name: String,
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
    let mut server = Program::start(&mut command)?;

    let client = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "repo-knowledge doctor", "version": VERSION},
    });
    let Opening {} = request(&mut server, 1, "initialize", client)?;
    server.send(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
    let ToolList { tools } = request(&mut server, 2, "tools/list", json!({}))?;
    if !tools.iter().any(|tool| tool.name == GetRules::NAME) {
        return Err(io::Error::other("it does not list get_rules"));
    }
    Ok(tools.len())
}

fn request<T: DeserializeOwned>(
    server: &mut Program,
    id: u32,
    method: &str,
    params: Value,
) -> io::Result<T> {
    let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    server.send(&request.to_string());
    match serde_json::from_str::<Response<T>>(&server.next_line()?) {
        Ok(response) => Ok(response.result),
        Err(error) => Err(io::Error::other(format!(
            "its answer to `{method}` cannot be read: {error}"
        ))),
    }
}
