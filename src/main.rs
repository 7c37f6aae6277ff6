//! The `repo-knowledge` program: the command line and the daemon.

use std::{env, process::ExitCode};

/// Unlike the system's allocator, it can give back the memory of a large command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    repo_knowledge::run(env::args_os())
}
