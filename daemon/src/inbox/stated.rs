//! Marks the candidates that the team's instruction files state already.

use proto::{
    Result,
    calls::{Kind, Row, StatedIn},
    ids::ThreadId,
};
use rk_core::learning::import::stated::Statements;

use crate::store::Ledger;

/// This many of the threads are enough to say which files a candidate is about.
const MAX_THREADS: usize = 10;

/// `threads` are the ones that asked for the row's candidate.
pub fn mark<'a>(
    row: &mut Row,
    threads: impl Iterator<Item = &'a ThreadId>,
    statements: &Statements,
    ledger: Ledger,
) -> Result<()> {
    // That an imported proposal stands in its file is news only once reviewers ask for it anyway.
    // The threads that an export brought along are no such news.
    let is_only_imported = row
        .imported_from
        .as_ref()
        .is_some_and(|source| row.pull_requests == 0 || !source.evidence_links.is_empty());
    let is_candidate = matches!(row.kind, Kind::Candidate | Kind::Suggestion);
    if !is_candidate || is_only_imported || statements.stating(&row.title, &[]).is_none() {
        return Ok(());
    }
    let mut paths = Vec::new();
    for id in threads.take(MAX_THREADS) {
        paths.extend(ledger.thread(id)?.and_then(|thread| thread.path));
    }
    row.stated_in = statements
        .stating(&row.title, &paths)
        .map(|statement| StatedIn {
            place: statement.place(),
            text: statement.instruction.rule(),
            still_asked: row.pull_requests,
        });
    Ok(())
}

pub fn warning(stated: &StatedIn) -> String {
    let asked = match stated.still_asked {
        0 => String::new(),
        1 => " Reviewers still asked for it in 1 pull request.".to_owned(),
        count => format!(" Reviewers still asked for it in {count} pull requests."),
    };
    format!("{stated} already says: \"{}\"{asked}", stated.text)
}
