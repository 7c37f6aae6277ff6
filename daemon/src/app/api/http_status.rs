//! The HTTP status of each error code.

use axum::http::StatusCode;
use proto::Code::{self, *};

/// A code that is not named here is the daemon's own failure.
pub fn of(code: &Code) -> StatusCode {
    match code {
        RequestInvalid
        | CliArgumentInvalid
        | InvalidCursor
        | InvalidFilePath
        | InvalidStatsWindow
        | RecordOutcomeRequestInvalid
        | ScopeInvalid
        | SearchQueryInvalid
        | StatsWindowRequired
        | StatsWindowTooLarge
        | CandidateSetInvalid
        | EvidenceCommentsInvalid
        | ExtractRequestInvalid
        | FinalizeRequestInvalid
        | MergeDecisionsInvalid
        | RepositoryUnresolved => StatusCode::BAD_REQUEST,

        PeerRefused
        | NestedCall
        | CliTtyRequired
        | WorkspacePathUnsafe
        | TransmissionNotAllowed => StatusCode::FORBIDDEN,

        ProtocolMismatch
        | RepositoryNotFound
        | WorkspaceNotFound
        | PullRequestNotFound
        | KnowledgeNotFound
        | RevisionProposalNotFound
        | JobNotFound
        | UnknownFinalizeToken => StatusCode::NOT_FOUND,

        WorkspaceMappingAmbiguous
        | PullRequestChanged
        | SyncSinceBeyondCheckpoint
        | IdempotencyConflict
        | InvalidAdminState
        | InvalidKnowledgeState
        | KnowledgeConflict
        | KnowledgeNotActive
        | RevisionProposalChanged
        | RevisionProposalNotPending
        | DistillationContextChanged
        | DistillationSourceChanged
        | IdempotencyKeyReused
        | InvalidLeaseToken
        | JobAlreadyFinalized
        | JobContextMismatch
        | MergeCandidatesChanged
        | PhaseAlreadyCommitted
        | ResumeRequired
        | StaleLease
        | ReviewItemChanged
        | SetupRepositoryMismatch => StatusCode::CONFLICT,

        RequestTooLarge | KnowledgeTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        SensitiveContentDetected => StatusCode::UNPROCESSABLE_ENTITY,
        GithubRateLimited | ProviderUsageLimit => StatusCode::TOO_MANY_REQUESTS,

        GhExecutionFailed
        | GhNotFound
        | GhNotLoggedIn
        | GithubAccessDenied
        | GithubGraphqlError
        | GithubResponseInvalid
        | GithubUnavailable
        | GithubUnreachable
        | SyncPartialFailure
        | AuthenticationMissing
        | ProviderRequestFailed
        | ProviderResponseInvalid
        | ProviderResponseTruncated => StatusCode::BAD_GATEWAY,

        DaemonUnavailable | LockTimeout | ConfigInvalid | InvalidConfiguration => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        GhTimeout => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_says_whose_failure_it_is() {
        let cases = [
            (RequestInvalid, 400),
            (CliTtyRequired, 403),
            (KnowledgeNotFound, 404),
            (KnowledgeConflict, 409),
            (RequestTooLarge, 413),
            (GithubRateLimited, 429),
            (LedgerDamaged, 500),
            (GithubUnavailable, 502),
            (DaemonUnavailable, 503),
            (GhTimeout, 504),
        ];
        for (code, status) in cases {
            assert_eq!(of(&code).as_u16(), status, "{code}");
        }
    }
}
