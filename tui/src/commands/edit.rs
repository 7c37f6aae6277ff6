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

pub fn run(session: &Session, args: EditArgs) -> Result<()> {
    term::require_interactive("edit")?;
    let view = confirm::show_rule(session, &args.rule, Status::is_open)?;
    let patch = Patch::from(args.fields);
    term::print_line(&present::rule::patch("It becomes", &patch))?;
    let phrase = format!("edit {}", args.rule.id);
    let decision = Decide::Edit {
        rule: view.document.seen(),
        patch,
    };
    confirm::decide(session, &args.rule.repo.target(), &phrase, decision)
}
