//! `ctl suggestions`, which also lists those that the inbox leaves to a model.

use std::sync::Arc;

use proto::{
    Result,
    calls::{ListSuggestions, Suggestion, Suggestions, Target},
};

use super::Reviewer;
use crate::adapters::os::blocking;

pub async fn list(
    reviewer: Arc<Reviewer>,
    target: Target,
    input: ListSuggestions,
) -> Result<Suggestions> {
    let repo = reviewer.repos.find(target).await?;
    let name = repo.name.clone();
    let read = move || {
        repo.store
            .read(|ledger| reviewer.suggester.clusters(&repo, ledger))
    };
    let clusters = blocking(read).await?;
    let best = clusters.iter().take(input.limit).map(|cluster| Suggestion {
        id: cluster.id.clone(),
        text: cluster.text().to_owned(),
        detail: cluster.detail(),
        score: (f64::from(cluster.score) * 100.0).round() / 100.0,
        scope: cluster.scope(),
        evidence: cluster.quotes.iter().map(|it| it.source.clone()).collect(),
    });
    Ok(Suggestions {
        repo: name,
        suggestions: best.collect(),
    })
}
