//! `connect` and `disconnect` show a change to an agent's settings, and make it if the person
//! agrees.

use clap::Args;
use console::style;
use proto::{Code, Error, Home, Result, vocabulary::Agent};
use similar::{ChangeTag, TextDiff};

use super::args::one_of;
use crate::{
    agents::{self, Direction, FileEdit, Plan},
    present, sanitize,
    term::{self, prompt},
};

#[derive(Args)]
pub struct ConnectArgs {
    /// [default: each one that is installed]
    #[arg(value_parser = one_of::<Agent>())]
    agent: Option<Agent>,
    /// Make the change without asking
    #[arg(long)]
    yes: bool,
    /// Only show the change
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

impl ConnectArgs {
    /// The arguments that ask the person before changing `agent`.
    pub fn asking_about(agent: Agent) -> Self {
        Self {
            agent: Some(agent),
            yes: false,
            dry_run: false,
        }
    }
}

pub fn run(direction: Direction, args: ConnectArgs) -> Result<()> {
    let home = Home::from_env()?;
    let profiles = match args.agent {
        Some(agent) => vec![agents::profile(agent)],
        None => agents::installed()?,
    };
    if profiles.is_empty() {
        return Err(no_agent_found());
    }
    // All are planned first, so that one unreadable file leaves every agent as it was.
    let plans: Vec<Plan> = profiles
        .into_iter()
        .map(|profile| Plan::new(profile, direction, &home))
        .collect::<Result<_>>()?;
    for plan in &plans {
        if plan.edits.is_empty() {
            term::print_line(&format!("{}: nothing to change.", plan.profile.agent))?;
            continue;
        }
        for edit in &plan.edits {
            term::print_line(&changed_lines(edit))?;
        }
        if !args.dry_run && (args.yes || ask_to_apply(plan)?) {
            plan.apply()?;
            term::print_line(&describe_applied(plan))?;
        }
    }
    Ok(())
}

fn no_agent_found() -> Error {
    let products = agents::all().map(|profile| profile.product_name).collect();
    let names = agents::all().map(|profile| profile.agent.into()).collect();
    Code::CliOperationFailed
        .because(format!(
            "none of {} was found",
            enumeration(products, "and")
        ))
        .hint(format!("Name one: {}.", enumeration(names, "or")))
}

/// Gives "a, b and c".
fn enumeration(mut items: Vec<&str>, conjunction: &str) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        return last.to_owned();
    }
    format!("{} {conjunction} {last}", items.join(", "))
}

/// The unchanged lines are left out, because they may hold other servers' keys.
fn changed_lines(edit: &FileEdit) -> String {
    let before = edit.before.as_deref().unwrap_or_default();
    let after = edit.after.as_deref().unwrap_or_default();
    let mut text = style(present::path(&edit.path)).bold().to_string();
    for change in TextDiff::from_lines(before, after).iter_all_changes() {
        let line = sanitize::multiline(change.value().trim_end());
        let styled = match change.tag() {
            ChangeTag::Insert => style(format!("+ {line}")).green(),
            ChangeTag::Delete => style(format!("- {line}")).red(),
            ChangeTag::Equal => continue,
        };
        text += &format!("\n{styled}");
    }
    text
}

fn ask_to_apply(plan: &Plan) -> Result<bool> {
    if !term::is_interactive() {
        return Err(Code::CliTtyRequired
            .because("nothing was changed, because there is no terminal to ask on")
            .hint("Add --yes to make this change."));
    }
    let paths: Vec<String> = plan
        .edits
        .iter()
        .map(|edit| present::path(&edit.path))
        .collect();
    eprintln!("This changes {}.", paths.join(" and "));
    let replaced = sanitize::one_line(&plan.replaced_servers().join(", "));
    let question = if replaced.is_empty() {
        "Make this change?".to_owned()
    } else {
        format!("Make this change, replacing the entry for repo-knowledge-mcp ({replaced})?")
    };
    prompt::yes_or_no(&question, false)
}

fn describe_applied(plan: &Plan) -> String {
    let agent = plan.profile.agent;
    match plan.direction {
        Direction::Connect => format!("{agent} is connected. {}", plan.profile.next_step),
        Direction::Disconnect => format!("{agent} is disconnected."),
    }
}
