//! A rule that a person writes in the console. It is active at once.

use std::sync::Arc;

use proto::{
    Result,
    calls::{Patch, RuleWritten, Target, Undo, WriteRule},
};

use super::{Reviewer, apply::DecisionWriter};
use crate::{
    model::{Decision, transition},
    os::blocking,
    rules::{curate, scopes},
};

pub async fn write(
    reviewer: Arc<Reviewer>,
    target: Target,
    WriteRule { rule, triggers }: WriteRule,
) -> Result<RuleWritten> {
    let repo = reviewer.repos.find(target.clone()).await?;
    let scope = scopes::read(&reviewer.repos, &repo, &target, rule.scope.clone()).await?;
    scope.check_form()?;
    let patch = Patch {
        scope: Some(scope.globs),
        triggers: Some(triggers),
        ..Patch::default()
    };
    let tree = reviewer.repos.trees.of(&repo).await;
    blocking(move || {
        repo.store.write(|change| {
            let proposed = curate::manual_rule(change, rule.into())?;
            let complete = transition(&proposed, Decision::Edit(&patch))?.rule;
            let mut writer = DecisionWriter::new(change, tree.as_deref());
            let saved = writer.add_active(&complete)?;
            Ok(RuleWritten {
                id: saved.id().clone(),
                undo: Undo(writer.undo),
            })
        })
    })
    .await
}
