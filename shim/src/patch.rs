//! The format of Codex's `apply_patch` tool, which is a diff with `***` lines for headers.

use proto::diff::{FileDiff, Hunk, Line, LineKind};

/// The files that `text` changes. There are none if it is no patch.
pub fn parse(text: &str) -> Vec<FileDiff> {
    let mut files: Vec<FileDiff> = Vec::new();
    for line in text.lines() {
        let path = |header: &str| line.strip_prefix(header).map(|path| path.trim().to_owned());
        let old_path = path("*** Update File: ").or(path("*** Delete File: "));
        let new_path = path("*** Update File: ").or(path("*** Add File: "));
        if old_path.is_some() || new_path.is_some() {
            files.push(FileDiff {
                old_path,
                new_path,
                ..FileDiff::default()
            });
        } else if let Some(file) = files.last_mut() {
            match path("*** Move to: ") {
                Some(path) => file.new_path = Some(path),
                None => read_line(&mut file.hunks, line),
            }
        }
    }
    files
}

fn read_line(hunks: &mut Vec<Hunk>, line: &str) {
    if let Some(heading) = line.strip_prefix("@@") {
        hunks.push(Hunk {
            heading: heading.trim().to_owned(),
            lines: Vec::new(),
        });
        return;
    }
    let line = match line.split_at_checked(1) {
        Some(("+", text)) => Line::new(LineKind::Added, text),
        Some(("-", text)) => Line::new(LineKind::Removed, text),
        Some((" ", text)) => Line::new(LineKind::Context, text),
        _ => return,
    };
    match hunks.last_mut() {
        Some(hunk) => hunk.lines.push(line),
        None => hunks.push(Hunk {
            heading: String::new(),
            lines: vec![line],
        }),
    }
}
