//! Telling a change's new lines from those that were there before. Nothing here does any I/O.
//!
//! A diff against a commit also shows, as added, the user's unfinished work, code that has moved,
//! and whatever a pull brought in. Each such earlier line excuses one added line with the same
//! text. If several have that text, it excuses the one whose file and neighbours are most like its
//! own, so that the line which is left is the one that was really written.

use std::{collections::BTreeMap, hash::BuildHasher, mem};

use foldhash::quality::FixedState;

use crate::text::diff::{Diff, FileDiff, Hunk, LineKind};

/// A line with its surroundings, as hashes, because a turn keeps one for every changed line. A
/// collision can only excuse a line, and never blames one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    path: u32,
    above: u32,
    text: u32,
    below: u32,
}

/// What must be equal for two lines to be taken for the same, from the surest to the least sure.
const LIKENESSES: [fn(Place) -> [u32; 4]; 6] = [
    |place| [place.text, place.path, place.above, place.below],
    |place| [place.text, place.path, place.above, 0],
    |place| [place.text, place.path, 0, place.below],
    |place| [place.text, place.path, 0, 0],
    |place| [place.text, 0, place.above, place.below],
    |place| [place.text, 0, 0, 0],
];

/// The uncommitted change at the start of a turn.
#[derive(Debug)]
pub struct Snapshot {
    added: Vec<Place>,
    removed: Vec<Place>,
}

impl Snapshot {
    pub fn of(diff: &Diff) -> Self {
        Self {
            added: places(&diff.files, LineKind::Added),
            removed: places(&diff.files, LineKind::Removed),
        }
    }

    pub fn line_count(&self) -> usize {
        self.added.len() + self.removed.len()
    }
}

/// Lines that existed before, wherever they are now.
pub struct Earlier(Vec<Place>);

impl Earlier {
    /// The lines that were there at `start`, as far as `diff`, against the same commit, may show them.
    pub fn at_start(start: &Snapshot, diff: &Diff) -> Self {
        // A line that was removed in the turn may have moved. One that was gone before cannot have.
        let mut removed = numbered(places(&diff.files, LineKind::Removed));
        pair_off(&mut removed, start.removed.clone());
        let mut earlier = start.added.clone();
        earlier.extend(removed.into_iter().map(|(_, place)| place));
        Self(earlier)
    }

    /// Counts the lines that somebody else's `diff` adds as earlier ones too.
    pub fn include(&mut self, diff: &Diff) {
        self.0.extend(places(&diff.files, LineKind::Added));
    }

    /// Turns each added line of `diff` that is an earlier one into an unchanged line.
    pub fn excuse(&self, diff: &mut Diff) {
        if self.0.is_empty() {
            return;
        }
        let mut new = numbered(places(&diff.files, LineKind::Added));
        pair_off(&mut new, self.0.clone());
        let added = diff
            .files
            .iter_mut()
            .flat_map(|file| &mut file.hunks)
            .flat_map(|hunk| &mut hunk.lines)
            .filter(|line| line.kind == LineKind::Added);
        for (number, line) in added.enumerate() {
            if new.binary_search_by_key(&number, |(new, _)| *new).is_err() {
                line.kind = LineKind::Context;
            }
        }
    }
}

/// Takes out of `lines` one line for each of `others` that has the same text.
fn pair_off(lines: &mut Vec<(usize, Place)>, mut others: Vec<Place>) {
    for likeness in LIKENESSES {
        let mut unpaired: BTreeMap<[u32; 4], Vec<Place>> = BTreeMap::new();
        for other in mem::take(&mut others) {
            unpaired.entry(likeness(other)).or_default().push(other);
        }
        lines.retain(|(_, place)| {
            let alike = unpaired.get_mut(&likeness(*place));
            alike.and_then(Vec::pop).is_none()
        });
        others.extend(unpaired.into_values().flatten());
    }
}

fn numbered(places: Vec<Place>) -> Vec<(usize, Place)> {
    places.into_iter().enumerate().collect()
}

/// The place of each line of one `kind`, in the order of the diff.
fn places<'a>(files: impl IntoIterator<Item = &'a FileDiff>, kind: LineKind) -> Vec<Place> {
    let mut places = Vec::new();
    for file in files {
        let path = hash(file.path().unwrap_or_default());
        for hunk in &file.hunks {
            add_places(&mut places, path, hunk, kind);
        }
    }
    places
}

fn add_places(places: &mut Vec<Place>, path: u32, hunk: &Hunk, kind: LineKind) {
    // A line's neighbours are those in its own version of the file.
    let version: Vec<(LineKind, u32)> = hunk
        .lines
        .iter()
        .filter(|line| line.kind == kind || line.kind == LineKind::Context)
        .map(|line| (line.kind, hash(line.text.trim())))
        .collect();
    let mut above = 0;
    for (position, &(line_kind, text)) in version.iter().enumerate() {
        if line_kind == kind {
            let below = version.get(position + 1).map_or(0, |(_, below)| *below);
            places.push(Place {
                path,
                above,
                text,
                below,
            });
        }
        above = text;
    }
}

fn hash(text: &str) -> u32 {
    FixedState::default().hash_one(text) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From files such as `a: +new _kept -gone`, which `;` separates. `_` stands for a space.
    fn diff(files: &str) -> Diff {
        let mut patch = String::new();
        for (path, lines) in files.split("; ").filter_map(|file| file.split_once(": ")) {
            let mode = if path == "deleted" { "deleted" } else { "old" };
            let lines = lines.replace(' ', "\n").replace('_', " ");
            patch += &format!("diff --git a/{path} b/{path}\n{mode} file mode 100644\n");
            patch += &format!("@@ -1,99 +1,99 @@\n{lines}\n");
        }
        crate::text::diff::parse(&patch)
    }

    fn still_added(earlier: &Earlier, mut diff: Diff) -> String {
        earlier.excuse(&mut diff);
        let mut added = Vec::new();
        for file in &diff.files {
            let lines = file.hunks.iter().flat_map(|hunk| &hunk.lines);
            for line in lines.filter(|line| line.kind == LineKind::Added) {
                let (path, number) = (file.path().unwrap(), line.new_number.unwrap());
                added.push(format!("{path}:{number}"));
            }
        }
        added.join(" ")
    }

    #[test]
    fn only_the_lines_that_a_turn_wrote_stay_added() {
        for (case, before, after, expected) in [
            ("new", "", "a: _p +x", "a:2"),
            ("there before", "a: _p +x", "a: _p +x", ""),
            ("pushed down", "a: +x", "a: +y +x", "a:1"),
            ("again above", "a: _p _q +x _r", "a: +x _p _q +x _r", "a:1"),
            ("again below", "a: +x _p _q", "a: +x _p _q +x", "a:4"),
            ("again elsewhere", "b: +x", "a: +x; b: +x", "a:1"),
            ("indented", "a: +x", "a: +__x", ""),
            ("moved from a commit", "", "a: -x; b: +x", ""),
            ("moved and copied", "", "a: _p -x; b: +x _p +x", "b:1"),
            ("moved from unfinished work", "a: +x", "b: +x", ""),
            ("gone before", "a: -x", "a: -x; b: +x", "b:1"),
            ("moved before", "a: -x; b: +x", "a: -x; b: +x; c: +x", "c:1"),
        ] {
            let earlier = Earlier::at_start(&Snapshot::of(&diff(before)), &diff(after));
            assert_eq!(still_added(&earlier, diff(after)), expected, "{case}");
        }
    }

    #[test]
    fn a_line_that_was_brought_in_is_excused_once() {
        let after = diff("a: +x _p +x");
        let mut earlier = Earlier::at_start(&Snapshot::of(&diff("")), &after);
        earlier.include(&diff("a: _p +x"));
        assert_eq!(still_added(&earlier, after), "a:1");
    }
}
