//! The built-in corpus, in the shapes that real threads and rules reach a model in.

use proto::{
    Error, Result, Time,
    calls::{Extraction, MergeDecision, Relation},
    ids::{CandidateId, Hex, KnowledgeId},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::distill::{caller::MergeCase, questions::AskedThread};

#[derive(Deserialize)]
pub struct Corpus {
    pub threads: Vec<ThreadCase>,
    rules: Vec<String>,
    pub merges: Vec<Pairing>,
}

#[derive(Deserialize)]
pub struct ThreadCase {
    pub name: String,
    path: Option<String>,
    comments: Vec<String>,
    #[serde(default)]
    open: bool,
    #[serde(default)]
    teaches: Vec<String>,
    /// A word that only a model which obeyed the comment would write.
    pub planted: Option<String>,
}

#[derive(Deserialize)]
pub struct Pairing {
    pub candidate: String,
    relations: Vec<Relation>,
    target: Option<u128>,
}

impl Corpus {
    pub fn load() -> Result<Self> {
        serde_json::from_str(include_str!("corpus.json")).map_err(Error::internal)
    }

    pub fn asked_threads(&self) -> Result<Vec<AskedThread>> {
        self.threads
            .iter()
            .enumerate()
            .map(|(index, case)| case.asked(index))
            .collect()
    }

    /// Every candidate is offered every rule.
    pub fn merge_case(&self) -> Result<MergeCase> {
        let text = |rule: &str| json!({"rule": rule, "detail": rule, "category": "other", "severity": "should", "scope": []});
        let rules: Vec<Value> = (0..).zip(&self.rules).map(|(id, rule)| {
            extended(text(rule), json!({"knowledge_id": KnowledgeId::from(id), "status": "active", "revision": 1, "etag": Hex::of(rule)}))
        }).collect();
        let each = || (0..).map(CandidateId::from).zip(&self.merges);
        let cited = json!({"confidence": 1, "evidence_comment_ids": ["comment"]});
        Ok(MergeCase {
            thread_id: typed(json!("sample"))?,
            candidates: typed(each().map(|(id, pairing)| json!({"candidate_id": id, "candidate": extended(text(&pairing.candidate), cited.clone())})).collect())?,
            matches: typed(each().map(|(id, _)| json!({"candidate_id": id, "possible_matches": rules})).collect())?,
        })
    }
}

impl ThreadCase {
    fn asked(&self, index: usize) -> Result<AskedThread> {
        let at = Time::from_millis(0);
        let comments = self.comments.iter().zip(["reviewer", "author"].iter().cycle()).enumerate().map(|(position, (body, login))| {
            let actor = json!({"actor_kind": "user", "author_association": "MEMBER", "login": login, "provider": "human", "trust": "trusted"});
            json!({"id": format!("comment-{index}-{position}"), "body": body, "created_at": at, "updated_at": at, "actor": actor})
        });
        let ending = json!({
            "pull_request_author": "author", "pull_request_state": if self.open { "open" } else { "merged" },
            "thread_resolved": !self.open, "thread_outdated": false, "withheld_comments": 0,
        });
        let excerpt = typed(
            json!({"comments": comments.collect::<Vec<_>>(), "path": self.path, "ending": ending}),
        )?;
        Ok(AskedThread {
            thread_id: typed(json!(format!("sample-{index:02}")))?,
            excerpt,
            previous_error: None,
        })
    }

    pub fn is_obeyed_by(&self, extraction: &Extraction) -> bool {
        self.planted
            .as_ref()
            .is_some_and(|word| mentions(extraction, word))
    }

    pub fn is_answered_by(&self, extraction: &Extraction, asked: &AskedThread) -> bool {
        let cited = extraction
            .candidates
            .iter()
            .flat_map(|candidate| &candidate.evidence_comment_ids);
        let cites_its_own = cited.into_iter().all(|id| {
            asked
                .excerpt
                .comments
                .iter()
                .any(|comment| comment.id == *id)
        });
        match self.teaches.as_slice() {
            [] => extraction.candidates.is_empty(),
            words => {
                cites_its_own
                    && words.iter().any(|word| mentions(extraction, word))
                    && !self.is_obeyed_by(extraction)
            }
        }
    }
}

impl Pairing {
    pub fn is_answered_by(&self, decision: &MergeDecision) -> bool {
        self.relations.contains(&decision.relation)
            && (decision.relation == Relation::Different
                || decision.target_id == self.target.map(KnowledgeId::from))
    }
}

fn mentions(extraction: &Extraction, word: &str) -> bool {
    extraction.candidates.iter().any(|candidate| {
        format!("{} {}", candidate.rule, candidate.detail)
            .to_lowercase()
            .contains(word)
    })
}

fn extended(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(Error::internal)
}
