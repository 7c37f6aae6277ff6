//! The two questions that the daemon puts to a model, and reading the answers.
//!
//! The schemas are written out because providers take only a strict subset: every key required,
//! no patterns, no bounds. Answers are checked against the real types all the same.

use std::collections::{BTreeMap, HashMap};

use proto::{
    Result,
    calls::{CandidateMatches, Excerpt, Extraction, MergeDecision, NumberedCandidate, Relation},
    ids::ThreadId,
    vocabulary::{Category, Severity, SkipReason},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use serde_with::skip_serializing_none;
use strum::VariantNames;

use super::prompt;
use crate::{
    providers::{Question, invalid},
    text::{canonical, sorted_set},
};

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
pub struct AskedThread {
    pub thread_id: ThreadId,
    #[serde(flatten)]
    pub excerpt: Excerpt,
    pub previous_error: Option<String>,
}

pub fn extraction(threads: &[AskedThread]) -> Question {
    let words = |words: &[&str]| json!({"type": "string", "enum": words});
    let comments: Vec<_> = threads
        .iter()
        .flat_map(|thread| &thread.excerpt.comments)
        .map(|comment| comment.id.as_str())
        .collect();
    let (text, nothing, cited) = (
        json!({"type": "string"}),
        json!({"type": "null"}),
        json!({"$ref": "#/$defs/cited"}),
    );
    let example = object(json!({
        "content": text, "language": text, "generated_example": {"type": "boolean", "enum": [true]}, "evidence_comment_ids": cited,
    }));
    let candidate = object(json!({
        "rule": text, "detail": text, "category": words(Category::VARIANTS), "severity": words(Severity::VARIANTS),
        "scope": {"type": "array", "items": text}, "confidence": {"type": "number"}, "evidence_comment_ids": cited,
        "code_example": {"anyOf": [nothing, example]},
    }));
    let verdict = json!({"anyOf": [
        object(json!({"candidates": {"type": "array", "items": text, "maxItems": 0}, "skip_reason": words(SkipReason::VARIANTS)})),
        object(json!({"candidates": {"type": "array", "items": candidate, "minItems": 1}, "skip_reason": nothing})),
    ]});
    let each = threads.iter().map(|thread| {
        (
            thread.thread_id.as_str(),
            json!({"$ref": "#/$defs/verdict"}),
        )
    });
    let mut schema = object(json!({"threads": object(each.collect())}));
    schema["$defs"] = json!({"verdict": verdict, "cited": {"type": "array", "items": words(&comments), "minItems": 1}});
    Question::new(
        [prompt::EXTRACT, prompt::BATCH].concat(),
        &canonical::json(&json!({"threads": threads})),
        &schema,
    )
}

/// One outcome for each thread asked about, so that a mistake about one spoils no other.
pub fn read_extractions(json: &str, threads: &[AskedThread]) -> Vec<Result<Extraction>> {
    #[derive(Deserialize)]
    struct Answer {
        threads: HashMap<String, Box<RawValue>>,
    }
    let answer = parse::<Answer>(json);
    let read = |thread: &AskedThread| {
        let entry = answer
            .as_ref()
            .map_err(Clone::clone)?
            .threads
            .get(thread.thread_id.as_str());
        parse(
            entry
                .ok_or_else(|| invalid("the answer has no entry for this thread"))?
                .get(),
        )
    };
    threads.iter().map(read).collect()
}

/// `candidates` and `matches` are parallel, and every candidate has a match.
pub fn merge(candidates: &[&NumberedCandidate], matches: &[&CandidateMatches]) -> Question {
    let ids: Vec<_> = matches.iter().map(|offer| &offer.candidate_id).collect();
    let targets = sorted_set(
        matches
            .iter()
            .flat_map(|offer| &offer.possible_matches)
            .map(|rule| &rule.knowledge_id)
            .collect(),
    );
    let decision = object(json!({
        "candidate_id": {"type": "string", "enum": ids},
        "relation": {"type": "string", "enum": Relation::VARIANTS},
        "target_id": {"anyOf": [{"type": "null"}, {"type": "string", "enum": targets}]},
    }));
    let schema = object(
        json!({"decisions": {"type": "array", "items": decision, "minItems": ids.len(), "maxItems": ids.len()}}),
    );
    Question::new(
        prompt::MERGE.to_owned(),
        &canonical::json(&json!({"candidates": candidates, "possible_matches": matches})),
        &schema,
    )
}

pub fn read_decisions(json: &str) -> Result<Vec<MergeDecision>> {
    #[derive(Deserialize)]
    struct Answer {
        decisions: Vec<MergeDecision>,
    }
    let mut decisions = parse::<Answer>(json)?.decisions;
    // A schema cannot say that `different` has no target, and naming one does no harm.
    decisions
        .iter_mut()
        .filter(|decision| decision.relation == Relation::Different)
        .for_each(|decision| decision.target_id = None);
    Ok(decisions)
}

fn object(properties: Value) -> Value {
    let keys: BTreeMap<String, Value> = serde_json::from_value(properties).unwrap_or_default();
    json!({"type": "object", "required": keys.keys().collect::<Vec<_>>(), "properties": keys, "additionalProperties": false})
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    // Some models wrap their JSON in a fence or a sentence.
    let json = text
        .find('{')
        .zip(text.rfind('}'))
        .and_then(|(start, end)| text.get(start..=end))
        .unwrap_or(text);
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
        |error| match error.inner().is_data() {
            true => invalid(format!(
                "the answer breaks the schema at `{}`",
                error
                    .path()
                    .to_string()
                    .chars()
                    .take(80)
                    .collect::<String>()
            )),
            false => invalid("the answer is not JSON"),
        },
    )
}
