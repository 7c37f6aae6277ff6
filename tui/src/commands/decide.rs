//! `approve`, `reject`, `retire` and `approve-revision`, and the steps that they share with `edit`
//! and `add`: show the item, ask for a typed phrase, and send the judgement.

use clap::Args;
use proto::{
    Code, Error, Result,
    calls::{
        CheckScope, CheckedScope, ItemKey, Judge, Judgement, Patch, RuleDocument, Seen, Target,
    },
    ids::ProposalId,
    vocabulary::Status,
};
use serde::Serialize;

use super::{
    args::{RepoOptions, RuleArgs},
    short_id::ShortId,
    show,
};
use crate::{
    present,
    session::Session,
    term::{self, prompt},
};

#[derive(Args)]
pub struct ApproveRevisionArgs {
    /// The proposal's id, or its first or last few characters
    id: ShortId<ProposalId>,
    #[command(flatten)]
    repo: RepoOptions,
}

#[derive(Serialize)]
struct Confirmation {
    confirmed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<RuleDocument>,
}

pub fn approve(session: &Session, args: &RuleArgs) -> Result<()> {
    judge_rule(
        session,
        args,
        "approve",
        Status::awaits_review,
        Judgement::Approve,
    )
}

pub fn reject(session: &Session, args: &RuleArgs) -> Result<()> {
    judge_rule(
        session,
        args,
        "reject",
        Status::awaits_review,
        Judgement::Reject,
    )
}

pub fn retire(session: &Session, args: &RuleArgs) -> Result<()> {
    let is_active = |status| status == Status::Active;
    judge_rule(session, args, "retire", is_active, Judgement::Reject)
}

pub fn approve_revision(session: &Session, args: &ApproveRevisionArgs) -> Result<()> {
    term::require_interactive("approve-revision")?;
    let target = args.repo.target();
    let key = ItemKey::Revision(args.id.resolve(session, &target)?);
    let (view, document) = show::fetch(session, &target, key)?;
    term::print_line(&present::rule::details(&view, &document))?;
    let patch = view.change.unwrap_or_default();
    term::print_line(&present::rule::patch("It becomes", &patch))?;
    let phrase = format!("approve-revision {}", args.id);
    confirm(
        session,
        &target,
        &phrase,
        Judge::Item(view.row.seen(), Judgement::Approve),
    )
}

fn judge_rule(
    session: &Session,
    args: &RuleArgs,
    command: &str,
    is_allowed: fn(Status) -> bool,
    judgement: Judgement,
) -> Result<()> {
    term::require_interactive(command)?;
    let seen = show_rule(session, args, is_allowed)?;
    let phrase = format!("{command} {}", args.id);
    confirm(
        session,
        &args.repo.target(),
        &phrase,
        Judge::Item(seen, judgement),
    )
}

/// Prints the rule, if the command is for its status. The stamp sees to it that this stays so.
pub fn show_rule(
    session: &Session,
    args: &RuleArgs,
    is_allowed: fn(Status) -> bool,
) -> Result<Seen> {
    let target = args.repo.target();
    let key = ItemKey::Rule(args.id.resolve(session, &target)?);
    let (view, document) = show::fetch(session, &target, key)?;
    let rule = &document.frontmatter;
    if !is_allowed(rule.status) {
        let error = Error::wrong_status(&rule.id, rule.status);
        return Err(match rule.status {
            Status::Active => error.hint("It is served until you `retire` it."),
            Status::Proposed | Status::Stale => error.hint("It waits for `approve` or `reject`."),
            Status::Deprecated | Status::Rejected => error,
        });
    }
    term::print_line(&present::rule::details(&view, &document))?;
    Ok(view.row.seen())
}

/// A change with its scope as the daemon will store it, and with the warnings about that.
pub fn preview(
    session: &Session,
    target: &Target,
    title: &str,
    mut patch: Patch,
) -> Result<String> {
    let written = CheckScope {
        scope: patch.scope.clone().unwrap_or_default(),
        triggers: patch.triggers.clone().unwrap_or_default(),
    };
    let CheckedScope {
        scope, warnings, ..
    } = session.call(target, written)?;
    patch.scope = patch.scope.and(Some(scope));
    Ok(present::rule::patch(title, &patch) + &present::rule::warnings(&warnings))
}

/// Sends the judgement if the person types `phrase`, and prints what came of it.
pub fn confirm(session: &Session, target: &Target, phrase: &str, judge: Judge) -> Result<()> {
    // repo-knowledge-mcp's commands have codes of their own for an item that changed meanwhile.
    let changed = match &judge {
        Judge::Item(seen, _) if matches!(seen.key, ItemKey::Revision(_)) => {
            Code::RevisionProposalChanged
        }
        _ => Code::KnowledgeConflict,
    };
    let confirmed = prompt::confirm_by_typing(phrase)?;
    let judged = confirmed.then(|| session.call(target, judge)).transpose();
    let judged = judged.map_err(|mut error| {
        if error.code == Code::ReviewItemChanged {
            error.code = changed;
        }
        error
    })?;
    let value = judged.and_then(|judged| judged.document);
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
