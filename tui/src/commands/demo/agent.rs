//! Plays a coding agent's part in host-assisted distillation, with answers written in advance.

use proto::{
    Error, Result,
    bounded::{Count, Fraction},
    calls::{
        AddKnowledge, Candidate, Excerpt, LeasedJob, MergeDecision, Phase, PrepareDistillation,
        Prepared, Relation, SubmitDistillation, Submitted, Target, Work,
    },
    ids::KnowledgeId,
};

use super::sample::Review;
use crate::session::Session;

/// Proposes the rule of each review that has one, and returns the new rules' ids.
pub fn distill(session: &Session, target: &Target, reviews: &[Review]) -> Result<Vec<KnowledgeId>> {
    let with_lesson = reviews.iter().filter(|review| review.lesson.is_some());
    let limit = Some(Count::clamped(with_lesson.count() as u32));
    let prepared = session.call(target, PrepareDistillation { limit })?;
    let Prepared::Prepared { jobs, .. } = prepared else {
        return Ok(Vec::new());
    };
    let mut rules = Vec::new();
    for job in &jobs {
        if let Work::Extract { thread, .. } = &job.work
            && let Some(lesson) = lesson_for(thread, reviews)
        {
            rules.extend(submit(session, target, job, candidate(lesson, thread))?);
        }
    }
    Ok(rules)
}

fn lesson_for(thread: &Excerpt, reviews: &[Review]) -> Option<AddKnowledge> {
    reviews
        .iter()
        .filter(|review| thread.path.as_ref() == Some(&review.path))
        .find_map(|review| review.lesson.clone())
}

/// The candidate cites the thread's first comment, which is the reviewer's.
fn candidate(lesson: AddKnowledge, thread: &Excerpt) -> Candidate {
    let cited = thread.comments.iter().take(1);
    Candidate {
        rule: lesson.rule,
        detail: lesson.detail,
        category: lesson.category,
        severity: lesson.severity,
        scope: lesson.scope,
        confidence: Fraction::clamped(1.0),
        evidence_comment_ids: cited.map(|comment| comment.id.clone()).collect(),
        code_example: None,
    }
}

/// Submits the candidate, and then answers that it differs from every existing rule.
fn submit(
    session: &Session,
    target: &Target,
    job: &LeasedJob,
    candidate: Candidate,
) -> Result<Vec<KnowledgeId>> {
    let extract = SubmitDistillation {
        thread_fingerprint: Some(job.thread_fingerprint.clone()),
        candidates: Some(vec![candidate]),
        ..empty_submission(job, Phase::Extract)?
    };
    let Submitted::Extracted(request) = session.call(target, extract)? else {
        return Ok(Vec::new());
    };
    let decisions = request
        .candidates
        .into_iter()
        .map(|numbered| MergeDecision {
            candidate_id: numbered.candidate_id,
            relation: Relation::Different,
            target_id: None,
        });
    let finalize = SubmitDistillation {
        finalize_token: request.question.finalize_handle.finalize_token.parse().ok(),
        candidate_set_sha256: Some(request.question.candidate_set_sha256),
        decisions: Some(decisions.collect()),
        ..empty_submission(job, Phase::Finalize)?
    };
    match session.call(target, finalize)? {
        Submitted::Finalized(finalized) => Ok(finalized.created_proposed),
        _ => Ok(Vec::new()),
    }
}

fn empty_submission(job: &LeasedJob, phase: Phase) -> Result<SubmitDistillation> {
    let submission_id = format!("{}-{phase}", job.job_id);
    Ok(SubmitDistillation {
        phase,
        request_schema_version: Count::clamped(1),
        submission_id: submission_id.parse().map_err(Error::internal)?,
        job_id: job.job_id.clone(),
        lease_token: job.lease_token.parse().map_err(Error::internal)?,
        lease_generation: Count::clamped(job.lease_generation),
        thread_fingerprint: None,
        candidates: None,
        skip_reason: None,
        finalize_token: None,
        candidate_set_sha256: None,
        decisions: None,
    })
}
