//! `reindex` rebuilds the search index from the rule files and the ledger.

use proto::{Result, calls::Reindex};

use super::args::RepoArgs;
use crate::{present::count, session::Session};

pub fn run(session: &Session, args: RepoArgs) -> Result<()> {
    let indexed = session.call(&args.target(), Reindex {})?;
    session.print(&indexed, |indexed| {
        format!(
            "Indexed {} of {}.",
            count(indexed.knowledge, "rule"),
            indexed.repo
        )
    })
}
