//! The console's verdicts, each of which says how to take it back.

use std::sync::Arc;

use proto::{
    Code, Error, Result,
    calls::{Action, Done, Judge, Judged, Patch, Proposal, Ruling, Target, Undo, UndoStep},
    ids::{CommentId, Hex, KnowledgeId, ThreadId},
    vocabulary::{EvidenceStatus, ProposalStatus, Status},
};

use super::{
    Reviewer,
    concerns::{self, Concern},
    decide::{activated, close, patched, with_status},
    item::{self, Desk, Item},
};
use crate::{
    distill::evidence,
    extract::suggest::Cluster,
    model::{
        config::Config,
        kv::{Confirmation, Dismissal},
        rule::Rule,
        scope,
    },
    os::blocking,
    repos::{Repo, tree::Tree},
    rules::curate,
    store::Change,
    text::canonical,
};

pub async fn judge(reviewer: Arc<Reviewer>, target: Target, input: Judge) -> Result<Judged> {
    let repo = reviewer.repos.find(target).await?;
    let tree = reviewer.repos.trees.of(&repo).await;
    blocking(move || {
        repo.store.write(|change| {
            let item = Desk {
                repo: &repo,
                suggester: &reviewer.suggester,
                catalog: change.catalog,
                ledger: change.ledger(),
                tree: tree.as_deref(),
            }
            .find(&input.key)?;
            if item.row().stamp != input.stamp {
                return Err(item::changed());
            }
            let mut court = Court {
                change,
                config: repo.config(),
                tree: tree.as_deref(),
                undo: Vec::new(),
            };
            court.rule_on(&item, input.ruling)?;
            Ok(Judged {
                undo: Undo(court.undo),
            })
        })
    })
    .await
}

struct Court<'a, 'change> {
    change: &'a mut Change<'change>,
    config: &'a Config,
    tree: Option<&'a Tree>,
    undo: Vec<UndoStep>,
}

impl Court<'_, '_> {
    fn rule_on(&mut self, item: &Item, ruling: Ruling) -> Result<()> {
        match (item, ruling) {
            (Item::Suggestion(cluster), Ruling::Approve) => {
                self.accept(item, cluster, &Patch::default())
            }
            (Item::Suggestion(cluster), Ruling::Edit(patch)) => self.accept(item, cluster, &patch),
            (Item::Suggestion(cluster), Ruling::MergeInto(target)) => {
                self.support(&target, citations(cluster))
            }
            (Item::Suggestion(cluster), Ruling::Reject) => {
                self.undo.push(UndoStep::Undismiss(cluster.id.clone()));
                self.change.put_record(&cluster.id, &cluster.dismissal())
            }

            (Item::Revision(_, proposal), Ruling::Edit(patch)) => {
                scope::check(patch.scope.as_deref().unwrap_or_default())?;
                self.undo.push(UndoStep::RestoreProposal(proposal.clone()));
                self.change.put_proposal(&Proposal {
                    patch: patch.over(proposal.patch.clone()),
                    updated_at: self.change.now.clone(),
                    ..proposal.clone()
                })
            }
            (Item::Revision(_, proposal), Ruling::Reject) => {
                self.close(proposal, ProposalStatus::Rejected)
            }
            (Item::Revision(entry, proposal), Ruling::Approve) => {
                self.close(proposal, ProposalStatus::Approved)?;
                self.save(
                    &entry.file.rule,
                    patched(entry.file.rule.clone(), &proposal.patch)?,
                    Action::Revised,
                )
            }
            (Item::Revision(..), Ruling::MergeInto(_)) => {
                Err(Code::InvalidAdminState.because("a revision already belongs to a rule"))
            }

            (Item::Recheck(entry, open), Ruling::Approve) => {
                self.keep(&entry.file.rule, open, item.change())
            }
            (Item::Rule(entry) | Item::Recheck(entry, _), ruling) => {
                self.rule_on_rule(&entry.file.rule, ruling)
            }
        }
    }

    fn rule_on_rule(&mut self, rule: &Rule, ruling: Ruling) -> Result<()> {
        let (id, status) = (&rule.front.id, rule.front.status);
        let (after, action) = match ruling {
            Ruling::Approve if status.awaits_review() => {
                (activated(rule.clone()), Action::Approved)
            }
            Ruling::Approve if !status.is_open() => (activated(rule.clone()), Action::Restored),
            Ruling::Reject if status.awaits_review() => (
                with_status(rule.clone(), Status::Rejected),
                Action::Rejected,
            ),
            Ruling::Reject if status == Status::Active => (
                with_status(rule.clone(), Status::Deprecated),
                Action::Retired,
            ),
            Ruling::Edit(patch) => (patched(rule.clone(), &patch)?, Action::Edited),
            Ruling::MergeInto(target) if target != *id && status.is_open() => {
                let evidence = self
                    .change
                    .evidence_for(id)?
                    .into_iter()
                    .filter(|evidence| evidence.status == EvidenceStatus::Active);
                self.support(
                    &target,
                    evidence
                        .map(|evidence| (evidence.thread_id, evidence.comment_ids))
                        .collect(),
                )?;
                let mut merged = with_status(rule.clone(), Status::Deprecated);
                merged
                    .front
                    .related_ids
                    .get_or_insert_default()
                    .push(target);
                (merged, Action::Merged)
            }
            _ => return Err(Error::wrong_status(id, status)),
        };
        self.save(rule, after, action)
    }

    /// Taken back, it becomes a candidate, so that an edit is not lost.
    fn accept(&mut self, item: &Item, cluster: &Cluster, patch: &Patch) -> Result<()> {
        let proposed = patched(curate::manual_rule(self.change, item.current()?)?, patch)?;
        self.save(&proposed, activated(proposed.clone()), Action::Added)?;
        let steps = self.undo.len();
        self.support(&proposed.front.id, citations(cluster))?;
        self.undo.truncate(steps);
        Ok(())
    }

    fn keep(&mut self, rule: &Rule, open: &[Concern], change: Option<Patch>) -> Result<()> {
        self.confirm(&rule.front.id, open)?;
        change.map_or(Ok(()), |patch| {
            self.save(rule, patched(rule.clone(), &patch)?, Action::Revised)
        })
    }

    fn confirm(&mut self, id: &KnowledgeId, open: &[Concern]) -> Result<()> {
        let Confirmation(mut seen) = self.change.record(id.as_str())?.unwrap_or_default();
        seen.extend(open.iter().map(Concern::key));
        self.change.put_record(id.as_str(), &Confirmation(seen))?;
        self.undo.push(UndoStep::Unconfirm(id.clone()));
        Ok(())
    }

    fn support(
        &mut self,
        rule: &KnowledgeId,
        citations: Vec<(ThreadId, Vec<CommentId>)>,
    ) -> Result<()> {
        self.change.existing_rule(rule)?;
        let present = self.change.evidence_for(rule)?;
        for (id, cited) in citations {
            let is_counted = present.iter().any(|evidence| {
                evidence.thread_id == id && evidence.status == EvidenceStatus::Active
            });
            if let Some(thread) = self
                .change
                .thread(&id)?
                .filter(|thread| !is_counted && !thread.comments.is_empty())
            {
                let added = evidence::add(self.change, self.config, &thread, rule, &cited)?;
                self.undo.push(UndoStep::RemoveEvidence {
                    rule: rule.clone(),
                    id: added.evidence_id,
                });
            }
        }
        Ok(())
    }

    fn close(&mut self, proposal: &Proposal, status: ProposalStatus) -> Result<()> {
        self.undo.push(UndoStep::RestoreProposal(proposal.clone()));
        close(self.change, proposal, status)
    }

    fn save(&mut self, before: &Rule, after: Rule, action: Action) -> Result<()> {
        let saved = self.change.save_rule(after, action)?;
        // The person saw that it covers no file yet, so that is no reason to ask again.
        if before.front.status != Status::Active
            && saved.status() == Status::Active
            && let Some(gone @ Concern::FilesGone(_)) = self
                .tree
                .and_then(|tree| concerns::about_scope(&saved.front().scope, tree))
        {
            self.confirm(saved.id(), &[gone])?;
        }
        self.undo.push(UndoStep::RestoreRule {
            front: Box::new(before.front.clone()),
            body: before.body.clone(),
            if_still: substance(&saved.rule),
        });
        Ok(())
    }
}

fn citations(cluster: &Cluster) -> Vec<(ThreadId, Vec<CommentId>)> {
    cluster
        .quotes
        .iter()
        .map(|quote| {
            (
                quote.source.thread_id.clone(),
                vec![quote.comment_id.clone()],
            )
        })
        .collect()
}

/// Not the ETag, which undoing one step changes before the step before it is undone.
fn substance(rule: &Rule) -> Hex {
    let front = &rule.front;
    canonical::hex(&(
        &front.rule,
        front.status,
        front.severity,
        front.category,
        &front.scope,
        &front.other,
        &rule.body,
    ))
}

pub fn undo(repo: &Repo, Undo(steps): Undo) -> Result<Done> {
    repo.store.write(|change| {
        for step in steps.into_iter().rev() {
            match step {
                UndoStep::RestoreRule {
                    front,
                    body,
                    if_still,
                } => {
                    if substance(&change.existing_rule(&front.id)?.rule) != if_still {
                        return Err(item::changed());
                    }
                    change.save_rule(
                        Rule {
                            front: *front,
                            body,
                        },
                        Action::Undone,
                    )?;
                }
                UndoStep::RestoreProposal(proposal) => change.put_proposal(&proposal)?,
                UndoStep::RemoveEvidence { rule, id } => {
                    let added = change
                        .evidence_for(&rule)?
                        .into_iter()
                        .find(|evidence| evidence.evidence_id == id);
                    added
                        .map(|evidence| change.remove_evidence(&evidence))
                        .transpose()?;
                }
                UndoStep::Undismiss(id) => change.remove_record::<Dismissal>(&id)?,
                UndoStep::Unconfirm(rule) => change.remove_record::<Confirmation>(rule.as_str())?,
            }
        }
        Ok(Done {})
    })
}
