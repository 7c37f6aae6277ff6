//! Ollama's own protocol. Its OpenAI route cannot ask for more than the default context, which is
//! 4,096 tokens on most machines.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{CHECK_DEADLINE, DEADLINE, Message, Reply, Server, messages, schema};
use crate::adapters::providers::{EscapedPrompt, Failure, http};

/// What `/api/show` says about a model.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Model {
    remote_host: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    family: String,
}

impl Model {
    pub fn is_remote(&self) -> bool {
        !self.remote_host.is_empty()
    }

    /// Thinking counts against the answer's tokens. One family takes only a level of it.
    fn least_thinking(&self) -> Value {
        match self.details.family.as_str() {
            "gptoss" => json!("low"),
            _ => json!(false),
        }
    }
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: [Message<'a>; 2],
    format: &'a RawValue,
    stream: bool,
    think: Value,
    /// Whether to cut a prompt that is too long, rather than refuse it.
    truncate: bool,
    /// Whether to forget the start of the prompt when the answer needs the room.
    shift: bool,
    options: Options,
}

#[derive(Serialize)]
struct Options {
    num_ctx: usize,
    num_predict: u32,
    temperature: u8,
}

#[derive(Deserialize)]
struct Response {
    message: Said,
    done_reason: Option<String>,
    prompt_eval_count: Option<usize>,
}

#[derive(Deserialize)]
struct Said {
    content: String,
}

/// Whether the name alone makes Ollama forward a request: `gpt-oss:120b-cloud`, `glm-5:cloud`.
pub fn has_cloud_tag(model: &str) -> bool {
    model.rsplit_once(':').is_some_and(|(_, tag)| {
        let tag = tag.trim().to_lowercase();
        tag == "cloud" || (tag.ends_with("-cloud") && !tag.contains('/'))
    })
}

/// Whether the server is Ollama. One that does not answer is not taken for another.
pub async fn is_there(server: &Server<'_>) -> Result<bool, Failure> {
    let request = server.client.get(url(server, "version"));
    let response = http::send(request.timeout(CHECK_DEADLINE))
        .await
        .map_err(|why| server.no_response(why))?;
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    Ok(response.status.is_success() && body["version"].is_string())
}

pub async fn show(server: &Server<'_>) -> Result<Model, Failure> {
    let request = server
        .client
        .post(url(server, "show"))
        .json(&json!({"model": server.model}))
        .timeout(CHECK_DEADLINE);
    server.send(request, "").await
}

pub async fn chat(
    server: &Server<'_>,
    model: &Model,
    prompt: &EscapedPrompt,
    max_tokens: u32,
) -> Result<Reply, Failure> {
    let body = Request {
        model: server.model,
        messages: messages(prompt),
        format: schema(prompt)?,
        stream: false,
        think: model.least_thinking(),
        truncate: false,
        shift: false,
        options: Options {
            num_ctx: server.llm.context_tokens.as_usize(),
            num_predict: max_tokens,
            temperature: 0,
        },
    };
    let request = server.client.post(url(server, "chat")).json(&body);
    let response: Response = server
        .send(request.timeout(DEADLINE), &prompt.input)
        .await?;
    Ok(Reply {
        text: response.message.content,
        is_cut_short: response.done_reason.as_deref() == Some("length"),
        prompt_tokens: response.prompt_eval_count,
    })
}

fn url(server: &Server, route: &str) -> String {
    format!("{}/api/{route}", server.base_url().trim_end_matches("/v1"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cloud_tag_is_read_as_ollama_reads_it() {
        for (model, expected) in [
            ("gpt-oss:120b-cloud", true),
            ("glm-5:cloud", true),
            ("gpt-oss:20b:cloud", true),
            (" Qwen3:480B-Cloud ", true),
            ("qwen3: CLOUD", true),
            ("host:5000/team/model:cloud", true),
            ("host:5000/team/point-cloud", false),
            ("point-cloud", false),
            ("cloud:7b", false),
            ("model:cloudy", false),
        ] {
            assert_eq!(has_cloud_tag(model), expected, "{model}");
        }
    }
}
