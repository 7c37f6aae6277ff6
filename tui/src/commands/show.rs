//! `show` prints one rule with its evidence and history.

use proto::{
    Error, Result,
    calls::{ItemKey, ItemView, RuleDocument, ShowItem, Target},
};
use serde_json::json;

use super::args::RuleArgs;
use crate::{present, session::Session};

pub fn run(session: &Session, args: RuleArgs) -> Result<()> {
    let target = args.repo.target();
    let key = ItemKey::Rule(args.id.resolve(session, &target)?);
    let (view, document) = fetch(session, &target, key)?;
    let shown = json!({
        "repo": view.repo,
        "document": document,
        "threads": view.threads,
        "outcomes": view.outcomes,
        "history": view.history,
    });
    session.print(&shown, |_| {
        present::rule::details_with_history(&view, &document)
    })
}

/// A rule or a revision, with the rule's file.
pub fn fetch(session: &Session, target: &Target, key: ItemKey) -> Result<(ItemView, RuleDocument)> {
    let input = ShowItem {
        key,
        with_advice: false,
    };
    let mut view = session.call(target, input)?;
    match view.document.take() {
        Some(document) => Ok((view, document)),
        None => Err(Error::internal("only a suggestion has no file")),
    }
}
