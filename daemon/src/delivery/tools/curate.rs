//! `add_knowledge` and `update_knowledge`: agents propose, and people decide.

use std::{cmp::Reverse, sync::Arc};

use proto::{
    Code, Details, Error, Result,
    calls::{
        Action, AddKnowledge, Added, Origin, OriginKind, Patch, Proposal, Proposed, RuleDraft,
        Target, UpdateKnowledge,
    },
    ids::{EvidenceId, KnowledgeId},
    vocabulary::{ProposalStatus, Status},
};
use rk_core::{
    model::{
        check_patch,
        kv::{AskedAgain, Wording},
        patched,
        rule::{Rule, RuleFile},
        scope, trigger,
        written_scope::WrittenScope,
    },
    ranking::Query,
    text::sameness::Sentence,
};

use super::{for_agent, scopes};
use crate::{
    adapters::os::{blocking, random},
    repos::{Repo, Repos},
    store::Change,
};

/// A second wording is looked for among this many rules, those that share most words with it.
const MAX_COMPARED: usize = 30;

pub async fn add(repos: Arc<Repos>, target: Target, mut input: AddKnowledge) -> Result<Added> {
    let repo = repos.find_or_register(target).await?;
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
    let (file, asked_again) = repo.store.write(|change| {
        let rule = manual_rule(change, draft)?;
        match same_rule(change, &rule) {
            Some(first) => Ok((join(change, &first, rule)?, true)),
            None => Ok((change.save_rule(rule, Action::Proposed)?, false)),
        }
    })?;
    let origin = file.front().origin.as_ref();
    Ok(Added {
        id: file.id().clone(),
        repo: repo.name.clone(),
        revision: file.front().revision.get(),
        etag: file.etag.clone(),
        origin: origin.map_or(OriginKind::Manual, |origin| origin.kind),
        asked_again,
        status: file.status(),
        warnings,
    })
}

/// The open rule that says what `new` says, about the same files. One that `new` names as related
/// is meant to be another.
fn same_rule(change: &Change, new: &Rule) -> Option<Arc<RuleFile>> {
    let new = &new.front;
    let words = Query::of(&new.rule);
    let mut entries = Vec::from_iter(change.catalog.entries());
    entries.retain(|entry| entry.file.status().is_open());
    entries.sort_by_cached_key(|entry| Reverse(words.shared_with(&entry.doc.terms.text)));

    let sentence = Sentence::of(&new.rule);
    let closest = entries.iter().take(MAX_COMPARED);
    closest
        .filter_map(|entry| change.rule(entry.file.id()))
        .find(|file| {
            let old = file.front();
            old.status.is_open()
                && !new.related_ids.iter().flatten().any(|id| *id == old.id)
                && (scope::includes(&old.scope, &new.scope)
                    || scope::includes(&new.scope, &old.scope))
                && sentence.says_the_same_as(&Sentence::of(&old.rule))
        })
}

/// Keeps the wording of `second` with the `first` rule, and offers the scope and triggers that it
/// adds.
fn join(change: &mut Change, first: &RuleFile, second: Rule) -> Result<Arc<RuleFile>> {
    let (old, new) = (first.front(), second.front);
    let mut asked: AskedAgain = change.record(old.id.as_str())?.unwrap_or_default();
    asked.0.push(Wording {
        at: change.now.clone(),
        rule: new.rule.to_string(),
        detail: second.body,
    });
    change.put_record(old.id.as_str(), &asked)?;

    let mut triggers = new.triggers;
    triggers.retain(|trigger| !old.triggers.contains(trigger));
    let patch = Patch {
        scope: Some(new.scope).filter(|scope| !scope::includes(&old.scope, scope)),
        triggers: (!triggers.is_empty()).then(|| [old.triggers.clone(), triggers].concat()),
        ..Patch::default()
    };
    let is_offered =
        |proposal: &Proposal| proposal.knowledge_id == old.id && proposal.patch == patch;
    if !patch.is_empty() && !change.pending_proposals()?.iter().any(is_offered) {
        check_patch(&patch)?;
        amend(change, first, patch, Vec::new())?;
    }
    change.existing_rule(&old.id)
}

/// Corrects what a model wrote and no person has touched. For any other rule, the change is only
/// proposed.
pub fn amend(
    change: &mut Change,
    file: &RuleFile,
    patch: Patch,
    evidence_ids: Vec<EvidenceId>,
) -> Result<()> {
    let is_untouched = file.front().imported_from().is_none()
        && change.history(file.id())?.iter().all(|version| {
            version.status == Status::Proposed
                && matches!(version.action, Action::Proposed | Action::Revised)
        });
    if is_untouched {
        change.save_rule(patched(&file.rule, &patch)?, Action::Revised)?;
    } else {
        propose(change, file.id(), patch, evidence_ids)?;
    }
    Ok(())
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
