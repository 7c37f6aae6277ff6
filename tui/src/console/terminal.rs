//! The terminal in full-screen mode, and the user's own editor and browser.

use std::{
    env, fs, io,
    process::{Command, Stdio},
    thread,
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

const DEFAULT_EDITOR: &str = "vi";
const DEFAULT_BROWSER: &str = if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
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

/// Lets the person edit `text`. Returns `None` if the editor exits with an error, as after `:cq`.
pub fn edit(text: &str) -> Result<Option<String>> {
    let file = tempfile::Builder::new()
        .prefix("rule-")
        .suffix(".md")
        .tempfile()
        .map_err(Error::io("write into", &env::temp_dir()))?;
    let path = file.path();
    fs::write(path, format!("{text}\n")).map_err(Error::io("write", path))?;
    // The editor is run through the shell, as git runs it, because the variable may hold options.
    let editor = chosen_program(&["VISUAL", "EDITOR"], DEFAULT_EDITOR);
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(path)
        .status()
        .map_err(Error::io("run", "/bin/sh".as_ref()))?;
    if !status.success() {
        return Ok(None);
    }
    let edited = fs::read_to_string(path).map_err(Error::io("read", path))?;
    Ok(Some(edited))
}

/// Only `https` is opened, because the system's opener would also run files and other handlers.
pub fn open_in_browser(url: &str) -> Result<()> {
    let failure = || Code::CliOperationFailed.because(format!("No browser could open {url}"));
    if !url.starts_with("https://") {
        return Err(failure());
    }
    let mut browser = Command::new(chosen_program(&["BROWSER"], DEFAULT_BROWSER))
        .arg(url)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|_| failure())?;
    // Waiting on another thread leaves no zombie and does not hold the console up.
    thread::spawn(move || browser.wait());
    Ok(())
}

/// The first of the environment variables that is set and not empty, or else `default`.
fn chosen_program(variables: &[&str], default: &str) -> String {
    variables
        .iter()
        .filter_map(|name| env::var(name).ok())
        .find(|program| !program.is_empty())
        .unwrap_or_else(|| default.to_owned())
}
