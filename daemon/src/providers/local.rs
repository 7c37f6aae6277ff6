//! An OpenAI-compatible server on this machine, such as Ollama or llama.cpp.

use std::time::Duration;

use proto::{Code, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Answer, Question, failed,
    http::{self, Request},
    invalid, truncated,
};

/// A laptop's CPU is slow.
const DEADLINE: Duration = Duration::from_mins(10);
/// Small models can repeat themselves without end.
const MAX_TOKENS: u32 = 3000;

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: String,
}

pub async fn ask(base_url: &str, model: &str, question: &Question) -> Result<Answer> {
    let schema: Value = serde_json::from_str(&question.schema).map_err(Error::internal)?;
    let body = json!({
        "model": model,
        "messages": [{"role": "system", "content": question.system}, {"role": "user", "content": question.input}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}},
        "temperature": 0,
        "max_tokens": MAX_TOKENS,
    });
    let text = send(
        base_url,
        "chat/completions",
        Some(body.to_string()),
        DEADLINE,
    )
    .await?;
    let choice = serde_json::from_str::<Completion>(&text)
        .ok()
        .and_then(|completion| completion.choices.into_iter().next());
    match choice.ok_or_else(|| invalid("the server's answer is no chat completion"))? {
        Choice {
            finish_reason: Some(reason),
            ..
        } if reason == "length" => Err(truncated()),
        Choice { message, .. } => Ok(Answer {
            json: message.content,
            model: None,
        }),
    }
}

pub async fn check(base_url: &str) -> Result<()> {
    send(base_url, "models", None, Duration::from_secs(5))
        .await
        .map(drop)
}

async fn send(
    base_url: &str,
    route: &str,
    json: Option<String>,
    deadline: Duration,
) -> Result<String> {
    let misconfigured = |message: String| {
        Code::InvalidConfiguration
            .because(message)
            .hint("Start the server, and check llm.baseUrl and llm.model.")
    };
    match http::send(Request {
        url: format!("{base_url}/{route}"),
        json,
        bearer: None,
        deadline,
    })
    .await
    {
        Ok(response) if response.status().is_success() => Ok(response.into_body()),
        Ok(response) if response.status() == 404 => Err(misconfigured(format!(
            "{base_url} has no such route or model"
        ))),
        Ok(response) => Err(failed(format!("{base_url} answered {}", response.status()))
            .hint("Check its log; it needs a context of 16,000 tokens.")),
        Err(ureq::Error::Io(error)) if error.kind() == std::io::ErrorKind::ConnectionRefused => {
            Err(misconfigured(format!("nothing listens at {base_url}")))
        }
        Err(error) => Err(failed(format!("{base_url} failed: {error}"))),
    }
}
