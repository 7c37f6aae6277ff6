//! The terminal in full-screen mode.

use std::{io, time::Duration};

use proto::{Code, Error, Result};
use ratatui::{
    DefaultTerminal, Frame,
    crossterm::{
        event::{self, DisableBracketedPaste, EnableBracketedPaste, Event},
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
        execute!(io::stdout(), EnableBracketedPaste).map_err(terminal_failure)?;
        Ok(screen)
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> Result<()> {
        self.terminal.draw(render).map_err(terminal_failure)?;
        Ok(())
    }

    /// Returns `None` if nothing happens within `timeout`.
    pub fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        if !event::poll(timeout).map_err(terminal_failure)? {
            return Ok(None);
        }
        Ok(Some(event::read().map_err(terminal_failure)?))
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
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = self.terminal.show_cursor();
        ratatui::restore();
    }

    fn resume(&mut self) -> io::Result<()> {
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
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
