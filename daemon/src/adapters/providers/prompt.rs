//! The form in which one route is sent a prompt.

use proto::calls::Route;
use rk_core::learning::Prompt;

use super::escape;

/// This sentence must itself hold nothing that a client would take for a mention.
const HOW_TO_READ_ESCAPES: &str = "Inside the untrusted_data tag a few characters are escaped, \
    as `&lt;` or as in JSON (`\\u0040`); read and write each as the character that it stands for.";

/// A prompt exactly as it is sent.
#[derive(Debug, Clone)]
pub struct EscapedPrompt {
    pub system: String,
    /// The data, inside a tag that nothing in it can close.
    pub input: String,
    /// It stays text all the way, because a server makes the model keep the order of its keys.
    pub schema: String,
}

impl EscapedPrompt {
    /// Each route has only those characters escaped that it would act on. Data that is JSON still
    /// parses to the same value.
    pub fn new(prompt: &Prompt, route: Route) -> Self {
        let data = escape::for_route(route, &prompt.data);
        Self {
            system: format!(
                "{}\n\n{HOW_TO_READ_ESCAPES}",
                prompt.instructions.trim_end()
            ),
            input: format!("<untrusted_data>\n{data}\n</untrusted_data>"),
            schema: prompt.schema.trim_end().to_owned(),
        }
    }

    /// The size that the record of what was sent gives.
    pub fn bytes(&self) -> usize {
        self.system.len() + self.input.len() + self.schema.len()
    }
}
