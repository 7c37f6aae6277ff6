//! Which of a change's added lines are new.
//!
//! A diff also shows as added what was only indented or moved, and an agent's edit quotes the lines
//! around it on both sides. Every change passes through [`keep_new_lines`] once, before rules are
//! ranked or triggers are tried.

use foldhash::HashMap;

use super::{Diff, FileDiff, LineKind};

/// Two lines are one line reworded if this share of their characters has stayed.
const MIN_LIKENESS: f64 = 0.7;
/// Comparing takes quadratic time, and a minified line has no end.
const MAX_COMPARED_CHARACTERS: usize = 300;

/// How often each text is there, without its indentation.
#[derive(Default)]
struct Texts(HashMap<String, usize>);

/// Turns into context each added line that the change removes elsewhere, or that `known` adds to the
/// same file. A line that was there once excuses one line.
pub fn keep_new_lines(mut diff: Diff, known: &Diff) -> Diff {
    // Git keeps a byte order mark in the first line, where it would defeat a trigger with a `^`.
    let hunks = diff.files.iter_mut().flat_map(|file| &mut file.hunks);
    for line in hunks.flat_map(|hunk| &mut hunk.lines) {
        if line.text.starts_with('\u{feff}') {
            line.text.remove(0);
        }
    }
    let known: HashMap<_, _> = known.files.iter().map(|file| (file.path(), file)).collect();
    for file in &mut diff.files {
        if let Some(known) = known.get(&file.path()) {
            Texts::of([*known], LineKind::Added).excuse(file);
        }
        // A line more likely stayed in its file than came from another.
        pair_off(std::slice::from_mut(file));
    }
    pair_off(&mut diff.files);
    diff
}

/// Leaves one unchanged line in place of each pair of a removed and an added one.
fn pair_off(files: &mut [FileDiff]) {
    let mut unpaired = Texts::of(&*files, LineKind::Removed);
    if unpaired.0.is_empty() {
        return;
    }
    for file in &mut *files {
        unpaired.excuse(file);
    }
    for hunk in files.iter_mut().flat_map(|file| &mut file.hunks) {
        hunk.lines
            .retain(|line| line.kind != LineKind::Removed || unpaired.take(&line.text));
    }
}

impl Texts {
    fn of<'a>(files: impl IntoIterator<Item = &'a FileDiff>, kind: LineKind) -> Self {
        let mut texts = Self::default();
        for line in files.into_iter().flat_map(|file| file.lines(kind)) {
            let text = line.text.trim_start_matches('\u{feff}').trim();
            *texts.0.entry(text.to_owned()).or_default() += 1;
        }
        texts
    }

    fn take(&mut self, text: &str) -> bool {
        let left = self.0.get_mut(text.trim()).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }

    fn excuse(&mut self, file: &mut FileDiff) {
        for line in file.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
            if line.kind == LineKind::Added && self.take(&line.text) {
                line.kind = LineKind::Context;
            }
        }
    }
}

/// Whether `new` is `old` with a small change, a piece of it, or `old` joined with its neighbours.
pub fn is_reworded(old: &str, new: &str) -> bool {
    let squeezed = |line: &str| -> String {
        let visible = line.chars().filter(|character| !character.is_whitespace());
        visible.take(MAX_COMPARED_CHARACTERS).collect()
    };
    let (old, new) = (squeezed(old), squeezed(new));
    old.contains(&new)
        || new.contains(&old)
        || strsim::normalized_levenshtein(&old, &new) >= MIN_LIKENESS
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::diff::parse;

    /// From files such as `a: +new _kept -gone`, which `;` separates. `_` stands for a space.
    fn diff(files: &str) -> Diff {
        let mut patch = String::new();
        for (path, lines) in files.split("; ").filter_map(|file| file.split_once(": ")) {
            let lines = lines.replace(' ', "\n").replace('_', " ");
            patch += &format!("diff --git a/{path} b/{path}\n@@ -1,99 +1,99 @@\n{lines}\n");
        }
        parse(&patch)
    }

    #[test]
    fn a_line_that_was_there_excuses_one_added_line() {
        for (case, change, known, new, removed) in [
            ("new", "a: _p -y +x", "", "a:2", 1),
            ("indented", "a: -x +__x", "", "", 0),
            ("with a byte order mark", "a: -x +\u{feff}x", "", "", 0),
            ("moved to another file", "a: -x; b: +x", "", "", 0),
            ("moved and copied", "a: -x; b: +x _p +x", "", "b:3", 0),
            ("kept and copied", "a: +x; b: -x +_x", "", "a:1", 0),
            ("one of two kept", "a: -x -x +x", "", "", 1),
            ("known", "a: +x _p +x", "a: +x", "a:3", 0),
            ("known in another file", "a: +x", "b: +x", "a:1", 0),
        ] {
            let kept = keep_new_lines(diff(change), &diff(known));
            let mut places = Vec::new();
            for file in &kept.files {
                for line in file.lines(LineKind::Added) {
                    let (path, number) = (file.path().unwrap(), line.new_number.unwrap());
                    places.push(format!("{path}:{number}"));
                }
            }
            assert_eq!(places.join(" "), new, "{case}");
            let left = kept.lines().filter(|line| line.kind == LineKind::Removed);
            assert_eq!(left.count(), removed, "{case}");
        }
    }
}
