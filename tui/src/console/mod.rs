//! The review console. Keys change the state and ask for effects; this file carries those out.

mod draft;
mod draw;
mod input;
mod keys;
mod live;
mod outside;
mod state;
#[cfg(test)]
mod tests;

use std::{
    io,
    sync::mpsc::Receiver,
    time::{Duration, Instant},
};

use proto::{
    Code, Error, RepoName, Result, Time,
    calls::{
        GetInbox, GetStatus, Inbox, ItemKey, Judge, Kind, Row, Ruling, ShowItem, Target, Undo,
    },
};
use ratatui::{
    DefaultTerminal,
    crossterm::{
        event::{self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyEventKind},
        execute,
    },
};

use self::{
    input::Effect,
    state::{Choice, Overlay, Picker, State, Tab},
};
use crate::{
    session::Session,
    terminal::{self, count, one_line},
};

const TICK: Duration = Duration::from_millis(100);
const STATUS_REFRESH: Duration = Duration::from_secs(1);

pub fn run(session: &Session, target: Target) -> Result<()> {
    terminal::require("review")?;
    let mut console = Console::open(session, &target)?;
    let mut screen = Screen::enter()?;
    console.run(&mut screen)
}

/// The terminal in full-screen mode. Dropping it restores it, also when a panic unwinds.
struct Screen(DefaultTerminal);

impl Screen {
    fn enter() -> Result<Self> {
        let terminal = ratatui::try_init().map_err(terminal_failure)?;
        execute!(io::stdout(), EnableBracketedPaste)
            .map_err(terminal_failure)
            .map(|()| Self(terminal))
    }

    fn leave(&mut self) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = self.0.show_cursor();
        ratatui::restore();
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> Result<T> {
        self.leave();
        let result = borrower();
        ratatui::crossterm::terminal::enable_raw_mode().map_err(terminal_failure)?;
        execute!(
            io::stdout(),
            ratatui::crossterm::terminal::EnterAlternateScreen,
            EnableBracketedPaste
        )
        .map_err(terminal_failure)?;
        // Resizing forgets what was drawn, and unlike clearing does not ask the terminal where its cursor is.
        self.0
            .size()
            .and_then(|size| self.0.resize(size.into()))
            .map_err(terminal_failure)
            .map(|()| result)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.leave();
    }
}

fn terminal_failure(error: io::Error) -> Error {
    Code::CliOperationFailed
        .because(format!("the terminal failed: {error}"))
        .hint("Every decision so far is saved.")
}

struct Console<'a> {
    session: &'a Session,
    target: Target,
    state: State,
    updates: Receiver<Option<Inbox>>,
    undo: Vec<(ItemKey, Vec<Undo>)>,
    status_read: Option<Instant>,
}

impl<'a> Console<'a> {
    fn open(session: &'a Session, target: &Target) -> Result<Self> {
        let inbox = session.call(target, GetInbox {})?;
        let target = Target::named(inbox.repo.clone());
        let updates = live::follow(
            session.client.home().clone(),
            target.clone(),
            inbox.version.clone(),
        );
        Ok(Self {
            session,
            target,
            state: State::new(inbox),
            updates,
            undo: Vec::new(),
            status_read: None,
        })
    }

    fn run(&mut self, screen: &mut Screen) -> Result<()> {
        let is_colourless = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        loop {
            self.updates
                .try_iter()
                .flatten()
                .last()
                .into_iter()
                .for_each(|inbox| self.state.follow(inbox));
            self.fetch_what_is_shown();
            screen
                .0
                .draw(|frame| draw::draw(frame, &mut self.state, &Time::now(), is_colourless))
                .map_err(terminal_failure)?;
            if !event::poll(TICK).map_err(terminal_failure)? {
                continue;
            }
            let effect = match event::read().map_err(terminal_failure)? {
                Event::Key(key) if key.kind == KeyEventKind::Press => self.state.press(key),
                Event::Paste(text) => {
                    self.state.paste(&text);
                    None
                }
                _ => None,
            };
            let outcome = match effect {
                None => Ok(()),
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Interrupt) => {
                    return Err(Code::CliInterrupted.because("stopped; every decision is saved"));
                }
                Some(Effect::Judge(rows, ruling)) => self.judge(&rows, &ruling),
                Some(Effect::Save) => self.save(),
                Some(Effect::EditOutside) => self.edit_outside(screen),
                Some(Effect::Undo) => self.undo(),
                Some(Effect::Open(url)) => outside::open(&url)
                    .map(|()| self.state.notice = Some(format!("Opened {}", one_line(&url)))),
                Some(Effect::ListRepositories) => self.list_repositories(),
                Some(Effect::Switch(name)) => self.switch(name),
            };
            if let Err(error) = outcome {
                self.state.notice = Some(one_line(&error.message));
            }
        }
    }

    fn fetch_what_is_shown(&mut self) {
        if self.state.tab == Tab::Status
            && self
                .status_read
                .is_none_or(|read| read.elapsed() > STATUS_REFRESH)
        {
            self.state.status = crate::commands::status::read(self.session).unwrap_or_default();
            self.status_read = Some(Instant::now());
        }
        if let Some(key) = self
            .state
            .selected()
            .map(|row| row.key.clone())
            .filter(|_| self.state.shown().is_none())
        {
            self.state.item = self
                .session
                .call_if_running(&self.target, ShowItem(key))
                .ok()
                .flatten();
        }
    }

    fn refresh(&mut self) -> Result<()> {
        self.state
            .replace(self.session.call(&self.target, GetInbox {})?);
        self.state.item = None;
        Ok(())
    }

    /// Goes on past a row that is refused, and returns the last refusal.
    fn judge(&mut self, rows: &[Row], ruling: &Ruling) -> Result<()> {
        let Some(first) = rows.first() else {
            return Ok(());
        };
        let (mut done, mut refusal) = (Vec::new(), None);
        for row in rows {
            match self.session.call(
                &self.target,
                Judge {
                    key: row.key.clone(),
                    stamp: row.stamp.clone(),
                    ruling: ruling.clone(),
                },
            ) {
                Ok(judged) => done.push(judged.undo),
                Err(error) => refusal = Some((row, error)),
            }
        }
        self.refresh()?;
        if !done.is_empty() {
            let what = if let [only] = rows {
                format!("“{}”", one_line(&only.title))
            } else {
                count(done.len(), "item")
            };
            self.state.notice = Some(format!(
                "{} (u undoes): {what}",
                past_tense(ruling, first.kind)
            ));
            self.undo.push((first.key.clone(), done));
        }
        refusal.map_or(Ok(()), |(row, error)| {
            self.state.select(&row.key);
            Err(error)
        })
    }

    /// The editor stays open until its text is stored, so that nothing typed is lost.
    fn save(&mut self) -> Result<()> {
        let Some(Overlay::Editor(editor)) = &self.state.overlay else {
            return Ok(());
        };
        let patch = draft::patch_between(&editor.original, &editor.text())
            .map_err(|complaint| Code::RequestInvalid.because(complaint))?;
        let row = editor.row.clone();
        if patch.is_empty() && row.kind != Kind::Suggestion {
            self.state.overlay = None;
            return Ok(());
        }
        let judged = self.judge(std::slice::from_ref(&row), &Ruling::Edit(patch));
        let current = self
            .state
            .selected()
            .filter(|now| now.key == row.key)
            .cloned();
        match (judged, &mut self.state.overlay, current) {
            (Ok(()), overlay, _) => *overlay = None,
            (Err(error), Some(Overlay::Editor(editor)), Some(current))
                if error.code == Code::ReviewItemChanged =>
            {
                editor.row = current;
                self.state.notice = Some(
                    "It changed while you were editing. ctrl-s again puts your changes on top."
                        .to_owned(),
                );
            }
            (Err(error), ..) => return Err(error),
        }
        Ok(())
    }

    fn edit_outside(&mut self, screen: &mut Screen) -> Result<()> {
        let Some(Overlay::Editor(mut editor)) = self.state.overlay.take() else {
            return Ok(());
        };
        let edited = screen.lend(|| outside::edit(&editor.original))??;
        let edited = edited.filter(|edited| edited.trim() != editor.original.trim());
        editor.set_text(
            &edited
                .ok_or_else(|| Code::CliOperationFailed.because("The editor saved no change."))?,
        );
        self.state.overlay = Some(Overlay::Editor(editor));
        self.save()
    }

    fn undo(&mut self) -> Result<()> {
        let (key, decisions) = self
            .undo
            .pop()
            .ok_or_else(|| Code::CliOperationFailed.because("There is nothing to undo."))?;
        let undone = self.session.call(
            &self.target,
            Undo(decisions.into_iter().flat_map(|undo| undo.0).collect()),
        );
        self.refresh()?;
        self.state.select(&key);
        undone.map(|_| self.state.notice = Some("Undone.".to_owned()))
    }

    fn list_repositories(&mut self) -> Result<()> {
        let repos = self
            .session
            .call(&self.target, GetStatus {})?
            .repos
            .into_iter();
        let choices = repos
            .map(|status| (status.repo.to_string(), Choice::Repository(status.repo)))
            .collect();
        self.state.overlay = Some(Overlay::Picker(Picker {
            title: "Repository",
            choices,
            query: String::new(),
            cursor: 0,
        }));
        Ok(())
    }

    fn switch(&mut self, name: RepoName) -> Result<()> {
        Self::open(self.session, &Target::named(name)).map(|other| *self = other)
    }
}

fn past_tense(ruling: &Ruling, kind: Kind) -> &'static str {
    match (ruling, kind) {
        (Ruling::Approve, Kind::Recheck) => "Kept",
        (Ruling::Approve, Kind::Retired | Kind::Rejected) => "Restored",
        (Ruling::Approve, _) | (Ruling::Edit(_), Kind::Suggestion) => "Approved",
        (Ruling::Reject, Kind::Suggestion) => "Dismissed",
        (Ruling::Reject, Kind::Active | Kind::Recheck) => "Retired",
        (Ruling::Reject, _) => "Rejected",
        (Ruling::Edit(_), _) => "Saved",
        (Ruling::MergeInto(_), _) => "Merged",
    }
}
