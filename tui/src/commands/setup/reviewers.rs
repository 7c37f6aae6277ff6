//! Asks which reviewers the person trusts, and which review bots to learn from.

use std::io;

use dialoguer::MultiSelect;
use proto::{
    Code, Error, Result,
    calls::{ListReviewBots, ListReviewers, Reviewer, Target, TrustReviewBots, TrustReviewers},
};

use crate::{present::count, sanitize::one_line, session::Session, term::prompt};

const VISIBLE_ROWS: usize = 12;
const NAMED_OUTSIDERS: usize = 5;

/// Stores the person's choice, and returns every reviewer with the trust that they now have.
pub fn choose_people(session: &Session, target: &Target) -> Result<Vec<Reviewer>> {
    let mut reviewers = session.call(target, ListReviewers {})?;
    if reviewers.is_empty() {
        return Ok(reviewers);
    }
    prompt::explain(
        "All of the team's comments count. Those of reviewers whom you trust are suggested first.",
    );
    explain_outsiders(&reviewers);
    if select("Whom do you trust?", &mut reviewers)? {
        session.call(target, TrustReviewers(reviewers.clone()))?;
    }
    let trusted = reviewers
        .iter()
        .filter(|reviewer| reviewer.is_trusted)
        .count();
    eprintln!("{} trusted.", count(trusted, "reviewer"));
    Ok(reviewers)
}

/// Names the busiest of those whose comments are left out, since they may well be colleagues.
fn explain_outsiders(reviewers: &[Reviewer]) {
    let names: Vec<_> = reviewers
        .iter()
        .filter(|reviewer| reviewer.is_outsider && !reviewer.is_trusted)
        .take(NAMED_OUTSIDERS)
        .map(|reviewer| one_line(&reviewer.login))
        .collect();
    if !names.is_empty() {
        prompt::explain(&format!(
            "GitHub shows some reviewers as outsiders, such as {}. A colleague whose membership \
             is private looks the same. By default, their comments count only if you trust them.",
            names.join(", ")
        ));
    }
}

/// Names the bots that have reviewed here, and stores which of them to learn from.
pub fn choose_bots(session: &Session, target: &Target) -> Result<()> {
    let mut bots = session.call(target, ListReviewBots {})?;
    if bots.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = bots.iter().map(|bot| one_line(&bot.login)).collect();
    prompt::explain(&format!(
        "These bots have reviewed here: {}. A bot's comments are ignored unless you choose it.",
        names.join(", ")
    ));
    if select("Which bots should count?", &mut bots)? {
        session.call(target, TrustReviewBots(bots.clone()))?;
    }
    let chosen = bots.iter().filter(|bot| bot.is_trusted).count();
    eprintln!("{} chosen.", count(chosen, "bot"));
    Ok(())
}

/// Lets the person set each reviewer's trust. Returns false if they leave the list instead.
fn select(question: &str, reviewers: &mut [Reviewer]) -> Result<bool> {
    let rows = reviewers.iter().map(|reviewer| {
        let comments = count(reviewer.comments, "comment");
        let standing = if reviewer.is_outsider {
            ", outsider"
        } else {
            ""
        };
        let label = format!("{:24} {comments}{standing}", one_line(&reviewer.login));
        (label, reviewer.is_trusted)
    });
    let chosen = MultiSelect::new()
        .with_prompt(format!("{question} (space selects, enter goes on)"))
        .items_checked(rows)
        .max_length(VISIBLE_ROWS)
        .report(false)
        .interact_opt()
        .map_err(|dialoguer::Error::IO(error)| match error.kind() {
            io::ErrorKind::Interrupted => Code::CliInterrupted.because("setup was stopped"),
            _ => Error::io("read", "the terminal".as_ref())(error),
        })?;
    let Some(chosen) = chosen else {
        return Ok(false);
    };
    for (position, reviewer) in reviewers.iter_mut().enumerate() {
        reviewer.is_trusted = chosen.contains(&position);
    }
    Ok(true)
}
