//! The command line. It is parsed by hand, because two options do not earn the shim a parser's size.

use std::{path::PathBuf, process::ExitCode};

use proto::{Client, Code, Error, Home, Result, VERSION, calls::Target};

use crate::{hook, mcp};

const USAGE: &str = "\
The MCP server of repo-knowledge, on stdio. Agents start it; people use `repo-knowledge`.

Usage: repo-knowledge-shim [serve] [--repo OWNER/NAME | --workspace PATH]
       repo-knowledge-shim hook claude|codex|cursor";

/// The `repo-knowledge-shim` program; `arguments` are those after its name.
pub fn run(arguments: &[String]) -> ExitCode {
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let Err(error) = dispatch(&words) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("{error}");
    if error.code == Code::CliArgumentInvalid {
        ExitCode::from(2)
    } else {
        ExitCode::FAILURE
    }
}

fn dispatch(words: &[&str]) -> Result<()> {
    match words {
        // A hook must succeed even when it is called wrongly.
        ["hook"] => {}
        ["hook", agent, ..] => hook::run(agent),
        ["help"] | [.., "--help" | "-h"] => println!("{USAGE}"),
        ["--version" | "-V"] => println!("repo-knowledge-shim {VERSION}"),
        ["serve", options @ ..] | options => {
            let target = target(options)?;
            mcp::serve(Client::new(Home::from_env()?), target)?;
        }
    }
    Ok(())
}

fn target(options: &[&str]) -> Result<Target> {
    let mut target = Target::here();
    let option = match options {
        [] => return Ok(target),
        [joined] => joined.split_once('='),
        [name, value] => Some((*name, *value)),
        _ => None,
    };
    match option {
        Some(("--repo", name)) => target.server_repo = Some(name.parse().map_err(usage_error)?),
        Some(("--workspace", path)) if !path.is_empty() => {
            let path = PathBuf::from(path);
            target.server_workspace = Some(std::path::absolute(&path).unwrap_or(path));
        }
        _ => {
            let options = options.join(" ");
            return Err(usage_error(format!("unexpected arguments: {options}")));
        }
    }
    Ok(target)
}

fn usage_error(message: String) -> Error {
    Code::CliArgumentInvalid
        .because(message)
        .hint("See `repo-knowledge-shim --help`.")
}
