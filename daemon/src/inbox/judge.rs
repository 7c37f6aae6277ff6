//! A person's judgement, from the console or the command line. It is answered with the steps that
//! would undo it.

use std::sync::Arc;

use proto::{
    Code, Error, Result,
    calls::{
        Action, ItemKey, Judge, Judged, Judgement, Patch, Proposal, RuleDraft, Seen, Target,
        UndoStep,
    },
    ids::{CommentId, KnowledgeId, ThreadId},
    vocabulary::{ProposalStatus, Status},
};
use rk_core::{
    learning::suggestions::Cluster,
    model::{
        check_merge_target, check_patch, config::Config, kv::Confirmation, patched, rule::Rule,
        transition,
    },
    text::canonical,
};

use super::{
    Checkout, Reviewer, Snapshot,
    concerns::{self, Concern},
    item::{self, Item},
    list, undo,
};
use crate::{
    adapters::os::blocking,
    delivery::tools::{curate, scopes},
    repos::tree::Tree,
    store::{Change, evidence, exclusion},
};

/// A thread, with those of its comments that speak for a rule.
type Citation = (ThreadId, Vec<CommentId>);

pub async fn judge(reviewer: Arc<Reviewer>, target: Target, mut input: Judge) -> Result<Judged> {
    let repo = match input {
        Judge::NewRule(_) => reviewer.repos.find_or_register(target).await?,
        Judge::Item(..) | Judge::Together(_) => reviewer.repos.find(target).await?,
    };
    let typed_scope = match &mut input {
        Judge::NewRule(draft) => Some(&mut draft.scope),
        Judge::Item(_, Judgement::Edit(patch)) => patch.scope.as_mut(),
        Judge::Item(..) | Judge::Together(_) => None,
    };
    if let Some(scope) = typed_scope {
        let written = scopes::read(&repo, scope.clone()).await?;
        written.check_form()?;
        *scope = written.globs;
    }
    let checkout = Checkout {
        tree: reviewer.repos.trees.of(&repo).await,
        ..Checkout::default()
    };
    let write = move || {
        let judged = repo.store.write(|change| {
            let mut writer = Writer::new(change, repo.config(), checkout.tree.as_deref());
            let (shown, judgement) = match input {
                Judge::Item(seen, judgement) => (vec![seen], judgement),
                Judge::Together(shown) => (shown, Judgement::Approve),
                Judge::NewRule(draft) => {
                    writer.add_active(draft, &Patch::default())?;
                    return Ok(writer.judged);
                }
            };
            for seen in shown {
                let snapshot = Snapshot {
                    reviewer: &reviewer,
                    repo: &repo,
                    catalog: writer.change.catalog,
                    ledger: writer.change.ledger(),
                    checkout: &checkout,
                };
                writer.judge(&snapshot.find(&seen.key)?, &seen, &judgement)?;
            }
            Ok(writer.judged)
        })?;
        let version = list::version_of(&repo);
        Ok(Judged { version, ..judged })
    };
    blocking(write).await
}

/// Writes what a judgement changes, and collects the steps that would undo it.
pub(super) struct Writer<'a, 'change> {
    change: &'a mut Change<'change>,
    config: &'a Config,
    tree: Option<&'a Tree>,
    pub judged: Judged,
}

impl<'a, 'change> Writer<'a, 'change> {
    pub fn new(
        change: &'a mut Change<'change>,
        config: &'a Config,
        tree: Option<&'a Tree>,
    ) -> Self {
        Self {
            change,
            config,
            tree,
            judged: Judged::default(),
        }
    }

    /// Refuses an item that is no longer as it was `seen`.
    pub fn judge(&mut self, item: &Item, seen: &Seen, judgement: &Judgement) -> Result<()> {
        // The catalog may lack a hand edit of the last moment, so the rule's file is looked at too.
        let is_on_disk = item.entry().is_none_or(|entry| {
            let on_disk = self.change.rule(entry.file.id());
            on_disk.is_some_and(|file| file.etag == entry.file.etag)
        });
        if !is_on_disk || item.seen() != *seen {
            return Err(item::changed());
        }
        match (item, judgement) {
            (Item::Revision(entry, proposal), _) => {
                self.judge_revision(&entry.file.rule, proposal, judgement)
            }
            (_, Judgement::Replace(old)) => {
                self.judge(item, seen, &Judgement::Approve)?;
                self.retire(old)
            }
            (Item::Suggestion(cluster), _) => {
                self.judge_suggestion(cluster, item.draft()?, judgement)
            }
            (Item::Doubted(entry, concerns), Judgement::Approve) => {
                self.confirm(entry.file.id(), concerns)?;
                match item.change() {
                    Some(patch) => self.revise(&entry.file.rule, &patch),
                    None if entry.file.status() == Status::Active => Ok(()),
                    None => self.judge_rule(&entry.file.rule, judgement),
                }
            }
            (Item::Rule(entry) | Item::Doubted(entry, _), _) => {
                self.judge_rule(&entry.file.rule, judgement)
            }
        }
    }

    fn judge_rule(&mut self, rule: &Rule, judgement: &Judgement) -> Result<()> {
        let id = &rule.front.id;
        if let Judgement::RemoveThread(thread) = judgement {
            if !exclusion::exclude(self.change, id, thread)? {
                return Err(item::changed());
            }
            let (rule, thread) = (id.clone(), thread.clone());
            self.undo_with(UndoStep::ReadmitThread { rule, thread });
            return Ok(());
        }
        let (after, action) = transition(rule, judgement)?;
        self.save(rule, after, action)?;
        if let Judgement::MergeInto(target) = judgement {
            let evidence = evidence::active_for(self.change.ledger(), id)?.into_iter();
            self.hand_over(target, evidence.map(|it| (it.thread_id, it.comment_ids)))?;
        }
        Ok(())
    }

    fn judge_revision(
        &mut self,
        rule: &Rule,
        earlier: &Proposal,
        judgement: &Judgement,
    ) -> Result<()> {
        let mut proposal = earlier.clone();
        match judgement {
            Judgement::Approve => {
                proposal.status = ProposalStatus::Approved;
                self.revise(rule, &proposal.patch)?;
            }
            Judgement::Reject => proposal.status = ProposalStatus::Rejected,
            Judgement::Edit(patch) => {
                check_patch(patch)?;
                proposal.patch = patch.clone().over(proposal.patch);
            }
            Judgement::MergeInto(_) | Judgement::Replace(_) => {
                return Err(Code::InvalidAdminState.because("a revision already belongs to a rule"));
            }
            Judgement::RemoveThread(_) => return self.judge_rule(rule, judgement),
        }
        proposal.updated_at = self.change.now.clone();
        self.undo_with(UndoStep::RestoreProposal {
            earlier: earlier.clone(),
            if_still: canonical::hex(&proposal),
        });
        self.change.put_proposal(&proposal)
    }

    fn judge_suggestion(
        &mut self,
        cluster: &Cluster,
        draft: RuleDraft,
        judgement: &Judgement,
    ) -> Result<()> {
        let quotes = cluster.quotes.iter();
        let cited = quotes.map(|it| (it.source.thread_id.clone(), vec![it.comment_id.clone()]));
        let edit = match judgement {
            Judgement::Approve | Judgement::Replace(_) => &Patch::default(),
            Judgement::Edit(patch) => patch,
            Judgement::Reject => {
                self.undo_with(UndoStep::Undismiss(cluster.id.clone()));
                return self.change.put_record(&cluster.id, &cluster.dismissal());
            }
            Judgement::MergeInto(target) => return self.hand_over(target, cited),
            Judgement::RemoveThread(_) => {
                return Err(Code::InvalidAdminState
                    .because("a suggestion is not a rule yet")
                    .hint("Approve it first, and then remove the thread from the rule."));
            }
        };
        let id = self.add_active(draft, edit)?;
        // An undo leaves the rule as a candidate, and the candidate keeps its evidence.
        self.add_evidence(&id, cited).map(drop)
    }

    /// The replaced rule keeps its threads, because they may ask for the opposite of the new one.
    fn retire(&mut self, seen: &Seen) -> Result<()> {
        let ItemKey::Rule(id) = &seen.key else {
            return Err(Code::InvalidAdminState.because("only a rule can be replaced"));
        };
        let old = self.change.catalog.get(id).ok_or_else(item::changed)?;
        self.judge(&Item::Rule(Arc::clone(old)), seen, &Judgement::Reject)?;
        match old.file.status() {
            Status::Active => Ok(()),
            status => Err(Error::wrong_status(id, status)),
        }
    }

    /// Accepts a change that somebody else proposed.
    fn revise(&mut self, rule: &Rule, patch: &Patch) -> Result<()> {
        self.save(rule, patched(rule, patch)?, Action::Revised)
    }

    /// Saves a new rule as approved. Undoing that leaves a candidate, so that no edit is lost.
    pub fn add_active(&mut self, draft: RuleDraft, edit: &Patch) -> Result<KnowledgeId> {
        let proposed = patched(&curate::manual_rule(self.change, draft)?, edit)?;
        let (approved, _) = transition(&proposed, &Judgement::Approve)?;
        self.save(&proposed, approved, Action::Added)?;
        Ok(proposed.front.id)
    }

    fn save(&mut self, before: &Rule, after: Rule, action: Action) -> Result<()> {
        let saved = self.change.save_rule(after, action)?;
        // A person who activates a rule for files that do not exist yet is not asked about them.
        if before.front.status != Status::Active
            && saved.status() == Status::Active
            && let Some(tree) = self.tree
            && let Some(gone @ Concern::FilesGone(_)) =
                concerns::about_scope(&saved.front().scope, tree)
        {
            self.confirm(saved.id(), &[gone])?;
        }
        self.undo_with(match action {
            Action::Added => undo::restore_step(&undo::as_candidate(&saved.rule), &saved.rule),
            _ => undo::restore_step(before, &saved.rule),
        });
        self.judged.document.get_or_insert_with(|| saved.document());
        Ok(())
    }

    /// Remembers that the person keeps the rule in spite of `concerns`.
    fn confirm(&mut self, rule: &KnowledgeId, concerns: &[Concern]) -> Result<()> {
        let Confirmation(mut confirmed) = self.change.record(rule.as_str())?.unwrap_or_default();
        for key in concerns.iter().map(Concern::key) {
            if !confirmed.contains(&key) {
                confirmed.push(key);
                self.undo_with(UndoStep::Unconfirm(rule.clone()));
            }
        }
        self.change.touch(rule);
        self.change
            .put_record(rule.as_str(), &Confirmation(confirmed))
    }

    /// Gives the threads of what is merged to the rule that it is merged into.
    fn hand_over(
        &mut self,
        target: &KnowledgeId,
        cited: impl Iterator<Item = Citation>,
    ) -> Result<()> {
        check_merge_target(&self.change.existing_rule(target)?.rule)?;
        let undo = self.add_evidence(target, cited)?;
        self.judged.undo.0.extend(undo);
        Ok(())
    }

    /// Adds the threads that `rule` neither counts yet nor has had removed by a person, and returns
    /// the steps that take them away again.
    fn add_evidence(
        &mut self,
        rule: &KnowledgeId,
        cited: impl Iterator<Item = Citation>,
    ) -> Result<Vec<UndoStep>> {
        let counted = evidence::active_for(self.change.ledger(), rule)?;
        let mut undo = Vec::new();
        for (id, comments) in cited {
            if counted.iter().all(|evidence| evidence.thread_id != id)
                && !exclusion::is_excluded(self.change.ledger(), rule, &id)?
                && let Some(thread) = self.change.thread(&id)?
                && !thread.comments.is_empty()
            {
                let added = evidence::add(self.change, self.config, &thread, rule, &comments)?;
                undo.push(UndoStep::RemoveEvidence {
                    rule: rule.clone(),
                    id: added.evidence_id,
                });
            }
        }
        Ok(undo)
    }

    fn undo_with(&mut self, step: UndoStep) {
        self.judged.undo.0.push(step);
    }
}
