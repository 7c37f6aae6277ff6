//! Registers the shim and its hooks in the settings of coding agents, and proves that they work.

mod document;
mod edit;
mod hooks;
mod plan;
mod preview;
mod profile;
mod proof;
mod reversal;
mod server;

use proto::{Home, Result, calls::Check, vocabulary::Agent};
use strum::VariantArray;

pub use self::{
    plan::{Goal, Plan},
    profile::Profile,
};

/// The agents that have settings or a program on this machine.
pub fn installed() -> Result<Vec<Profile>> {
    let all = Agent::VARIANTS.iter().copied().map(Profile::of);
    let mut profiles = all.collect::<Result<Vec<_>>>()?;
    profiles.retain(Profile::is_installed);
    Ok(profiles)
}

pub fn connected() -> impl Iterator<Item = Profile> {
    let all = Agent::VARIANTS.iter().copied().flat_map(Profile::of);
    all.filter(Profile::is_connected)
}

/// The checks for `doctor`. Having no connected agent passes, because one may also be registered in
/// a project.
pub fn checks(home: &Home) -> Vec<Check> {
    let names: Vec<&str> = connected().map(|profile| profile.agent.into()).collect();
    let message = if names.is_empty() {
        "none; `repo-knowledge connect` gives your agents the rules".to_owned()
    } else {
        names.join(", ")
    };
    let mut checks = vec![Check::pass("agents.connected", message)];
    checks.extend(connected().flat_map(|profile| proof::checks(&profile, home)));
    checks
}
