//! Carries out what a key asked for: decisions and their undoing, and other programs.

use std::slice;

use proto::{
    Code, Error, RepoName, Result,
    calls::{
        GetStatus, ItemKey, Judge, Judgement, Kind, Patch, Row, RuleDraft, Target, ThreadView, Undo,
    },
};

use super::{
    external,
    picker::Picker,
    runtime::Console,
    screen::Screen,
    state::{Notice, Overlay, Tab},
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
    pub(super) fn decide(&mut self, rows: &[Row], judgement: &Judgement) -> Result<()> {
        self.judge(rows, judgement, |judged| match rows {
            [only] => quoted(&only.title),
            _ => count(judged, "item"),
        })
    }

    pub(super) fn remove_thread(&mut self, row: &Row, thread: &ThreadView) -> Result<()> {
        let judgement = Judgement::RemoveThread(thread.thread_id.clone());
        self.judge(slice::from_ref(row), &judgement, |_| {
            format!("the thread of #{}", thread.pr_number)
        })
    }

    /// Applies the judgement to each row. It goes on past a refusal, and returns the last one.
    /// `subject` names what was judged, given how many rows that was.
    fn judge(
        &mut self,
        rows: &[Row],
        judgement: &Judgement,
        subject: impl FnOnce(usize) -> String,
    ) -> Result<()> {
        let Some(first) = rows.first() else {
            return Ok(());
        };
        let mut undo = Undo::default();
        let mut judged = 0;
        let mut refusal = None;
        for row in rows {
            let input = Judge::Item(row.seen(), judgement.clone());
            match self.session.call(&self.target, input) {
                Ok(answer) => {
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
                subject: subject(judged),
            };
            self.record(past_tense(judgement, first.kind), entry);
        }
        self.reload()?;
        if let Some((row, error)) = refusal {
            self.state.select(&row.key);
            return Err(error);
        }
        Ok(())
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
    pub(super) fn save_form(&mut self) -> Result<()> {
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
        let subject = quoted(patch.rule.as_deref().unwrap_or(&row.title));
        // Saving a suggestion approves it, so that is worth doing even without a change.
        if (!patch.is_empty() || row.kind == Kind::Suggestion)
            && let Err(error) =
                self.judge(slice::from_ref(row), &Judgement::Edit(patch), |_| subject)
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
    pub(super) fn edit_externally(&mut self, screen: &mut Screen) -> Result<()> {
        let Some(Overlay::Form(form)) = self.state.overlay.take() else {
            return Ok(());
        };
        let mut draft = form.original.clone();
        let text = draft.to_text();
        let mistake = match screen.suspend_for(|| external::edit(&text))? {
            Some(edited) if edited.trim() != text.trim() => draft.read_text(&edited),
            _ => return Err(Code::CliOperationFailed.because("The editor saved no change.")),
        };
        self.state.overlay = Some(Overlay::Form(Box::new(form.filled_with(draft))));
        match mistake {
            Some(mistake) => Err(Code::RequestInvalid.because(mistake)),
            None => self.save_form(),
        }
    }

    pub(super) fn undo(&mut self) -> Result<()> {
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

    pub(super) fn open_url(&mut self, url: &str) -> Result<()> {
        external::open_in_browser(url)?;
        self.state.notify(&format!("Opened {url}"));
        Ok(())
    }

    pub(super) fn list_repositories(&mut self) -> Result<()> {
        let status = self.session.call(&self.target, GetStatus {})?;
        let names = status.repos.into_iter().map(|status| status.repo);
        self.state.overlay = Some(Overlay::Picker(Picker::of_repositories(names)));
        Ok(())
    }

    pub(super) fn switch_repository(&mut self, name: RepoName) -> Result<()> {
        *self = Self::open(self.session, &Target::named(name))?;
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
