//! `connect` and `disconnect`: registering the shim and its hooks with an agent.

mod document;
mod plan;

use std::path::PathBuf;

use console::style;
use proto::{Code, Error, Home, Result, calls::Check, vocabulary::Agent};
use similar::{ChangeTag, TextDiff};
use strum::VariantArray;

use self::plan::{Edit, Layout, Plan};
use crate::{
    cli::ConnectArgs,
    prompt::yes_or_no,
    session::print_line,
    terminal::{self, harmless, one_line},
    user_files,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Connect,
    Disconnect,
}

pub fn run(home: &Home, direction: Direction, args: &ConnectArgs) -> Result<()> {
    let agents = match args.agent {
        Some(agent) => vec![agent],
        None => installed()?,
    };
    if agents.is_empty() {
        return Err(Code::CliOperationFailed
            .because("none of Claude Code, Codex and Cursor was found")
            .hint("Name one: claude, codex or cursor."));
    }
    // All are planned first, so that one unreadable file leaves every agent as it was.
    let plans = agents
        .into_iter()
        .map(|agent| Ok((agent, plan(home, agent, direction)?)))
        .collect::<Result<Vec<_>>>()?;
    for (agent, plan) in plans {
        if plan.edits.is_empty() {
            print_line(&format!("{agent}: nothing to change."))?;
            continue;
        }
        show(&plan)?;
        if !args.dry_run && (args.yes || agrees(&plan)?) {
            apply(home, agent, direction, &plan)?;
        }
    }
    Ok(())
}

/// For `setup`: asks about each agent that is installed.
pub fn offer(home: &Home) -> Result<()> {
    for agent in installed()? {
        let is_connected = Layout::of(agent)?.is_connected();
        let direction = match yes_or_no(
            &format!("\nConnect {agent}, so that it gets the rules without asking?"),
            is_connected,
        )? {
            true => Direction::Connect,
            false if is_connected => Direction::Disconnect,
            false => continue,
        };
        match run(
            home,
            direction,
            &ConnectArgs {
                agent: Some(agent),
                yes: false,
                dry_run: false,
            },
        ) {
            Err(error) if error.code != Code::CliInputEnded => {
                eprintln!("{}", one_line(&error.to_string()))
            }
            outcome => outcome?,
        }
    }
    Ok(())
}

/// For `doctor`. Having none is no fault: an agent may be registered by hand or in a project.
pub fn check() -> Check {
    let connected = Agent::VARIANTS
        .iter()
        .filter(|agent| Layout::of(**agent).is_ok_and(|layout| layout.is_connected()));
    Check::pass(
        "agents.connected",
        match connected
            .map(Agent::to_string)
            .collect::<Vec<_>>()
            .join(", ")
        {
            names if names.is_empty() => {
                "none; `repo-knowledge connect` gives your agents the rules".to_owned()
            }
            names => names,
        },
    )
}

fn installed() -> Result<Vec<Agent>> {
    Agent::VARIANTS
        .iter()
        .filter_map(|agent| {
            Layout::of(*agent)
                .map(|layout| layout.is_installed().then_some(*agent))
                .transpose()
        })
        .collect()
}

/// Where the entries that connecting replaced are kept for `disconnect`.
fn replaced_path(home: &Home, agent: Agent) -> PathBuf {
    home.root().join(format!("replaced-in-{agent}.json"))
}

fn plan(home: &Home, agent: Agent, direction: Direction) -> Result<Plan> {
    match direction {
        Direction::Connect => Layout::of(agent)?.connect(home),
        Direction::Disconnect => {
            let kept = user_files::read(&replaced_path(home, agent))?;
            Layout::of(agent)?.disconnect(
                &kept
                    .and_then(|text| serde_json::from_str(&text).ok())
                    .unwrap_or_default(),
            )
        }
    }
}

fn show(plan: &Plan) -> Result<()> {
    for Edit {
        path,
        before,
        after,
    } in &plan.edits
    {
        print_line(&style(path.display()).bold().to_string())?;
        // Changed lines only: their neighbours may hold other servers' keys.
        for change in TextDiff::from_lines(
            before.as_deref().unwrap_or_default(),
            after.as_deref().unwrap_or_default(),
        )
        .iter_all_changes()
        {
            let line = harmless(change.value().trim_end());
            match change.tag() {
                ChangeTag::Insert => print_line(&style(format!("+ {line}")).green().to_string())?,
                ChangeTag::Delete => print_line(&style(format!("- {line}")).red().to_string())?,
                ChangeTag::Equal => {}
            }
        }
    }
    Ok(())
}

fn agrees(plan: &Plan) -> Result<bool> {
    if !terminal::is_interactive() {
        return Err(Code::CliTtyRequired
            .because("nothing was changed, because there is no terminal to ask on")
            .hint("Add --yes to make this change."));
    }
    eprintln!(
        "This changes {}.",
        plan.edits
            .iter()
            .map(|edit| edit.path.display().to_string())
            .collect::<Vec<_>>()
            .join(" and ")
    );
    match plan
        .replaced
        .keys()
        .map(|name| one_line(name))
        .collect::<Vec<_>>()
        .join(", ")
    {
        names if names.is_empty() => yes_or_no("Make this change?", false),
        names => yes_or_no(
            &format!("Make this change, replacing the entry for repo-knowledge-mcp ({names})?"),
            false,
        ),
    }
}

fn apply(home: &Home, agent: Agent, direction: Direction, plan: &Plan) -> Result<()> {
    // A running agent rewrites its own files, and may have while the person was reading.
    for edit in &plan.edits {
        if user_files::read(&edit.path)? != edit.before {
            return Err(Code::CliOperationFailed
                .because(format!("{} changed meanwhile", edit.path.display()))
                .hint("Run it again."));
        }
    }
    let kept = replaced_path(home, agent);
    if !plan.replaced.is_empty() {
        user_files::write(
            &kept,
            &serde_json::to_string_pretty(&plan.replaced).map_err(Error::internal)?,
        )?;
    }
    for Edit { path, after, .. } in &plan.edits {
        after.as_ref().map_or_else(
            || user_files::remove(path),
            |text| user_files::write(path, text),
        )?;
    }
    print_line(&match (direction, agent) {
        (Direction::Disconnect, _) => {
            let _ = std::fs::remove_file(kept);
            format!("{agent} is disconnected.")
        }
        (Direction::Connect, Agent::Codex) => {
            "codex is connected. Restart it and trust the new hooks in /hooks; until then it skips them.".to_owned()
        }
        (Direction::Connect, _) => format!("{agent} is connected. Restart it to load the change."),
    })
}
