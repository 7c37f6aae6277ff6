//! `show` prints one rule with its evidence and history.

use proto::{Result, calls::ShowRule};

use super::args::RuleArgs;
use crate::{present, session::Session};

pub fn run(session: &Session, args: RuleArgs) -> Result<()> {
    let view = session.call(&args.repo.target(), ShowRule::Rule(args.id))?;
    session.print(&view, present::rule::details_with_history)
}
