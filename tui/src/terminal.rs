//! Showing other people's text harmlessly, and asking a person to confirm.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use proto::{Code, Error, Result, Time};

/// `text` with escape sequences, and the controls that reorder or hide text, made visible.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => shown.push(c),
            '\t' => shown.push_str("    "),
            '\u{61c}'
            | '\u{200b}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}' => {
                shown.extend(c.escape_unicode());
            }
            _ if c.is_control() => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

pub fn one_line(text: &str) -> String {
    harmless(text.trim()).replace('\n', " ")
}

pub fn indented(text: &str, prefix: &str) -> String {
    harmless(text.trim_end())
        .lines()
        .map(|line| format!("{prefix}{line}\n"))
        .collect()
}

/// Broken between words at the terminal's width, with `indent` before every line but the first.
pub fn wrapped(text: &str, indent: &str) -> String {
    let width = usize::from(console::Term::stdout().size().1).min(110);
    textwrap::fill(
        text,
        textwrap::Options::new(width).subsequent_indent(indent),
    )
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn require(command: &str) -> Result<()> {
    let refusal = || {
        Code::CliTtyRequired
            .because(format!("`{command}` is for a person at a terminal"))
            .hint("Run it in one, without pipes.")
    };
    if is_interactive() {
        Ok(())
    } else {
        Err(refusal())
    }
}

/// Whether the person types exactly `phrase`.
pub fn confirm_by_typing(phrase: &str) -> Result<bool> {
    eprint!("Type \"{phrase}\" to confirm: ");
    let mut typed = String::new();
    io::stdin()
        .read_line(&mut typed)
        .map_err(Error::io("read", "the terminal".as_ref()))?;
    Ok(typed.trim() == phrase)
}

pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// Like "3 minutes ago" or "in 2 hours".
pub fn relative(time: &Time, now: &Time) -> String {
    let rounded = |span: Duration| match span.as_secs() {
        seconds @ ..90 => count(seconds, "second"),
        seconds @ ..5400 => count((seconds + 30) / 60, "minute"),
        seconds @ ..129_600 => count((seconds + 1800) / 3600, "hour"),
        seconds => count((seconds + 43_200) / 86_400, "day"),
    };
    if time > now {
        format!("in {}", rounded(time.since(now)))
    } else {
        format!("{} ago", rounded(now.since(time)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_shown_and_other_text_is_left_alone() {
        assert_eq!(
            harmless("\x1b[2J\u{9b}a\u{202e}\r\n検証 👩‍💻"),
            "\\u{1b}[2J\\u{9b}a\\u{202e}\\u{d}\n検証 👩‍💻"
        );
    }
}
