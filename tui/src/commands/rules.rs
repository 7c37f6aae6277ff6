//! `rules` prints the rules that an agent would get for files, a task or a change.

use clap::Args;
use proto::{
    Result,
    bounded::{Count, Text},
    calls::{GetRules, ShowRules},
};

use super::args::{RepoOptions, chosen_change, local_change, revision};
use crate::{present, session::Session, term};

#[derive(Args)]
pub struct RulesArgs {
    /// Files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<Text>,
    /// What you are about to do
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    /// For the staged changes
    #[arg(long, conflicts_with = "diff")]
    staged: bool,
    /// For all that has changed since REV, or a range such as main...HEAD
    #[arg(long, value_name = "REV", value_parser = revision)]
    diff: Option<String>,
    /// Say why each rule matched, and why a near miss did not
    #[arg(long)]
    explain: bool,
    /// At most this many rules [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<Count<100>>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn run(session: &Session, args: RulesArgs) -> Result<()> {
    let mut question = GetRules::default();
    question.file_paths = args.paths;
    question.task = args.task;
    question.limit = args.limit;
    let request = ShowRules {
        question,
        change: chosen_change(args.staged, args.diff).map(local_change),
        explains: args.explain,
    };
    let shown = session.call(&args.repo.target(), request)?;
    if shown.changed_file_count == Some(0) {
        eprintln!("There are no such changes, so only rules for the whole repository are shown.");
    }
    let width = term::text_width();
    if args.explain {
        session.print(&shown, |shown| present::lists::explanation(shown, width))
    } else {
        session.print(&shown.answer, |rules| {
            present::lists::checklist(rules, width)
        })
    }
}
