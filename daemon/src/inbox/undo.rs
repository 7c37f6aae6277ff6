//! Takes back a judgement. The console holds the steps, so the daemon checks each against the
//! store.

use proto::{
    Code, Result,
    calls::{Action, Done, Frontmatter, Proposal, Undo, UndoStep},
    ids::{Hex, KnowledgeId},
    vocabulary::{ProposalStatus, Status},
};
use rk_core::{
    model::{
        kv::{Confirmation, Dismissal},
        rule::Rule,
        scope,
    },
    text::canonical,
};

use super::item;
use crate::{
    repos::Repo,
    store::{Change, exclusion},
};

pub fn undo(repo: &Repo, Undo(steps): Undo) -> Result<Done> {
    repo.store.write(|change| undo_steps(change, steps))?;
    Ok(Done {})
}

/// The step that brings back `before`, for as long as the rule stays as it is in `after`.
pub(super) fn restore_step(before: &Rule, after: &Rule) -> UndoStep {
    UndoStep::RestoreRule {
        front: Box::new(before.front.clone()),
        body: before.body.clone(),
        if_still: content_hash(after),
    }
}

/// The proposed form of a rule that was added as active.
pub(super) fn as_candidate(added: &Rule) -> Rule {
    let mut candidate = added.clone();
    candidate.front.status = Status::Proposed;
    candidate.front.activation = None;
    candidate
}

pub(super) fn undo_steps(change: &mut Change, steps: Vec<UndoStep>) -> Result<()> {
    for step in steps.into_iter().rev() {
        match step {
            UndoStep::RestoreRule {
                front,
                body,
                if_still,
            } => restore_rule(change, *front, body, &if_still)?,
            UndoStep::RestoreProposal { earlier, if_still } => {
                reopen_proposal(change, earlier, &if_still)?
            }
            UndoStep::RemoveEvidence { rule, id } => {
                let evidence = change.evidence_for(&rule)?;
                if let Some(added) = evidence.iter().find(|item| item.evidence_id == id) {
                    change.remove_evidence(added)?;
                }
            }
            UndoStep::ReadmitThread { rule, thread } => exclusion::readmit(change, &rule, &thread)?,
            UndoStep::Undismiss(id) => change.remove_record::<Dismissal>(&id)?,
            UndoStep::Unconfirm(rule) => {
                change.touch(&rule);
                remove_last_confirmation(change, &rule)?;
            }
        }
    }
    Ok(())
}

fn restore_rule(
    change: &mut Change,
    front: Frontmatter,
    body: String,
    if_still: &Hex,
) -> Result<()> {
    let earlier = Rule { front, body };
    let id = &earlier.front.id;
    if content_hash(&change.existing_rule(id)?.rule) != *if_still {
        return Err(item::changed());
    }
    let is_in_history = change.versions(id)?.iter().any(|version| {
        version.rule == earlier
            || (version.action == Action::Added && as_candidate(&version.rule) == earlier)
    });
    if !is_in_history {
        return Err(Code::RequestInvalid
            .because(format!(
                "{id} never had the version that the undo would restore"
            ))
            .hint("Edit the rule instead."));
    }
    change.save_rule(earlier, Action::Undone)?;
    Ok(())
}

/// A judgement changes only a proposal's patch and status, so nothing else is taken from `earlier`.
fn reopen_proposal(change: &Change, earlier: Proposal, if_still: &Hex) -> Result<()> {
    let Some(stored) = change.proposal(&earlier.proposal_id)? else {
        return Err(item::no_proposal(&earlier.proposal_id));
    };
    if canonical::hex(&stored) != *if_still {
        return Err(item::changed());
    }
    scope::check(earlier.patch.scope.as_deref().unwrap_or_default())?;
    change.put_proposal(&Proposal {
        patch: earlier.patch,
        status: ProposalStatus::Pending,
        updated_at: earlier.updated_at,
        ..stored
    })
}

fn remove_last_confirmation(change: &Change, rule: &KnowledgeId) -> Result<()> {
    let Confirmation(mut confirmed) = change.record(rule.as_str())?.unwrap_or_default();
    confirmed.pop();
    if confirmed.is_empty() {
        change.remove_record::<Confirmation>(rule.as_str())
    } else {
        change.put_record(rule.as_str(), &Confirmation(confirmed))
    }
}

/// The ETag would not do, because undoing one step changes it before the next step is checked.
fn content_hash(rule: &Rule) -> Hex {
    let front = &rule.front;
    canonical::hex(&(
        &front.rule,
        front.status,
        front.severity,
        front.category,
        &front.scope,
        &front.triggers,
        &front.other,
        &rule.body,
    ))
}
