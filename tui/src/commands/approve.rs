//! `approve` makes a proposed or stale rule active.

use proto::{Result, calls::Decide, vocabulary::Status};

use super::{args::RuleArgs, confirm};
use crate::{session::Session, term};

pub fn run(session: &Session, args: RuleArgs) -> Result<()> {
    term::require_interactive("approve")?;
    let view = confirm::show_rule(session, &args, Status::awaits_review)?;
    let phrase = format!("approve {}", args.id);
    let decision = Decide::Approve {
        rule: view.document.seen(),
    };
    confirm::decide(session, &args.repo.target(), &phrase, decision)
}
