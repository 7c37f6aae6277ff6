//! The conditions under which a new rule may start active, with nobody's approval.

use std::time::Duration;

use proto::{
    Result, Time,
    calls::Action,
    ids::{Glob, KnowledgeId},
    vocabulary::{ActorKind, Association, Severity, Source, Status, Trust},
};
use rk_core::model::{
    config::Config,
    kv::PilotCandidate,
    scope,
    thread::{Comment, Thread},
    trust,
};

use crate::store::{Catalog, Ledger};

const PILOT_DECISIONS: usize = 30;
const PILOT_DAYS: u64 = 14;
const PILOT_APPROVAL_PERCENT: usize = 90;

/// Whether the rule is no `must`, its scope covers every one of its threads, and nobody but trusted
/// maintainers spoke in any of them.
pub fn qualifies(config: &Config, threads: &[Thread], severity: Severity, scope: &[Glob]) -> bool {
    let mut paths = threads.iter().filter_map(|thread| thread.path.as_deref());
    let mut comments = threads.iter().flat_map(|thread| &thread.comments);
    severity != Severity::Must
        && paths.all(|path| scope::covers(scope, path))
        && comments.all(|comment| is_by_trusted_maintainer(comment, config))
}

fn is_by_trusted_maintainer(comment: &Comment, config: &Config) -> bool {
    let actor = trust::label(&comment.actor, &config.trust);
    actor.actor_kind == ActorKind::User
        && actor.provider == Source::Human
        && actor.trust == Trust::Trusted
        && actor
            .author_association
            .is_some_and(Association::is_maintainer)
}

/// How the user has judged the rules of one repository that would have started active.
#[derive(Debug, Default)]
pub struct Pilot {
    decisions: usize,
    approvals: usize,
    /// The time from the first decision to the last.
    span: Duration,
}

impl Pilot {
    pub fn of(ledger: Ledger, catalog: &Catalog) -> Result<Self> {
        let mut pilot = Self::default();
        let mut times = Vec::new();
        for key in ledger.records::<PilotCandidate>()?.keys() {
            let Some(entry) = key.parse().ok().and_then(|id| catalog.get(&id)) else {
                continue;
            };
            let status = entry.file.status();
            if status.awaits_review() {
                continue;
            }
            if let Some(at) = decided_at(ledger, entry.file.id())? {
                times.push(at);
                pilot.decisions += 1;
                if status == Status::Active {
                    pilot.approvals += 1;
                }
            }
        }
        if let (Some(first), Some(last)) = (times.iter().min(), times.iter().max()) {
            pilot.span = last.since(first);
        }
        Ok(pilot)
    }

    pub fn has_passed(&self) -> bool {
        self.shortfall().is_none()
    }

    /// What the pilot still lacks.
    pub fn shortfall(&self) -> Option<String> {
        let Self {
            decisions,
            approvals,
            span,
        } = *self;
        let days = span.as_secs() / 86_400;
        if decisions < PILOT_DECISIONS {
            Some(format!(
                "the pilot has {decisions} of {PILOT_DECISIONS} decisions"
            ))
        } else if days < PILOT_DAYS {
            Some(format!(
                "the pilot's decisions span {days} of {PILOT_DAYS} days"
            ))
        } else if approvals * 100 < decisions * PILOT_APPROVAL_PERCENT {
            Some(format!(
                "the pilot has {approvals} approvals in {decisions} decisions, under {PILOT_APPROVAL_PERCENT}%"
            ))
        } else {
            None
        }
    }
}

/// When a person first decided on the rule. Merging a duplicate away is no verdict on it.
fn decided_at(ledger: Ledger, rule: &KnowledgeId) -> Result<Option<Time>> {
    let mut oldest_first = ledger.history(rule)?.into_iter().rev();
    let decision = oldest_first.find(|version| !version.status.awaits_review());
    Ok(decision
        .filter(|version| version.action != Action::Merged)
        .map(|version| version.at))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rk_core::testing::{actor, comment, thread};

    #[test]
    fn a_pilot_needs_numbers_time_and_agreement() {
        for (decisions, approvals, days, passes) in [
            (30, 27, 14, true),
            (29, 29, 14, false),
            (30, 26, 14, false),
            (30, 30, 13, false),
        ] {
            let pilot = Pilot {
                decisions,
                approvals,
                span: Duration::from_hours(24 * days),
            };
            assert_eq!(pilot.has_passed(), passes, "{pilot:?}");
        }
    }

    #[test]
    fn every_one_of_a_rules_threads_must_meet_the_conditions() {
        let mut config = Config::default();
        config
            .trust
            .trusted_logins
            .extend(["member".to_owned(), "friend".to_owned()]);
        let by = |login, association, path: &str| {
            let mut reply = comment("b", "Done.");
            reply.actor = actor(login, ActorKind::User, association);
            Thread {
                path: Some(path.to_owned()),
                ..thread(vec![comment("a", "Sort."), reply])
            }
        };
        let good = by("member", Association::Member, "src/a.rs");
        for (second, severity, expected) in [
            (good.clone(), Severity::Should, true),
            (good.clone(), Severity::Must, false),
            (
                by("member", Association::Member, "web/a.ts"),
                Severity::Should,
                false,
            ),
            (
                by("stranger", Association::Member, "src/a.rs"),
                Severity::Should,
                false,
            ),
            (
                by("friend", Association::Contributor, "src/a.rs"),
                Severity::Should,
                false,
            ),
        ] {
            let threads = [good.clone(), second];
            assert_eq!(
                qualifies(&config, &threads, severity, &["src/**".parse().unwrap()]),
                expected,
                "{:?}",
                threads[1]
            );
        }
    }
}
