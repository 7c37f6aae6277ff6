//! Checking what an agent submits about one thread, before any of it is stored.

use proto::{
    Code, Result,
    calls::{Candidate, CandidateMatches, CodeExample, MergeDecision, Relation},
};

use crate::{
    learning::grounding,
    model::{scope, thread::Comment},
    text::{sorted_set, terms},
};

pub const RESUBMIT: &str = "Nothing was stored; correct it and submit again under the same lease.";

/// Holds the candidates to the comments that the agent was `shown`. An invented example is dropped,
/// and candidates that say the same become one.
pub fn check(candidates: Vec<Candidate>, shown: &[Comment]) -> Result<Vec<Candidate>> {
    let invalid = |message: &str| Code::ExtractRequestInvalid.because(message).hint(RESUBMIT);
    let mut distinct: Vec<Candidate> = Vec::new();
    for mut candidate in candidates {
        if candidate.rule.trim().is_empty() {
            return Err(invalid("a rule must not be blank"));
        }
        scope::check(&candidate.scope).map_err(|error| invalid(&error.message))?;
        check_citations(&candidate, shown)?;
        candidate.code_example = candidate
            .code_example
            .filter(|example| is_grounded(example, shown));
        match distinct
            .iter_mut()
            .find(|other| says_the_same(other, &candidate))
        {
            Some(kept) => unite(kept, candidate),
            None => distinct.push(candidate),
        }
    }
    Ok(distinct)
}

fn check_citations(candidate: &Candidate, shown: &[Comment]) -> Result<()> {
    let of_example = candidate
        .code_example
        .iter()
        .flat_map(|example| &example.evidence_comment_ids);
    let mut cited = candidate.evidence_comment_ids.iter().chain(of_example);
    let cites_only_shown = cited.all(|id| shown.iter().any(|comment| comment.id == *id));
    if !cites_only_shown || candidate.evidence_comment_ids.is_empty() {
        return Err(Code::EvidenceCommentsInvalid
            .because("each candidate must cite comments of its own thread, and no others")
            .hint(RESUBMIT));
    }
    Ok(())
}

fn is_grounded(example: &CodeExample, shown: &[Comment]) -> bool {
    let mut sources = Vec::new();
    for comment in shown {
        if example.evidence_comment_ids.contains(&comment.id) {
            sources.push(comment.body.as_str());
            sources.extend(comment.diff_hunk.as_deref());
        }
    }
    !example.content.trim().is_empty()
        && !sources.is_empty()
        && grounding::is_grounded(&example.content, sources)
}

fn says_the_same(a: &Candidate, b: &Candidate) -> bool {
    let same_words = |a: &str, b: &str| {
        terms::normalized(a)
            .split_whitespace()
            .eq(terms::normalized(b).split_whitespace())
    };
    a.category == b.category
        && a.severity == b.severity
        && same_words(&a.rule, &b.rule)
        && same_words(&a.detail, &b.detail)
}

fn unite(kept: &mut Candidate, duplicate: Candidate) {
    kept.scope = scope::union(&kept.scope, &duplicate.scope);
    let cited = [
        kept.evidence_comment_ids.clone(),
        duplicate.evidence_comment_ids,
    ]
    .concat();
    kept.evidence_comment_ids = sorted_set(cited);
    if kept.code_example.is_none() {
        kept.code_example = duplicate.code_example;
    }
    if duplicate.confidence > kept.confidence {
        kept.confidence = duplicate.confidence;
    }
}

/// Requires exactly one decision for each candidate, and no target that was not offered for it.
pub fn check_decisions(decisions: &[MergeDecision], offered: &[CandidateMatches]) -> Result<()> {
    let invalid =
        |message: String| Err(Code::FinalizeRequestInvalid.because(message).hint(RESUBMIT));
    for offer in offered {
        let id = &offer.candidate_id;
        let Some(decision) = decisions
            .iter()
            .find(|decision| decision.candidate_id == *id)
        else {
            return invalid(format!("{id} has no decision"));
        };
        let target = decision.target_id.as_ref();
        if decision.relation == Relation::Different {
            if target.is_some() {
                return invalid(format!("{id} is `different`, so it takes no target_id"));
            }
        } else if !offer
            .possible_matches
            .iter()
            .any(|rule| Some(&rule.knowledge_id) == target)
        {
            return invalid(format!(
                "the target_id of {id} must be one of its possible matches"
            ));
        }
    }
    if decisions.len() != offered.len() {
        return invalid("give exactly one decision for each candidate".to_owned());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proto::ids::{CandidateId, KnowledgeId};
    use serde_json::json;

    use super::*;
    use crate::testing::{candidate, comment};

    fn checked(candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
        check(candidates, &[comment("c", "Call `with_context` here.")])
    }

    #[test]
    fn a_candidate_is_refused_for_a_blank_rule_or_a_foreign_citation() {
        for (changes, code) in [
            (json!({"rule": " "}), Code::ExtractRequestInvalid),
            (
                json!({"evidence_comment_ids": ["other"]}),
                Code::EvidenceCommentsInvalid,
            ),
            (
                json!({"evidence_comment_ids": []}),
                Code::EvidenceCommentsInvalid,
            ),
        ] {
            assert_eq!(checked(vec![candidate(changes)]).unwrap_err().code, code);
        }
    }

    #[test]
    fn only_an_example_made_of_the_threads_own_names_is_kept() {
        for (content, is_kept) in [("x.with_context()", true), ("x.wrap_err()", false)] {
            let example = json!({"content": content, "language": "rust", "generated_example": true, "evidence_comment_ids": ["c"]});
            let kept = checked(vec![candidate(json!({"code_example": example}))]).unwrap();
            assert_eq!(kept[0].code_example.is_some(), is_kept, "{content}");
        }
    }

    #[test]
    fn duplicates_become_one_with_the_wider_scope() {
        let twice = vec![
            candidate(json!({})),
            candidate(json!({"rule": "Wrap  errors.", "scope": []})),
        ];
        let scopes: Vec<_> = checked(twice)
            .unwrap()
            .into_iter()
            .map(|kept| kept.scope)
            .collect();
        assert_eq!(scopes, [vec![]]);
    }

    #[test]
    fn a_decision_must_fit_what_was_offered() {
        let (id, offered_rule, other_rule) = (
            CandidateId::from(1),
            KnowledgeId::from(1),
            KnowledgeId::from(2),
        );
        let offer = json!([{"candidate_id": id, "possible_matches": [{"knowledge_id": offered_rule, "rule": "", "detail": "",
            "category": "other", "severity": "must", "scope": [], "status": "active", "revision": 1, "etag": "0".repeat(64)}]}]);
        let offer: Vec<CandidateMatches> = serde_json::from_value(offer).unwrap();
        let decision = |relation, target: Option<&KnowledgeId>| MergeDecision {
            candidate_id: id.clone(),
            relation,
            target_id: target.cloned(),
        };
        for (decisions, is_valid) in [
            (vec![decision(Relation::Different, None)], true),
            (vec![decision(Relation::Same, Some(&offered_rule))], true),
            (
                vec![decision(Relation::Different, Some(&offered_rule))],
                false,
            ),
            (vec![decision(Relation::Overlaps, Some(&other_rule))], false),
            (vec![decision(Relation::Same, None)], false),
            (vec![decision(Relation::Different, None); 2], false),
            (vec![], false),
        ] {
            assert_eq!(
                check_decisions(&decisions, &offer).is_ok(),
                is_valid,
                "{decisions:?}"
            );
        }
    }
}
