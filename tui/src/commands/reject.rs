//! `reject` closes a proposed or stale rule.

use proto::{Result, calls::Decide, vocabulary::Status};

use super::{args::RuleArgs, confirm};
use crate::{session::Session, term};

pub fn run(session: &Session, args: RuleArgs) -> Result<()> {
    term::require_interactive("reject")?;
    let view = confirm::show_rule(session, &args, Status::awaits_review)?;
    let phrase = format!("reject {}", args.id);
    let decision = Decide::Reject {
        rule: view.document.seen(),
    };
    confirm::decide(session, &args.repo.target(), &phrase, decision)
}
