//! Pins the storage format. A snapshot that changes here needs a migration, or a reason why every
//! released version can still read what is written.

use std::fmt::Write;

use proto::{
    calls::{
        Action, Activator, Deliveries, Evidence, Frontmatter, HistoryEntry, OriginKind, Phase,
        Proposal, PullRequestState, Route, SkippedState, Tools, Transmission,
    },
    vocabulary::{
        ActorKind, Agent, Association, Category, EvidenceStatus, JobState, Outcome, ProposalStatus,
        Severity, SkipReason, Source, Status, Trust,
    },
};
use serde::Serialize;
use serde_json::json;
use strum::VariantArray;

use super::{Record, from_json};
use crate::{
    model::{
        convention::{AgentBatch, Convention, GeneralPractice},
        import::ModelReading,
        job::{Job, Receipt},
        kv::{
            self, Adoption, AskedAgain, Catch, CodeUsage, Confirmation, Contradiction, Dismissal,
            Exclusion, Imported, ImportedFiles, InstructionGone, PilotCandidate, Reminder,
            RuleDeliveries,
        },
        outcome::RecordedOutcome,
        sync_record::{Queued, SyncRecord},
        thread::{StoredPullRequest, Thread},
    },
    testing::stored_samples,
};

/// Reads each sample of a record, and returns the JSON that would be written for it.
fn rewritten<T: Record>(name: &str) -> String {
    let mut lines = String::new();
    for (label, sample) in stored_samples(name) {
        let record: T = from_json(sample.to_string().as_bytes())
            .unwrap_or_else(|| panic!("the {label} {name} can no longer be read"));
        let json = serde_json::to_string(&record).unwrap();
        writeln!(lines, "{name}, {label}:\n{json}").unwrap();
    }
    lines
}

#[test]
fn each_record_keeps_its_json() {
    let records = [
        rewritten::<StoredPullRequest>("pull_request"),
        rewritten::<Thread>("thread"),
        rewritten::<Queued>("queued"),
        rewritten::<Job>("job"),
        rewritten::<Receipt>("receipt"),
        rewritten::<Evidence>("evidence"),
        rewritten::<RecordedOutcome>("outcome"),
        rewritten::<Proposal>("proposal"),
        rewritten::<HistoryEntry>("history"),
        rewritten::<Transmission>("transmission"),
        rewritten::<Adoption>("adoption"),
        rewritten::<SyncRecord>("sync"),
        rewritten::<Reminder>("reminder"),
        rewritten::<AskedAgain>("asked_again"),
        rewritten::<Catch>("catch"),
        rewritten::<CodeUsage>("code_usage"),
        rewritten::<kv::Committed>("committed"),
        rewritten::<kv::CommittedTip>("committed_tip"),
        rewritten::<Confirmation>("confirmation"),
        rewritten::<Contradiction>("contradiction"),
        rewritten::<Deliveries>("deliveries"),
        rewritten::<Dismissal>("dismissal"),
        rewritten::<Exclusion>("exclusion"),
        rewritten::<Imported>("imported"),
        rewritten::<ImportedFiles>("imported_files"),
        rewritten::<kv::Muted>("muted"),
        rewritten::<InstructionGone>("instruction_gone"),
        rewritten::<ModelReading>("model_reading"),
        rewritten::<PilotCandidate>("pilot_candidate"),
        rewritten::<RuleDeliveries>("rule_deliveries"),
        rewritten::<Convention>("convention"),
        rewritten::<AgentBatch>("agent_batch"),
        rewritten::<GeneralPractice>("general_practice"),
        rewritten::<Frontmatter>("frontmatter"),
        rewritten::<Tools>("tools"),
    ];
    insta::assert_snapshot!("records", records.join("\n"));
}

fn words<T: VariantArray + Serialize>(name: &str) -> String {
    format!("{name}: {}", json!(T::VARIANTS))
}

#[test]
fn each_stored_word_keeps_its_spelling() {
    let sets = [
        format!("kind of note: {}", json!(kv::KINDS)),
        words::<Action>("action"),
        words::<Activator>("activator"),
        words::<ActorKind>("actor kind"),
        words::<Agent>("agent"),
        words::<Association>("association"),
        words::<Category>("category"),
        words::<EvidenceStatus>("evidence status"),
        words::<JobState>("job state"),
        words::<OriginKind>("origin kind"),
        words::<Outcome>("outcome"),
        words::<Phase>("phase"),
        words::<ProposalStatus>("proposal status"),
        words::<PullRequestState>("pull request state"),
        words::<Route>("route"),
        words::<Severity>("severity"),
        words::<SkipReason>("skip reason"),
        words::<SkippedState>("skipped state"),
        words::<Source>("source"),
        words::<Status>("status"),
        words::<Trust>("trust"),
    ];
    insta::assert_snapshot!("words", sets.join("\n"));
}

#[test]
fn an_error_keeps_a_code_that_this_version_does_not_know() {
    let stored = r#"{"code":"FROM_THE_FUTURE","message":"It failed."}"#;
    let error: proto::Error = from_json(stored.as_bytes()).unwrap();
    assert_eq!(serde_json::to_string(&error).unwrap(), stored);
}
