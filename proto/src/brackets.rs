//! The groups of a glob, which matching and exports must read alike.

/// The choices between a pair of brackets, and the length in bytes with the brackets.
pub struct Group<'a> {
    pub choices: Vec<&'a str>,
    pub length: usize,
}

/// Reads a group at the start of `text`, which `signs` open, separate and close.
pub fn group<'a>(text: &'a str, signs: &[u8; 3]) -> Option<Group<'a>> {
    let [open, separator, close] = *signs;
    if text.as_bytes().first() != Some(&open) {
        return None;
    }
    let mut choices = Vec::new();
    let mut start = 1;
    let mut depth = 0;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        if depth == 1 && (byte == separator || byte == close) {
            choices.push(&text[start..at]);
            start = at + 1;
        }
        if byte == b'\\' {
            bytes.next();
        } else if byte == open {
            depth += 1;
        } else if byte == close {
            depth -= 1;
            if depth == 0 {
                return Some(Group {
                    choices,
                    length: at + 1,
                });
            }
        }
    }
    None
}
