//! Carries out what a key asked for: decisions and their undoing, and other programs.

use std::slice;

use proto::{
    Code, Error, Result,
    calls::{GetStatus, ItemKey, Judge, Judgement, Kind, Patch, Row, RuleDraft, Target, Undo},
};

use super::{
    Console,
    batch::Choice,
    input::Effect,
    picker::Picker,
    state::{Notice, Overlay, Tab},
    terminal::{self, Screen},
};
use crate::{present::count, sanitize::one_line};

/// What undoes the decisions of one key press.
pub struct UndoEntry {
    undo: Undo,
    /// The item to select afterwards.
    first_item: ItemKey,
    /// How many items it counted as decided.
    decided: usize,
    subject: String,
}

impl Console<'_> {
    pub(super) fn carry_out(&mut self, effect: Effect, screen: &mut Screen) -> Result<()> {
        match effect {
            Effect::Decide(rows, judgement) => self.judge(&rows, &judgement)?,
            Effect::ApproveBatch => self.approve_batch()?,
            Effect::SaveForm => self.save_form()?,
            Effect::EditExternally => self.edit_externally(screen)?,
            Effect::Undo => self.undo()?,
            Effect::OpenUrl(url) => {
                terminal::open_in_browser(&url)?;
                self.state.notify(&format!("Opened {url}"));
            }
            Effect::ListRepositories => {
                let status = self.session.call(&self.target, GetStatus {})?;
                let names = status.repos.into_iter().map(|status| status.repo);
                self.state.overlay = Some(Overlay::Picker(Picker::of_repositories(names)));
            }
            Effect::SwitchRepository(name) => {
                *self = Self::open(self.session, &Target::named(name))?
            }
            // The loop ends with these.
            Effect::Quit | Effect::Interrupt => {}
        }
        Ok(())
    }

    /// Applies the judgement to each row. It goes on past a refusal, and returns the last one.
    fn judge(&mut self, rows: &[Row], judgement: &Judgement) -> Result<()> {
        let Some(first) = rows.first() else {
            return Ok(());
        };
        let mut undo = Undo::default();
        let mut judged = 0;
        let mut refusal = None;
        let mut is_shown = true;
        for row in rows {
            let input = Judge::Item(row.seen(), judgement.clone());
            match self.session.call(&self.target, input) {
                Ok(answer) => {
                    is_shown = is_shown
                        && matches!(judgement, Judgement::Approve | Judgement::Reject)
                        && self.state.settle(row, &answer);
                    undo.0.extend(answer.undo.0);
                    judged += 1;
                }
                Err(error) => refusal = Some((row, error)),
            }
        }
        if judged > 0 {
            let entry = UndoEntry {
                undo,
                first_item: first.key.clone(),
                decided: if settles(judgement, first.kind) {
                    judged
                } else {
                    0
                },
                subject: self.subject(first, judged, judgement),
            };
            self.record(past_tense(judgement, first.kind), entry);
        }
        if !is_shown || refusal.is_some() {
            self.reload()?;
        }
        if let Some((row, error)) = refusal {
            self.state.select(&row.key);
            return Err(error);
        }
        Ok(())
    }

    /// If a rule has changed, nothing is approved, and the page stays open with that rule left out.
    fn approve_batch(&mut self) -> Result<()> {
        let Some(Overlay::Batch(batch)) = &self.state.overlay else {
            return Ok(());
        };
        let shown = Vec::from_iter(batch.with(Choice::Approve).map(|it| it.row.seen()));
        let Some(first_item) = shown.first().map(|seen| seen.key.clone()) else {
            self.state.close_approved_batch();
            return Ok(());
        };
        let decided = shown.len();
        let judged = self.session.call(&self.target, Judge::Together(shown));
        if judged.is_ok() {
            self.state.close_approved_batch();
        }
        let reloaded = self.reload();
        let entry = UndoEntry {
            undo: judged?.undo,
            first_item,
            decided,
            subject: count(decided, "rule"),
        };
        self.record("Approved", entry);
        reloaded
    }

    /// Names what was judged, which is `number` rows from `first` on.
    fn subject(&self, first: &Row, number: usize, judgement: &Judgement) -> String {
        let mut threads = self.state.item.iter().flat_map(|item| &item.threads);
        match judgement {
            Judgement::RemoveThread(id) => match threads.find(|it| it.thread_id == *id) {
                Some(thread) => format!("the thread of #{}", thread.pr_number),
                None => "the thread".to_owned(),
            },
            Judgement::Edit(patch) => quoted(patch.rule.as_ref().unwrap_or(&first.current.rule)),
            _ if number == 1 => quoted(&first.current.rule),
            _ => count(number, "item"),
        }
    }

    fn record(&mut self, verb: &str, entry: UndoEntry) {
        self.state.notice = Some(Notice::Done {
            outcome: format!("{verb} (u undoes)"),
            subject: entry.subject.clone(),
        });
        self.state.decided += entry.decided;
        self.undo_stack.push(entry);
    }

    /// The form stays open until what it holds is stored, so that nothing typed is lost.
    fn save_form(&mut self) -> Result<()> {
        let Some(Overlay::Form(form)) = &mut self.state.overlay else {
            return Ok(());
        };
        let draft = form.draft();
        let complaint = match form.row.clone() {
            Some(row) => match draft.patch_from(&form.original) {
                Ok(patch) => return self.save_edit(&row, patch),
                Err(complaint) => complaint,
            },
            None => match draft.new_rule() {
                Ok(rule) => return self.save_new_rule(rule),
                Err(complaint) => complaint,
            },
        };
        form.focus = complaint.field;
        Err(Code::RequestInvalid.because(complaint.text))
    }

    fn save_edit(&mut self, row: &Row, patch: Patch) -> Result<()> {
        // Saving a suggestion approves it, so that is worth doing even without a change.
        if (!patch.is_empty() || row.kind == Kind::Suggestion)
            && let Err(error) = self.judge(slice::from_ref(row), &Judgement::Edit(patch))
        {
            if error.code == Code::ReviewItemChanged && self.state.rebase_form() {
                self.state.notify(
                    "It changed while you were editing. ctrl-s again puts your changes on top.",
                );
                return Ok(());
            }
            return Err(error);
        }
        self.state.overlay = None;
        Ok(())
    }

    fn save_new_rule(&mut self, draft: RuleDraft) -> Result<()> {
        let subject = quoted(&draft.rule);
        let written = self.session.call(&self.target, Judge::NewRule(draft))?;
        self.state.overlay = None;
        let Some(document) = written.document else {
            return Err(Error::internal("a new rule has a file"));
        };
        let key = ItemKey::Rule(document.frontmatter.id);
        let entry = UndoEntry {
            undo: written.undo,
            first_item: key.clone(),
            decided: 1,
            subject,
        };
        self.record("Added", entry);
        self.reload()?;
        if self.state.tab == Tab::Rules {
            self.state.select(&key);
        }
        Ok(())
    }

    /// The form opens only if the text that comes back cannot be saved.
    fn edit_externally(&mut self, screen: &mut Screen) -> Result<()> {
        let Some(Overlay::Form(form)) = self.state.overlay.take() else {
            return Ok(());
        };
        let mut draft = form.original.clone();
        let text = draft.to_text();
        let mistake = match screen.suspend_for(|| terminal::edit(&text))? {
            Some(edited) if edited.trim() != text.trim() => draft.read_text(&edited),
            _ => return Err(Code::CliOperationFailed.because("The editor saved no change.")),
        };
        self.state.overlay = Some(Overlay::Form(Box::new(form.filled_with(draft))));
        match mistake {
            Some(mistake) => Err(Code::RequestInvalid.because(mistake)),
            None => self.save_form(),
        }
    }

    fn undo(&mut self) -> Result<()> {
        let Some(entry) = self.undo_stack.pop() else {
            self.state.notify("There is nothing to undo.");
            return Ok(());
        };
        // The item is shown as it now is, also when the daemon refuses.
        let undone = self.session.call(&self.target, entry.undo);
        self.reload()?;
        self.state.select(&entry.first_item);
        undone?;
        self.state.decided -= entry.decided;
        self.state.notice = Some(Notice::Done {
            outcome: "Undone".to_owned(),
            subject: entry.subject,
        });
        Ok(())
    }
}

fn quoted(rule: &str) -> String {
    format!("“{}”", one_line(rule))
}

/// Whether the judgement decides the item, rather than only changing it.
fn settles(judgement: &Judgement, kind: Kind) -> bool {
    match judgement {
        Judgement::Edit(_) => kind == Kind::Suggestion,
        Judgement::RemoveThread(_) => false,
        _ => true,
    }
}

fn past_tense(judgement: &Judgement, kind: Kind) -> &'static str {
    match (judgement, kind) {
        (Judgement::Approve, Kind::Recheck) => "Kept",
        (Judgement::Approve, Kind::Retired | Kind::Rejected) => "Restored",
        (Judgement::Approve, _) | (Judgement::Edit(_), Kind::Suggestion) => "Approved",
        (Judgement::Reject, Kind::Suggestion) => "Dismissed",
        (Judgement::Reject, Kind::Active | Kind::Recheck) => "Retired",
        (Judgement::Reject, _) => "Rejected",
        (Judgement::Edit(_), _) => "Saved",
        (Judgement::MergeInto(_), _) => "Merged",
        (Judgement::Replace(_), _) => "Approved in place of the old rule",
        (Judgement::RemoveThread(_), _) => "Removed",
    }
}
