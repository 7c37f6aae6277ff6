//! `import`: the instructions that a team has written for its agents become proposals.
//!
//! The files are read by their structure first, in one change to the store. Where a model may read
//! them, that change leaves their passages waiting for [`model`] instead of proposing them.

mod earlier;
mod first_pass;
pub mod model;
pub mod plan;
mod project;
pub mod reading;
pub mod save;
pub mod written;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Code, Result,
    calls::{Import, ImportSummary, ImportedRule, Route, Target},
    ids::KnowledgeId,
};
use rk_core::{
    learning::import::Selection,
    model::{consent::Recipient, import::ModelReading, kv::ImportedFiles},
};

use self::{
    first_pass::Plan,
    plan::{Action, Step},
    project::Project,
    reading::{MAX_INSTRUCTIONS, Reading},
};
use super::{Distiller, Priority, caller::Caller};
use crate::{
    adapters::{
        git::rule_folders,
        os::{
            blocking,
            files::{from_root, real_or_given},
        },
    },
    repos::{Repo, gate::Gate},
    store::Change,
};

pub async fn import(
    distiller: Arc<Distiller>,
    target: Target,
    input: Import,
) -> Result<ImportSummary> {
    let repos = &distiller.repos;
    let mut repo = repos.find_or_local(target.clone()).await?;
    let Some(folder) = target.workspace().or(target.cwd.as_deref()) else {
        return Err(Code::WorkspaceNotFound
            .because("the working directory is unknown")
            .hint("Run it in the checkout, or add --workspace."));
    };
    let checkout = repos.checkouts.around(folder).map(|checkout| checkout.root);
    let project = Project::list(checkout.unwrap_or_else(|| real_or_given(folder))).await?;
    let root = project.root.clone();
    // A repository's consent says nothing about the files of another.
    let is_own = repo.checkout().await.as_ref() == Some(&root);
    let wants_model = !input.all && !input.no_model && is_own && project.is_listed_by_git;
    let project = if is_own && !input.dry_run {
        let repo = repo.clone();
        blocking(move || model::drop_unshared(&repo, &project).map(|()| project)).await?
    } else {
        project
    };
    let (reading, first_paths) = read(project, &input).await?;
    if reading.is_too_long() {
        return Err(Code::RequestTooLarge
            .because(format!(
                "the files hold more than {MAX_INSTRUCTIONS} instructions, and nothing was imported"
            ))
            .hint("Name the files that matter."));
    }
    let has_content = reading
        .documents
        .iter()
        .any(|document| !document.text.trim().is_empty() || !document.instructions.is_empty());
    let is_saved = !input.dry_run && has_content;
    if is_saved {
        repo = repos.find_or_register(target).await?;
    }
    let model = model_of(&repo).filter(|_| wants_model && has_content);

    let mut summary = ImportSummary {
        repo: repo.name.clone(),
        dry_run: input.dry_run,
        model,
        files: reading.files.clone(),
        proposed: Vec::new(),
        revisions: Vec::new(),
        committed: Vec::new(),
        rechecks: Vec::new(),
        known: 0,
        waiting_passages: 0,
        skipped: reading
            .skipped
            .iter()
            .cloned()
            .chain(reading.unread_guides())
            .collect(),
        problems: reading.problems.clone(),
        error: None,
    };
    let own = repo.clone();
    summary = blocking(move || {
        if is_saved {
            // A rule that was edited a moment ago is compared as it is now.
            own.store.rescan()?;
            own.store.write(|change| {
                let plan = Plan::of(&reading, change.catalog, change.ledger(), &mut summary)?;
                plan.save(change, &own, &mut summary)?;
                remember_files(change, &root, &first_paths)
            })?;
        } else {
            let catalog = own.store.catalog();
            let plan = own
                .store
                .read(|ledger| Plan::of(&reading, &catalog, ledger, &mut summary))?;
            plan.steps
                .into_iter()
                .for_each(|step| count(&mut summary, step, None));
        }
        Ok(summary)
    })
    .await?;
    if is_saved && model.is_some_and(|route| route != Route::HostAssisted) {
        let caller = Caller::new(distiller, repo.name.clone(), Priority::Agent);
        return with_provider(caller, repo, summary).await;
    }
    Ok(summary)
}

fn model_of(repo: &Repo) -> Option<Route> {
    let open = |recipient| Gate::open(repo, recipient).ok();
    let gate = open(Recipient::Provider).or_else(|| open(Recipient::Agent));
    gate.map(|gate| gate.route())
}

async fn with_provider(
    caller: Caller,
    repo: Repo,
    mut summary: ImportSummary,
) -> Result<ImportSummary> {
    let mut unread = 0;
    let asked = model::ask_provider(caller, |stored| {
        unread += stored.unread;
        for (step, id) in stored.steps {
            let mut files = summary.files.iter_mut();
            if let Some(file) = files.find(|file| file.path == step.statement.path) {
                file.instructions += 1;
            }
            if let Action::Remember(record) = &step.action {
                summary
                    .rechecks
                    .retain(|rule| rule.id.as_ref() != Some(&record.rule));
            }
            count(&mut summary, step, id);
        }
    });
    summary.error = asked.await.err();
    if unread > 0 && summary.error.is_none() {
        summary.error = Some(Code::CliOperationFailed.because(format!(
            "the model found no rule in {unread} passages, so they do not count as read"
        )));
    }
    let reading: ModelReading =
        blocking(move || repo.store.read(|ledger| ledger.singleton())).await?;
    summary.waiting_passages = reading.waiting_passages() + unread;
    Ok(summary)
}

/// Also returns the files that the reading began with, apart from those outside the project.
async fn read(project: Project, input: &Import) -> Result<(Reading, Vec<PathBuf>)> {
    let selection = if input.all {
        Selection::Everything
    } else {
        Selection::ListItems
    };
    let mut inside = Vec::new();
    let mut outside = Vec::new();
    let named = Vec::from_iter(input.paths.iter().map(|path| with_real_folder(path)));
    let rule_folders = rule_folders_meant(&project.root, &named).await;
    let is_rule = {
        let folders = rule_folders.clone();
        move |path: &PathBuf| folders.iter().any(|folder| path.starts_with(folder))
    };
    for path in named.iter().filter(|path| !is_rule(path)).cloned() {
        if path.starts_with(&project.root) {
            inside.push(path);
        } else if path.is_dir() {
            outside.push((Project::list(path.clone()).await?, path));
        } else {
            outside.push((Project::around_file(&path), path));
        }
    }
    let is_whole_project = named.is_empty() && !input.only_committed;
    blocking(move || {
        let mut reading = Reading::default();
        for folder in &rule_folders {
            let is_named = |path: &str| {
                named
                    .iter()
                    .any(|it| project.root.join(path).starts_with(it))
            };
            let rules = rule_folders::read(folder, &project.root);
            reading.add_rules(rules, |path| named.is_empty() || is_named(path));
        }
        let mut paths = Vec::new();
        if is_whole_project {
            paths = project.instruction_files(&project.root);
        }
        for path in inside {
            paths.extend(project.files_meant_by(path));
        }
        paths.retain(|path| !is_rule(path));
        reading.add(&project, paths.clone(), &project.root, selection);
        for (other, path) in outside {
            let mut paths = other.files_meant_by(path);
            paths.retain(|path| !is_rule(path));
            reading.add(&other, paths, &project.root, selection);
        }
        Ok((reading, paths))
    })
    .await
}

/// The folders of committed rules that lie in or around the `named` paths, or else in `root`.
async fn rule_folders_meant(root: &Path, named: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    let whole_project = [root.to_owned()];
    for path in if named.is_empty() {
        &whole_project
    } else {
        named
    } {
        let checkout = proto::checkout_root(path).unwrap_or(path);
        let found = rule_folders::find(checkout).await.into_iter();
        let found = found.map(|folder| checkout.join(folder));
        folders.extend(found.filter(|folder| folder.starts_with(path) || path.starts_with(folder)));
        // Git may ignore it, or it may be in no checkout.
        let own = if path.is_dir() {
            Some(&**path)
        } else {
            path.parent()
        };
        folders.extend(
            own.filter(|it| rule_folders::is_rule_folder(it))
                .map(Path::to_owned),
        );
    }
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

/// A link to a file keeps its own name, because the name says what the file is about.
fn with_real_folder(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => real_or_given(folder).join(name),
        _ => real_or_given(path),
    }
}

fn remember_files(change: &Change, root: &Path, paths: &[PathBuf]) -> Result<()> {
    let before: ImportedFiles = change.singleton()?;
    let mut after = before.clone();
    if !paths.is_empty() {
        after.root = Some(root.to_owned());
        after
            .paths
            .extend(paths.iter().map(|path| from_root(path, root)));
    }
    if after != before {
        change.put_singleton(&after)?;
    }
    Ok(())
}

fn count(summary: &mut ImportSummary, step: Step, new_id: Option<KnowledgeId>) {
    let source = step.statement.place();
    let instruction = step.statement.instruction;
    let rule = |id| ImportedRule {
        id,
        rule: instruction.rule(),
        severity: instruction.severity,
        scope: instruction.scope,
        source,
    };
    match step.action {
        Action::Propose => summary.proposed.push(rule(new_id)),
        Action::Revise(record, _) => summary.revisions.push(rule(Some(record.rule))),
        Action::Remember(_) | Action::Nothing => summary.known += 1,
    }
}
