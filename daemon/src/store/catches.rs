//! The lines that checks have named, and which of those findings were dismissed.
//!
//! A line is known by its path and its text, because its number changes with every edit above it.

use std::{collections::HashSet, sync::Arc};

use proto::{
    Result, Time,
    calls::{FoundBy, LineFinding},
    ids::KnowledgeId,
    vocabulary::Agent,
};
use rk_core::{
    check::excerpt,
    model::{
        kv::{Catch, Confirmation, Muted},
        rule::RuleFile,
        trigger::ignored_code,
    },
    ranking::Trip,
    text::canonical,
};

use super::{Change, Ledger, Store};
use crate::adapters::git::Checkout;

/// A check of a whole history would otherwise fill the ledger.
const MAX_RECORDED: usize = 200;
/// So many of its findings must be dismissed, and more than half, before a trigger is muted.
const DISMISSALS_TO_MUTE: usize = 3;

/// Where and for whom a check was made.
pub struct Occasion {
    agent: Option<Agent>,
    branch: Option<String>,
    is_audit: bool,
}

impl Occasion {
    pub fn of(checkout: Option<Checkout>, agent: Option<Agent>, is_audit: bool) -> Self {
        Self {
            agent,
            branch: checkout.and_then(|checkout| checkout.branch()),
            is_audit,
        }
    }
}

/// The keys of the dismissed findings, and the digests of their lines.
#[derive(Default)]
pub struct Dismissals(HashSet<String>);

impl Dismissals {
    pub fn read(ledger: Ledger) -> Result<Self> {
        let mut all = HashSet::new();
        for (key, _) in ledger
            .records::<Catch>()?
            .into_iter()
            .filter(|(_, catch)| catch.is_dismissed)
        {
            all.insert(digest_in(&key).to_owned());
            all.insert(key);
        }
        Ok(Self(all))
    }

    pub fn has(&self, trip: &Trip) -> bool {
        !self.0.is_empty()
            && self
                .0
                .contains(&key(Some(&trip.doc.id), trip.path, &excerpt(trip.text)))
    }

    /// A model words a finding anew each time, so any dismissal on the line stands against it.
    pub fn has_line(&self, path: &str, line: &str) -> bool {
        ignored_code(line).is_some()
            || (!self.0.is_empty() && self.0.contains(&digest(path, &excerpt(line))))
    }
}

pub fn digest(path: &str, excerpt: &str) -> String {
    proto::sha256_hex(format!("{path}\0{excerpt}"))[..16].to_owned()
}

pub fn line_of(finding: &LineFinding) -> String {
    digest(&finding.path, &finding.text)
}

pub fn digest_in(key: &str) -> &str {
    key.rsplit(':').next().unwrap_or(key)
}

fn key(rule: Option<&KnowledgeId>, path: &str, excerpt: &str) -> String {
    format!(
        "{}:{}",
        rule.map_or("", KnowledgeId::as_str),
        digest(path, excerpt)
    )
}

fn catch_of(finding: &LineFinding, occasion: &Occasion) -> (String, Catch) {
    let catch = Catch {
        at: Time::now(),
        rule: finding.rule.as_ref().map(|rule| rule.rule_id.clone()),
        path: finding.path.clone(),
        line: finding.line,
        agent: occasion.agent.map(|agent| agent.to_string()),
        is_by_model: finding.found_by == FoundBy::Model,
        branch: occasion.branch.clone(),
        is_audit: occasion.is_audit,
        is_dismissed: false,
    };
    (
        key(catch.rule.as_ref(), &finding.path, &finding.text),
        catch,
    )
}

/// Records each line once, however often it is checked.
pub fn record_soon(store: &Arc<Store>, findings: &[LineFinding], occasion: &Occasion) {
    let first = findings.iter().take(MAX_RECORDED);
    let catches: Vec<_> = first.map(|finding| catch_of(finding, occasion)).collect();
    store.write_soon(move |ledger| {
        for (key, catch) in &catches {
            if ledger.record::<Catch>(key)?.is_none() {
                ledger.put_record(key, catch)?;
            }
        }
        Ok(())
    });
}

/// Dismisses the findings that `is_meant` picks by their line's digest, and mutes the triggers that
/// have earned it. Those of `named` that a model found are recorded first.
pub fn dismiss(
    change: &Change,
    named: &[LineFinding],
    occasion: &Occasion,
    is_meant: impl Fn(&str, &Catch) -> bool,
) -> Result<()> {
    let mut catches = change.records::<Catch>()?;
    for finding in named {
        let line = line_of(finding);
        if !catches
            .iter()
            .any(|(key, catch)| digest_in(key) == line && is_meant(&line, catch))
        {
            catches.extend([catch_of(finding, occasion)]);
        }
    }
    let mut rules = HashSet::new();
    for (key, catch) in &mut catches {
        if !catch.is_dismissed && is_meant(digest_in(key), catch) {
            catch.is_dismissed = true;
            change.put_record(key, catch)?;
            rules.extend(catch.rule.clone());
        }
    }
    for file in rules.iter().filter_map(|id| change.rule(id)) {
        // Findings count since a person last edited the rule, or kept its triggers.
        let earlier = change.record::<Muted>(file.id().as_str())?;
        let since = earlier
            .map(|muted| muted.at)
            .max(Some(file.front().updated_at.clone()));
        let counts = |catch: &&Catch| {
            catch.rule.as_ref() == Some(file.id())
                && !catch.is_by_model
                && Some(&catch.at) > since.as_ref()
        };
        let (dismissed, others): (Vec<_>, Vec<_>) = catches
            .values()
            .filter(counts)
            .partition(|catch| catch.is_dismissed);
        if dismissed.len() >= DISMISSALS_TO_MUTE && dismissed.len() > others.len() {
            let muted = Muted {
                at: change.now.clone(),
                triggers: file.front().triggers.clone(),
            };
            change.put_record(file.id().as_str(), &muted)?;
            change.touch(file.id());
        }
    }
    Ok(())
}

/// A rule's triggers are muted until a person changes them, or keeps them in the inbox.
pub(super) fn muted(ledger: Ledger, file: &RuleFile) -> Result<Option<Muted>> {
    let Some(muted) = ledger.record::<Muted>(file.id().as_str())? else {
        return Ok(None);
    };
    let Confirmation(kept) = ledger.record(file.id().as_str())?.unwrap_or_default();
    let stands = muted.triggers == file.front().triggers && !kept.contains(&canonical::hex(&muted));
    Ok(stands.then_some(muted))
}
