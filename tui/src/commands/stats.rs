//! `stats` counts a repository's rules, evidence, outcomes and jobs.

use clap::Args;
use proto::{
    Result, Time,
    calls::{Bucket, GetStats},
};

use super::args::{RepoArgs, one_of};
use crate::{present, session::Session};

#[derive(Args)]
pub struct StatsArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// `day` needs --since and --until
    #[arg(long, value_parser = one_of::<Bucket>(), default_value = "total")]
    bucket: Bucket,
    /// From this date or time on
    #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
    since: Option<Time>,
    /// Before this date or time
    #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
    until: Option<Time>,
}

pub fn run(session: &Session, args: StatsArgs) -> Result<()> {
    let input = GetStats {
        bucket: args.bucket,
        since: args.since,
        until: args.until,
    };
    let stats = session.call(&args.repo.target(), input)?;
    session.print(&stats, present::stats::summary)
}
