//! Changing `config.json` in place, keeping the user's order, layout and comments.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstRootNode},
};
use proto::{Error, RepoName, Result, vocabulary::LlmMode};
use rk_core::model::{
    config::{ClassifierMode, Config, Permission, RepoPolicy},
    consent,
};
use serde_json::Value;
use strum::VariantArray;

pub struct ConfigEditor(CstRootNode);

impl ConfigEditor {
    pub fn new(text: &str) -> Result<Self> {
        CstRootNode::parse(text, &ParseOptions::default())
            .map(Self)
            .map_err(Error::internal)
    }

    pub fn into_text(self) -> String {
        self.0.to_string()
    }

    /// Sets the value at a path of keys, making the objects on the way.
    pub fn set(&self, parents: &[&str], key: &str, value: impl Into<CstInputValue>) {
        let mut object = self.0.object_value_or_set();
        for parent in parents {
            object = object.object_value_or_set(parent);
        }
        if let Some(property) = object.get(key) {
            property.set_value(value.into());
        } else {
            object.append(key, value.into());
        }
    }

    /// Removes the key at a path of keys, if it is there.
    pub fn remove(&self, parents: &[&str], key: &str) {
        let mut object = self.0.object_value();
        for parent in parents {
            object = object.and_then(|object| object.object_value(parent));
        }
        if let Some(property) = object.and_then(|object| object.get(key)) {
            property.remove();
        }
    }

    /// Makes `policy` the only one under any of a repository's `names`, the present one first.
    pub fn set_policy(&self, config: &Config, names: &[RepoName], policy: &RepoPolicy) {
        if config.policy(names) == *policy {
            return;
        }
        let policies = self
            .0
            .object_value_or_set()
            .object_value_or_set("repoPolicies");
        let mut entries = policies.properties();
        entries.retain(|entry| {
            let name = entry.name().and_then(|name| name.decoded_value().ok());
            name.and_then(|name| name.parse().ok())
                .is_some_and(|name| names.contains(&name))
        });
        // One entry is edited in place, so that its comments stay.
        let kept = if policy.is_empty() {
            None
        } else {
            entries.pop()
        };
        for entry in entries {
            entry.remove();
        }
        let spelling = kept.and_then(|entry| entry.name()?.decoded_value().ok());
        let Some(name) = spelling.or(names.first().map(RepoName::to_string)) else {
            return;
        };
        for permission in Permission::VARIANTS {
            match policy.get(permission) {
                Some(&is_given) => self.set(&["repoPolicies", &name], permission.into(), is_given),
                None => self.remove(&["repoPolicies", &name], permission.into()),
            }
        }
    }

    /// Sets each global switch that differs between the configurations `from` and `to`.
    pub fn set_switches(&self, from: &Config, to: &Config) {
        for ((section, key, before), (_, _, after)) in switches(from).into_iter().zip(switches(to))
        {
            match after {
                _ if after == before => {}
                Value::Bool(flag) => self.set(&[section], key, flag),
                Value::String(text) => self.set(&[section], key, text),
                _ => self.remove(&[section], key),
            }
        }
    }

    /// Gives this file, which holds the configuration of a `backup`, the `present` consent, with
    /// the limits on what is sent under it.
    pub fn carry_over_consent(&self, backup: &Config, present: &Config) {
        self.set_switches(backup, present);
        let excluded = &backup.ingest.exclude_authors | &present.ingest.exclude_authors;
        if excluded != backup.ingest.exclude_authors {
            self.set(&["ingest"], "excludeAuthors", Vec::from_iter(excluded));
        }
        if backup.ingest.include_outdated && !present.ingest.include_outdated {
            self.set(&["ingest"], "includeOutdated", false);
        }
        let limit = present.llm.daily_call_limit;
        if present.llm.mode != LlmMode::Disabled && limit < backup.llm.daily_call_limit {
            self.set(
                &["llm"],
                "dailyCallLimit",
                CstInputValue::Number(limit.to_string()),
            );
        }
        let policies = backup.repo_policies.iter().chain(&present.repo_policies);
        for name in policies
            .map(|(name, _)| name.clone())
            .chain(backup.followed_repos())
        {
            let names = [name];
            self.set_policy(
                backup,
                &names,
                &consent::restored_policy(present, backup, &names),
            );
        }
    }

    /// Stops following a repository.
    pub fn unfollow(&self, names: &[RepoName]) {
        let root = self.0.object_value_or_set();
        let is_named = |node: &CstNode| {
            let text = node
                .as_string_lit()
                .and_then(|literal| literal.decoded_value().ok());
            text.and_then(|text| text.parse().ok())
                .is_some_and(|name| names.contains(&name))
        };
        if let Some(repos) = root.array_value("repos") {
            for repo in repos.elements() {
                if is_named(&repo) {
                    repo.remove();
                }
            }
        }
        let mappings = root
            .object_value("workspaceMappings")
            .as_ref()
            .map(CstObject::properties)
            .unwrap_or_default();
        for property in mappings.into_iter().chain(root.get("defaultRepo")) {
            if property.value().as_ref().is_some_and(is_named) {
                property.remove();
            }
        }
    }
}

/// The global keys that say whether text is sent, and to whom.
fn switches(config: &Config) -> [(&'static str, &'static str, Value); 10] {
    let Config {
        llm,
        merge_classifier: jev,
        host_assisted_distillation: agent,
        check,
        ..
    } = config;

    let classifier = match jev.mode {
        ClassifierMode::Provider => "provider",
        ClassifierMode::Jev => "jev",
    };
    [
        ("llm", "mode", llm.mode.to_string().into()),
        ("llm", "model", llm.model.as_deref().into()),
        ("llm", "baseUrl", llm.base_url.0.as_str().into()),
        (
            "llm",
            "allowCloudTransmission",
            llm.allow_cloud_transmission.into(),
        ),
        ("mergeClassifier", "mode", classifier.into()),
        (
            "mergeClassifier",
            "allowCloudTransmission",
            jev.allow_cloud_transmission.into(),
        ),
        ("hostAssistedDistillation", "enabled", agent.enabled.into()),
        (
            "hostAssistedDistillation",
            "allowReviewContentTransmission",
            agent.allow_review_content_transmission.into(),
        ),
        (
            "hostAssistedDistillation",
            "includeDiffHunk",
            agent.include_diff_hunk.into(),
        ),
        (
            "check",
            "allowDiffTransmission",
            check.allow_diff_transmission.into(),
        ),
    ]
}
