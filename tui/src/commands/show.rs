//! `show` prints one rule with its evidence and history.

use proto::{Result, calls::ShowRule};

use super::args::RuleArgs;
use crate::{present, session::Session};

pub fn run(session: &Session, args: RuleArgs) -> Result<()> {
    let target = args.repo.target();
    let id = args.id.resolve(session, &target)?;
    let view = session.call(&target, ShowRule::Rule(id))?;
    session.print(&view, present::rule::details_with_history)
}
