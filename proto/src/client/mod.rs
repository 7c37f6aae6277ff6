//! The typed client: HTTP over the daemon's Unix socket.

mod start;

use std::{
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use http_body_util::{BodyExt, Full};
use hyper::{body::Bytes, header};
use hyper_util::{client::legacy, rt::TokioExecutor};
use hyperlocal::UnixConnector;
use tokio::time::{Instant, sleep, timeout};

use self::start::Launcher;
pub use self::start::StartReport;
use crate::{
    Code, Error, Home, MAX_REQUEST_BYTES, PROTOCOL, Result, VERSION,
    calls::{Call, Greeting, HandOver, Hello, Request, Stop, Target, is_newer},
};

const ATTEMPTS: usize = 3;
const GREETING_DEADLINE: Duration = Duration::from_secs(20);
const EXIT_DEADLINE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(5);

/// Talks to the daemon of one home, and starts it when it is not running. Needs a Tokio runtime.
#[derive(Debug)]
pub struct Client {
    home: Home,
    socket: PathBuf,
    http: legacy::Client<UnixConnector, Full<Bytes>>,
    launcher: Launcher,
    greeted: AtomicBool,
    asked_to_hand_over: AtomicBool,
}

enum Failure {
    /// The request cannot have taken effect.
    NotSent,
    /// The daemon went away after the request left.
    NoAnswer,
    Refused(Error),
}

impl Client {
    pub fn new(home: Home) -> Self {
        Self {
            socket: home.socket(),
            home,
            http: legacy::Client::builder(TokioExecutor::new()).build(UnixConnector),
            launcher: Launcher::default(),
            greeted: AtomicBool::new(false),
            asked_to_hand_over: AtomicBool::new(false),
        }
    }

    /// Starts the daemon from this `repo-knowledge` program, instead of the one beside the running
    /// program or on `PATH`.
    pub fn with_program(mut self, program: PathBuf) -> Self {
        self.launcher.program = Some(program);
        self
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Sends a call. It is sent again after a lost connection only if that is safe.
    pub async fn call<C: Call>(&self, target: &Target, input: C) -> Result<C::Answer> {
        decode(&self.call_for_json(target, input).await?)
    }

    /// [`Self::call`] for a caller that only passes the answer on.
    #[doc(hidden)]
    pub async fn call_for_json<C: Call>(&self, target: &Target, input: C) -> Result<Bytes> {
        let body = encode(target, input)?;
        for _ in 0..ATTEMPTS {
            if !self.greeted.load(Ordering::Relaxed) {
                self.connect_or_start().await?;
            }
            match self.post(C::ROUTE, body.clone()).await {
                Ok(answer) => return Ok(answer),
                Err(Failure::Refused(error)) => return Err(error),
                Err(failure) => {
                    self.greeted.store(false, Ordering::Relaxed);
                    if matches!(failure, Failure::NoAnswer) && !C::REPEATABLE {
                        return Err(Code::OutcomeUnknown
                            .because("the daemon stopped before it answered, so the call may have taken effect")
                            .hint("Check before you repeat it, for example with `repo-knowledge list`."));
                    }
                }
            }
        }
        Err(unavailable("the daemon keeps closing the connection"))
    }
}

#[doc(hidden)]
impl Client {
    /// Gives a daemon that this client starts another `PATH` than the client's own.
    pub fn with_search_path(mut self, path: std::ffi::OsString) -> Self {
        self.launcher.search_path = Some(path);
        self
    }

    /// Sends a call only if a daemon is running.
    pub async fn call_if_running<C: Call>(
        &self,
        target: &Target,
        input: C,
    ) -> Result<Option<C::Answer>> {
        let deadline = Instant::now() + GREETING_DEADLINE;
        // A daemon holds the lock a moment longer than it listens, at both ends of its life.
        while self.home.daemon_is_running() {
            if self.greet().await?.is_some() {
                return match self.send::<C>(encode(target, input)?).await {
                    Ok(answer) => Ok(Some(answer)),
                    Err(Failure::Refused(error)) => Err(error),
                    Err(Failure::NotSent | Failure::NoAnswer) => Ok(None),
                };
            }
            if Instant::now() > deadline {
                return Err(unavailable("a daemon holds the lock but does not listen"));
            }
            sleep(POLL).await;
        }
        Ok(None)
    }

    /// Stops the daemon and waits for its exit. Says whether one was running.
    pub async fn stop(&self) -> Result<bool> {
        let Some(daemon) = self.call_if_running(&Target::default(), Hello {}).await? else {
            return Ok(false);
        };
        self.call_if_running(&Target::default(), Stop {}).await?;
        self.wait_for_exit(&daemon).await?;
        Ok(true)
    }

    async fn connect_or_start(&self) -> Result<()> {
        let deadline = Instant::now() + GREETING_DEADLINE;
        let mut next_start = Instant::now();
        while Instant::now() < deadline {
            match self.greet().await? {
                Some(daemon) if self.replace_if_older(&daemon).await? => {}
                Some(daemon) if daemon.protocol != PROTOCOL => {
                    return Err(Code::ProtocolMismatch
                        .because(format!("this program is version {VERSION} and the daemon is {}", daemon.version))
                        .hint("Install one version of both programs, run `repo-knowledge ctl stop`, and reconnect."));
                }
                Some(_) => {
                    self.greeted.store(true, Ordering::Relaxed);
                    return Ok(());
                }
                None if self.home.daemon_is_running() || Instant::now() < next_start => {
                    sleep(POLL).await
                }
                None => {
                    let home = self.home.clone();
                    let launcher = self.launcher.clone();
                    let started = tokio::task::spawn_blocking(move || launcher.start(&home));
                    timeout(GREETING_DEADLINE, started)
                        .await
                        .map_err(|_| silent())?
                        .map_err(Error::internal)??;
                    next_start = Instant::now() + 10 * POLL;
                }
            }
        }
        Err(silent())
    }

    async fn greet(&self) -> Result<Option<Greeting>> {
        self.home.check_socket_directory()?;
        let hello = self.send::<Hello>(encode(&Target::default(), Hello {})?);
        match timeout(GREETING_DEADLINE, hello)
            .await
            .map_err(|_| silent())?
        {
            Ok(greeting) => Ok(Some(greeting)),
            Err(Failure::Refused(error)) => Err(error),
            Err(Failure::NotSent | Failure::NoAnswer) => Ok(None),
        }
    }

    /// Asks at most once, so that two installations cannot take turns for ever.
    async fn replace_if_older(&self, daemon: &Greeting) -> Result<bool> {
        if !is_newer(VERSION, &daemon.version)
            || self.asked_to_hand_over.swap(true, Ordering::Relaxed)
        {
            return Ok(false);
        }
        let request = encode(
            &Target::default(),
            HandOver {
                version: VERSION.to_owned(),
            },
        )?;
        let leaving = match self.send::<HandOver>(request).await {
            Ok(answer) => answer.leaving,
            Err(failure) => !matches!(failure, Failure::Refused(_)),
        };
        if leaving {
            self.wait_for_exit(daemon).await?;
        }
        Ok(leaving)
    }

    async fn wait_for_exit(&self, daemon: &Greeting) -> Result<()> {
        let deadline = Instant::now() + EXIT_DEADLINE;
        let pid = daemon.pid.to_string();
        // Another client may start a successor at once, so see who holds the lock.
        while self.home.daemon_is_running()
            && std::fs::read_to_string(self.home.lock()).is_ok_and(|held| held.trim() == pid)
        {
            if Instant::now() > deadline {
                return Err(Code::DaemonUnavailable
                    .because("the daemon did not stop in time")
                    .hint(format!(
                        "End it with `kill -9 {pid}`; nothing that it acknowledged is lost."
                    )));
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    async fn send<C: Call>(&self, body: Bytes) -> Result<C::Answer, Failure> {
        decode(&self.post(C::ROUTE, body).await?).map_err(Failure::Refused)
    }

    async fn post(&self, route: &str, body: Bytes) -> Result<Bytes, Failure> {
        let request =
            hyper::Request::post(hyper::Uri::from(hyperlocal::Uri::new(&self.socket, route)))
                .header(header::HOST, "localhost")
                .header(header::CONTENT_TYPE, "application/json")
                .body(Full::new(body))
                .map_err(|error| Failure::Refused(Error::internal(error)))?;
        let response = self.http.request(request).await.map_err(|error| {
            if error.is_connect() {
                Failure::NotSent
            } else {
                Failure::NoAnswer
            }
        })?;
        let succeeded = response.status().is_success();
        let bytes = response
            .into_body()
            .collect()
            .await
            .map_err(|_| Failure::NoAnswer)?
            .to_bytes();
        if succeeded {
            Ok(bytes)
        } else {
            Err(Failure::Refused(
                decode(&bytes).unwrap_or_else(|unreadable| unreadable),
            ))
        }
    }
}

fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        Code::ProtocolMismatch
            .because(format!("the daemon's answer cannot be read: {error}"))
            .hint("Run `repo-knowledge ctl stop` and try again.")
    })
}

fn encode<C: Call>(target: &Target, input: C) -> Result<Bytes> {
    let body = serde_json::to_vec(&Request {
        target: target.clone(),
        input,
    })
    .map_err(|error| Code::RequestInvalid.because(error.to_string()))?;
    if body.len() > MAX_REQUEST_BYTES {
        Err(Error::request_too_large())
    } else {
        Ok(body.into())
    }
}

fn silent() -> Error {
    unavailable("the daemon does not answer")
}

fn unavailable(message: &str) -> Error {
    Code::DaemonUnavailable
        .because(message)
        .hint("See `repo-knowledge logs`, or run `repo-knowledge doctor`.")
}
