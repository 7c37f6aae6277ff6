//! Whose words may become rules.

use std::collections::BTreeMap;

use proto::{
    calls::Actor,
    vocabulary::{ActorKind, Association, Source, Trust},
};

use super::config::{Config, Outsiders, TrustPolicy};

/// GitHub shows its own reviewer under the first name, and reports it under either.
const COPILOT_NAMES: [&str; 2] = ["Copilot", "copilot-pull-request-reviewer"];

/// Returns the actor with `provider` and `trust` as `policy` has them.
pub fn label(actor: &Actor, policy: &TrustPolicy) -> Actor {
    let reviewer = source_in(&policy.ai_reviewers, actor);
    let is_trusted = actor
        .actor_id
        .as_ref()
        .is_some_and(|id| policy.trusted_actor_ids.contains(id))
        || policy
            .trusted_logins
            .iter()
            .any(|login| is_named(actor, login))
        || (actor.actor_kind == ActorKind::Bot && reviewer.is_some());
    let is_user = actor.actor_kind == ActorKind::User;
    let trust = if is_trusted {
        Trust::Trusted
    } else if is_user
        && actor
            .author_association
            .is_some_and(Association::is_outsider)
    {
        Trust::Untrusted
    } else {
        Trust::Unknown
    };
    let provider = source_in(&policy.source_aliases, actor)
        .or(reviewer)
        .unwrap_or(if is_user {
            Source::Human
        } else {
            Source::Other
        });
    Actor {
        provider,
        trust,
        ..actor.clone()
    }
}

fn source_in(sources: &BTreeMap<String, Source>, actor: &Actor) -> Option<Source> {
    let (_, source) = sources.iter().find(|(login, _)| is_named(actor, login))?;
    Some(*source)
}

/// Whether an actor's words may become rules. The actor must come from [`label`].
pub fn is_eligible(actor: &Actor, config: &Config) -> bool {
    if is_excluded(actor, config) {
        return false;
    }
    match actor.trust {
        Trust::Trusted => true,
        Trust::Untrusted => config.trust.external_contributors == Outsiders::Proposed,
        Trust::Unknown => actor.actor_kind == ActorKind::User,
    }
}

pub fn is_excluded(actor: &Actor, config: &Config) -> bool {
    config
        .ingest
        .exclude_authors
        .iter()
        .any(|login| is_named(actor, login))
}

/// Whether `name`, as a person would type it, means this actor. GitHub shows a bot as `x[bot]` but
/// reports it as `x`; the suffix never matches a user, who could register that name.
pub fn is_named(actor: &Actor, name: &str) -> bool {
    let Some(login) = actor.login.as_deref() else {
        return false;
    };
    let name = name.trim().trim_start_matches('@');
    match actor.actor_kind {
        ActorKind::Bot => is_same_bot(login, name),
        ActorKind::User | ActorKind::Unknown => login.eq_ignore_ascii_case(name),
    }
}

pub fn is_same_bot(login: &str, name: &str) -> bool {
    let login = login.trim_end_matches("[bot]");
    let name = name.trim_end_matches("[bot]");
    let is_copilot = |name: &str| {
        COPILOT_NAMES
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    };
    login.eq_ignore_ascii_case(name) || (is_copilot(login) && is_copilot(name))
}

#[cfg(test)]
mod tests {
    use ActorKind::{Bot, User};

    use super::*;
    use crate::testing::actor;

    #[test]
    fn a_bot_is_named_as_github_shows_it_and_a_user_cannot_pose_as_one() {
        let copilot = "copilot-pull-request-reviewer";
        for (login, kind, name, expected) in [
            ("rabbit", Bot, "@Rabbit[bot]", true),
            ("rabbit", User, "rabbit[bot]", false),
            (copilot, Bot, "Copilot", true),
            ("Copilot", Bot, "copilot-pull-request-reviewer[bot]", true),
            (copilot, User, "Copilot", false),
            ("copilot-helper", Bot, "Copilot", false),
        ] {
            let actor = actor(login, kind, Association::None);
            assert_eq!(is_named(&actor, name), expected, "{login} as {name}");
        }
    }

    #[test]
    fn each_kind_of_author_gets_its_class() {
        let mut config = Config::default();
        config.trust.trusted_logins.insert("Friend".to_owned());
        config
            .trust
            .ai_reviewers
            .insert("greptile-apps[bot]".to_owned(), Source::Greptile);
        config.ingest.exclude_authors.insert("noisy".to_owned());
        for (login, kind, association, expected) in [
            (
                "friend",
                User,
                Association::None,
                (Trust::Trusted, Source::Human, true),
            ),
            (
                "greptile-apps",
                Bot,
                Association::None,
                (Trust::Trusted, Source::Greptile, true),
            ),
            (
                "greptile-apps",
                User,
                Association::None,
                (Trust::Untrusted, Source::Human, false),
            ),
            (
                "linter",
                Bot,
                Association::Member,
                (Trust::Unknown, Source::Other, false),
            ),
            (
                "imported",
                ActorKind::Unknown,
                Association::Member,
                (Trust::Unknown, Source::Other, false),
            ),
            (
                "newcomer",
                User,
                Association::FirstTimer,
                (Trust::Untrusted, Source::Human, false),
            ),
            (
                "regular",
                User,
                Association::Contributor,
                (Trust::Unknown, Source::Human, true),
            ),
            (
                "noisy",
                User,
                Association::Owner,
                (Trust::Unknown, Source::Human, false),
            ),
        ] {
            let labelled = label(&actor(login, kind, association), &config.trust);
            assert_eq!(
                (
                    labelled.trust,
                    labelled.provider,
                    is_eligible(&labelled, &config)
                ),
                expected,
                "{login}"
            );
        }
    }
}
