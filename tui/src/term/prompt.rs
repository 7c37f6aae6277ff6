//! Asks questions on stderr and reads the answers a line at a time.

use std::io;

use proto::{Code, Error, Result};

use crate::{sanitize, wrapping};

/// Prints a paragraph that leads up to a question.
pub fn explain(text: &str) {
    eprintln!("\n{}", wrapping::fill(text, super::text_width()));
}

/// Asks until `parse` accepts the answer. An empty answer stands for the default.
pub fn until_valid<T>(
    question: &str,
    default: Option<&str>,
    parse: impl Fn(&str) -> Result<T, &'static str>,
) -> Result<T> {
    let question = match default {
        Some(default) => format!("{question} [{}]", sanitize::one_line(default)),
        None => question.to_owned(),
    };
    loop {
        let Some(typed) = read_answer(&question)? else {
            return Err(Code::CliInputEnded
                .because("the input ended before the last question")
                .hint("Run it again; it picks up where it stopped."));
        };
        let answer = match default {
            Some(default) if typed.is_empty() => default,
            _ => &typed,
        };
        match parse(answer) {
            Ok(value) => return Ok(value),
            Err(complaint) => eprintln!("{complaint}"),
        }
    }
}

pub fn yes_or_no(question: &str, default: bool) -> Result<bool> {
    let choices = if default { "[Y/n]" } else { "[y/N]" };
    let question = format!("{question} {choices}");
    until_valid(&question, None, |typed| {
        match typed.to_lowercase().as_str() {
            "" => Ok(default),
            "y" | "yes" => Ok(true),
            "n" | "no" => Ok(false),
            _ => Err("Please answer y or n."),
        }
    })
}

/// Whether the person types exactly `phrase`.
pub fn confirm_by_typing(phrase: &str) -> Result<bool> {
    let typed = read_answer(&format!("Type \"{phrase}\" to confirm:"))?;
    Ok(typed.as_deref() == Some(phrase))
}

/// Returns `None` at the end of the input.
fn read_answer(question: &str) -> Result<Option<String>> {
    // In one write, so that the echo of a quick answer cannot land inside the question.
    let question = format!("{question} ");
    eprint!("{question}");
    let mut typed = String::new();
    let length = io::stdin()
        .read_line(&mut typed)
        .map_err(Error::io("read", "the terminal".as_ref()))?;
    if length == 0 {
        return Ok(None);
    }
    Ok(Some(typed.trim().to_owned()))
}
