//! Checks of one repository's store.

use std::{collections::BTreeSet, path::Path};

use proto::{
    Result,
    calls::{Check, Problem},
    ids::RepoId,
    vocabulary::EvidenceStatus,
};

use super::{failed, home::private, not_run};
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

pub const IDS: [&str; 11] = [
    "repository.permissions",
    "canonical.permissions",
    "canonical.files",
    "canonical.repo_identity",
    "sqlite.journal",
    "canonical.transactions",
    "canonical.domain",
    "canonical.orphan_evidence",
    "canonical.derived_counts",
    "legacy.adoption",
    "sync.health",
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
            IDS[0],
            [directory.to_owned(), folder.path().to_owned()],
            "only you can enter the store",
        ),
        private(
            IDS[1],
            data.iter().filter(is_data).cloned(),
            "only you can read its files",
        ),
        match scanned {
            Err(error) => failed(IDS[2], &error),
            Ok(_) => none_of(
                IDS[2],
                &unreadable,
                &format!("all {} rule files can be read", folder.rules.len()),
                "Correct or remove the file.",
            ),
        },
        none_of(
            IDS[3],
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
            IDS[4],
            "the store has no ledger yet: repo-knowledge-mcp wrote it",
            ADOPT,
        ));
        checks.push(match legacy::unfinished(directory).first() {
            Some(path) => {
                Check::fail(IDS[5], "repo-knowledge-mcp left a write unfinished", ADOPT).at(path)
            }
            None => Check::pass(IDS[5], "no write is unfinished"),
        });
        checks.extend(not_run(&IDS[checks.len()..], IDS[4]));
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
            checks.push(failed(IDS[4], &error).at(path));
            checks.extend(not_run(&IDS[checks.len()..], IDS[4]));
        }
    }
    checks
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
            IDS[4],
            &ledger.unreadable_rows()?,
            "the ledger is sound",
            "Upgrade repo-knowledge if a newer version wrote the row, or else see docs/storage.md.",
        ),
        match (ledger.pending_writes()?.first(), displaced) {
            (Some(write), _) => Check::fail(
                IDS[5],
                format!("{} has yet to be written", write.file_name),
                "Free some disk space if need be, and run `repo-knowledge reindex`.",
            ),
            (None, Some(path)) => Check::warn(
                IDS[5],
                "a hand edit got ahead of a change",
                "Compare the file with its rule, then delete it.",
            )
            .at(path),
            (None, None) => Check::pass(IDS[5], "no write is unfinished"),
        },
        match doubled {
            Some(evidence) => Check::fail(
                IDS[6],
                format!("{} counts twice", evidence.occurrence_key),
                "Restore the store from a backup.",
            ),
            None => Check::pass(IDS[6], "each thread counts once for a rule"),
        },
        match orphan {
            Some(evidence) => Check::fail(
                IDS[7],
                format!(
                    "evidence names {}, whose file is missing or unreadable",
                    evidence.knowledge_id
                ),
                "Correct the file or put it back; `status: deprecated` retires a rule without losing its history.",
            ),
            None => Check::pass(IDS[7], "all evidence has its rule"),
        },
        match outdated {
            0 => Check::pass(IDS[8], "no counter in a rule file is out of date"),
            _ => Check::warn(
                IDS[8],
                format!("the counters in {outdated} rule files are out of date"),
                "Run `repo-knowledge reconcile --write-derived-metadata`.",
            ),
        },
        adoption(&ledger.singleton()?, legacy::total_bytes(directory)?),
        match ledger.singleton::<SyncRecord>()?.last_error {
            Some(error) => Check::warn(
                IDS[10],
                format!("the last sync failed: {}", error.message),
                super::remedy(&error),
            ),
            None => Check::pass(IDS[10], "no sync has failed since the last good one"),
        },
    ])
}

fn adoption(adoption: &Adoption, log_bytes: u64) -> Check {
    if log_bytes > adoption.log_bytes {
        let remedy =
            "Replace it in your MCP entries and cron lines; what it records now is not read.";
        return Check::warn(
            IDS[9],
            "repo-knowledge-mcp has written to this store since it was adopted",
            remedy,
        );
    }
    match adoption.set_aside.as_slice() {
        [] => Check::pass(IDS[9], "nothing was left behind"),
        problems => Check::warn(
            IDS[9],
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
