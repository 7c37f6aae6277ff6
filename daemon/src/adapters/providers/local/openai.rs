//! OpenAI's chat protocol, as llama.cpp, LM Studio and vLLM speak it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use serde_with::skip_serializing_none;

use super::{CHECK_DEADLINE, DEADLINE, Message, Reply, Server, messages, schema};
use crate::adapters::providers::{EscapedPrompt, Failure};

#[skip_serializing_none]
#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: [Message<'a>; 2],
    response_format: ResponseFormat<'a>,
    temperature: u8,
    max_tokens: Option<u32>,
    /// Thinking counts against the answer's tokens. Servers differ in which switch they heed.
    reasoning_effort: Option<&'a str>,
    chat_template_kwargs: Value,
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
    choices: [Choice; 1],
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    message: Said,
    finish_reason: Option<String>,
}

/// LM Studio files a thinking model's JSON under its reasoning, and leaves the content empty.
#[derive(Deserialize)]
struct Said {
    content: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
}

#[derive(Deserialize)]
struct Usage {
    prompt_tokens: Option<usize>,
}

#[derive(Deserialize)]
struct Models {
    data: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
    owned_by: Option<String>,
}

pub async fn chat(
    server: &Server<'_>,
    prompt: &EscapedPrompt,
    max_tokens: u32,
) -> Result<Reply, Failure> {
    let mut body = Request {
        model: server.model,
        messages: messages(prompt),
        response_format: ResponseFormat::JsonSchema {
            name: "answer",
            strict: true,
            schema: schema(prompt)?,
        },
        temperature: 0,
        max_tokens: Some(max_tokens),
        reasoning_effort: Some("none"),
        chat_template_kwargs: json!({"enable_thinking": false}),
    };
    let url = format!("{}/chat/completions", server.base_url());
    loop {
        let request = server.client.post(&url).json(&body).timeout(DEADLINE);
        match server.send::<Completion>(request, &prompt.input).await {
            Ok(completion) => return Ok(completion.into()),
            // vLLM wants room for the longest answer allowed. With no limit, it allows what fits.
            Err(Failure::QuestionTooLong(_)) if body.max_tokens.is_some() => body.max_tokens = None,
            // Older servers refuse this level of reasoning.
            Err(Failure::Misconfigured(_)) if body.reasoning_effort.is_some() => {
                body.reasoning_effort = None;
            }
            Err(failure) => return Err(failure),
        }
    }
}

pub async fn lists_model(server: &Server<'_>) -> Result<bool, Failure> {
    let request = server.client.get(format!("{}/models", server.base_url()));
    let models: Models = server.send(request.timeout(CHECK_DEADLINE), "").await?;
    Ok(match &models.data[..] {
        // With one model, llama.cpp does not look at the name.
        [only] if only.owned_by.as_deref() == Some("llamacpp") => true,
        all => all.iter().any(|listed| listed.id == server.model),
    })
}

impl From<Completion> for Reply {
    fn from(completion: Completion) -> Self {
        let [
            Choice {
                message,
                finish_reason,
            },
        ] = completion.choices;
        let texts = [
            message.content,
            message.reasoning_content,
            message.reasoning,
        ];
        let text = texts
            .into_iter()
            .flatten()
            .find(|text| !text.trim().is_empty());
        Self {
            text: text.unwrap_or_default(),
            is_cut_short: finish_reason.as_deref() == Some("length"),
            prompt_tokens: completion.usage.and_then(|usage| usage.prompt_tokens),
        }
    }
}
