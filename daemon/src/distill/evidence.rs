//! Evidence: made when a thread teaches a rule, withdrawn when it no longer does.

use proto::{
    Code, Result,
    calls::{Action, Activator, Evidence, EvidenceActor, OriginKind},
    ids::{CommentId, EvidenceId, KnowledgeId, ThreadId},
    vocabulary::{EvidenceStatus, Status},
};

use crate::{
    model::{
        config::Config,
        rule::RuleFile,
        thread::{Comment, Thread},
        trust,
    },
    os::random,
    store::Change,
    text::sorted_set,
};

/// Records that `cited` comments of `thread` support `rule`. A thread counts once for a rule.
pub fn add(
    change: &mut Change,
    config: &Config,
    thread: &Thread,
    rule: &KnowledgeId,
    cited: &[CommentId],
) -> Result<Evidence> {
    let actor = |comment: &Comment| {
        let actor = trust::label(&comment.actor, &config.trust);
        EvidenceActor {
            comment_id: comment.id.clone(),
            actor_kind: actor.actor_kind,
            provider: actor.provider,
            trust: actor.trust,
            actor_id: actor.actor_id,
            login: actor.login,
        }
    };
    let first = thread
        .comments
        .first()
        .ok_or_else(|| Code::EvidenceCommentsInvalid.because("the thread has no comments"))?;
    let actors: Vec<_> = thread
        .comments
        .iter()
        .filter(|comment| cited.contains(&comment.id))
        .map(actor)
        .collect();
    let earlier = active(change, &thread.id)?.find(|evidence| evidence.knowledge_id == *rule);
    let evidence = Evidence {
        evidence_id: random::new_id(),
        knowledge_id: rule.clone(),
        repo_id: change.repo_id.clone(),
        pr_number: thread.pr_number,
        thread_id: thread.id.clone(),
        occurrence_key: format!("{rule}:{}", thread.id),
        status: EvidenceStatus::Active,
        eligible_for_count: true,
        comment_ids: sorted_set(cited.to_vec()),
        sources: sorted_set(actors.iter().map(|actor| actor.provider).collect()),
        actors,
        originator: actor(first),
        author_association: first.actor.author_association,
        path: thread.path.clone(),
        url: Some(first.url.clone()),
        content_fingerprint: thread.content_fingerprint(),
        state_fingerprint: thread.state_fingerprint(),
        observed_at: thread.observed_at.clone(),
        supersedes: earlier.as_ref().map(|earlier| earlier.evidence_id.clone()),
        superseded_by: None,
    };
    if let Some(earlier) = earlier {
        let superseded_by = Some(evidence.evidence_id.clone());
        change.put_evidence(&Evidence {
            status: EvidenceStatus::Superseded,
            eligible_for_count: false,
            superseded_by,
            ..earlier
        })?;
    }
    change.put_evidence(&evidence).map(|()| evidence)
}

#[derive(Debug, Default)]
pub struct Withdrawal {
    pub evidence: Vec<EvidenceId>,
    pub staled: Vec<KnowledgeId>,
}

/// Withdraws the thread's active evidence that `should`, and stales the rules that rested on it alone.
pub fn withdraw(
    change: &mut Change,
    thread: &ThreadId,
    should: impl Fn(&Evidence) -> bool,
) -> Result<Withdrawal> {
    let mut withdrawal = Withdrawal::default();
    for evidence in active(change, thread)?.filter(should) {
        let evidence = Evidence {
            status: EvidenceStatus::Withdrawn,
            eligible_for_count: false,
            ..evidence
        };
        change.put_evidence(&evidence)?;
        let is_supported = change.may_have_active_evidence(&evidence.knowledge_id)?;
        if let Some(file) = change
            .rule(&evidence.knowledge_id)
            .filter(|file| !is_supported && rests_on_evidence(file))
        {
            let mut rule = file.rule.clone();
            rule.front.status = Status::Stale;
            change.save_rule(rule, Action::Staled)?;
            withdrawal.staled.push(evidence.knowledge_id);
        }
        withdrawal.evidence.push(evidence.evidence_id);
    }
    Ok(withdrawal)
}

/// After a thread changed. While a job is open its verdict decides; without one, deleted words support nothing.
pub fn follow(change: &mut Change, thread: &Thread) -> Result<()> {
    if change
        .latest_job(&thread.id)?
        .is_some_and(|job| job.state.is_unfinished())
    {
        return Ok(());
    }
    withdraw(change, &thread.id, |evidence| {
        !thread
            .comments
            .iter()
            .any(|comment| evidence.comment_ids.contains(&comment.id))
    })
    .map(drop)
}

fn active(change: &Change, thread: &ThreadId) -> Result<impl Iterator<Item = Evidence> + use<>> {
    Ok(change
        .evidence_from(thread)?
        .into_iter()
        .filter(|evidence| evidence.status == EvidenceStatus::Active))
}

pub fn is_distilled(file: &RuleFile) -> bool {
    file.front()
        .origin
        .as_ref()
        .is_some_and(|origin| origin.kind == OriginKind::Distilled)
}

/// As opposed to a person's word.
fn rests_on_evidence(file: &RuleFile) -> bool {
    let is_vouched_for = file
        .front()
        .activation
        .as_ref()
        .is_some_and(|by| by.pinned || by.origin == Activator::Human);
    matches!(file.status(), Status::Active | Status::Proposed)
        && is_distilled(file)
        && !is_vouched_for
}
