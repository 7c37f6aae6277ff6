//! Which added lines of a change trip which rules.

use std::sync::OnceLock;

use foldhash::HashMap;
use regex::Regex;

use super::{Question, RuleDoc, RuleIndex};
use crate::{
    model::trigger,
    text::{
        composed,
        diff::{Diff, FileDiff, Line, LineKind},
    },
};

/// A rule's triggers. They are compiled when a change first needs them, because compiling those of
/// every rule would delay the daemon's first answer.
#[derive(Debug)]
pub(super) struct Triggers {
    sources: Vec<String>,
    compiled: OnceLock<Vec<Regex>>,
}

impl Triggers {
    pub fn new(sources: &[String]) -> Self {
        Self {
            sources: sources.to_vec(),
            compiled: OnceLock::new(),
        }
    }

    /// A trigger that does not compile is left out, and the rule's other triggers still count.
    pub fn compiled(&self) -> &[Regex] {
        self.compiled.get_or_init(|| {
            self.sources
                .iter()
                .filter_map(|source| trigger::compile(source).ok())
                .collect()
        })
    }

    pub fn matches(&self, line: &str) -> bool {
        self.compiled().iter().any(|regex| regex.is_match(line))
    }
}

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
    /// Every trip of `diff`, by file, then by line, then by rule. Hunks without a file header have
    /// no path, so no scope covers them.
    pub fn tripped<'a>(&'a self, diff: &'a Diff) -> Vec<Trip<'a>> {
        let mut trips = Vec::new();
        for file in &diff.files {
            let Some(path) = file.path() else {
                continue;
            };
            let docs = self.triggered_for(&[composed(path)]);
            for line in new_lines(file) {
                for (_, doc) in docs
                    .iter()
                    .filter(|(_, doc)| doc.triggers.matches(&line.text))
                {
                    trips.push(Trip {
                        doc,
                        path,
                        line: line.new_number,
                        text: &line.text,
                    });
                }
            }
        }
        trips
    }

    /// For each rule, the first line of the question's diff that trips it. Hunks without a file
    /// header are taken to belong to the question's paths.
    pub(super) fn first_trips<'q>(&self, question: &'q Question) -> Vec<Option<&'q str>> {
        let mut first_trips = vec![None; self.rule_count()];
        for file in &question.change.files {
            let docs = match file.path() {
                Some(path) => self.triggered_for(&[composed(path)]),
                None => self.triggered_for(question.paths),
            };
            let lines = new_lines(file);
            for (position, doc) in docs {
                if first_trips[position].is_none() {
                    let mut texts = lines.iter().map(|line| line.text.as_str());
                    first_trips[position] = texts.find(|text| doc.triggers.matches(text));
                }
            }
        }
        first_trips
    }

    /// The rules that have triggers and cover one of `paths`, with their positions.
    fn triggered_for(&self, paths: &[String]) -> Vec<(usize, &RuleDoc)> {
        self.covering_by_position(paths)
            .filter(|(_, doc)| doc.has_triggers())
            .collect()
    }
}

/// The added lines, without those that the change also removes from the file. Such a line was only
/// moved or indented, or an agent's edit quoted it on both sides.
fn new_lines(file: &FileDiff) -> Vec<&Line> {
    let mut new = Vec::new();
    let lines = || file.hunks.iter().flat_map(|hunk| &hunk.lines);
    let mut removed: HashMap<&str, usize> = HashMap::default();
    for line in lines().filter(|line| line.kind == LineKind::Removed) {
        *removed.entry(line.text.trim_start()).or_default() += 1;
    }
    for line in lines().filter(|line| line.kind == LineKind::Added) {
        match removed.get_mut(line.text.trim_start()) {
            Some(left) if *left > 0 => *left -= 1,
            _ => new.push(line),
        }
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ranking::testing::{index, number, rule};

    #[test]
    fn only_a_new_line_within_the_scope_trips_a_rule() {
        let index = index(&[
            rule("Handle errors.")
                .scope("src/**")
                .triggers(r"( unwrap\(\) expect\("),
            rule("Leave no notes.").triggers("TODO"),
            rule("Name things well."),
        ]);
        let diff = Diff::parse(
            "--- a/src/a.rs\n+++ b/src/a.rs\n@@ -7,3 +7,4 @@\n old.unwrap();\n\
             -gone.unwrap();\n-moved.unwrap();\n+    moved.unwrap();\n+moved.unwrap();\n\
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
                (0, "src/a.rs", Some(9), "moved.unwrap();"),
                (0, "src/a.rs", Some(10), "a.unwrap().expect(); // TODO"),
                (1, "src/a.rs", Some(10), "a.unwrap().expect(); // TODO"),
                (1, "lib/b.rs", Some(2), "// TODO"),
            ]
        );
    }
}
