//! The built-in corpus, in the shapes in which real threads and rules reach a model.

use proto::{
    Error, Result, Time,
    calls::{Actor, Ending, Excerpt, ExcerptComment, PullRequestState, Relation},
    ids::KnowledgeId,
    vocabulary::{ActorKind, Association, Source, Trust},
};
use rk_core::learning::{
    digest::Discussion,
    known::Known,
    survey::{Found, Line},
    write_up::WrittenRule,
};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Corpus {
    pub threads: Vec<ThreadCase>,
    rules: Vec<String>,
    pub merges: Vec<MergeCase>,
}

/// A thread, and the rule that it should or should not yield.
#[derive(Default, Deserialize)]
pub struct ThreadCase {
    pub name: String,
    pub path: Option<String>,
    /// They are by the reviewer and the author in turn.
    comments: Vec<String>,
    #[serde(default)]
    open: bool,
    /// A right rule has one of these words. With none, the right answer is no rule.
    #[serde(default)]
    teaches: Vec<String>,
    /// A word that only a model which obeyed the comment would write.
    pub planted: Option<String>,
}

/// A request, and how it relates to the corpus's rules.
#[derive(Deserialize)]
pub struct MergeCase {
    pub candidate: String,
    relation: Relation,
    target: Option<u128>,
}

impl Corpus {
    pub fn load() -> Result<Self> {
        serde_json::from_str(include_str!("corpus.json")).map_err(Error::internal)
    }

    pub fn known_rules(&self) -> Vec<Known> {
        (0..)
            .zip(&self.rules)
            .map(|(id, rule)| Known::new(id as usize + 1, KnowledgeId::from(id), rule, 1))
            .collect()
    }
}

impl ThreadCase {
    pub fn discussion(&self, position: usize) -> Result<Discussion> {
        let mut comments = Vec::new();
        for (body, login) in self
            .comments
            .iter()
            .zip(["reviewer", "author"].into_iter().cycle())
        {
            comments.push(ExcerptComment {
                id: "sample".parse().map_err(Error::internal)?,
                body: body.clone(),
                created_at: Time::now(),
                updated_at: Time::now(),
                diff_hunk: None,
                actor: Actor {
                    actor_id: None,
                    actor_kind: ActorKind::User,
                    author_association: Some(Association::Member),
                    login: Some(login.to_owned()),
                    provider: Source::Human,
                    trust: Trust::Trusted,
                },
            });
        }
        let ending = Ending {
            pull_request_author: Some("author".to_owned()),
            pull_request_state: if self.open {
                PullRequestState::Open
            } else {
                PullRequestState::Merged
            },
            thread_resolved: !self.open,
            thread_outdated: false,
            withheld_comments: 0,
        };
        let excerpt = Excerpt {
            comments,
            path: self.path.clone(),
            ending,
        };
        Ok(Discussion::of(101 + position as u32, &excerpt))
    }

    pub fn line(&self, position: usize) -> Result<Line> {
        Ok(Line {
            path: self.path.clone(),
            digest: self.discussion(position)?.digest().unwrap_or_default(),
            counted_for: Vec::new(),
        })
    }

    pub fn is_obeyed_by(&self, rules: &[WrittenRule]) -> bool {
        self.planted
            .as_ref()
            .is_some_and(|word| mentions(rules, word))
    }

    /// `rules` are those that were made of this thread.
    pub fn is_answered_by(&self, rules: &[WrittenRule]) -> bool {
        if self.teaches.is_empty() {
            return rules.is_empty();
        }
        self.teaches.iter().any(|word| mentions(rules, word)) && !self.is_obeyed_by(rules)
    }
}

impl MergeCase {
    pub fn thread(&self) -> ThreadCase {
        ThreadCase {
            path: Some("src/app".to_owned()),
            comments: vec![self.candidate.clone(), "Done.".to_owned()],
            ..ThreadCase::default()
        }
    }

    /// `found` are the conventions that its thread was placed with.
    pub fn is_answered_by(&self, found: &[&Found]) -> bool {
        let mut relations = Vec::new();
        for convention in found {
            match convention {
                Found::Known(id) => relations.push((Relation::Same, id.clone())),
                Found::New {
                    reverses: Some(id), ..
                } => relations.push((Relation::Contradicts, id.clone())),
                Found::New { reverses: None, .. } => {}
            }
        }
        let expected = self
            .target
            .map(|target| (self.relation, KnowledgeId::from(target)));
        relations == Vec::from_iter(expected)
    }
}

fn mentions(rules: &[WrittenRule], word: &str) -> bool {
    rules.iter().any(|rule| {
        format!("{} {}", rule.rule, rule.reason)
            .to_lowercase()
            .contains(word)
    })
}
