//! `reindex`, `reconcile`, `redistill`, `backup` and `forget`.

use std::path::{self, PathBuf};

use proto::{
    Error, RepoName, Result, Time,
    calls::{Backup, Forget, Locate, Reconcile, Redistill, Reindex, Target},
};
use serde_json::json;

use crate::{
    cli::RedistillArgs,
    session::{Session, print_line},
    terminal::{self, count},
};

pub fn reindex(session: &Session, target: &Target) -> Result<()> {
    session.print(&session.call(target, Reindex {})?, |done| {
        format!(
            "Indexed {} of {}.",
            count(done.knowledge, "rule"),
            done.repo
        )
    })
}

pub fn reconcile(session: &Session, target: &Target) -> Result<()> {
    let done = session.call(target, Reconcile {})?;
    session.print(&done, |done| {
        format!(
            "Wrote counts into {}; {} had them already.",
            count(done.written, "rule"),
            done.unchanged
        )
    })
}

pub fn redistill(session: &Session, args: RedistillArgs) -> Result<()> {
    let selector = match (args.author, args.prompt_version) {
        (Some(login), _) => Redistill::Author(login),
        (_, Some(version)) => Redistill::PromptVersion(version),
        _ if args.failed => Redistill::Failed,
        _ if args.outdated => Redistill::Outdated,
        _ => Redistill::All,
    };
    session.print(&session.call(&args.selector.target(), selector)?, |done| {
        format!(
            "Queued {} of {} again.",
            done.created_jobs + done.reset_jobs,
            count(done.selected_threads, "selected thread")
        )
    })
}

pub fn backup(session: &Session, destination: Option<PathBuf>) -> Result<()> {
    // Not the working directory, where private reviews could end up in a commit.
    let dated = || {
        format!(
            "repo-knowledge-backup-{}",
            Time::now().as_str()[..19].replace(':', "")
        )
    };
    let destination =
        destination.unwrap_or_else(|| session.client.home().root().with_file_name(dated()));
    let destination = path::absolute(&destination).map_err(Error::io("resolve", &destination))?;
    session.print(
        &session.call(&Target::default(), Backup { destination })?,
        |done| {
            format!(
                "Copied {} to {}.\nTo use the copy, set REPO_KNOWLEDGE_HOME to it.",
                count(done.files, "file"),
                done.path.display()
            )
        },
    )
}

pub fn forget(session: &Session, repo: RepoName) -> Result<()> {
    terminal::require("forget")?;
    let target = Target::named(repo);
    let located = session.call(&target, Locate {})?;
    let repo = &located.repo;
    print_line(&match &located.storage_path {
        Some(path) => format!(
            "This deletes the rules, reviews and outcomes of {repo} in\n{}\nand stops following it. Only a `repo-knowledge backup` can bring them back.",
            path.display()
        ),
        None => format!("Nothing is stored for {repo}. This only takes it out of config.json."),
    })?;
    let confirmed = terminal::confirm_by_typing(&format!("forget {repo}"))?;
    if confirmed {
        session.call(&target, Forget {})?;
    }
    session.print(&json!({"confirmed": confirmed, "repo": repo}), |_| {
        if confirmed {
            format!("Forgot {repo}.")
        } else {
            "Nothing was changed.".to_owned()
        }
    })
}
