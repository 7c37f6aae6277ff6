//! Registers the shim and its hooks in the settings of coding agents.
//!
//! All that is particular to an agent is a [`Profile`] in a file of its own. To support another
//! agent, write its profile and name it in [`profile`].

mod claude;
mod codex;
mod copilot;
mod cursor;
mod document;
mod edit;
mod gemini;
mod hooks;
mod opencode;
mod permission;
mod plan;
mod preview;
mod profile;
mod proof;
mod reversal;
mod server;

use proto::{Home, Result, calls::Check, vocabulary::Agent};
use strum::VariantArray;

pub use self::{
    plan::{Change, Goal, Plan},
    profile::Profile,
};

pub fn profile(agent: Agent) -> &'static Profile {
    match agent {
        Agent::Claude => &claude::PROFILE,
        Agent::Codex => &codex::PROFILE,
        Agent::Cursor => &cursor::PROFILE,
        Agent::Gemini => &gemini::PROFILE,
        Agent::Copilot => &copilot::PROFILE,
        Agent::Opencode => &opencode::PROFILE,
    }
}

/// Every agent that can be connected.
pub fn all() -> impl Iterator<Item = &'static Profile> {
    Agent::VARIANTS.iter().copied().map(profile)
}

/// The agents that have settings or a program on this machine.
pub fn installed() -> Result<Vec<&'static Profile>> {
    let mut installed = Vec::new();
    for profile in all() {
        if profile.is_installed()? {
            installed.push(profile);
        }
    }
    Ok(installed)
}

fn connected() -> impl Iterator<Item = &'static Profile> {
    all().filter(|profile| profile.is_connected().unwrap_or(false))
}

pub fn is_any_connected() -> bool {
    connected().next().is_some()
}

/// The checks for `doctor`. Having no connected agent passes, because one may also be registered in
/// a project.
pub fn checks(home: &Home) -> Vec<Check> {
    let mut names = Vec::new();
    let mut proofs = Vec::new();
    for profile in connected() {
        names.push(profile.agent.to_string());
        proofs.extend(proof::checks(profile, home));
    }
    let message = if names.is_empty() {
        "none; `repo-knowledge connect` gives your agents the rules".to_owned()
    } else {
        names.join(", ")
    };
    let mut checks = vec![Check::pass("agents.connected", message)];
    checks.extend(proofs);
    checks
}
