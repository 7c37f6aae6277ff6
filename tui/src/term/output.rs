//! Writes results to stdout and errors to stderr.

use std::io::{self, IsTerminal, Write};

use proto::{Error, Result};
use serde::Serialize;

use crate::sanitize;

const MAX_ERROR_CHARACTERS: usize = 4096;

/// Prints one line of JSON. On a terminal, its invisible characters are escaped.
pub fn print_json(answer: &impl Serialize) -> Result<()> {
    let document = serde_json::to_string(answer).map_err(Error::internal)?;
    if io::stdout().is_terminal() {
        print_line(&sanitize::json(&document))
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
