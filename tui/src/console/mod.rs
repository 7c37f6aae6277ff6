//! The full-screen review console.
//!
//! A key or a click changes the state (`mouse`, `input`, `state`) and may ask for an effect. Only
//! the loop in this file and `effects` reach the terminal and the daemon, so all the rest, `draw`
//! included, is tested without either.

mod batch;
mod draft;
mod draw;
mod effects;
mod form;
mod input;
mod mouse;
mod picker;
mod state;
mod terminal;
#[cfg(test)]
mod tests;

use std::{
    env,
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use proto::{
    Client, Code, Home, Result, Time,
    calls::{AwaitChange, GetInbox, GetReport, Inbox, ShowItem, Target, TryRule, Version},
};
use ratatui::crossterm::event::{Event, KeyEventKind};

use self::{
    draw::Colours,
    effects::UndoEntry,
    input::Effect,
    state::{Overlay, State, Tab},
    terminal::Screen,
};
use crate::{session::Session, term};

/// The longest wait for a key before the screen is redrawn with the daemon's news.
const TICK: Duration = Duration::from_millis(100);
const STATUS_INTERVAL: Duration = Duration::from_secs(1);
/// The pause gathers the many small writes of a sync into one refresh, and lets the details that
/// follow a decision come first.
const PAUSE_BEFORE_UPDATE: Duration = Duration::from_millis(250);
const WHOLE_INBOX: GetInbox = GetInbox { with_rules: true };

/// Shows the console for `target` until the person leaves it. An effect that fails becomes a
/// notice, and the loop goes on.
pub fn run(session: &Session, target: &Target) -> Result<()> {
    term::require_interactive("review")?;
    let mut console = Console::open(session, target)?;
    let mut screen = Screen::enter()?;
    let colours = match env::var_os("NO_COLOR") {
        Some(value) if !value.is_empty() => Colours::Off,
        _ => Colours::On,
    };
    loop {
        console.fetch_what_is_shown();
        screen.draw(|frame| draw::draw(frame, &mut console.state, &Time::now(), colours))?;
        match console.next_effect(&screen)? {
            Some(Effect::Quit) => return Ok(()),
            Some(Effect::Interrupt) => {
                return Err(Code::CliInterrupted.because("stopped; every decision is saved"));
            }
            Some(effect) => {
                if let Err(error) = console.carry_out(effect, &mut screen) {
                    console.state.report(&error);
                }
            }
            None => {}
        }
    }
}

struct Console<'a> {
    session: &'a Session,
    target: Target,
    state: State,
    updates: Receiver<Option<Inbox>>,
    undo_stack: Vec<UndoEntry>,
    status_fetched_at: Option<Instant>,
}

impl<'a> Console<'a> {
    fn open(session: &'a Session, target: &Target) -> Result<Self> {
        let inbox = session.call(target, WHOLE_INBOX)?;
        let mut target = Target::named(inbox.repo.clone());
        // The working directory says in which checkout to count a scope's files.
        target.cwd = Target::here().cwd;
        Ok(Self {
            session,
            updates: updates(
                session.home().clone(),
                target.clone(),
                inbox.version.clone(),
            ),
            target,
            state: State::new(inbox),
            undo_stack: Vec::new(),
            status_fetched_at: None,
        })
    }

    fn next_effect(&mut self, screen: &Screen) -> Result<Option<Effect>> {
        match screen.next_event(TICK)? {
            Some(Event::Key(key)) if key.kind == KeyEventKind::Press => {
                return Ok(self.state.press(key));
            }
            Some(Event::Mouse(event)) => return Ok(self.state.use_mouse(event)),
            Some(Event::Paste(text)) => self.state.paste(&text),
            Some(_) => {}
            None => self.fetch_in_a_pause(),
        }
        Ok(None)
    }

    /// Typing in the form never waits for the daemon, and passing through the report costs nothing.
    fn fetch_in_a_pause(&mut self) {
        if let Some(Overlay::Form(form)) = &mut self.state.overlay
            && let Some(draft) = form.untried_draft()
        {
            let key = form.row.as_ref().map(|row| row.key.clone());
            let scope = draft.globs().map_err(|complaint| complaint.text);
            let triggers = draft.triggers;
            form.trial = Some(scope.and_then(|scope| {
                let input = TryRule {
                    key,
                    scope,
                    triggers,
                };
                let trial = self.session.call(&self.target, input);
                trial.map_err(|error| error.message)
            }));
        }
        if self.state.tab == Tab::Report && self.state.impact.is_none() {
            self.state.impact = Some(self.session.call(&self.target, GetReport {}));
        }
    }

    /// Whatever cannot be fetched now stays blank, and is asked for again later.
    fn fetch_what_is_shown(&mut self) {
        if let Some(inbox) = self.updates.try_iter().flatten().last() {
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

    fn reload(&mut self) -> Result<()> {
        let inbox = self.session.call(&self.target, WHOLE_INBOX)?;
        self.state.replace_inbox(inbox);
        Ok(())
    }
}

/// The inboxes that follow the version `seen`. They are read on a thread of their own, so that the
/// screen never waits for a sync. It ends after the receiver is dropped, and starts no daemon.
fn updates(home: Home, target: Target, mut seen: Version) -> Receiver<Option<Inbox>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || -> Result<()> {
        let session = Session::new(Client::new(home))?;
        loop {
            let mut inbox = None;
            let news = session.call_if_running(&target, AwaitChange(seen.clone()));
            thread::sleep(PAUSE_BEFORE_UPDATE);
            if let Ok(Some(version)) = news
                && version != seen
                && let Ok(Some(newer)) = session.call_if_running(&target, WHOLE_INBOX)
            {
                seen = newer.version.clone();
                inbox = Some(newer);
            }
            // Sending even `None` is how the thread learns that the console has closed.
            if sender.send(inbox).is_err() {
                return Ok(());
            }
        }
    });
    receiver
}
