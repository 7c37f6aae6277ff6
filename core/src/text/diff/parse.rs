//! Reads a diff line by line.
//!
//! A hunk's content can look like a file header: removing `-- a` and adding `++ b` prints
//! `--- a` and `+++ b`. The line counts of the `@@` header tell the two apart. They are used for
//! nothing else that could lose a line, because truncated and hand-written hunks have them wrong.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::{Diff, FileDiff, Hunk, Line, LineKind, names};
use crate::text::pattern;

/// Reads any text. Where no `@@` header gives line numbers, a line without a marker counts as
/// added, because callers also send plain code as their change.
pub fn parse(text: &str) -> Diff {
    let text = without_colour(text);
    let lines: Vec<&str> = text.lines().collect();
    let mut parser = Parser::default();
    let mut rest = lines.as_slice();
    while let [line, following @ ..] = rest {
        if let Some(paths) = parser.marker_lines(rest) {
            parser.name_file(paths);
            rest = &rest[2..];
        } else {
            parser.read(line);
            rest = following;
        }
    }
    Diff {
        files: parser.files,
    }
}

fn without_colour(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));
    // In a plain diff every line starts with a marker or a word, and escapes are the file's own.
    if text.starts_with('\x1b') || text.contains("\n\x1b") {
        COLOUR.replace_all(text, "")
    } else {
        Cow::Borrowed(text)
    }
}

#[derive(Default)]
struct Parser {
    files: Vec<FileDiff>,
    state: State,
    /// Whether the text opened with words, which are a commit message if a header follows.
    has_preamble: bool,
}

#[derive(Default, Clone, Copy)]
enum State {
    #[default]
    Start,
    /// After `diff --git`, where lines about modes, renames and binary content stand.
    GitHeader,
    /// After `---` and `+++`.
    BeforeHunk,
    /// In a hunk that has no header, or one without numbers.
    BareHunk,
    NumberedHunk(Position),
    /// After a complete hunk, where `git log` prints the next commit's message.
    BetweenFiles,
}

/// How far a hunk has been read.
#[derive(Clone, Copy)]
struct Position {
    old: Side,
    new: Side,
    /// The width of a line's marker. The diff of a merge has one column for each parent.
    columns: usize,
}

#[derive(Clone, Copy)]
struct Side {
    next_number: u32,
    lines_left: u32,
}

impl Parser {
    /// The paths in a `---` and a `+++` line at the start of `lines`, unless those are content.
    fn marker_lines(&self, lines: &[&str]) -> Option<names::Paths> {
        let old = lines.first()?.strip_prefix("--- ")?;
        let new = lines.get(1)?.strip_prefix("+++ ")?;
        if let State::NumberedHunk(position) = self.state
            && position.old.lines_left > 0
            && position.new.lines_left > 0
        {
            let would_complete_hunk = position.old.lines_left == 1 && position.new.lines_left == 1;
            let hunk_follows = lines.get(2).is_some_and(|line| line.starts_with("@@"));
            if would_complete_hunk || !hunk_follows {
                return None;
            }
        }
        Some(names::from_marker_lines(old, new))
    }

    fn name_file(&mut self, paths: names::Paths) {
        if !matches!(self.state, State::GitHeader) {
            self.start_file(None);
        }
        // Git's own header is the better source, since it also shows the prefix of a new file.
        let file = self.file();
        file.old_path = paths.old.map(|path| file.old_path.take().unwrap_or(path));
        file.new_path = paths.new.map(|path| file.new_path.take().unwrap_or(path));
        self.state = State::BeforeHunk;
    }

    fn read(&mut self, line: &str) {
        if let Some(names) = line.strip_prefix("diff --git ") {
            self.start_file(names::from_git_line(names));
        } else if let Some(name) = after_any(line, &["diff --cc ", "diff --combined "]) {
            self.start_file(Some(names::unquote(name)));
        } else if line.starts_with("@@") {
            self.start_hunk(line);
        } else if !line.starts_with("\\ ") {
            // The line that is left out is "\ No newline at end of file", in any language.
            self.read_in_state(line);
        }
    }

    fn read_in_state(&mut self, line: &str) {
        match self.state {
            State::Start | State::BeforeHunk if line.is_empty() => {}
            State::Start | State::BeforeHunk => {
                self.has_preamble = self.files.is_empty() && marker(line, 1).is_none();
                self.file().hunks.push(Hunk::default());
                self.state = State::BareHunk;
                self.read_bare_line(line);
            }
            State::GitHeader => self.read_git_header(line),
            State::BareHunk => self.read_bare_line(line),
            State::NumberedHunk(position) => self.read_numbered_line(line, position),
            State::BetweenFiles => {}
        }
    }

    fn start_file(&mut self, path: Option<String>) {
        if std::mem::take(&mut self.has_preamble) {
            self.files.clear();
        }
        self.files.push(FileDiff {
            old_path: path.clone(),
            new_path: path,
            ..FileDiff::default()
        });
        self.state = State::GitHeader;
    }

    fn read_git_header(&mut self, line: &str) {
        let file = self.file();
        if let Some(name) = after_any(line, &["rename from ", "copy from "]) {
            file.old_path = Some(names::unquote(name));
        } else if let Some(name) = after_any(line, &["rename to ", "copy to "]) {
            file.new_path = Some(names::unquote(name));
        } else if line.starts_with("new file mode ") {
            file.old_path = None;
        } else if line.starts_with("deleted file mode ") {
            file.new_path = None;
        } else if line.starts_with("Binary files ") {
            file.is_binary = true;
        } else if line.is_empty() {
            self.state = State::BetweenFiles;
        } else if line.starts_with(['+', '-'])
            && after_any(line, &["--- ", "+++ ", "-- "]).is_none()
        {
            // A hand-written diff may go straight from the file's name to its lines.
            self.state = State::BeforeHunk;
            self.read_in_state(line);
        }
    }

    fn start_hunk(&mut self, header: &str) {
        let after_signs = header.trim_start_matches('@');
        let signs = &header[..header.len() - after_signs.len()];
        let (ranges, heading) = after_signs.split_once(signs).unwrap_or((after_signs, ""));
        let position = Position::parse(ranges, signs.len() - 1);
        // Codex writes `@@ fn name`, with a heading in place of the numbers.
        let heading = if position.is_some() {
            heading
        } else {
            after_signs
        };
        self.file().hunks.push(Hunk {
            heading: heading.trim_matches([' ', '@']).to_owned(),
            lines: Vec::new(),
        });
        self.state = position.map_or(State::BareHunk, State::NumberedHunk);
        self.has_preamble = false;
    }

    fn read_bare_line(&mut self, line: &str) {
        let (kind, text) = match marker(line, 1) {
            Some(marked) => marked,
            None if line.is_empty() => (LineKind::Context, line),
            None => (LineKind::Added, line),
        };
        self.push(Line::new(kind, text));
    }

    fn read_numbered_line(&mut self, line: &str, mut position: Position) {
        let marked = marker(line, position.columns);
        if position.is_complete() {
            if line.is_empty() {
                return;
            }
            // `git format-patch` puts "-- " before its signature.
            if marked.is_none() || line == "-- " {
                self.state = State::BetweenFiles;
                return;
            }
        }
        // Editors and `diff.suppressBlankEmpty` drop the space that marks a context line.
        let (kind, text) = marked.unwrap_or((LineKind::Context, line));
        let is_in_old_file = match kind {
            LineKind::Context => true,
            LineKind::Removed => line.starts_with('-'),
            LineKind::Added => line.starts_with(' '),
        };
        let mut numbered = Line::new(kind, text);
        if is_in_old_file {
            numbered.old_number = Some(position.old.advance());
        }
        if kind != LineKind::Removed {
            numbered.new_number = Some(position.new.advance());
        }
        self.push(numbered);
        self.state = State::NumberedHunk(position);
    }

    fn push(&mut self, line: Line) {
        if let Some(hunk) = self.file().hunks.last_mut() {
            hunk.lines.push(line);
        }
    }

    /// The file being read, which has no name if no header came first.
    fn file(&mut self) -> &mut FileDiff {
        if self.files.is_empty() {
            self.files.push(FileDiff::default());
        }
        let last = self.files.len() - 1;
        &mut self.files[last]
    }
}

impl Position {
    /// Reads `-1,3 +1,4`. Of a merge's parents, the first is taken as the old side.
    fn parse(ranges: &str, columns: usize) -> Option<Self> {
        let mut ranges = ranges.split_whitespace();
        Some(Self {
            old: Side::parse(ranges.next()?.strip_prefix('-')?)?,
            new: Side::parse(ranges.next_back()?.strip_prefix('+')?)?,
            columns,
        })
    }

    fn is_complete(&self) -> bool {
        self.old.lines_left == 0 && self.new.lines_left == 0
    }
}

impl Side {
    fn parse(range: &str) -> Option<Self> {
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some(Self {
            next_number: start.parse().ok()?,
            lines_left: count.parse().ok()?,
        })
    }

    /// Moves past one line and returns its number.
    fn advance(&mut self) -> u32 {
        let number = self.next_number;
        self.next_number = number.saturating_add(1);
        self.lines_left = self.lines_left.saturating_sub(1);
        number
    }
}

/// What the first `columns` characters of `line` mark it as, and the text after them.
fn marker(line: &str, columns: usize) -> Option<(LineKind, &str)> {
    let (signs, text) = line.split_at_checked(columns)?;
    let mut kind = LineKind::Context;
    for sign in signs.bytes() {
        match sign {
            b'+' => kind = LineKind::Added,
            b'-' => kind = LineKind::Removed,
            b' ' => {}
            _ => return None,
        }
    }
    Some((kind, text))
}

fn after_any<'a>(line: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| line.strip_prefix(prefix))
}
