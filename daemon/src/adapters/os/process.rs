//! The one way to run another program: with a deadline, an output cap and its own process group.

use std::{env, ffi::OsString, io, process::Stdio, time::Duration};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, getpgid},
};
use parking_lot::{Mutex, RwLock};
use proto::calls::Tools;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// What `setup` recorded. It lies over the process's environment, which is global too.
static TOOLS: RwLock<Option<Tools>> = RwLock::new(None);

pub fn use_tools(tools: Tools) {
    *TOOLS.write() = Some(tools);
}

/// Those of `names` that are set, in our environment or by `setup`.
pub fn variables<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, OsString)> {
    let tools = TOOLS.read().clone().unwrap_or_default();
    let value = |name: &str| match (name, env::var_os(name)) {
        ("PATH", inherited) => env::join_paths(
            tools
                .directories
                .iter()
                .cloned()
                .chain(inherited.iter().flat_map(env::split_paths)),
        )
        .ok()
        .filter(|path| !path.is_empty()),
        (_, inherited) => inherited.or_else(|| tools.variables.get(name).map(OsString::from)),
    };
    names
        .into_iter()
        .filter_map(|name| Some((name, value(name)?)))
        .collect()
}

/// A program that inherits our environment, and what `setup` recorded for `gh` and `git`.
pub fn tool(program: &str) -> Command {
    // Given a bare name and another PATH, std forks, which copies the tables of all our memory.
    let search_path = variables(["PATH"]).pop().map(|(_, path)| path);
    let found = which::which_in(program, search_path, "/");
    let mut command = Command::new(found.unwrap_or_else(|_| program.into()));
    command.envs(variables([
        "PATH",
        "GH_CONFIG_DIR",
        "XDG_CONFIG_HOME",
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
    ]));
    command
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub deadline: Duration,
    pub output_bytes: u64,
}

impl Limits {
    /// For a program that answers a small question.
    pub const QUICK: Self = Self {
        deadline: Duration::from_secs(15),
        output_bytes: 1 << 20,
    };
}

#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended it.
    pub exit_code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

#[derive(Debug)]
pub enum Failure {
    NotInstalled,
    TimedOut,
    TooMuchOutput,
    Io(io::Error),
}

/// Runs `command` on `input`. However this ends, cancellation included, the whole group is killed.
pub async fn run(mut command: Command, input: &[u8], limits: Limits) -> Result<Output, Failure> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .kill_on_drop(true);
    let mut child = command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Failure::NotInstalled,
        _ => Failure::Io(error),
    })?;
    let _group = child
        .id()
        .and_then(|id| i32::try_from(id).ok())
        .map(Group::new);
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());

    // All three pipes move at once: a child that fills one would otherwise wait for us for ever.
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A child that exits without reading says why through its status.
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let converse = async {
        let ((), stdout, stderr) =
            tokio::try_join!(feed, drain(stdout, limits), drain(stderr, limits))?;
        let status = child.wait().await.map_err(Failure::Io)?;
        Ok(Output {
            exit_code: status.code(),
            stdout,
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        })
    };
    tokio::time::timeout(limits.deadline, converse)
        .await
        .map_err(|_| Failure::TimedOut)?
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, limits: Limits) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limits.output_bytes + 1)
            .read_to_end(&mut bytes)
            .await
            .map_err(Failure::Io)?;
    }
    if bytes.len() as u64 > limits.output_bytes {
        Err(Failure::TooMuchOutput)
    } else {
        Ok(bytes)
    }
}

/// Whether `pid` is, or was started by, a program that is being run.
pub fn is_in_a_run(pid: i32) -> bool {
    let groups = GROUPS.lock();
    !groups.is_empty()
        && getpgid(Some(Pid::from_raw(pid))).is_ok_and(|group| groups.contains(&group))
}

struct Group(Pid);

impl Group {
    fn new(leader: i32) -> Self {
        Self(*GROUPS.lock().push_mut(Pid::from_raw(leader)))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
        GROUPS.lock().retain(|group| *group != self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[tokio::test]
    async fn input_larger_than_a_pipe_comes_back_whole() {
        let output = run(shell("cat; echo done >&2"), &[b'x'; 500_000], Limits::QUICK)
            .await
            .unwrap();
        assert_eq!(
            (output.stdout.len(), output.stderr.as_str()),
            (500_000, "done\n")
        );
    }

    #[tokio::test]
    async fn each_way_to_fail_has_its_name() {
        let brief = Limits {
            deadline: Duration::from_millis(50),
            ..Limits::QUICK
        };
        assert!(matches!(
            run(shell("sleep 600"), b"", brief).await,
            Err(Failure::TimedOut)
        ));
        assert!(matches!(
            run(shell("yes"), b"", Limits::QUICK).await,
            Err(Failure::TooMuchOutput)
        ));
        assert!(matches!(
            run(Command::new("no-such-program"), b"", brief).await,
            Err(Failure::NotInstalled)
        ));
    }
}
