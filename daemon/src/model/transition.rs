//! The state machine of a rule: what a person may decide about it, and what it then becomes.
//!
//! ```text
//! proposed, stale ── approve ─▶ active ── retire ─▶ deprecated
//! proposed, stale ── reject ──▶ rejected
//! proposed, stale, active ── merge ─▶ deprecated
//! rejected, deprecated ── restore ──▶ active
//! ```
//!
//! Edits and revisions keep the status. The command line and the console both come through here.

use proto::{
    Code, Error, Result,
    calls::{Action, Activation, Activator, OtherKeys, Patch},
    vocabulary::Status,
};

use super::{rule::Rule, scope};

#[derive(Debug, Clone, Copy)]
pub enum Decision<'a> {
    Approve,
    Reject,
    Retire,
    Restore,
    Edit(&'a Patch),
    /// Edits a rejected or deprecated rule, which only the console offers.
    EditClosed(&'a Patch),
    /// Accepts a change that someone else proposed.
    Revise(&'a Patch),
    MergeInto(&'a Rule),
}

/// A rule after a decision, with the word for that in its history.
#[derive(Debug)]
pub struct Transition {
    pub rule: Rule,
    pub action: Action,
}

/// Applies `decision`, or refuses it if the rule's status does not allow it.
pub fn transition(rule: &Rule, decision: Decision) -> Result<Transition> {
    let status = rule.front.status;
    let (rule, action) = match decision {
        Decision::Approve if status.awaits_review() => (activated(rule), Action::Approved),
        Decision::Restore if !status.is_open() => (activated(rule), Action::Restored),
        Decision::Reject if status.awaits_review() => {
            (with_status(rule, Status::Rejected), Action::Rejected)
        }
        Decision::Retire if status == Status::Active => {
            (with_status(rule, Status::Deprecated), Action::Retired)
        }
        Decision::Edit(patch) if status.is_open() => (patched(rule, patch)?, Action::Edited),
        Decision::EditClosed(patch) if !status.is_open() => (patched(rule, patch)?, Action::Edited),
        Decision::Revise(patch) if status.is_open() => (patched(rule, patch)?, Action::Revised),
        Decision::MergeInto(target) if status.is_open() => (merged(rule, target)?, Action::Merged),
        _ => return Err(Error::wrong_status(&rule.front.id, status)),
    };
    Ok(Transition { rule, action })
}

/// Refuses a closed rule, because whatever is merged into one would never be served.
pub fn check_merge_target(target: &Rule) -> Result<()> {
    if !target.front.status.is_open() {
        return Err(Error::wrong_status(&target.front.id, target.front.status)
            .hint("Restore it first, or merge into another rule."));
    }
    Ok(())
}

fn with_status(rule: &Rule, status: Status) -> Rule {
    let mut rule = rule.clone();
    rule.front.status = status;
    rule
}

fn activated(rule: &Rule) -> Rule {
    let mut rule = with_status(rule, Status::Active);
    let activation = rule.front.activation.get_or_insert_with(|| Activation {
        origin: Activator::Human,
        pinned: false,
        other: OtherKeys::default(),
    });
    activation.origin = Activator::Human;
    rule
}

/// Refuses a scope or a trigger that could not be matched.
pub fn check_patch(patch: &Patch) -> Result<()> {
    for source in patch.triggers.iter().flatten() {
        super::trigger::Trigger::entered(source)?;
    }
    scope::check(patch.scope.as_deref().unwrap_or_default())
}

fn patched(rule: &Rule, patch: &Patch) -> Result<Rule> {
    check_patch(patch)?;
    let mut rule = rule.clone();
    patch.apply(&mut rule.front, &mut rule.body);
    Ok(rule)
}

fn merged(rule: &Rule, target: &Rule) -> Result<Rule> {
    if target.front.id == rule.front.id {
        return Err(Code::InvalidAdminState
            .because("a rule cannot be merged into itself")
            .hint("Choose another rule."));
    }
    check_merge_target(target)?;
    let mut rule = with_status(rule, Status::Deprecated);
    let related_ids = rule.front.related_ids.get_or_insert_default();
    related_ids.push(target.front.id.clone());
    Ok(rule)
}

#[cfg(test)]
mod tests {
    use Status::{Active, Deprecated, Proposed, Rejected, Stale};
    use strum::VariantArray;

    use super::*;
    use crate::testing::numbered_rule;

    #[test]
    fn every_status_allows_only_its_decisions() {
        let patch = Patch::default();
        let target = numbered_rule(2, Active);
        let kept_open = [(Proposed, Proposed), (Active, Active), (Stale, Stale)];
        // Each decision lists the moves that it makes. It is refused for every other status.
        type Moves<'a> = &'a [(Status, Status)];
        let table: [(Decision, Action, Moves); 8] = [
            (
                Decision::Approve,
                Action::Approved,
                &[(Proposed, Active), (Stale, Active)],
            ),
            (
                Decision::Reject,
                Action::Rejected,
                &[(Proposed, Rejected), (Stale, Rejected)],
            ),
            (Decision::Retire, Action::Retired, &[(Active, Deprecated)]),
            (
                Decision::Restore,
                Action::Restored,
                &[(Deprecated, Active), (Rejected, Active)],
            ),
            (Decision::Edit(&patch), Action::Edited, &kept_open),
            (
                Decision::EditClosed(&patch),
                Action::Edited,
                &[(Deprecated, Deprecated), (Rejected, Rejected)],
            ),
            (Decision::Revise(&patch), Action::Revised, &kept_open),
            (
                Decision::MergeInto(&target),
                Action::Merged,
                &[
                    (Proposed, Deprecated),
                    (Active, Deprecated),
                    (Stale, Deprecated),
                ],
            ),
        ];
        for (decision, action, moves) in table {
            for &status in Status::VARIANTS {
                let expected = match moves.iter().find(|(from, _)| *from == status) {
                    Some(&(_, to)) => Ok((to, action)),
                    None => Err(Code::InvalidAdminState),
                };
                let actual = transition(&numbered_rule(1, status), decision)
                    .map(|after| (after.rule.front.status, after.action))
                    .map_err(|error| error.code);
                assert_eq!(actual, expected, "{status} and {decision:?}");
            }
        }
    }

    #[test]
    fn a_rule_merges_only_into_another_open_rule() {
        let rule = numbered_rule(1, Active);
        for (target, is_allowed) in [
            (numbered_rule(2, Proposed), true),
            (numbered_rule(2, Stale), true),
            (numbered_rule(2, Deprecated), false),
            (numbered_rule(2, Rejected), false),
            (rule.clone(), false),
        ] {
            let merged = transition(&rule, Decision::MergeInto(&target));
            assert_eq!(merged.is_ok(), is_allowed, "{target:?}");
        }
    }

    #[test]
    fn an_approval_names_a_person_and_keeps_the_pin() {
        let mut rule = numbered_rule(1, Proposed);
        rule.front.activation = Some(Activation {
            origin: Activator::Automatic,
            pinned: true,
            other: OtherKeys::default(),
        });
        let approved = transition(&rule, Decision::Approve).unwrap().rule;
        let activation = approved.front.activation.unwrap();
        assert_eq!(activation.origin, Activator::Human);
        assert!(activation.pinned);
    }
}
