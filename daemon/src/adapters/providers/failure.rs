//! The ways in which a call can fail, sorted by what the caller should do next.
//!
//! A provider's own output can echo the review text, so no error quotes it unchecked.

use std::fmt::Display;

use proto::{Code, Error, Time};

/// Why a call gave no answer. Each kind carries the error to show.
#[derive(Debug, Clone)]
pub enum Failure {
    /// The client has no subscription login. No call can work until a person logs in.
    LoggedOut(Error),
    /// The provider refuses calls for now. `until` is when that ends, if it says.
    UsageLimit { until: Option<Time>, error: Error },
    /// The program, the server or the model is missing. No call can work until a person mends it.
    Misconfigured(Error),
    /// The model answered, but not in the shape that was asked for. Asking again may help.
    InvalidAnswer(Error),
    /// The question does not fit the model's context. A smaller one may.
    QuestionTooLong(Error),
    /// The answer took too many tokens, or too much time. A smaller question may help.
    AnswerTooLong(Error),
    /// Anything else. The same question may work later.
    Transient(Error),
}

impl Failure {
    pub fn error(&self) -> &Error {
        match self {
            Self::LoggedOut(error)
            | Self::UsageLimit { error, .. }
            | Self::Misconfigured(error)
            | Self::InvalidAnswer(error)
            | Self::QuestionTooLong(error)
            | Self::AnswerTooLong(error)
            | Self::Transient(error) => error,
        }
    }

    pub(super) fn usage_limit(provider: impl Display, until: Option<Time>) -> Self {
        let message = match &until {
            Some(time) => format!("{provider} has reached its usage limit until {time}"),
            None => format!("{provider} has reached a usage or rate limit"),
        };
        let error = Code::ProviderUsageLimit
            .because(message)
            .hint("Nothing is lost. Wait for the limit to end, or choose another provider.");
        Self::UsageLimit { until, error }
    }

    pub(super) fn misconfigured(message: impl Into<String>, hint: &str) -> Self {
        Self::Misconfigured(Code::InvalidConfiguration.because(message).hint(hint))
    }

    pub(super) fn invalid_answer(message: impl Into<String>) -> Self {
        Self::InvalidAnswer(invalid(message))
    }

    pub(super) fn answer_too_long() -> Self {
        let error = Code::ProviderResponseTruncated.because("the model's answer was cut short");
        Self::AnswerTooLong(error.hint("If this keeps happening, try another model."))
    }

    pub(super) fn too_slow() -> Self {
        let error = Code::ProviderRequestFailed.because("the model gave no answer in time");
        Self::AnswerTooLong(error.hint("Lower llm.contextTokens, or try a smaller model."))
    }

    pub(super) fn question_too_long() -> Self {
        let error = Code::ProviderResponseTruncated
            .because("the question does not fit the model's context")
            .hint(
                "Load a local model with a context of 8,192 tokens or more, \
                 and set llm.contextTokens to that size.",
            );
        Self::QuestionTooLong(error)
    }

    pub(super) fn transient(message: impl Into<String>) -> Self {
        let error = Code::ProviderRequestFailed.because(message);
        Self::Transient(error.hint("Try again later; `repo-knowledge doctor` checks the provider."))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error().clone()
    }
}

/// The error for an answer that does not fit its question.
pub fn invalid(message: impl Into<String>) -> Error {
    Code::ProviderResponseInvalid
        .because(message)
        .hint("If this keeps happening, try another model.")
}
