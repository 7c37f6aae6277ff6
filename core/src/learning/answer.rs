//! Reading a model's JSON one entry at a time, so that a bad entry costs only itself.

use std::{collections::HashMap, fmt};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use serde_with::{DisplayFromStr, PickFirst, serde_as};

/// What is wrong with an answer or one of its entries. It never quotes the answer, which may hold
/// review text, because it is logged and stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InvalidAnswer(pub String);

impl fmt::Display for InvalidAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<&str> for InvalidAnswer {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

/// The number of a thread or a convention in a prompt, which counts from 1. Models write it as a
/// number or as text.
#[serde_as]
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Number(#[serde_as(as = "PickFirst<(_, DisplayFromStr)>")] usize);

impl Number {
    /// The position in a list of `length` items, if the number names one of them.
    pub fn position(self, length: usize) -> Option<usize> {
        self.0.checked_sub(1).filter(|position| *position < length)
    }
}

/// The unparsed items of the list that `answer` has under `key`.
pub fn entries<'a>(answer: &'a str, key: &str) -> Result<Vec<&'a RawValue>, InvalidAnswer> {
    // Some models wrap their JSON in a fence or a sentence.
    let json = match (answer.find('{'), answer.rfind('}')) {
        (Some(start), Some(end)) if start < end => &answer[start..=end],
        _ => answer,
    };
    let Ok(fields) = serde_json::from_str::<HashMap<String, &RawValue>>(json) else {
        return Err("the answer is not a JSON object".into());
    };
    fields
        .get(key)
        .and_then(|list| serde_json::from_str(list.get()).ok())
        .ok_or_else(|| InvalidAnswer(format!("the answer has no list `{key}`")))
}

pub fn parse<T: DeserializeOwned>(entry: &RawValue) -> Result<T, InvalidAnswer> {
    let mut parser = serde_json::Deserializer::from_str(entry.get());
    serde_path_to_error::deserialize(&mut parser).map_err(|error| {
        InvalidAnswer(match error.path().iter().next() {
            Some(key) => format!(
                "`{}` is not as the instructions ask",
                super::clipped(&key.to_string(), 30)
            ),
            None => match error.inner().to_string().strip_prefix("missing field ") {
                Some(rest) => format!("it lacks {}", rest.split(' ').next().unwrap_or_default()),
                None => "it is not an object".to_owned(),
            },
        })
    })
}
