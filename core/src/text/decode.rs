//! Text as editors save it, and what is wrong with a file that cannot be read.

use std::{io, path::Path};

/// What is wrong with a hand-edited file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParseError {
    pub line: Option<usize>,
    pub message: String,
}

impl ParseError {
    pub fn at(line: usize, message: impl Into<String>) -> Self {
        Self {
            line: Some(line),
            message: message.into(),
        }
    }

    pub fn in_file(self, path: &Path) -> proto::calls::Problem {
        proto::calls::Problem {
            path: path.display().to_string(),
            line: self.line,
            message: self.message,
        }
    }
}

impl From<io::Error> for ParseError {
    fn from(error: io::Error) -> Self {
        Self {
            line: None,
            message: format!("cannot be read: {error}"),
        }
    }
}

/// UTF-8, or what a byte order mark says, with every kind of line end as LF.
pub fn decode(bytes: &[u8]) -> Result<String, ParseError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        let line = text
            .lines()
            .position(|line| line.contains(['\u{fffd}', '\0']))
            .unwrap_or(0)
            + 1;
        return Err(ParseError::at(
            line,
            "this is not UTF-8 text; save the file as UTF-8",
        ));
    }
    Ok(unify_line_ends(&text))
}

pub fn unify_line_ends(text: &str) -> String {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}
