//! Which existing rules a lesson may already be, and whether it adds anything to one.

use proto::{
    Result,
    calls::{Candidate, CandidateMatches, NumberedCandidate, Patch},
    ids::{KnowledgeId, ThreadId},
    vocabulary::Status,
};

use crate::{
    gate,
    model::{example, rule::Rule, scope},
    ranking::Query,
    store::{Catalog, Entry, Ledger},
    text::{sorted_set, terms::TermCounts},
};

const MAX_MATCHES: usize = 8;
/// Low, because a missed twin costs a person's time, and a needless match only a model's.
pub const FAINTEST_LIKENESS: f32 = 0.1;
/// An explanation is new if at least so many of its terms are, and they are at least half of it.
const NEW_TERMS: usize = 10;

/// The rules that resemble `text`, best first, whatever their category, scope or status.
pub fn resembling<'a>(catalog: &'a Catalog, text: &TermCounts) -> Vec<(&'a Entry, f32)> {
    let likenesses = catalog.all_texts().similarities(&Query::from(text));
    let mut alike: Vec<_> = catalog
        .entries()
        .iter()
        .map(AsRef::as_ref)
        .zip(likenesses)
        .filter(|(_, likeness)| *likeness >= FAINTEST_LIKENESS)
        .collect();
    alike.sort_by(|a, b| b.1.total_cmp(&a.1));
    alike
}

/// For each candidate its look-alikes, then the rules that its thread has supported before.
/// Rejected and retired rules are among them, so that their lessons are not proposed again.
pub fn possible_matches(
    catalog: &Catalog,
    ledger: Ledger,
    thread: &ThreadId,
    candidates: &[NumberedCandidate],
) -> Result<Vec<CandidateMatches>> {
    let earlier: Vec<KnowledgeId> = sorted_set(
        ledger
            .evidence_from(thread)?
            .into_iter()
            .map(|evidence| evidence.knowledge_id)
            .collect(),
    );
    let matches = candidates.iter().map(
        |NumberedCandidate {
             candidate_id,
             candidate,
         }| {
            let alike = resembling(
                catalog,
                &TermCounts::of_rule(&candidate.rule, &candidate.detail),
            );
            let mut entries: Vec<&Entry> = alike
                .into_iter()
                .map(|(entry, _)| entry)
                .take(MAX_MATCHES)
                .collect();
            for entry in earlier.iter().filter_map(|id| catalog.get(id)) {
                if entries
                    .iter()
                    .all(|other| other.file.id() != entry.file.id())
                {
                    entries.push(entry);
                }
            }
            CandidateMatches {
                candidate_id: candidate_id.clone(),
                possible_matches: entries.into_iter().filter_map(gate::offer).collect(),
            }
        },
    );
    Ok(matches.collect())
}

/// What a repeated lesson adds to its rule: more files, more weight, or more to know. Never mere wording.
pub fn what_is_new(rule: &Rule, candidate: &Candidate, path: Option<&str>) -> Patch {
    if rule.front.status == Status::Rejected || rule.front.status == Status::Deprecated {
        return Patch::default();
    }
    let reaches_further = path.is_some_and(|path| {
        !scope::covers(&rule.front.scope, path) && scope::covers(&candidate.scope, path)
    });
    let wider = if candidate.scope.is_empty() {
        Vec::new()
    } else {
        sorted_set([rule.front.scope.clone(), candidate.scope.clone()].concat())
    };

    let (detail, old_example) = example::split(&rule.body);
    let known = TermCounts::of([&*rule.front.rule, &rule.body]);
    let is_known = |text: &str| {
        TermCounts::of([text])
            .terms()
            .all(|term| known.contains(term))
    };
    let said = TermCounts::of([&*candidate.detail]);
    let fresh = said.terms().filter(|term| !known.contains(*term)).count();
    let names_new_code = !candidate.detail.split('`').skip(1).step_by(2).all(is_known);
    let explains_more = names_new_code || (fresh >= NEW_TERMS && 2 * fresh >= said.terms().len());
    let shows_more = old_example.is_none() && candidate.code_example.is_some();

    let detail = if explains_more {
        format!("{}\n\n{}", detail.trim_end(), candidate.detail)
    } else {
        detail.to_owned()
    };
    let body = match old_example.as_ref().or(candidate.code_example.as_ref()) {
        Some(example) => example::append(&detail, example),
        None => detail,
    };
    Patch {
        scope: reaches_further.then_some(wider),
        severity: Some(candidate.severity).filter(|severity| *severity < rule.front.severity),
        detail: (explains_more || shows_more)
            .then(|| body.parse().ok())
            .flatten(),
        ..Patch::default()
    }
}
