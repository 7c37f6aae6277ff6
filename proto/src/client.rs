//! The typed client: HTTP over the daemon's Unix socket, and starting a daemon if none listens.

use std::{
    env,
    ffi::OsString,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{ChildStdout, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use http_body_util::{BodyExt, Full};
use hyper::{body::Bytes, header};
use hyper_util::{client::legacy, rt::TokioExecutor};
use hyperlocal::UnixConnector;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Code, Error, Home, MAX_REQUEST_BYTES, PROTOCOL, Result, VERSION,
    calls::{Call, Endpoint, Greeting, HandOver, Hello, Request, Stop, Target, is_newer},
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

/// When the connection to the daemon was lost.
#[derive(PartialEq)]
enum Lost {
    /// The request cannot have taken effect.
    BeforeSending,
    AfterSending,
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
        decode(&self.call_for_json(C::ENDPOINT, target, input).await?)
    }

    /// [`Self::call`] for a caller that only passes the answer on.
    #[doc(hidden)]
    pub async fn call_for_json(
        &self,
        endpoint: Endpoint,
        target: &Target,
        input: impl Serialize,
    ) -> Result<Bytes> {
        let body = encode(target, input)?;
        for _ in 0..ATTEMPTS {
            if !self.greeted.load(Ordering::Relaxed) {
                self.connect_or_start().await?;
            }
            let lost = match self.post(endpoint, body.clone()).await? {
                Ok(answer) => return Ok(answer),
                Err(lost) => lost,
            };
            self.greeted.store(false, Ordering::Relaxed);
            if lost == Lost::AfterSending && !endpoint.is_repeatable {
                return Err(Code::OutcomeUnknown
                    .because(
                        "the daemon stopped before it answered, so the call may have taken effect",
                    )
                    .hint("Check before you repeat it, for example with `repo-knowledge list`."));
            }
        }
        Err(unavailable("the daemon keeps closing the connection"))
    }
}

#[doc(hidden)]
impl Client {
    /// Gives a daemon that this client starts another `PATH` than the client's own.
    pub fn with_search_path(mut self, path: OsString) -> Self {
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
                return self.send_once(target, input).await;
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
        let target = Target::default();
        let hello = timeout(GREETING_DEADLINE, self.send_once(&target, Hello {}));
        hello.await.map_err(|_| silent())?
    }

    /// Asks at most once, so that two installations cannot take turns for ever.
    async fn replace_if_older(&self, daemon: &Greeting) -> Result<bool> {
        if !is_newer(VERSION, &daemon.version)
            || self.asked_to_hand_over.swap(true, Ordering::Relaxed)
        {
            return Ok(false);
        }
        let version = VERSION.to_owned();
        let answer = self
            .send_once(&Target::default(), HandOver { version })
            .await;
        let leaving = answer.is_ok_and(|answer| answer.is_none_or(|answer| answer.leaving));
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

    /// Gives `None` if the connection is lost.
    async fn send_once<C: Call>(&self, target: &Target, input: C) -> Result<Option<C::Answer>> {
        let answer = self.post(C::ENDPOINT, encode(target, input)?).await?;
        answer.ok().map(|bytes| decode(&bytes)).transpose()
    }

    /// The outer error is the daemon's refusal.
    async fn post(&self, endpoint: Endpoint, body: Bytes) -> Result<Result<Bytes, Lost>> {
        let request = hyper::Request::post(hyperlocal::Uri::new(&self.socket, endpoint.route))
            .header(header::HOST, "localhost")
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(body))
            .map_err(Error::internal)?;
        let response = match self.http.request(request).await {
            Ok(response) => response,
            Err(error) if error.is_connect() => return Ok(Err(Lost::BeforeSending)),
            Err(_) => return Ok(Err(Lost::AfterSending)),
        };
        let succeeded = response.status().is_success();
        match response.into_body().collect().await {
            Ok(body) if succeeded => Ok(Ok(body.to_bytes())),
            Ok(body) => Err(decode(&body.to_bytes())?),
            Err(_) => Ok(Err(Lost::AfterSending)),
        }
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        Code::ProtocolMismatch
            .because(format!("the daemon's answer cannot be read: {error}"))
            .hint("Run `repo-knowledge ctl stop` and try again.")
    })
}

fn encode(target: &Target, input: impl Serialize) -> Result<Bytes> {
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

const PROGRAM: &str = "repo-knowledge";

/// The one line that a daemon started on demand prints before it detaches.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartReport {
    Ready,
    /// Another daemon won the race, which serves the client just as well.
    AlreadyRunning,
    Failed(Error),
}

#[derive(Debug, Clone, Default)]
struct Launcher {
    program: Option<PathBuf>,
    search_path: Option<OsString>,
}

impl Launcher {
    fn start(&self, home: &Home) -> Result<()> {
        let mut line = String::new();
        if let Some(report) = self.spawn(home)? {
            // A read error leaves the line empty, which is reported below.
            let _ = BufReader::new(report).read_line(&mut line);
        }
        match serde_json::from_str(&line) {
            Ok(StartReport::Ready | StartReport::AlreadyRunning) => Ok(()),
            Ok(StartReport::Failed(error)) => Err(error),
            Err(_) => Err(Code::DaemonStartFailed
                .because("the daemon ended without saying why")
                .hint("Run `repo-knowledge daemon run` to watch it start.")),
        }
    }

    fn spawn(&self, home: &Home) -> Result<Option<ChildStdout>> {
        home.check_safe()?;
        let program = self.program.clone().unwrap_or_else(installed_program);
        let mut daemon = Command::new(&program)
            .args(["daemon", "run", "--launch", "on-demand"])
            .env(Home::VARIABLE, home.root())
            .envs(self.search_path.iter().map(|path| ("PATH", path)))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| {
                Code::DaemonStartFailed
                    .because(format!("cannot run {}: {error}", program.display()))
                    .hint("Install repo-knowledge beside repo-knowledge-shim, or on PATH.")
            })?;
        let report = daemon.stdout.take();
        // A shim outlives many daemons and must not collect zombies.
        thread::spawn(move || daemon.wait());
        Ok(report)
    }
}

fn installed_program() -> PathBuf {
    let beside = env::current_exe()
        .and_then(|own| own.canonicalize().or(Ok(own)))
        .map(|own| own.with_file_name(PROGRAM));
    beside
        .ok()
        .filter(|path| path.is_file())
        .unwrap_or_else(|| PROGRAM.into())
}
