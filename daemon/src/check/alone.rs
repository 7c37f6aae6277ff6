//! `check --rules`: the daemon's check, in the caller's own process and with no home.

use std::{path::Path, sync::Arc};

use proto::{
    Code, Result,
    calls::{Briefing, CheckedChange, LocalChange, Target},
};

use super::{
    command::{self, Examined},
    review,
};
use crate::{
    adapters::{
        git::{Checkouts, rule_folders},
        os::{block_on, files::real_or_given},
    },
    delivery::tools::change::{self, Purpose},
    store::{Catalog, catches::Dismissals},
};

pub fn check_alone(rules: &Path, target: &Target, change: &LocalChange) -> Result<CheckedChange> {
    examine(rules, target, change, Purpose::Triggers).map(command::answer)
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
    let folder = target.workspace().or(target.cwd.as_deref());
    let checkout = folder.and_then(|folder| Checkouts::default().around(folder));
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
        let problems = Vec::from_iter(folder.problems.iter().map(ToString::to_string));
        return refuse(problems.join("; "), "Correct that, and check again.");
    }
    if folder.rules.is_empty() {
        let hint = "Name the folder that `repo-knowledge export --format rules --out` wrote.";
        return refuse(format!("there is no rule in {shown}"), hint);
    }
    Catalog::of_committed(folder.rules)
}
