//! The socket API: which function answers which call, and who may ask.

mod peer;
mod routes;

use std::sync::Arc;

use axum::{
    Router,
    extract::{ConnectInfo, DefaultBodyLimit, Request},
    middleware::{self, Next},
    response::Response,
};
use proto::{Code, Error, MAX_REQUEST_BYTES};
use tokio::net::UnixListener;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;

use self::{
    peer::Peer,
    routes::{Routes, refusal},
};
use crate::{
    Daemon, app, delivery, distill, doctor, maintenance, review, rules, schedule, setup, status,
    suggestions, sync,
};

pub async fn serve(daemon: Arc<Daemon>, listener: UnixListener) {
    let stopping = daemon.life.stopping.clone().cancelled_owned();
    let service = router(daemon).into_make_service_with_connect_info::<Peer>();
    if let Err(error) = axum::serve(listener, service)
        .with_graceful_shutdown(stopping)
        .await
    {
        tracing::error!("the server failed: {error}");
    }
}

fn router(daemon: Arc<Daemon>) -> Router {
    let agents = Routes::default()
        .in_memory(rules::serve::get_rules)
        .on_store(rules::search::search)
        .on_store(rules::detail::get_knowledge)
        .on_store(rules::stats::stats)
        .on_store(rules::outcomes::record)
        .on_store(rules::curate::update)
        .on_new_store(rules::curate::add)
        .on_store(distill::host::prepare)
        .on_store(distill::host::submit)
        .in_memory(delivery::deliver)
        .call(delivery::compacted)
        .long(sync::ingest_pr)
        .long(sync::sync_repo);
    let scripts = Routes::default()
        .call(app::hello)
        .call(app::hand_over)
        .call(app::stop)
        .call(schedule::set_paused)
        .call(status::status)
        .long(doctor::diagnose)
        .long(sync::run_sync)
        .call(sync::progress)
        .on_store(review::view::list)
        .on_store(review::view::show)
        .on_store(distill::queue::redistill)
        .long(|daemon, target, input| {
            distill::workers::distill(Arc::clone(&daemon.workers), target, input)
        })
        .call(|daemon, target, input| {
            distill::workers::progress(Arc::clone(&daemon.workers), target, input)
        })
        .on_store(distill::workers::preview)
        .on_store(distill::workers::transmissions)
        .long(|daemon, target, input| {
            distill::quality::evaluate(Arc::clone(&daemon.workers), target, input)
        })
        .on_store(suggestions::list)
        .on_store(rules::explain::explain)
        .on_store(review::view::export)
        .call(review::inbox::inbox)
        .call(review::inbox::show)
        .long(review::inbox::await_change)
        .on_store(maintenance::reindex)
        .on_store(maintenance::reconcile)
        .call(maintenance::locate)
        .call(maintenance::backup);
    let people = Routes::default()
        .call(review::decide::decide)
        .call(maintenance::forget)
        .call(review::judge::judge)
        .on_store(review::judge::undo)
        .long(setup::begin)
        .call(setup::save)
        .on_store(setup::reviewers)
        .call(setup::trust);

    let guards = ServiceBuilder::new()
        .layer(CatchPanicLayer::custom(|_| {
            refusal(Error::internal("the request ended in a panic"))
        }))
        .layer(middleware::from_fn(only_our_user))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES));
    Router::new()
        .merge(agents.0)
        .merge(scripts.0)
        .merge(
            people
                .0
                .route_layer(middleware::from_fn(only_at_a_terminal)),
        )
        .fallback(async || {
            refusal(
                Code::ProtocolMismatch
                    .because("the daemon has no such route")
                    .hint("If it is an older version, run `repo-knowledge ctl stop`."),
            )
        })
        .layer(guards)
        .with_state(daemon)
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

/// Against accidents. Any process of the user can open a terminal, or edit the rule's file.
async fn only_at_a_terminal(
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
    next: Next,
) -> Response {
    if !peer.has_terminal().await {
        return refusal(
            Code::CliTtyRequired
                .because("this is a person's decision, and the caller has no terminal")
                .hint("Run it in one."),
        );
    }
    next.run(request).await
}
