//! The console's event loop, and the effects that reach the daemon and other programs.

use std::{
    env, slice,
    time::{Duration, Instant},
};

use proto::{
    Code, RepoName, Result, Time,
    calls::{GetInbox, GetStatus, ItemKey, Judge, Judgement, Kind, Row, ShowItem, Target, Undo},
};
use ratatui::crossterm::event::{Event, KeyEventKind};

use super::{
    draw::{self, Colours},
    external,
    input::Effect,
    picker::Picker,
    screen::Screen,
    state::{Overlay, State, Tab},
    updates::Updates,
};
use crate::{present::count, sanitize::one_line, session::Session};

/// The longest wait for a key before the screen is redrawn with the daemon's news.
const TICK: Duration = Duration::from_millis(100);
const STATUS_INTERVAL: Duration = Duration::from_secs(1);

pub struct Console<'a> {
    session: &'a Session,
    target: Target,
    state: State,
    updates: Updates,
    undo_stack: Vec<UndoEntry>,
    status_fetched_at: Option<Instant>,
}

/// What undoes the decisions of one key press.
struct UndoEntry {
    undo: Undo,
    /// The item to select afterwards.
    first_item: ItemKey,
}

impl<'a> Console<'a> {
    pub fn open(session: &'a Session, target: &Target) -> Result<Self> {
        let inbox = session.call(target, GetInbox {})?;
        let target = Target::named(inbox.repo.clone());
        let updates = Updates::subscribe(
            session.home().clone(),
            target.clone(),
            inbox.version.clone(),
        );
        Ok(Self {
            session,
            target,
            state: State::new(inbox),
            updates,
            undo_stack: Vec::new(),
            status_fetched_at: None,
        })
    }

    /// Runs until the person quits. An effect that fails becomes a notice, and the loop goes on.
    pub fn run(&mut self, screen: &mut Screen) -> Result<()> {
        let colours = match env::var_os("NO_COLOR") {
            Some(value) if !value.is_empty() => Colours::Off,
            _ => Colours::On,
        };
        loop {
            self.fetch_what_is_shown();
            screen.draw(|frame| draw::draw(frame, &mut self.state, &Time::now(), colours))?;
            let Some(effect) = self.next_effect(screen)? else {
                continue;
            };
            let outcome = match effect {
                Effect::Quit => return Ok(()),
                Effect::Interrupt => {
                    return Err(Code::CliInterrupted.because("stopped; every decision is saved"));
                }
                Effect::Decide(rows, decision) => self.decide(&rows, &decision),
                Effect::SaveEdit => self.save_edit(),
                Effect::EditExternally => self.edit_externally(screen),
                Effect::Undo => self.undo(),
                Effect::OpenUrl(url) => self.open_url(&url),
                Effect::ListRepositories => self.list_repositories(),
                Effect::SwitchRepository(name) => self.switch_repository(name),
            };
            if let Err(error) = outcome {
                self.state.notify(&error.message);
            }
        }
    }

    fn next_effect(&mut self, screen: &Screen) -> Result<Option<Effect>> {
        match screen.next_event(TICK)? {
            Some(Event::Key(key)) if key.kind == KeyEventKind::Press => Ok(self.state.press(key)),
            Some(Event::Paste(text)) => {
                self.state.paste(&text);
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    /// Whatever cannot be fetched now stays blank, and is asked for again later.
    fn fetch_what_is_shown(&mut self) {
        if let Some(inbox) = self.updates.latest() {
            self.state.receive_update(inbox);
        }
        let is_status_due = self
            .status_fetched_at
            .is_none_or(|fetched| fetched.elapsed() > STATUS_INTERVAL);
        if self.state.tab == Tab::Status && is_status_due {
            self.state.status = self.session.daemon_status().unwrap_or_default();
            self.status_fetched_at = Some(Instant::now());
        }
        if self.state.selected_item().is_none()
            && let Some(row) = self.state.selected()
        {
            let item = self
                .session
                .call_if_running(&self.target, ShowItem(row.key.clone()));
            self.state.item = item.unwrap_or_default();
        }
    }

    fn reload(&mut self) -> Result<()> {
        let inbox = self.session.call(&self.target, GetInbox {})?;
        self.state.replace_inbox(inbox);
        Ok(())
    }

    /// Applies the decision to each row. It goes on past a refusal, and returns the last one.
    fn decide(&mut self, rows: &[Row], decision: &Judgement) -> Result<()> {
        let Some(first) = rows.first() else {
            return Ok(());
        };
        let mut undo = Undo::default();
        let mut decided = 0;
        let mut refusal = None;
        for row in rows {
            let input = Judge {
                key: row.key.clone(),
                stamp: row.stamp.clone(),
                judgement: decision.clone(),
            };
            match self.session.call(&self.target, input) {
                Ok(answer) => {
                    undo.0.extend(answer.undo.0);
                    decided += 1;
                }
                Err(error) => refusal = Some((row, error)),
            }
        }
        self.reload()?;
        if decided > 0 {
            let subject = match rows {
                [only] => format!("“{}”", one_line(&only.title)),
                _ => count(decided, "item"),
            };
            let verb = past_tense(decision, first.kind);
            self.state.notify(&format!("{verb} (u undoes): {subject}"));
            self.undo_stack.push(UndoEntry {
                undo,
                first_item: first.key.clone(),
            });
        }
        if let Some((row, error)) = refusal {
            self.state.select(&row.key);
            return Err(error);
        }
        Ok(())
    }

    /// The editor stays open until its text is stored, so that nothing typed is lost.
    fn save_edit(&mut self) -> Result<()> {
        let Some(Overlay::Editor(editor)) = &self.state.overlay else {
            return Ok(());
        };
        let row = editor.row.clone();
        let patch = editor
            .patch()
            .map_err(|complaint| Code::RequestInvalid.because(complaint))?;
        // Saving a suggestion approves it, so that is worth doing even without a change.
        if (!patch.is_empty() || row.kind == Kind::Suggestion)
            && let Err(error) = self.decide(slice::from_ref(&row), &Judgement::Edit(patch))
        {
            if error.code == Code::ReviewItemChanged && self.state.rebase_editor() {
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

    /// The built-in editor opens only if the text that comes back cannot be saved.
    fn edit_externally(&mut self, screen: &mut Screen) -> Result<()> {
        let Some(Overlay::Editor(mut editor)) = self.state.overlay.take() else {
            return Ok(());
        };
        match screen.suspend_for(|| external::edit(&editor.original))? {
            Some(edited) if edited.trim() != editor.original.trim() => editor.set_text(&edited),
            _ => return Err(Code::CliOperationFailed.because("The editor saved no change.")),
        }
        self.state.overlay = Some(Overlay::Editor(editor));
        self.save_edit()
    }

    fn undo(&mut self) -> Result<()> {
        let Some(entry) = self.undo_stack.pop() else {
            return Err(Code::CliOperationFailed.because("There is nothing to undo."));
        };
        // The item is shown as it now is, also when the daemon refuses.
        let undone = self.session.call(&self.target, entry.undo);
        self.reload()?;
        self.state.select(&entry.first_item);
        undone?;
        self.state.notify("Undone.");
        Ok(())
    }

    fn open_url(&mut self, url: &str) -> Result<()> {
        external::open_in_browser(url)?;
        self.state.notify(&format!("Opened {url}"));
        Ok(())
    }

    fn list_repositories(&mut self) -> Result<()> {
        let status = self.session.call(&self.target, GetStatus {})?;
        let names = status.repos.into_iter().map(|status| status.repo);
        self.state.overlay = Some(Overlay::Picker(Picker::of_repositories(names)));
        Ok(())
    }

    fn switch_repository(&mut self, name: RepoName) -> Result<()> {
        *self = Self::open(self.session, &Target::named(name))?;
        Ok(())
    }
}

fn past_tense(decision: &Judgement, kind: Kind) -> &'static str {
    match (decision, kind) {
        (Judgement::Approve, Kind::Recheck) => "Kept",
        (Judgement::Approve, Kind::Retired | Kind::Rejected) => "Restored",
        (Judgement::Approve, _) | (Judgement::Edit(_), Kind::Suggestion) => "Approved",
        (Judgement::Reject, Kind::Suggestion) => "Dismissed",
        (Judgement::Reject, Kind::Active | Kind::Recheck) => "Retired",
        (Judgement::Reject, _) => "Rejected",
        (Judgement::Edit(_), _) => "Saved",
        (Judgement::MergeInto(_), _) => "Merged",
    }
}
