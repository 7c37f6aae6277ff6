//! `add` stores a rule that a person wrote, and makes it active at once.

use clap::Args;
use proto::{
    Code, Result,
    calls::{Judge, Locate, Patch, RuleDraft},
    ids::KnowledgeId,
};

use super::{
    args::{RepoOptions, RuleFields},
    decide,
    short_id::ShortId,
};
use crate::{session::Session, term};

#[derive(Args)]
pub struct AddArgs {
    /// Confirms that the rule is served at once
    #[arg(long, required = true, requires_all = ["rule", "detail", "category", "severity"])]
    active: bool,
    #[command(flatten)]
    fields: RuleFields,
    /// A rule that it relates to; may be repeated
    #[arg(long = "related-id", value_name = "ID")]
    related_ids: Vec<ShortId<KnowledgeId>>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn run(session: &Session, args: AddArgs) -> Result<()> {
    term::require_interactive("add")?;
    let target = args.repo.target();
    let mut related_ids = Vec::new();
    for id in &args.related_ids {
        related_ids.push(id.resolve(session, &target)?);
    }
    let Some(rule) = new_rule(args.fields.clone(), related_ids) else {
        return Err(Code::CliArgumentInvalid
            .because("add needs --rule, --detail, --category and --severity"));
    };
    let title = format!(
        "A new active rule in {}",
        session.call(&target, Locate {})?.repo
    );
    // An empty scope is shown too, because it means the whole repository.
    let fields = Patch {
        scope: Some(rule.scope.clone()),
        ..args.fields.into()
    };
    term::print_line(&decide::preview(session, &target, &title, fields)?)?;
    decide::confirm(session, &target, "add --active", Judge::NewRule(rule))
}

fn new_rule(fields: RuleFields, related_ids: Vec<KnowledgeId>) -> Option<RuleDraft> {
    Some(RuleDraft {
        rule: fields.rule?,
        detail: fields.detail?.to_string(),
        category: fields.category?,
        severity: fields.severity?,
        scope: fields.scope,
        triggers: fields.triggers,
        related_ids,
    })
}
