//! Runs `gh` for one request.

use proto::Code;
use std::{env, time::Duration};

use proto::{RepoName, Time};
use serde::de::DeserializeOwned;
use tokio::process::Command;

use super::{
    fault::{self, Cause, Login},
    reply::{self, Reply},
};
use crate::adapters::os::process::{self, Failure, Limits};

const LIMITS: Limits = Limits {
    deadline: Duration::from_secs(30),
    output_bytes: 16 << 20,
};

pub fn command() -> Command {
    let mut gh = process::tool("gh");
    // The first two colour even piped JSON; the others put request logs among it.
    for variable in ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"] {
        gh.env_remove(variable);
    }
    gh.envs([
        ("NO_COLOR", "1"),
        ("GH_PROMPT_DISABLED", "1"),
        ("GH_NO_UPDATE_NOTIFIER", "1"),
    ]);
    gh
}

pub async fn request<T: DeserializeOwned>(host: &str, body: &[u8]) -> Reply<T> {
    let mut gh = command();
    gh.args([
        "api",
        "graphql",
        "--hostname",
        host,
        "--include",
        "--input",
        "-",
    ]);
    let fault = match process::run(gh, body, LIMITS).await {
        Ok(output) => return reply::read(&output, login(host), &Time::now()),
        Err(Failure::NotInstalled) => Cause::Broken.with(fault::not_installed()),
        Err(Failure::TimedOut) => {
            let error = Code::GhTimeout.because("gh gave no answer within 30 s");
            Cause::TimedOut.with(error.hint(fault::TRY_LATER))
        }
        Err(Failure::TooMuchOutput) => {
            Cause::TooHeavy.with(fault::invalid("it is larger than 16 MiB"))
        }
        Err(Failure::Io(error)) => Cause::Broken.with(fault::broken(&error.to_string())),
    };
    Reply {
        budget: None,
        result: Err(fault),
    }
}

/// A pull request's whole change, which only the REST API has.
pub async fn diff(repo: &RepoName, number: u32) -> proto::Result<String> {
    let mut gh = command();
    gh.args([
        "api",
        "--hostname",
        repo.host(),
        "--header",
        "Accept: application/vnd.github.diff",
    ]);
    gh.arg(format!(
        "repos/{}/{}/pulls/{number}",
        repo.owner(),
        repo.name()
    ));
    let cause = match process::run(gh, b"", LIMITS).await {
        Ok(output) if output.succeeded() => return Ok(output.text()),
        Ok(output) => output.stderr.lines().next().unwrap_or_default().to_owned(),
        Err(Failure::NotInstalled) => return Err(fault::not_installed()),
        Err(Failure::TimedOut) => "GitHub took too long".to_owned(),
        Err(Failure::TooMuchOutput) => "it is larger than 16 MiB".to_owned(),
        Err(Failure::Io(error)) => error.to_string(),
    };
    Err(fault::unavailable(format!("cannot read pull request {number} of {repo}: {cause}"))
        .hint("Check its number and `gh auth status`. A very large one needs `gh pr checkout`, and then `check --diff` with its base."))
}

/// The variables are those of `gh help environment`, in its order.
fn login(host: &str) -> Login<'_> {
    let variables = if host == RepoName::GITHUB || host.ends_with(".ghe.com") {
        ["GH_TOKEN", "GITHUB_TOKEN"]
    } else {
        ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
    };
    let is_set = |name: &&str| env::var_os(name).is_some_and(|token| !token.is_empty());
    Login {
        host,
        token_variable: variables.into_iter().find(is_set),
    }
}
