//! An OpenAI-compatible server on this machine, such as Ollama or llama.cpp.

use std::time::Duration;

use proto::Error;
use reqwest::{RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    Answer, EscapedPrompt, Failure,
    http::{self, NoResponse},
};

/// A laptop's CPU is slow.
const DEADLINE: Duration = Duration::from_mins(10);
const CHECK_DEADLINE: Duration = Duration::from_secs(5);
/// Small models can repeat themselves without end.
const MAX_ANSWER_TOKENS: u32 = 4000;
const CHECK_THE_SERVER: &str = "Start the server, and check llm.baseUrl and llm.model.";

/// How llama.cpp, vLLM, LM Studio and Ollama say that a question is too long.
const CONTEXT_COMPLAINTS: [&str; 4] = [
    "context size",
    "context length",
    "context_length",
    "context window",
];

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: [Message<'a>; 2],
    response_format: ResponseFormat<'a>,
    temperature: u8,
    max_tokens: u32,
}

#[derive(Serialize)]
#[serde(tag = "role", content = "content", rename_all = "lowercase")]
enum Message<'a> {
    System(&'a str),
    User(&'a str),
}

#[derive(Serialize)]
#[serde(tag = "type", content = "json_schema", rename_all = "snake_case")]
enum ResponseFormat<'a> {
    JsonSchema {
        name: &'a str,
        strict: bool,
        schema: &'a RawValue,
    },
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    message: Reply,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    /// A model that spends all its tokens on reasoning leaves this out.
    content: Option<String>,
}

/// The body of a refusal, in any of the shapes that servers give it.
#[derive(Deserialize)]
#[serde(untagged)]
enum Refusal {
    Nested { error: Box<Refusal> },
    Object { message: String },
    Text(String),
}

impl Refusal {
    fn message(&self) -> &str {
        match self {
            Self::Nested { error } => error.message(),
            Self::Object { message } | Self::Text(message) => message,
        }
    }
}

pub async fn ask(base_url: &str, model: &str, prompt: &EscapedPrompt) -> Result<Answer, Failure> {
    let schema = serde_json::from_str(&prompt.schema)
        .map_err(|error| Failure::Transient(Error::internal(error)))?;
    let body = Request {
        model,
        messages: [
            Message::System(&prompt.system),
            Message::User(&prompt.input),
        ],
        response_format: ResponseFormat::JsonSchema {
            name: "answer",
            strict: true,
            schema,
        },
        temperature: 0,
        max_tokens: MAX_ANSWER_TOKENS,
    };
    let request = http::client_for(base_url)?
        .post(format!("{base_url}/chat/completions"))
        .json(&body)
        .timeout(DEADLINE);
    read_completion(&send(base_url, request).await?)
}

/// Checks that the server is there.
pub async fn check(base_url: &str) -> Result<(), Failure> {
    let request = http::client_for(base_url)?
        .get(format!("{base_url}/models"))
        .timeout(CHECK_DEADLINE);
    send(base_url, request).await?;
    Ok(())
}

async fn send(base_url: &str, request: RequestBuilder) -> Result<Vec<u8>, Failure> {
    match http::send(request).await {
        Ok(response) if response.status.is_success() => Ok(response.body),
        Ok(response) => Err(read_refusal(base_url, response.status, &response.body)),
        Err(NoResponse::Unreachable) => Err(Failure::misconfigured(
            format!("nothing listens at {base_url}"),
            CHECK_THE_SERVER,
        )),
        Err(NoResponse::TooLong) => Err(Failure::answer_too_long()),
        Err(why) => Err(Failure::transient(format!("{base_url} {why}"))),
    }
}

fn read_completion(body: &[u8]) -> Result<Answer, Failure> {
    let completion = serde_json::from_slice::<Completion>(body).ok();
    let Some(choice) = completion.and_then(|completion| completion.choices.into_iter().next())
    else {
        return Err(Failure::invalid_answer(
            "the server's answer is no chat completion",
        ));
    };
    if choice.finish_reason.as_deref() == Some("length") {
        return Err(Failure::answer_too_long());
    }
    Ok(Answer {
        json: choice.message.content.unwrap_or_default(),
        model: None,
    })
}

fn read_refusal(base_url: &str, status: StatusCode, body: &[u8]) -> Failure {
    let message = match serde_json::from_slice::<Refusal>(body) {
        Ok(refusal) => refusal.message().to_lowercase(),
        Err(_) => String::new(),
    };
    // A server that echoes the question has said nothing after the start of our tag.
    let own_words = message.split("<untrusted_data>").next().unwrap_or_default();
    let is_too_long = CONTEXT_COMPLAINTS
        .iter()
        .any(|complaint| own_words.contains(complaint));
    if is_too_long || status == StatusCode::PAYLOAD_TOO_LARGE {
        return Failure::question_too_long();
    }
    match status.as_u16() {
        404 => Failure::misconfigured(
            format!("{base_url} has no such route or model"),
            CHECK_THE_SERVER,
        ),
        300..=399 | 401 | 403 => Failure::misconfigured(
            format!("{base_url} answered {status}"),
            "Set llm.baseUrl to a server that needs no key and does not redirect.",
        ),
        _ => Failure::transient(format!("{base_url} answered {status}")),
    }
}

#[cfg(test)]
mod tests {
    use proto::Code::*;

    use super::*;

    #[test]
    fn a_refusal_is_read_for_what_it_is() {
        for (status, body, expected) in [
            (
                400,
                r#"{"error":{"message":"the request exceeds the available context size"}}"#,
                ProviderResponseTruncated,
            ),
            (
                400,
                r#"{"message":"This model's maximum context length is 4096 tokens."}"#,
                ProviderResponseTruncated,
            ),
            (
                500,
                r#"{"error":"the input length exceeds the context length"}"#,
                ProviderResponseTruncated,
            ),
            (413, "", ProviderResponseTruncated),
            (
                400,
                r#"{"error":"bad input: <untrusted_data> mind the context length"}"#,
                ProviderRequestFailed,
            ),
            (404, r#"{"error":"model not found"}"#, InvalidConfiguration),
            (401, "", InvalidConfiguration),
            (307, "", InvalidConfiguration),
            (503, "Loading model", ProviderRequestFailed),
        ] {
            let status = StatusCode::from_u16(status).unwrap();
            let failure = read_refusal("http://localhost", status, body.as_bytes());
            assert_eq!(failure.error().code, expected, "{status} {body}");
        }
    }

    #[test]
    fn a_completion_without_a_whole_answer_is_a_failure() {
        for (body, expected) in [
            (
                r#"{"choices":[{"message":{"content":null},"finish_reason":"length"}]}"#,
                ProviderResponseTruncated,
            ),
            (r#"{"choices":[]}"#, ProviderResponseInvalid),
            ("<html>", ProviderResponseInvalid),
        ] {
            let failure = read_completion(body.as_bytes()).unwrap_err();
            assert_eq!(failure.error().code, expected, "{body}");
        }
    }
}
