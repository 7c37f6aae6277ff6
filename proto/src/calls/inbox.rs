//! What waits for a person, and their judgements, in the console and on the command line alike.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use super::{
    CheckedScope, CodeExample, Done, Frontmatter, HistoryEntry, ImportSource, Patch, Proposal,
    RuleDocument, StatedIn, ThreadView, call,
};
use crate::{
    RepoName, Time,
    bounded::Text,
    ids::{EvidenceId, Glob, Hex, KnowledgeId, ProposalId, ThreadId},
    vocabulary::{Category, Outcome, Severity, Status, Tally, words},
};

call!(GetInbox => Inbox, "ctl/inbox", repeatable: true);
call!(ShowItem => ItemView, "ctl/item", repeatable: true);
call!(TryRule => Trial, "console/try_rule", repeatable: true);
call!(AwaitChange => Version, "console/await_change", repeatable: true);
call!(Judge => Judged, "person/judge", repeatable: false);
call!(Undo => Done, "person/undo", repeatable: false);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SuggestionEvidence {
    pub pr_number: u32,
    pub thread_id: ThreadId,
    pub url: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GetInbox {
    /// Whether to list the settled rules too. No row then has its `evidence`, which is most of it.
    pub with_rules: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inbox {
    pub repo: RepoName,
    pub version: Version,
    /// The most urgent item comes first.
    pub waiting: Vec<Row>,
    /// The rules that are active, retired or rejected.
    pub settled: Vec<Row>,
}

/// The version differs after any change to what the console shows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub daemon: u32,
    pub changes: u64,
}

/// Answers when the store is no longer at this version, or after a while.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitChange(pub Version);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemKey {
    Rule(KnowledgeId),
    Revision(ProposalId),
    Suggestion(String),
    /// An active rule that may no longer be true.
    Recheck(KnowledgeId),
}

/// The id alone.
impl fmt::Display for ItemKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(id) | Self::Recheck(id) => id.fmt(f),
            Self::Revision(id) => id.fmt(f),
            Self::Suggestion(id) => id.fmt(f),
        }
    }
}

words!(Kind in "snake_case" { Candidate, Revision, Stale, Recheck, Suggestion, Active, Retired, Rejected });

// Why a candidate is to be judged by itself, and not on a page with others. The gravest comes first.
words!(Doubt in "snake_case" { Contradiction, DroppedCode, InstructionChanged, NoFiles, Must, ThinEvidence, OldEvidence });

impl Kind {
    pub fn is_waiting(self) -> bool {
        !matches!(self, Self::Active | Self::Retired | Self::Rejected)
    }
}

impl From<Status> for Kind {
    fn from(status: Status) -> Self {
        match status {
            Status::Proposed => Self::Candidate,
            Status::Active => Self::Active,
            Status::Stale => Self::Stale,
            Status::Deprecated => Self::Retired,
            Status::Rejected => Self::Rejected,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    pub key: ItemKey,
    /// The hash of all that a judgement rests on. A judgement with another stamp is refused.
    pub stamp: Hex,
    pub kind: Kind,
    /// The rule as it is, or as a suggestion would make it.
    pub current: RuleDraft,
    /// The two parts of its `detail`, if that ends in an example.
    pub reason_and_example: Option<(String, CodeExample)>,
    /// What approving would change in it.
    pub change: Option<Patch>,
    /// How much a suggestion reads like a rule.
    pub score: f64,
    /// The threads that ask for it: a rule's newest first, or the one that a suggestion quotes.
    pub evidence: Vec<SuggestionEvidence>,
    pub pull_requests: u32,
    /// When it was first and last asked for.
    pub asked: Option<RangeInclusive<Time>>,
    /// The files and folders where it was asked for, the most frequent first.
    pub asked_in: Vec<String>,
    /// How many pull requests were asked for it after it was approved.
    pub repeats: u32,
    /// The later wordings in which agents proposed it, when the user corrected them.
    #[serde(default)]
    pub asked_again: Vec<String>,
    /// Where the team's instruction files say this already.
    pub stated_in: Option<StatedIn>,
    pub imported_from: Option<ImportSource>,
    /// Only a candidate in an [`Inbox`] has any.
    pub doubts: Vec<Doubt>,
}

impl Row {
    /// Whether it needs a person's eye before the rest.
    pub fn is_doubtful(&self) -> bool {
        matches!(self.kind, Kind::Recheck | Kind::Revision) || !self.doubts.is_empty()
    }

    /// Whether it may be approved together with others.
    pub fn is_routine(&self) -> bool {
        self.kind == Kind::Candidate && self.doubts.is_empty()
    }

    /// The rule's `detail` without its example.
    pub fn reason(&self) -> &str {
        let parts = self.reason_and_example.as_ref();
        parts.map_or(&self.current.detail, |(reason, _)| reason)
    }

    /// The rule as approving would leave it.
    pub fn approved(&self) -> RuleDraft {
        let (rule, change) = (
            self.current.clone(),
            self.change.clone().unwrap_or_default(),
        );
        RuleDraft {
            rule: change.rule.unwrap_or(rule.rule),
            detail: change.detail.map_or(rule.detail, |text| text.to_string()),
            category: change.category.unwrap_or(rule.category),
            severity: change.severity.unwrap_or(rule.severity),
            scope: change.scope.unwrap_or(rule.scope),
            triggers: change.triggers.unwrap_or(rule.triggers),
            related_ids: rule.related_ids,
        }
    }

    pub fn seen(&self) -> Seen {
        Seen {
            key: self.key.clone(),
            stamp: self.stamp.clone(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ShowItem {
    pub key: ItemKey,
    /// Whether to hold the item against past reviews, the other rules and the checkout too, which
    /// gives `reach`, `relatives`, `coverage` and most `warnings`. The first such call takes longer.
    pub with_advice: bool,
}

/// What the author of a rule chooses.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RuleDraft {
    pub rule: Text,
    /// The rule's body, which may be empty.
    pub detail: String,
    pub category: Category,
    pub severity: Severity,
    pub scope: Vec<Glob>,
    pub triggers: Vec<String>,
    pub related_ids: Vec<KnowledgeId>,
}

/// An item of any kind, with all that a person needs to judge it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ItemView {
    pub repo: RepoName,
    pub row: Row,
    /// A suggestion has no file yet.
    pub document: Option<RuleDocument>,
    /// The code that the rule names, as far as the default branch has or had it.
    pub code: Vec<CodeCount>,
    /// This is measured with the scope and the triggers that approving would give.
    pub reach: Reach,
    pub warnings: Vec<String>,
    pub threads: Vec<ThreadView>,
    pub relatives: Vec<Relative>,
    /// This is absent without a mapped checkout.
    pub coverage: Option<Coverage>,
    pub outcomes: Tally<Outcome>,
    pub history: Vec<HistoryEntry>,
}

impl ItemView {
    /// The active rules that it contradicts.
    pub fn contradicted_rules(&self) -> impl Iterator<Item = &Relative> {
        self.relatives
            .iter()
            .filter(|other| other.contradicts && other.status == Status::Active)
    }
}

/// How often the default branch has a piece of code that a rule names.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CodeCount {
    pub code: String,
    /// When the rule was last asked for. The checkout may not have the files of that time.
    pub then: Option<u32>,
    pub now: u32,
    /// Stands in for `then`: whether the code was around the lines where the rule was asked for.
    pub was_reviewed: bool,
}

impl CodeCount {
    pub fn is_gone(&self) -> bool {
        self.now == 0 && self.then.map_or(self.was_reviewed, |then| then > 0)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Relative {
    pub id: KnowledgeId,
    pub rule: String,
    pub status: Status,
    pub contradicts: bool,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Coverage {
    pub matching: usize,
    pub files: usize,
}

/// Asks for the reach of a scope and triggers that are still being edited.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TryRule {
    /// The item whose threads count as the rule's own. A new rule has none.
    pub key: Option<ItemKey>,
    pub scope: Vec<Glob>,
    pub triggers: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trial {
    pub scope: CheckedScope,
    pub reach: Reach,
}

/// What a rule's scope and triggers would have done in the stored review history.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reach {
    /// This is absent unless a second pull request asked for the rule.
    pub repeats: Option<Repeats>,
    /// How many threads have a hunk in the scope: the rule's own, and all others.
    pub own_hunks: usize,
    pub other_hunks: usize,
    pub triggers: Vec<TriggerMatches>,
}

/// The threads that asked for a rule after another pull request had been asked for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeats {
    pub first_pull_request: u32,
    pub count: usize,
    /// How many of them are on a file that the scope covers.
    pub in_scope: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TriggerMatches {
    pub trigger: String,
    /// Why it cannot be matched at all.
    pub problem: Option<String>,
    /// One line for each of the rule's own threads that it matches.
    pub own: Vec<MatchedLine>,
    pub other_count: usize,
    /// The newest few of its matches in other threads.
    pub other_examples: Vec<MatchedLine>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MatchedLine {
    pub thread_id: ThreadId,
    pub pr_number: u32,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judge {
    Item(Seen, Judgement),
    /// Approves all of these rules, or none.
    Together(Vec<Seen>),
    /// A rule that the person has written, which is active at once.
    NewRule(RuleDraft),
}

/// An item as a person was shown it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub key: ItemKey,
    pub stamp: Hex,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    /// Also keeps a rechecked rule, and restores a retired or rejected one.
    Approve,
    /// Also dismisses a suggestion, and retires an active rule.
    Reject,
    /// An edited suggestion is thereby accepted.
    Edit(Patch),
    MergeInto(KnowledgeId),
    /// Approves the item, and retires this active rule in its favour.
    Replace(Seen),
    /// Says that this thread does not ask for the rule, whatever a model makes of it later.
    RemoveThread(ThreadId),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Judged {
    /// The rule that the judgement wrote first, if it wrote any.
    pub document: Option<RuleDocument>,
    pub undo: Undo,
    /// An inbox of this version or a later one has the judgement in it.
    #[serde(default)]
    pub version: Version,
}

/// The console holds these steps, so that they outlive a restart of the daemon. The last is undone
/// first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Undo(pub Vec<UndoStep>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoStep {
    /// The daemon accepts only a version that the rule's history holds.
    RestoreRule {
        front: Box<Frontmatter>,
        body: String,
        if_still: Hex,
    },
    RestoreProposal {
        earlier: Proposal,
        if_still: Hex,
    },
    RemoveEvidence {
        rule: KnowledgeId,
        id: EvidenceId,
    },
    ReadmitThread {
        rule: KnowledgeId,
        thread: ThreadId,
    },
    Undismiss(String),
    /// Takes back the last concern that was confirmed for the rule.
    Unconfirm(KnowledgeId),
}
