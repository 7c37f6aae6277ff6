//! The models that the daemon can call. Whether it may call them is decided by the gate.
//!
//! A call has three steps. [`Question::for_route`] escapes what that route would act on, a client
//! in [`cli`] or the server in [`local`] answers, and anything but an answer becomes a [`Failure`].

mod cli;
mod escape;
mod failure;
mod http;
pub mod jev;
mod local;
mod question;

use proto::{Code, Result, calls::Route};

use self::cli::Cli;
pub use self::{
    cli::Session,
    failure::{Failure, invalid},
    question::{EscapedPrompt, Question},
};
use crate::model::{config::Llm, consent::Consent};

/// What a model said.
#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    /// A JSON object with the keys that the schema requires. The caller checks their values, so
    /// that one bad entry need not cost the whole answer.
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
    question: &Question,
) -> Result<Answer, Failure> {
    let model = model_of(llm).map_err(Failure::Misconfigured)?;
    let route = consent.route();
    let prompt = question.for_route(route);
    let answer = match Cli::of(route) {
        Some(cli) => cli.ask(session, model, &prompt).await?,
        None => local::ask(&llm.base_url.0, model, &prompt).await?,
    };
    Ok(Answer {
        json: question.json_in(&answer.json)?.to_owned(),
        model: answer.model,
    })
}

/// Checks that a model is set and that a client has a subscription login.
///
/// [`ask`] does so too. A caller that checks first need not record a call that is never made.
pub async fn check_login(session: &Session, route: Route, llm: &Llm) -> Result<(), Failure> {
    model_of(llm).map_err(Failure::Misconfigured)?;
    match Cli::of(route) {
        Some(cli) => cli.check_login(session).await,
        None => Ok(()),
    }
}

/// Whether the route's client is installed and has a subscription login.
pub async fn is_logged_in(route: Route) -> bool {
    match Cli::of(route) {
        Some(cli) => cli.check_login(&Session::default()).await.is_ok(),
        None => false,
    }
}

/// Checks all that can be checked without asking the model.
pub async fn check(route: Route, llm: &Llm) -> Result<(), Failure> {
    check_login(&Session::default(), route, llm).await?;
    if route == Route::Local {
        local::check(&llm.base_url.0).await?;
    }
    Ok(())
}

/// The configured model, or the error that asks for one.
pub fn model_of(llm: &Llm) -> Result<&str> {
    llm.model.as_deref().ok_or_else(|| {
        Code::InvalidConfiguration
            .because("llm.model is not set")
            .hint("Set it in config.json, or run `repo-knowledge setup`.")
    })
}

/// Who gets the text, in words.
pub fn recipient(route: Route, llm: &Llm) -> String {
    let model = llm.model.as_deref().unwrap_or("no model set");
    match Cli::of(route) {
        Some(cli) => format!("{}, through the {route} CLI ({model})", cli.company()),
        None => format!("the server at {} ({model})", llm.base_url.0),
    }
}
