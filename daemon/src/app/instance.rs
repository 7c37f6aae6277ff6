//! Being the one daemon of a home: the lock and the socket.

use std::{
    fs::{self, File, TryLockError},
    io::Write,
    os::unix::{fs::MetadataExt, net::UnixListener},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use proto::{Client, Code, Error, Home, Result, calls::Launch};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::adapters::os::{block_on, files};

/// Clients probe the lock by holding it for an instant.
const PROBE: Duration = Duration::from_millis(25);
/// For a service to take over from a daemon that a client started.
const TAKE_OVER: Duration = Duration::from_secs(20);

pub struct Instance {
    home: Home,
    lock: File,
    /// From systemd, until [`Self::listen`] takes it. It is never ours to unlink.
    activated: Option<UnixListener>,
    /// The socket that we bound, and its inode.
    bound: Option<(PathBuf, u64)>,
}

impl Instance {
    /// `None` if another daemon has the home.
    pub fn claim(home: &Home, launch: Launch) -> Result<Option<Self>> {
        let activated = match launch {
            Launch::OnDemand => None,
            _ => listenfd::ListenFd::from_env()
                .take_unix_listener(0)
                .map_err(Error::internal)?,
        };
        home.check_safe()?;
        files::private_directory(home.root())?;
        files::private_directory(&home.run_directory())?;
        let path = home.lock();
        let mut lock = files::private_options()
            .create(true)
            .write(true)
            .open(&path)
            .map_err(Error::io("open", &path))?;

        // With an activated socket the other daemon's is gone, and it leaves by itself.
        if launch == Launch::Service && activated.is_none() && home.daemon_is_running() {
            stop_daemon(home)?;
        }
        let deadline = Instant::now()
            + if launch == Launch::Service {
                TAKE_OVER
            } else {
                PROBE
            };
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    thread::sleep(Duration::from_millis(2))
                }
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(Error::io("lock", &path)(error)),
            }
        }
        // Only informative, and a full disk must not keep rules from being served.
        let _ = lock
            .set_len(0)
            .and_then(|()| writeln!(lock, "{}", std::process::id()));
        files::remove_temporaries(home.root());
        Ok(Some(Self {
            home: home.clone(),
            lock,
            activated,
            bound: None,
        }))
    }

    pub fn listen(&mut self) -> Result<tokio::net::UnixListener> {
        let socket = self.home.socket();
        let listener = match self.activated.take() {
            Some(listener) => listener,
            None => {
                self.home.check_socket_directory()?;
                files::private_directory(socket.parent().unwrap_or(&socket))?;
                // We hold the lock, so whatever is there was left by a daemon that died.
                let _ = fs::remove_file(&socket);
                let listener =
                    UnixListener::bind(&socket).map_err(Error::io("listen on", &socket))?;
                files::restrict(&socket, files::FILE_MODE)?;
                self.bound = inode(&socket).map(|inode| (socket.clone(), inode));
                listener
            }
        };
        listener
            .set_nonblocking(true)
            .and_then(|()| tokio::net::UnixListener::from_std(listener))
            .map_err(Error::io("listen on", &socket))
    }

    /// Tells the clients that made systemd start us why we cannot.
    pub fn refuse_waiting(&self, error: &Error) {
        let Some(listener) = self
            .activated
            .as_ref()
            .filter(|listener| listener.set_nonblocking(true).is_ok())
        else {
            return;
        };
        let body = serde_json::to_string(error).unwrap_or_default();
        while let Ok((mut client, _)) = listener.accept() {
            if client.set_read_timeout(Some(PROBE)).is_ok() {
                let _ = std::io::copy(&mut client, &mut std::io::sink());
            }
            let _ = write!(
                client,
                "HTTP/1.1 503 Service Unavailable\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    }

    /// False once the home was deleted, or a cleaner or systemd has taken the socket's place.
    pub fn is_reachable(&self) -> bool {
        files::is_at(&self.lock, &self.home.lock())
            && self
                .bound
                .as_ref()
                .is_none_or(|(socket, ours)| inode(socket) == Some(*ours))
    }

    pub fn stop_listening(&mut self) {
        if let Some((socket, _)) = self
            .bound
            .take()
            .filter(|(socket, ours)| inode(socket) == Some(*ours))
        {
            let _ = fs::remove_file(socket);
        }
    }

    /// A free lock tells `ctl stop` that the process has ended, so it is left for the kernel to
    /// free.
    pub fn release_at_exit(self) {
        std::mem::forget(self.lock);
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::symlink_metadata(path).ok().map(|found| found.ino())
}

/// Stops the daemon that has the home, if any, and waits for its exit.
pub fn stop_daemon(home: &Home) -> Result<()> {
    block_on(Client::new(home.clone()).stop())?;
    Ok(())
}

pub fn already_running() -> Error {
    Code::DaemonStartFailed
        .because("a daemon is already running for this home")
        .hint("Stop it with `repo-knowledge ctl stop`.")
}

/// Lets go of the client's terminal, and of what its parents left open: the lock of a cron line's
/// `flock` would otherwise stay held for as long as we run. Must come before we open anything.
pub fn leave_parent() {
    let _ = nix::unistd::setsid();
    let open = files::entries(Path::new("/dev/fd"));
    let inherited: Vec<i32> = open
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|fd| *fd > 2)
        .collect();
    for descriptor in inherited {
        let _ = nix::unistd::close(descriptor);
    }
}

/// Each open store takes up to seven descriptors, and macOS allows a process only 256 at first.
pub fn raise_open_file_limit() {
    /// macOS refuses more than this, whatever its hard limit says.
    const WANTED: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(WANTED).min(WANTED);
    if limit.current.is_some_and(|current| current < wanted) {
        let raised = Rlimit {
            current: Some(wanted),
            ..limit
        };
        if let Err(error) = setrlimit(Resource::Nofile, raised) {
            tracing::warn!("cannot raise the limit of open files: {error}");
        }
    }
}
