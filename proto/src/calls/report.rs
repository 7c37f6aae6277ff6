//! What the rules would have saved reviewers, and what they have done since their approval.
//! docs/report.md has the method.

use serde::{Deserialize, Serialize};

use super::call;
use crate::{RepoName, Time, ids::KnowledgeId};

call!(GetReport => ImpactReport, "ctl/report", repeatable: true);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GetReport {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ImpactReport {
    pub repo: RepoName,
    pub replay: Replay,
    /// The first items of the inbox that would become new rules, in its order.
    pub inbox: InboxReplay,
    /// The active rules, with those that were repeated most after their approval first.
    pub rules: Vec<RuleReport>,
    #[serde(default)]
    pub findings: Fates,
    /// The sum over the rules for which it is not too early, if there are any.
    pub overall: Option<Overall>,
    /// With fewer reviewed pull requests than this, a period has no rate.
    pub min_pull_requests: u32,
    pub advice: Vec<Advice>,
    /// Whether a checkout could be searched for the names that the rules use.
    pub is_checkout_searched: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Replay {
    #[serde(flatten)]
    pub total: ReplayCounts,
    /// How many of the repeats were found by shared words alone. A model grouped the others.
    pub repeats_by_wording: u32,
    pub pull_requests_with_repeats: u32,
    /// How many rules the hook would have given on average, when the right one was among them.
    pub rules_per_delivery: Option<u32>,
    /// Every month from the first thread to the last.
    pub months: Vec<Month>,
}

/// `threads`, `repeats`, `had_rule` and `delivered` each count a part of the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplayCounts {
    /// The pull requests whose review began in the period.
    pub pull_requests: u32,
    pub threads: u32,
    /// The threads that asked for what another pull request had been asked before.
    pub repeats: u32,
    /// The repeats of what two other pull requests had been asked, which makes it a rule.
    pub had_rule: u32,
    /// Those for whose file the hook would have given that rule.
    pub delivered: u32,
    /// The threads that a model has yet to read. More repeats may be among them.
    pub unread_threads: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Month {
    /// `YYYY-MM`, in UTC.
    pub month: String,
    #[serde(flatten)]
    pub counts: ReplayCounts,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InboxReplay {
    /// A thread that repeats several of the items counts once.
    pub repeats: u32,
    pub items: Vec<RepeatedItem>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RepeatedItem {
    /// The id of a rule or a suggestion.
    pub id: String,
    pub text: String,
    pub repeats: u32,
}

/// What became of the lines that checks have named in work in hand.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Fates {
    pub mended: usize,
    pub dismissed: usize,
    pub left: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RuleReport {
    pub id: KnowledgeId,
    pub rule: String,
    pub active_since: Time,
    /// How often a hook gave it to an agent.
    pub deliveries: u64,
    pub lines_caught: u64,
    pub before: Period,
    pub after: Period,
    pub is_too_early: bool,
}

/// How often one rule was asked for again, before or after its approval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub pull_requests: u32,
    /// A pull request counts once, however many of its threads ask.
    pub repeats: u32,
    /// There is none for too few pull requests.
    pub repeats_per_100: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Overall {
    /// How many rules have a rate both before and after their approval.
    pub rules: u32,
    pub before_per_100: f64,
    pub after_per_100: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Advice {
    pub id: KnowledgeId,
    pub rule: String,
    #[serde(flatten)]
    pub symptom: Symptom,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Symptom {
    StillRepeated {
        repeats: u32,
    },
    /// The default branch had these identifiers, and no longer has.
    NamesGone {
        names: Vec<String>,
    },
    NeverDelivered,
}
