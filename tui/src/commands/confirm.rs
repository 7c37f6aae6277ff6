//! The steps that the deciding commands share: show the rule, ask for a typed phrase, and decide.

use proto::{
    Error, Result,
    calls::{CheckScope, Decide, RuleDocument, RuleView, ShowRule, Target},
    ids::Glob,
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
    let target = args.repo.target();
    let id = args.id.resolve(session, &target)?;
    let view = session.call(&target, ShowRule::Rule(id))?;
    check_status(&view, is_allowed)?;
    term::print_line(&present::rule::details(&view))?;
    Ok(view)
}

/// The daemon checks the status too. Checking it first spares the person typing a phrase in vain.
pub fn check_status(view: &RuleView, is_allowed: fn(Status) -> bool) -> Result<()> {
    let rule = &view.document.frontmatter;
    if is_allowed(rule.status) {
        return Ok(());
    }
    let error = Error::wrong_status(&rule.id, rule.status);
    Err(match rule.status {
        Status::Active => error.hint("It is served until you `retire` it."),
        Status::Proposed | Status::Stale => error.hint("It waits for `approve` or `reject`."),
        Status::Deprecated | Status::Rejected => error,
    })
}

/// Puts the scope into the form in which it would be stored, and returns the warnings about it.
pub fn check_scope(
    session: &Session,
    target: &Target,
    scope: &mut Vec<Glob>,
) -> Result<Vec<String>> {
    let input = CheckScope {
        scope: scope.clone(),
    };
    let checked = session.call(target, input)?;
    *scope = checked.scope;
    Ok(checked.warnings)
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
