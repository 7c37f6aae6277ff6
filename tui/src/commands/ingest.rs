//! `ingest` reads one pull request's reviews.

use clap::Args;
use proto::{
    Code, Error, RepoName, Result,
    bounded::Count,
    calls::{IngestPr, RunIngest},
};

use super::args::RepoArgs;
use crate::{present, session::Session};

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct IngestArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Its number or URL
    pr: String,
}

pub fn run(session: &Session, args: IngestArgs) -> Result<()> {
    let pr = args.pr;
    let mut target = args.repo.target();
    let pr_number = if let Some((repo, number)) = RepoName::with_pull_request(&pr) {
        if target.repo.as_ref().is_some_and(|named| *named != repo) {
            return Err(invalid(format!(
                "{pr} is not in the repository that was named"
            )));
        }
        target.repo = Some(repo);
        Count::clamped(number)
    } else {
        pr.trim_start_matches('#')
            .parse()
            .map_err(|_| invalid(format!("`{pr}` is no pull request")))?
    };
    let ingested = session.call(&target, RunIngest(IngestPr { pr_number }))?;
    session.print(&ingested, present::sync::ingested)
}

fn invalid(message: String) -> Error {
    Code::CliArgumentInvalid
        .because(message)
        .hint("Give the pull request's number or URL.")
}
