//! Checks of one repository's store.

use std::{collections::BTreeSet, path::Path};

use proto::{
    Result,
    calls::{Check, Problem},
    ids::RepoId,
    vocabulary::EvidenceStatus,
};

use super::{failed, home::private};
use crate::{
    distill::activation::Pilot,
    legacy, maintenance,
    model::{kv::Adoption, sync_record::SyncRecord},
    os::files,
    store::{
        Catalog, Ledger,
        folder::{DISPLACED_SUFFIX, FOREIGN, Folder},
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
const COUNTERS: &str = "canonical.derived_counts";
const ADOPTION: &str = "legacy.adoption";
const SYNC_HEALTH: &str = "sync.health";

/// Every check of a store, in the order of the report.
pub const IDS: [&str; 11] = [
    STORE_PERMISSIONS,
    FILE_PERMISSIONS,
    RULE_FILES,
    REPO_IDENTITY,
    LEDGER,
    TRANSACTIONS,
    DOUBLED_EVIDENCE,
    ORPHAN_EVIDENCE,
    COUNTERS,
    ADOPTION,
    SYNC_HEALTH,
];

/// Also reads the `pilot`, since it has the ledger open.
pub fn checks(
    directory: &Path,
    id: RepoId,
    daemon_is_running: bool,
    pilot: &mut Pilot,
) -> Vec<Check> {
    let mut folder = Folder::new(directory, id);
    let (scanned, data) = (folder.scan(), files::walk(directory).unwrap_or_default());
    let (foreign, unreadable): (Vec<_>, Vec<_>) = folder
        .problems
        .iter()
        .cloned()
        .partition(|problem| problem.message.starts_with(FOREIGN));
    let is_data = |path: &&std::path::PathBuf| {
        path.extension().is_some_and(|end| {
            ["md", "json", "jsonl", "sqlite"]
                .iter()
                .any(|data| end == *data)
        })
    };
    let mut checks = vec![
        private(
            STORE_PERMISSIONS,
            [directory.to_owned(), folder.path().to_owned()],
            "only you can enter the store",
        ),
        private(
            FILE_PERMISSIONS,
            data.iter().filter(is_data).cloned(),
            "only you can read its files",
        ),
        match scanned {
            Err(error) => failed(RULE_FILES, &error),
            Ok(_) => none_of(
                RULE_FILES,
                &unreadable,
                &format!("all {} rule files can be read", folder.rules.len()),
                "Correct or remove the file.",
            ),
        },
        none_of(
            REPO_IDENTITY,
            &foreign,
            "every rule belongs to this repository",
            "Correct `repo_id`, or move the file out.",
        ),
    ];
    let displaced = data
        .iter()
        .find(|path| path.to_string_lossy().ends_with(DISPLACED_SUFFIX));

    let path = directory.join(ledger::FILE_NAME);
    if path.symlink_metadata().is_err() {
        const ADOPT: &str = "Run `repo-knowledge list`; any first use adopts it.";
        checks.push(Check::warn(
            LEDGER,
            "the store has no ledger yet: repo-knowledge-mcp wrote it",
            ADOPT,
        ));
        checks.push(match legacy::unfinished(directory).first() {
            Some(path) => Check::fail(
                TRANSACTIONS,
                "repo-knowledge-mcp left a write unfinished",
                ADOPT,
            )
            .at(path),
            None => Check::pass(TRANSACTIONS, "no write is unfinished"),
        });
        skip_remaining(&mut checks);
        return checks;
    }
    let inspected = ledger::inspect(&path, daemon_is_running).and_then(|connection| {
        let ledger = Ledger::new(&connection);
        match ledger.integrity_problems()?.first() {
            Some(problem) => Err(ledger::damaged(&path.to_string_lossy(), problem)),
            None => {
                let catalog = Catalog::of(&folder, ledger)?;
                *pilot = Pilot::of(ledger, &catalog)?;
                ledger_checks(ledger, &catalog, directory, displaced)
            }
        }
    });
    match inspected {
        Ok(more) => checks.extend(more),
        Err(error) => {
            checks.push(failed(LEDGER, &error).at(path));
            skip_remaining(&mut checks);
        }
    }
    checks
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
    displaced: Option<&std::path::PathBuf>,
) -> Result<Vec<Check>> {
    let mut evidence = ledger.all_evidence()?;
    evidence.retain(|evidence| evidence.status == EvidenceStatus::Active);
    let mut keys = BTreeSet::new();
    let doubled = evidence
        .iter()
        .find(|evidence| !keys.insert(&evidence.occurrence_key));
    let orphan = evidence
        .iter()
        .find(|evidence| catalog.get(&evidence.knowledge_id).is_none());

    let mut outdated = 0;
    for entry in catalog
        .entries()
        .iter()
        .filter(|entry| entry.file.front().other.contains("evidence_count"))
    {
        outdated += usize::from(maintenance::with_fresh_counters(entry, ledger)?.is_some());
    }
    Ok(vec![
        none_of(
            LEDGER,
            &ledger.unreadable_rows()?,
            "the ledger is sound",
            "Upgrade repo-knowledge if a newer version wrote the row, or else see docs/storage.md.",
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
                "Restore the store from a backup.",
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
        match outdated {
            0 => Check::pass(COUNTERS, "no counter in a rule file is out of date"),
            _ => Check::warn(
                COUNTERS,
                format!("the counters in {outdated} rule files are out of date"),
                "Run `repo-knowledge reconcile --write-derived-metadata`.",
            ),
        },
        adoption(&ledger.singleton()?, legacy::total_bytes(directory)?),
        match ledger.singleton::<SyncRecord>()?.last_error {
            Some(error) => Check::warn(
                SYNC_HEALTH,
                format!("the last sync failed: {}", error.message),
                super::remedy(&error),
            ),
            None => Check::pass(SYNC_HEALTH, "no sync has failed since the last good one"),
        },
    ])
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
    let rest = (problems.len() > SHOWN).then(|| format!("and {} more", problems.len() - SHOWN));
    problems
        .iter()
        .take(SHOWN)
        .map(Problem::to_string)
        .chain(rest)
        .collect::<Vec<_>>()
        .join("; ")
}
