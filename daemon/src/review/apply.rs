//! Writes a person's decisions, for the command line and the console alike.

use std::sync::Arc;

use proto::{
    Code, Result,
    calls::{Action, Proposal, UndoStep},
    ids::KnowledgeId,
    vocabulary::{ProposalStatus, Status},
};

use super::{
    concerns::{self, Concern},
    undo, view,
};
use crate::{
    model::{
        Decision,
        kv::Confirmation,
        rule::{Rule, RuleFile},
        transition,
    },
    repos::tree::Tree,
    store::Change,
};

/// Applies decisions in one change, and collects the steps that would undo them.
pub struct DecisionWriter<'a, 'change> {
    pub change: &'a mut Change<'change>,
    tree: Option<&'a Tree>,
    pub undo: Vec<UndoStep>,
}

impl<'a, 'change> DecisionWriter<'a, 'change> {
    pub fn new(change: &'a mut Change<'change>, tree: Option<&'a Tree>) -> Self {
        Self {
            change,
            tree,
            undo: Vec::new(),
        }
    }

    pub fn apply_decision(&mut self, rule: &Rule, decision: Decision) -> Result<Arc<RuleFile>> {
        let after = transition(rule, decision)?;
        let saved = self.change.save_rule(after.rule, after.action)?;
        if rule.front.status != Status::Active && saved.status() == Status::Active {
            self.confirm_empty_scope(&saved)?;
        }
        self.undo.push(undo::restore_step(rule, &saved.rule));
        Ok(saved)
    }

    /// Saves a new rule as approved. Undoing that leaves a candidate, so that no edit is lost.
    pub fn add_active(&mut self, proposed: &Rule) -> Result<Arc<RuleFile>> {
        let approved = transition(proposed, Decision::Approve)?.rule;
        let saved = self.change.save_rule(approved, Action::Added)?;
        self.confirm_empty_scope(&saved)?;
        let candidate = undo::as_candidate(&saved.rule);
        self.undo.push(undo::restore_step(&candidate, &saved.rule));
        Ok(saved)
    }

    /// Marks a proposal as approved. The caller then revises `rule` with its patch.
    pub fn approve_proposal(&mut self, rule: &KnowledgeId, proposal: &Proposal) -> Result<()> {
        if proposal.knowledge_id != *rule {
            let message = format!("{} is not a revision of {rule}", proposal.proposal_id);
            return Err(Code::RevisionProposalChanged
                .because(message)
                .hint("Look at it again."));
        }
        self.update_proposal(proposal, |stored| stored.status = ProposalStatus::Approved)
    }

    /// Updates a proposal, provided that it is still pending and as the person has `seen` it.
    pub fn update_proposal(
        &mut self,
        seen: &Proposal,
        update: impl FnOnce(&mut Proposal),
    ) -> Result<()> {
        let id = &seen.proposal_id;
        let Some(mut stored) = self.change.proposal(id)? else {
            return Err(view::no_proposal(id));
        };
        if stored.status != ProposalStatus::Pending {
            let message = format!("{id} is already {}", stored.status);
            return Err(Code::RevisionProposalNotPending.because(message));
        }
        if stored != *seen {
            return Err(Code::RevisionProposalChanged
                .because(format!("{id} has changed since it was shown"))
                .hint("Look at it again."));
        }
        update(&mut stored);
        stored.updated_at = self.change.now.clone();
        self.undo.push(UndoStep::RestoreProposal(seen.clone()));
        self.change.put_proposal(&stored)
    }

    /// Remembers that the person keeps the rule in spite of `concerns`.
    pub fn confirm(&mut self, rule: &KnowledgeId, concerns: &[Concern]) -> Result<()> {
        let Confirmation(mut confirmed) = self.change.record(rule.as_str())?.unwrap_or_default();
        for key in concerns.iter().map(Concern::key) {
            if !confirmed.contains(&key) {
                confirmed.push(key);
                self.undo.push(UndoStep::Unconfirm(rule.clone()));
            }
        }
        self.change
            .put_record(rule.as_str(), &Confirmation(confirmed))
    }

    /// A person who activates a rule for files that do not exist yet is not asked about them again.
    fn confirm_empty_scope(&mut self, file: &RuleFile) -> Result<()> {
        let Some(tree) = self.tree else {
            return Ok(());
        };
        match concerns::about_scope(&file.front().scope, tree) {
            Some(gone @ Concern::FilesGone(_)) => self.confirm(file.id(), &[gone]),
            _ => Ok(()),
        }
    }
}
