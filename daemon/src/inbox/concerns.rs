//! Reasons to doubt a rule. An active one stays served until a person decides; nothing expires by age.

use proto::{
    Result,
    ids::{Glob, Hex},
    vocabulary::Outcome,
};
use rk_core::{
    model::{
        kv::{InstructionGone, Muted},
        named_code, scope,
    },
    text::{
        canonical,
        glob::{self, Pattern},
        sorted_set,
    },
};
use serde::Serialize;

use super::usage;
use crate::{
    repos::tree::Tree,
    store::{Entry, Ledger},
};

/// A rule is rechecked after this many reports that it was wrong.
const FALSE_POSITIVES: u64 = 3;
/// If renaming gives more globs than this, one scope around all the files is proposed instead.
const MAX_RENAMED_GLOBS: usize = 3;

/// Confirmations store the hash of a concern's JSON, so these names are part of the storage format.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Concern {
    FilesGone(Vec<Glob>),
    FilesMoved(Vec<Glob>),
    EvidenceWithdrawn,
    /// The file that it was imported from no longer says it.
    InstructionGone(String),
    /// The number is rounded down to a step, so that a rule which was kept returns only after as
    /// many again.
    FalsePositives(u64),
    CodeDropped(String),
    /// The store looks for the hash of the record itself.
    #[serde(untagged)]
    TriggersMuted(Muted),
}

impl Concern {
    pub fn key(&self) -> Hex {
        canonical::hex(self)
    }

    pub fn describe(&self) -> String {
        match self {
            Self::FilesGone(_) => "No file on the default branch is in its scope.".to_owned(),
            Self::FilesMoved(_) => {
                "Its files have moved. Approving gives it the new scope.".to_owned()
            }
            Self::EvidenceWithdrawn => {
                "The review comments behind it were deleted or no longer say so.".to_owned()
            }
            Self::TriggersMuted(_) => {
                "Most findings of its triggers were dismissed, so they are not \
                tried. Edit them, or approve to have them tried again."
                    .to_owned()
            }
            Self::InstructionGone(path) => {
                format!("Its instruction in {path} was changed or removed.")
            }
            Self::FalsePositives(count) => {
                format!("Agents have reported it as a false positive {count} times or more.")
            }
            Self::CodeDropped(code) => {
                format!("The project has dropped `{code}` since this was last asked for.")
            }
        }
    }
}

pub fn about(ledger: Ledger, entry: &Entry, tree: Option<&Tree>) -> Result<Vec<Concern>> {
    let outcomes = |outcome| entry.outcomes.get(&outcome).copied().unwrap_or(0);
    let wrong = outcomes(Outcome::FalsePositive);
    let is_mostly_wrong = wrong >= FALSE_POSITIVES
        && wrong > outcomes(Outcome::Applied) + outcomes(Outcome::Violated);
    let mut concerns = about_code(ledger, entry)?;
    if let Some(tree) = tree {
        concerns.extend(about_scope(&entry.file.front().scope, tree));
    }
    if entry.has_lost_its_evidence {
        concerns.push(Concern::EvidenceWithdrawn);
    }
    concerns.extend(entry.muted.clone().map(Concern::TriggersMuted));
    if is_mostly_wrong {
        concerns.push(Concern::FalsePositives(wrong - wrong % FALSE_POSITIVES));
    }
    Ok(concerns)
}

/// What the repository itself says against a rule, which counts before it is approved too.
pub fn about_code(ledger: Ledger, entry: &Entry) -> Result<Vec<Concern>> {
    let counts = usage::of(ledger, entry)?.into_iter();
    let dropped = counts.filter(|count| named_code::is_dropped(&entry.file.front().rule, count));
    let mut concerns = Vec::from_iter(dropped.map(|it| Concern::CodeDropped(it.code)));
    if let Some(InstructionGone { path }) = ledger.record(entry.file.id().as_str())? {
        concerns.push(Concern::InstructionGone(path));
    }
    Ok(concerns)
}

/// Returns a concern if no file of `tree` is in `scope`.
pub fn about_scope(scope: &[Glob], tree: &Tree) -> Option<Concern> {
    if tree.has_files_in(scope) {
        return None;
    }
    let moved = sorted_set(
        scope
            .iter()
            .flat_map(|glob| moved_globs(glob, &tree.moves))
            .collect(),
    );
    Some(if moved.is_empty() {
        Concern::FilesGone(scope.to_vec())
    } else {
        Concern::FilesMoved(moved)
    })
}

/// Returns globs for the new places of the files that `glob` used to match.
fn moved_globs(glob: &Glob, moves: &[(String, String)]) -> Vec<Glob> {
    let Some(pattern) = scope::pattern(glob) else {
        return Vec::new();
    };
    let moved: Vec<_> = moves
        .iter()
        .filter(|(from, _)| pattern.matches(from))
        .collect();
    let renamed: Option<Vec<_>> = moved
        .iter()
        .map(|(from, to)| renamed_glob(glob, from, to))
        .collect();
    if let Some(globs) = renamed.map(sorted_set)
        && globs.len() <= MAX_RENAMED_GLOBS
    {
        return globs;
    }
    let destinations: Vec<_> = moved.iter().map(|(_, to)| to.as_str()).collect();
    scope::around(&destinations)
}

/// Renames the leading folders of `glob` in the way that one file's were.
fn renamed_glob(glob: &Glob, from: &str, to: &str) -> Option<Glob> {
    let shared: usize = from
        .split('/')
        .zip(glob.as_str().split('/'))
        .take_while(|(a, b)| a == b)
        .map(|(name, _)| name.len() + 1)
        .sum();
    let text = match from.get(shared..) {
        Some(rest) => glob::escape(to.strip_suffix(rest)?) + glob.as_str().get(shared..)?,
        None => glob::escape(to),
    };
    if !Pattern::new(&text)?.matches(to) {
        return None;
    }
    text.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_json_that_confirmations_hash_stays_the_same() {
        let scope = || vec!["a/**".parse().unwrap()];
        for (concern, json) in [
            (Concern::FilesGone(scope()), r#"{"FilesGone":["a/**"]}"#),
            (Concern::FilesMoved(scope()), r#"{"FilesMoved":["a/**"]}"#),
            (Concern::EvidenceWithdrawn, r#""EvidenceWithdrawn""#),
            (Concern::FalsePositives(3), r#"{"FalsePositives":3}"#),
            (Concern::CodeDropped("a".into()), r#"{"CodeDropped":"a"}"#),
        ] {
            assert_eq!(concern.key(), Hex::of(json));
        }
    }

    #[test]
    fn a_scope_follows_its_files() {
        let moves = [
            ("src/db/a/x.rs", "crates/store/src/a/x.rs"),
            ("src/db/y.rs", "crates/store/src/y.rs"),
            ("old.js", "web/new.ts"),
        ];
        let moves = moves.map(|(from, to)| (from.to_owned(), to.to_owned()));
        for (old, new) in [
            ("src/db/**/*.rs", "crates/store/src/**/*.rs"),
            ("old.js", "web/new.ts"),
            ("*.js", "web/**/*.ts"),
        ] {
            assert_eq!(
                moved_globs(&old.parse().unwrap(), &moves),
                [new.parse().unwrap()]
            );
        }
    }
}
