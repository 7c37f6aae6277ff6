//! The state machine of a rule: what a person may decide about it, and what it then becomes.
//!
//! ```text
//! proposed, stale, rejected, deprecated ── approve ─▶ active
//! proposed, stale ── reject ─▶ rejected
//! active ── reject ─▶ deprecated
//! proposed, stale, active ── merge ─▶ deprecated
//! ```
//!
//! An edit keeps the status.

use proto::{
    Code, Error, Result,
    calls::{Action, Activation, Activator, Judgement, OtherKeys, Patch},
    ids::KnowledgeId,
    vocabulary::Status,
};

use super::{rule::Rule, scope};

/// The rule after `judgement`, with the word for that in its history. It is an error if the rule's
/// status does not allow it.
pub fn transition(rule: &Rule, judgement: &Judgement) -> Result<(Rule, Action)> {
    let status = rule.front.status;
    Ok(match judgement {
        Judgement::Approve if status.awaits_review() => (activated(rule), Action::Approved),
        Judgement::Approve if !status.is_open() => (activated(rule), Action::Restored),
        Judgement::Reject if status.awaits_review() => {
            (with_status(rule, Status::Rejected), Action::Rejected)
        }
        Judgement::Reject if status == Status::Active => {
            (with_status(rule, Status::Deprecated), Action::Retired)
        }
        Judgement::Edit(patch) => (patched(rule, patch)?, Action::Edited),
        Judgement::MergeInto(target) if status.is_open() => (merged(rule, target)?, Action::Merged),
        _ => return Err(Error::wrong_status(&rule.front.id, status)),
    })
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
    super::trigger::check(patch.triggers.as_deref().unwrap_or_default())?;
    scope::check(patch.scope.as_deref().unwrap_or_default())
}

pub fn patched(rule: &Rule, patch: &Patch) -> Result<Rule> {
    check_patch(patch)?;
    let mut rule = rule.clone();
    patch.apply(&mut rule.front, &mut rule.body);
    Ok(rule)
}

fn merged(rule: &Rule, target: &KnowledgeId) -> Result<Rule> {
    if *target == rule.front.id {
        return Err(Code::InvalidAdminState
            .because("a rule cannot be merged into itself")
            .hint("Choose another rule."));
    }
    let mut rule = with_status(rule, Status::Deprecated);
    let related_ids = rule.front.related_ids.get_or_insert_default();
    related_ids.push(target.clone());
    Ok(rule)
}

#[cfg(test)]
mod tests {
    use Status::{Active, Deprecated, Proposed, Rejected, Stale};
    use strum::VariantArray;

    use super::*;
    use crate::testing::numbered_rule;

    #[test]
    fn every_status_allows_only_its_judgements() {
        use Action::{Approved, Edited, Merged, Restored, Retired};
        let kept: Vec<_> = Status::VARIANTS
            .iter()
            .map(|&it| (it, it, Edited))
            .collect();
        // Each judgement lists the moves that it makes. It is refused for every other status.
        type Moves<'a> = &'a [(Status, Status, Action)];
        let table: [(Judgement, Moves); 5] = [
            (
                Judgement::Approve,
                &[
                    (Proposed, Active, Approved),
                    (Stale, Active, Approved),
                    (Deprecated, Active, Restored),
                    (Rejected, Active, Restored),
                ],
            ),
            (
                Judgement::Reject,
                &[
                    (Proposed, Rejected, Action::Rejected),
                    (Stale, Rejected, Action::Rejected),
                    (Active, Deprecated, Retired),
                ],
            ),
            (Judgement::Edit(Patch::default()), &kept),
            (
                Judgement::MergeInto(2.into()),
                &[
                    (Proposed, Deprecated, Merged),
                    (Active, Deprecated, Merged),
                    (Stale, Deprecated, Merged),
                ],
            ),
            (Judgement::MergeInto(1.into()), &[]),
        ];
        for (judgement, moves) in table {
            for &status in Status::VARIANTS {
                let expected = match moves.iter().find(|(from, ..)| *from == status) {
                    Some(&(_, to, action)) => Ok((to, action)),
                    None => Err(Code::InvalidAdminState),
                };
                let actual = transition(&numbered_rule(1, status), &judgement)
                    .map(|(rule, action)| (rule.front.status, action))
                    .map_err(|error| error.code);
                assert_eq!(actual, expected, "{status} and {judgement:?}");
            }
        }
    }

    #[test]
    fn only_an_open_rule_can_be_merged_into() {
        for (status, is_allowed) in [
            (Proposed, true),
            (Stale, true),
            (Deprecated, false),
            (Rejected, false),
        ] {
            let checked = check_merge_target(&numbered_rule(2, status));
            assert_eq!(checked.is_ok(), is_allowed, "{status}");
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
        let (approved, _) = transition(&rule, &Judgement::Approve).unwrap();
        let activation = approved.front.activation.unwrap();
        assert_eq!(activation.origin, Activator::Human);
        assert!(activation.pinned);
    }
}
