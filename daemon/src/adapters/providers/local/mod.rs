//! A model server on this machine: Ollama, or any that speaks OpenAI's protocol.
//!
//! Two things that such a server may do in silence are found out here. It may forward the text to
//! a service elsewhere, and it may cut a prompt to its context and answer about the rest.

mod ollama;
mod openai;
mod refusal;

use std::time::Duration;

use proto::Code;
use reqwest::{Client, RequestBuilder};
use rk_core::model::{config::Llm, consent::Consent};
use serde::{Serialize, de::DeserializeOwned};

pub use self::ollama::has_cloud_tag;
use super::{
    Answer, EscapedPrompt, Failure,
    http::{self, NoResponse},
};

/// A laptop's CPU is slow.
const DEADLINE: Duration = Duration::from_mins(10);
const CHECK_DEADLINE: Duration = Duration::from_secs(5);
/// Small models can repeat themselves without end.
const MAX_ANSWER_TOKENS: u32 = 4000;
/// How many words are added to a prompt to see whether the server has room for more.
const FILLER_WORDS: usize = 200;
const CHECK_THE_SERVER: &str = "Start the server, and check llm.baseUrl and llm.model.";

/// A server that is running, and a model of it that may get the text.
pub struct Server<'a> {
    client: Client,
    llm: &'a Llm,
    model: &'a str,
    /// `None` for any server but Ollama.
    ollama: Option<ollama::Model>,
}

#[derive(Serialize)]
#[serde(tag = "role", content = "content", rename_all = "lowercase")]
enum Message<'a> {
    System(&'a str),
    User(&'a str),
}

/// What a server answered, in either protocol.
struct Reply {
    text: String,
    is_cut_short: bool,
    prompt_tokens: Option<usize>,
}

impl<'a> Server<'a> {
    /// Asks the server about itself and the model. It gets no text but the model's name.
    pub async fn find(consent: &Consent, llm: &'a Llm) -> Result<Self, Failure> {
        let Some(model) = llm.model.as_deref() else {
            return Err(Failure::misconfigured(
                "llm.model is not set",
                "Set it in config.json, or run `repo-knowledge setup`.",
            ));
        };
        let mut server = Self {
            client: http::client_for(&llm.base_url.0)?,
            llm,
            model,
            ollama: None,
        };
        // Even a question about a model with such a tag is forwarded, so none is asked.
        if has_cloud_tag(model) && !consent.may_leave_machine() {
            return Err(server.would_forward());
        }
        let is_ollama = ollama::is_there(&server).await?;
        match ollama::show(&server).await {
            Ok(shown) if shown.is_remote() && !consent.may_leave_machine() => {
                return Err(server.would_forward());
            }
            Ok(shown) if is_ollama => server.ollama = Some(shown),
            Err(failure) if is_ollama => return Err(failure),
            _ => {}
        }
        Ok(server)
    }

    pub async fn ask(&self, prompt: &EscapedPrompt) -> Result<Answer, Failure> {
        let reply = self.chat(prompt, MAX_ANSWER_TOKENS).await?;
        if reply.is_cut_short {
            return Err(Failure::answer_too_long());
        }
        if let Some(tokens) = reply.prompt_tokens.filter(|tokens| *tokens > 0)
            && !self.has_room_after(prompt, tokens).await?
        {
            return Err(Failure::question_too_long());
        }
        Ok(Answer {
            json: without_thoughts(&reply.text).to_owned(),
            model: None,
        })
    }

    /// Whether the `tokens` that the server counted for `prompt` were all of it.
    ///
    /// Without the model's tokenizer, no count is evidently too low. But a server that cut the
    /// prompt cuts a longer one to the same size, so its count does not grow. Asking costs little,
    /// because servers cache the start of the last prompt. It sends nothing new, so it is neither
    /// recorded as a transmission nor counted as a call.
    async fn has_room_after(&self, prompt: &EscapedPrompt, tokens: usize) -> Result<bool, Failure> {
        let mut longer = prompt.clone();
        longer.input.push_str(&" end".repeat(FILLER_WORDS));
        let reply = self.chat(&longer, 1).await?;
        Ok(reply.prompt_tokens > Some(tokens + FILLER_WORDS / 2))
    }

    /// Whether the server says that it has the model. Some answer under any name.
    pub async fn lists_model(&self) -> Result<bool, Failure> {
        Ok(self.ollama.is_some() || openai::lists_model(self).await?)
    }

    async fn chat(&self, prompt: &EscapedPrompt, max_tokens: u32) -> Result<Reply, Failure> {
        match &self.ollama {
            Some(model) => ollama::chat(self, model, prompt, max_tokens).await,
            None => openai::chat(self, prompt, max_tokens).await,
        }
    }

    fn base_url(&self) -> &str {
        &self.llm.base_url.0
    }

    /// Sends a request that holds `input`, which no error may quote.
    async fn send<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
        input: &str,
    ) -> Result<T, Failure> {
        let response = match http::send(request).await {
            Ok(response) => response,
            // A smaller question is answered sooner.
            Err(NoResponse::TimedOut) if !input.is_empty() => return Err(Failure::too_slow()),
            Err(why) => return Err(self.no_response(why)),
        };
        // Some servers refuse with the status 200.
        match serde_json::from_slice(&response.body) {
            Ok(answer) if response.status.is_success() => Ok(answer),
            _ => Err(refusal::read(
                self.base_url(),
                response.status,
                &response.body,
                input,
            )),
        }
    }

    fn no_response(&self, why: NoResponse) -> Failure {
        let base_url = self.base_url();
        match why {
            NoResponse::Unreachable => {
                Failure::misconfigured(format!("nothing listens at {base_url}"), CHECK_THE_SERVER)
            }
            NoResponse::TooLong => Failure::answer_too_long(),
            why => Failure::transient(format!("{base_url} {why}")),
        }
    }

    fn would_forward(&self) -> Failure {
        let error = Code::TransmissionNotAllowed.because(format!(
            "{} is a cloud model: the server at {} would forward the text, and there is no \
             consent for this repository's text to leave the machine",
            self.model,
            self.base_url()
        ));
        Failure::Misconfigured(error.hint(
            "Set llm.model to a model that runs on this machine, or consent by setting \
             allowCloudTransmission to true for this repository under repoPolicies in config.json.",
        ))
    }
}

fn messages(prompt: &EscapedPrompt) -> [Message<'_>; 2] {
    [
        Message::System(&prompt.system),
        Message::User(&prompt.input),
    ]
}

fn schema(prompt: &EscapedPrompt) -> Result<&serde_json::value::RawValue, Failure> {
    serde_json::from_str(&prompt.schema)
        .map_err(|error| Failure::Transient(proto::Error::internal(error)))
}

/// A server that does not know a model's template leaves its thoughts in front of its answer.
fn without_thoughts(text: &str) -> &str {
    match text.split_once("</think>") {
        Some((_, answer)) if !text.trim_start().starts_with(['{', '`']) => answer,
        _ => text,
    }
}
