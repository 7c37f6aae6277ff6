//! `add_knowledge` and `update_knowledge`: agents propose, and people decide.

use std::sync::Arc;

use proto::{
    Code, Details, Error, Result,
    calls::{
        Action, AddKnowledge, Added, Origin, OriginKind, Patch, Proposal, Proposed, RuleDraft,
        Target, UpdateKnowledge,
    },
    ids::{EvidenceId, KnowledgeId},
    vocabulary::ProposalStatus,
};
use rk_core::model::{
    check_patch,
    rule::{Rule, RuleFile},
    scope, trigger,
    written_scope::WrittenScope,
};

use super::{for_agent, scopes};
use crate::{
    adapters::os::{blocking, random},
    repos::{Registrar, Repo, Repos},
    store::Change,
};

pub async fn add(
    registrar: Arc<Registrar>,
    target: Target,
    mut input: AddKnowledge,
) -> Result<Added> {
    let repo = registrar.find_or_register(target).await?;
    let written = scopes::read(&repo, input.scope).await?;
    let warnings = warnings(&written);
    input.scope = written.globs;
    blocking(move || propose_rule(&repo, input, warnings)).await
}

pub async fn update(
    repos: Arc<Repos>,
    target: Target,
    mut input: UpdateKnowledge,
) -> Result<Proposed> {
    let repo = repos.find(target).await?;
    let mut scope_warnings = Vec::new();
    if let Some(globs) = input.patch.scope {
        let written = scopes::read(&repo, globs).await?;
        scope_warnings = warnings(&written);
        input.patch.scope = Some(written.globs);
    }
    blocking(move || propose_revision(&repo, input, scope_warnings)).await
}

/// A malformed scope is only a warning here, because a person sees the proposal before it counts.
fn warnings(scope: &WrittenScope) -> Vec<String> {
    let warnings = scope.warnings();
    warnings.iter().map(|text| for_agent::text(text)).collect()
}

fn propose_rule(repo: &Repo, input: AddKnowledge, warnings: Vec<String>) -> Result<Added> {
    let draft = RuleDraft {
        rule: input.rule,
        detail: input.detail.to_string(),
        category: input.category,
        severity: input.severity,
        scope: input.scope,
        triggers: input.triggers,
        related_ids: input.related_ids,
    };
    let file = repo
        .store
        .write(|change| change.save_rule(manual_rule(change, draft)?, Action::Proposed))?;
    Ok(Added {
        id: file.id().clone(),
        repo: repo.name.clone(),
        revision: file.front().revision.get(),
        etag: file.etag.clone(),
        origin: OriginKind::Manual,
        status: file.status(),
        warnings,
    })
}

pub fn manual_rule(change: &Change, draft: RuleDraft) -> Result<Rule> {
    scope::check(&draft.scope)?;
    trigger::check(&draft.triggers)?;
    if let Some(missing) = draft
        .related_ids
        .iter()
        .find(|id| change.rule(id).is_none_or(|file| !file.status().is_open()))
    {
        let message = format!("the related rule {missing} is missing, rejected or deprecated");
        return Err(Code::KnowledgeNotFound
            .because(message)
            .hint("Leave it out."));
    }
    Ok(Rule::proposed(
        random::new_id(),
        draft,
        Origin::manual(),
        change.repo_id.clone(),
        &change.now,
    ))
}

fn propose_revision(
    repo: &Repo,
    input: UpdateKnowledge,
    warnings: Vec<String>,
) -> Result<Proposed> {
    check_patch(&input.patch)?;
    repo.store.write(|change| {
        let file = change.existing_rule(&input.id)?;
        if file.etag != input.expected_etag || file.front().revision != input.expected_revision {
            return Err(conflict(&file).hint(
                "Propose again with current_revision and current_etag, if the change still fits.",
            ));
        }
        if !file.status().is_open() {
            let message = format!("{} is {}", input.id, file.status());
            return Err(Code::InvalidKnowledgeState
                .because(message)
                .hint("Propose a new rule instead."));
        }
        let proposal = propose(change, &input.id, input.patch, Vec::new())?;
        Ok(Proposed {
            proposal_id: proposal.proposal_id,
            knowledge_id: input.id,
            repo: repo.name.clone(),
            current_revision: file.front().revision.get(),
            current_etag: file.etag.clone(),
            status: proposal.status,
            warnings,
        })
    })
}

pub fn propose(
    change: &Change,
    rule: &KnowledgeId,
    patch: Patch,
    evidence_ids: Vec<EvidenceId>,
) -> Result<Proposal> {
    let proposal = Proposal {
        proposal_id: random::new_id(),
        knowledge_id: rule.clone(),
        patch,
        evidence_ids,
        status: ProposalStatus::Pending,
        created_at: change.now.clone(),
        updated_at: change.now.clone(),
    };
    change.put_proposal(&proposal)?;
    Ok(proposal)
}

fn conflict(current: &RuleFile) -> Error {
    Code::KnowledgeConflict
        .because(format!("{} has changed since it was read", current.id()))
        .details(Details::Conflict {
            current: Box::new(current.document()),
            current_etag: current.etag.clone(),
            current_revision: current.front().revision.get(),
        })
}
