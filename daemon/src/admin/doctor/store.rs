//! Checks of one repository's store.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Result,
    calls::{Check, OriginKind, Problem},
    ids::RepoId,
    vocabulary::EvidenceStatus,
};
use rk_core::model::{kv::Adoption, rule, sync_record::SyncRecord};

use super::{failed, home::private};
use crate::{
    adapters::os::files,
    admin::maintenance,
    compat::adoption,
    learning::activation::Pilot,
    store::{
        Catalog, Ledger, Readers,
        folder::{DISPLACED_SUFFIX, Folder},
        ledger,
    },
};

const STORE_PERMISSIONS: &str = "repository.permissions";
const FILE_PERMISSIONS: &str = "canonical.permissions";
const RULE_FILES: &str = "canonical.files";
const REPO_IDENTITY: &str = "canonical.repo_identity";
const LEDGER: &str = "sqlite.journal";
const TRANSACTIONS: &str = "canonical.transactions";
const DOUBLED_EVIDENCE: &str = "canonical.domain";
const ORPHAN_EVIDENCE: &str = "canonical.orphan_evidence";
const RULE_FOLDER: &str = "canonical.rule_folder";
const COUNTERS: &str = "canonical.derived_counts";
const ADOPTION: &str = "legacy.adoption";
const SYNC_HEALTH: &str = "sync.health";

/// Every check of a store, in the order of the report.
pub const IDS: [&str; 12] = [
    STORE_PERMISSIONS,
    FILE_PERMISSIONS,
    RULE_FILES,
    REPO_IDENTITY,
    LEDGER,
    TRANSACTIONS,
    DOUBLED_EVIDENCE,
    ORPHAN_EVIDENCE,
    RULE_FOLDER,
    COUNTERS,
    ADOPTION,
    SYNC_HEALTH,
];

/// What was found in a store.
#[derive(Default)]
pub struct Findings {
    pub checks: Vec<Check>,
    /// The check of auto-activation needs this, and it is read while the ledger is open.
    pub pilot: Pilot,
}

pub fn inspect(directory: &Path, id: RepoId, daemon_is_running: bool) -> Findings {
    let mut folder = Folder::new(directory, id);
    let files = files::walk(directory).unwrap_or_default();
    let mut findings = Findings::default();
    let checks = &mut findings.checks;
    checks.extend(permission_checks(directory, &folder, &files));
    checks.extend(rule_file_checks(&mut folder));

    let path = directory.join(ledger::FILE_NAME);
    if path.symlink_metadata().is_err() {
        if adoption::total_bytes(directory).is_ok_and(|bytes| bytes == 0)
            && adoption::unfinished(directory).is_empty()
        {
            checks.push(missing_ledger().at(path));
        } else {
            checks.extend(unadopted_checks(directory));
        }
        skip_remaining(checks);
        return findings;
    }
    let displaced = files
        .iter()
        .find(|path| path.to_string_lossy().ends_with(DISPLACED_SUFFIX));
    let file = path.clone();
    let readers = Arc::new(Readers::new(move || {
        ledger::inspect(&file, daemon_is_running)
    }));
    let inspected = readers.read(|ledger| {
        ledger.check_integrity(&path)?;
        let catalog = Catalog::of(&folder, &readers)?;
        findings.pilot = Pilot::of(ledger, &catalog)?;
        ledger_checks(ledger, &catalog, directory, displaced)
    });
    match inspected {
        Ok(more) => checks.extend(more),
        Err(error) => {
            checks.push(failed(LEDGER, &error).at(path));
            skip_remaining(checks);
        }
    }
    findings
}

fn permission_checks(directory: &Path, folder: &Folder, files: &[PathBuf]) -> [Check; 2] {
    let folders = [directory.to_owned(), folder.path().to_owned()];
    let is_data = |path: &&PathBuf| {
        let extension = path.extension().and_then(|extension| extension.to_str());
        matches!(extension, Some("md" | "json" | "jsonl" | "sqlite"))
    };
    let data = files.iter().filter(is_data).cloned();
    [
        private(STORE_PERMISSIONS, folders, "only you can enter the store"),
        private(FILE_PERMISSIONS, data, "only you can read its files"),
    ]
}

fn rule_file_checks(folder: &mut Folder) -> [Check; 2] {
    let readable = match folder.scan() {
        Err(error) => failed(RULE_FILES, &error),
        Ok(_) => {
            let mut unreadable = folder.problems.clone();
            unreadable.retain(|problem| !folder.foreign.contains(problem));
            unreadable.extend(folder.flaws());
            let if_fine = format!("all {} rule files can be read", folder.rules.len());
            none_of(
                RULE_FILES,
                &unreadable,
                &if_fine,
                "Correct or remove the file.",
            )
        }
    };
    let identity = none_of(
        REPO_IDENTITY,
        &folder.foreign,
        "every rule belongs to this repository",
        "Correct `repo_id`, or move the file out.",
    );
    [readable, identity]
}

/// Nothing shows whether there ever was one, since repo-knowledge-mcp may have stored only rules.
fn missing_ledger() -> Check {
    Check::warn(
        LEDGER,
        "the store has no ledger, and the next use starts an empty one",
        "If it was deleted, run `repo-knowledge restore` with a backup, or else sync again.",
    )
}

/// The checks of a store that repo-knowledge-mcp wrote and that has no ledger yet.
fn unadopted_checks(directory: &Path) -> [Check; 2] {
    const ADOPT: &str = "Run `repo-knowledge list`; any first use adopts it.";
    let ledger = Check::warn(
        LEDGER,
        "the store has no ledger yet: repo-knowledge-mcp wrote it",
        ADOPT,
    );
    let transactions = match adoption::unfinished(directory).first() {
        Some(path) => Check::fail(
            TRANSACTIONS,
            "repo-knowledge-mcp left a write unfinished",
            ADOPT,
        )
        .at(path),
        None => Check::pass(TRANSACTIONS, "no write is unfinished"),
    };
    [ledger, transactions]
}

/// Reports the checks that have not run as skipped for want of a ledger.
fn skip_remaining(checks: &mut Vec<Check>) {
    for id in IDS {
        if checks.iter().all(|check| check.id != id) {
            checks.push(Check::skipped(id, LEDGER));
        }
    }
}

fn ledger_checks(
    ledger: Ledger,
    catalog: &Catalog,
    directory: &Path,
    displaced: Option<&PathBuf>,
) -> Result<Vec<Check>> {
    let mut evidence = ledger.all_evidence::<proto::calls::Evidence>()?;
    evidence.retain(|evidence| evidence.status == EvidenceStatus::Active);
    let mut keys = BTreeSet::new();
    let doubled = evidence
        .iter()
        .find(|evidence| !keys.insert(&evidence.occurrence_key));
    let orphan = evidence
        .iter()
        .find(|evidence| catalog.get(&evidence.knowledge_id).is_none());

    let mut outdated = 0;
    for entry in catalog.entries() {
        let has_counters = entry.file.front().other.contains("evidence_count");
        if has_counters && maintenance::with_fresh_counters(entry, ledger)?.is_some() {
            outdated += 1;
        }
    }
    Ok(vec![
        none_of(
            LEDGER,
            &ledger.unreadable_rows()?,
            "the ledger is sound",
            "Upgrade repo-knowledge if a newer version wrote the row, or else see docs/troubleshooting.md.",
        ),
        match (ledger.pending_writes()?.first(), displaced) {
            (Some(write), _) => Check::fail(
                TRANSACTIONS,
                format!("{} has yet to be written", write.file_name),
                "Free some disk space if need be, and run `repo-knowledge reindex`.",
            ),
            (None, Some(path)) => Check::warn(
                TRANSACTIONS,
                "a hand edit got ahead of a change",
                "Compare the file with its rule, then delete it.",
            )
            .at(path),
            (None, None) => Check::pass(TRANSACTIONS, "no write is unfinished"),
        },
        match doubled {
            Some(evidence) => Check::fail(
                DOUBLED_EVIDENCE,
                format!("{} counts twice", evidence.occurrence_key),
                "Run `repo-knowledge restore` with a backup.",
            ),
            None => Check::pass(DOUBLED_EVIDENCE, "each thread counts once for a rule"),
        },
        match orphan {
            Some(evidence) => Check::fail(
                ORPHAN_EVIDENCE,
                format!(
                    "evidence names {}, whose file is missing or unreadable",
                    evidence.knowledge_id
                ),
                "Correct the file or put it back; `status: deprecated` retires a rule without losing its history.",
            ),
            None => Check::pass(ORPHAN_EVIDENCE, "all evidence has its rule"),
        },
        rule_folder(ledger.known_etags()?.len(), catalog, directory),
        match outdated {
            0 => Check::pass(COUNTERS, "no counter in a rule file is out of date"),
            _ => Check::warn(
                COUNTERS,
                format!("the counters in {outdated} rule files are out of date"),
                "Run `repo-knowledge reconcile --write-derived-metadata`.",
            ),
        },
        adoption(&ledger.singleton()?, adoption::total_bytes(directory)?),
        sync_health(ledger, catalog)?,
    ])
}

fn sync_health(ledger: Ledger, catalog: &Catalog) -> Result<Check> {
    if let Some(error) = ledger.singleton::<SyncRecord>()?.last_error {
        let message = format!("the last sync failed: {}", error.message);
        return Ok(Check::warn(SYNC_HEALTH, message, super::remedy(&error)));
    }
    // The daemon starts an empty ledger in the place of a deleted one.
    let mut origins = catalog
        .entries()
        .iter()
        .flat_map(|entry| &entry.file.front().origin);
    if origins.any(|origin| origin.kind == OriginKind::Distilled) && !ledger.has_pull_requests()? {
        return Ok(Check::warn(
            SYNC_HEALTH,
            "there are rules that were learned from reviews, but the ledger holds no review",
            "If it was deleted, run `repo-knowledge restore` with a backup, or else sync again.",
        ));
    }
    Ok(Check::pass(
        SYNC_HEALTH,
        "no sync has failed since the last good one",
    ))
}

/// Deleting one rule's file is a way to remove the rule, but losing them all is seldom meant.
fn rule_folder(rules_in_history: usize, catalog: &Catalog, directory: &Path) -> Check {
    const RESTORE: &str =
        "Run `repo-knowledge restore` with a backup, unless you meant to start afresh.";
    let folder = directory.join(rule::FOLDER);
    if rules_in_history == 0 || !catalog.entries().is_empty() {
        return Check::pass(RULE_FOLDER, "the rules' folder is as the ledger expects it");
    }
    let message = format!("no rule file is left of the {rules_in_history} that the ledger knows");
    // The daemon makes the folder again when it opens the store.
    if folder.exists() {
        Check::warn(RULE_FOLDER, message, RESTORE).at(folder)
    } else {
        Check::fail(RULE_FOLDER, message, RESTORE).at(folder)
    }
}

fn adoption(adoption: &Adoption, log_bytes: u64) -> Check {
    if log_bytes > adoption.log_bytes {
        let remedy =
            "Replace it in your MCP entries and cron lines; what it records now is not read.";
        return Check::warn(
            ADOPTION,
            "repo-knowledge-mcp has written to this store since it was adopted",
            remedy,
        );
    }
    match adoption.set_aside.as_slice() {
        [] => Check::pass(ADOPTION, "nothing was left behind"),
        problems => Check::warn(
            ADOPTION,
            listed(problems),
            "The rest was adopted, and the old files are unchanged. See docs/migrating.md.",
        ),
    }
}

fn none_of(id: &str, problems: &[Problem], if_fine: &str, remedy: &str) -> Check {
    match problems.first() {
        None => Check::pass(id, if_fine),
        Some(first) => Check::fail(id, listed(problems), remedy).at(&first.path),
    }
}

fn listed(problems: &[Problem]) -> String {
    const SHOWN: usize = 10;
    let mut shown: Vec<String> = problems
        .iter()
        .take(SHOWN)
        .map(Problem::to_string)
        .collect();
    if problems.len() > SHOWN {
        shown.push(format!("and {} more", problems.len() - SHOWN));
    }
    shown.join("; ")
}
