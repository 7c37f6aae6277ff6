//! `edit` changes a rule's fields.

use clap::{ArgGroup, Args};
use proto::{
    Result,
    calls::{Decide, Patch},
    vocabulary::Status,
};

use super::{
    args::{RuleArgs, RuleFields},
    confirm,
};
use crate::{present, session::Session, term};

#[derive(Args)]
#[command(group(
    ArgGroup::new("change")
        .required(true)
        .multiple(true)
        .args(["rule", "detail", "category", "severity", "scope"])
))]
pub struct EditArgs {
    #[command(flatten)]
    rule: RuleArgs,
    #[command(flatten)]
    fields: RuleFields,
}

pub fn run(session: &Session, mut args: EditArgs) -> Result<()> {
    term::require_interactive("edit")?;
    let target = args.rule.repo.target();
    let warnings = confirm::check_scope(session, &target, &mut args.fields.scope)?;
    let view = confirm::show_rule(session, &args.rule, Status::is_open)?;
    let patch = Patch::from(args.fields);
    let change = present::rule::patch("It becomes", &patch);
    term::print_line(&(change + &present::rule::warnings(&warnings)))?;
    let phrase = format!("edit {}", args.rule.id);
    let decision = Decide::Edit {
        rule: view.document.seen(),
        patch,
    };
    confirm::decide(session, &target, &phrase, decision)
}
