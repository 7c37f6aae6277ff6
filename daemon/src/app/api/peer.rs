//! Who is at the other end of a connection.

use axum::{extract::connect_info::Connected, serve::IncomingStream};
use nix::unistd::geteuid;
use tokio::{
    net::{UnixListener, unix::UCred},
    process::Command,
};

use crate::adapters::os::process::{self, Limits};

#[derive(Debug, Clone, Copy)]
pub struct Peer(Option<UCred>);

impl Connected<IncomingStream<'_, UnixListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, UnixListener>) -> Self {
        Self(stream.io().peer_cred().ok())
    }
}

impl Peer {
    pub fn is_our_user(&self) -> bool {
        self.0.is_some_and(|peer| peer.uid() == geteuid().as_raw())
    }

    pub fn is_our_child(&self) -> bool {
        self.0
            .and_then(|peer| peer.pid())
            .is_some_and(process::is_in_a_run)
    }

    pub async fn has_terminal(&self) -> bool {
        let Some(pid) = self.0.and_then(|peer| peer.pid()) else {
            return false;
        };
        match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
            // The terminal is the fifth field after the program's name, which may itself hold `)`.
            Ok(stat) => stat
                .rsplit_once(')')
                .and_then(|(_, fields)| fields.split_whitespace().nth(4))
                .is_some_and(|tty| tty != "0"),
            Err(_) => ps_reports_terminal(pid).await,
        }
    }
}

/// For macOS, which has no `/proc`.
async fn ps_reports_terminal(pid: i32) -> bool {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-o", "tty=", "-p", &pid.to_string()]);
    process::run(ps, b"", Limits::QUICK)
        .await
        .is_ok_and(|output| output.text().trim().starts_with(char::is_alphabetic))
}
