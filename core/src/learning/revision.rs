//! What a repeated request adds to its rule: more files, more weight, or more to know.

use std::collections::{BTreeMap, BTreeSet};

use proto::{
    calls::{Candidate, Evidence, Patch},
    ids::Glob,
};

use crate::{
    model::{example, rule::Rule, scope, thread::Thread},
    text::{sorted_set, terms::TermCounts},
};

/// An explanation is new if at least so many of its terms are, and they are at least half of it.
const NEW_TERMS: usize = 10;

/// Where a rule was asked for.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    pub pr_number: u32,
    pub path: &'a str,
}

impl<'a> Place<'a> {
    pub fn of(thread: &'a Thread) -> Option<Self> {
        Some(Self {
            pr_number: thread.pr_number,
            path: thread.path.as_deref()?,
        })
    }

    pub fn of_evidence(evidence: &'a Evidence) -> Option<Self> {
        Some(Self {
            pr_number: evidence.pr_number,
            path: evidence.path.as_deref()?,
        })
    }
}

/// The scope widened to the `places` that it misses, or `None` if it is wide enough.
///
/// One stray thread among many proves little. A kind of file is added if two pull requests were
/// asked there, or a third of all.
pub fn wider_scope(current: &[Glob], places: &[Place]) -> Option<Vec<Glob>> {
    let pull_requests = |places: &[Place]| {
        places
            .iter()
            .map(|place| place.pr_number)
            .collect::<BTreeSet<_>>()
            .len()
    };
    let matcher = scope::Matcher::new(current);
    let mut missed: BTreeMap<Vec<Glob>, Vec<Place>> = BTreeMap::new();
    for place in places.iter().filter(|place| !matcher.covers(place.path)) {
        missed
            .entry(scope::around(&[place.path]))
            .or_default()
            .push(*place);
    }

    let mut added = Vec::new();
    for (globs, places_there) in missed {
        let asked_there = pull_requests(&places_there);
        if asked_there >= 2 || 3 * asked_there >= pull_requests(places) {
            added.extend(globs);
        }
    }
    (!added.is_empty()).then(|| sorted_set([current.to_vec(), added].concat()))
}

/// What an agent's candidate from a thread on `path` adds to the rule that it repeats. Other
/// wording alone adds nothing.
pub fn what_is_new(rule: &Rule, candidate: &Candidate, path: Option<&str>) -> Patch {
    let mut patch = Patch::default();
    if !rule.front.status.is_open() {
        return patch;
    }
    if path.is_some_and(|path| {
        !scope::covers(&rule.front.scope, path) && scope::covers(&candidate.scope, path)
    }) {
        patch.scope = Some(scope::union(&rule.front.scope, &candidate.scope));
    }
    if candidate.severity < rule.front.severity {
        patch.severity = Some(candidate.severity);
    }

    let (old_detail, old_example) = example::split(&rule.body);
    let explains_more = explains_more(rule, &candidate.detail);
    if explains_more || (old_example.is_none() && candidate.code_example.is_some()) {
        let mut body = old_detail.to_owned();
        if explains_more {
            body = format!("{}\n\n{}", body.trim_end(), candidate.detail);
        }
        if let Some(code) = old_example.as_ref().or(candidate.code_example.as_ref()) {
            body = example::append(&body, code);
        }
        patch.detail = body.parse().ok();
    }
    patch
}

fn explains_more(rule: &Rule, detail: &str) -> bool {
    let known = TermCounts::of([&*rule.front.rule, &rule.body]);
    let new_terms = |text: &str| {
        TermCounts::of([text])
            .terms()
            .filter(|term| !known.contains(*term))
            .count()
    };
    let mut code_spans = detail.split('`').skip(1).step_by(2);
    let names_new_code = code_spans.any(|code| new_terms(code) > 0);
    let fresh = new_terms(detail);
    names_new_code || (fresh >= NEW_TERMS && 2 * fresh >= TermCounts::of([detail]).terms().len())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_scope_widens_for_repeated_places_and_not_for_a_stray_one() {
        let inside = [(1, "src/a.rs"), (2, "src/b.rs"), (3, "src/c.rs")];
        let wider = |places: &[(u32, &str)]| {
            let places: Vec<_> = places
                .iter()
                .map(|(pr_number, path)| Place {
                    pr_number: *pr_number,
                    path,
                })
                .collect();
            json!(wider_scope(&["src/**/*.rs".parse().unwrap()], &places))
        };
        let with_web = json!(["src/**/*.rs", "web/**/*.py"]);
        assert_eq!(wider(&inside), Value::Null);
        assert_eq!(
            wider(&[&inside[..], &[(4, "web/a.py"), (4, "web/b.py")]].concat()),
            Value::Null
        );
        assert_eq!(
            wider(&[&inside[..], &[(4, "web/a.py"), (5, "web/b.py")]].concat()),
            with_web
        );
        assert_eq!(wider(&[inside[0], (4, "web/a.py")]), with_web);
    }

    #[test]
    fn a_repeat_adds_scope_weight_or_knowledge_and_never_mere_wording() {
        let file = "---\nschema_version: 1\nid: kn_01ARZ3NDEKTSV4RRFFQ69G5FAV\nrepo_id: R_1\nrevision: 1\nrule: Wrap errors.\n\
            category: other\nseverity: should\nscope: [src/**]\nstatus: active\ncreated_at: 2026-01-01\n\
            updated_at: 2026-01-01\n---\nCallers need the cause.";
        let rule = Rule::parse(file.as_bytes()).unwrap();
        for (changes, path, expected) in [
            (
                json!({"rule": "Always wrap your errors.", "detail": "The cause is needed."}),
                "src/a.rs",
                json!({}),
            ),
            (json!({"severity": "consider"}), "src/a.rs", json!({})),
            (
                json!({"severity": "must"}),
                "src/a.rs",
                json!({"severity": "must"}),
            ),
            (json!({"scope": ["lib/**"]}), "src/a.rs", json!({})),
            (
                json!({"scope": ["lib/**"]}),
                "lib/a.rs",
                json!({"scope": ["lib/**", "src/**"]}),
            ),
            (json!({"scope": []}), "lib/a.rs", json!({"scope": []})),
            (
                json!({"detail": "Use `context`."}),
                "src/a.rs",
                json!({"detail": "Callers need the cause.\n\nUse `context`."}),
            ),
        ] {
            let candidate = crate::testing::candidate(changes.clone());
            assert_eq!(
                json!(what_is_new(&rule, &candidate, Some(path))),
                expected,
                "{changes}"
            );
        }
    }
}
