//! Ending a job: its rules, evidence and proposals, all in the one change.

use proto::{
    Result,
    bounded::True,
    calls::{
        Action, Activation, Activator, AddKnowledge, Candidate, Evidence, Finalized, MergeDecision,
        Origin, OriginKind, OtherKeys, Relation, Skipped, SkippedState,
    },
    ids::{CommentId, KnowledgeId},
    vocabulary::{JobState, SkipReason, Status},
};

use super::{activation, evidence, prompt, twins};
use crate::{
    model::{
        config::Config,
        example,
        job::{Job, PROMPT_VERSION},
        kv::{Contradiction, PilotCandidate},
        rule::Rule,
        thread::Thread,
    },
    os::random,
    rules::curate,
    store::Change,
};

/// Who distilled, as a new rule's `origin` records it.
pub struct Author<'a> {
    pub provider: &'a str,
    pub model: &'a str,
    /// Whether this model has passed the quality gate.
    pub is_proven: bool,
}

pub fn skip(
    change: &mut Change,
    mut job: Job,
    thread: &Thread,
    skip_reason: SkipReason,
) -> Result<Skipped> {
    let withdrawal = match skip_reason.withdraws_evidence() {
        true => withdraw_unconfirmed(change, thread, &[])?,
        false => evidence::Withdrawal::default(),
    };
    job.skip_reason = Some(skip_reason);
    job.finish(JobState::Skipped, &change.now);
    change.put_job(&job)?;
    Ok(Skipped {
        state: SkippedState::Skipped,
        skip_reason,
        withdrawn_evidence_ids: withdrawal.evidence,
        staled_knowledge_ids: withdrawal.staled,
    })
}

/// `decisions` must have passed [`super::candidates::check_decisions`].
pub fn finalize(
    change: &mut Change,
    config: &Config,
    mut job: Job,
    thread: &Thread,
    decisions: &[MergeDecision],
    by: &Author,
) -> Result<Finalized> {
    let mut done = Finalized {
        accepted: True,
        created_proposed: Vec::new(),
        created_active: Vec::new(),
        merged_evidence: Vec::new(),
        revision_proposals: Vec::new(),
    };
    // Several candidates may turn out to be one rule, for which the thread still counts once.
    let mut supported: Vec<(KnowledgeId, Vec<CommentId>, Option<&Candidate>)> = Vec::new();
    for numbered in &job.candidates {
        let candidate = &numbered.candidate;
        let decision = decisions
            .iter()
            .find(|decision| decision.candidate_id == numbered.candidate_id);
        let relative =
            decision.and_then(|decision| Some((decision.relation, decision.target_id.clone()?)));
        let (rule, repeated) = match relative {
            Some((Relation::Same, target)) => (target, Some(candidate)),
            relative => (
                create(change, config, thread, candidate, relative, by, &mut done)?,
                None,
            ),
        };
        match supported.iter_mut().find(|(other, ..)| *other == rule) {
            Some((_, cited, _)) => cited.extend(candidate.evidence_comment_ids.clone()),
            None => supported.push((rule, candidate.evidence_comment_ids.clone(), repeated)),
        }
    }
    for (rule, cited, repeated) in &supported {
        let evidence = evidence::add(change, config, thread, rule, cited)?;
        if let Some(candidate) = repeated {
            let patch = twins::what_is_new(
                &change.existing_rule(rule)?.rule,
                candidate,
                thread.path.as_deref(),
            );
            let is_waiting = change
                .pending_proposals()?
                .iter()
                .any(|other| other.knowledge_id == *rule && other.patch == patch);
            if !patch.is_empty() && !is_waiting {
                done.revision_proposals.push(
                    curate::propose(change, rule, patch, vec![evidence.evidence_id.clone()])?
                        .proposal_id,
                );
            }
        }
        done.merged_evidence.push(evidence.evidence_id);
    }
    let confirmed: Vec<_> = supported.into_iter().map(|(rule, ..)| rule).collect();
    withdraw_unconfirmed(change, thread, &confirmed)?;
    job.last_error = None;
    job.finish(JobState::Done, &change.now);
    change.put_job(&job).map(|()| done)
}

/// A model does not overrule a person who tied these very words to a rule.
fn withdraw_unconfirmed(
    change: &mut Change,
    thread: &Thread,
    confirmed: &[KnowledgeId],
) -> Result<evidence::Withdrawal> {
    let (catalog, content) = (change.catalog, thread.content_fingerprint());
    let is_a_persons = |evidence: &Evidence| {
        evidence.content_fingerprint == content
            && catalog
                .get(&evidence.knowledge_id)
                .is_some_and(|entry| !evidence::is_distilled(&entry.file))
    };
    evidence::withdraw(change, &thread.id, |evidence| {
        !confirmed.contains(&evidence.knowledge_id) && !is_a_persons(evidence)
    })
}

fn create(
    change: &mut Change,
    config: &Config,
    thread: &Thread,
    candidate: &Candidate,
    relative: Option<(Relation, KnowledgeId)>,
    by: &Author,
    done: &mut Finalized,
) -> Result<KnowledgeId> {
    let draft = AddKnowledge {
        rule: candidate.rule.clone(),
        detail: candidate.detail.clone(),
        category: candidate.category,
        severity: candidate.severity,
        scope: candidate.scope.clone(),
        related_ids: relative.iter().map(|(_, rule)| rule.clone()).collect(),
    };
    let mut rule = Rule::proposed(
        random::new_id(),
        draft,
        origin(config, by),
        change.repo_id.clone(),
        &change.now,
    );
    rule.front.activation = Some(Activation {
        origin: Activator::Automatic,
        pinned: false,
        other: OtherKeys::default(),
    });
    if let Some(example) = &candidate.code_example {
        rule.body = example::append(&rule.body, example);
    }
    let id = rule.front.id.clone();

    let is_contested = relative.as_ref().is_some_and(|(relation, other)| {
        *relation == Relation::Contradicts
            || change
                .rule(other)
                .is_some_and(|file| !file.status().is_open())
    });
    if let Some((Relation::Contradicts, other)) = relative {
        change.put_record(id.as_str(), &Contradiction { rule: other })?;
    }
    let qualifies = !is_contested && activation::qualifies(config, thread, candidate);
    if qualifies
        && by.is_proven
        && config.trust.auto_activate_trusted_human
        && activation::Pilot::of(change.ledger(), change.catalog)?.has_passed()
    {
        rule.front.status = Status::Active;
        change.save_rule(rule, Action::AutoActivated)?;
        done.created_active.push(id.clone());
    } else {
        if qualifies {
            change.put_record(id.as_str(), &PilotCandidate {})?;
        }
        change.save_rule(rule, Action::Proposed)?;
        done.created_proposed.push(id.clone());
    }
    Ok(id)
}

fn origin(config: &Config, by: &Author) -> Origin {
    let mut other = OtherKeys::default();
    other.set("prompt_digest", prompt::digest());
    other.set("output_schema_version", prompt::SCHEMA_VERSION);
    other.set("output_schema_digest", prompt::schema_digest());
    other.set("trust_policy_digest", config.trust.digest());
    Origin {
        kind: OriginKind::Distilled,
        provider: Some(by.provider.to_owned()),
        model: Some(by.model.to_owned()),
        prompt_version: Some(PROMPT_VERSION.to_owned()),
        other,
    }
}
