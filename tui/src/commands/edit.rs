//! `edit` changes a rule's fields.

use clap::{ArgGroup, Args};
use proto::{
    Result,
    calls::{Judge, Judgement, Patch},
    vocabulary::Status,
};

use super::{
    args::{RuleArgs, RuleFields},
    decide,
};
use crate::{session::Session, term};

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

pub fn run(session: &Session, args: EditArgs) -> Result<()> {
    term::require_interactive("edit")?;
    let target = args.rule.repo.target();
    let mut patch = Patch::from(args.fields);
    if args.no_triggers {
        patch.triggers = Some(Vec::new());
    }
    let change = decide::preview(session, &target, "It becomes", patch.clone())?;
    let seen = decide::show_rule(session, &args.rule, Status::is_open)?;
    term::print_line(&change)?;
    let phrase = format!("edit {}", args.rule.id);
    decide::confirm(
        session,
        &target,
        &phrase,
        Judge::Item(seen, Judgement::Edit(patch)),
    )
}
