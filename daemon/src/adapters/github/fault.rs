//! The ways in which a request fails, and what a person can do about each.

use proto::{Code, Error, Time};

use super::wire::Field;

pub const TRY_LATER: &str = "Try again later; what was read so far is kept.";

/// Why something could not be read from GitHub, and the error to show for that.
#[derive(Debug, Clone)]
pub struct Failure {
    pub cause: Cause,
    pub error: Error,
}

/// What to do about a request that failed.
#[derive(Debug, Clone, PartialEq)]
pub enum Cause {
    /// The same request may work in a moment.
    Transient,
    /// A smaller request may work.
    TooHeavy,
    /// A smaller request may work, but finding out takes long.
    TimedOut,
    /// The server's schema is older than our query.
    UnknownField(Box<Field>),
    /// It is gone, or hidden from this account.
    NotFound,
    /// This request will not work, but others may.
    Rejected,
    /// The network may be back in a moment.
    Unreachable,
    /// Nothing may be sent until then, if GitHub said when.
    RateLimited(Option<Time>),
    LoggedOut,
    BadCertificate,
    /// Anything else that every request would meet.
    Broken,
}

impl Cause {
    pub fn with(self, error: Error) -> Failure {
        Failure { cause: self, error }
    }

    /// Whether no other request would work either.
    pub fn is_fatal(&self) -> bool {
        matches!(
            self,
            Self::Unreachable
                | Self::RateLimited(_)
                | Self::LoggedOut
                | Self::BadCertificate
                | Self::Broken
        )
    }

    /// Whether GitHub is there, but fails or takes too long.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Transient | Self::TooHeavy | Self::TimedOut)
    }
}

impl Failure {
    /// Says what it was that GitHub did not find.
    pub fn or_missing(self, error: Error) -> Self {
        match self.cause {
            Cause::NotFound => Cause::NotFound.with(error),
            _ => self,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Cause::Broken.with(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// Where `gh` takes its token for a host from.
#[derive(Debug, Clone, Copy)]
pub struct Login<'a> {
    pub host: &'a str,
    /// The variable in the daemon's environment that overrides the stored login, if one does.
    pub token_variable: Option<&'static str>,
}

impl Login<'_> {
    pub fn lost(self) -> Failure {
        let host = self.host;
        let error = match self.token_variable {
            Some(variable) => Code::GhNotLoggedIn
                .because(format!(
                    "{host} refuses the token in {variable}, which the daemon has from the program \
                     that started it"
                ))
                .hint(format!(
                    "Renew or unset {variable}, run `repo-knowledge ctl stop`, and try again."
                )),
            None => Code::GhNotLoggedIn
                .because(format!(
                    "gh is not logged in to {host}, or its login has expired"
                ))
                .hint(format!(
                    "Run `gh auth login --hostname {host}`. If your shell has a token instead, run \
                     `repo-knowledge ctl stop`, so that the daemon starts again with it."
                )),
        };
        Cause::LoggedOut.with(error)
    }
}

pub fn not_installed() -> Error {
    Code::GhNotFound
        .because("the GitHub CLI, gh, is not on the daemon's PATH")
        .hint(
            "Install it from https://cli.github.com and run `gh auth login`. If it is installed, \
             run `repo-knowledge ctl stop` and try again.",
        )
}

pub fn broken(cause: &str) -> Error {
    Code::GhExecutionFailed
        .because(format!("gh failed: {cause}"))
        .hint("Check that `gh api user` works.")
}

pub fn invalid(cause: &str) -> Error {
    Code::GithubResponseInvalid
        .because(format!("the answer from gh cannot be read: {cause}"))
        .hint("Check that `gh api user` prints plain JSON, and that no proxy rewrites it.")
}

pub fn unreachable(host: &str, cause: &str) -> Error {
    Code::GithubUnreachable
        .because(format!("cannot reach {host}: {cause}"))
        .hint("Check the network, VPN and proxy; stored rules are served meanwhile.")
}

pub fn unavailable(cause: String) -> Error {
    Code::GithubUnavailable.because(cause).hint(TRY_LATER)
}

pub fn denied(message: &str, single_sign_on_link: Option<&str>) -> Error {
    let error = Code::GithubAccessDenied.because(format!("GitHub refused access: {message}"));
    match single_sign_on_link {
        Some(link) => error.hint(format!(
            "Authorize gh for the organization's single sign-on at {link} and try again."
        )),
        None => error.hint(
            "Check with `gh auth status` that the account may read the repository. `gh auth \
             refresh` renews its single sign-on.",
        ),
    }
}

pub fn unknown_field(name: &str, of_type: &str) -> Failure {
    let error = Code::GithubGraphqlError
        .because(format!(
            "this GitHub server does not know `{of_type}.{name}`, without which reviews cannot be \
             read"
        ))
        .hint("Ask its administrator to upgrade it.");
    let (name, of_type) = (name.to_owned(), of_type.to_owned());
    Cause::UnknownField(Box::new(Field { name, of_type })).with(error)
}
