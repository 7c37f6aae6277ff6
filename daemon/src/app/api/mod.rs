//! The socket API: which function answers which call, and who may ask.

mod features;
mod peer;
mod routes;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{ConnectInfo, DefaultBodyLimit, Request},
    middleware::{self, Next},
    response::Response,
};
use proto::{Code, Error, MAX_REQUEST_BYTES};
use tokio::net::UnixListener;
use tower::ServiceBuilder;
use tower_http::{catch_panic::CatchPanicLayer, timeout::RequestBodyTimeoutLayer};

pub use self::features::Features;
use self::{
    peer::Peer,
    routes::{Routes, refusal},
};
use super::{lifecycle, schedule, status};
use crate::{
    admin::{maintenance, setup},
    check,
    compat::distillation,
    delivery::{hooks, tools},
    inbox,
    learning::{self, import, sync},
    report, team,
};

/// A client that stalls in mid-request would otherwise keep the daemon from ever going idle.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Answers requests until the daemon stops.
pub async fn serve(features: Arc<Features>, listener: UnixListener) {
    let stopping = features.lifecycle.stopping.clone().cancelled_owned();
    let service = router(features).into_make_service_with_connect_info::<Peer>();
    let server = axum::serve(listener, service).with_graceful_shutdown(stopping);
    if let Err(error) = server.await {
        tracing::error!("the server failed: {error}");
    }
}

/// The handler of every call. Its input type gives the route and the audience.
fn routes() -> Routes {
    Routes::default()
        .on_store(tools::serve::get_rules)
        .on_store(tools::detail::search)
        .on_store(tools::detail::get_knowledge)
        .on_store(tools::stats::stats)
        .call(check::dismissal::record_outcome)
        .call(tools::curate::update)
        .call(tools::curate::add)
        .call(tools::scopes::check)
        .on_store(learning::agent::distill_reviews)
        .on_store(distillation::prepare)
        .on_store(distillation::submit)
        .call(hooks::deliver)
        .on_store(hooks::new_context)
        .call(check::turn::note)
        .call(check::turn::check)
        .long(check::command::check)
        .long(check::review::brief)
        .long(check::review::brief_agent)
        .long(sync::ingest_pr)
        .long(sync::sync_repo)
        .call(lifecycle::hello)
        .call(lifecycle::hand_over)
        .call(lifecycle::stop)
        .call(schedule::set_paused)
        .call(status::status)
        .long(status::diagnose)
        .long(sync::run_sync)
        .long(sync::run_ingest)
        .call(sync::progress)
        .on_store(inbox::list::list)
        .on_store(learning::queue::redistill)
        .long(learning::Distiller::distill)
        .call(learning::Distiller::progress)
        .on_store(learning::preview::preview)
        .on_store(learning::preview::transmissions)
        .long(learning::quality::evaluate)
        .long(tools::show::show)
        .long(team::export::plan)
        .long(import::import)
        .call(inbox::suggestions::list)
        .call(report::report)
        .call(inbox::list::inbox)
        .call(inbox::details::show)
        .call(inbox::reach::try_rule)
        .long(inbox::list::await_change)
        .on_store(maintenance::reindex)
        .on_store(maintenance::reconcile)
        .call(maintenance::locate)
        .call(maintenance::backup)
        .call(maintenance::forget)
        .call(inbox::judge::judge)
        .on_store(inbox::undo::undo)
        .long(setup::begin)
        .call(setup::save)
        .call(setup::find_providers)
        .on_store(setup::reviewers::people)
        .on_store(setup::reviewers::bots)
        .call(setup::reviewers::trust_people)
        .call(setup::reviewers::trust_bots)
}

fn router(features: Arc<Features>) -> Router {
    let guards = ServiceBuilder::new()
        .layer(CatchPanicLayer::custom(|_| {
            refusal(Error::internal("the request ended in a panic"))
        }))
        .layer(middleware::from_fn(only_our_user))
        .layer(RequestBodyTimeoutLayer::new(BODY_TIMEOUT))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES));
    routes()
        .into_router()
        .fallback(no_such_route)
        .layer(guards)
        .with_state(features)
}

async fn no_such_route() -> Response {
    refusal(
        Code::ProtocolMismatch
            .because("the daemon has no such route")
            .hint("If it is an older version, run `repo-knowledge ctl stop`."),
    )
}

async fn only_our_user(
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
    next: Next,
) -> Response {
    if !peer.is_our_user() {
        return refusal(
            Code::PeerRefused
                .because("this daemon belongs to another user")
                .hint("Use a REPO_KNOWLEDGE_HOME of your own."),
        );
    }
    if peer.is_our_child() {
        return refusal(Error::nested());
    }
    next.run(request).await
}
