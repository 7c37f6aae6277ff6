//! Reading a local server's response that holds no answer.

use reqwest::StatusCode;
use rk_core::text::says_any;
use serde::Deserialize;

use super::CHECK_THE_SERVER;
use crate::adapters::providers::Failure;

/// How llama.cpp, vLLM, LM Studio and Ollama say that a question is too long.
const CONTEXT_COMPLAINTS: [&str; 6] = [
    "context size",
    "context length",
    "context_length",
    "context window",
    "n_ctx",
    "n_keep",
];
const MAX_REASON_CHARACTERS: usize = 200;
/// A reason that shares this many characters in a row with the question may be quoting it.
const QUOTE_CHARACTERS: usize = 16;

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

/// `input` is the text that the server was sent.
pub fn read(base_url: &str, status: StatusCode, body: &[u8], input: &str) -> Failure {
    let refusal = serde_json::from_slice::<Refusal>(body).ok();
    let message = refusal.as_ref().map_or("", Refusal::message);
    // A server that echoes the question has said nothing after the start of our tag.
    let own_words = message.split("<untrusted_data>").next().unwrap_or_default();
    if says_any(own_words, &CONTEXT_COMPLAINTS) || status == StatusCode::PAYLOAD_TOO_LARGE {
        return Failure::question_too_long();
    }
    let answered = match reason(own_words, input) {
        Some(reason) => format!("{base_url} answered {status}: {reason}"),
        None => format!("{base_url} answered {status}"),
    };
    match status.as_u16() {
        200..=299 => Failure::invalid_answer(format!("{answered}, which is no model's answer")),
        404 => Failure::misconfigured(
            format!("{base_url} has no such route or model"),
            CHECK_THE_SERVER,
        ),
        300..=399 | 401 | 403 => Failure::misconfigured(
            answered,
            "Set llm.baseUrl to a server that needs no key and does not redirect.",
        ),
        400 | 405 | 422 => Failure::misconfigured(
            answered,
            "The server and its model must be able to answer by a JSON schema. Its log says more.",
        ),
        _ => Failure::transient(answered),
    }
}

/// The start of the server's words, unless they quote review text, which must stay out of the log.
fn reason(words: &str, input: &str) -> Option<String> {
    let first_line = words.trim().lines().next()?;
    let characters: Vec<char> = first_line.chars().take(MAX_REASON_CHARACTERS).collect();
    let quotes_input = characters
        .windows(QUOTE_CHARACTERS)
        .any(|run| input.contains(&String::from_iter(run)));
    (!quotes_input).then(|| String::from_iter(characters))
}

#[cfg(test)]
mod tests {
    use proto::Code::*;

    use super::*;

    fn refused(status: u16, body: &str) -> proto::Error {
        let status = StatusCode::from_u16(status).unwrap();
        let input = "R: Salaries are never logged.";
        read("http://localhost", status, body.as_bytes(), input).into()
    }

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
                InvalidConfiguration,
            ),
            (404, r#"{"error":"model not found"}"#, InvalidConfiguration),
            (401, "", InvalidConfiguration),
            (307, "", InvalidConfiguration),
            (503, "Loading model", ProviderRequestFailed),
            (200, "<html>", ProviderResponseInvalid),
            (200, r#"{"choices":[]}"#, ProviderResponseInvalid),
        ] {
            assert_eq!(refused(status, body).code, expected, "{status} {body}");
        }
    }

    #[test]
    fn the_servers_reason_is_given_unless_it_quotes_the_question() {
        let given = refused(400, r#"{"error":"'type' must be a string"}"#);
        assert!(given.message.ends_with(": 'type' must be a string"));
        let quoting = refused(400, r#"{"error":"bad text near 'Salaries are never'"}"#);
        assert!(quoting.message.ends_with("400 Bad Request"));
    }
}
