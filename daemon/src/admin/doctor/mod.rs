//! `doctor`: checks that change nothing, and a remedy for each that does not pass.
//!
//! They read files themselves rather than through the daemon's open stores, so that the same
//! checks run without a daemon, and never adopt a home.

mod github;
mod home;
mod routes;
mod store;

use std::sync::Arc;

use proto::{
    Error, Home, Result, VERSION,
    calls::{Check, Launch, Report, Target},
};

use crate::{
    adapters::{
        config_file::ConfigFile,
        git::Checkouts,
        os::{block_on, blocking, process},
        state::StateFile,
    },
    repos::{Registry, Resolver, registry},
};

/// The checks, run in this process because no daemon answers.
pub fn diagnose_alone(home: &Home, target: &Target) -> Result<Report> {
    let state = Arc::new(StateFile::read_only(home));
    process::use_tools(state.get().tools);
    block_on(run(home, target, None, state))
}

/// `launch` is that of the daemon that runs the checks, if one does.
pub async fn run(
    home: &Home,
    target: &Target,
    launch: Option<Launch>,
    state: Arc<StateFile>,
) -> Result<Report> {
    let mut checks = home::checks(home);
    checks.extend(daemon_checks(home, launch));

    let config = ConfigFile::read(&home.config());
    checks.push(verdict("config.syntax", &config, "config.json is valid").at(home.config()));
    let registry = Registry::read(&home.registry());
    if home.registry().exists() {
        checks.push(verdict(
            "repository.registry",
            &registry,
            "repositories.json is valid",
        ));
    } else {
        checks.push(Check::warn(
            "repository.registry",
            "no repository has been synced yet",
            SET_UP,
        ));
    }
    let is_config_valid = config.is_ok();
    let config = Arc::new(config.unwrap_or_default());
    let registry = registry.unwrap_or_default();

    let name = Resolver {
        config: Arc::clone(&config),
        registry: registry.clone().into(),
        checkouts: Checkouts::default(),
    }
    .try_resolve(target)
    .await;
    checks.push(match &name {
        Ok(Ok(name)) => Check::pass("repository.target", format!("the repository is {name}")),
        Ok(Err(error)) => Check::warn("repository.target", &error.message, remedy(error)),
        Err(error) => failed("repository.target", error),
    });
    let name = name.flatten().ok();
    let stored = name.as_ref().and_then(|name| registry.find(name));
    let names = name
        .clone()
        .map_or(Vec::new(), |name| registry.names_of(name));
    let mut in_store = store::Findings::default();
    if let Some((id, _)) = stored {
        let directory = registry::directory(home, id);
        let id = id.clone();
        let daemon_is_running = home.daemon_is_running();
        in_store = blocking(move || Ok(store::inspect(&directory, id, daemon_is_running))).await?;
    } else {
        in_store.checks = not_run(&store::IDS, "repository.local_state");
    }
    if is_config_valid {
        checks.extend(routes::checks(&config, &names, &state.get(), &in_store.pilot).await);
    } else {
        checks.extend(not_run(&routes::IDS, "config.syntax"));
    }
    checks.extend(github::checks(state, name.as_ref(), &registry).await);
    checks.extend(in_store.checks);
    Ok(Report::of(checks))
}

const SET_UP: &str = "Run `repo-knowledge setup` in a checkout.";

fn daemon_checks(home: &Home, launch: Option<Launch>) -> [Check; 2] {
    let process = match launch {
        Some(launch) => Check::pass(
            "daemon.process",
            format!("version {VERSION} is running ({launch}) and ran these checks"),
        ),
        None if home.daemon_is_running() => Check::fail(
            "daemon.process",
            "a daemon holds the lock but does not answer",
            format!("End the process whose id is in {}.", home.lock().display()),
        ),
        None => Check::pass(
            "daemon.process",
            "not running; any command or agent starts it",
        ),
    };
    let socket = home.socket();
    let directory = socket.parent().filter(|directory| directory.exists());
    let reachable = match (home.check_socket_directory(), directory) {
        (Err(error), _) => failed("daemon.socket", &error),
        (Ok(()), Some(directory)) => home::private(
            "daemon.socket",
            [directory.to_owned()],
            "only you can reach the socket",
        ),
        (Ok(()), None) => Check::pass("daemon.socket", "it is made when the daemon starts"),
    };
    [process, reachable.at(socket)]
}

fn verdict<T>(id: &str, result: &Result<T>, if_fine: &str) -> Check {
    match result {
        Ok(_) => Check::pass(id, if_fine),
        Err(error) => failed(id, error),
    }
}

fn failed(id: &str, error: &Error) -> Check {
    Check::fail(id, &error.message, remedy(error))
}

fn remedy(error: &Error) -> &str {
    error
        .hint
        .as_deref()
        .unwrap_or("See `repo-knowledge logs`.")
}

fn not_run(ids: &[&str], because_of: &str) -> Vec<Check> {
    ids.iter()
        .map(|id| Check::skipped(id, because_of))
        .collect()
}
