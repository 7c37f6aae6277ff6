//! `connect` and `disconnect` show a change to an agent's settings, and make it if the person
//! agrees.

use clap::Args;
use console::style;
use proto::{Code, Error, Home, Result, vocabulary::Agent};
use similar::{ChangeTag, TextDiff};
use strum::VariantArray;

use super::args::one_of;
use crate::{
    agents::{self, Goal, Plan, Profile},
    present, sanitize,
    term::{self, prompt},
};

#[derive(Args)]
pub struct ChangeArgs {
    /// [default: each one that is installed]
    #[arg(value_parser = one_of::<Agent>())]
    agent: Option<Agent>,
    /// Make the change without asking
    #[arg(long)]
    yes: bool,
    /// Only show the change
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Whether the person has just said that they want it, so that Enter confirms.
    #[arg(skip)]
    is_wanted: bool,
}

#[derive(Args)]
pub struct ConnectArgs {
    #[command(flatten)]
    change: ChangeArgs,
    /// Also let Claude Code call the tools that only read without asking each time
    #[arg(long)]
    allow_read_tools: bool,
}

impl ChangeArgs {
    /// The arguments that ask the person before changing `agent`.
    pub fn asking_about(agent: Agent) -> Self {
        Self {
            agent: Some(agent),
            yes: false,
            dry_run: false,
            is_wanted: true,
        }
    }
}

pub fn connect(args: ConnectArgs) -> Result<()> {
    let goal = if args.allow_read_tools {
        Goal::ConnectAndAllowReadTools
    } else {
        Goal::Connect
    };
    run(goal, args.change)
}

pub fn run(goal: Goal, args: ChangeArgs) -> Result<()> {
    let home = Home::from_env()?;
    let profiles = match args.agent {
        Some(agent) => vec![Profile::of(agent)?],
        None => agents::installed()?,
    };
    if profiles.is_empty() {
        return Err(no_agent_found());
    }
    // All are planned first, so that one unreadable file leaves every agent as it was.
    let plans: Vec<Plan> = profiles
        .iter()
        .map(|profile| Plan::new(profile, goal, &home))
        .collect::<Result<_>>()?;

    let mut accepted = Vec::new();
    let mut at_goal = Vec::new();
    for plan in plans {
        if plan.changes.is_empty() {
            term::print_line(&format!("{}: nothing to change.", plan.profile.agent))?;
            at_goal.push(plan.profile);
            continue;
        }
        show(&plan)?;
        if !args.dry_run && (args.yes || ask_to_apply(&plan, args.is_wanted)?) {
            at_goal.push(plan.profile.clone());
            accepted.push(plan);
        }
    }
    Plan::apply_all(&accepted)?;
    for plan in &accepted {
        term::print_line(&describe_applied(plan))?;
    }

    for profile in at_goal {
        if goal == Goal::Connect && profile.asks_before_read_tools {
            offer_read_tools(&profile, &home, &args)?;
        }
    }
    Ok(())
}

/// A permission is a choice of its own, which `--yes` does not make.
fn offer_read_tools(profile: &Profile, home: &Home, args: &ChangeArgs) -> Result<()> {
    let plan = Plan::new(profile, Goal::ConnectAndAllowReadTools, home)?;
    if plan.changes.is_empty() {
        return Ok(());
    }
    let product = profile.agent.facts().product_name;
    let situation =
        format!("{product} asks before each call of our tools, even those that only read.");
    if args.yes || args.dry_run || !term::is_interactive() {
        return term::print_line(&format!(
            "{situation} To allow those, run `repo-knowledge connect {} --allow-read-tools`.",
            profile.agent
        ));
    }
    prompt::explain(&situation);
    show(&plan)?;
    if prompt::yes_or_no("Allow the tools that only read?", false)? {
        Plan::apply_all(&[plan])?;
        term::print_line("They are allowed until you disconnect.")?;
    }
    Ok(())
}

fn no_agent_found() -> Error {
    let names: Vec<&str> = Agent::VARIANTS.iter().map(Into::into).collect();
    Code::CliOperationFailed
        .because("no coding agent was found on this machine")
        .hint(format!("Name one of {}.", names.join(", ")))
}

fn show(plan: &Plan) -> Result<()> {
    for change in &plan.changes {
        term::print_line(&style(present::path(&change.edit.path)).bold().to_string())?;
        for line in TextDiff::from_lines(&change.removed, &change.added).iter_all_changes() {
            let text = sanitize::multiline(line.value().trim_end());
            let styled = match line.tag() {
                ChangeTag::Insert => style(format!("+ {text}")).green(),
                ChangeTag::Delete => style(format!("- {text}")).red(),
                ChangeTag::Equal => style(format!("  {text}")),
            };
            term::print_line(&styled.to_string())?;
        }
    }
    Ok(())
}

fn ask_to_apply(plan: &Plan, is_wanted: bool) -> Result<bool> {
    if !term::is_interactive() {
        return Err(Code::CliTtyRequired
            .because("nothing was changed, because there is no terminal to ask on")
            .hint("Add --yes to make this change."));
    }
    let paths: Vec<String> = plan
        .changes
        .iter()
        .map(|change| present::path(&change.edit.path))
        .collect();
    eprintln!("This changes {}.", paths.join(" and "));
    let replaced = sanitize::one_line(&plan.replaced_servers.join(", "));
    let question = if replaced.is_empty() {
        "Make this change?".to_owned()
    } else {
        format!("Make this change, replacing the entry for repo-knowledge-mcp ({replaced})?")
    };
    prompt::yes_or_no(&question, is_wanted && replaced.is_empty())
}

fn describe_applied(plan: &Plan) -> String {
    let agent = plan.profile.agent;
    if plan.goal != Goal::Disconnect {
        let next_step = if plan.profile.trusts_hooks_by_position {
            "Restart it and trust the new hooks when it asks; until then it skips them."
        } else {
            "Restart it to load the change."
        };
        return format!("{agent} is connected. {next_step}");
    }
    if plan.moves_other_hooks && plan.profile.trusts_hooks_by_position {
        return format!(
            "{agent} is disconnected. Hooks of yours moved up in their list, \
             so start it and trust them again; until then it skips them."
        );
    }
    format!("{agent} is disconnected.")
}
