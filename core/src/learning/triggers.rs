//! Checking the triggers that a model proposes against the hunks that reviewers commented on.
//!
//! A trigger is a regular expression for an added line that probably breaks its rule. One that
//! nothing confirms mostly raises false alarms, so it is kept only if it would have caught one of
//! the rule's own threads and stays quiet on nearly all others.

use proto::ids::ThreadId;

use crate::{
    model::{thread::Thread, trigger::Trigger},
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
    /// Each has its line end. The line nearest to the comment comes first.
    pub added_lines: String,
}

impl CommentedCode {
    pub fn of(thread: &Thread) -> Option<Self> {
        thread.path.as_ref()?;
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

            added_lines: added.flat_map(|line| [&line.text, "\n"]).collect(),
        })
    }

    pub fn matches(&self, trigger: &Trigger) -> bool {
        trigger.first_line_in(&self.added_lines).is_some()
    }
}

/// Those of the `proposed` triggers that are confirmed by the code of a rule's `own` threads, and
/// by that of all threads in its scope.
pub fn confirmed(
    proposed: &[String],
    own: &[CommentedCode],
    in_scope: &[CommentedCode],
) -> Vec<String> {
    let is_own = |code: &CommentedCode| own.iter().any(|it| it.thread_id == code.thread_id);
    let others = Vec::from_iter(in_scope.iter().filter(|code| !is_own(code)));
    let allowed_matches = (others.len() / OTHER_HUNKS_PER_MATCH).max(1);

    let mut kept = Vec::new();
    for source in proposed.iter().take(MAX_TRIGGERS) {
        let Ok(trigger) = Trigger::entered(source) else {
            continue;
        };
        let is_confirmed = !PLAIN_LINES.iter().any(|line| trigger.matches(line))
            && own.iter().any(|code| code.matches(&trigger))
            && others.iter().filter(|code| code.matches(&trigger)).count() <= allowed_matches;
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

    fn code(id: &str, hunk: &str) -> CommentedCode {
        let mut first = comment("c", "No.");
        first.diff_hunk = Some(format!("@@ -1,3 +1,3 @@\n{hunk}"));
        let mut thread = thread(vec![first]);
        thread.id = id.parse().unwrap();
        thread.path = Some("src/a.rs".to_owned());
        CommentedCode::of(&thread).unwrap()
    }

    #[test]
    fn a_trigger_must_catch_its_own_thread_and_few_others() {
        let stored = [
            code("own", " context()\n-removed()\n+let price: f64 = sum();"),
            code("other-1", "+let total = sum();"),
            code("other-2", "+let count = sum();"),
        ];
        for (trigger, is_kept, why) in [
            (r"price: f(32|64)", true, "it matches its own thread alone"),
            (r"sum\(\)", false, "it matches most other hunks"),
            ("removed", false, "a removed line breaks no rule"),
            ("context", false, "nor does an unchanged one"),
            (r"price: f64(?!x)", false, "it does not compile"),
            ("f64|^$", false, "it matches a blank line"),
        ] {
            let kept = confirmed(&[trigger.to_owned()], &stored[..1], &stored);
            assert_eq!(kept.len(), usize::from(is_kept), "{trigger}: {why}");
        }
    }
}
