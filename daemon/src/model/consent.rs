//! The one check of whether review text, or the user's own change, may go to a model.
//!
//! Its result is a [`Consent`], which nothing else can make and which every function that sends
//! requires.

use proto::{
    RepoName,
    calls::{Closed, Route},
    vocabulary::LlmMode,
};

use super::config::{ClassifierMode, Config};

/// Who would get the text. Each has switches of its own in `config.json`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recipient {
    /// The model that the daemon calls: a provider's CLI, or a local server.
    Provider,
    /// The same model, when it is to judge the user's change. It needs one more switch.
    Judge,
    /// The classifier for merge decisions.
    Jev,
    /// The model of the connected agent.
    Agent,
}

/// Proof that the user allows one route for one repository.
#[derive(Debug, PartialEq, Eq)]
pub struct Consent {
    route: Route,
    may_leave_machine: bool,
}

impl Consent {
    pub fn route(&self) -> Route {
        self.route
    }

    /// False if only a model on this machine may read the text, so that a local server must not
    /// forward it.
    pub fn may_leave_machine(&self) -> bool {
        self.may_leave_machine
    }
}

/// Whether `recipient` may get the text of the repository that has had these `names`. With no
/// names, the global switches decide.
pub fn check(config: &Config, names: &[RepoName], recipient: Recipient) -> Result<Consent, Closed> {
    let (route, is_allowed, policy) = match recipient {
        Recipient::Provider => (
            provider_route(config.llm.mode),
            config.llm.allow_cloud_transmission,
            config.policy(names, |policy| policy.allow_cloud_transmission),
        ),
        Recipient::Judge => return check_judge(config, names),
        Recipient::Jev => (
            (config.merge_classifier.mode == ClassifierMode::Jev).then_some(Route::Jev),
            config.merge_classifier.allow_cloud_transmission,
            config.policy(names, |policy| policy.allow_cloud_merge_classification),
        ),
        Recipient::Agent => {
            let switches = &config.host_assisted_distillation;
            (
                switches.enabled.then_some(Route::HostAssisted),
                switches.allow_review_content_transmission,
                None,
            )
        }
    };
    let route = route.ok_or(Closed::ModeDisabled)?;
    let may_leave_machine = policy.unwrap_or(is_allowed);
    // Choosing a local model is the consent to use it, as long as it runs on this machine.
    if may_leave_machine || route == Route::Local {
        return Ok(Consent {
            route,
            may_leave_machine,
        });
    }
    Err(match policy {
        Some(_) => Closed::RepositoryPolicyDenied,
        None => Closed::CloudTransmissionDisabled,
    })
}

/// Consent to send reviews says nothing about code that may never have left the machine.
fn check_judge(config: &Config, names: &[RepoName]) -> Result<Consent, Closed> {
    let consent = check(config, names, Recipient::Provider)?;
    match config.policy(names, |policy| policy.allow_diff_transmission) {
        Some(false) => Err(Closed::RepositoryPolicyDenied),
        None if !config.check.allow_diff_transmission => Err(Closed::DiffTransmissionDisabled),
        Some(true) | None => Ok(consent),
    }
}

/// The route that a mode would use, whether or not the user has consented to it.
pub fn provider_route(mode: LlmMode) -> Option<Route> {
    match mode {
        LlmMode::Disabled => None,
        LlmMode::Anthropic => Some(Route::Claude),
        LlmMode::OpenAi => Some(Route::Codex),
        LlmMode::Xai => Some(Route::Grok),
        LlmMode::Local => Some(Route::Local),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Closed::*, Recipient::*, *};

    #[test]
    fn each_recipient_needs_all_of_its_own_switches() {
        let cloud = json!({"mode": "anthropic", "allowCloudTransmission": true});
        let jev = json!({"mode": "jev", "allowCloudTransmission": true});
        let policy = |key: &str, value: bool| json!({"Acme/App": {key: value}});
        let denied = policy("allowCloudTransmission", false);
        let agent = |enabled: bool, allowed: bool| json!({"hostAssistedDistillation": {"enabled": enabled, "allowReviewContentTransmission": allowed}});
        let diffs = json!({"allowDiffTransmission": true});
        let cases = [
            (json!({"llm": cloud}), Judge, Err(DiffTransmissionDisabled)),
            (
                json!({"llm": {"mode": "local"}}),
                Judge,
                Err(DiffTransmissionDisabled),
            ),
            (
                json!({"llm": cloud, "check": diffs}),
                Judge,
                Ok(Route::Claude),
            ),
            (json!({"check": diffs}), Judge, Err(ModeDisabled)),
            (
                json!({"llm": {"mode": "openai"}, "check": diffs}),
                Judge,
                Err(CloudTransmissionDisabled),
            ),
            (
                json!({"llm": cloud, "check": diffs, "repoPolicies": denied}),
                Judge,
                Err(RepositoryPolicyDenied),
            ),
            (
                json!({"llm": cloud, "check": diffs, "repoPolicies": policy("allowDiffTransmission", false)}),
                Judge,
                Err(RepositoryPolicyDenied),
            ),
            (
                json!({"llm": cloud, "repoPolicies": policy("allowDiffTransmission", true)}),
                Judge,
                Ok(Route::Claude),
            ),
            (json!({}), Provider, Err(ModeDisabled)),
            (json!({"llm": cloud}), Provider, Ok(Route::Claude)),
            (json!({"llm": cloud}), Jev, Err(ModeDisabled)),
            (json!({"llm": cloud}), Agent, Err(ModeDisabled)),
            (
                json!({"llm": {"mode": "openai"}}),
                Provider,
                Err(CloudTransmissionDisabled),
            ),
            (
                json!({"llm": cloud, "repoPolicies": denied}),
                Provider,
                Err(RepositoryPolicyDenied),
            ),
            (
                json!({"llm": {"mode": "xai"}, "repoPolicies": policy("allowCloudTransmission", true)}),
                Provider,
                Ok(Route::Grok),
            ),
            (
                json!({"llm": {"mode": "local"}, "repoPolicies": denied}),
                Provider,
                Ok(Route::Local),
            ),
            (json!({"mergeClassifier": jev}), Jev, Ok(Route::Jev)),
            (
                json!({"mergeClassifier": {"mode": "jev"}}),
                Jev,
                Err(CloudTransmissionDisabled),
            ),
            (
                json!({"mergeClassifier": jev, "repoPolicies": policy("allowCloudMergeClassification", false)}),
                Jev,
                Err(RepositoryPolicyDenied),
            ),
            (agent(true, true), Agent, Ok(Route::HostAssisted)),
            (agent(true, false), Agent, Err(CloudTransmissionDisabled)),
            (agent(false, true), Agent, Err(ModeDisabled)),
        ];
        for (settings, recipient, expected) in cases {
            let config: Config = serde_json::from_value(settings.clone()).unwrap();
            let outcome = check(&config, &["acme/app".parse().unwrap()], recipient);
            assert_eq!(
                outcome.map(|consent| consent.route()),
                expected,
                "{settings}"
            );
        }
    }
}
