//! Looking after the home: `backup`, `restore`, `forget`, `reindex` and `reconcile`.

use std::{
    path::{self, PathBuf},
    process::ExitCode,
};

use clap::Args;
use proto::{
    Code, Error, Home, RepoName, Result, Time,
    calls::{
        BackedUp, Backup, DamagedStore, Forget, Locate, Located, Reconcile, Reindex, Restored,
        Target,
    },
};
use serde_json::json;

use super::args::RepoArgs;
use crate::{
    app::EntryPoints,
    present::{self, count},
    sanitize,
    session::Session,
    term::{self, prompt},
};

#[derive(Args)]
pub struct BackupArgs {
    /// A new directory [default: repo-knowledge-backup-TIME beside the home]
    destination: Option<PathBuf>,
}

pub fn backup(session: &Session, args: BackupArgs) -> Result<ExitCode> {
    let destination = args
        .destination
        .unwrap_or_else(|| default_destination(session.home()));
    let destination = path::absolute(&destination).map_err(Error::io("resolve", &destination))?;
    let backup = match session.call(&Target::default(), Backup { destination }) {
        Err(error) if error.code == Code::OutcomeUnknown => {
            return Err(error.hint("If the directory is there, it is whole. If not, run it again."));
        }
        outcome => outcome?,
    };
    session.print(&backup, describe_backup)?;
    Ok(super::success_if(backup.damaged.is_empty()))
}

/// The copy goes beside the home. In the working directory, private reviews could be committed.
fn default_destination(home: &Home) -> PathBuf {
    let now = Time::now();
    let to_the_second = &now.as_str()[.."2026-01-31T12:00:00".len()];
    let name = format!("repo-knowledge-backup-{}", to_the_second.replace(':', ""));
    home.root().with_file_name(name)
}

#[derive(Args)]
pub struct RestoreArgs {
    /// The directory that `backup` wrote
    backup: PathBuf,
    /// Restore only this repository, and leave config.json as it is
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<RepoName>,
}

pub fn restore(
    session: &Session,
    args: RestoreArgs,
    entry_points: &EntryPoints,
) -> Result<ExitCode> {
    let restored = (entry_points.restore)(session.home(), &args.backup, args.repo.as_ref())?;
    session.print(&restored, describe_restored)?;
    Ok(super::success_if(restored.damaged.is_empty()))
}

#[derive(Args)]
pub struct ForgetArgs {
    /// owner/name or URL
    repo: RepoName,
}

pub fn forget(session: &Session, args: ForgetArgs) -> Result<()> {
    term::require_interactive("forget")?;
    let target = Target::named(args.repo);
    let located = session.call(&target, Locate {})?;
    term::print_line(&warning(&located))?;

    let repo = &located.repo;
    let confirmed = prompt::confirm_by_typing(&format!("forget {repo}"))?;
    let message = if confirmed {
        session.call(&target, Forget {})?;
        format!("Forgot {repo}.")
    } else {
        "Nothing was changed.".to_owned()
    };
    session.print(&json!({"confirmed": confirmed, "repo": repo}), |_| message)
}

fn warning(located: &Located) -> String {
    let repo = &located.repo;
    match &located.storage_path {
        Some(path) => format!(
            "This deletes the rules, reviews and outcomes of {repo} in\n{}\n\
             and any copy that a restore kept, stops following it, and withdraws its consent.\n\
             Only a `repo-knowledge backup` can bring them back.",
            present::path(path)
        ),
        None => format!("Nothing is stored for {repo}. This only takes it out of config.json."),
    }
}

pub fn reindex(session: &Session, args: RepoArgs) -> Result<()> {
    let indexed = session.call(&args.target(), Reindex {})?;
    session.print(&indexed, |indexed| {
        format!(
            "Indexed {} of {}.",
            count(indexed.knowledge, "rule"),
            indexed.repo
        )
    })
}

#[derive(Args)]
pub struct ReconcileArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Confirms that rule files are rewritten
    #[arg(long, required = true)]
    write_derived_metadata: bool,
}

pub fn reconcile(session: &Session, args: ReconcileArgs) -> Result<()> {
    let reconciled = session.call(&args.repo.target(), Reconcile {})?;
    session.print(&reconciled, |reconciled| {
        format!(
            "Wrote counts into {}; {} had them already.",
            count(reconciled.written, "rule"),
            reconciled.unchanged
        )
    })
}

fn describe_backup(backup: &BackedUp) -> String {
    let files = count(backup.files, "file");
    let mut lines = vec![format!(
        "Copied {files} to {}.",
        present::path(&backup.path)
    )];
    for DamagedStore { repo, cause } in &backup.damaged {
        let cause = sanitize::one_line(cause);
        lines.push(format!(
            "The store of {repo} cannot be read: {cause}. Its readable files were copied, but \
             `restore` will not bring them back."
        ));
    }
    if backup.damaged.is_empty() {
        lines.push("`repo-knowledge restore` with that directory brings it back.".to_owned());
    }
    lines.join("\n")
}

fn describe_restored(restored: &Restored) -> String {
    let mut lines = Vec::new();
    for repo in &restored.repositories {
        lines.push(format!("Restored {repo}."));
    }
    if lines.is_empty() {
        lines.push("The backup holds no repository.".to_owned());
    }
    for DamagedStore { repo, cause } in &restored.damaged {
        let cause = sanitize::one_line(cause);
        lines.push(format!("Did not restore {repo}: {cause}."));
    }
    if restored.config_replaced {
        lines.push("Restored config.json, but none of its consents: `repo-knowledge setup` asks for those.".to_owned());
    }
    if restored.registry_rebuilt {
        lines.push(
            "repositories.json could not be read. Sync any other repository once, to list it again."
                .to_owned(),
        );
    }
    if let Some(previous) = &restored.previous {
        lines.push(format!(
            "What was replaced is kept in {}.",
            present::path(previous)
        ));
        lines.push(
            "Restore that directory to go back, or copy newer rule files out of it.".to_owned(),
        );
    }
    lines.join("\n")
}
