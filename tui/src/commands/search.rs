//! `search` finds active rules by their words.

use clap::Args;
use proto::{
    Error, Result,
    bounded::{Count, Text},
    calls::SearchKnowledge,
};

use super::args::RepoOptions;
use crate::{present, session::Session};

#[derive(Args)]
pub struct SearchArgs {
    /// Words to look for
    #[arg(required = true)]
    words: Vec<Text>,
    /// At most this many rules [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<Count<100>>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn run(session: &Session, args: SearchArgs) -> Result<()> {
    let words: Vec<String> = args.words.iter().map(Text::to_string).collect();
    let query = words.join(" ").parse().map_err(Error::internal)?;
    let mut input = SearchKnowledge::new(query);
    input.limit = args.limit;
    let results = session.call(&args.repo.target(), input)?;
    session.print(&results, present::lists::search_results)
}
