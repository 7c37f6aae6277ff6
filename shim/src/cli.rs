//! The command line. It is parsed by hand, because three options do not earn the shim a parser's
//! size.

use std::{path::PathBuf, process::ExitCode};

use proto::{Client, Code, Error, Home, Result, VERSION, calls::Target, vocabulary::Tools};

use crate::{hook, mcp};

const USAGE: &str = "\
The MCP server of repo-knowledge, on stdio. Agents start it; people use `repo-knowledge`.

Usage: repo-knowledge-shim [serve] [--repo OWNER/NAME | --workspace PATH] [--tools all|core]
       repo-knowledge-shim hook claude|codex|cursor|gemini|copilot|opencode";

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
            let (target, tools) = server_options(options)?;
            mcp::serve(Client::new(Home::from_env()?), target, tools)?;
        }
    }
    Ok(())
}

fn server_options(options: &[&str]) -> Result<(Target, Tools)> {
    let mut target = Target::here();
    let mut tools = Tools::All;
    let mut words = options.iter().copied();
    while let Some(word) = words.next() {
        let option = word.split_once('=').or_else(|| Some((word, words.next()?)));
        let has_repository = target.server_repo.is_some() || target.server_workspace.is_some();
        match option {
            Some(("--tools", "all")) => tools = Tools::All,
            Some(("--tools", "core")) => tools = Tools::Core,
            Some(("--repo", name)) if !has_repository => {
                target.server_repo = Some(name.parse().map_err(usage_error)?);
            }
            Some(("--workspace", path)) if !has_repository && !path.is_empty() => {
                let path = PathBuf::from(path);
                target.server_workspace = Some(std::path::absolute(&path).unwrap_or(path));
            }
            _ => {
                let options = options.join(" ");
                return Err(usage_error(format!("unexpected arguments: {options}")));
            }
        }
    }
    Ok((target, tools))
}

fn usage_error(message: String) -> Error {
    Code::CliArgumentInvalid
        .because(message)
        .hint("See `repo-knowledge-shim --help`.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_come_in_any_order_and_choose_one_repository() {
        for (line, expected) in [
            ("", Some((false, Tools::All))),
            ("--tools core", Some((false, Tools::Core))),
            ("--tools=core --repo a/b", Some((true, Tools::Core))),
            ("--repo=a/b --tools core", Some((true, Tools::Core))),
            ("--workspace a=b --tools all", Some((false, Tools::All))),
            ("--tools", None),
            ("--tools few", None),
            ("--repo a/b --workspace c", None),
            ("--workspace=", None),
        ] {
            let words: Vec<&str> = line.split_whitespace().collect();
            let parsed = server_options(&words).ok();
            let parsed = parsed.map(|(target, tools)| (target.server_repo.is_some(), tools));
            assert_eq!(parsed, expected, "{line}");
        }
    }
}
