//! `retire` stops serving an active rule.

use proto::{Result, calls::Decide, vocabulary::Status};

use super::{args::RuleArgs, confirm};
use crate::{session::Session, term};

pub fn run(session: &Session, args: RuleArgs) -> Result<()> {
    term::require_interactive("retire")?;
    let view = confirm::show_rule(session, &args, |status| status == Status::Active)?;
    let phrase = format!("retire {}", args.id);
    let decision = Decide::Retire {
        rule: view.document.seen(),
    };
    confirm::decide(session, &args.repo.target(), &phrase, decision)
}
