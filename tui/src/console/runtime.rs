//! The console's event loop, which keeps what is shown up to date with the daemon.

use std::{
    env,
    time::{Duration, Instant},
};

use proto::{
    Code, Result, Time,
    calls::{CheckScope, CheckedScope, GetInbox, GetReport, Reach, Row, ShowItem, Target, TryRule},
};
use ratatui::crossterm::event::{Event, KeyEventKind};

use super::{
    draft::Draft,
    draw::{self, Colours},
    effects::UndoEntry,
    form::Trial,
    input::Effect,
    screen::Screen,
    state::{Overlay, State, Tab},
    updates::Updates,
};
use crate::session::Session;

/// The longest wait for a key before the screen is redrawn with the daemon's news.
const TICK: Duration = Duration::from_millis(100);
const STATUS_INTERVAL: Duration = Duration::from_secs(1);

pub struct Console<'a> {
    pub(super) session: &'a Session,
    pub(super) target: Target,
    pub(super) state: State,
    updates: Updates,
    pub(super) undo_stack: Vec<UndoEntry>,
    status_fetched_at: Option<Instant>,
}

impl<'a> Console<'a> {
    pub fn open(session: &'a Session, target: &Target) -> Result<Self> {
        let inbox = session.call(target, GetInbox { with_rules: true })?;
        let mut target = Target::named(inbox.repo.clone());
        // The working directory says in which checkout to count a scope's files.
        target.cwd = Target::here().cwd;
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
                Effect::RemoveThread(row, thread) => self.remove_thread(&row, &thread),
                Effect::SaveForm => self.save_form(),
                Effect::EditExternally => self.edit_externally(screen),
                Effect::Undo => self.undo(),
                Effect::OpenUrl(url) => self.open_url(&url),
                Effect::ListRepositories => self.list_repositories(),
                Effect::SwitchRepository(name) => self.switch_repository(name),
            };
            if let Err(error) = outcome {
                self.state.report(&error);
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
            Some(Event::Mouse(event)) => Ok(self.state.use_mouse(event)),
            Some(_) => Ok(None),
            // The form is tried in a pause, so that typing never waits for the daemon.
            None => {
                self.try_form();
                self.fetch_report();
                Ok(None)
            }
        }
    }

    /// This waits for a pause too, so that passing through the tab costs nothing.
    fn fetch_report(&mut self) {
        if self.state.tab == Tab::Report && self.state.impact.is_none() {
            self.state.impact = Some(self.session.call(&self.target, GetReport {}));
        }
    }

    fn try_form(&mut self) {
        let Some(Overlay::Form(form)) = &mut self.state.overlay else {
            return;
        };
        if let Some(draft) = form.untried_draft() {
            let outcome = try_draft(self.session, &self.target, form.row.as_ref(), &draft);
            form.trial = Some(Trial { draft, outcome });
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
            let input = ShowItem {
                key: row.key.clone(),
                with_advice: true,
            };
            let item = self.session.call_if_running(&self.target, input);
            self.state.item = item.unwrap_or_default();
        }
    }

    pub(super) fn reload(&mut self) -> Result<()> {
        let inbox = self
            .session
            .call(&self.target, GetInbox { with_rules: true })?;
        self.state.replace_inbox(inbox);
        Ok(())
    }
}

fn try_draft(
    session: &Session,
    target: &Target,
    row: Option<&Row>,
    draft: &Draft,
) -> Result<(CheckedScope, Reach), String> {
    let scope = draft.globs().map_err(|complaint| complaint.text)?;
    let checked = session
        .call(
            target,
            CheckScope {
                scope,
                triggers: Vec::new(),
            },
        )
        .map_err(|error| error.message)?;
    let input = TryRule {
        key: row.map(|row| row.key.clone()),
        scope: checked.scope.clone(),
        triggers: draft.triggers.clone(),
    };
    let reach = session.call(target, input).map_err(|error| error.message)?;
    Ok((checked, reach))
}
