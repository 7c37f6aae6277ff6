//! `import`: the instructions that a team has written for its agents become proposals.
//!
//! All of an import is one change to the store, so a crash leaves all of it or none.

mod plan;
mod project;
mod reading;
mod save;
pub mod written;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Code, Result,
    calls::{Import, ImportSummary, ImportedRule, Target},
    ids::KnowledgeId,
};
use rk_core::{
    learning::import::{Selection, stated::Statement},
    model::kv::ImportedFiles,
};

use self::{
    plan::{Action, Step},
    project::Project,
    reading::{MAX_INSTRUCTIONS, Reading},
};
use crate::{
    adapters::os::{blocking, files::real_or_given},
    repos::{Repo, Repos},
};

pub async fn import(repos: Arc<Repos>, target: Target, input: Import) -> Result<ImportSummary> {
    let mut repo = repos.find(target.clone()).await?;
    let Some(folder) = target.workspace().or(target.cwd.as_deref()) else {
        return Err(Code::WorkspaceNotFound
            .because("the working directory is unknown")
            .hint("Run it in the checkout, or add --workspace."));
    };
    let checkout = repos.checkouts.around(folder).map(|checkout| checkout.root);
    let project = Project::list(checkout.unwrap_or_else(|| real_or_given(folder))).await?;
    let root = project.root.clone();
    let (reading, first_paths) = read(project, &input).await?;
    if reading.statements.len() > MAX_INSTRUCTIONS {
        return Err(Code::RequestTooLarge
            .because(format!(
                "the files hold more than {MAX_INSTRUCTIONS} instructions, and nothing was imported"
            ))
            .hint("Name the files that matter."));
    }
    let is_saved = !input.dry_run && !reading.statements.is_empty();
    if is_saved {
        repo = repos.find_or_register(target).await?;
    }

    blocking(move || {
        let mut summary = ImportSummary {
            repo: repo.name.clone(),
            dry_run: input.dry_run,
            files: reading.files,
            proposed: Vec::new(),
            revisions: Vec::new(),
            known: 0,
            skipped: reading.skipped,
            problems: reading.problems,
        };
        if is_saved {
            save_all(&repo, reading.statements, &root, &first_paths, &mut summary)?;
        } else {
            let catalog = repo.store.catalog();
            let statements = reading.statements;
            for step in repo
                .store
                .read(|ledger| plan::steps(statements, &catalog, ledger))?
            {
                count(&mut summary, step, None);
            }
        }
        Ok(summary)
    })
    .await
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
    for path in &input.paths {
        let path = with_real_folder(path);
        if path.starts_with(&project.root) {
            inside.push(path);
        } else if path.is_dir() {
            outside.push((Project::list(path.clone()).await?, path));
        } else {
            outside.push((Project::around_file(&path), path));
        }
    }
    let is_whole_project = input.paths.is_empty();
    blocking(move || {
        let mut paths = Vec::new();
        if is_whole_project {
            paths = project.instruction_files(&project.root);
        }
        for path in inside {
            paths.extend(project.files_meant_by(path));
        }
        let mut reading = Reading::default();
        reading.add(&project, paths.clone(), &project.root, selection);
        for (other, path) in outside {
            reading.add(&other, other.files_meant_by(path), &project.root, selection);
        }
        Ok((reading, paths))
    })
    .await
}

/// A link to a file keeps its own name, because the name says what the file is about.
fn with_real_folder(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => real_or_given(folder).join(name),
        _ => real_or_given(path),
    }
}

fn save_all(
    repo: &Repo,
    statements: Vec<Statement>,
    root: &Path,
    paths: &[PathBuf],
    summary: &mut ImportSummary,
) -> Result<()> {
    // A rule that was edited a moment ago is compared as it is now.
    repo.store.rescan()?;
    repo.store.write(|change| {
        for step in plan::steps(statements, change.catalog, change.ledger())? {
            let id = save::step(change, repo, &step)?;
            count(summary, step, id);
        }
        let before: ImportedFiles = change.singleton()?;
        let mut after = before.clone();
        if !paths.is_empty() {
            after.root = Some(root.to_owned());
            after
                .paths
                .extend(paths.iter().map(|path| reading::from_root(path, root)));
        }
        if after != before {
            change.put_singleton(&after)?;
        }
        Ok(())
    })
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
