//! Reasons to doubt an active rule. It stays served until a person decides; nothing expires by age.

use proto::{
    ids::{Glob, Hex},
    vocabulary::Outcome,
};
use serde::Serialize;

use crate::{
    model::scope,
    repos::tree::Tree,
    store::Entry,
    text::{
        canonical,
        glob::{self, Pattern},
        sorted_set,
    },
};

const FALSE_POSITIVES: u64 = 3;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Concern {
    FilesGone(Vec<Glob>),
    FilesMoved(Vec<Glob>),
    EvidenceWithdrawn,
    /// The number is rounded down to a step, so that a rule which was kept returns only after as many again.
    FalsePositives(u64),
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
            Self::FalsePositives(count) => {
                format!("Agents have reported it as a false positive {count} times or more.")
            }
        }
    }
}

pub fn about(entry: &Entry, tree: Option<&Tree>) -> Vec<Concern> {
    let outcomes = |outcome| entry.outcomes.get(&outcome).copied().unwrap_or(0);
    let wrong = outcomes(Outcome::FalsePositive);
    let is_mostly_wrong = wrong >= FALSE_POSITIVES
        && wrong > outcomes(Outcome::Applied) + outcomes(Outcome::Violated);
    let concerns = [
        tree.and_then(|tree| about_scope(&entry.file.front().scope, tree)),
        entry
            .has_lost_its_evidence
            .then_some(Concern::EvidenceWithdrawn),
        is_mostly_wrong.then_some(Concern::FalsePositives(wrong - wrong % FALSE_POSITIVES)),
    ];
    concerns.into_iter().flatten().collect()
}

pub fn about_scope(scope: &[Glob], tree: &Tree) -> Option<Concern> {
    if scope.is_empty() || scope.iter().any(|glob| tree.has_files_for(glob)) {
        return None;
    }
    let moved = sorted_set(
        scope
            .iter()
            .flat_map(|glob| follow(glob, &tree.moves))
            .collect(),
    );
    Some(if moved.is_empty() {
        Concern::FilesGone(scope.to_vec())
    } else {
        Concern::FilesMoved(moved)
    })
}

/// The glob with its leading folders renamed as its files' were; else one around where they went.
fn follow(glob: &Glob, moves: &[(String, String)]) -> Vec<Glob> {
    let Some(pattern) = Pattern::new(glob.as_str()) else {
        return Vec::new();
    };
    let moved: Vec<_> = moves
        .iter()
        .filter(|(from, _)| pattern.matches(from))
        .collect();
    let renamed = |(from, to): &&(String, String)| {
        let shared: usize = from
            .split('/')
            .zip(glob.as_str().split('/'))
            .take_while(|(a, b)| a == b)
            .map(|(name, _)| name.len() + 1)
            .sum();
        let text = match from.get(shared..) {
            Some(rest) => format!(
                "{}{}",
                glob::escape(to.strip_suffix(rest)?),
                glob.as_str().get(shared..)?
            ),
            None => glob::escape(to),
        };
        text.parse::<Glob>()
            .ok()
            .filter(|new| Pattern::new(new.as_str()).is_some_and(|pattern| pattern.matches(to)))
    };
    match moved
        .iter()
        .map(renamed)
        .collect::<Option<Vec<_>>>()
        .map(sorted_set)
    {
        Some(globs) if globs.len() <= 3 => globs,
        _ => scope::around(&moved.iter().map(|(_, to)| to.as_str()).collect::<Vec<_>>()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
                follow(&old.parse().unwrap(), &moves),
                [new.parse().unwrap()]
            );
        }
    }
}
