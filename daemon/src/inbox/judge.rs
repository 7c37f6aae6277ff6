//! A person's judgement, from the console or the command line. It is answered with the steps that
//! would undo it.

use std::sync::Arc;

use proto::{
    Code, Error, Result,
    calls::{ItemKey, Judge, Judged, Judgement, Patch, Proposal, Seen, Target, Undo, UndoStep},
    ids::{CommentId, KnowledgeId, ThreadId},
    vocabulary::{EvidenceStatus, ProposalStatus, Status},
};
use rk_core::{
    learning::suggestions::Cluster,
    model::{check_merge_target, check_patch, config::Config, rule::Rule, trigger::Trigger},
};

use super::{
    Reviewer,
    apply::DecisionWriter,
    item::{self, InboxSnapshot, Item},
};
use crate::{
    adapters::os::blocking,
    delivery::tools::scopes,
    store::{Change, evidence, exclusion},
};

/// The comments of one thread that speak for a rule.
struct Citation {
    thread: ThreadId,
    comments: Vec<CommentId>,
}

pub async fn judge(reviewer: Arc<Reviewer>, target: Target, mut input: Judge) -> Result<Judged> {
    let repo = match input {
        Judge::NewRule(_) => reviewer.registrar.find_or_register(target).await?,
        Judge::Item(..) => reviewer.repos.find(target).await?,
    };
    let typed_scope = match &mut input {
        Judge::NewRule(draft) => Some(&mut draft.scope),
        Judge::Item(_, Judgement::Edit(patch)) => patch.scope.as_mut(),
        Judge::Item(..) => None,
    };
    if let Some(scope) = typed_scope {
        let written = scopes::read(&repo, scope.clone()).await?;
        written.check_form()?;
        *scope = written.globs;
    }
    let tree = reviewer.repos.trees.of(&repo).await;
    blocking(move || {
        repo.store.write(|change| {
            let mut writer = DecisionWriter::new(change, tree.as_deref());
            match input {
                Judge::NewRule(draft) => {
                    for source in &draft.triggers {
                        Trigger::entered(source)?;
                    }
                    writer.add_active(draft, &Patch::default())?;
                }
                Judge::Item(seen, judgement) => {
                    let inbox = InboxSnapshot {
                        repo: &repo,
                        suggester: &reviewer.suggester,
                        catalog: writer.change.catalog,
                        ledger: writer.change.ledger(),
                        tree: tree.as_deref(),
                    };
                    let item = inbox.find(&seen.key)?;
                    check_unchanged(writer.change, &item, &seen)?;
                    apply(&mut writer, repo.config(), &item, &judgement)?;
                }
            }
            Ok(Judged {
                document: writer.first_saved.map(|file| file.document()),
                undo: Undo(writer.undo),
            })
        })
    })
    .await
}

/// The catalog may lack a hand edit of the last moment, so the rule's file is looked at too.
pub(super) fn check_unchanged(change: &Change, item: &Item, seen: &Seen) -> Result<()> {
    let is_on_disk = item.entry().is_none_or(|entry| {
        let on_disk = change.rule(entry.file.id());
        on_disk.is_some_and(|file| file.etag == entry.file.etag)
    });
    if !is_on_disk || item.row().stamp != seen.stamp {
        return Err(item::changed());
    }
    Ok(())
}

pub(super) fn apply(
    writer: &mut DecisionWriter,
    config: &Config,
    item: &Item,
    judgement: &Judgement,
) -> Result<()> {
    match (item, judgement) {
        (Item::Revision(entry, proposal), _) => {
            judge_revision(writer, &entry.file.rule, proposal, judgement)
        }
        (_, Judgement::Replace(old)) => {
            apply(writer, config, item, &Judgement::Approve)?;
            retire_replaced(writer, old)
        }
        (Item::Suggestion(cluster), Judgement::Approve) => {
            accept(writer, config, item, cluster, &Patch::default())
        }
        (Item::Suggestion(cluster), Judgement::Edit(patch)) => {
            accept(writer, config, item, cluster, patch)
        }
        (Item::Suggestion(cluster), Judgement::Reject) => dismiss(writer, cluster),
        (Item::Suggestion(cluster), Judgement::MergeInto(target)) => {
            hand_over(writer, config, target, citations(cluster))
        }
        (Item::Suggestion(_), Judgement::RemoveThread(_)) => Err(Code::InvalidAdminState
            .because("a suggestion is not a rule yet")
            .hint("Approve it first, and then remove the thread from the rule.")),
        (Item::Recheck(entry, concerns), Judgement::Approve) => {
            writer.confirm(entry.file.id(), concerns)?;
            match item.change() {
                Some(patch) => writer.revise(&entry.file.rule, &patch),
                None => Ok(()),
            }
        }
        (Item::Rule(entry) | Item::Recheck(entry, _), Judgement::MergeInto(target)) => {
            writer.apply(&entry.file.rule, judgement)?;
            let citations = citations_for(writer.change, entry.file.id(), target)?;
            hand_over(writer, config, target, citations)
        }
        (Item::Rule(entry) | Item::Recheck(entry, _), Judgement::RemoveThread(thread)) => {
            remove_thread(writer, &entry.file.rule, thread)
        }
        (Item::Rule(entry) | Item::Recheck(entry, _), _) => {
            writer.apply(&entry.file.rule, judgement)
        }
    }
}

/// The old rule keeps its threads, because they may ask for the opposite of the new one.
fn retire_replaced(writer: &mut DecisionWriter, seen: &Seen) -> Result<()> {
    let ItemKey::Rule(id) = &seen.key else {
        return Err(Code::InvalidAdminState.because("only a rule can be replaced"));
    };
    let old = writer.change.catalog.get(id).ok_or_else(item::changed)?;
    check_unchanged(writer.change, &Item::Rule(Arc::clone(old)), seen)?;
    if old.file.status() != Status::Active {
        return Err(Error::wrong_status(id, old.file.status()));
    }
    writer.apply(&old.file.rule, &Judgement::Reject)
}

fn remove_thread(writer: &mut DecisionWriter, rule: &Rule, thread: &ThreadId) -> Result<()> {
    if !exclusion::exclude(writer.change, &rule.front.id, thread)? {
        return Err(item::changed());
    }
    writer.undo.push(UndoStep::ReadmitThread {
        rule: rule.front.id.clone(),
        thread: thread.clone(),
    });
    Ok(())
}

/// The threads of `rule` that a person has not removed from `target`.
fn citations_for(
    change: &Change,
    rule: &KnowledgeId,
    target: &KnowledgeId,
) -> Result<Vec<Citation>> {
    let mut citations = Vec::new();
    for evidence in evidence::active_for(change.ledger(), rule)? {
        if !exclusion::is_excluded(change.ledger(), target, &evidence.thread_id)? {
            citations.push(Citation {
                thread: evidence.thread_id,
                comments: evidence.comment_ids,
            });
        }
    }
    Ok(citations)
}

/// Gives the threads of what is merged to the rule that it is merged into.
fn hand_over(
    writer: &mut DecisionWriter,
    config: &Config,
    target: &KnowledgeId,
    citations: Vec<Citation>,
) -> Result<()> {
    check_merge_target(&writer.change.existing_rule(target)?.rule)?;
    let undo = add_evidence(writer.change, config, target, citations)?;
    writer.undo.extend(undo);
    Ok(())
}

fn judge_revision(
    writer: &mut DecisionWriter,
    rule: &Rule,
    proposal: &Proposal,
    judgement: &Judgement,
) -> Result<()> {
    match judgement {
        Judgement::Approve => {
            writer.update_proposal(proposal, |stored| stored.status = ProposalStatus::Approved)?;
            writer.revise(rule, &proposal.patch)
        }
        Judgement::Reject => {
            writer.update_proposal(proposal, |stored| stored.status = ProposalStatus::Rejected)
        }
        Judgement::Edit(patch) => {
            check_patch(patch)?;
            let combined = patch.clone().over(proposal.patch.clone());
            writer.update_proposal(proposal, |stored| stored.patch = combined)
        }
        Judgement::MergeInto(_) | Judgement::Replace(_) => {
            Err(Code::InvalidAdminState.because("a revision already belongs to a rule"))
        }
        Judgement::RemoveThread(thread) => remove_thread(writer, rule, thread),
    }
}

fn accept(
    writer: &mut DecisionWriter,
    config: &Config,
    item: &Item,
    cluster: &Cluster,
    patch: &Patch,
) -> Result<()> {
    let id = writer.add_active(item.draft()?, patch)?;
    // An undo leaves the rule as a candidate, and the candidate keeps its evidence.
    add_evidence(writer.change, config, &id, citations(cluster))?;
    Ok(())
}

fn dismiss(writer: &mut DecisionWriter, cluster: &Cluster) -> Result<()> {
    writer.undo.push(UndoStep::Undismiss(cluster.id.clone()));
    writer.change.put_record(&cluster.id, &cluster.dismissal())
}

/// Adds the citations that `rule` does not count yet, and returns the steps that remove them.
fn add_evidence(
    change: &mut Change,
    config: &Config,
    rule: &KnowledgeId,
    citations: Vec<Citation>,
) -> Result<Vec<UndoStep>> {
    let mut counted = change.evidence_for(rule)?;
    counted.retain(|evidence| evidence.status == EvidenceStatus::Active);
    let mut undo = Vec::new();
    for citation in citations {
        if counted
            .iter()
            .any(|evidence| evidence.thread_id == citation.thread)
        {
            continue;
        }
        if let Some(thread) = change.thread(&citation.thread)?
            && !thread.comments.is_empty()
        {
            let added = evidence::add(change, config, &thread, rule, &citation.comments)?;
            undo.push(UndoStep::RemoveEvidence {
                rule: rule.clone(),
                id: added.evidence_id,
            });
        }
    }
    Ok(undo)
}

fn citations(cluster: &Cluster) -> Vec<Citation> {
    let citations = cluster.quotes.iter().map(|quote| Citation {
        thread: quote.source.thread_id.clone(),
        comments: vec![quote.comment_id.clone()],
    });
    citations.collect()
}
