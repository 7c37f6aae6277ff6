//! A change as files, hunks and lines, whether it comes from git, from an agent's tool or as text.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub files: Vec<FileDiff>,
}

/// The change to one file. Hunks that come without a file header have neither path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    /// The path before the change, without git's quotes and prefix. A new file has none.
    pub old_path: Option<String>,
    /// The path after the change. A deleted file has none.
    pub new_path: Option<String>,
    /// A binary file, a pure rename or copy, and a change of mode have no hunks.
    pub hunks: Vec<Hunk>,
    /// Whether git says that the content differs without showing how.
    pub is_binary: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    /// The text after the `@@` header, where git names the enclosing function.
    pub heading: String,
    pub lines: Vec<Line>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub kind: LineKind,
    /// The line without its marker and its line end.
    pub text: String,
    /// The line's number in the old file, if it is there and the hunk's header gives numbers.
    pub old_number: Option<u32>,
    /// The line's number in the new file, on the same conditions.
    pub new_number: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LineKind {
    Added,
    Removed,
    Context,
}

impl Diff {
    /// The path of each file that has one, in the order of the diff.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter_map(FileDiff::path)
    }

    /// The paths of the binary files that exist after the change.
    pub fn binary_paths(&self) -> impl Iterator<Item = &str> {
        let binary = self.files.iter().filter(|file| file.is_binary);
        binary.filter_map(|file| file.new_path.as_deref())
    }

    pub fn hunks(&self) -> impl Iterator<Item = &Hunk> {
        self.files.iter().flat_map(|file| &file.hunks)
    }

    /// The lines of every hunk of every file.
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.hunks().flat_map(|hunk| &hunk.lines)
    }
}

impl FileDiff {
    /// The change that creates `path` with this text.
    pub fn new_file(path: &str, text: &str) -> Self {
        let lines = text.lines().zip(1..).map(|(text, number)| Line {
            new_number: Some(number),
            ..Line::new(LineKind::Added, text)
        });
        Self {
            new_path: Some(path.to_owned()),
            hunks: vec![Hunk {
                heading: String::new(),
                lines: lines.collect(),
            }],
            ..Self::default()
        }
    }

    /// Where the file is after the change, or where it was if the change deletes it.
    pub fn path(&self) -> Option<&str> {
        self.new_path.as_deref().or(self.old_path.as_deref())
    }

    pub fn lines(&self, kind: LineKind) -> impl Iterator<Item = &Line> {
        self.hunks.iter().flat_map(move |hunk| hunk.lines(kind))
    }
}

impl Hunk {
    pub fn lines(&self, kind: LineKind) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.kind == kind)
    }
}

impl Line {
    /// A line whose place in the file is unknown.
    pub fn new(kind: LineKind, text: &str) -> Self {
        Self {
            kind,
            text: text.to_owned(),
            old_number: None,
            new_number: None,
        }
    }
}
