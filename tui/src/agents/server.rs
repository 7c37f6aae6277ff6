//! Adds the shim to an agent's MCP servers, and takes it out again.

use proto::{Code, Home, Result};
use serde_json::Value;

use super::{
    document::{Document, Entries, runs},
    profile::ServerFormat,
};
use crate::programs::SHIM;

pub const SERVER_NAME: &str = "repo-knowledge";

/// A new entry lists only the tools for everyday work, because some agents send every tool's
/// description with every request. An earlier entry keeps the tools that it had.
const NEW_ENTRY_ARGUMENTS: [&str; 2] = ["--tools", "core"];
const SHIM_OPTIONS: [&str; 3] = ["--repo", "--workspace", "--tools"];

/// The earlier tool, whose entries the shim replaces.
const PREDECESSOR: &str = "repo-knowledge-mcp";

/// Registers `shim` for `home`, and returns the entries that had to make way for it.
pub fn add(
    document: &mut Document,
    format: &ServerFormat,
    shim: &str,
    home: &Home,
) -> Result<Entries> {
    let present = document.entries(format.section)?;
    let mut replaced = Entries::new();
    for (name, entry) in &present {
        let is_in_the_way = name == SERVER_NAME || runs(entry, PREDECESSOR);
        if !is_in_the_way || runs(entry, SHIM) {
            continue;
        }
        check_same_home(format, entry, home)?;
        replaced.insert(name.clone(), entry.clone());
        if name != SERVER_NAME {
            document.remove_entry(format.section, name)?;
        }
    }
    let earlier = present.get(SERVER_NAME).or(replaced.values().next());
    let entry = server_entry(format, earlier.unwrap_or(&Value::Null), shim, home);
    if present.get(SERVER_NAME) != Some(&entry) {
        document.set_entry(format.section, SERVER_NAME, &entry)?;
    }
    Ok(replaced)
}

/// Removes the shim, and puts back the entries that [`add`] replaced.
pub fn remove(document: &mut Document, format: &ServerFormat, replaced: &Entries) -> Result<()> {
    let present = document.entries(format.section)?;
    if !present
        .get(SERVER_NAME)
        .is_some_and(|entry| runs(entry, SHIM))
    {
        return Ok(());
    }
    for (name, entry) in replaced {
        if !present.contains_key(name) {
            document.set_entry(format.section, name, entry)?;
        }
    }
    match replaced.get(SERVER_NAME) {
        Some(entry) => document.set_entry(format.section, SERVER_NAME, entry),
        None => document.remove_entry(format.section, SERVER_NAME),
    }
}

/// The new entry keeps what the user gave the earlier one: its repository, variables and timeouts.
fn server_entry(format: &ServerFormat, earlier: &Value, shim: &str, home: &Home) -> Value {
    let mut entry = earlier.as_object().cloned().unwrap_or_default();
    let mut arguments = if earlier.is_null() {
        NEW_ENTRY_ARGUMENTS.map(Value::from).to_vec()
    } else {
        shim_arguments(format, earlier)
    };
    if format.arguments_in_command {
        arguments.insert(0, shim.into());
        entry.insert("command".to_owned(), arguments.into());
    } else {
        entry.insert("command".to_owned(), shim.into());
        entry.insert("args".to_owned(), arguments.into());
    }

    let key = format.variables_key;
    let mut variables = earlier[key].as_object().cloned().unwrap_or_default();
    variables.remove(Home::VARIABLE);
    if !home.is_default() {
        variables.insert(
            Home::VARIABLE.to_owned(),
            home.root().to_string_lossy().into(),
        );
    }
    if variables.is_empty() {
        entry.remove(key);
    } else {
        entry.insert(key.to_owned(), variables.into());
    }

    if let Some(kind) = format.kind {
        entry.insert("type".to_owned(), kind.into());
    }
    if format.wants_tool_filter {
        entry.entry("tools").or_insert(vec!["*"].into());
    }
    entry.into()
}

/// The entry's arguments from the first one that the shim takes. Those before it only served to
/// start the earlier program.
fn shim_arguments(format: &ServerFormat, entry: &Value) -> Vec<Value> {
    let is_for_shim = |argument: &Value| {
        let text = argument.as_str().unwrap_or_default();
        SHIM_OPTIONS.iter().any(|option| text.starts_with(option))
    };
    let key = if format.arguments_in_command {
        "command"
    } else {
        "args"
    };
    let arguments = entry[key].as_array().into_iter().flatten();
    arguments
        .skip_while(|argument| !is_for_shim(argument))
        .cloned()
        .collect()
}

/// Replacing an entry that uses another home would quietly switch the agent to an empty one.
fn check_same_home(format: &ServerFormat, entry: &Value, home: &Home) -> Result<()> {
    if let Some(other) = entry[format.variables_key][Home::VARIABLE].as_str()
        && Home::at(other)? != *home
    {
        return Err(Code::CliOperationFailed
            .because(format!("the entry to be replaced uses the home {other}"))
            .hint("Run connect with REPO_KNOWLEDGE_HOME set to that."));
    }
    Ok(())
}
