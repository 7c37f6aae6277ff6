//! The steps that the deciding commands share: show the rule, ask for a typed phrase, and decide.

use proto::{
    Error, Result,
    calls::{Decide, RuleDocument, RuleView, ShowRule, Target},
    vocabulary::Status,
};
use serde::Serialize;

use super::args::RuleArgs;
use crate::{
    present,
    session::Session,
    term::{self, prompt},
};

#[derive(Serialize)]
struct Confirmation {
    confirmed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<RuleDocument>,
}

/// Fetches the rule and prints it, if its status allows the decision.
pub fn show_rule(
    session: &Session,
    args: &RuleArgs,
    is_allowed: fn(Status) -> bool,
) -> Result<RuleView> {
    let view = session.call(&args.repo.target(), ShowRule::Rule(args.id.clone()))?;
    check_status(&view, is_allowed)?;
    term::print_line(&present::rule::details(&view))?;
    Ok(view)
}

/// The daemon checks the status too. Checking it first spares the person typing a phrase in vain.
pub fn check_status(view: &RuleView, is_allowed: fn(Status) -> bool) -> Result<()> {
    let rule = &view.document.frontmatter;
    if !is_allowed(rule.status) {
        return Err(Error::wrong_status(&rule.id, rule.status));
    }
    Ok(())
}

/// Makes the decision if the person types `phrase`, and prints what came of it.
pub fn decide(session: &Session, target: &Target, phrase: &str, decision: Decide) -> Result<()> {
    let confirmed = prompt::confirm_by_typing(phrase)?;
    let value = if confirmed {
        Some(session.call(target, decision)?.document)
    } else {
        None
    };
    session.print(&Confirmation { confirmed, value }, describe)
}

fn describe(confirmation: &Confirmation) -> String {
    match &confirmation.value {
        Some(rule) => format!(
            "{} is {} (revision {}).",
            rule.frontmatter.id, rule.frontmatter.status, rule.revision
        ),
        None => "Nothing was changed.".to_owned(),
    }
}
