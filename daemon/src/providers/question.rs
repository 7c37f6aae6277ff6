//! What is asked of a model, and the form in which one route is sent it.

use std::collections::HashMap;

use proto::calls::Route;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Failure, escape};

/// This sentence must itself hold nothing that a client would take for a mention.
const HOW_TO_READ_ESCAPES: &str = "Inside the untrusted_data tag a few characters are escaped, \
    as `&lt;` or as in JSON (`\\u0040`); read and write each as the character that it stands for.";

/// One request for JSON in a given shape, about text that nobody vouches for.
#[derive(Debug, Clone)]
pub struct Question {
    system: String,
    data: String,
    schema: Value,
}

/// A question exactly as it is sent.
#[derive(Debug, Clone)]
pub struct EscapedPrompt {
    pub system: String,
    /// The data, inside a tag that nothing in it can close.
    pub input: String,
    pub schema: String,
}

impl Question {
    /// `data` is any text. If it is JSON, it still parses to the same value once it is escaped.
    pub fn new(system: String, data: &str, schema: &Value) -> Self {
        Self {
            system,
            data: data.to_owned(),
            schema: schema.clone(),
        }
    }

    /// What `route` is sent. Each route has only those characters escaped that it would act on.
    pub fn for_route(&self, route: Route) -> EscapedPrompt {
        let data = escape::for_route(route, &self.data);
        EscapedPrompt {
            system: format!("{}\n\n{HOW_TO_READ_ESCAPES}", self.system.trim_end()),
            input: format!("<untrusted_data>\n{data}\n</untrusted_data>"),
            schema: self.schema.to_string(),
        }
    }

    /// Finds the JSON object in `answer`, which some models wrap in a fence or a sentence.
    pub(super) fn json_in<'a>(&self, answer: &'a str) -> Result<&'a str, Failure> {
        let json = match (answer.find('{'), answer.rfind('}')) {
            (Some(start), Some(end)) if start < end => &answer[start..=end],
            _ => answer,
        };
        let Ok(object) = serde_json::from_str::<HashMap<String, IgnoredAny>>(json) else {
            return Err(Failure::invalid_answer("the answer is not a JSON object"));
        };
        let required = self.schema["required"].as_array().into_iter().flatten();
        for key in required.filter_map(Value::as_str) {
            if !object.contains_key(key) {
                return Err(Failure::invalid_answer(format!("the answer lacks `{key}`")));
            }
        }
        Ok(json)
    }
}

impl EscapedPrompt {
    /// The size that the record of what was sent gives.
    pub fn bytes(&self) -> usize {
        self.system.len() + self.input.len() + self.schema.len()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_is_an_object_with_the_required_keys() {
        let question = Question::new(String::new(), "", &json!({"required": ["rules"]}));
        for (answer, expected) in [
            (r#"{"rules":[]}"#, Some(r#"{"rules":[]}"#)),
            ("Here:\n```json\n{\"rules\":7}\n```", Some(r#"{"rules":7}"#)),
            (r#"{"other":[]}"#, None),
            (r#"{"rules":["#, None),
            ("} I cannot help {", None),
            ("[]", None),
            ("", None),
        ] {
            assert_eq!(question.json_in(answer).ok(), expected, "{answer}");
        }
    }
}
