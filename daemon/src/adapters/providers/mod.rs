//! The models that the daemon can call. Whether it may call them is decided by the gate.
//!
//! A call has three steps. [`EscapedPrompt::new`] escapes what that route would act on, a client
//! in [`cli`] or the server in [`local`] answers, and anything but an answer becomes a [`Failure`].

mod cli;
mod escape;
mod failure;
mod http;
pub mod jev;
mod local;
mod prompt;

use proto::calls::Route;
use rk_core::learning::Prompt;
use rk_core::model::{config::Llm, consent::Consent};

use self::{cli::Cli, local::Server};
pub use self::{
    cli::Session,
    failure::{Failure, invalid},
    prompt::EscapedPrompt,
};

/// What a model said.
#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    /// It should be a JSON object, perhaps in a fence or a sentence. The caller reads it entry by
    /// entry, so that one bad entry need not cost the whole answer.
    pub json: String,
    /// The model that answered, if the provider says.
    pub model: Option<String>,
}

/// Asks the configured model. A client is asked only once `session` has seen a subscription login.
///
/// Dropping the future ends the client's process or the HTTP request.
pub async fn ask(
    session: &Session,
    consent: &Consent,
    llm: &Llm,
    prompt: &Prompt,
) -> Result<Answer, Failure> {
    let prompt = EscapedPrompt::new(prompt, consent.route());
    match Cli::of(consent.route()) {
        Some(cli) => cli.ask(session, llm.model.as_deref(), &prompt).await,
        None => Server::find(consent, llm).await?.ask(&prompt).await,
    }
}

/// Checks that a client has a subscription login, or that the local server is running and would
/// send the text nowhere that `consent` forbids.
///
/// [`ask`] does so too. A caller that checks first need not record a call that is never made.
pub async fn check_ready(session: &Session, consent: &Consent, llm: &Llm) -> Result<(), Failure> {
    match Cli::of(consent.route()) {
        Some(cli) => cli.check_login(session).await,
        None => Server::find(consent, llm).await.map(drop),
    }
}

/// Whether the route's client is installed and has a subscription login.
pub async fn is_logged_in(route: Route) -> bool {
    match Cli::of(route) {
        Some(cli) => cli.check_login(&Session::default()).await.is_ok(),
        None => false,
    }
}

/// What is known of the configured model without asking it.
#[derive(Debug, Clone, Copy)]
pub enum Readiness {
    Ready,
    /// The local server does not list it, though some servers answer under any name.
    Unlisted,
}

/// Checks all that can be checked without asking the model.
pub async fn check(consent: &Consent, llm: &Llm) -> Result<Readiness, Failure> {
    match Cli::of(consent.route()) {
        Some(cli) => cli.check_login(&Session::default()).await?,
        None if Server::find(consent, llm).await?.lists_model().await? => {}
        None => return Ok(Readiness::Unlisted),
    }
    Ok(Readiness::Ready)
}

/// Who gets the text, in words.
pub fn recipient(route: Route, llm: &Llm) -> String {
    let base_url = &llm.base_url.0;
    match (Cli::of(route), llm.model.as_deref()) {
        (Some(cli), model) => {
            let model = model.unwrap_or("its default model");
            format!("{}, through the {route} CLI ({model})", cli.company())
        }
        (None, Some(model)) if local::has_cloud_tag(model) => {
            format!("Ollama's cloud, through the server at {base_url} ({model})")
        }
        (None, model) => format!(
            "the server at {base_url} ({})",
            model.unwrap_or("no model set")
        ),
    }
}
