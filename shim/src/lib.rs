//! What agents run: an MCP server on stdio, and their hooks. It forwards to the daemon and decides nothing.

mod event;
mod forward;
mod hook;
mod mcp;

use std::{path::PathBuf, process::ExitCode};

use proto::{Client, Code, Error, Home, Result, VERSION, calls::Target};

pub use crate::mcp::serve;

const USAGE: &str = "\
The MCP server of repo-knowledge, on stdio. Agents start it; people use `repo-knowledge`.

Usage: repo-knowledge-shim [serve] [--repo OWNER/NAME | --workspace PATH]
       repo-knowledge-shim hook claude|codex|cursor";

/// The `repo-knowledge-shim` program; `arguments` are those after its name.
pub fn run(arguments: &[String]) -> ExitCode {
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let outcome = match words.as_slice() {
        ["hook", rest @ ..] => {
            hook::run(rest.first().unwrap_or(&""));
            Ok(())
        }
        ["help"] | [.., "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["--version" | "-V"] => {
            println!("repo-knowledge-shim {VERSION}");
            Ok(())
        }
        ["serve", options @ ..] | options => {
            target(options).and_then(|target| serve(Client::new(Home::from_env()?), target))
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(if error.code == Code::CliArgumentInvalid {
                2
            } else {
                1
            })
        }
    }
}

// By hand, because two options do not earn the shim a parser's size.
fn target(options: &[&str]) -> Result<Target> {
    let option = match options {
        [] => return Ok(Target::here()),
        [joined] => joined.split_once('='),
        [name, value] => Some((*name, *value)),
        _ => None,
    };
    let mut target = Target::here();
    match option {
        Some(("--repo", name)) => target.server_repo = Some(name.parse().map_err(usage_error)?),
        Some(("--workspace", path)) if !path.is_empty() => {
            let path = PathBuf::from(path);
            target.server_workspace = Some(std::path::absolute(&path).unwrap_or(path));
        }
        _ => {
            return Err(usage_error(format!(
                "unexpected arguments: {}",
                options.join(" ")
            )));
        }
    }
    Ok(target)
}

fn usage_error(message: String) -> Error {
    Code::CliArgumentInvalid
        .because(message)
        .hint("See `repo-knowledge-shim --help`.")
}

fn is_inside_provider() -> bool {
    std::env::current_dir().is_ok_and(|cwd| {
        cwd.iter().any(|part| {
            part.to_string_lossy()
                .starts_with(proto::PROVIDER_DIRECTORY_PREFIX)
        })
    })
}
