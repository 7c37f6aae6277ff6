//! Learning conventions from a review history, as pure functions from threads to prompts and from
//! answers to typed results.
//!
//! A convention shows across threads and seldom within one, so a model reads the history in bulk:
//!
//! 1. Each thread becomes a one-line [`digest`].
//! 2. A [`survey`] shows a few hundred digests and the [`known`] conventions. The model answers
//!    with the threads that ask for each convention, known or new. Those that it leaves over get a
//!    second look when all conventions are known.
//! 3. A [`write_up`] shows conventions that are due with their threads. The model makes each a rule,
//!    splits it, joins it with another, or drops it. Its [`triggers`] are then checked.

pub mod answer;
pub mod chatter;
pub mod conversation;
pub mod digest;
pub mod excerpt;
pub mod grounding;
pub mod import;
pub mod known;
pub mod revision;
pub mod suggestions;
pub mod survey;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod triggers;
pub mod write_up;

use proto::ids::Digest;

pub use self::answer::InvalidAnswer;
use crate::text::canonical;

/// One request to a model, whichever route it takes.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub instructions: &'static str,
    /// Review text and rules. It is untrusted, and the route marks it so.
    pub data: String,
    /// The JSON Schema of the answer, in the strict subset that providers take. A server that
    /// enforces it also enforces the order of its keys, and a client may sort them on the way. So
    /// no key may commit the model to one kind of entry, as it would among several kinds of object.
    pub schema: &'static str,
}

impl Prompt {
    pub fn new(instructions: &'static str, data: String, schema: &'static str) -> Self {
        Self {
            instructions,
            data,
            schema,
        }
    }

    pub fn bytes(&self) -> usize {
        self.instructions.len() + self.data.len()
    }
}

/// Changes whenever the instructions do.
pub fn prompt_digest() -> Digest {
    canonical::digest(&[survey::SECOND_LOOK, write_up::INSTRUCTIONS])
}

/// `text` on one line, cut to about `limit` characters.
fn one_line(text: &str, limit: usize) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    clipped(&words.join(" "), limit)
}

fn clipped(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::{Category, Severity};
    use serde_json::json;
    use strum::VariantNames;

    use super::*;

    #[test]
    fn the_schema_offers_every_category_and_severity() {
        let schema: serde_json::Value = serde_json::from_str(write_up::SCHEMA).unwrap();
        let rule = &schema["properties"]["rules"]["items"]["properties"];
        assert_eq!(rule["category"]["enum"], json!(Category::VARIANTS));
        assert_eq!(rule["severity"]["enum"], json!(Severity::VARIANTS));
    }

    #[test]
    fn a_server_that_enforces_the_schema_allows_the_example() {
        testing::assert_schema_allows_example(&survey::prompt(survey::INSTRUCTIONS, &[], &[]));
        testing::assert_schema_allows_example(&write_up::prompt(&[], &[]));
    }

    #[test]
    fn the_examples_in_the_instructions_are_valid_answers() {
        let ids: Vec<_> = (0..9).map(proto::ids::KnowledgeId::from).collect();
        let example = |instructions: &'static str| instructions.lines().last().unwrap();
        let surveyed = survey::read(example(survey::INSTRUCTIONS), 60, &ids[..4]).unwrap();
        assert_eq!(surveyed.placements.len(), 2);
        let batch = crate::model::convention::WriteUpBatch {
            conventions: vec![ids[6].clone(), ids[8].clone()],
            known: ids,
            threads: Vec::new(),
        };
        let written =
            write_up::read(example(write_up::INSTRUCTIONS), &batch, || 99.into()).unwrap();
        let usable = written.verdicts.iter().filter(|(_, it)| it.is_ok());
        assert_eq!((usable.count(), written.splits.len()), (3, 1));
    }
}
