//! `report` shows what the rules would have saved reviewers, and what they have done.

use clap::Args;
use proto::{Result, calls::GetReport};

use super::args::RepoArgs;
use crate::{
    present::report::{markdown, plain},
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

pub fn run(session: &Session, args: ReportArgs) -> Result<()> {
    let report = session.call(&args.repo.target(), GetReport {})?;
    if args.markdown {
        return term::print_line(&markdown::text(&report));
    }
    session.print(&report, |report| plain::text(report, term::text_width()))
}
