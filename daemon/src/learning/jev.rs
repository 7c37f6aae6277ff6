//! Jev's second opinion on a write-up: whether a new rule is one that exists already.

use proto::{
    bounded::Fraction,
    calls::{Candidate, CandidateMatches, NumberedCandidate, Relation},
    ids::ThreadId,
};
use rk_core::{
    learning::write_up::{Verdict, Verdicts, WrittenRule},
    model::consent::Recipient,
};
use tokio::task::block_in_place;

use super::{caller::Caller, commit::Relative, similar};
use crate::adapters::{os::random, providers::jev};

/// Revises the verdicts by Jev's decisions. If it is off, fails or is unsure, the provider's stand.
pub async fn revise(caller: &mut Caller, threads: Vec<ThreadId>, verdicts: &mut Verdicts) {
    let Ok(gate) = caller.gate(Recipient::Jev).await else {
        return;
    };
    let catalog = gate.repo().store.catalog();
    let mut candidates = Vec::new();
    let mut matches = Vec::new();
    let mut asked = Vec::new();
    for (id, verdict) in verdicts {
        let Ok(verdict) = verdict else { continue };
        let Verdict::Rule { rule, .. } = verdict else {
            continue;
        };
        let possible_matches =
            block_in_place(|| similar::offers(&catalog, &rule.rule, &rule.reason, &[]));
        // An accepted suggestion is a rule already, and would only be found to be itself.
        if catalog.get(id).is_none() && !possible_matches.is_empty() {
            let candidate = as_candidate(rule);
            matches.push(CandidateMatches {
                candidate_id: candidate.candidate_id.clone(),
                possible_matches,
            });
            asked.push((candidate.candidate_id.clone(), verdict));
            candidates.push(candidate);
        }
    }
    if asked.is_empty() {
        return;
    }
    let Some(key) = jev::key().await else {
        return;
    };

    let settings = &gate.repo().config().merge_classifier;
    let request = jev::Request::new(&settings.model, &candidates, &matches);
    let classifications = match caller.ask_jev(&gate, &key, threads, &request).await {
        Ok(classifications) => classifications,
        Err(error) => {
            tracing::warn!("{}", proto::Error::from(error).message);
            return;
        }
    };
    for (candidate_id, verdict) in asked {
        let found = classifications
            .iter()
            .find(|found| found.decision.candidate_id == candidate_id);
        if let Some(classification) = found {
            apply(verdict, classification, settings.minimum_same_confidence);
        }
    }
}

fn as_candidate(rule: &WrittenRule) -> NumberedCandidate {
    NumberedCandidate {
        candidate_id: random::new_id(),
        candidate: Candidate {
            rule: rule.rule.unbounded(),
            detail: rule.reason.unbounded(),
            category: rule.category,
            severity: rule.severity,
            scope: rule.scope.clone(),
            confidence: Fraction::clamped(1.0),
            evidence_comment_ids: Vec::new(),
            code_example: None,
        },
    }
}

fn apply(
    verdict: &mut Verdict,
    classification: &jev::Classification,
    minimum_confidence: Fraction,
) {
    let Verdict::Rule { relative, .. } = verdict else {
        return;
    };
    // Jev has no word for a contradiction, so one that the provider found stands.
    let (None, Some(target)) = (&relative, classification.decision.target_id.clone()) else {
        return;
    };
    match classification.decision.relation {
        Relation::Same if classification.confidence >= minimum_confidence => {
            *verdict = Verdict::SameAs(target)
        }
        Relation::Overlaps => *relative = Some(Relative::Overlaps(target)),
        _ => {}
    }
}
