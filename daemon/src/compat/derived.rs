//! Bringing derived data up to date: `reindex` for the index, and `reconcile` for the counters that
//! repo-knowledge-mcp keeps in a rule's frontmatter.

use proto::{
    Result,
    calls::{Action, Evidence, Reconcile, Reconciled, Reindex, Reindexed},
    vocabulary::EvidenceStatus,
};
use rk_core::model::rule::Rule;
use serde_json::json;

use crate::{
    adapters::os::random,
    repos::Repo,
    store::{Entry, Ledger},
};

const REPRESENTATIVE_EVIDENCE: usize = 3;

pub fn reindex(repo: &Repo, _: Reindex) -> Result<Reindexed> {
    repo.store.rebuild()?;
    repo.store.read(|ledger| {
        Ok(Reindexed {
            repo: repo.name.clone(),
            knowledge: repo.store.catalog().entries().len() as u64,
            evidence: ledger.all_evidence::<Evidence>()?.len() as u64,
            jobs: ledger.jobs_by_state()?.values().sum(),
            submissions: ledger.receipt_count()?,
        })
    })
}

pub fn reconcile(repo: &Repo, _: Reconcile) -> Result<Reconciled> {
    // Every rule may be rewritten, so every file is read first.
    repo.store.rescan()?;
    repo.store.write(|change| {
        let entries = change.catalog.entries();
        let mut written = 0;
        for entry in entries {
            if let Some(rule) = with_fresh_counters(entry, change.ledger())? {
                change.save_rule(rule, Action::Reconciled)?;
                written += 1;
            }
        }
        let transaction_id = (written > 0).then(random::new_id);
        Ok(Reconciled {
            repo: repo.name.clone(),
            written,
            unchanged: entries.len() as u32 - written,
            transaction_id,
        })
    })
}

/// The rule with its counters copied into the frontmatter, unless they are there already.
pub fn with_fresh_counters(entry: &Entry, ledger: Ledger) -> Result<Option<Rule>> {
    let evidence = ledger.evidence_for(entry.file.id())?;
    let active = evidence
        .iter()
        .filter(|evidence| evidence.status == EvidenceStatus::Active);
    let mut rule = entry.file.rule.clone();
    let keys = &mut rule.front.other;
    let changed = [
        keys.set("evidence_count", entry.counts.evidence_count),
        keys.set("applied_count", entry.counts.applied_count),
        keys.set("violation_count", entry.counts.violation_count),
        keys.set("sources", &entry.sources),
        keys.set(
            "representative_evidence",
            active
                .take(REPRESENTATIVE_EVIDENCE)
                .map(summary)
                .collect::<Vec<_>>(),
        ),
    ];
    if !changed.contains(&true) {
        return Ok(None);
    }
    Ok(Some(rule))
}

/// One entry of `representative_evidence`, which leaves out what is not known.
fn summary(evidence: &Evidence) -> serde_json::Value {
    let mut summary = json!({
        "evidence_id": evidence.evidence_id,
        "pr": evidence.pr_number,
        "source": evidence.originator.provider,
        "thread_id": evidence.thread_id,
        "path": evidence.path,
        "url": evidence.url,
    });
    if let Some(fields) = summary.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    summary
}
