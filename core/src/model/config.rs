//! `config.json` as types. Every key is optional, and an unknown one is an error.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::Duration,
};

use croner::Cron;
use proto::{
    RepoName,
    bounded::{Count, Fraction, Text},
    ids::Digest,
    vocabulary::Source,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_with::{Map, MapPreventDuplicates, Same, serde_as};

use crate::text::canonical;

#[serde_as]
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub default_repo: Option<RepoName>,
    pub repos: Vec<RepoName>,
    #[serde_as(as = "MapPreventDuplicates<Same, Same>")]
    pub workspace_mappings: BTreeMap<Workspace, RepoName>,
    pub llm: Llm,
    pub merge_classifier: MergeClassifier,
    /// A list, because two spellings of one repository may both have an entry.
    #[serde_as(as = "Map<Same, Same>")]
    pub repo_policies: Vec<(RepoName, RepoPolicy)>,
    pub host_assisted_distillation: HostAssisted,
    pub trust: TrustPolicy,
    pub ingest: Ingest,
    pub sync: Sync,
    pub check: Check,
    /// What repo-knowledge-mcp asked users to type in, and this program measures.
    trusted_human_auto_activation_eligibility: Option<IgnoredAny>,
}

impl Config {
    /// Every repository that the configuration names as one to follow.
    pub fn followed_repos(&self) -> Vec<RepoName> {
        let mut followed = Vec::new();
        for name in self
            .repos
            .iter()
            .chain(&self.default_repo)
            .chain(self.workspace_mappings.values())
        {
            if !followed.contains(name) {
                followed.push(name.clone());
            }
        }
        followed
    }

    pub fn follows(&self, names: &[RepoName]) -> bool {
        let followed = self.followed_repos();
        names.iter().any(|name| followed.contains(name))
    }

    /// What the policies for all of a repository's `names` say. A No under one name beats a Yes
    /// under another.
    pub fn policy(&self, names: &[RepoName]) -> RepoPolicy {
        let mut joined = RepoPolicy::new();
        for (name, policy) in &self.repo_policies {
            if names.contains(name) {
                for (&permission, &is_given) in policy {
                    *joined.entry(permission).or_insert(true) &= is_given;
                }
            }
        }
        joined
    }
}

/// An absolute path. The file may begin it with `~`, which `config_file` expands.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct Workspace(pub PathBuf);

impl TryFrom<PathBuf> for Workspace {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        if path.is_absolute() || path.starts_with("~") {
            return Ok(Self(path));
        }
        Err(format!("`{}` is not an absolute path", path.display()))
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Llm {
    pub mode: proto::vocabulary::LlmMode,
    pub allow_cloud_transmission: bool,
    pub model: Option<Text>,
    pub base_url: LoopbackUrl,
    pub daily_call_limit: u32,
    /// The context of a local model, which batches are sized to.
    pub context_tokens: Count,
}

impl Default for Llm {
    fn default() -> Self {
        Self {
            mode: proto::vocabulary::LlmMode::Disabled,
            allow_cloud_transmission: false,
            model: None,
            base_url: LoopbackUrl("http://127.0.0.1:11434/v1".to_owned()),
            daily_call_limit: 50,
            context_tokens: Count::clamped(16_000),
        }
    }
}

/// An HTTP address on this machine, so that `local` cannot be pointed at a cloud by mistake.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct LoopbackUrl(pub String);

impl TryFrom<String> for LoopbackUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let refusal = || {
            format!(
                "`{text}` is not an http:// address on this machine, like http://127.0.0.1:11434/v1"
            )
        };
        let url: http::Uri = text.trim().parse().map_err(|_| refusal())?;
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback = host == "localhost"
            || host
                .parse()
                .is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        if url.scheme_str() != Some("http") || !is_loopback {
            return Err(refusal());
        }
        let base = text.trim().trim_end_matches('/');
        Ok(Self(if url.path() == "/" {
            format!("{base}/v1")
        } else {
            base.to_owned()
        }))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassifierMode {
    #[default]
    Provider,
    Jev,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MergeClassifier {
    pub mode: ClassifierMode,
    pub allow_cloud_transmission: bool,
    pub minimum_same_confidence: Fraction,
    pub model: String,
}

impl Default for MergeClassifier {
    fn default() -> Self {
        Self {
            mode: ClassifierMode::Provider,
            allow_cloud_transmission: false,
            minimum_same_confidence: Fraction::clamped(0.9),
            model: "jev-latest".to_owned(),
        }
    }
}

/// One repository's own answers. Where it has none, the global switch decides.
pub type RepoPolicy = BTreeMap<Permission, bool>;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Permission {
    /// A Yes is for the cloud provider. A No is for every route that leaves the machine.
    AllowCloudTransmission,
    /// A No keeps the reviews from the provider alone, even from a local one.
    AllowProvider,
    AllowCloudMergeClassification,
    AllowDiffTransmission,
    AllowReviewContentTransmission,
    IncludeDiffHunk,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct HostAssisted {
    pub enabled: bool,
    pub allow_review_content_transmission: bool,
    pub include_diff_hunk: bool,
    pub max_characters_per_job: Count<1_000_000>,
}

impl Default for HostAssisted {
    fn default() -> Self {
        Self {
            enabled: false,
            allow_review_content_transmission: false,
            include_diff_hunk: false,
            max_characters_per_job: Count::clamped(30_000),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outsiders {
    #[default]
    RawOnly,
    Proposed,
}

#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TrustPolicy {
    pub trusted_actor_ids: BTreeSet<String>,
    pub trusted_logins: BTreeSet<String>,
    #[serde_as(as = "MapPreventDuplicates<Same, Same>")]
    pub ai_reviewers: BTreeMap<String, Source>,
    #[serde_as(as = "MapPreventDuplicates<Same, Same>")]
    pub source_aliases: BTreeMap<String, Source>,
    pub external_contributors: Outsiders,
    pub auto_activate_trusted_human: bool,
}

impl TrustPolicy {
    /// As recorded in a distilled rule's `origin`.
    pub fn digest(&self) -> Digest {
        canonical::digest(self)
    }

    /// Only of what changes a model's input, so that switching auto-activation on outdates nothing.
    pub fn labelling_digest(&self) -> Digest {
        Self {
            auto_activate_trusted_human: false,
            ..self.clone()
        }
        .digest()
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Ingest {
    pub exclude_authors: BTreeSet<String>,
    pub include_outdated: bool,
}

impl Default for Ingest {
    fn default() -> Self {
        Self {
            exclude_authors: BTreeSet::new(),
            include_outdated: true,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Sync {
    interval_minutes: u32,
    schedule: Option<CronExpression>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct CronExpression(Cron);

impl TryFrom<String> for CronExpression {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|error| {
            format!("`{text}` is not a cron expression such as `0 9-18 * * 1-5`: {error}")
        })
    }
}

/// When the daemon syncs by itself.
#[derive(Debug, Clone, Copy)]
pub enum Schedule<'a> {
    Every(Duration),
    Cron(&'a Cron),
}

impl Default for Sync {
    fn default() -> Self {
        Self {
            interval_minutes: 15,
            schedule: None,
        }
    }
}

impl Sync {
    /// `None` when scheduled sync is off.
    pub fn schedule(&self) -> Option<Schedule<'_>> {
        match (&self.schedule, self.interval_minutes) {
            (Some(CronExpression(cron)), _) => Some(Schedule::Cron(cron)),
            (None, 0) => None,
            (None, minutes) => Some(Schedule::Every(Duration::from_mins(minutes.into()))),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Check {
    /// Whether an agent's turn is checked before the agent stops.
    pub before_stop: bool,
    /// Whether `check --model` may send the user's change to the provider.
    pub allow_diff_transmission: bool,
}

impl Default for Check {
    fn default() -> Self {
        Self {
            before_stop: true,
            allow_diff_transmission: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_trust_policy_has_the_digest_that_old_rules_record() {
        let expected = "sha256:2b77eba04870339481fcc03aa4315c5c687c23521e026912cda12ecc0770a839";
        assert_eq!(TrustPolicy::default().digest().as_str(), expected);
    }

    #[test]
    fn a_denial_under_any_name_or_case_wins() {
        let text = r#"{"repoPolicies": {"Acme/Old": {"allowCloudTransmission": false},
                                        "acme/new": {"allowCloudTransmission": true}}}"#;
        let config = serde_json::from_str::<Config>(text).unwrap();
        let policy = |names: &[&str]| {
            let names: Vec<RepoName> = names.iter().map(|name| name.parse().unwrap()).collect();
            config
                .policy(&names)
                .get(&Permission::AllowCloudTransmission)
                .copied()
        };
        assert_eq!(policy(&["acme/new", "acme/old"]), Some(false));
        assert_eq!(policy(&["acme/new"]), Some(true));
        assert_eq!(policy(&["acme/other"]), None);
    }

    #[test]
    fn a_local_model_must_be_local() {
        let parse = |url: &str| LoopbackUrl::try_from(url.to_owned()).map(|url| url.0);
        assert_eq!(
            parse("http://localhost:8080/").unwrap(),
            "http://localhost:8080/v1"
        );
        assert_eq!(
            parse("http://[::1]:1/api/v1").unwrap(),
            "http://[::1]:1/api/v1"
        );
        for remote in [
            "http://example.com/v1",
            "http://127.0.0.1.example.com",
            "http://127.0.0.1@example.com/",
        ] {
            assert!(parse(remote).is_err(), "{remote}");
        }
    }
}
