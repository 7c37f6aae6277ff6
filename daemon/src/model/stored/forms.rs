//! Every type that is stored, with its stored form. A change here is a change of the storage
//! format.

use std::{collections::BTreeMap, path::PathBuf};

use proto::{
    Code, Error, Time,
    bounded::{Count, Fraction, Text, True},
    calls::{
        Action, Activation, Activator, Actor, Candidate, Checkpoint, CodeExample, Deliveries,
        Evidence, EvidenceActor, Finalized, Frontmatter, HistoryEntry, MergeRequest,
        NumberedCandidate, Origin, OriginKind, OtherKeys, OutcomeContext, Patch, Problem, Proposal,
        Route, Skipped, SkippedState, Submitted, Tools, Transmission,
    },
    ids::{
        CandidateId, CommentId, Digest, EvidenceId, Glob, KnowledgeId, Language, ProposalId,
        RepoId, ThreadId,
    },
    vocabulary::{
        ActorKind, Association, Category, EvidenceStatus, ProposalStatus, Severity, SkipReason,
        Source, Status, Trust,
    },
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{As, DefaultOnNull, OneOrMany, Same, skip_serializing_none};

use super::{Record, Stored};
use crate::model::{
    convention::{AgentBatch, Convention, GeneralPractice},
    job::{Job, Receipt},
    kv::{
        Adoption, Catch, Confirmation, Contradiction, Conversation, Dismissal, Exclusion, Imported,
        ImportedFiles, PilotCandidate, RuleDeliveries,
    },
    outcome::RecordedOutcome,
    sync_record::{Queued, SyncRecord},
    thread::{StoredPullRequest, Thread},
};

macro_rules! records {
    ($($record:ty => $form:ty,)+) => {$(
        impl Record for $record {
            fn store<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$form>::serialize(self, serializer)
            }

            fn load<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$form>::deserialize(deserializer)
            }
        }
    )+};
}

records! {
    // The model's own types are never sent, so each is its own stored form.
    Adoption => Self,
    AgentBatch => Self,
    Catch => Self,
    Confirmation => Self,
    Contradiction => Self,
    Convention => Self,
    Conversation => Self,
    Dismissal => Self,
    Exclusion => Self,
    GeneralPractice => Self,
    Imported => Self,
    ImportedFiles => Self,
    Job => Self,
    PilotCandidate => Self,
    RuleDeliveries => Self,
    Queued => Self,
    Receipt => Self,
    RecordedOutcome => Self,
    StoredPullRequest => Self,
    SyncRecord => Self,
    Thread => Self,

    Activation => ActivationForm,
    Actor => ActorForm,
    Candidate => CandidateForm,
    Checkpoint => CheckpointForm,
    CodeExample => CodeExampleForm,
    Deliveries => DeliveriesForm,
    Evidence => EvidenceForm,
    EvidenceActor => EvidenceActorForm,
    Finalized => FinalizedForm,
    Frontmatter => FrontmatterForm,
    HistoryEntry => HistoryEntryForm,
    NumberedCandidate => NumberedCandidateForm,
    Origin => OriginForm,
    OutcomeContext => OutcomeContextForm,
    Patch => PatchForm,
    Problem => ProblemForm,
    Proposal => ProposalForm,
    Skipped => SkippedForm,
    Submitted => SubmittedForm,
    Tools => ToolsForm,
    Transmission => TransmissionForm,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Frontmatter")]
struct FrontmatterForm {
    rule: Text,
    status: Status,
    severity: Severity,
    category: Category,
    scope: Vec<Glob>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "As::<DefaultOnNull<OneOrMany<Same>>>::deserialize")]
    triggers: Vec<String>,
    id: KnowledgeId,
    repo_id: RepoId,
    schema_version: Count<1>,
    revision: Count,
    created_at: Time,
    updated_at: Time,
    related_ids: Option<Vec<KnowledgeId>>,
    #[serde(default, with = "As::<Option<Stored>>")]
    origin: Option<Origin>,
    #[serde(default, with = "As::<Option<Stored>>")]
    activation: Option<Activation>,
    #[serde(flatten)]
    other: OtherKeys,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Origin")]
struct OriginForm {
    #[serde(rename = "type")]
    kind: OriginKind,
    provider: Option<String>,
    model: Option<String>,
    prompt_version: Option<String>,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Activation")]
struct ActivationForm {
    origin: Activator,
    #[serde(default)]
    pinned: bool,
    #[serde(flatten)]
    other: OtherKeys,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Patch", deny_unknown_fields)]
struct PatchForm {
    rule: Option<Text>,
    detail: Option<Text>,
    category: Option<Category>,
    severity: Option<Severity>,
    scope: Option<Vec<Glob>>,
    triggers: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Proposal")]
struct ProposalForm {
    proposal_id: ProposalId,
    knowledge_id: KnowledgeId,
    #[serde(with = "As::<Stored>")]
    patch: Patch,
    evidence_ids: Vec<EvidenceId>,
    status: ProposalStatus,
    created_at: Time,
    updated_at: Time,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "HistoryEntry")]
struct HistoryEntryForm {
    at: Time,
    action: Action,
    status: Status,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Actor")]
struct ActorForm {
    actor_id: Option<String>,
    actor_kind: ActorKind,
    author_association: Option<Association>,
    login: Option<String>,
    provider: Source,
    trust: Trust,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "EvidenceActor")]
struct EvidenceActorForm {
    comment_id: CommentId,
    actor_kind: ActorKind,
    provider: Source,
    trust: Trust,
    actor_id: Option<String>,
    login: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Evidence")]
struct EvidenceForm {
    evidence_id: EvidenceId,
    knowledge_id: KnowledgeId,
    repo_id: RepoId,
    pr_number: u32,
    thread_id: ThreadId,
    occurrence_key: String,
    status: EvidenceStatus,
    eligible_for_count: bool,
    comment_ids: Vec<CommentId>,
    #[serde(with = "As::<Vec<Stored>>")]
    actors: Vec<EvidenceActor>,
    #[serde(with = "As::<Stored>")]
    originator: EvidenceActor,
    sources: Vec<Source>,
    author_association: Option<Association>,
    path: Option<String>,
    url: Option<String>,
    content_fingerprint: Digest,
    state_fingerprint: Digest,
    observed_at: Time,
    supersedes: Option<EvidenceId>,
    superseded_by: Option<EvidenceId>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "OutcomeContext", deny_unknown_fields)]
struct OutcomeContextForm {
    task_id: Option<Text<128>>,
    pr_number: Option<Count>,
    file_paths: Option<Vec<Text<512>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CodeExample", deny_unknown_fields)]
struct CodeExampleForm {
    content: Text<4000>,
    language: Language,
    generated_example: True,
    evidence_comment_ids: Vec<CommentId>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Candidate", deny_unknown_fields)]
struct CandidateForm {
    rule: Text,
    detail: Text,
    category: Category,
    severity: Severity,
    scope: Vec<Glob>,
    confidence: Fraction,
    evidence_comment_ids: Vec<CommentId>,
    #[serde(default, with = "As::<Option<Stored>>")]
    code_example: Option<CodeExample>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "NumberedCandidate")]
struct NumberedCandidateForm {
    candidate_id: CandidateId,
    #[serde(with = "As::<Stored>")]
    candidate: Candidate,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Skipped")]
struct SkippedForm {
    state: SkippedState,
    skip_reason: SkipReason,
    withdrawn_evidence_ids: Vec<EvidenceId>,
    staled_knowledge_ids: Vec<KnowledgeId>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Finalized")]
struct FinalizedForm {
    accepted: True,
    created_proposed: Vec<KnowledgeId>,
    created_active: Vec<KnowledgeId>,
    merged_evidence: Vec<EvidenceId>,
    revision_proposals: Vec<ProposalId>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Transmission")]
struct TransmissionForm {
    at: Time,
    route: Route,
    model: Option<String>,
    thread_ids: Vec<ThreadId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changed_files: Vec<String>,
    bytes: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Checkpoint")]
struct CheckpointForm {
    last_pr_number: u32,
    last_updated_at: Time,
    updated_at: Time,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Deliveries")]
struct DeliveriesForm {
    last_at: Time,
    count: u64,
    rules: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Problem")]
struct ProblemForm {
    path: String,
    line: Option<usize>,
    message: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Tools")]
struct ToolsForm {
    #[serde(default)]
    directories: Vec<PathBuf>,
    #[serde(default)]
    variables: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Submitted", untagged)]
enum SubmittedForm {
    Skipped(#[serde(with = "As::<Stored>")] Skipped),
    /// A merge request is never stored, because it depends on the rules of the moment.
    #[serde(skip)]
    Extracted(MergeRequest),
    Finalized(#[serde(with = "As::<Stored>")] Finalized),
}

/// An error is stored without its details, which only serve the call that failed.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct ErrorForm {
    code: Code,
    message: String,
    hint: Option<String>,
}

impl Record for Error {
    fn store<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let form = ErrorForm {
            code: self.code.clone(),
            message: self.message.clone(),
            hint: self.hint.clone(),
        };
        form.serialize(serializer)
    }

    fn load<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = ErrorForm::deserialize(deserializer)?;
        let mut error = form.code.because(form.message);
        error.hint = form.hint;
        Ok(error)
    }
}
