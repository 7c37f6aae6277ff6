//! `add` stores a rule that a person wrote, and makes it active at once.

use clap::Args;
use proto::{
    Code, Result,
    calls::{AddKnowledge, Decide, Locate, Patch},
    ids::KnowledgeId,
};

use super::{
    args::{RepoOptions, RuleFields},
    confirm,
    short_id::ShortId,
};
use crate::{present, session::Session, term};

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

pub fn run(session: &Session, mut args: AddArgs) -> Result<()> {
    term::require_interactive("add")?;
    let target = args.repo.target();
    let warnings = confirm::check_scope(session, &target, &mut args.fields.scope)?;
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
    let shown = present::rule::patch(&title, &fields);
    term::print_line(&(shown + &present::rule::warnings(&warnings)))?;
    confirm::decide(session, &target, "add --active", Decide::AddActive { rule })
}

fn new_rule(fields: RuleFields, related_ids: Vec<KnowledgeId>) -> Option<AddKnowledge> {
    Some(AddKnowledge {
        rule: fields.rule?,
        detail: fields.detail?,
        category: fields.category?,
        severity: fields.severity?,
        scope: fields.scope,
        related_ids,
    })
}
