//! Threads that a person has removed from a rule. No model's verdict counts them for it again.

use proto::{
    Result,
    ids::{KnowledgeId, ThreadId},
};
use rk_core::model::kv::Exclusion;

use super::{Change, Ledger, evidence};

fn key(rule: &KnowledgeId, thread: &ThreadId) -> String {
    format!("{rule}:{thread}")
}

pub fn is_excluded(ledger: Ledger, rule: &KnowledgeId, thread: &ThreadId) -> Result<bool> {
    Ok(ledger.record::<Exclusion>(&key(rule, thread))?.is_some())
}

/// Takes the thread's evidence away from the rule, and says whether there was any. It is not marked
/// as withdrawn, because that would say that the reviewers took their request back.
pub fn exclude(change: &mut Change, rule: &KnowledgeId, thread: &ThreadId) -> Result<bool> {
    let mut evidence = change.evidence_from(thread)?;
    evidence.retain(|evidence| evidence.knowledge_id == *rule);
    if evidence.is_empty() {
        return Ok(false);
    }
    for removed in &evidence {
        change.remove_evidence(removed)?;
    }
    change.put_record(&key(rule, thread), &Exclusion { evidence })?;
    Ok(true)
}

/// Gives the rule its evidence back. The thread may have changed or gone in the meantime.
pub fn readmit(change: &mut Change, rule: &KnowledgeId, thread: &ThreadId) -> Result<()> {
    let key = key(rule, thread);
    let Some(exclusion) = change.record::<Exclusion>(&key)? else {
        return Ok(());
    };
    for evidence in &exclusion.evidence {
        change.put_evidence(evidence)?;
    }
    change.remove_record::<Exclusion>(&key)?;
    match change.thread(thread)? {
        Some(stored) => evidence::follow(change, &stored),
        None => evidence::withdraw(change, thread, |_| true).map(drop),
    }
}
