//! Starting, running and stopping the daemon.
//!
//! Start-up has four steps:
//!
//! 1. Take the home's lock, which makes this process its one daemon.
//! 2. Open the log and build the features. Stores are opened later, on first use.
//! 3. Listen on the socket and watch the rule folders.
//! 4. Tell the client that started us, if one did, that we are ready, and start the scheduler.
//!
//! If a step fails, that client is told why. Stopping goes the other way: the socket is removed,
//! open requests and writes get a moment to finish, and the stores are closed. The lock is held
//! until the process ends.

pub mod api;
mod instance;
pub mod lifecycle;
mod log;
mod restore;
pub mod schedule;
pub mod status;
mod wiring;

use std::{io::Write, process::ExitCode, sync::Arc, time::Duration};

use proto::{Error, Home, Result, StartReport, VERSION, calls::Launch};
use tokio::signal::unix::{SignalKind, signal};

pub use self::restore::restore;
use self::{api::Features, instance::Instance, schedule::Jobs};
use crate::repos;

/// How long open requests, and then running writes, get to finish when the daemon stops.
const GRACE: Duration = Duration::from_secs(3);
/// Each thread that indexes has a cache of words and a connection, and more would gain little.
const MAX_INDEXING_THREADS: usize = 4;
/// A thread holds on to memory that it has freed, so it should not last until the next upkeep.
const THREAD_KEEP_ALIVE: Duration = Duration::from_secs(2);
/// Service managers restart the daemon after this exit code (`EX_TEMPFAIL`), and not after zero.
const RESTART_EXIT_CODE: u8 = 75;

/// Runs the daemon of `home` until it is stopped.
pub fn run(home: Home, launch: Launch) -> Result<ExitCode> {
    if launch == Launch::OnDemand {
        instance::leave_parent();
    }
    let outcome = claim_and_run(&home, launch);
    if let Err(error) = &outcome {
        tracing::error!("{error}");
        report_start(launch, &StartReport::Failed(error.clone()));
    }
    outcome
}

fn claim_and_run(home: &Home, launch: Launch) -> Result<ExitCode> {
    let Some(mut instance) = Instance::claim(home, launch)? else {
        if launch != Launch::OnDemand {
            return Err(instance::already_running());
        }
        report_start(launch, &StartReport::AlreadyRunning);
        return Ok(ExitCode::SUCCESS);
    };
    log::start(home, launch == Launch::Foreground)?;
    instance::raise_open_file_limit();
    // Holding a client's directory would keep its disk from being unmounted.
    std::env::set_current_dir("/").map_err(Error::internal)?;
    let features = match wiring::build(home, launch) {
        Ok(features) => Arc::new(features),
        Err(error) => {
            instance.refuse_waiting(&error);
            return Err(error);
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores.min(MAX_INDEXING_THREADS));
    // A program that embeds the daemon may have built the pool already.
    let _ = pool.build_global();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_keep_alive(THREAD_KEEP_ALIVE)
        .enable_all()
        .build()
        .map_err(Error::internal)?;
    let served = runtime.block_on(serve(home, &features, &mut instance));

    // This cancels the tasks, which kills their child processes, and lets a running write finish.
    runtime.shutdown_timeout(GRACE);
    for store in features.repos.open_stores() {
        store.close();
    }
    tracing::info!("stopped");
    instance.release_at_exit();
    served?;
    if features.lifecycle.wants_restart() {
        return Ok(ExitCode::from(RESTART_EXIT_CODE));
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve(home: &Home, features: &Arc<Features>, instance: &mut Instance) -> Result<()> {
    let lifecycle = &features.lifecycle;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::internal)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::internal)?;
    let server = tokio::spawn(api::serve(Arc::clone(features), instance.listen()?));
    repos::watch::start(Arc::clone(&features.repos));
    tracing::info!("version {VERSION} is listening ({})", lifecycle.launch);
    report_start(lifecycle.launch, &StartReport::Ready);
    let mut jobs = Jobs::start(Arc::clone(&features.scheduler)).await?;

    while !lifecycle.stopping.is_cancelled() {
        tokio::select! {
            () = lifecycle.stopping.cancelled() => {}
            _ = terminate.recv() => lifecycle.stop("SIGTERM"),
            _ = interrupt.recv() => lifecycle.stop("SIGINT"),
            second = jobs.next_second() => {
                second?;
                stop_if_unneeded(home, features, instance);
            }
        }
    }
    instance.stop_listening();
    let _ = tokio::time::timeout(GRACE, server).await;
    Ok(())
}

fn stop_if_unneeded(home: &Home, features: &Features, instance: &Instance) {
    let lifecycle = &features.lifecycle;
    if !instance.is_reachable() || features.repos.folder_was_replaced() {
        let reason = "the home, its stores' folder or the socket is gone";
        if home.root().exists() {
            lifecycle.restart(reason);
        } else {
            lifecycle.stop(reason);
        }
    } else if lifecycle.is_idle() && !features.scheduler.has_work() {
        lifecycle.stop("nobody has needed the daemon for 30 minutes");
    }
}

/// Tells the client that started us how the start went.
fn report_start(launch: Launch, report: &StartReport) {
    if launch == Launch::OnDemand {
        let line = serde_json::to_string(report).unwrap_or_default();
        // The client may be gone already.
        let _ = writeln!(std::io::stdout(), "{line}");
    }
}
