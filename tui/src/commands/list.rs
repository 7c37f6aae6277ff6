//! `list` prints a repository's rules and pending revisions.

use clap::Args;
use proto::{Result, calls::ListKnowledge, vocabulary::Status};

use super::args::{RepoArgs, one_of};
use crate::{present, session::Session};

#[derive(Args)]
pub struct ListArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Only rules with this status
    #[arg(long, value_parser = one_of::<Status>())]
    status: Option<Status>,
}

pub fn run(session: &Session, args: ListArgs) -> Result<()> {
    let input = ListKnowledge {
        status: args.status,
    };
    let listing = session.call(&args.repo.target(), input)?;
    session.print(&listing, present::lists::listing)
}
