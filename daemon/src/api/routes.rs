//! Turning plain functions into routes. A function's input type names its route.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{self, FromRequest, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use proto::{
    Code, Error, Result,
    calls::{Call, Request, Target},
};

use crate::{
    Daemon,
    os::{blocking, failpoints},
    repos::Repo,
    sync,
};

/// A client that stalls in mid-request would otherwise keep the daemon from ever going idle.
const BODY_DEADLINE: Duration = Duration::from_secs(30);

type OnRepo<C> = fn(&Repo, C) -> Result<<C as Call>::Answer>;

#[derive(Default)]
pub struct Routes(pub Router<Arc<Daemon>>);

impl Routes {
    pub fn call<C: Call, F>(
        self,
        answer: impl Fn(Arc<Daemon>, Target, C) -> F + Copy + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<C::Answer>> + Send,
    {
        let handler = move |State(daemon): State<Arc<Daemon>>, request: extract::Request| async move {
            let _busy = daemon.life.busy();
            let Request { target, input } = match parse(request).await {
                Ok(request) => request,
                Err(error) => return refusal(error),
            };
            failpoints::panic_point();
            answer(Arc::clone(&daemon), target, input)
                .await
                .map_or_else(refusal, |answer| Json(answer).into_response())
        };
        Self(self.0.route(C::ROUTE, post(handler)))
    }

    /// For a call that may outlast the daemon's will to stop. It gets an error, not a closed
    /// connection, which the client would answer by starting a new daemon.
    pub fn long<C: Call, F>(
        self,
        answer: impl Fn(Arc<Daemon>, Target, C) -> F + Copy + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<C::Answer>> + Send,
    {
        self.call(move |daemon: Arc<Daemon>, target, input| async move {
            let stopping = daemon.life.stopping.clone();
            stopping
                .run_until_cancelled(answer(daemon, target, input))
                .await
                .unwrap_or_else(|| {
                    Err(Code::DaemonUnavailable
                        .because("the daemon was stopped")
                        .hint("Try again; what was done so far is kept."))
                })
        })
    }

    /// For a read so quick that handing it to another thread would cost more than the read.
    pub fn in_memory<C: Call>(self, answer: OnRepo<C>) -> Self {
        self.call(move |daemon: Arc<Daemon>, target, input| async move {
            answer(&daemon.repo(target).await?, input)
        })
    }

    pub fn on_store<C: Call>(self, answer: OnRepo<C>) -> Self {
        self.call(move |daemon: Arc<Daemon>, target, input| async move {
            let repo = daemon.repo(target).await?;
            blocking(move || answer(&repo, input)).await
        })
    }

    /// Also for a repository that has no store yet, whose identity GitHub is then asked for.
    pub fn on_new_store<C: Call>(self, answer: OnRepo<C>) -> Self {
        self.call(move |daemon: Arc<Daemon>, target, input| async move {
            let repo = sync::registered(&daemon, daemon.repo(target).await?).await?;
            blocking(move || answer(&repo, input)).await
        })
    }
}

async fn parse<C: Call>(request: extract::Request) -> Result<Request<C>> {
    let invalid = |cause: String| {
        Code::RequestInvalid
            .because(cause)
            .hint("See docs/socket-api.md.")
    };
    let body = tokio::time::timeout(BODY_DEADLINE, Bytes::from_request(request, &())).await;
    let body = body
        .map_err(|_| invalid("the request's body did not arrive".to_owned()))?
        .map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Error::request_too_large(),
            _ => invalid(rejection.body_text()),
        })?;
    serde_json::from_slice(&body).map_err(|error| invalid(error.to_string()))
}

pub fn refusal(error: Error) -> Response {
    let status = match error.code {
        Code::PeerRefused | Code::CliTtyRequired => StatusCode::FORBIDDEN,
        Code::ProtocolMismatch => StatusCode::NOT_FOUND,
        Code::RequestTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::InternalError | Code::StorageFailed | Code::LedgerDamaged => {
            tracing::error!("{error}");
            StatusCode::INTERNAL_SERVER_ERROR
        }
        _ => StatusCode::BAD_REQUEST,
    };
    (status, Json(error)).into_response()
}
