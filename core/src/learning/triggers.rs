//! Checking the triggers that a model proposes against the hunks that reviewers commented on.
//!
//! A trigger is a regular expression for an added line that probably breaks its rule. One that
//! nothing confirms mostly raises false alarms, so it is kept only if it would have caught one of
//! the rule's own threads and stays quiet on nearly all others.

use proto::ids::{Glob, ThreadId};

use crate::{
    model::{scope, thread::Thread, trigger::Trigger},
    text::diff::{self, LineKind},
};

const MAX_TRIGGERS: usize = 3;
/// A hunk ends at the commented line and may begin thousands of lines earlier.
const HUNK_LINES: usize = 15;
/// A trigger may match one in this many of the other hunks in its rule's scope.
const OTHER_HUNKS_PER_MATCH: usize = 33;
/// A pattern that matches one of these matches nearly any line, however few hunks are stored.
const PLAIN_LINES: [&str; 3] = ["", "    x", "value = 1;"];

/// The lines that a pull request added just before the place where a thread begins.
#[derive(Debug)]
pub struct CommentedCode {
    pub thread_id: ThreadId,
    pub pr_number: u32,
    pub path: String,
    /// The line nearest to the comment comes first.
    pub added_lines: Vec<String>,
}

impl CommentedCode {
    pub fn of(thread: &Thread) -> Option<Self> {
        let diff = diff::parse(thread.diff_hunk()?);
        let lines: Vec<_> = diff.lines().collect();
        let added = lines
            .iter()
            .rev()
            .take(HUNK_LINES)
            .filter(|line| line.kind == LineKind::Added);
        Some(Self {
            thread_id: thread.id.clone(),
            pr_number: thread.pr_number,
            path: thread.path.clone()?,
            added_lines: added.map(|line| line.text.to_string()).collect(),
        })
    }

    pub fn matches(&self, trigger: &Trigger) -> bool {
        self.added_lines.iter().any(|line| trigger.matches(line))
    }
}

/// Those of the `proposed` triggers that `stored` confirms, for a rule with this `scope` whose own
/// threads `is_own` tells.
pub fn confirmed(
    proposed: &[String],
    scope: &[Glob],
    stored: &[CommentedCode],
    is_own: impl Fn(&ThreadId) -> bool,
) -> Vec<String> {
    let mut kept = Vec::new();
    if proposed.is_empty() {
        return kept;
    }
    let in_scope = scope::Matcher::new(scope);
    let (own, mut others): (Vec<_>, Vec<_>) =
        stored.iter().partition(|code| is_own(&code.thread_id));
    others.retain(|code| in_scope.covers(&code.path));
    let allowed_matches = (others.len() / OTHER_HUNKS_PER_MATCH).max(1);

    for source in proposed.iter().take(MAX_TRIGGERS) {
        let Ok(trigger) = Trigger::entered(source) else {
            continue;
        };
        let matches = |code: &&&CommentedCode| code.matches(&trigger);
        let is_confirmed = !PLAIN_LINES.iter().any(|line| trigger.matches(line))
            && own.iter().filter(matches).count() > 0
            && others.iter().filter(matches).count() <= allowed_matches;
        if is_confirmed && !kept.contains(source) {
            kept.push(source.clone());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{comment, thread};

    fn code(id: &str, path: &str, hunk: &str) -> CommentedCode {
        let mut first = comment("c", "No.");
        first.diff_hunk = Some(format!("@@ -1,3 +1,3 @@\n{hunk}"));
        let mut thread = thread(vec![first]);
        thread.id = id.parse().unwrap();
        thread.path = Some(path.to_owned());
        CommentedCode::of(&thread).unwrap()
    }

    #[test]
    fn a_trigger_must_catch_its_own_thread_and_few_others() {
        let stored = [
            code(
                "own",
                "src/a.rs",
                " context()\n-removed()\n+let price: f64 = sum();",
            ),
            code("other-1", "src/b.rs", "+let total = sum();"),
            code("other-2", "src/c.rs", "+let count = sum();"),
            code("elsewhere-1", "docs/a.md", "+price: f64"),
            code("elsewhere-2", "docs/b.md", "+price: f64"),
        ];
        for (trigger, is_kept, why) in [
            (
                r"price: f(32|64)",
                true,
                "matches outside the scope do not count",
            ),
            (r"sum\(\)", false, "it matches most other hunks"),
            ("removed", false, "a removed line breaks no rule"),
            ("context", false, "nor does an unchanged one"),
            (r"price: f64(?!x)", false, "it does not compile"),
            ("f64|^$", false, "it matches a blank line"),
        ] {
            let kept = confirmed(
                &[trigger.to_owned()],
                &["src/**".parse().unwrap()],
                &stored,
                |id| id.as_str() == "own",
            );
            assert_eq!(kept.len(), usize::from(is_kept), "{trigger}: {why}");
        }
    }
}
