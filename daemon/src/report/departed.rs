//! Finds the active rules that name an identifier which has left the default branch.
//!
//! A rule may also name a placeholder, or something that nobody should ever write. So a name has
//! left only if the branch once had it: around the lines that reviewers commented on, or when the
//! rule was approved.

use std::{collections::BTreeSet, sync::Arc};

use proto::{
    Result, Time,
    calls::{Advice, Symptom},
};
use rk_core::{
    report::names::{self, PROSE_SUFFIXES, Search},
    text::diff::{self, LineKind},
};

use super::records::RuleRecord;
use crate::{
    adapters::{
        git::default_branch,
        os::{blocking, files},
    },
    repos::{Repo, tree::Tree},
    store::Ledger,
};

/// These bound the reading of the working tree. What it has not found by then is left to git.
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_READ_BYTES: usize = 128 << 20;

type Names = BTreeSet<String>;

/// Returns `None` if there is no checkout, or git cannot search it in time.
pub async fn advice(
    repo: &Repo,
    tree: Option<Arc<Tree>>,
    rules: &[RuleRecord],
) -> Result<Option<Vec<Advice>>> {
    let Some(tree) = tree else {
        return Ok(None);
    };
    let active: Vec<(&RuleRecord, Names)> = rules
        .iter()
        .filter(|rule| rule.active_since.is_some())
        .map(|rule| (rule, names::named_in(rule.sentence())))
        .collect();
    let named = active.iter().flat_map(|(_, names)| names.clone()).collect();
    let Some(absent) = absent_from(&tree, named).await? else {
        return Ok(None);
    };
    let affected = active
        .iter()
        .filter(|(_, names)| !names.is_disjoint(&absent));
    let approvals = affected.filter_map(|(rule, _)| rule.active_since.as_ref());
    let Some(first_approval) = approvals.min() else {
        return Ok(Some(Vec::new()));
    };
    let gone = once_present(repo, &tree, absent, first_approval).await?;

    let mut advice = Vec::new();
    for (rule, names) in active {
        let names: Vec<String> = names.intersection(&gone).cloned().collect();
        if !names.is_empty() {
            advice.push(rule.advice(Symptom::NamesGone { names }));
        }
    }
    Ok(Some(advice))
}

/// Git is slow to search for hundreds of names, so the working tree rules most of them out first.
async fn absent_from(tree: &Arc<Tree>, names: Names) -> Result<Option<Names>> {
    let working_tree = Arc::clone(tree);
    let unseen = blocking(move || Ok(unseen_in_working_tree(&working_tree, names))).await?;
    let found = default_branch::words_in(&tree.root, &tree.commit, &unseen, &PROSE_SUFFIXES).await;
    Ok(found.map(|found| &unseen - &found))
}

fn unseen_in_working_tree(tree: &Tree, names: Names) -> Names {
    let mut search = Search::new(names);
    let mut read_bytes = 0;
    for path in tree.files.iter().filter(|path| !names::is_prose(path)) {
        if search.missing.is_empty() || read_bytes > MAX_READ_BYTES {
            break;
        }
        let text = files::read_regular(&tree.root.join(path), MAX_FILE_BYTES).unwrap_or_default();
        read_bytes += text.len();
        search.look_in(&text);
    }
    search.missing
}

async fn once_present(repo: &Repo, tree: &Tree, names: Names, approval: &Time) -> Result<Names> {
    let (store, wanted) = (Arc::clone(&repo.store), names.clone());
    let unseen = blocking(move || store.read(|ledger| unseen_in_hunks(ledger, wanted))).await?;
    let mut present = &names - &unseen;
    if let Some(commit) = default_branch::as_of(&tree.root, &tree.commit, approval).await
        && commit != tree.commit
    {
        let found = default_branch::words_in(&tree.root, &commit, &unseen, &PROSE_SUFFIXES).await;
        present.extend(found.unwrap_or_default());
    }
    Ok(present)
}

/// An added line does not count, because it may never have been merged.
fn unseen_in_hunks(ledger: Ledger, names: Names) -> Result<Names> {
    let mut search = Search::new(names);
    ledger.for_each_thread(|thread| {
        if !thread.path.as_deref().is_some_and(names::is_prose) {
            let diff = diff::parse(thread.diff_hunk().unwrap_or_default());
            for line in diff.lines().filter(|line| line.kind != LineKind::Added) {
                search.look_in(line.text.as_bytes());
            }
        }
        Ok(())
    })?;
    Ok(search.missing)
}
