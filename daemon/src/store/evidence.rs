//! Evidence: it is added when a thread asks for a rule, and withdrawn when it no longer does.

use std::{cmp::Reverse, sync::Arc};

use proto::{
    Code, Result, Time,
    calls::{Action, Activator, Evidence, EvidenceActor, OriginKind, SuggestionEvidence},
    ids::{CommentId, EvidenceId, KnowledgeId, ThreadId},
    vocabulary::{EvidenceStatus, Status},
};
use rk_core::{
    model::{
        config::Config,
        rule::RuleFile,
        thread::{Comment, Thread},
        trust,
    },
    text::sorted_set,
};

use super::{Change, Ledger};
use crate::adapters::os::random;

/// Records that the `cited` comments of `thread` support `rule`. A thread counts once for a rule,
/// so this supersedes its earlier evidence.
pub fn add(
    change: &mut Change,
    config: &Config,
    thread: &Thread,
    rule: &KnowledgeId,
    cited: &[CommentId],
) -> Result<Evidence> {
    let Some(first) = thread.comments.first() else {
        return Err(Code::EvidenceCommentsInvalid.because("the thread has no comments"));
    };
    let cited_comments = thread
        .comments
        .iter()
        .filter(|comment| cited.contains(&comment.id));
    let actors: Vec<_> = cited_comments
        .map(|comment| actor(comment, config))
        .collect();
    let earlier = active_from(change.ledger(), &thread.id)?
        .into_iter()
        .find(|evidence| evidence.knowledge_id == *rule);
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
        originator: actor(first, config),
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
        change.put_evidence(&Evidence {
            status: EvidenceStatus::Superseded,
            eligible_for_count: false,
            superseded_by: Some(evidence.evidence_id.clone()),
            ..earlier
        })?;
    }
    change.put_evidence(&evidence)?;
    Ok(evidence)
}

/// [`add`] for a thread that was judged as a whole. It cites what the reviewers said, or all of the
/// thread if only the pull request's author spoke.
pub fn add_request(
    change: &mut Change,
    config: &Config,
    thread: &Thread,
    rule: &KnowledgeId,
) -> Result<Evidence> {
    let author = change
        .pull_request(thread.pr_number)?
        .and_then(|stored| stored.pull_request.author);
    let mut comments = thread.eligible_comments(config);
    if comments.iter().any(|comment| comment.actor.login != author) {
        comments.retain(|comment| comment.actor.login != author);
    }
    let cited: Vec<_> = comments.into_iter().map(|comment| comment.id).collect();
    add(change, config, thread, rule, &cited)
}

fn actor(comment: &Comment, config: &Config) -> EvidenceActor {
    let actor = trust::label(&comment.actor, &config.trust);
    EvidenceActor {
        comment_id: comment.id.clone(),
        actor_kind: actor.actor_kind,
        provider: actor.provider,
        trust: actor.trust,
        actor_id: actor.actor_id,
        login: actor.login,
    }
}

#[derive(Debug, Default)]
pub struct Withdrawal {
    pub evidence: Vec<EvidenceId>,
    /// The rules that rested on that evidence alone.
    pub staled: Vec<KnowledgeId>,
}

/// Withdraws the thread's active evidence for which `is_void` holds, and marks as stale the rules
/// that have no other.
pub fn withdraw(
    change: &mut Change,
    thread: &ThreadId,
    is_void: impl Fn(&Evidence) -> bool,
) -> Result<Withdrawal> {
    let mut withdrawal = Withdrawal::default();
    for mut evidence in active_from(change.ledger(), thread)? {
        if !is_void(&evidence) {
            continue;
        }
        evidence.status = EvidenceStatus::Withdrawn;
        evidence.eligible_for_count = false;
        change.put_evidence(&evidence)?;
        if let Some(file) = change.rule(&evidence.knowledge_id)
            && rests_on_evidence(&file)
            && !change.may_have_active_evidence(file.id())?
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

/// Withdraws the evidence of a changed thread whose cited comments are all gone. While the thread
/// has an open job, that job's verdict decides instead.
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
    })?;
    Ok(())
}

pub fn active_from(ledger: Ledger, thread: &ThreadId) -> Result<Vec<Evidence>> {
    Ok(only_active(ledger.evidence_from(thread)?))
}

pub fn active_for(ledger: Ledger, rule: &KnowledgeId) -> Result<Vec<Evidence>> {
    Ok(only_active(ledger.evidence_for(rule)?))
}

/// A thread that asks for a rule.
#[derive(Debug, Clone)]
pub struct Request {
    pub source: SuggestionEvidence,
    pub path: Option<String>,
    /// When it was written, not when it was synced.
    pub at: Time,
}

/// The newest pull request comes first.
pub(super) fn requests_for(ledger: Ledger, rule: &KnowledgeId) -> Result<Arc<[Request]>> {
    let mut requests = Vec::new();
    for evidence in active_for(ledger, rule)? {
        let written = ledger.thread_date(&evidence.thread_id)?;
        requests.push(Request {
            source: SuggestionEvidence {
                pr_number: evidence.pr_number,
                thread_id: evidence.thread_id,
                url: evidence.url.unwrap_or_default(),
            },
            path: evidence.path,
            at: written.unwrap_or(evidence.observed_at),
        });
    }
    requests.sort_by_key(|request| Reverse(request.source.pr_number));
    Ok(requests.into())
}

fn only_active(mut evidence: Vec<Evidence>) -> Vec<Evidence> {
    evidence.retain(|evidence| evidence.status == EvidenceStatus::Active);
    evidence
}

/// Whether a model wrote the rule.
pub fn is_distilled(file: &RuleFile) -> bool {
    let origin = file.front().origin.as_ref();
    origin.is_some_and(|origin| origin.kind == OriginKind::Distilled)
}

/// Whether the rule stands only because of its threads. One that a person approved or pinned
/// stands without them.
fn rests_on_evidence(file: &RuleFile) -> bool {
    let activation = file.front().activation.as_ref();
    let is_vouched_for = activation.is_some_and(|by| by.pinned || by.origin == Activator::Human);
    matches!(file.status(), Status::Active | Status::Proposed)
        && is_distilled(file)
        && !is_vouched_for
}
