//! The one check of whether review text, or the user's own change, may go to a model.
//!
//! Its result is a [`Consent`], which nothing else can make and which every function that sends
//! requires.

use proto::{
    RepoName,
    calls::{Closed, Route, SetupAnswers},
    vocabulary::LlmMode,
};

use super::config::{ClassifierMode, Config, LoopbackUrl, Permission, RepoPolicy};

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
    let agent = &config.host_assisted_distillation;
    let (route, permission, is_allowed_globally) = match recipient {
        Recipient::Judge => return check_judge(config, names),
        Recipient::Provider => (
            provider_route(config.llm.mode),
            Permission::AllowCloudTransmission,
            config.llm.allow_cloud_transmission,
        ),
        Recipient::Jev => (
            (config.merge_classifier.mode == ClassifierMode::Jev).then_some(Route::Jev),
            Permission::AllowCloudMergeClassification,
            config.merge_classifier.allow_cloud_transmission,
        ),
        Recipient::Agent => (
            agent.enabled.then_some(Route::HostAssisted),
            Permission::AllowReviewContentTransmission,
            agent.allow_review_content_transmission,
        ),
    };
    let route = route.ok_or(Closed::ModeDisabled)?;
    let policy = config.policy(names);
    if recipient == Recipient::Provider && policy.get(&Permission::AllowProvider) == Some(&false) {
        return Err(Closed::RepositoryPolicyDenied);
    }

    let own_answer = if is_denied(&policy) {
        Some(false)
    } else {
        policy.get(&permission).copied()
    };
    let may_leave_machine = own_answer.unwrap_or(is_allowed_globally);
    // Choosing a local model is the consent to use it, as long as it runs on this machine.
    if may_leave_machine || route == Route::Local {
        return Ok(Consent {
            route,
            may_leave_machine,
        });
    }
    Err(match own_answer {
        Some(_) => Closed::RepositoryPolicyDenied,
        None => Closed::CloudTransmissionDisabled,
    })
}

/// Consent to send reviews says nothing about code that may never have left the machine.
fn check_judge(config: &Config, names: &[RepoName]) -> Result<Consent, Closed> {
    let consent = check(config, names, Recipient::Provider)?;
    match config.policy(names).get(&Permission::AllowDiffTransmission) {
        Some(false) => Err(Closed::RepositoryPolicyDenied),
        None if !config.check.allow_diff_transmission => Err(Closed::DiffTransmissionDisabled),
        Some(true) | None => Ok(consent),
    }
}

/// Whether the policy closes every route that leaves the machine.
pub fn is_denied(policy: &RepoPolicy) -> bool {
    policy.get(&Permission::AllowCloudTransmission) == Some(&false)
}

/// Whether the agent gets the commented code together with the comments.
pub fn includes_hunks(config: &Config, names: &[RepoName]) -> bool {
    let own_answer = config.policy(names).remove(&Permission::IncludeDiffHunk);
    own_answer.unwrap_or(config.host_assisted_distillation.include_diff_hunk)
}

/// Whether the user has chosen the repository, by following it or by giving it a Yes of its own. A
/// global consent covers any other only when somebody asks for a call.
pub fn is_chosen(config: &Config, names: &[RepoName]) -> bool {
    config.follows(names)
        || config
            .policy(names)
            .get(&Permission::AllowCloudTransmission)
            == Some(&true)
}

/// The answers that setup starts from, which are No for a repository that is new to it.
pub fn answers(config: &Config, names: &[RepoName]) -> SetupAnswers {
    let is_chosen = is_chosen(config, names);
    let allows = |recipient| is_chosen && check(config, names, recipient).is_ok();
    SetupAnswers {
        provider: allows(Recipient::Provider),
        mode: config.llm.mode,
        model: config.llm.model.as_deref().map(str::to_owned),
        base_url: config.llm.base_url.0.clone(),
        jev: allows(Recipient::Jev),
        host_assisted: allows(Recipient::Agent),
        include_diff_hunk: Some(is_chosen && includes_hunks(config, names)),
    }
}

/// The policy under which a repository gets exactly what the `answers` say. It spells out a No only
/// where something would otherwise be sent, or was.
pub fn policy_for(config: &Config, names: &[RepoName], answers: &SetupAnswers) -> RepoPolicy {
    let mut policy = config.policy(names);
    let is_on_globally = |recipient| check(config, &[], recipient).is_ok();
    let could_leave = [Recipient::Provider, Recipient::Jev, Recipient::Agent]
        .into_iter()
        .any(|recipient| check(config, names, recipient).is_ok_and(|it| it.may_leave_machine));
    let wants_cloud = answers.provider && answers.mode != LlmMode::Local;
    let may_leave = wants_cloud || answers.jev || answers.host_assisted;
    let denies = !may_leave && (could_leave || is_denied(&policy));
    let needs_no = |recipient| is_on_globally(recipient) && !denies;
    let is_local = config.llm.mode == LlmMode::Local;

    for (permission, is_yes, is_no) in [
        (Permission::AllowCloudTransmission, wants_cloud, denies),
        (
            Permission::AllowProvider,
            false,
            !answers.provider && (is_local || needs_no(Recipient::Provider)),
        ),
        (
            Permission::AllowCloudMergeClassification,
            answers.jev,
            needs_no(Recipient::Jev),
        ),
        (
            Permission::AllowReviewContentTransmission,
            answers.host_assisted,
            needs_no(Recipient::Agent),
        ),
    ] {
        if is_yes || is_no {
            policy.insert(permission, is_yes);
        } else {
            policy.remove(&permission);
        }
    }
    if answers.host_assisted
        && let Some(is_included) = answers.include_diff_hunk
    {
        policy.insert(Permission::IncludeDiffHunk, is_included);
    }
    policy
}

/// The configuration with the routes that the `answers` need switched on. That gives no other
/// repository a consent: a global one that lay idle beside a route that was off goes.
pub fn with_routes_for(config: &Config, answers: &SetupAnswers) -> Config {
    let mut changed = config.clone();
    let has_global_consent = |recipient| check(config, &[], recipient).is_ok();
    if answers.provider {
        changed.llm.mode = answers.mode;
        changed.llm.model = answers
            .model
            .as_deref()
            .and_then(|model| model.parse().ok());
        changed.llm.base_url = LoopbackUrl(answers.base_url.clone());
        let was_cloud = !matches!(config.llm.mode, LlmMode::Disabled | LlmMode::Local);
        changed.llm.allow_cloud_transmission &= was_cloud || answers.mode == config.llm.mode;
    }
    if answers.jev {
        changed.merge_classifier.mode = ClassifierMode::Jev;
        changed.merge_classifier.allow_cloud_transmission = has_global_consent(Recipient::Jev);
    }
    if answers.host_assisted {
        let agent = &mut changed.host_assisted_distillation;
        agent.enabled = true;
        agent.allow_review_content_transmission = has_global_consent(Recipient::Agent);
    }
    changed
}

/// What is left of a policy when its consent is taken away.
pub fn refusals(mut policy: RepoPolicy) -> RepoPolicy {
    policy.retain(|_, is_given| !*is_given);
    policy
}

/// A repository's policy once the configuration of a `backup` has replaced the `present` one. A
/// Yes in the backup may have been withdrawn since, so it does not count.
pub fn restored_policy(present: &Config, backup: &Config, names: &[RepoName]) -> RepoPolicy {
    let mut policy = present.policy(names);
    if policy.is_empty() {
        policy = refusals(backup.policy(names));
    }
    // To follow it again would bring it back under the global consent.
    let is_covered =
        check(present, names, Recipient::Provider).is_ok_and(|it| it.may_leave_machine);
    if is_covered && backup.follows(names) && !is_chosen(present, names) {
        policy.insert(Permission::AllowCloudTransmission, false);
    }
    policy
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
            (
                json!({"hostAssistedDistillation": {"enabled": true}, "repoPolicies": policy("allowReviewContentTransmission", true)}),
                Agent,
                Ok(Route::HostAssisted),
            ),
            (
                json!({"llm": {"mode": "local"}, "repoPolicies": policy("allowProvider", false)}),
                Provider,
                Err(RepositoryPolicyDenied),
            ),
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

    fn all_on(mode: &str, policy: serde_json::Value) -> Config {
        let settings = json!({
            "llm": {"mode": mode, "allowCloudTransmission": true},
            "mergeClassifier": {"mode": "jev", "allowCloudTransmission": true},
            "hostAssistedDistillation": {"enabled": true, "allowReviewContentTransmission": true},
            "check": {"allowDiffTransmission": true},
            "repoPolicies": {"acme/app": policy},
        });
        serde_json::from_value(settings).unwrap()
    }

    #[test]
    fn a_denial_beats_every_other_yes() {
        let policy = json!({
            "allowCloudTransmission": false, "allowCloudMergeClassification": true,
            "allowDiffTransmission": true, "allowReviewContentTransmission": true,
        });
        let names = ["acme/app".parse().unwrap()];
        let cloud = all_on("anthropic", policy.clone());
        for recipient in [Provider, Judge, Jev, Agent] {
            assert_eq!(
                check(&cloud, &names, recipient),
                Err(RepositoryPolicyDenied)
            );
        }
        let local = check(&all_on("local", policy), &names, Provider).unwrap();
        assert!(!local.may_leave_machine());
    }

    #[test]
    fn any_answers_hold_whatever_the_global_switches_and_the_earlier_policy_say() {
        let names = ["acme/app".parse().unwrap()];
        let earlier = [
            json!({}),
            json!({"allowCloudTransmission": true}),
            json!({"allowCloudTransmission": false}),
        ];
        for (mode, policy) in ["anthropic", "local"]
            .into_iter()
            .flat_map(|mode| earlier.clone().map(|it| (mode, it)))
        {
            for bits in 0..16 {
                let mut config = all_on(mode, policy.clone());
                let is_global = bits & 8 != 0;
                config.llm.allow_cloud_transmission = is_global;
                config.merge_classifier.allow_cloud_transmission = is_global;
                config
                    .host_assisted_distillation
                    .allow_review_content_transmission = is_global;
                let wanted = SetupAnswers {
                    provider: bits & 1 != 0,
                    jev: bits & 2 != 0,
                    host_assisted: bits & 4 != 0,
                    ..answers(&config, &names)
                };
                config.repo_policies[0].1 = policy_for(&config, &names, &wanted);
                assert_eq!(
                    [Provider, Jev, Agent]
                        .map(|recipient| check(&config, &names, recipient).is_ok()),
                    [wanted.provider, wanted.jev, wanted.host_assisted],
                    "{mode} {policy} {bits:04b}"
                );
            }
        }
    }

    #[test]
    fn a_global_consent_does_not_choose_a_repository() {
        let mut config = all_on("anthropic", json!({}));
        let names = ["acme/app".parse().unwrap()];
        let new = answers(&config, &names);
        assert!(!is_chosen(&config, &names) && !new.provider && !new.jev && !new.host_assisted);
        config.repos = names.to_vec();
        let followed = answers(&config, &names);
        assert!(is_chosen(&config, &names) && followed.provider && followed.host_assisted);
    }
}
