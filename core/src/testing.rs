//! Sample values that the unit tests share.

#![allow(clippy::unwrap_used, reason = "only tests call this")]

use proto::{
    Time,
    calls::{Actor, Origin},
    vocabulary::{ActorKind, Association, Category, Severity, Source, Status, Trust},
};
use serde_json::{Map, Value};

use crate::model::{
    rule::Rule,
    stored::{self, Record},
    thread::{Comment, Thread},
};

/// A rule of the repository `R_1` whose id is made of `number`.
pub fn numbered_rule(number: u128, status: Status) -> Rule {
    let draft = proto::calls::RuleDraft {
        rule: format!("Rule {number}.").parse().unwrap(),
        detail: "Why.".to_owned(),
        category: Category::Other,
        severity: Severity::Should,
        scope: Vec::new(),
        triggers: Vec::new(),
        related_ids: Vec::new(),
    };
    let repo_id = "R_1".parse().unwrap();
    let mut rule = Rule::proposed(
        number.into(),
        draft,
        Origin::manual(),
        repo_id,
        &Time::from_millis(0),
    );
    rule.front.status = status;
    rule
}

/// The samples of one stored record, by label. They are about the first [`numbered_rule`].
pub fn stored_samples(name: &str) -> Map<String, Value> {
    let all: Value = serde_json::from_str(include_str!("model/stored/samples.json")).unwrap();
    all[name].as_object().unwrap().clone()
}

/// The sample of a stored record that has every field.
pub fn stored_sample<T: Record>(name: &str) -> T {
    stored::from_json(stored_samples(name)["full"].to_string().as_bytes()).unwrap()
}

/// The settings of every property test, so that a failure can be repeated.
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn actor(login: &str, kind: ActorKind, association: Association) -> Actor {
    Actor {
        actor_id: Some(format!("id-{login}")),
        actor_kind: kind,
        author_association: Some(association),
        login: Some(login.to_owned()),
        provider: Source::Other,
        trust: Trust::Unknown,
    }
}

pub fn comment(id: &str, body: &str) -> Comment {
    Comment {
        id: id.parse().unwrap(),
        body: body.to_owned(),
        diff_hunk: None,
        url: String::new(),
        created_at: Time::from_millis(0),
        updated_at: Time::from_millis(0),
        actor: actor("member", ActorKind::User, Association::Member),
        is_hidden: false,
    }
}

pub fn thread(comments: Vec<Comment>) -> Thread {
    Thread {
        id: "T_1".parse().unwrap(),
        pr_number: 1,
        path: Some("src/a.rs".to_owned()),
        is_resolved: false,
        is_outdated: false,
        comments,
        observed_at: Time::from_millis(0),
    }
}

/// A candidate that cites the comment `c`, with the keys of `changes` set.
pub fn candidate(changes: Value) -> proto::calls::Candidate {
    let mut candidate = serde_json::json!({"rule": "Wrap errors.", "detail": "Callers need the cause.", "category": "other",
        "severity": "should", "scope": ["src/**"], "confidence": 1, "evidence_comment_ids": ["c"]});
    candidate
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    serde_json::from_value(candidate).unwrap()
}
