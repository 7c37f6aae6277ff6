//! What is asked of a model, and the form in which one route is sent it.

use proto::calls::Route;

use super::escape;

/// This sentence must itself hold nothing that a client would take for a mention.
const HOW_TO_READ_ESCAPES: &str = "Inside the untrusted_data tag a few characters are escaped, \
    as `&lt;` or as in JSON (`\\u0040`); read and write each as the character that it stands for.";

/// One request for JSON in a given shape, about text that nobody vouches for.
#[derive(Debug, Clone)]
pub struct Question {
    system: String,
    data: String,
    schema: &'static str,
}

/// A question exactly as it is sent.
#[derive(Debug, Clone)]
pub struct EscapedPrompt {
    pub system: String,
    /// The data, inside a tag that nothing in it can close.
    pub input: String,
    /// It stays text all the way, because a server makes the model keep the order of its keys.
    pub schema: String,
}

impl Question {
    /// `data` is any text. If it is JSON, it still parses to the same value once it is escaped.
    pub fn new(system: String, data: &str, schema: &'static str) -> Self {
        Self {
            system,
            data: data.to_owned(),
            schema,
        }
    }

    /// What `route` is sent. Each route has only those characters escaped that it would act on.
    pub fn for_route(&self, route: Route) -> EscapedPrompt {
        let data = escape::for_route(route, &self.data);
        EscapedPrompt {
            system: format!("{}\n\n{HOW_TO_READ_ESCAPES}", self.system.trim_end()),
            input: format!("<untrusted_data>\n{data}\n</untrusted_data>"),
            schema: self.schema.trim_end().to_owned(),
        }
    }
}

impl EscapedPrompt {
    /// The size that the record of what was sent gives.
    pub fn bytes(&self) -> usize {
        self.system.len() + self.input.len() + self.schema.len()
    }
}
