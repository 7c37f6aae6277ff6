//! The `repo-knowledge` program: the command line and the daemon.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    repo_knowledge::run(env::args_os())
}
