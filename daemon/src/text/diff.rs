//! A unified diff as files, hunks and numbered lines.
//!
//! Diffs reach us from git, from GitHub's review comments, and from agents that write them by
//! hand, so many have no file header, no `@@` header, or fewer lines than the header announces.
//! Crates for applying patches rightly refuse those. This parser never fails: it reads what is
//! there and leaves out what it cannot know.

mod names;
mod parse;
#[cfg(test)]
mod tests;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Diff {
    pub files: Vec<FileDiff>,
}

/// The change to one file. Hunks that come without a file header have neither path.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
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

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hunk {
    /// The text after the `@@` header, where git names the enclosing function.
    pub heading: String,
    pub lines: Vec<Line>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub kind: LineKind,
    /// The line without its marker and its line end.
    pub text: String,
    /// The line's number in the old file, if it is there and the hunk's header gives numbers.
    pub old_number: Option<u32>,
    /// The line's number in the new file, on the same conditions.
    pub new_number: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Added,
    Removed,
    Context,
}

impl Diff {
    /// Reads any text. Where no `@@` header gives line numbers, a line without a marker counts
    /// as added, because callers also send plain code as their change.
    pub fn parse(text: &str) -> Self {
        parse::parse(text)
    }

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
    /// Where the file is after the change, or where it was if the change deletes it.
    pub fn path(&self) -> Option<&str> {
        self.new_path.as_deref().or(self.old_path.as_deref())
    }
}
