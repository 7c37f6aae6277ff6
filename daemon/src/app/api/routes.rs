//! Turning plain functions into routes. A function's input type names its route.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{self, ConnectInfo, FromRequest, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use proto::{
    Code, Error, Result,
    calls::{Call, Endpoint, Request, Target},
};
use tokio::task::block_in_place;

use super::{
    features::{Feature, Features},
    peer::Peer,
};
use crate::{adapters::os::failpoints, repos::Repo};

/// A handler that needs only the repository. It may block.
type OnRepo<C> = fn(&Repo, C) -> Result<<C as Call>::Answer>;

#[derive(Default)]
pub struct Routes(Router<Arc<Features>>);

impl Routes {
    /// Adds an async handler, which is given the feature that its first parameter names. It must
    /// leave the disk and long computations to other threads.
    pub fn call<H: Feature, C: Call, F>(self, handler: fn(Arc<H>, Target, C) -> F) -> Self
    where
        F: Future<Output = Result<C::Answer>> + Send + 'static,
    {
        self.route(move |features, target, input| async move {
            Ok(reply(handler(H::of(&features), target, input).await?))
        })
    }

    /// Adds an async handler that may still run when the daemon stops. Its caller then gets an
    /// error, because a client answers a closed connection by starting a new daemon.
    pub fn long<H: Feature, C: Call, F>(self, handler: fn(Arc<H>, Target, C) -> F) -> Self
    where
        F: Future<Output = Result<C::Answer>> + Send + 'static,
    {
        self.route(move |features, target, input| async move {
            let work = handler(H::of(&features), target, input);
            match features.lifecycle.stopping.run_until_cancelled(work).await {
                Some(answer) => Ok(reply(answer?)),
                None => Err(Code::DaemonUnavailable
                    .because("the daemon was stopped")
                    .hint("Try again; what was done so far is kept.")),
            }
        })
    }

    /// Adds a handler that may block. It stays on the thread of its request, which hands its other
    /// tasks over, because waking another thread and being woken by it take as long as most answers.
    pub fn on_store<C: Call>(self, handler: OnRepo<C>) -> Self {
        self.route(move |features, target, input| async move {
            let repo = features.repos.find(target).await?;
            block_in_place(|| {
                failpoints::hold_point();
                Ok(reply(handler(&repo, input)?))
            })
        })
    }

    /// Every route is added here, so none can miss the guard that its audience calls for.
    fn route<C: Call, F>(
        self,
        respond: impl Fn(Arc<Features>, Target, C) -> F + Copy + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Response>> + Send,
    {
        let handler = move |State(features): State<Arc<Features>>,
                            ConnectInfo(peer): ConnectInfo<Peer>,
                            request: extract::Request| async move {
            let _open = features.lifecycle.open_request();
            let response = async {
                check_audience(C::ENDPOINT, peer).await?;
                let Request { target, input } = parse::<C>(request).await?.with_complete_target();
                failpoints::panic_point();
                respond(Arc::clone(&features), target, input).await
            };
            response.await.unwrap_or_else(refusal)
        };
        Self(self.0.route(C::ENDPOINT.route, post(handler)))
    }

    pub fn into_router(self) -> Router<Arc<Features>> {
        self.0
    }
}

/// This prevents accidents only: any process of the user can open a terminal or edit a rule's file.
async fn check_audience(endpoint: Endpoint, peer: Peer) -> Result<()> {
    if endpoint.is_for_person() && !peer.has_terminal().await {
        return Err(Code::CliTtyRequired
            .because("this is a person's decision, and the caller has no terminal")
            .hint("Run it in one."));
    }
    Ok(())
}

async fn parse<C: Call>(request: extract::Request) -> Result<Request<C>> {
    let invalid = |cause: String| {
        Code::RequestInvalid
            .because(cause)
            .hint("See docs/socket-api.md.")
    };
    match Bytes::from_request(request, &()).await {
        Ok(body) => serde_json::from_slice(&body).map_err(|error| invalid(error.to_string())),
        Err(rejection) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Error::request_too_large())
        }
        Err(rejection) => Err(invalid(rejection.body_text())),
    }
}

fn reply(answer: impl serde::Serialize) -> Response {
    Json(answer).into_response()
}

/// The response for an error.
pub fn refusal(error: Error) -> Response {
    let mut status = StatusCode::BAD_REQUEST;
    if matches!(
        error.code,
        Code::InternalError | Code::StorageFailed | Code::LedgerDamaged
    ) {
        tracing::error!("{error}");
        status = StatusCode::INTERNAL_SERVER_ERROR;
    }
    (status, Json(error)).into_response()
}
