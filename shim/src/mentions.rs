//! The files that a text names.
//!
//! Prose does not show where a path begins: it may follow `@`, a bracket or a Japanese word, and
//! may itself hold any of those. So each place where a path could end is tried with the places
//! before it where one could begin, and the file system says which is right.

use std::{
    env,
    path::{Path, PathBuf},
};

use proto::checkout_root;

/// Each try is a look at the file system, and a pasted log can have any number of paths.
const MAX_ENDS: usize = 150;
const MAX_STARTS: usize = 20;
const MAX_NAME_BYTES: usize = 300;

/// The files that `text` names from `folder`, or from the root of its checkout. A file that does
/// not exist yet counts if the text names a folder that does.
pub fn files_named(text: &str, folder: &Path) -> Vec<PathBuf> {
    let mut folders = vec![folder];
    folders.extend(checkout_root(folder).filter(|root| *root != folder));

    let mut ends = possible_ends(text);
    // Pasted code is full of dots, so the names with a slash are tried first.
    ends.sort_by_key(|end| !end.name.contains('/'));
    let mut files = Vec::new();
    for end in ends.iter().take(MAX_ENDS) {
        let existing = end.names().into_iter().rev().find_map(|name| {
            let mut paths = folders.iter().map(|folder| resolve(name, folder));
            paths.find(|path| path.is_file())
        });
        if let Some(file) = existing.or_else(|| new_file(end.name, &folders))
            && !files.contains(&file)
        {
            files.push(file);
        }
    }
    files
}

/// The path that `name` stands for in `folder`.
pub fn resolve(name: &str, folder: &Path) -> PathBuf {
    match name.split_once('/') {
        Some(("~" | "$HOME", rest)) => env::home_dir().unwrap_or_default().join(rest),
        Some(("$PWD", rest)) => folder.join(rest),
        _ => folder.join(name),
    }
}

/// A place where a path may end.
struct End<'a> {
    /// The plain characters that lead up to it.
    name: &'a str,
    /// The line up to it.
    line: &'a str,
}

impl<'a> End<'a> {
    /// The paths that could end here, shortest first.
    fn names(&self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for (at, character) in self.line.char_indices().rev() {
            if names.len() == MAX_STARTS || self.line.len() - at > MAX_NAME_BYTES {
                break;
            }
            if !character.is_whitespace() && !self.line[..at].ends_with(is_plain) {
                names.push(&self.line[at..]);
            }
        }
        names
    }
}

fn possible_ends(text: &str) -> Vec<End<'_>> {
    let mut ends = Vec::new();
    for line in text.lines() {
        let mut at = 0;
        for piece in line.split_inclusive(|character| !is_plain(character)) {
            let name = piece.trim_end_matches(|character| character == '.' || !is_plain(character));
            // The last of these is for names such as `Makefile`.
            if name.contains(['/', '.']) || name.ends_with("file") {
                let line = &line[..at + name.len()];
                ends.push(End { name, line });
            }
            at += piece.len();
        }
    }
    ends
}

/// Whether a character is more likely a part of a path than of the prose around it.
fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "/._-~".contains(character)
}

/// The extension is what tells `src/new.rs` from `src/tests`, which may be meant as two folders.
fn new_file(name: &str, folders: &[&Path]) -> Option<PathBuf> {
    let (parent, file_name) = name.rsplit_once('/')?;
    if parent.is_empty() || Path::new(file_name).extension().is_none() {
        return None;
    }
    let mut paths = folders.iter().map(|folder| resolve(name, folder));
    paths.find(|path| !path.exists() && path.parent().is_some_and(Path::is_dir))
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::testing::checkout;

    #[test]
    fn a_file_is_found_however_the_prose_holds_it() {
        let page = "app/(shop)/[id]/page.tsx";
        let files = [
            "src/a.rs",
            "a.rs",
            "Makefile",
            "docs/設計.md",
            "my notes.md",
            page,
        ];
        let root = checkout(&files);
        let absolute = format!("Open {}/src/a.rs now", root.path().display());
        let after_code = format!("{}\nIt is in src/a.rs", "self.a.b(c.d);\n".repeat(500));
        let table: &[(&str, &[&str])] = &[
            ("Please change @src/a.rs", &["src/a.rs"]),
            ("Change `src/a.rs` and `a.rs`.", &["src/a.rs", "a.rs"]),
            ("It fails at src/a.rs:12:5: why?", &["src/a.rs"]),
            ("See @src/a.rs#L3-9, then src/a.rs.", &["src/a.rs"]),
            ("(see [this](./src/a.rs))...", &["src/a.rs"]),
            ("まずsrc/a.rsを直し、「a.rs」も。", &["src/a.rs", "a.rs"]),
            ("次にdocs/設計.mdを読んで", &["docs/設計.md"]),
            ("Fix app/(shop)/[id]/page.tsx!", &[page]),
            (
                "Tidy \"my notes.md\" and the Makefile",
                &["my notes.md", "Makefile"],
            ),
            ("Create src/new.rs.", &["src/new.rs"]),
            (&absolute, &["src/a.rs"]),
            (&after_code, &["src/a.rs"]),
            ("Use data.rs, e.g. in src/ and/or src/tests.", &[]),
            ("See https://example.com/a.rs or other/a.rs", &[]),
            ("", &[]),
        ];
        for (text, expected) in table {
            let expected: Vec<_> = expected.iter().map(|file| root.path().join(file)).collect();
            assert_eq!(files_named(text, root.path()), expected, "{text}");
        }
    }

    #[test]
    fn a_name_is_looked_for_in_the_folder_and_then_at_the_root() {
        let root = checkout(&["src/a.rs", "a.rs", "b.rs"]);
        assert_eq!(
            files_named("a.rs b.rs", &root.path().join("src")),
            [root.path().join("src/a.rs"), root.path().join("b.rs")]
        );
    }
}
