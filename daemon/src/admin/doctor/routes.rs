//! Checks of the routes to a model: that consent is whole, and that what it switches on can work.

use proto::{
    Error, RepoName,
    calls::{Check, Closed},
};
use rk_core::model::{
    config::{Config, Permission},
    consent::{self, Recipient},
};

use super::verdict;
use crate::{
    adapters::{
        providers::{self, Readiness, jev},
        state::State,
    },
    learning::{activation::Pilot, quality},
};

const PROVIDER: &str = "config.provider_transmission";
const CLASSIFIER: &str = "config.merge_classifier_transmission";
const HOST_ASSISTED: &str = "config.host_assisted_transmission";
const AUTO_ACTIVATION: &str = "config.auto_activation";

pub const IDS: [&str; 4] = [PROVIDER, CLASSIFIER, HOST_ASSISTED, AUTO_ACTIVATION];

pub async fn checks(
    config: &Config,
    names: &[RepoName],
    state: &State,
    pilot: &Pilot,
) -> Vec<Check> {
    vec![
        provider(config, names).await,
        classifier(config, names).await,
        host_assisted(config, names),
        auto_activation(config, state, pilot),
    ]
}

async fn provider(config: &Config, names: &[RepoName]) -> Check {
    let consent = match consent::check(config, names, Recipient::Provider) {
        Ok(consent) => consent,
        Err(closed) => {
            let switches = "llm.mode and llm.allowCloudTransmission";
            return off(
                PROVIDER,
                config,
                closed,
                config.llm.allow_cloud_transmission,
                switches,
            );
        }
    };
    let recipient = providers::recipient(consent.route(), &config.llm);
    match providers::check(&consent, &config.llm).await {
        Ok(Readiness::Unlisted) => Check::warn(
            PROVIDER,
            format!("review text goes to {recipient}, which does not list that model"),
            "Load the model, or set llm.model to a name that the server lists.",
        ),
        works => verdict(
            PROVIDER,
            &works.map_err(Error::from),
            &format!("on: review text goes to {recipient}"),
        ),
    }
}

async fn classifier(config: &Config, names: &[RepoName]) -> Check {
    let own_answer = config
        .policy(names)
        .remove(&Permission::AllowCloudMergeClassification);
    let is_allowed = own_answer.unwrap_or(config.merge_classifier.allow_cloud_transmission);
    match consent::check(config, names, Recipient::Jev) {
        Ok(_) if jev::key().await.is_some() => {
            Check::pass(CLASSIFIER, "on: candidate rules go to TypeSafe")
        }
        Ok(_) => Check::fail(
            CLASSIFIER,
            "Jev is on, and there is no key",
            "Set TYPESAFE_API_KEY where the daemon starts, or use the macOS keychain.",
        ),
        Err(closed) => off(
            CLASSIFIER,
            config,
            closed,
            is_allowed,
            "its mode and its consent",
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
        _ if !config.trust.auto_activate_trusted_human => Check::pass(AUTO_ACTIVATION, "off"),
        missing if missing.is_empty() => Check::pass(
            AUTO_ACTIVATION,
            "on: rules from trusted maintainers start active, except `must` rules",
        ),
        missing => Check::warn(
            AUTO_ACTIVATION,
            format!("asked for but not in force: {}", missing.join("; ")),
            "Until then, new rules wait in `repo-knowledge review`.",
        ),
    }
}

fn host_assisted(config: &Config, names: &[RepoName]) -> Check {
    let is_allowed = config
        .host_assisted_distillation
        .allow_review_content_transmission;
    match consent::check(config, names, Recipient::Agent) {
        Ok(_) => Check::pass(HOST_ASSISTED, "on: agents may be handed review text"),
        Err(closed) => {
            let switches = "`enabled` and `allowReviewContentTransmission`";
            off(HOST_ASSISTED, config, closed, is_allowed, switches)
        }
    }
}

/// The check of a route that is closed, which may be because only one of its `switches` is set.
fn off(id: &str, config: &Config, closed: Closed, has_consent: bool, switches: &str) -> Check {
    match closed {
        Closed::ModeDisabled if !has_consent => Check::pass(id, "off"),
        // Where repositories have answers of their own, a global consent may well be missing.
        _ if closed != Closed::ModeDisabled && !config.repo_policies.is_empty() => {
            Check::pass(id, "off for this repository")
        }
        _ => Check::warn(
            id,
            format!("only one of {switches} is set, so it is off"),
            "Set both, or neither.",
        ),
    }
}
