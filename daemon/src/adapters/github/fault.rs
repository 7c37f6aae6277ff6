//! The ways in which a request fails, and what a person can do about each.

use proto::{Code, Error, Time};

use super::wire::Field;

pub const TRY_LATER: &str = "Try again later; what was read so far is kept.";

/// What to do about a request that failed.
#[derive(Debug)]
pub enum Fault {
    /// The same request may work in a moment.
    Transient(Error),
    /// The network may be back in a moment. If it is not, no request will work.
    Unreachable(Error),
    /// A smaller request may work.
    TooHeavy(Error),
    /// A smaller request may work, but finding out takes long.
    TimedOut,
    /// Nothing may be sent until then, if GitHub said when.
    RateLimited(Option<Time>),
    /// The server's schema is older than our query.
    UnknownField(Field),
    NotFound,
    /// This request will not work, but others may.
    Rejected(Error),
    /// No request will work.
    Fatal(Failure),
}

impl Fault {
    pub fn fatal(cause: Cause, error: Error) -> Self {
        Self::Fatal(Failure { cause, error })
    }

    /// What is left of it when trying again has not helped.
    pub fn give_up(self, not_found: impl FnOnce() -> Error) -> Failure {
        let (cause, error) = match self {
            Self::Fatal(failure) => return failure,
            Self::Transient(error) | Self::TooHeavy(error) => (Cause::Outage, error),
            Self::TimedOut => {
                let error = Code::GhTimeout.because("gh gave no answer within 30 s");
                (Cause::Outage, error.hint(TRY_LATER))
            }
            Self::Unreachable(error) => (Cause::Unreachable, error),
            Self::RateLimited(_) => (
                Cause::RateLimit,
                Code::GithubRateLimited.because("GitHub's rate limit was reached"),
            ),
            Self::UnknownField(field) => (Cause::Other, too_old(&field)),
            Self::NotFound => (Cause::NotFound, not_found()),
            Self::Rejected(error) => (Cause::Other, error),
        };
        Failure { cause, error }
    }
}

/// Why something could not be read from GitHub, and the error to show for that.
#[derive(Debug, Clone)]
pub struct Failure {
    pub cause: Cause,
    pub error: Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    LoggedOut,
    Unreachable,
    /// GitHub is there, but fails or takes too long.
    Outage,
    RateLimit,
    /// It is gone, or hidden from this account.
    NotFound,
    Other,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let cause = Cause::Other;
        Self { cause, error }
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
    pub fn lost(self) -> Error {
        let host = self.host;
        match self.token_variable {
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
        }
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

pub fn too_old(field: &Field) -> Error {
    let Field { name, of_type } = field;
    Code::GithubGraphqlError
        .because(format!(
            "this GitHub server does not know `{of_type}.{name}`, without which reviews cannot be \
             read"
        ))
        .hint("Ask its administrator to upgrade it.")
}
