//! Checking what a model says about a thread before any of it is stored.

use proto::{
    Code, Error, Result,
    calls::{Candidate, CandidateMatches, Extraction, MergeDecision, NumberedCandidate, Relation},
    vocabulary::SkipReason,
};

use crate::{
    extract::grounding,
    gate,
    model::{scope, thread::Comment},
    os::random,
    text::{sorted_set, terms},
};

pub enum Verdict {
    Skip(SkipReason),
    Candidates(Vec<NumberedCandidate>),
}

/// Holds an extraction to the comments that the model was shown. An invented example is dropped.
pub fn check(extraction: Extraction, shown: &[Comment]) -> Result<Verdict> {
    let invalid = |message: &str| Code::ExtractRequestInvalid.because(message).hint(RESUBMIT);
    match (extraction.candidates.is_empty(), extraction.skip_reason) {
        (true, Some(reason)) => return Ok(Verdict::Skip(reason)),
        (false, None) => gate::refuse_credentials(&extraction)?,
        _ => return Err(invalid("give either candidates or a skip_reason")),
    }
    let mut distinct: Vec<Candidate> = Vec::new();
    for mut candidate in extraction.candidates {
        if candidate.rule.trim().is_empty() {
            return Err(invalid("a rule must not be blank"));
        }
        scope::check(&candidate.scope).map_err(|error| invalid(&error.message))?;
        check_citations(&candidate, shown)?;
        candidate.code_example.take_if(|example| {
            let cited = shown
                .iter()
                .filter(|comment| example.evidence_comment_ids.contains(&comment.id));
            let sources = cited.flat_map(|comment| {
                std::iter::once(comment.body.as_str()).chain(comment.diff_hunk.as_deref())
            });
            example.content.trim().is_empty()
                || example.evidence_comment_ids.is_empty()
                || !grounding::is_grounded(&example.content, sources)
        });
        match distinct
            .iter_mut()
            .find(|other| essence(other) == essence(&candidate))
        {
            Some(twin) => unite(twin, candidate),
            None => distinct.push(candidate),
        }
    }
    Ok(Verdict::Candidates(
        distinct
            .into_iter()
            .map(|candidate| NumberedCandidate {
                candidate_id: random::new_id(),
                candidate,
            })
            .collect(),
    ))
}

const RESUBMIT: &str = "Nothing was stored; correct it and submit again under the same lease.";

fn check_citations(candidate: &Candidate, shown: &[Comment]) -> Result<()> {
    let of_example = candidate
        .code_example
        .iter()
        .flat_map(|example| &example.evidence_comment_ids);
    let is_foreign = candidate
        .evidence_comment_ids
        .iter()
        .chain(of_example)
        .any(|id| shown.iter().all(|comment| comment.id != *id));
    if is_foreign || candidate.evidence_comment_ids.is_empty() {
        return Err(Code::EvidenceCommentsInvalid
            .because("each candidate must cite comments of its own thread, and no others")
            .hint(RESUBMIT));
    }
    Ok(())
}

fn essence(candidate: &Candidate) -> impl PartialEq + use<> {
    let squeezed = |text: &str| {
        terms::normalized(text)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    (
        candidate.category,
        candidate.severity,
        squeezed(&candidate.rule),
        squeezed(&candidate.detail),
    )
}

fn unite(kept: &mut Candidate, twin: Candidate) {
    // An empty scope is the widest, not the narrowest.
    let is_global = kept.scope.is_empty() || twin.scope.is_empty();
    kept.scope = if is_global {
        Vec::new()
    } else {
        sorted_set([kept.scope.clone(), twin.scope].concat())
    };
    kept.evidence_comment_ids =
        sorted_set([kept.evidence_comment_ids.clone(), twin.evidence_comment_ids].concat());
    kept.code_example = kept.code_example.take().or(twin.code_example);
    if twin.confidence > kept.confidence {
        kept.confidence = twin.confidence;
    }
}

/// Exactly one decision for each candidate, and no target that was not offered for it.
pub fn check_decisions(
    decisions: &[MergeDecision],
    offered: &[CandidateMatches],
    code: Code,
) -> Result<()> {
    let invalid = |message: String| -> Result<(), Error> {
        Err(code.clone().because(message).hint(RESUBMIT))
    };
    for offer in offered {
        let id = &offer.candidate_id;
        let is_offered = |target: &proto::ids::KnowledgeId| {
            offer
                .possible_matches
                .iter()
                .any(|rule| rule.knowledge_id == *target)
        };
        match decisions
            .iter()
            .find(|decision| decision.candidate_id == *id)
            .map(|decision| (decision.relation, &decision.target_id))
        {
            None => return invalid(format!("{id} has no decision")),
            Some((Relation::Different, None)) => {}
            Some((Relation::Different, Some(_))) => {
                return invalid(format!("{id} is `different`, so it takes no target_id"));
            }
            Some((_, Some(target))) if is_offered(target) => {}
            Some(_) => {
                return invalid(format!(
                    "the target_id of {id} must be one of its possible matches"
                ));
            }
        }
    }
    if decisions.len() != offered.len() {
        invalid("give exactly one decision for each candidate".to_owned())
    } else {
        Ok(())
    }
}
