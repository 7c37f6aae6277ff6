//! Ids as people type them: whole, or only their start or their end.
//!
//! An id starts with the time at which it was made, so those of one batch differ only at their ends.

use std::{fmt, str::FromStr};

use proto::{
    Code, Result,
    calls::{ListKnowledge, Listing, Target},
    ids::{KnowledgeId, ProposalId},
};

use crate::{present::first_few, session::Session};

const MIN_CHARACTERS: usize = 4;
const WHOLE_CHARACTERS: usize = 26;
const MAX_IDS_NAMED: usize = 5;

/// An id of something that `list` shows.
pub trait Listed: FromStr + fmt::Display + Clone {
    const PREFIX: &str;
    const NOUN: &str;

    fn all_in(listing: Listing) -> Vec<Self>;
}

impl Listed for KnowledgeId {
    const PREFIX: &str = "kn_";
    const NOUN: &str = "rule";

    fn all_in(listing: Listing) -> Vec<Self> {
        listing.knowledge.into_iter().map(|rule| rule.id).collect()
    }
}

impl Listed for ProposalId {
    const PREFIX: &str = "proposal_";
    const NOUN: &str = "pending revision";

    fn all_in(listing: Listing) -> Vec<Self> {
        let proposals = listing.revision_proposals.into_iter();
        proposals.map(|proposal| proposal.proposal_id).collect()
    }
}

/// It is displayed as it was typed, so that a confirmation asks for no more than that.
#[derive(Clone)]
pub struct ShortId<Id> {
    typed: String,
    /// What was typed, without the prefix and in upper case.
    characters: String,
    whole: Option<Id>,
}

impl<Id: Listed> FromStr for ShortId<Id> {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let characters = typed.strip_prefix(Id::PREFIX).unwrap_or(typed);
        let characters = characters.to_ascii_uppercase();
        // Filling it up lets the id's own parser judge the characters.
        let filled = format!("{}{characters:0<WHOLE_CHARACTERS$}", Id::PREFIX);
        match filled.parse::<Id>() {
            Ok(id) if characters.len() >= MIN_CHARACTERS => Ok(Self {
                typed: typed.to_owned(),
                whole: (characters.len() == WHOLE_CHARACTERS).then_some(id),
                characters,
            }),
            _ => Err(format!(
                "expected an id like {}01ARZ3NDEKTSV4RRFFQ69G5FAV, or at least {MIN_CHARACTERS} \
                 characters of its start or end",
                Id::PREFIX
            )),
        }
    }
}

impl<Id> fmt::Display for ShortId<Id> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

impl<Id: Listed> ShortId<Id> {
    /// The one id of the repository that is meant.
    pub fn resolve(&self, session: &Session, target: &Target) -> Result<Id> {
        if let Some(id) = &self.whole {
            return Ok(id.clone());
        }
        let listing = session.call(target, ListKnowledge { status: None })?;
        self.only_match(Id::all_in(listing))
    }

    fn only_match(&self, mut ids: Vec<Id>) -> Result<Id> {
        let start = format!("{}{}", Id::PREFIX, self.characters);
        ids.retain(|id| {
            let id = id.to_string();
            id.starts_with(&start) || id.ends_with(&self.characters)
        });
        let noun = Id::NOUN;
        match ids.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(Code::CliArgumentInvalid
                .because(format!("no {noun}'s id starts or ends with {self}"))
                .hint("`repo-knowledge list` shows the ids.")),
            several => Err(Code::CliArgumentInvalid
                .because(format!(
                    "{self} is ambiguous, because it fits {} {noun}s: {}",
                    several.len(),
                    first_few(several, MAX_IDS_NAMED)
                ))
                .hint("Give more of the id, or its last characters.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDS: [&str; 3] = [
        "kn_01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "kn_01ARZ3NDEKTSV4RRFFQ69G5FAW",
        "kn_01BX5ZZKBKACTAV9WEVGEM01AR",
    ];

    fn find(typed: &str) -> String {
        let short: ShortId<KnowledgeId> = match typed.parse() {
            Ok(short) => short,
            Err(complaint) => return complaint,
        };
        match short.only_match(IDS.map(|id| id.parse().unwrap()).into()) {
            Ok(id) => id.to_string(),
            Err(error) => error.message,
        }
    }

    #[test]
    fn a_start_or_an_end_names_an_id_if_only_one_has_it() {
        for (typed, expected) in [
            (IDS[0], IDS[0]),
            ("5FAW", IDS[1]),
            ("g5fav", IDS[0]),
            ("kn_01BX", IDS[2]),
            ("01bx5", IDS[2]),
            ("kn_01ARZ", "kn_01ARZ is ambiguous, because it fits 2 rules"),
            ("01AR", "01AR is ambiguous, because it fits 3 rules"),
            ("TSV4", "no rule's id starts or ends with TSV4"),
            ("FAV", "expected an id"),
            ("kn_", "expected an id"),
            ("設定設定", "expected an id"),
            ("proposal_01BX", "expected an id"),
            ("kn_01ARZ3NDEKTSV4RRFFQ69G5FAVV", "expected an id"),
        ] {
            let found = find(typed);
            assert!(found.starts_with(expected), "{typed}: {found}");
        }
    }
}
