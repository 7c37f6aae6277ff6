//! The `repo-knowledge-shim` program, which agents run as their MCP server and their hook.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned())
        .collect();
    shim::run(&arguments)
}
