//! Adds the shim to an agent's MCP servers, and takes it out again.

use proto::{Code, Home, Result};
use serde_json::Value;

use super::{
    document::{Document, Entries, runs},
    profile::Profile,
};
use crate::programs::SHIM;

const SERVER_NAME: &str = "repo-knowledge";

/// The earlier tool, whose entries the shim replaces.
const PREDECESSOR: &str = "repo-knowledge-mcp";

/// Registers `shim` for `home`, and returns the entries that had to make way for it.
pub fn add(document: &mut Document, profile: &Profile, shim: &str, home: &Home) -> Result<Entries> {
    let present = document.entries(profile.servers_key)?;
    let mut replaced = Entries::new();
    for (name, entry) in &present {
        let is_in_the_way = name == SERVER_NAME || runs(entry, PREDECESSOR);
        if !is_in_the_way || runs(entry, SHIM) {
            continue;
        }
        check_same_home(entry, home)?;
        replaced.insert(name.clone(), entry.clone());
        if name != SERVER_NAME {
            document.remove_entry(profile.servers_key, name)?;
        }
    }
    let earlier = present.get(SERVER_NAME).or(replaced.values().next());
    let entry = server_entry(profile, earlier.unwrap_or(&Value::Null), shim, home);
    if present.get(SERVER_NAME) != Some(&entry) {
        document.set_entry(profile.servers_key, SERVER_NAME, &entry)?;
    }
    Ok(replaced)
}

/// Removes the shim, and puts back the entries that [`add`] replaced.
pub fn remove(document: &mut Document, profile: &Profile, replaced: &Entries) -> Result<()> {
    let present = document.entries(profile.servers_key)?;
    if !present
        .get(SERVER_NAME)
        .is_some_and(|entry| runs(entry, SHIM))
    {
        return Ok(());
    }
    for (name, entry) in replaced {
        if !present.contains_key(name) {
            document.set_entry(profile.servers_key, name, entry)?;
        }
    }
    match replaced.get(SERVER_NAME) {
        Some(entry) => document.set_entry(profile.servers_key, SERVER_NAME, entry),
        None => document.remove_entry(profile.servers_key, SERVER_NAME),
    }
}

/// The new entry keeps what the user gave the earlier one: its repository, variables and timeouts.
fn server_entry(profile: &Profile, earlier: &Value, shim: &str, home: &Home) -> Value {
    let mut entry = earlier.as_object().cloned().unwrap_or_default();
    entry.insert("command".to_owned(), shim.into());
    entry.insert("args".to_owned(), repository_arguments(earlier).into());

    let mut variables = earlier["env"].as_object().cloned().unwrap_or_default();
    variables.remove(Home::VARIABLE);
    if !home.is_default() {
        variables.insert(
            Home::VARIABLE.to_owned(),
            home.root().to_string_lossy().into(),
        );
    }
    if variables.is_empty() {
        entry.remove("env");
    } else {
        entry.insert("env".to_owned(), variables.into());
    }

    if let Some(server_type) = profile.server_type {
        entry.insert("type".to_owned(), server_type.into());
    }
    entry.into()
}

/// The entry's arguments from the first one that chooses a repository. Those before it only
/// served to start the earlier program.
fn repository_arguments(entry: &Value) -> Vec<Value> {
    let chooses_repository = |argument: &Value| {
        let text = argument.as_str().unwrap_or_default();
        text.starts_with("--repo") || text.starts_with("--workspace")
    };
    let arguments = entry["args"].as_array().into_iter().flatten();
    arguments
        .skip_while(|argument| !chooses_repository(argument))
        .cloned()
        .collect()
}

/// Replacing an entry that uses another home would quietly switch the agent to an empty one.
fn check_same_home(entry: &Value, home: &Home) -> Result<()> {
    if let Some(other) = entry["env"][Home::VARIABLE].as_str()
        && Home::at(other)? != *home
    {
        return Err(Code::CliOperationFailed
            .because(format!("the entry to be replaced uses the home {other}"))
            .hint("Run connect with REPO_KNOWLEDGE_HOME set to that."));
    }
    Ok(())
}
