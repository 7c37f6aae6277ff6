//! `show`, and the decisions: `approve`, `reject`, `retire`, `edit`, `approve-revision` and `add`.
//! Each shows the item, asks for a typed phrase, and sends the judgement.

use clap::{ArgGroup, Args};
use proto::{
    Code, Error, Result,
    bounded::Text,
    calls::{
        CheckScope, ItemKey, ItemView, Judge, Judgement, Locate, Patch, RuleDocument, RuleDraft,
        ShowItem, Target,
    },
    ids::{KnowledgeId, ProposalId},
    vocabulary::{Category, Severity, Status},
};
use serde::Serialize;
use serde_json::json;

use super::{
    args::{RepoOptions, RuleArgs, RuleFields},
    short_id::ShortId,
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

pub fn approve_revision(session: &Session, args: &ApproveRevisionArgs) -> Result<()> {
    term::require_interactive("approve-revision")?;
    let target = args.repo.target();
    let key = ItemKey::Revision(args.id.resolve(session, &target)?);
    let (view, document) = fetch(session, &target, key)?;
    term::print_line(&present::rule::details(&view, &document))?;
    let patch = view.row.change.clone().unwrap_or_default();
    term::print_line(&present::rule::patch("It becomes", &patch))?;
    let phrase = format!("approve-revision {}", args.id);
    let judge = Judge::Item(view.row.seen(), Judgement::Approve);
    confirm(session, &target, &phrase, judge)
}

/// The stamp sees to it that the rule still has the status that `command` is for.
pub fn judge_rule(
    session: &Session,
    args: &RuleArgs,
    command: &str,
    judgement: Judgement,
) -> Result<()> {
    term::require_interactive(command)?;
    let target = args.repo.target();
    let key = ItemKey::Rule(args.id.resolve(session, &target)?);
    let (view, document) = fetch(session, &target, key)?;
    let rule = &document.frontmatter;
    let is_allowed = match command {
        "retire" => rule.status == Status::Active,
        "edit" => rule.status.is_open(),
        _ => rule.status.awaits_review(),
    };
    if !is_allowed {
        let error = Error::wrong_status(&rule.id, rule.status);
        return Err(match rule.status {
            Status::Active => error.hint("It is served until you `retire` it."),
            Status::Proposed | Status::Stale => error.hint("It waits for `approve` or `reject`."),
            Status::Deprecated | Status::Rejected => error,
        });
    }
    let mut shown = present::rule::details(&view, &document);
    if let Judgement::Edit(patch) = &judgement {
        shown += "\n";
        shown += &preview(session, &target, "It becomes", patch.clone())?;
    }
    term::print_line(&shown)?;
    let phrase = format!("{command} {}", args.id);
    let judge = Judge::Item(view.row.seen(), judgement);
    confirm(session, &target, &phrase, judge)
}

/// A change with its scope as the daemon will store it, and with the warnings about that.
fn preview(session: &Session, target: &Target, title: &str, mut patch: Patch) -> Result<String> {
    let written = CheckScope {
        scope: patch.scope.clone().unwrap_or_default(),
        triggers: patch.triggers.clone().unwrap_or_default(),
    };
    let checked = session.call(target, written)?;
    patch.scope = patch.scope.and(Some(checked.scope));
    Ok(present::rule::patch(title, &patch) + &present::rule::warnings(&checked.warnings))
}

/// Sends the judgement if the person types `phrase`, and prints what came of it.
fn confirm(session: &Session, target: &Target, phrase: &str, judge: Judge) -> Result<()> {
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

#[derive(Args)]
#[command(mut_arg("rule", |rule| rule.requires_all(["active", "detail", "category", "severity"])))]
pub struct AddArgs {
    /// The rule. Unless you say otherwise, it is a `should` for the whole repository
    #[arg(required_unless_present = "rule", conflicts_with = "rule")]
    sentence: Option<Text>,
    /// Confirms that the rule is served at once; only --rule needs it
    #[arg(long)]
    active: bool,
    #[command(flatten)]
    fields: RuleFields,
    /// A rule that it relates to; may be repeated
    #[arg(long = "related-id", value_name = "ID")]
    related_ids: Vec<ShortId<KnowledgeId>>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn add(session: &Session, args: AddArgs) -> Result<()> {
    term::require_interactive("add")?;
    let target = args.repo.target();
    let mut related_ids = Vec::new();
    for id in &args.related_ids {
        related_ids.push(id.resolve(session, &target)?);
    }
    let (fields, sentence) = (args.fields, args.sentence);
    let Some(sentence) = sentence.or(fields.rule) else {
        return Err(Code::CliArgumentInvalid.because("add needs the rule's sentence"));
    };
    let rule = RuleDraft {
        rule: sentence,
        detail: fields.detail.as_deref().unwrap_or_default().to_owned(),
        category: fields.category.unwrap_or(Category::Other),
        severity: fields.severity.unwrap_or(Severity::Should),
        scope: fields.scope,
        triggers: fields.triggers,
        related_ids,
    };
    // The defaults are shown too, and an empty scope means the whole repository.
    let shown = Patch {
        rule: Some(rule.rule.clone()),
        detail: fields.detail,
        category: Some(rule.category),
        severity: Some(rule.severity),
        scope: Some(rule.scope.clone()),
        triggers: Some(rule.triggers.clone()).filter(|triggers| !triggers.is_empty()),
    };
    let repo = session.call(&target, Locate {})?.repo;
    let title = format!("A new active rule in {repo}");
    term::print_line(&preview(session, &target, &title, shown)?)?;
    let phrase = if args.active { "add --active" } else { "add" };
    confirm(session, &target, phrase, Judge::NewRule(rule))
}

#[derive(Args)]
#[command(group(
    ArgGroup::new("change")
        .required(true)
        .multiple(true)
        .args(["rule", "detail", "category", "severity", "scope", "triggers", "no_triggers"])
))]
pub struct EditArgs {
    #[command(flatten)]
    rule: RuleArgs,
    #[command(flatten)]
    fields: RuleFields,
    /// Remove its triggers
    #[arg(long, conflicts_with = "triggers")]
    no_triggers: bool,
}

pub fn edit(session: &Session, args: EditArgs) -> Result<()> {
    let mut patch = Patch::from(args.fields);
    if args.no_triggers {
        patch.triggers = Some(Vec::new());
    }
    judge_rule(session, &args.rule, "edit", Judgement::Edit(patch))
}

pub fn show(session: &Session, args: RuleArgs) -> Result<()> {
    let target = args.repo.target();
    let key = ItemKey::Rule(args.id.resolve(session, &target)?);
    let (view, document) = fetch(session, &target, key)?;
    let shown = json!({
        "repo": view.repo,
        "document": document,
        "threads": view.threads,
        "outcomes": view.outcomes,
        "history": view.history,
    });
    session.print(&shown, |_| {
        present::rule::details_with_history(&view, &document)
    })
}

/// A rule or a revision, with the rule's file.
pub fn fetch(session: &Session, target: &Target, key: ItemKey) -> Result<(ItemView, RuleDocument)> {
    let input = ShowItem {
        key,
        with_advice: false,
    };
    let mut view = session.call(target, input)?;
    match view.document.take() {
        Some(document) => Ok((view, document)),
        None => Err(Error::internal("only a suggestion has no file")),
    }
}
