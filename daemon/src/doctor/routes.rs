//! Checks of the routes to a model: that consent is whole, and that what it switches on can work.

use proto::{
    Error, RepoName,
    calls::{Check, Closed},
};

use super::verdict;
use crate::{
    distill::{activation::Pilot, quality},
    gate,
    model::config::{ClassifierMode, Config},
    providers::{self, jev},
    state::State,
};

pub const IDS: [&str; 4] = [
    "config.provider_transmission",
    "config.merge_classifier_transmission",
    "config.host_assisted_transmission",
    "config.auto_activation",
];

pub async fn checks(
    config: &Config,
    names: &[RepoName],
    state: &State,
    pilot: &Pilot,
) -> Vec<Check> {
    vec![
        provider(config, names).await,
        classifier(config, names).await,
        host_assisted(config),
        auto_activation(config, state, pilot),
    ]
}

async fn provider(config: &Config, names: &[RepoName]) -> Check {
    let half_set = || {
        Check::warn(
            IDS[0],
            "only one of llm.mode and llm.allowCloudTransmission is set, so it is off",
            "Set both, or neither.",
        )
    };
    let route = match crate::model::consent::check(
        config,
        names,
        crate::model::consent::Recipient::Provider,
    )
    .map(|consent| consent.route())
    {
        Ok(route) => route,
        Err(Closed::RepositoryPolicyDenied) => {
            return Check::pass(IDS[0], "off for this repository");
        }
        Err(Closed::ModeDisabled) if !config.llm.allow_cloud_transmission => {
            return Check::pass(IDS[0], "off");
        }
        Err(_) => return half_set(),
    };
    let works = providers::check(route, &config.llm)
        .await
        .map_err(Error::from);
    verdict(
        IDS[0],
        &works,
        &format!(
            "on: review text goes to {}",
            providers::recipient(route, &config.llm)
        ),
    )
}

async fn classifier(config: &Config, names: &[RepoName]) -> Check {
    let (settings, policy) = (
        &config.merge_classifier,
        config.policy(names, |policy| policy.allow_cloud_merge_classification),
    );
    match (
        settings.mode == ClassifierMode::Jev,
        policy.unwrap_or(settings.allow_cloud_transmission),
    ) {
        (true, true) if jev::key().await.is_some() => {
            Check::pass(IDS[1], "on: candidate rules go to TypeSafe")
        }
        (true, true) => Check::fail(
            IDS[1],
            "Jev is on, and there is no key",
            "Set TYPESAFE_API_KEY where the daemon starts, or use the macOS keychain.",
        ),
        (false, false) => Check::pass(IDS[1], "off"),
        (true, false) if policy.is_some() => Check::pass(IDS[1], "off for this repository"),
        _ => Check::warn(
            IDS[1],
            "only one of its mode and its consent is set, so it is off",
            "Set both, or neither.",
        ),
    }
}

fn auto_activation(config: &Config, state: &State, pilot: &Pilot) -> Check {
    let trusts_nobody =
        config.trust.trusted_logins.is_empty() && config.trust.trusted_actor_ids.is_empty();
    let missing = [
        trusts_nobody.then(|| "no reviewer is trusted".to_owned()),
        quality::shortfall(state, config).map(str::to_owned),
        pilot.shortfall(),
    ];
    match missing.into_iter().flatten().collect::<Vec<_>>() {
        _ if !config.trust.auto_activate_trusted_human => Check::pass(IDS[3], "off"),
        missing if missing.is_empty() => Check::pass(
            IDS[3],
            "on: rules from trusted maintainers start active, except `must` rules",
        ),
        missing => Check::warn(
            IDS[3],
            format!("asked for but not in force: {}", missing.join("; ")),
            "Until then, new rules wait in `repo-knowledge review`.",
        ),
    }
}

fn host_assisted(config: &Config) -> Check {
    let (id, host) = (IDS[2], &config.host_assisted_distillation);
    match (host.enabled, host.allow_review_content_transmission) {
        (true, true) => Check::pass(id, "on: agents may be handed review text"),
        (false, false) => Check::pass(id, "off"),
        _ => Check::warn(
            id,
            "only one of its two flags is set, so it is off",
            "Set both `enabled` and `allowReviewContentTransmission`, or neither.",
        ),
    }
}
