//! Checking a change against the rules, for a person or for an agent that is about to stop.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Delivery, Done, Problem, call};
use crate::{
    Error, RepoName, Time,
    bounded::Count,
    diff::Diff,
    ids::KnowledgeId,
    vocabulary::{Agent, Severity, words},
};

call!(CheckChange => CheckedChange, "ctl/check", repeatable: false);
call!(BriefChange => Briefing, "ctl/brief", repeatable: true);
call!(ReviewChange => Briefing, "agent/check_change", repeatable: true);
call!(NoteStep => Done, "hook/step", repeatable: false);
call!(CheckTurn => Delivery, "hook/stop", repeatable: false);

/// The first line of what [`CheckTurn`] tells an agent.
pub const TURN_REPORT_HEADING: &str = "Lines added in this turn look like code that reviewers of \
    this repository have asked to change (from repo-knowledge):";

/// Whether a prompt is our own report, which some clients send to the model as the user's words.
/// It calls for no rules. The client may have wrapped it, or joined it with what other hooks said.
pub fn is_turn_report(prompt: &str) -> bool {
    prompt.contains(TURN_REPORT_HEADING)
}

/// Something has happened in a conversation. Its steps tell which lines are its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NoteStep {
    /// A subagent's steps count as those of its parent.
    pub conversation: String,
    pub step: Step,
    /// The folders in which it may change files.
    pub folders: Vec<PathBuf>,
    /// Whether a [`CheckTurn`] will follow. Otherwise the step matters only to other conversations.
    pub will_be_checked: bool,
    /// The daemon answers by then, even if it is still reading a checkout.
    pub deadline: Time,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Prompt,
    Tool {
        /// Whether the tool has run. Otherwise it is about to.
        is_done: bool,
        script: Script,
        /// What the tool says that it writes, with absolute paths.
        edits: Diff,
    },
    /// Anything else, which only shows that the last tool has ended.
    Other,
}

/// What a tool's shell command may do to files. Of several commands, the last of these counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Script {
    /// There is none, or it only reads.
    #[default]
    WritesNothing,
    MayWrite,
    /// It applies a patch or a stash, which may be anybody's.
    Applies,
}

/// The agent is about to stop. The steps up to here are checked, and are then forgotten.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckTurn {
    pub agent: Agent,
    pub conversation: String,
    /// The hook will have given up by then.
    pub deadline: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckChange {
    pub change: LocalChange,
    /// Whether the provider is to review the change too.
    pub asks_model: bool,
    /// The paths and line numbers whose findings are wrong.
    #[serde(default)]
    pub dismiss: Vec<(String, u32)>,
}

/// The text from which any model can review a change.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BriefChange(pub LocalChange);

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewChange {
    /// A revision or range; default: all since the branch left the default branch, committed or not.
    pub base: Option<String>,
    /// Review this pull request instead.
    pub pr_number: Option<Count>,
    pub part: Option<Count>,
    /// Lower it if results arrive cut short.
    pub max_characters: Option<Count>,
}

/// One part of a review's text. There are none if there is nothing to review.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Briefing {
    pub part: usize,
    pub parts: usize,
    pub instructions: String,
    pub data: String,
    /// What no part holds, as far as it could hide a finding.
    pub not_reviewed: Vec<Problem>,
}

/// A change, which is looked for in the checkout that the call's target lies in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LocalChange {
    pub which: ChangeToCheck,
    /// The caller's `GIT_INDEX_FILE`. It is how git shows a hook what `git commit -a` will commit.
    /// If it is relative, git means it from the checkout's root, wherever the hook has gone since.
    pub index_file: Option<PathBuf>,
    /// The absolute paths of files and folders. If there are any, the rest of the change is left out.
    #[serde(default)]
    pub files: Vec<PathBuf>,
}

impl From<ChangeToCheck> for LocalChange {
    fn from(which: ChangeToCheck) -> Self {
        Self {
            which,
            index_file: None,
            files: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeToCheck {
    /// The working tree against `HEAD`, with new files.
    Uncommitted,
    Staged,
    /// All since the branch left a revision, committed or not, or a range such as `main...HEAD`.
    Since(String),
    /// The same since the default branch.
    Branch,
    PullRequest(u32),
    /// A unified diff.
    Text(String),
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckedChange {
    /// A check against a folder of rules has none.
    pub repo: Option<RepoName>,
    /// By path and line.
    pub findings: Vec<LineFinding>,
    /// How many more findings there are than the list holds.
    pub omitted_finding_count: usize,
    /// The likeliest of the rules that have no trigger, best first.
    pub also_consider: Vec<CheckedRule>,
    pub changed_file_count: usize,
    /// Only the files that a rule covers are read, and so counted here.
    pub added_line_count: usize,
    /// The files that were to be checked and could not be read.
    pub unread_file_count: usize,
    /// Those, and the binary and generated files that were to be checked.
    pub skipped_files: Vec<String>,
    /// Whatever may hide a finding: an unread file, an unreadable rule file, a faulty glob or trigger.
    pub problems: Vec<Problem>,
    pub active_rule_count: usize,
    /// The rules for these files whose triggers were not tried, because they were mostly dismissed.
    pub muted_rules: Vec<KnowledgeId>,
    /// The files of the committed rules whose scope covers no file of the checkout.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules_without_files: Vec<String>,
    /// Present if the call asked for a model's judgement.
    pub model: Option<ModelCheck>,
}

impl CheckedChange {
    /// Whether all that was asked for has been looked at, so that no findings mean a clean change.
    pub fn is_complete(&self) -> bool {
        let is_judged = |model: &ModelCheck| {
            model.error.is_none()
                && model.withheld_files.is_empty()
                && model.oversized_files.is_empty()
        };
        self.problems.is_empty() && self.model.as_ref().is_none_or(is_judged)
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckedRule {
    pub rule_id: KnowledgeId,
    pub rule: String,
    pub severity: Severity,
    /// Where a reviewer last asked for it.
    pub url: Option<String>,
}

words!(FoundBy in "snake_case" { Trigger, Model });

words!(Confidence in "snake_case" { High, Medium, Low });

/// A line that reviewers may ask to change.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LineFinding {
    #[serde(flatten)]
    pub rule: Option<CheckedRule>,
    /// From the root of the checkout.
    pub path: String,
    pub line: u32,
    /// The start of the line, without its indentation.
    pub text: String,
    pub found_by: FoundBy,
    /// What to change, if a model named this line.
    pub reason: Option<String>,
    pub confidence: Option<Confidence>,
}

impl LineFinding {
    /// A model's finding for no rule is the least severe.
    pub fn severity(&self) -> Severity {
        self.rule
            .as_ref()
            .map_or(Severity::Consider, |rule| rule.severity)
    }

    /// Findings are listed by this: the strongest rule first, and those without one last.
    pub fn group(&self) -> (bool, Option<(Severity, &KnowledgeId)>) {
        let rule = self
            .rule
            .as_ref()
            .map(|rule| (rule.severity, &rule.rule_id));
        (rule.is_none(), rule)
    }
}

/// How the question to the model went.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ModelCheck {
    pub recipient: String,
    /// If this is empty, no call was made.
    pub judged_files: Vec<String>,
    /// Files that were not sent, because they hold something like a credential.
    pub withheld_files: Vec<String>,
    /// Files that were not sent, because the change is too large.
    pub oversized_files: Vec<String>,
    /// Entries of the answer that were malformed, or named no line that was sent.
    pub discarded_count: usize,
    /// Why there is no judgement. The triggers' findings stand all the same.
    pub error: Option<Error>,
}
