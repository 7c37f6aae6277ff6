//! Ending an agent's job: its rules, evidence and proposals, all in one change.

use std::slice;

use proto::{
    Result,
    bounded::True,
    calls::{Candidate, Finalized, MergeDecision, Relation},
    ids::{CommentId, EvidenceId, KnowledgeId, ProposalId},
    vocabulary::Status,
};
use rk_core::{
    learning::revision,
    model::{config::Config, job::Job, thread::Thread},
};

use crate::{
    adapters::os::random,
    delivery::tools::curate,
    learning::commit::{self, Author, NewRule, Relative},
    store::{Change, evidence, exclusion},
};

/// A rule that the thread supports.
struct Support<'a> {
    rule: KnowledgeId,
    cited: Vec<CommentId>,
    /// The candidate, if it repeats a rule that existed before.
    repeat: Option<&'a Candidate>,
}

/// `decisions` must have passed [`rk_core::compat::candidates::check_decisions`].
pub fn finalize(
    change: &mut Change,
    config: &Config,
    mut job: Job,
    thread: &Thread,
    decisions: &[MergeDecision],
) -> Result<Finalized> {
    let author = Author::agent(super::prompt_identity());
    let mut done = Finalized {
        accepted: True,
        created_proposed: Vec::new(),
        created_active: Vec::new(),
        merged_evidence: Vec::new(),
        revision_proposals: Vec::new(),
    };
    let mut supports: Vec<Support> = Vec::new();
    for numbered in &job.candidates {
        let candidate = &numbered.candidate;
        let decision = decisions
            .iter()
            .find(|decision| decision.candidate_id == numbered.candidate_id);
        let related =
            decision.and_then(|decision| Some((decision.relation, decision.target_id.clone()?)));
        let (rule, repeat) = match related {
            Some((Relation::Same, target)) => (target, Some(candidate)),
            related => {
                let new = new_rule(candidate, related);
                let id = new.id.clone();
                match commit::create_rule(change, config, new, slice::from_ref(thread), &author)? {
                    Status::Active => done.created_active.push(id.clone()),
                    _ => done.created_proposed.push(id.clone()),
                }
                (id, None)
            }
        };
        // Several candidates may turn out to be one rule, for which the thread still counts once.
        let cited = candidate.evidence_comment_ids.clone();
        match supports.iter_mut().find(|support| support.rule == rule) {
            Some(support) => support.cited.extend(cited),
            None => supports.push(Support {
                rule,
                cited,
                repeat,
            }),
        }
    }

    for support in &supports {
        if exclusion::is_excluded(change.ledger(), &support.rule, &thread.id)? {
            continue;
        }
        let evidence_id =
            evidence::add(change, config, thread, &support.rule, &support.cited)?.evidence_id;
        done.revision_proposals
            .extend(propose_revision(change, support, thread, &evidence_id)?);
        done.merged_evidence.push(evidence_id);
    }
    let confirmed: Vec<_> = supports.into_iter().map(|support| support.rule).collect();
    commit::withdraw_unconfirmed(change, thread, &confirmed)?;
    job.succeed(&change.now);
    change.put_job(&job)?;
    Ok(done)
}

fn new_rule(candidate: &Candidate, related: Option<(Relation, KnowledgeId)>) -> NewRule {
    NewRule {
        id: random::new_id(),
        rule: candidate.rule.clone(),
        detail: candidate.detail.clone(),
        category: candidate.category,
        severity: candidate.severity,
        scope: candidate.scope.clone(),
        triggers: Vec::new(),
        example: candidate.code_example.clone(),
        relative: related.map(|(relation, id)| match relation {
            Relation::Contradicts => Relative::Contradicts(id),
            _ => Relative::Overlaps(id),
        }),
    }
}

/// Proposes what a repeat adds to its rule, unless that is nothing or is waiting already.
fn propose_revision(
    change: &mut Change,
    support: &Support,
    thread: &Thread,
    evidence_id: &EvidenceId,
) -> Result<Option<ProposalId>> {
    let Some(candidate) = support.repeat else {
        return Ok(None);
    };
    let file = change.existing_rule(&support.rule)?;
    let patch = revision::what_is_new(&file.rule, candidate, thread.path.as_deref());
    let pending = change.pending_proposals()?;
    let is_waiting = pending
        .iter()
        .any(|other| other.knowledge_id == support.rule && other.patch == patch);
    if patch.is_empty() || is_waiting {
        return Ok(None);
    }
    let proposal = curate::propose(change, &support.rule, patch, vec![evidence_id.clone()])?;
    Ok(Some(proposal.proposal_id))
}
