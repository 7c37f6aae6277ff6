//! The small records that share one table of the ledger, where a kind and a key identify each.

use std::{collections::BTreeSet, path::PathBuf};

use proto::{
    Time,
    calls::{CodeCount, Deliveries, Evidence, Problem},
    ids::{Glob, Hex, KnowledgeId, ProposalId, ThreadId},
};
use serde::{Deserialize, Serialize};

use super::{
    convention::{AgentBatch, Convention, GeneralPractice},
    import::ModelReading,
    stored::{self, Record},
    sync_record::SyncRecord,
};
use crate::export::SharedRule;

/// A record of which a repository has one for each key.
pub trait KvRecord: Record {
    const KIND: &str;
}

/// A record of which a repository has exactly one. It has its default value until it is stored.
pub trait Singleton: Record + Default {
    const KIND: &str;
}

macro_rules! kinds {
    ($($kind:literal => $record:ty: $shape:ident,)+) => {
        $(impl $shape for $record {
            const KIND: &str = $kind;
        })+

        #[cfg(any(test, feature = "testing"))]
        pub const KINDS: &[&str] = &[$($kind),+];

        /// Whether `json` is a record of `kind`. A kind that this version never reads passes.
        pub fn is_readable(kind: &str, json: &[u8]) -> bool {
            match kind {
                $($kind => stored::from_json::<$record>(json).is_some(),)+
                _ => true,
            }
        }
    };
}

// These words are part of the storage format.
kinds! {
    "adoption" => Adoption: Singleton,
    "committed_tip" => CommittedTip: Singleton,
    "imported_files" => ImportedFiles: Singleton,
    "reminder" => Reminder: Singleton,
    "model_reading" => ModelReading: Singleton,
    "sync" => SyncRecord: Singleton,
    "agent_batch" => AgentBatch: KvRecord,
    "asked_again" => AskedAgain: KvRecord,
    "catch" => Catch: KvRecord,
    "code_usage" => CodeUsage: KvRecord,
    "committed" => Committed: KvRecord,
    "confirmation" => Confirmation: KvRecord,
    "contradiction" => Contradiction: KvRecord,
    "convention" => Convention: KvRecord,
    "deliveries" => Deliveries: KvRecord,
    "dismissal" => Dismissal: KvRecord,
    "exclusion" => Exclusion: KvRecord,
    "general_practice" => GeneralPractice: KvRecord,
    "imported" => Imported: KvRecord,
    "muted" => Muted: KvRecord,
    "instruction_gone" => InstructionGone: KvRecord,
    "pilot_candidate" => PilotCandidate: KvRecord,
    "rule_deliveries" => RuleDeliveries: KvRecord,
}

/// How the adoption of repo-knowledge-mcp's store went, for `doctor` and `status`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Adoption {
    /// If the logs grow past this size, repo-knowledge-mcp is still in use.
    pub log_bytes: u64,
    pub set_aside: Vec<Problem>,
}

/// When a new conversation last said what waits.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reminder {
    pub at: Option<Time>,
}

/// The later wordings in which agents proposed a rule, oldest first. The key is the rule's id.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct AskedAgain(pub Vec<Wording>);

#[derive(Debug, Serialize, Deserialize)]
pub struct Wording {
    pub at: Time,
    pub rule: String,
    pub detail: String,
}

/// A line that a check named, as it was first seen. The key is the rule's id and a digest of the
/// path and the line's text, so a rule has one record for each line that it has caught.
#[derive(Debug, Serialize, Deserialize)]
pub struct Catch {
    pub at: Time,
    /// A model may name a line for no rule.
    pub rule: Option<KnowledgeId>,
    pub path: String,
    pub line: u32,
    /// The agent that was about to stop, as a word that a newer version may have added. The `check`
    /// command has none.
    pub agent: Option<String>,
    pub is_by_model: bool,
    /// The branch that was checked out, on which the line would be mended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Whether it is old code or somebody else's change, which the report does not count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_audit: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_dismissed: bool,
}

/// The findings of these triggers were mostly dismissed. The key is their rule's id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Muted {
    pub at: Time,
    pub triggers: Vec<String>,
}

/// How often the default branch has the code that a rule names. The key is the rule's id.
#[derive(Debug, Serialize, Deserialize)]
pub struct CodeUsage {
    /// When the rule was last asked for, which is the counts' `then`.
    pub asked: Time,
    /// The tip of the branch, which is their `now`.
    pub commit: String,
    pub counts: Vec<CodeCount>,
}

/// The concerns in spite of which a person has kept a rule. The key is the rule's id.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Confirmation(pub Vec<Hex>);

/// Says that the rule whose id is the key contradicts `rule`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Contradiction {
    pub rule: KnowledgeId,
}

/// What a conversation has been given. It is kept in a file of its own, and not in the ledger.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Given {
    pub rules: BTreeSet<KnowledgeId>,
    /// Those of `rules` that came without their reason.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unexplained: BTreeSet<KnowledgeId>,
    /// The kinds of file whose likely rules it has had.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub file_kinds: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_told_of_review: bool,
    /// When a hook first ran in this context. The agent had loaded its instruction files by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
}

/// A suggestion that a person turned down. The key is the suggestion's id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dismissal {
    /// The quote is kept so that the same thing said in a later thread stays dismissed.
    pub quote: String,
    pub threads: BTreeSet<ThreadId>,
}

/// A thread that a person removed from a rule. The key is `RULE_ID:THREAD_ID`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exclusion {
    /// What tied the two together, so that the removal can be undone.
    pub evidence: Vec<Evidence>,
}

/// An instruction that `import` has met. The key is the id of an exported rule, or else the hash
/// of what it says.
#[derive(Debug, Serialize, Deserialize)]
pub struct Imported {
    pub rule: KnowledgeId,
    /// All the files for which it has been offered.
    pub scope: Vec<Glob>,
    /// A hash of each version of an exported rule that has been offered.
    pub versions: BTreeSet<Hex>,
    /// If a model worded it, the keys of the passages that say it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub passages: BTreeSet<String>,
}

/// Marks a rule whose file no longer said it when that was last read. The key is its id.
#[derive(Debug, Serialize, Deserialize)]
pub struct InstructionGone {
    pub path: String,
}

/// The commit of the default branch whose rules were last read.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct CommittedTip {
    pub commit: String,
    /// When it was made. Another clone may be behind it.
    pub at: Option<Time>,
}

/// A rule as the default branch last had it. The key is its id there.
#[derive(Debug, Serialize, Deserialize)]
pub struct Committed {
    pub path: String,
    /// There is none once its file is gone.
    pub rule: Option<SharedRule>,
    /// The id that it has in this store.
    pub own_id: KnowledgeId,
    /// The ETag of our version, if the team has moved on from that. It is not exported again.
    pub outdates: Option<Hex>,
    /// The revision in which the team's change was offered.
    pub proposal: Option<ProposalId>,
    /// How many versions in our history the branch has had or gone past. If it returns to one of
    /// those, that is a revert, and not our own export.
    pub settled_versions: usize,
}

impl Committed {
    pub fn new(own_id: KnowledgeId) -> Self {
        Self {
            path: String::new(),
            rule: None,
            own_id,
            outdates: None,
            proposal: None,
            settled_versions: 0,
        }
    }
}

/// The files that `import` has read, with which the inbox goes on comparing its candidates.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ImportedFiles {
    /// The checkout of the last import.
    pub root: Option<PathBuf>,
    pub paths: BTreeSet<String>,
}

/// Marks a rule that would have started active, so that the user's decision on it counts for the
/// pilot. The key is the rule's id.
#[derive(Debug, Serialize, Deserialize)]
pub struct PilotCandidate {}

/// How often hooks have given a rule to an agent. The key is the rule's id.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RuleDeliveries {
    pub count: u64,
}
