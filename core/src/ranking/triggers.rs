//! Which added lines of a change trip which rules.

use super::{Question, RuleDoc, RuleIndex};
use crate::{
    model::trigger::ignored_code,
    text::{
        composed,
        diff::{self, Diff, FileDiff, Hunk, Line, LineKind},
        needles::Haystack,
    },
};

/// An added line is compared with this many of the lines that it may have replaced.
const MAX_COMPARED_LINES: usize = 20;

/// An added line that matches a trigger of a rule whose scope covers the file.
#[derive(Debug, Clone, Copy)]
pub struct Trip<'a> {
    pub doc: &'a RuleDoc,
    pub path: &'a str,
    /// The line's number in the new file, if the hunk's header gives numbers.
    pub line: Option<u32>,
    pub text: &'a str,
}

impl RuleIndex {
    /// Every trip of `diff`, by path, then by line, then by rule. Hunks without a file header have
    /// no path, so no scope covers them.
    pub fn tripped<'a>(&'a self, diff: &'a Diff) -> Vec<Trip<'a>> {
        let mut trips = Vec::new();
        for file in &diff.files {
            let Some(path) = file.path() else {
                continue;
            };
            for (_, doc) in self.triggered_for(file, &[composed(path)]) {
                trips.extend(tripping_lines(doc, file).map(|line| Trip {
                    doc,
                    path,
                    line: line.new_number,
                    text: &line.text,
                }));
            }
        }
        trips.sort_by_key(|trip| (trip.path, trip.line));
        trips
    }

    pub fn is_tripped_by(&self, file: &FileDiff) -> bool {
        let docs = self.triggered_for(file, &Vec::from_iter(file.path().map(composed)));
        docs.iter()
            .any(|(_, doc)| tripping_lines(doc, file).next().is_some())
    }

    /// For each rule, the first line of the question's diff that trips it. Hunks without a file
    /// header are taken to belong to the question's paths.
    pub(super) fn first_trips<'q>(&self, question: &'q Question) -> Vec<Option<&'q str>> {
        let mut first_trips = vec![None; self.rule_count()];
        for file in question.diff.iter().flat_map(|diff| &diff.files) {
            let docs = match file.path() {
                Some(path) => self.triggered_for(file, &[composed(path)]),
                None => self.triggered_for(file, question.paths),
            };
            for (position, doc) in docs {
                if first_trips[position].is_none() {
                    first_trips[position] =
                        tripping_lines(doc, file).next().map(|line| &*line.text);
                }
            }
        }
        first_trips
    }

    /// The rules that cover one of `paths` and that `file` may trip, with their positions.
    fn triggered_for(&self, file: &FileDiff, paths: &[String]) -> Vec<(usize, &RuleDoc)> {
        let added = Haystack::of(file.lines(LineKind::Added).map(|line| &*line.text));
        self.covering_by_position(paths)
            .filter(|(_, doc)| doc.triggers.iter().any(|it| it.may_match_in(&added)))
            .collect()
    }
}

fn tripping_lines<'a>(doc: &RuleDoc, file: &'a FileDiff) -> impl Iterator<Item = &'a Line> {
    file.hunks
        .iter()
        .flat_map(move |hunk| new_matches(doc, hunk))
}

/// A match is not new if the line had it before it was reworded or wrapped anew.
fn new_matches<'a>(doc: &RuleDoc, hunk: &'a Hunk) -> Vec<&'a Line> {
    let triggers = || doc.triggers.iter();
    let matching = |kind| -> Vec<&Line> {
        let matches = |line: &&Line| triggers().any(|trigger| trigger.matches(&line.text));
        hunk.lines(kind).filter(matches).collect()
    };
    let count = |line: &Line| -> usize { triggers().map(|each| each.count(&line.text)).sum() };

    let mut added = matching(LineKind::Added);
    added.retain(|line| ignored_code(&line.text).is_none());
    if added.is_empty() {
        return added;
    }
    let mut removed = matching(LineKind::Removed);
    added.retain(|new| {
        let mut candidates = removed.iter().take(MAX_COMPARED_LINES);
        let earlier = candidates
            .position(|old| count(old) >= count(new) && diff::is_reworded(&old.text, &new.text));
        earlier.map(|position| removed.remove(position)).is_none()
    });
    added
}

#[cfg(test)]
mod tests {
    use crate::ranking::testing::{change, index, number, rule};

    #[test]
    fn only_a_new_line_within_the_scope_trips_a_rule() {
        let index = index(&[
            rule("Handle errors.")
                .scope("src/**")
                .triggers(r"( unwrap\(\) expect\("),
            rule("Leave no notes.").triggers("TODO"),
            rule("Name things well."),
        ]);
        let diff = change(
            "--- a/src/a.rs\n+++ b/src/a.rs\n@@ -7,3 +7,4 @@\n old.unwrap();\n\
             -gone();\n-moved.unwrap();\n+    moved.unwrap();\n+moved.unwrap();\n\
             +a.unwrap().expect(); // TODO\n\
             --- /dev/null\n+++ b/lib/b.rs\n@@ -0,0 +1,2 @@\n+b.unwrap();\n+// TODO\n",
        );
        let trips: Vec<_> = index
            .tripped(&diff)
            .iter()
            .map(|trip| (number(trip.doc), trip.path, trip.line, trip.text))
            .collect();
        assert_eq!(
            trips,
            [
                (1, "lib/b.rs", Some(2), "// TODO"),
                (0, "src/a.rs", Some(9), "moved.unwrap();"),
                (0, "src/a.rs", Some(10), "a.unwrap().expect(); // TODO"),
                (1, "src/a.rs", Some(10), "a.unwrap().expect(); // TODO"),
            ]
        );
    }

    #[test]
    fn a_match_that_a_reworded_line_had_before_is_not_new() {
        let index = index(&[rule("Handle errors.").triggers(r"\.unwrap\(\)")]);
        let old = "let port = text.parse().unwrap();";
        for (removed, added, trips) in [
            (old, "let number = text.parse().unwrap();", 0),
            (old, "let port = text\n+    .parse()\n+    .unwrap();", 0),
            (old, "let port = text.unwrap().parse().unwrap();", 1),
            (old, "File::open(&config).unwrap();", 1),
            (
                old,
                "let a = text.parse().unwrap();\n+let b = text.parse().unwrap();",
                1,
            ),
            ("let port = text.parse()?;", old, 1),
        ] {
            let diff = change(&format!("--- a\n+++ a\n@@\n-{removed}\n+{added}\n"));
            assert_eq!(index.tripped(&diff).len(), trips, "{added}");
        }
    }
}
