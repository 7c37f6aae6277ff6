//! Starting, living and stopping.

mod instance;
mod log;

use std::{
    io::Write,
    path::PathBuf,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use proto::{
    Error, Home, PROTOCOL, Result, StartReport, Time, VERSION,
    calls::{Done, Greeting, HandOver, HandOverAnswer, Hello, Launch, Stop, Target, is_newer},
};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use self::instance::Instance;
use crate::{Daemon, api, os::files::Stamp, repos, schedule};

const IDLE_EXIT: Duration = Duration::from_mins(30);
const HOUSEKEEPING: Duration = Duration::from_secs(1);
const GRACE: Duration = Duration::from_secs(3);
/// `EX_TEMPFAIL`: service managers restart after this, and not after `ctl stop`'s zero.
const RESTART_ME: u8 = 75;

pub struct Life {
    pub launch: Launch,
    pub started_at: Time,
    pub stopping: CancellationToken,
    wants_restart: AtomicBool,
    /// This program's file as it was at the start.
    program: Option<(PathBuf, Option<Stamp>)>,
    open_requests: AtomicUsize,
    last_active: AtomicI64,
}

/// Keeps the daemon from counting as idle while it lives.
pub struct Busy<'a>(&'a Life);

impl Life {
    fn new(launch: Launch) -> Self {
        let started_at = Time::now();
        Self {
            launch,
            stopping: CancellationToken::new(),
            wants_restart: AtomicBool::new(false),
            program: instance::program_path().map(|path| (path.clone(), Stamp::followed(&path))),
            open_requests: AtomicUsize::new(0),
            last_active: AtomicI64::new(started_at.millis()),
            started_at,
        }
    }

    pub fn busy(&self) -> Busy<'_> {
        self.open_requests.fetch_add(1, Relaxed);
        Busy(self)
    }

    fn has_idled_out(&self) -> bool {
        self.launch == Launch::OnDemand
            && self.open_requests.load(Relaxed) == 0
            && Time::now().since(&Time::from_millis(self.last_active.load(Relaxed))) > IDLE_EXIT
    }

    fn stop(&self, why: &str) {
        tracing::info!("stopping: {why}");
        self.stopping.cancel();
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0
            .last_active
            .store(jiff::Timestamp::now().as_millisecond(), Relaxed);
        self.0.open_requests.fetch_sub(1, Relaxed);
    }
}

/// Runs the daemon of `home` until it is stopped.
pub fn run(home: Home, launch: Launch) -> Result<ExitCode> {
    if launch == Launch::OnDemand {
        instance::leave_parent();
    }
    let report = |report: StartReport| {
        if launch == Launch::OnDemand {
            // Whoever started us may be gone already.
            let _ = writeln!(
                std::io::stdout(),
                "{}",
                serde_json::to_string(&report).unwrap_or_default()
            );
        }
    };
    let outcome = Instance::claim(&home, launch).and_then(|instance| match instance {
        Some(instance) => live(home, launch, instance, || report(StartReport::Ready)),
        None if launch == Launch::OnDemand => {
            report(StartReport::AlreadyRunning);
            Ok(ExitCode::SUCCESS)
        }
        None => Err(instance::already_running()),
    });
    outcome.inspect_err(|error| {
        tracing::error!("{error}");
        report(StartReport::Failed(error.clone()));
    })
}

fn live(
    home: Home,
    launch: Launch,
    mut instance: Instance,
    ready: impl FnOnce(),
) -> Result<ExitCode> {
    log::start(&home, launch == Launch::Foreground)?;
    // Holding a client's directory would keep its disk from being unmounted.
    std::env::set_current_dir("/").map_err(Error::internal)?;
    let daemon = Arc::new(
        Daemon::open(home, Life::new(launch))
            .inspect_err(|error| instance.refuse_waiting(error))?,
    );
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .map_err(Error::internal)?;
    let outcome = runtime.block_on(serve(&daemon, &mut instance, ready));
    // Cancels the tasks, which kills their child processes, and lets a running write finish.
    runtime.shutdown_timeout(GRACE);
    daemon
        .repos
        .open_stores()
        .iter()
        .for_each(|store| store.close());
    tracing::info!("stopped");
    let wants_restart = launch == Launch::Service && daemon.life.wants_restart.load(Relaxed);
    instance.release_at_exit();
    outcome.map(|()| ExitCode::from(if wants_restart { RESTART_ME } else { 0 }))
}

async fn serve(daemon: &Arc<Daemon>, instance: &mut Instance, ready: impl FnOnce()) -> Result<()> {
    let listen_for = |kind| signal(kind).map_err(Error::internal);
    let (mut terminate, mut interrupt) = (
        listen_for(SignalKind::terminate())?,
        listen_for(SignalKind::interrupt())?,
    );
    let server = tokio::spawn(api::serve(Arc::clone(daemon), instance.listen()?));
    repos::watch::start(Arc::clone(daemon));
    tracing::info!("version {VERSION} is listening ({})", daemon.life.launch);
    ready();
    let _scheduler = schedule::start(Arc::clone(daemon)).await?;

    let life = &daemon.life;
    while !life.stopping.is_cancelled() {
        tokio::select! {
            () = life.stopping.cancelled() => {}
            _ = terminate.recv() => life.stop("SIGTERM"),
            _ = interrupt.recv() => life.stop("SIGINT"),
            () = tokio::time::sleep(HOUSEKEEPING) => {
                if !instance.is_reachable() {
                    life.wants_restart.store(daemon.home.root().exists(), Relaxed);
                    life.stop("the home or the socket is gone");
                } else if life.has_idled_out() && !daemon.has_work() {
                    life.stop("nobody has needed the daemon for 30 minutes");
                }
            }
        }
    }
    instance.stop_listening();
    let _ = tokio::time::timeout(GRACE, server).await;
    Ok(())
}

impl Daemon {
    fn has_work(&self) -> bool {
        let state = self.state.get();
        self.syncs.any_running()
            || self.workers.any_running()
            || (!state.paused && !state.deferred_syncs.is_empty())
    }
}

pub async fn hello(_: Arc<Daemon>, _: Target, _: Hello) -> Result<Greeting> {
    Ok(Greeting {
        version: VERSION.to_owned(),
        protocol: PROTOCOL,
        pid: std::process::id(),
    })
}

pub async fn stop(daemon: Arc<Daemon>, _: Target, _: Stop) -> Result<Done> {
    daemon.life.stop("asked to");
    Ok(Done {})
}

pub async fn hand_over(daemon: Arc<Daemon>, _: Target, input: HandOver) -> Result<HandOverAnswer> {
    let life = &daemon.life;
    // A service manager starts the same file again, so unless that was replaced, leaving would loop.
    let is_replaced = life
        .program
        .as_ref()
        .is_some_and(|(path, stamp)| Stamp::followed(path) != *stamp);
    let leaving =
        is_newer(&input.version, VERSION) && (life.launch != Launch::Service || is_replaced);
    if leaving {
        life.wants_restart.store(true, Relaxed);
        life.stop("a newer version takes over");
    }
    Ok(HandOverAnswer { leaving })
}
