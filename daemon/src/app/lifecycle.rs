//! Whether the daemon is in use, and whether it is stopping.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use proto::{
    PROTOCOL, Result, Time, VERSION,
    calls::{Done, Greeting, HandOver, HandOverAnswer, Hello, Launch, Stop, Target, is_newer},
};
use tokio_util::sync::CancellationToken;

use crate::adapters::os::files::Stamp;

/// A daemon that a client started stops after this long without a request.
const IDLE_EXIT: Duration = Duration::from_mins(30);

pub struct Lifecycle {
    pub launch: Launch,
    pub started_at: Time,
    pub stopping: CancellationToken,
    wants_restart: AtomicBool,
    program: Option<Program>,
    open_requests: AtomicUsize,
    /// When the last request ended, in milliseconds since 1970.
    last_active: AtomicI64,
}

/// Keeps the daemon from counting as idle until it is dropped.
pub struct OpenRequest<'a>(&'a Lifecycle);

impl Lifecycle {
    pub fn new(launch: Launch) -> Self {
        let started_at = Time::now();
        Self {
            launch,
            stopping: CancellationToken::new(),
            wants_restart: AtomicBool::new(false),
            program: Program::current(),
            open_requests: AtomicUsize::new(0),
            last_active: AtomicI64::new(started_at.millis()),
            started_at,
        }
    }

    pub fn open_request(&self) -> OpenRequest<'_> {
        self.open_requests.fetch_add(1, Relaxed);
        OpenRequest(self)
    }

    /// Whether a client started the daemon and no client has needed it for a long time.
    pub fn is_idle(&self) -> bool {
        let last_active = Time::from_millis(self.last_active.load(Relaxed));
        self.launch == Launch::OnDemand
            && self.open_requests.load(Relaxed) == 0
            && Time::now().since(&last_active) > IDLE_EXIT
    }

    pub fn stop(&self, reason: &str) {
        tracing::info!("stopping: {reason}");
        self.stopping.cancel();
    }

    /// Stops so that a service manager, if one runs the daemon, starts it again.
    pub fn restart(&self, reason: &str) {
        self.wants_restart.store(true, Relaxed);
        self.stop(reason);
    }

    pub fn wants_restart(&self) -> bool {
        self.launch == Launch::Service && self.wants_restart.load(Relaxed)
    }
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        let now = jiff::Timestamp::now().as_millisecond();
        self.0.last_active.store(now, Relaxed);
        self.0.open_requests.fetch_sub(1, Relaxed);
    }
}

/// This program's file as it was at the start.
struct Program {
    /// Links are not resolved, because this is the path that a service manager starts again.
    path: PathBuf,
    stamp: Option<Stamp>,
}

impl Program {
    fn current() -> Option<Self> {
        let path = match std::env::args_os().next().map(PathBuf::from) {
            Some(path) if path.is_absolute() => path,
            _ => std::env::current_exe().ok()?,
        };
        Some(Self {
            stamp: Stamp::followed(&path),
            path,
        })
    }

    fn was_replaced(&self) -> bool {
        Stamp::followed(&self.path) != self.stamp
    }
}

pub async fn hello(_: Arc<Lifecycle>, _: Target, _: Hello) -> Result<Greeting> {
    Ok(Greeting {
        version: VERSION.to_owned(),
        protocol: PROTOCOL,
        pid: std::process::id(),
    })
}

pub async fn stop(lifecycle: Arc<Lifecycle>, _: Target, _: Stop) -> Result<Done> {
    lifecycle.stop("asked to");
    Ok(Done {})
}

/// Stops in favour of a newer client's build.
pub async fn hand_over(
    lifecycle: Arc<Lifecycle>,
    _: Target,
    input: HandOver,
) -> Result<HandOverAnswer> {
    // A service manager starts the same file again, so leaving would loop unless that was replaced.
    let would_return = lifecycle.launch == Launch::Service
        && !lifecycle
            .program
            .as_ref()
            .is_some_and(Program::was_replaced);
    let leaving = is_newer(&input.version, VERSION) && !would_return;
    if leaving {
        lifecycle.restart("a newer version takes over");
    }
    Ok(HandOverAnswer { leaving })
}
