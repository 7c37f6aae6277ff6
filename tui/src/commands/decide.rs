//! The single decisions: each shows the item and asks for a typed phrase.

use std::fmt::Write;

use console::style;
use proto::{
    Code, Result,
    calls::{
        AddKnowledge, Decide, Locate, Patch, RuleDocument, RuleView, ShowRule, Target, ThreadView,
    },
    ids::{Glob, KnowledgeId, ProposalId},
    vocabulary::{ProposalStatus, Status},
};
use serde::Serialize;

use crate::{
    cli::{Fields, RuleArgs},
    session::{Session, print_line},
    terminal::{self, indented, one_line},
};

pub fn approve(session: &Session, which: RuleArgs) -> Result<()> {
    let (target, view) = show(session, "approve", &which, Status::awaits_review)?;
    confirm(
        session,
        &target,
        &format!("approve {}", which.id),
        Decide::Approve {
            rule: view.document.seen(),
        },
    )
}

pub fn reject(session: &Session, which: RuleArgs) -> Result<()> {
    let (target, view) = show(session, "reject", &which, Status::awaits_review)?;
    confirm(
        session,
        &target,
        &format!("reject {}", which.id),
        Decide::Reject {
            rule: view.document.seen(),
        },
    )
}

pub fn edit(session: &Session, which: RuleArgs, patch: Patch) -> Result<()> {
    let (target, view) = show(session, "edit", &which, Status::is_open)?;
    print_line(&describe_patch("It becomes", &patch))?;
    confirm(
        session,
        &target,
        &format!("edit {}", which.id),
        Decide::Edit {
            rule: view.document.seen(),
            patch,
        },
    )
}

pub fn approve_revision(session: &Session, target: &Target, id: ProposalId) -> Result<()> {
    terminal::require("approve-revision")?;
    let view = session.call(target, ShowRule::Revision(id.clone()))?;
    let proposal = view
        .proposal
        .clone()
        .filter(|proposal| proposal.status == ProposalStatus::Pending)
        .ok_or_else(|| {
            Code::RevisionProposalNotPending
                .because(format!("{id} has been decided"))
                .hint("`repo-knowledge list` shows the pending ones.")
        })?;
    check_status(&view, Status::is_open)?;
    print_line(&format!(
        "{}\n{}",
        describe(&view),
        describe_patch("It becomes", &proposal.patch)
    ))?;
    confirm(
        session,
        target,
        &format!("approve-revision {id}"),
        Decide::ApproveRevision {
            rule: view.document.seen(),
            proposal,
        },
    )
}

pub fn add(
    session: &Session,
    target: &Target,
    fields: Fields,
    related_ids: Vec<KnowledgeId>,
) -> Result<()> {
    terminal::require("add")?;
    let patch = Patch {
        scope: Some(fields.scope.clone()),
        ..fields.into()
    };
    let Patch {
        rule: Some(rule),
        detail: Some(detail),
        category: Some(category),
        severity: Some(severity),
        scope: Some(scope),
    } = patch.clone()
    else {
        return Err(Code::CliArgumentInvalid
            .because("add needs --rule, --detail, --category and --severity"));
    };
    print_line(&describe_patch(
        &format!(
            "A new active rule in {}",
            session.call(target, Locate {})?.repo
        ),
        &patch,
    ))?;
    confirm(
        session,
        target,
        "add --active",
        Decide::AddActive {
            rule: AddKnowledge {
                rule,
                detail,
                category,
                severity,
                scope,
                related_ids,
            },
        },
    )
}

fn show(
    session: &Session,
    command: &str,
    which: &RuleArgs,
    is_allowed: fn(Status) -> bool,
) -> Result<(Target, RuleView)> {
    terminal::require(command)?;
    let target = which.selector.target();
    let view = session.call(&target, ShowRule::Rule(which.id.clone()))?;
    check_status(&view, is_allowed)?;
    print_line(&describe(&view)).map(|()| (target, view))
}

/// The daemon checks too; this spares typing a phrase in vain.
fn check_status(view: &RuleView, is_allowed: fn(Status) -> bool) -> Result<()> {
    let front = &view.document.frontmatter;
    if is_allowed(front.status) {
        Ok(())
    } else {
        Err(proto::Error::wrong_status(&front.id, front.status))
    }
}

fn confirm(session: &Session, target: &Target, phrase: &str, decision: Decide) -> Result<()> {
    #[derive(Serialize)]
    struct Confirmation {
        confirmed: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<RuleDocument>,
    }
    let value = terminal::confirm_by_typing(phrase)?
        .then(|| session.call(target, decision))
        .transpose()?
        .map(|decided| decided.document);
    session.print(
        &Confirmation {
            confirmed: value.is_some(),
            value,
        },
        |outcome| match &outcome.value {
            Some(rule) => format!(
                "{} is {} (revision {}).",
                rule.frontmatter.id, rule.frontmatter.status, rule.revision
            ),
            None => "Nothing was changed.".to_owned(),
        },
    )
}

pub fn describe(view: &RuleView) -> String {
    let front = &view.document.frontmatter;
    let mut text = format!(
        "{}\n{}\n{} · {} · {} · {}\n\n{}",
        style(one_line(&front.rule)).bold(),
        style(format!("{} in {}", front.id, view.repo)).dim(),
        front.status,
        front.severity,
        front.category,
        scope(&front.scope),
        indented(&view.document.body, ""),
    );
    view.threads
        .iter()
        .for_each(|thread| text.push_str(&format!("\n{}", describe_thread(thread))));
    text
}

pub fn describe_thread(thread: &ThreadView) -> String {
    let place = one_line(thread.path.as_deref().unwrap_or("review summary"));
    let withdrawn = if thread.withdrawn { " (withdrawn)" } else { "" };
    let mut text = format!(
        "#{} {place}{withdrawn}  {}\n",
        thread.pr_number,
        style(one_line(thread.url.as_deref().unwrap_or_default())).dim()
    );
    for comment in thread.comments.iter().filter(|comment| comment.cited) {
        let _ = writeln!(
            text,
            "  {} ({})",
            one_line(comment.login.as_deref().unwrap_or("a deleted account")),
            comment.trust
        );
        text.push_str(&indented(&comment.body, "  > "));
    }
    text
}

pub fn scope(globs: &[Glob]) -> String {
    if globs.is_empty() {
        "whole repository".to_owned()
    } else {
        one_line(
            &globs
                .iter()
                .map(Glob::as_str)
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}

fn describe_patch(title: &str, patch: &Patch) -> String {
    let fields = [
        ("rule", patch.rule.as_deref().map(one_line)),
        (
            "severity",
            patch.severity.map(|severity| severity.to_string()),
        ),
        (
            "category",
            patch.category.map(|category| category.to_string()),
        ),
        ("scope", patch.scope.as_deref().map(scope)),
        (
            "detail",
            patch
                .detail
                .as_deref()
                .map(|detail| indented(detail, "            ").trim().to_owned()),
        ),
    ];
    let lines = fields
        .into_iter()
        .filter_map(|(name, value)| Some(format!("  {name:9} {}\n", value?)));
    format!("{}\n{}", style(title).bold(), lines.collect::<String>())
}
