//! The conditions under which a new rule may start active, with nobody's approval.

use std::time::Duration;

use proto::{
    Result, Time,
    calls::{Action, Candidate},
    vocabulary::{ActorKind, Association, Severity, Source, Status, Trust},
};

use crate::{
    model::{config::Config, kv::PilotCandidate, scope, thread::Thread, trust},
    store::{Catalog, Ledger},
};

pub const PILOT_DECISIONS: usize = 30;
pub const PILOT_DAYS: u64 = 14;
pub const PILOT_APPROVAL_PERCENT: usize = 90;

/// Not a `must`, scoped to where it was said, and from a thread of trusted maintainers alone.
pub fn qualifies(config: &Config, thread: &Thread, candidate: &Candidate) -> bool {
    candidate.severity != Severity::Must
        && thread
            .path
            .as_ref()
            .is_none_or(|path| scope::covers(&candidate.scope, path))
        && thread
            .comments
            .iter()
            .map(|comment| trust::label(&comment.actor, &config.trust))
            .all(|actor| {
                (actor.actor_kind, actor.provider, actor.trust)
                    == (ActorKind::User, Source::Human, Trust::Trusted)
                    && actor
                        .author_association
                        .is_some_and(Association::is_maintainer)
            })
}

/// How the user has judged qualifying candidates in one repository.
#[derive(Debug, Default)]
pub struct Pilot {
    pub decisions: usize,
    pub approvals: usize,
    /// From the first decision to the last.
    pub span: Duration,
}

impl Pilot {
    pub fn of(ledger: Ledger, catalog: &Catalog) -> Result<Self> {
        let mut decided: Vec<(Time, bool)> = Vec::new();
        for id in ledger
            .records::<PilotCandidate>()?
            .keys()
            .filter_map(|id| id.parse().ok())
        {
            let is_approved = match catalog.get(&id).map(|entry| entry.file.status()) {
                Some(Status::Active) => true,
                Some(Status::Rejected | Status::Deprecated) => false,
                _ => continue,
            };
            let mut oldest_first = ledger.history(&id)?.into_iter().rev();
            let decision = oldest_first.find(|entry| !entry.status.awaits_review());
            // A duplicate that was merged away is no verdict on the lesson.
            decided.extend(
                decision
                    .filter(|entry| entry.action != Action::Merged)
                    .map(|entry| (entry.at, is_approved)),
            );
        }
        decided.sort();
        let span = decided
            .first()
            .zip(decided.last())
            .map(|(first, last)| last.0.since(&first.0))
            .unwrap_or_default();
        Ok(Self {
            decisions: decided.len(),
            approvals: decided
                .iter()
                .filter(|(_, is_approved)| *is_approved)
                .count(),
            span,
        })
    }

    pub fn has_passed(&self) -> bool {
        self.shortfall().is_none()
    }

    pub fn shortfall(&self) -> Option<String> {
        let days = self.span.as_secs() / 86_400;
        if self.decisions < PILOT_DECISIONS {
            Some(format!(
                "the pilot has {} of {PILOT_DECISIONS} decisions",
                self.decisions
            ))
        } else if days < PILOT_DAYS {
            Some(format!(
                "the pilot's decisions span {days} of {PILOT_DAYS} days"
            ))
        } else if self.approvals * 100 < self.decisions * PILOT_APPROVAL_PERCENT {
            Some(format!(
                "the pilot has {} approvals in {} decisions, under {PILOT_APPROVAL_PERCENT}%",
                self.approvals, self.decisions
            ))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pilot_needs_numbers_time_and_agreement() {
        let passes = |decisions, approvals, days: u64| {
            Pilot {
                decisions,
                approvals,
                span: Duration::from_hours(24 * days),
            }
            .has_passed()
        };
        assert!(passes(30, 27, 14));
        assert!(!passes(29, 29, 14) && !passes(30, 26, 14) && !passes(30, 30, 13));
    }
}
