//! Checks of `gh`, and of what GitHub says about the repository.

use std::sync::Arc;

use proto::{Error, RepoName, calls::Check, ids::RepoId};

use super::{SET_UP, failed, verdict};
use crate::{
    adapters::{
        github::{Cause, GitHub, Reader, Urgency, fault, gh},
        os::process::{self, Limits},
        state::StateFile,
    },
    repos::Registry,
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
    let identity = match name {
        Some(name) if name.is_local() => None,
        _ => ask(&GitHub::new(state), name, &mut checks).await,
    };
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
    passes(version().await)?;

    // `gh auth status` fails when any stored account is bad, so a query has to show whether the
    // active one works.
    let urgency = Urgency::asked_for();
    let reader = Reader::new(github, host, &urgency);
    let access = reader.check_access().await;
    passes(match &access {
        Err(failure)
            if matches!(
                failure.cause,
                Cause::LoggedOut | Cause::Unreachable | Cause::BadCertificate
            ) =>
        {
            failed(AUTH, &failure.error)
        }
        _ => Check::pass(AUTH, format!("gh is logged in to {host}")),
    })?;
    passes(verdict(
        GRAPHQL,
        &access.map_err(Error::from),
        "GitHub answers queries",
    ))?;
    let identity = reader.find_repository(name?).await.map_err(Error::from);
    passes(verdict(IDENTITY, &identity, "GitHub knows the repository"))?;
    identity.ok()
}

async fn version() -> Check {
    let mut command = gh::command();
    command.arg("--version");
    match process::run(command, b"", Limits::QUICK).await {
        Ok(output) if output.succeeded() => {
            let text = output.text();
            let version = text.lines().find(|line| line.starts_with("gh version"));
            Check::pass(CLI, version.unwrap_or("gh runs"))
        }
        _ => failed(CLI, &fault::not_installed()),
    }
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
