//! Writes what a person's judgement changes, and collects the steps that would undo it.

use std::sync::Arc;

use proto::{
    Result,
    calls::{Action, Judgement, Patch, Proposal, RuleDraft, UndoStep},
    ids::KnowledgeId,
    vocabulary::Status,
};
use rk_core::{
    model::{
        kv::Confirmation,
        patched,
        rule::{Rule, RuleFile},
        transition,
    },
    text::canonical,
};

use super::{
    concerns::{self, Concern},
    undo,
};
use crate::{delivery::tools::curate, repos::tree::Tree, store::Change};

pub struct DecisionWriter<'a, 'change> {
    pub change: &'a mut Change<'change>,
    tree: Option<&'a Tree>,
    pub first_saved: Option<Arc<RuleFile>>,
    pub undo: Vec<UndoStep>,
}

impl<'a, 'change> DecisionWriter<'a, 'change> {
    pub fn new(change: &'a mut Change<'change>, tree: Option<&'a Tree>) -> Self {
        Self {
            change,
            tree,
            first_saved: None,
            undo: Vec::new(),
        }
    }

    pub fn apply(&mut self, rule: &Rule, judgement: &Judgement) -> Result<()> {
        let (after, action) = transition(rule, judgement)?;
        self.save(rule, after, action)
    }

    /// Accepts a change that somebody else proposed.
    pub fn revise(&mut self, rule: &Rule, patch: &Patch) -> Result<()> {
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
        if before.front.status != Status::Active && saved.status() == Status::Active {
            self.confirm_empty_scope(&saved)?;
        }
        self.undo.push(match action {
            Action::Added => undo::restore_step(&undo::as_candidate(&saved.rule), &saved.rule),
            _ => undo::restore_step(before, &saved.rule),
        });
        self.first_saved.get_or_insert(saved);
        Ok(())
    }

    pub fn update_proposal(
        &mut self,
        earlier: &Proposal,
        update: impl FnOnce(&mut Proposal),
    ) -> Result<()> {
        let mut proposal = earlier.clone();
        update(&mut proposal);
        proposal.updated_at = self.change.now.clone();
        self.undo.push(UndoStep::RestoreProposal {
            earlier: earlier.clone(),
            if_still: canonical::hex(&proposal),
        });
        self.change.put_proposal(&proposal)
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
