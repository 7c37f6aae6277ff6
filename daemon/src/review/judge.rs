//! The console's judgements. Each is answered with the steps that would undo it.

use std::sync::Arc;

use proto::{
    Code, Result,
    calls::{Judge, Judged, Judgement, Patch, Proposal, Seen, Target, Undo, UndoStep},
    ids::{CommentId, KnowledgeId, ThreadId},
    vocabulary::{EvidenceStatus, ProposalStatus, Status},
};

use super::{
    Reviewer,
    apply::DecisionWriter,
    item::{self, InboxSnapshot, Item},
};
use crate::{
    distill::{evidence, exclusion},
    extract::suggest::Cluster,
    model::{
        Decision, check_merge_target, check_patch, config::Config, kv::Dismissal, rule::Rule,
        transition,
    },
    os::blocking,
    rules::{curate, scopes},
    store::Change,
};

/// The comments of one thread that speak for a rule.
struct Citation {
    thread: ThreadId,
    comments: Vec<CommentId>,
}

pub async fn judge(reviewer: Arc<Reviewer>, target: Target, mut input: Judge) -> Result<Judged> {
    let repo = reviewer.repos.find(target.clone()).await?;
    if let Judgement::Edit(patch) = &mut input.judgement
        && let Some(globs) = patch.scope.take()
    {
        let written = scopes::read(&reviewer.repos, &repo, &target, globs).await?;
        written.check_form()?;
        patch.scope = Some(written.globs);
    }
    let tree = reviewer.repos.trees.of(&repo).await;
    blocking(move || {
        // Finding a suggestion can mean clustering them all, so it is done before the write begins.
        let item = InboxSnapshot::read(&repo, &reviewer.suggester, tree.as_deref(), |inbox| {
            inbox.find(&input.key)
        })?;
        if item.row().stamp != input.stamp {
            return Err(item::changed());
        }
        repo.store.write(|change| {
            let mut writer = DecisionWriter::new(change, tree.as_deref());
            apply(&mut writer, repo.config(), &item, &input.judgement)?;
            Ok(Judged {
                undo: Undo(writer.undo),
            })
        })
    })
    .await
}

pub(super) fn apply(
    writer: &mut DecisionWriter,
    config: &Config,
    item: &Item,
    judgement: &Judgement,
) -> Result<()> {
    if has_changed(writer.change, item)? {
        return Err(item::changed());
    }
    match item {
        Item::Suggestion(cluster) => match judgement {
            Judgement::Approve => accept(writer, config, item, cluster, &Patch::default()),
            Judgement::Edit(patch) => accept(writer, config, item, cluster, patch),
            Judgement::Reject => dismiss(writer, cluster),
            Judgement::MergeInto(target) => {
                check_merge_target(&writer.change.existing_rule(target)?.rule)?;
                let undo = add_evidence(writer.change, config, target, citations(cluster))?;
                writer.undo.extend(undo);
                Ok(())
            }
            Judgement::Replace(old) => {
                accept(writer, config, item, cluster, &Patch::default())?;
                retire_replaced(writer, old)
            }
            Judgement::RemoveThread(_) => Err(Code::InvalidAdminState
                .because("a suggestion is not a rule yet")
                .hint("Approve it first, and then remove the thread from the rule.")),
        },
        Item::Revision(entry, proposal) => {
            judge_revision(writer, &entry.file.rule, proposal, judgement)
        }
        Item::Recheck(entry, concerns) if *judgement == Judgement::Approve => {
            writer.confirm(entry.file.id(), concerns)?;
            if let Some(patch) = item.change() {
                writer.apply_decision(&entry.file.rule, Decision::Revise(&patch))?;
            }
            Ok(())
        }
        Item::Rule(entry) | Item::Recheck(entry, _) => {
            judge_rule(writer, config, &entry.file.rule, judgement)
        }
    }
}

/// The item was found before the write began, so a hand edit or another judgement may have come
/// since.
fn has_changed(change: &Change, item: &Item) -> Result<bool> {
    if let Some(entry) = item.entry() {
        let on_disk = change.rule(entry.file.id());
        if on_disk.is_none_or(|file| file.etag != entry.file.etag) {
            return Ok(true);
        }
    }
    match item {
        Item::Rule(_) | Item::Recheck(..) => Ok(false),
        Item::Revision(_, seen) => Ok(change.proposal(&seen.proposal_id)?.as_ref() != Some(seen)),
        Item::Suggestion(cluster) => is_handled(change, cluster),
    }
}

fn is_handled(change: &Change, cluster: &Cluster) -> Result<bool> {
    if change.record::<Dismissal>(&cluster.id)?.is_some() {
        return Ok(true);
    }
    for citation in citations(cluster) {
        let evidence = change.evidence_from(&citation.thread)?;
        if evidence
            .iter()
            .any(|item| item.status == EvidenceStatus::Active)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn judge_rule(
    writer: &mut DecisionWriter,
    config: &Config,
    rule: &Rule,
    judgement: &Judgement,
) -> Result<()> {
    let status = rule.front.status;
    let decision = match judgement {
        Judgement::Approve if status.is_open() => Decision::Approve,
        Judgement::Approve => Decision::Restore,
        Judgement::Reject if status == Status::Active => Decision::Retire,
        Judgement::Reject => Decision::Reject,
        Judgement::Edit(patch) if status.is_open() => Decision::Edit(patch),
        Judgement::Edit(patch) => Decision::EditClosed(patch),
        Judgement::MergeInto(target) => return merge(writer, config, rule, target),
        Judgement::Replace(old) => {
            judge_rule(writer, config, rule, &Judgement::Approve)?;
            return retire_replaced(writer, old);
        }
        Judgement::RemoveThread(thread) => return remove_thread(writer, rule, thread),
    };
    writer.apply_decision(rule, decision)?;
    Ok(())
}

/// The old rule keeps its threads, because they may ask for the opposite of the new one.
fn retire_replaced(writer: &mut DecisionWriter, seen: &Seen) -> Result<()> {
    let old = writer.change.existing_rule(&seen.id)?;
    if old.etag != seen.etag {
        return Err(item::changed());
    }
    writer.apply_decision(&old.rule, Decision::Retire)?;
    Ok(())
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

fn merge(
    writer: &mut DecisionWriter,
    config: &Config,
    rule: &Rule,
    target: &KnowledgeId,
) -> Result<()> {
    let target = writer.change.existing_rule(target)?;
    writer.apply_decision(rule, Decision::MergeInto(&target.rule))?;
    let mut citations = Vec::new();
    for evidence in evidence::active_for(writer.change.ledger(), &rule.front.id)? {
        if !exclusion::is_excluded(writer.change.ledger(), target.id(), &evidence.thread_id)? {
            citations.push(Citation {
                thread: evidence.thread_id,
                comments: evidence.comment_ids,
            });
        }
    }
    let undo = add_evidence(writer.change, config, target.id(), citations)?;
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
            writer.approve_proposal(&rule.front.id, proposal)?;
            writer.apply_decision(rule, Decision::Revise(&proposal.patch))?;
            Ok(())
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
    let suggested = curate::manual_rule(writer.change, item.draft()?)?;
    let edited = transition(&suggested, Decision::Edit(patch))?.rule;
    let saved = writer.add_active(&edited)?;
    // An undo leaves the rule as a candidate, and the candidate keeps its evidence.
    add_evidence(writer.change, config, saved.id(), citations(cluster))?;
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
