//! Offers what has changed among the committed rules of the default branch.
//!
//! The ledger keeps each rule as the branch last had it. That is the base of a three-way merge: a
//! revision holds only the fields that the team changed, so an edit of ours to another survives.

use std::collections::{BTreeMap, HashSet};

use proto::{
    Result,
    calls::{self, Patch, Proposal},
    ids::KnowledgeId,
    vocabulary::{ProposalStatus, Status},
};
use rk_core::{
    export::{SharedRule, folder::Folder},
    model::{
        kv::{Committed, Imported, InstructionGone},
        patched,
        rule::RuleFile,
    },
};

use crate::{
    delivery::tools::curate,
    learning::import::{
        plan::{self, Action},
        reading::Reading,
        save,
    },
    repos::Repo,
    store::{Change, Ledger},
};

/// `passed` are the rules of the commits since the last merge, oldest first, and `tip` the newest.
pub fn merge(change: &mut Change, repo: &Repo, passed: Vec<Folder>, mut tip: Folder) -> Result<()> {
    for folder in passed {
        note_retired(change, &folder)?;
        for (path, rule) in folder.rules {
            note_if_ours(change, path, rule)?;
        }
    }
    let mut records = change.records::<Committed>()?;
    tip.rules.retain(|(path, rule)| {
        let record = records.remove(rule.id.as_str());
        record.is_none_or(|record| record.path != *path || record.rule.as_ref() != Some(rule))
    });
    for (key, record) in records {
        let is_unreadable = tip.problems.iter().any(|it| it.path == record.path);
        if record.rule.is_some() && !is_unreadable {
            note_gone(change, &key, record)?;
        }
    }

    let mut reading = Reading::default();
    reading.add_rules(tip, |_| true);
    for mut step in plan::steps(reading.statements(), change.catalog, change.ledger())? {
        // An import tells which rule of ours a file is, but its revision knows of no base.
        let was_imported = matches!(step.action, Action::Nothing);
        if let Action::Revise(record, _) = step.action {
            step.action = Action::Remember(record);
        }
        save::step(change, repo, &step)?;
        let imported = change.record::<Imported>(&step.key)?;
        let (Some(theirs), Some(imported)) = (step.statement.instruction.shared, imported) else {
            continue;
        };
        change.remove_record::<InstructionGone>(imported.rule.as_str())?;
        let earlier = change.record::<Committed>(&step.key)?;
        let was_offered = was_imported && earlier.is_none();
        let was_gone = earlier.as_ref().is_some_and(|record| record.rule.is_none());
        let mut record = earlier.unwrap_or_else(|| Committed::new(imported.rule));
        // The team has brought back a rule that was retired with its file.
        if was_gone && let Some(ours) = change.rule(&record.own_id).filter(|it| is_retired(it)) {
            let mut rule = ours.rule.clone();
            rule.front.status = Status::Proposed;
            change.save_rule(rule, calls::Action::Proposed)?;
        }
        if let Some(ours) = change
            .rule(&record.own_id)
            .filter(|it| it.status().is_open())
        {
            offer(change, &mut record, &ours, &theirs, was_offered)?;
        }
        record.path = step.statement.path;
        record.rule = Some(theirs);
        change.put_record(&step.key, &record)?;
    }
    Ok(())
}

fn is_retired(file: &RuleFile) -> bool {
    file.status() == Status::Deprecated
}

/// The removal of a rule that we have retired may have been merged, and undone before we looked.
fn note_retired(change: &Change, passed: &Folder) -> Result<()> {
    let present: HashSet<_> = passed.rules.iter().map(|(_, it)| it.id.as_str()).collect();
    for (key, record) in change.records::<Committed>()? {
        let ours = change.catalog.get(&record.own_id);
        if !present.contains(&*key) && ours.is_some_and(|entry| is_retired(&entry.file)) {
            note_gone(change, &key, record)?;
        }
    }
    Ok(())
}

/// Our export may have been merged, and then changed again before we looked. It is the base then.
fn note_if_ours(change: &Change, path: String, rule: SharedRule) -> Result<()> {
    let key = rule.id.to_string();
    let earlier = change.record::<Committed>(&key)?;
    let mut record = earlier.unwrap_or_else(|| Committed::new(rule.id.clone()));
    if record.rule.as_ref() != Some(&rule)
        && let Some(ours) = change.catalog.get(&record.own_id)
        && rule.says_the_same_as(&SharedRule::of(&ours.file.rule))
    {
        record.settled_versions = change.history(&record.own_id)?.len();
        record.outdates = None;
        record.path = path;
        record.rule = Some(rule);
        change.put_record(&key, &record)?;
    }
    Ok(())
}

fn note_gone(change: &Change, key: &str, mut record: Committed) -> Result<()> {
    withdraw(change, &mut record)?;
    let path = record.path.clone();
    change.put_record(record.own_id.as_str(), &InstructionGone { path })?;
    record.rule = None;
    record.outdates = change.rule(&record.own_id).map(|file| file.etag.clone());
    change.put_record(key, &record)
}

/// Proposes what the team has changed and we have not, in place of a revision that still waits.
/// `record` still has the base.
fn offer(
    change: &mut Change,
    record: &mut Committed,
    ours: &RuleFile,
    theirs: &SharedRule,
    was_offered: bool,
) -> Result<()> {
    let waiting = withdraw(change, record)?;
    let was_behind = record.outdates.take().as_ref() == Some(&ours.etag);

    // Our own export comes back when it is merged, and we may have edited the rule again since.
    let history = change.versions(ours.id())?;
    let mut unsettled = history.iter().enumerate().skip(record.settled_versions);
    let exported = unsettled.find(|(_, it)| theirs.says_the_same_as(&SharedRule::of(&it.rule)));
    if let Some((position, _)) = exported {
        record.settled_versions = position + 1;
        return Ok(());
    }

    let shared = SharedRule::of(&ours.rule);
    let mut patch = theirs.changes_from(&shared);
    let mut has_own_edit = false;
    if let Some(base) = &record.rule {
        patch = patch.within(theirs.changes_from(base).over(waiting));
        has_own_edit = !was_behind && !base.says_the_same_as(&shared);
    }
    if !has_own_edit {
        record.settled_versions = history.len();
        record.outdates = (!theirs.says_the_same_as(&shared)).then(|| ours.etag.clone());
    }
    if patch.is_empty() || was_offered {
        return Ok(());
    }
    // What nobody has approved or touched here needs no decision of its own.
    if ours.status() == Status::Proposed && record.rule.is_some() && !has_own_edit {
        change.save_rule(patched(&ours.rule, &patch)?, calls::Action::Revised)?;
    } else {
        let proposal = curate::propose(change, ours.id(), patch, Vec::new())?;
        record.proposal = Some(proposal.proposal_id);
    }
    Ok(())
}

/// Takes the record's revision out of the inbox if it still waits, and returns its patch.
fn withdraw(change: &Change, record: &mut Committed) -> Result<Patch> {
    let waiting = waiting_revision(change.ledger(), record)?;
    record.proposal = None;
    let Some(mut proposal) = waiting else {
        return Ok(Patch::default());
    };
    proposal.status = ProposalStatus::Rejected;
    proposal.updated_at = change.now.clone();
    change.put_proposal(&proposal)?;
    Ok(proposal.patch)
}

fn waiting_revision(ledger: Ledger, record: &Committed) -> Result<Option<Proposal>> {
    let proposal = record.proposal.as_ref().map(|id| ledger.proposal(id));
    let proposal = proposal.transpose()?.flatten();
    Ok(proposal.filter(|it| it.status == ProposalStatus::Pending))
}

/// The record of each rule of ours that the team has, or has had.
pub fn by_own_id(ledger: Ledger) -> Result<BTreeMap<KnowledgeId, Committed>> {
    let mut records = Vec::from_iter(ledger.records::<Committed>()?.into_values());
    // A file that was renamed by hand has one of each, and the last counts.
    records.sort_by_key(|record| record.rule.is_some());
    Ok(records
        .into_iter()
        .map(|it| (it.own_id.clone(), it))
        .collect())
}

/// Whether an export of `ours` would undo a change of the team's that nobody here has overruled.
pub fn is_behind(ledger: Ledger, record: &Committed, ours: &RuleFile) -> Result<bool> {
    Ok(record.outdates.as_ref() == Some(&ours.etag) || waiting_revision(ledger, record)?.is_some())
}
