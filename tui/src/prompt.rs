//! Questions on stderr, answered a line at a time.

use std::io;

use proto::{Code, Error, Result};

/// A paragraph that leads up to a question.
pub fn say(text: &str) {
    eprintln!("\n{}", crate::terminal::wrapped(text, ""));
}

pub fn line(question: &str) -> Result<String> {
    eprint!("{question} ");
    let mut typed = String::new();
    match io::stdin()
        .read_line(&mut typed)
        .map_err(Error::io("read", "the terminal".as_ref()))?
    {
        0 => Err(Code::CliInputEnded
            .because("the input ended before the last question")
            .hint("Run it again; it picks up where it stopped.")),
        _ => Ok(typed.trim().to_owned()),
    }
}

/// Asks until `read` accepts the answer. An empty one is the default.
pub fn until_valid<T>(
    question: &str,
    default: Option<&str>,
    read: impl Fn(&str) -> Result<T, String>,
) -> Result<T> {
    loop {
        let typed = line(&default.map_or(question.to_owned(), |default| {
            format!("{question} [{default}]")
        }))?;
        match read(if typed.is_empty() {
            default.unwrap_or_default()
        } else {
            &typed
        }) {
            Ok(answer) => return Ok(answer),
            Err(complaint) => eprintln!("{complaint}"),
        }
    }
}

pub fn yes_or_no(question: &str, default: bool) -> Result<bool> {
    until_valid(
        &format!("{question} {}", if default { "[Y/n]" } else { "[y/N]" }),
        None,
        |typed| match typed.to_lowercase().as_str() {
            "" => Ok(default),
            "y" | "yes" => Ok(true),
            "n" | "no" => Ok(false),
            _ => Err("Please answer y or n.".to_owned()),
        },
    )
}
