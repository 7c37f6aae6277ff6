//! Asks which reviewers the person trusts.

use std::io;

use dialoguer::MultiSelect;
use proto::{
    Code, Error, Result,
    calls::{ListReviewers, Reviewer, Target, TrustReviewers},
};

use crate::{present::count, sanitize::one_line, session::Session, term::prompt};

const VISIBLE_ROWS: usize = 12;

/// Stores the person's choice, and returns every reviewer with the trust that they now have.
pub fn choose(session: &Session, target: &Target) -> Result<Vec<Reviewer>> {
    let mut reviewers = session.call(target, ListReviewers {})?;
    if reviewers.is_empty() {
        return Ok(reviewers);
    }
    prompt::explain(
        "All of the team's comments count. Those of reviewers whom you trust are suggested first.",
    );
    if let Some(chosen) = select(&reviewers)? {
        for (index, reviewer) in reviewers.iter_mut().enumerate() {
            reviewer.is_trusted = chosen.contains(&index);
        }
        session.call(target, TrustReviewers(reviewers.clone()))?;
    }
    let trusted = reviewers
        .iter()
        .filter(|reviewer| reviewer.is_trusted)
        .count();
    eprintln!("{} trusted.", count(trusted, "reviewer"));
    Ok(reviewers)
}

/// Returns the positions of the chosen reviewers, or `None` if the person leaves the list.
fn select(reviewers: &[Reviewer]) -> Result<Option<Vec<usize>>> {
    let rows = reviewers.iter().map(|reviewer| {
        let comments = count(reviewer.comments, "comment");
        let label = format!("{:24} {comments}", one_line(&reviewer.login));
        (label, reviewer.is_trusted)
    });
    MultiSelect::new()
        .with_prompt("Whom do you trust? (space selects, enter goes on)")
        .items_checked(rows)
        .max_length(VISIBLE_ROWS)
        .report(false)
        .interact_opt()
        .map_err(|dialoguer::Error::IO(error)| match error.kind() {
            io::ErrorKind::Interrupted => Code::CliInterrupted.because("setup was stopped"),
            _ => Error::io("read", "the terminal".as_ref())(error),
        })
}
