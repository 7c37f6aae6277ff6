//! The models that the daemon can call. Whether it may is decided elsewhere, by the gate.

pub mod cli;
mod http;
pub mod jev;
pub mod local;

use proto::{Code, Error, Result, calls::Route};
use serde::Serialize;

use crate::{model::config::Llm, text::canonical};

/// One request for JSON in a given shape.
#[derive(Debug, Clone, Serialize)]
pub struct Question {
    pub system: String,
    pub input: String,
    pub schema: String,
}

impl Question {
    /// `data` goes inside a tag that nothing in it can close.
    pub fn new(system: String, data: &impl Serialize, schema: &serde_json::Value) -> Self {
        let escaped = canonical::json(data)
            .replace('<', r"\u003c")
            .replace('>', r"\u003e")
            .replace('&', r"\u0026");
        Self {
            system,
            input: format!("<untrusted_data>\n{escaped}\n</untrusted_data>"),
            schema: schema.to_string(),
        }
    }
}

pub struct Answer {
    pub json: String,
    /// The model that answered, if the provider says.
    pub model: Option<String>,
}

pub fn model_of(llm: &Llm) -> Result<&str> {
    let missing = || {
        Code::InvalidConfiguration
            .because("llm.model is not set")
            .hint("Set it in config.json, or run `repo-knowledge setup`.")
    };
    llm.model.as_deref().ok_or_else(missing)
}

/// Who gets the text, in words.
pub fn recipient(route: Route, llm: &Llm) -> String {
    let model = llm.model.as_deref().unwrap_or("no model set");
    match cli::Cli::of(route) {
        Some(cli) => format!("{}, through the {route} CLI ({model})", cli.company()),
        None => format!("the server at {} ({model})", llm.base_url.0),
    }
}

pub async fn ask(route: Route, llm: &Llm, question: &Question) -> Result<Answer> {
    match cli::Cli::of(route) {
        Some(cli) => cli.ask(model_of(llm)?, question).await,
        None => local::ask(&llm.base_url.0, model_of(llm)?, question).await,
    }
}

// A provider's own output is never kept: it can echo the review text.

fn failed(message: String) -> Error {
    Code::ProviderRequestFailed.because(message).hint(
        "Check llm.model and the provider's limits; `repo-knowledge doctor` checks the login.",
    )
}

pub fn invalid(message: impl Into<String>) -> Error {
    Code::ProviderResponseInvalid
        .because(message)
        .hint("If this keeps happening, try another model.")
}

fn truncated() -> Error {
    Code::ProviderResponseTruncated
        .because("the model's answer was cut short")
        .hint("It is tried again with fewer threads.")
}
