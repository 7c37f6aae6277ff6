//! The ledger's record of the lines that each rule has caught.

use std::sync::Arc;

use proto::{
    Time,
    calls::{FoundBy, LineFinding},
    vocabulary::Agent,
};
use rk_core::model::kv::Catch;

use crate::store::Store;

/// A check of a whole history would otherwise fill the ledger.
const MAX_RECORDED: usize = 200;

/// Records each line once, however often it is checked. `agent` is absent for the `check` command.
pub fn record_soon(store: &Arc<Store>, findings: &[LineFinding], agent: Option<Agent>) {
    let mut catches = Vec::new();
    for finding in findings.iter().take(MAX_RECORDED) {
        // The line's number is left out of the key, because it changes with every edit above it.
        let digest = proto::sha256_hex(format!("{}\0{}", finding.path, finding.text));
        let key = format!("{}:{}", finding.rule.rule_id, &digest[..16]);
        let catch = Catch {
            at: Time::now(),
            rule: finding.rule.rule_id.clone(),
            path: finding.path.clone(),
            line: finding.line,
            agent: agent.map(|agent| agent.to_string()),
            is_by_model: finding.found_by == FoundBy::Model,
        };
        catches.push((key, catch));
    }
    if catches.is_empty() {
        return;
    }
    store.write_soon(move |ledger| {
        for (key, catch) in &catches {
            if ledger.record::<Catch>(key)?.is_none() {
                ledger.put_record(key, catch)?;
            }
        }
        Ok(())
    });
}
