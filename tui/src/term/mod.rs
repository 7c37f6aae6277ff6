//! The terminal outside the full-screen console: output, questions, progress and Ctrl-C.

mod interrupt;
mod output;
pub mod progress;
pub mod prompt;

use std::io::{self, IsTerminal};

use proto::{Code, Result};

pub use self::{
    interrupt::{INTERRUPTED_EXIT_CODE, exit_on_interrupt},
    output::{print_bytes, print_error, print_json, print_line},
};

/// Longer lines are hard to read, however wide the window is.
const MAX_TEXT_WIDTH: usize = 110;

/// The width at which prose is wrapped.
pub fn text_width() -> usize {
    let (_rows, columns) = console::Term::stdout().size();
    usize::from(columns).min(MAX_TEXT_WIDTH)
}

/// Whether a person can both read the output and type an answer.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Refuses to run `command` unless a person is at a terminal.
pub fn require_interactive(command: &str) -> Result<()> {
    if is_interactive() {
        return Ok(());
    }
    Err(Code::CliTtyRequired
        .because(format!("`{command}` is for a person at a terminal"))
        .hint("Run it in one, without pipes."))
}
