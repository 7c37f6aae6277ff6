//! The terminal outside the full-screen console: output, questions, progress and Ctrl-C.

pub mod prompt;

use std::{
    io::{self, IsTerminal, Write},
    process,
    sync::mpsc,
    thread,
};

use console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use proto::{Code, Error, Result};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use crate::sanitize;

/// Longer lines are hard to read, however wide the window is.
const MAX_TEXT_WIDTH: usize = 110;

/// The width at which prose is wrapped.
pub fn text_width() -> usize {
    let (_rows, columns) = Term::stdout().size();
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

/// The status that shells report for a program that Ctrl-C ended.
pub const INTERRUPTED_EXIT_CODE: u8 = 130;

/// From now on, Ctrl-C restores the cursor, prints `farewell` and exits.
///
/// The signal is awaited on a thread of its own, because the main thread blocks in prompts.
pub fn exit_on_interrupt(farewell: &'static str) {
    let (ready_sender, ready) = mpsc::channel();
    thread::spawn(move || -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let mut interrupts = signal(SignalKind::interrupt())?;
            let _ = ready_sender.send(());
            interrupts.recv().await;
            let _ = Term::stderr().show_cursor();
            eprintln!("\n{farewell}");
            process::exit(INTERRUPTED_EXIT_CODE.into())
        })
    });
    // If the thread could not listen, Ctrl-C still ends the program in the usual way.
    let _ = ready.recv();
}

const MAX_ERROR_CHARACTERS: usize = 4096;

/// Prints one line of JSON. On a terminal, its invisible characters are escaped.
pub fn print_json(answer: &impl Serialize) -> Result<()> {
    let document = serde_json::to_string(answer).map_err(Error::internal)?;
    if io::stdout().is_terminal() {
        print_line(&proto::text::visible_json(&document))
    } else {
        print_line(&document)
    }
}

pub fn print_line(text: &str) -> Result<()> {
    print_bytes(format!("{text}\n").as_bytes())
}

/// A closed pipe is no failure: it means that a reader such as `head` has seen enough.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(Error::io("write to", "stdout".as_ref())),
    }
}

/// Prints the error on stderr as one line of bounded length.
pub fn print_error(error: &Error) {
    let line = sanitize::one_line(&error.to_string());
    eprintln!("{line:.MAX_ERROR_CHARACTERS$}");
}

/// Turns a spinner into a bar with `done` of `total` finished. `unit` names them, in the plural.
pub fn show_position(bar: &ProgressBar, done: u32, total: u32, unit: &'static str) {
    if bar.length().is_none() {
        let style =
            ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} {msg}, {eta} left")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
        bar.set_style(style.progress_chars("=> "));
        bar.set_message(unit);
        bar.reset_eta();
    }
    bar.set_length(total.into());
    bar.set_position(done.into());
}
