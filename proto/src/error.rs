//! The one error type: a code for programs, a message for people, and the next step.

use std::{fmt, io, path::Path};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay, skip_serializing_none};

use crate::{
    calls::{MergeRequest, RuleDocument},
    ids::Hex,
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    SerializeDisplay,
    DeserializeFromStr,
    strum::Display,
    strum::EnumString,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Code {
    // Home and daemon
    ConfigInvalid,
    ConfigPathUnsafe,
    DaemonStartFailed,
    DaemonUnavailable,
    InternalError,
    InvalidRepositoryRegistry,
    LedgerDamaged,
    LedgerTooNew,
    LockTimeout,
    NestedCall,
    OutcomeUnknown,
    PeerRefused,
    ProtocolMismatch,
    RequestInvalid,
    RequestTooLarge,
    StorageFailed,

    // Finding the repository
    RepositoryNotFound,
    RepositoryUnresolved,
    WorkspaceMappingAmbiguous,
    WorkspaceNotFound,
    WorkspacePathUnsafe,

    // GitHub
    GhExecutionFailed,
    GhNotFound,
    GhNotLoggedIn,
    GhTimeout,
    GithubAccessDenied,
    GithubGraphqlError,
    GithubRateLimited,
    GithubResponseInvalid,
    GithubUnavailable,
    GithubUnreachable,
    PullRequestChanged,
    PullRequestNotFound,
    SyncPartialFailure,
    SyncSinceBeyondCheckpoint,

    // Rules
    IdempotencyConflict,
    InvalidAdminState,
    InvalidCursor,
    InvalidFilePath,
    InvalidKnowledgeState,
    InvalidStatsWindow,
    KnowledgeConflict,
    KnowledgeNotActive,
    KnowledgeNotFound,
    KnowledgeTooLarge,
    RecordOutcomeRequestInvalid,
    RevisionProposalChanged,
    RevisionProposalNotFound,
    RevisionProposalNotPending,
    ScopeInvalid,
    SearchQueryInvalid,
    StatsWindowRequired,
    StatsWindowTooLarge,

    // Distillation
    AuthenticationMissing,
    CandidateSetInvalid,
    DistillationContextChanged,
    DistillationSourceChanged,
    EvidenceCommentsInvalid,
    ExtractRequestInvalid,
    FinalizeRequestInvalid,
    IdempotencyKeyReused,
    InvalidConfiguration,
    InvalidLeaseToken,
    JobAlreadyFinalized,
    JobContextMismatch,
    JobNotFound,
    MergeCandidatesChanged,
    MergeDecisionsInvalid,
    PhaseAlreadyCommitted,
    ProviderRequestFailed,
    ProviderResponseInvalid,
    ProviderResponseTruncated,
    ProviderUsageLimit,
    ResumeRequired,
    SensitiveContentDetected,
    StaleLease,
    TransmissionNotAllowed,
    UnknownFinalizeToken,

    // Command line
    CliArgumentInvalid,
    CliCommandUnavailable,
    CliInputEnded,
    CliInterrupted,
    CliOperationFailed,
    CliTtyRequired,
    ReviewItemChanged,
    SetupDoctorFailed,
    SetupRepositoryMismatch,
    SetupSyncFailed,

    /// A code from a newer daemon.
    #[strum(default)]
    Other(String),
}

impl Code {
    /// Whether the caller can get past this by following the hint and calling again.
    pub fn is_retryable(&self) -> bool {
        use Code::*;
        matches!(
            self,
            DaemonUnavailable
                | DistillationContextChanged
                | DistillationSourceChanged
                | GhTimeout
                | GithubRateLimited
                | GithubUnavailable
                | GithubUnreachable
                | InvalidLeaseToken
                | KnowledgeConflict
                | LockTimeout
                | MergeCandidatesChanged
                | PullRequestChanged
                | ResumeRequired
                | StaleLease
                | UnknownFinalizeToken
        )
    }

    pub fn because(self, message: impl Into<String>) -> Error {
        Error {
            code: self,
            message: message.into(),
            hint: None,
            details: None,
        }
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// What to do next.
    pub hint: Option<String>,
    #[doc(hidden)]
    #[serde(default, with = "serde_with::As::<serde_with::DefaultOnError>")]
    pub details: Option<Box<Details>>,
}

/// What a caller needs to recover from some errors without another call.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Details {
    Conflict {
        current: Box<RuleDocument>,
        current_etag: Hex,
        current_revision: u32,
    },
    DecideAgain {
        retry: MergeRequest,
    },
    Sensitive {
        findings: Vec<crate::calls::Finding>,
    },
    Resolution {
        candidates: Vec<String>,
    },
}

#[doc(hidden)]
impl Error {
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    pub fn details(self, details: Details) -> Self {
        Self {
            details: Some(Box::new(details)),
            ..self
        }
    }

    /// For `map_err` on a file operation: `Error::io("read", path)`.
    pub fn io(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| {
            let hint = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    "Free some disk space and try again."
                }
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    "Give your user access to it, and check that its disk is writable."
                }
                _ => "Check that path, or run `repo-knowledge doctor`.",
            };
            Code::StorageFailed
                .because(format!("cannot {verb} {}: {error}", path.display()))
                .hint(hint)
        }
    }

    pub fn request_too_large() -> Self {
        Code::RequestTooLarge
            .because(format!(
                "the request is larger than {} MiB",
                crate::MAX_REQUEST_BYTES >> 20
            ))
            .hint("Send fewer paths or a shorter diff.")
    }

    pub fn wrong_status(rule: &crate::ids::KnowledgeId, status: crate::vocabulary::Status) -> Self {
        Code::InvalidAdminState
            .because(format!("{rule} is {status}"))
            .hint("`repo-knowledge review` shows what can be done with it.")
    }

    pub fn nested() -> Self {
        Code::NestedCall.because("a program that the daemon runs may not call back into it")
    }

    /// For a fault of this program rather than of its input.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Code::InternalError
            .because(cause.to_string())
            .hint("See `repo-knowledge logs`.")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)?;
        match &self.hint {
            Some(hint) if self.message.ends_with(['.', '?']) => write!(f, " {hint}"),
            Some(hint) => write!(f, ". {hint}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_from_a_newer_daemon_is_still_readable() {
        let text = r#"{"code":"BRAND_NEW","message":"no","hint":"Wait.","details":{"new":1}}"#;
        let error: Error = serde_json::from_str(text).unwrap();
        assert_eq!(error.to_string(), "BRAND_NEW: no. Wait.");
    }
}
