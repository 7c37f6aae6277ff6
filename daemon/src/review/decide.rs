//! Carrying out a person's decision, on exactly the version that they were shown.

use std::sync::Arc;

use proto::{
    Code, Result,
    calls::{
        Action, Activation, Activator, Decide, Decided, OtherKeys, Patch, Proposal, Seen, Target,
    },
    vocabulary::{ProposalStatus, Status},
};

use super::view;
use crate::{
    model::{
        rule::{Rule, RuleFile},
        scope,
    },
    os::blocking,
    repos::Registrar,
    rules::curate,
    store::Change,
};

pub async fn decide(
    registrar: Arc<Registrar>,
    target: Target,
    decision: Decide,
) -> Result<Decided> {
    let repo = match decision {
        Decide::AddActive { .. } => registrar.find_or_register(target).await?,
        _ => registrar.repos().find(target).await?,
    };
    blocking(move || {
        repo.store.write(|change| {
            Ok(Decided {
                document: carry_out(change, decision)?.document(),
            })
        })
    })
    .await
}

fn carry_out(change: &mut Change, decision: Decide) -> Result<Arc<RuleFile>> {
    match decision {
        Decide::Approve { rule } => change.save_rule(
            activated(as_seen(change, &rule, Status::awaits_review)?),
            Action::Approved,
        ),
        Decide::Reject { rule } => {
            let rule = as_seen(change, &rule, Status::awaits_review)?;
            change.save_rule(with_status(rule, Status::Rejected), Action::Rejected)
        }
        Decide::Edit { rule, patch } => change.save_rule(
            patched(as_seen(change, &rule, Status::is_open)?, &patch)?,
            Action::Edited,
        ),
        Decide::ApproveRevision { rule, proposal } => {
            close(change, &proposal, ProposalStatus::Approved)?;
            change.save_rule(
                patched(as_seen(change, &rule, Status::is_open)?, &proposal.patch)?,
                Action::Revised,
            )
        }
        Decide::AddActive { rule } => {
            change.save_rule(activated(curate::manual_rule(change, rule)?), Action::Added)
        }
    }
}

fn as_seen(change: &Change, seen: &Seen, is_allowed: fn(Status) -> bool) -> Result<Rule> {
    let file = change.existing_rule(&seen.id)?;
    if file.etag != seen.etag {
        return Err(curate::conflict(&file).hint("Nothing was written. Look at it again."));
    }
    if !is_allowed(file.status()) {
        return Err(proto::Error::wrong_status(&seen.id, file.status()));
    }
    Ok(file.rule.clone())
}

pub(super) fn close(change: &Change, seen: &Proposal, status: ProposalStatus) -> Result<()> {
    let id = &seen.proposal_id;
    let stored = change.proposal(id)?.ok_or_else(|| view::no_proposal(id))?;
    if stored.status != ProposalStatus::Pending {
        return Err(
            Code::RevisionProposalNotPending.because(format!("{id} is already {}", stored.status))
        );
    }
    if stored != *seen {
        return Err(Code::RevisionProposalChanged
            .because(format!("{id} has changed since it was shown"))
            .hint("Look at it again."));
    }
    change.put_proposal(&Proposal {
        status,
        updated_at: change.now.clone(),
        ..stored
    })
}

pub(super) fn with_status(mut rule: Rule, status: Status) -> Rule {
    rule.front.status = status;
    rule
}

pub(super) fn activated(mut rule: Rule) -> Rule {
    let unpinned = || Activation {
        origin: Activator::Human,
        pinned: false,
        other: OtherKeys::default(),
    };
    rule.front.activation.get_or_insert_with(unpinned).origin = Activator::Human;
    with_status(rule, Status::Active)
}

pub(super) fn patched(mut rule: Rule, patch: &Patch) -> Result<Rule> {
    scope::check(patch.scope.as_deref().unwrap_or_default())?;
    patch.apply(&mut rule.front, &mut rule.body);
    Ok(rule)
}
