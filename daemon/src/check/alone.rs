//! `check --rules`: the daemon's check, in the caller's own process and with no home.

use std::{collections::HashSet, path::Path, sync::Arc};

use proto::{
    Code, Result,
    calls::{Briefing, CheckedChange, LocalChange, Target},
    text::count,
};
use rk_core::text::composed;

use super::{
    command::{self, Examined},
    review,
};
use crate::{
    adapters::{
        git::{self, Checkout, Checkouts, rule_folders},
        os::{block_on, files::real_or_given},
    },
    delivery::tools::change::{self, Purpose},
    store::{Catalog, catches::Dismissals},
};

const MAX_NAMED: usize = 5;

pub fn check_alone(rules: &Path, target: &Target, change: &LocalChange) -> Result<CheckedChange> {
    let examined = examine(rules, target, change, Purpose::Triggers)?;
    let files = block_on(async {
        Ok(match checkout(target) {
            Some(checkout) => git::working_files(&checkout.root).await,
            None => None,
        })
    })?;
    let rules_without_files = files.map(|files| without_files(&examined.catalog, &files));
    Ok(CheckedChange {
        rules_without_files: rules_without_files.unwrap_or_default(),
        ..command::answer(examined)
    })
}

/// A misspelt scope, or one whose files have moved, would otherwise pass every change in silence.
fn without_files(catalog: &Catalog, files: &[String]) -> Vec<String> {
    let files = Vec::from_iter(files.iter().map(|path| composed(path)));
    let covering: HashSet<_> = catalog
        .index()
        .covering(&files)
        .map(|doc| &doc.id)
        .collect();
    let rules = catalog.active().iter().map(|entry| &entry.file);
    let idle = rules.filter(|file| !covering.contains(file.id()));
    idle.map(|file| file.file_name.clone()).collect()
}

fn checkout(target: &Target) -> Option<Checkout> {
    Checkouts::default().around(target.workspace().or(target.cwd.as_deref())?)
}

pub fn brief_alone(rules: &Path, target: &Target, change: &LocalChange) -> Result<Briefing> {
    review::for_pipe(&examine(rules, target, change, Purpose::Review)?)
}

fn examine(
    rules: &Path,
    target: &Target,
    change: &LocalChange,
    purpose: Purpose,
) -> Result<Examined> {
    let catalog = Arc::new(catalog(rules)?);
    let checkout = checkout(target);
    let root = checkout.as_ref().map(|checkout| checkout.root.clone());
    let mut read = block_on(change::read_in(checkout, catalog, target, change, purpose))?;
    // Rules quote the code that they ban.
    let rules = real_or_given(rules);
    if let Some(root) = root.filter(|root| rules.starts_with(root)) {
        read.retain(|path| !root.join(path).starts_with(&rules));
    }
    Ok(Examined::without(Dismissals::default(), read))
}

fn catalog(path: &Path) -> Result<Catalog> {
    let refuse =
        |message: String, hint| Err(Code::InvalidKnowledgeState.because(message).hint(hint));
    let shown = path.display();
    if path.join(".git").exists() {
        return refuse(
            format!("{shown} is a whole checkout"),
            "Name the folder of its rules.",
        );
    }
    let folder = rule_folders::read(path, Path::new(""));
    if !folder.problems.is_empty() {
        let first = folder
            .problems
            .iter()
            .take(MAX_NAMED)
            .map(ToString::to_string);
        let files = count(folder.problems.len(), "rule file");
        let message = format!(
            "{files} cannot be read: {}",
            Vec::from_iter(first).join("; ")
        );
        return refuse(message, "Correct that, and check again.");
    }
    if folder.rules.is_empty() {
        let hint = "Name the folder that `repo-knowledge export --format rules --out` wrote.";
        let lack = if path.is_dir() { "rule in" } else { "folder" };
        return refuse(format!("there is no {lack} {shown}"), hint);
    }
    Catalog::of_committed(folder.rules)
}
