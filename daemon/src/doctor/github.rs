//! Checks of `gh`, and of what GitHub says about the repository.

use std::sync::Arc;

use proto::{RepoName, calls::Check, ids::RepoId};

use super::{SET_UP, failed, verdict};
use crate::{
    github::{GitHub, Reader, Urgency, gh},
    os::process::{self, Limits},
    repos::Registry,
    state::StateFile,
};

const CLI: &str = "github.cli";
const AUTH: &str = "github.auth";
const GRAPHQL: &str = "github.graphql";
const IDENTITY: &str = "repository.identity";

/// Each of these checks runs only if the one before it has passed.
const STEPS: [&str; 4] = [CLI, AUTH, GRAPHQL, IDENTITY];

pub async fn checks(
    state: Arc<StateFile>,
    name: Option<&RepoName>,
    registry: &Registry,
) -> Vec<Check> {
    let mut checks = Vec::new();
    let identity = ask(&GitHub::new(state), name, &mut checks).await;
    let blocker = checks
        .last()
        .filter(|check| check.remedy.is_some())
        .map_or("repository.target".to_owned(), |check| check.id.clone());
    checks.extend(super::not_run(&STEPS[checks.len()..], &blocker));
    checks.push(match name {
        Some(name) => local_state(name, identity, registry),
        None => Check::skipped("repository.local_state", "repository.target"),
    });
    checks
}

/// Goes through [`STEPS`] until one fails.
async fn ask(
    github: &GitHub,
    name: Option<&RepoName>,
    checks: &mut Vec<Check>,
) -> Option<(RepoId, RepoName)> {
    let host = name.map_or(RepoName::GITHUB, RepoName::host);
    let mut passes = |check: Check| checks.push_mut(check).remedy.is_none().then_some(());
    let gh = async |arguments: &[&str]| {
        let mut command = gh::command();
        command.args(arguments);
        process::run(command, b"", Limits::QUICK)
            .await
            .ok()
            .filter(process::Output::succeeded)
    };
    passes(match gh(&["--version"]).await {
        Some(output) => Check::pass(CLI, output.text().lines().next().unwrap_or("gh runs")),
        None => failed(CLI, &gh::not_installed()),
    })?;
    passes(match gh(&["auth", "status", "--hostname", host]).await {
        Some(_) => Check::pass(AUTH, format!("gh is logged in to {host}")),
        None => Check::fail(
            AUTH,
            format!("gh has no working login for {host}"),
            format!("Check the network, then run `gh auth login --hostname {host}`."),
        ),
    })?;
    let urgency = Urgency::asked_for();
    let mut reader = Reader::new(github, host, &urgency);
    passes(verdict(
        GRAPHQL,
        &reader.check_access().await,
        "GitHub answers queries",
    ))?;
    let identity = reader.find_repository(name?).await;
    passes(verdict(IDENTITY, &identity, "GitHub knows the repository"))?;
    identity.ok()
}

fn local_state(
    name: &RepoName,
    identity: Option<(RepoId, RepoName)>,
    registry: &Registry,
) -> Check {
    const ID: &str = "repository.local_state";
    let forget = format!("Back it up, run `repo-knowledge forget {name}`, and sync again.");
    let holders = registry
        .repositories
        .values()
        .filter(|entry| entry.current_name == *name)
        .count();
    match (registry.find(name), identity) {
        _ if holders > 1 => Check::fail(
            ID,
            format!("{holders} stores claim the name {name}"),
            forget,
        ),
        (Some((stored, _)), Some((id, _))) if *stored != id => Check::fail(
            ID,
            format!("the store for {name} is of another repository than GitHub's"),
            forget,
        ),
        (_, Some((id, current)))
            if registry
                .repositories
                .get(&id)
                .is_some_and(|entry| entry.current_name != current) =>
        {
            Check::warn(
                ID,
                format!("it is stored under a former name, and is now {current}"),
                format!("Run `repo-knowledge sync {current}`."),
            )
        }
        (Some(_), _) => Check::pass(ID, format!("{name} has a store")),
        (None, _) => Check::warn(ID, format!("{name} has no store yet"), SET_UP),
    }
}
