//! `report` shows what the rules have done, and `stats` counts what is stored.

use clap::Args;
use console::style;
use proto::{
    Result, Time,
    calls::{Bucket, GetReport, GetStats, Stats},
};

use super::args::{RepoArgs, one_of};
use crate::{
    present::{
        report::{markdown, plain},
        tally,
    },
    session::Session,
    term,
};

#[derive(Args)]
pub struct ReportArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Print Markdown to paste, also into a pipe
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub fn report(session: &Session, args: ReportArgs) -> Result<()> {
    let report = session.call(&args.repo.target(), GetReport {})?;
    if args.markdown {
        return term::print_line(&markdown::text(&report));
    }
    session.print(&report, |report| plain::text(report, term::text_width()))
}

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

pub fn stats(session: &Session, args: StatsArgs) -> Result<()> {
    let input = GetStats {
        bucket: args.bucket,
        since: args.since,
        until: args.until,
    };
    let stats = session.call(&args.repo.target(), input)?;
    session.print(&stats, describe_stats)
}

fn describe_stats(stats: &Stats) -> String {
    let synced = match &stats.sync.last_checkpoint {
        Some(checkpoint) => format!(
            "up to #{}, updated {}",
            checkpoint.last_pr_number, checkpoint.last_updated_at
        ),
        None => "never".to_owned(),
    };
    let mut text = format!("{}\n", style(&stats.repo).bold());
    for (label, value) in [
        ("Rules", tally(&stats.knowledge.by_status)),
        ("Evidence", tally(&stats.evidence.by_status)),
        ("Outcomes", tally(&stats.outcomes.by_type)),
        ("Jobs", tally(&stats.jobs.by_state)),
        ("Synced", synced),
    ] {
        text += &format!("  {label:10}{value}\n");
    }
    for bucket in stats.buckets.iter().flatten() {
        text += &format!(
            "  {}  evidence {}, outcomes {}\n",
            bucket.day,
            bucket.evidence_total,
            tally(&bucket.outcome_by_type)
        );
    }
    text
}
