//! The terminal in full-screen mode.

use std::{
    io,
    time::{Duration, Instant},
};

use proto::{Code, Error, Result};
use ratatui::{
    DefaultTerminal, Frame,
    crossterm::{
        event::{
            self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste,
            EnableMouseCapture, Event, MouseEventKind,
        },
        execute,
        terminal::{EnterAlternateScreen, enable_raw_mode},
    },
};

/// Dropping it restores the terminal, also when a panic unwinds.
pub struct Screen {
    terminal: DefaultTerminal,
}

impl Screen {
    pub fn enter() -> Result<Self> {
        let terminal = ratatui::try_init().map_err(terminal_failure)?;
        let screen = Self { terminal };
        execute!(io::stdout(), EnableBracketedPaste, EnableMouseCapture)
            .map_err(terminal_failure)?;
        Ok(screen)
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> Result<()> {
        self.terminal.draw(render).map_err(terminal_failure)?;
        Ok(())
    }

    /// Returns `None` if nothing happens within `timeout`. A mouse that only moves is no reason to
    /// draw again, so it counts as nothing.
    pub fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        let began = Instant::now();
        while let Some(left) = timeout.checked_sub(began.elapsed())
            && event::poll(left).map_err(terminal_failure)?
        {
            match event::read().map_err(terminal_failure)? {
                Event::Mouse(mouse)
                    if matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Drag(_)) => {}
                event => return Ok(Some(event)),
            }
        }
        Ok(None)
    }

    /// Gives the terminal back in its usual mode while `task` runs.
    pub fn suspend_for<T>(&mut self, task: impl FnOnce() -> Result<T>) -> Result<T> {
        self.leave();
        let outcome = task();
        self.resume().map_err(terminal_failure)?;
        outcome
    }

    fn leave(&mut self) {
        // Nothing more can be done for a terminal that refuses to be restored.
        let _ = execute!(io::stdout(), DisableBracketedPaste, DisableMouseCapture);
        let _ = self.terminal.show_cursor();
        ratatui::restore();
    }

    fn resume(&mut self) -> io::Result<()> {
        enable_raw_mode()?;
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            EnableBracketedPaste,
            EnableMouseCapture
        )?;
        // Resizing forces a full redraw. Clearing would too, but it asks the terminal where its
        // cursor is, and not every terminal answers.
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())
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
