//! Taking a checkout's committed rules: one page, and one confirmation.

use std::collections::BTreeSet;

use proto::{
    Result,
    calls::{GetInbox, ImportSummary, ItemKey, Judge, Kind, Row, Target},
};

use crate::{
    present::{self, count},
    session::Session,
    term::{self, prompt},
};

/// Offers those of an import's committed rules that nobody has decided on here.
pub fn offer(session: &Session, target: &Target, imported: &ImportSummary) -> Result<()> {
    if imported.committed.is_empty() {
        return Ok(());
    }
    let keys: BTreeSet<_> = imported
        .committed
        .iter()
        .cloned()
        .map(ItemKey::Rule)
        .collect();
    let mut rows = session
        .call(target, GetInbox { with_rules: false })?
        .waiting;
    rows.retain(|row| row.kind == Kind::Candidate && keys.contains(&row.key));
    if rows.is_empty() {
        return Ok(());
    }
    let rules = count(rows.len(), "committed rule");
    prompt::explain(&format!("Your agents would get {rules}:"));
    eprintln!("\n{}", present::rule::page(&rows, term::text_width()));
    if prompt::yes_or_no(&format!("Take {rules}?"), false)? {
        session.call(
            target,
            Judge::Together(rows.iter().map(Row::seen).collect()),
        )?;
        eprintln!(
            "They are active. Later changes on the default branch arrive in `repo-knowledge review`."
        );
    } else {
        eprintln!("They wait in `repo-knowledge review`.");
    }
    Ok(())
}
