//! The command line's decisions, each on exactly the version of a rule that the person was shown.

use std::sync::Arc;

use proto::{
    Result,
    calls::{Decide, Decided, Seen, Target},
};

use super::apply::DecisionWriter;
use crate::{
    model::{Decision, rule::RuleFile},
    os::blocking,
    repos::Registrar,
    rules::curate,
    store::Change,
};

pub async fn decide(registrar: Arc<Registrar>, target: Target, input: Decide) -> Result<Decided> {
    let repo = match input {
        Decide::AddActive { .. } => registrar.find_or_register(target).await?,
        _ => registrar.repos().find(target).await?,
    };
    let tree = registrar.repos().trees.of(&repo).await;
    blocking(move || {
        let saved = repo
            .store
            .write(|change| apply(&mut DecisionWriter::new(change, tree.as_deref()), input))?;
        Ok(Decided {
            document: saved.document(),
        })
    })
    .await
}

pub(super) fn apply(writer: &mut DecisionWriter, input: Decide) -> Result<Arc<RuleFile>> {
    let (seen, decision) = match &input {
        Decide::Approve { rule } => (rule, Decision::Approve),
        Decide::Reject { rule } => (rule, Decision::Reject),
        Decide::Retire { rule } => (rule, Decision::Retire),
        Decide::Edit { rule, patch } => (rule, Decision::Edit(patch)),
        Decide::ApproveRevision { rule, proposal } => {
            writer.approve_proposal(&rule.id, proposal)?;
            (rule, Decision::Revise(&proposal.patch))
        }
        Decide::AddActive { rule } => {
            let proposed = curate::manual_rule(writer.change, rule.clone().into())?;
            return writer.add_active(&proposed);
        }
    };
    let file = as_seen(writer.change, seen)?;
    writer.apply_decision(&file.rule, decision)
}

fn as_seen(change: &Change, seen: &Seen) -> Result<Arc<RuleFile>> {
    let file = change.existing_rule(&seen.id)?;
    if file.etag != seen.etag {
        return Err(curate::conflict(&file).hint("Nothing was written. Look at it again."));
    }
    Ok(file)
}
