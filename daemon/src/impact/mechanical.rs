//! Finds the rules that a pattern could enforce, so that a linter might replace the reviewer.

use std::collections::{HashMap, HashSet};

use proto::{calls::Symptom, ids::Glob, ids::ThreadId};

use super::Topic;
use crate::{
    extract::learning::triggers::CommentedCode,
    model::{scope, trigger::Trigger},
};

/// Some pattern can be fitted to any two lines, so it takes a third to show anything.
const MIN_MATCHED: usize = 3;

/// The code that reviewers commented on, by thread.
pub type CodeByThread = HashMap<ThreadId, CommentedCode>;

/// A rule is mechanical if its triggers match the code in two thirds of the pull requests that were
/// asked for it, and at least half of the threads that they match are its own.
pub fn symptom(
    topic: &Topic,
    triggers: &[String],
    scope: &[Glob],
    code: &CodeByThread,
) -> Option<Symptom> {
    let asked = topic.requests.len();
    if asked < MIN_MATCHED {
        return None;
    }
    let compiled = triggers.iter().map(|source| Trigger::entered(source));
    let triggers: Vec<Trigger> = compiled.flatten().collect();
    let in_scope = scope::Matcher::new(scope);
    let trips = |code: &CommentedCode| {
        in_scope.covers(&code.path) && triggers.iter().any(|trigger| code.matches(trigger))
    };

    let mut own = topic.threads.clone();
    own.retain(|thread| code.get(&thread.id).is_some_and(trips));
    let matched = HashSet::<u32>::from_iter(own.iter().map(|thread| thread.pull_request)).len();
    if matched < MIN_MATCHED || 3 * matched < 2 * asked {
        return None;
    }
    let all = code.values().filter(|code| trips(code)).count();
    (2 * own.len() >= all).then_some(Symptom::Mechanical {
        matched: matched as u32,
        asked: asked as u32,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        impact::testing::Sample,
        testing::{comment, thread},
    };

    /// The threads of the topic `x` are the ones whose code has the pattern.
    fn code_of(sample: &Sample) -> CodeByThread {
        let with_pattern = sample.topic('x').threads;
        let mut code = CodeByThread::new();
        for dated in &sample.reviews.threads {
            let has_pattern = with_pattern.iter().any(|other| other.id == dated.id);
            let line = if has_pattern { "a.unwrap()" } else { "a?" };
            let mut first = comment("c", "No.");
            first.diff_hunk = Some(format!("@@ -1 +1 @@\n+{line}"));
            let mut stored = thread(vec![first]);
            stored.path = dated.path.clone();
            code.insert(dated.id.clone(), CommentedCode::of(&stored).unwrap());
        }
        code
    }

    #[test]
    fn the_triggers_must_match_most_requests_and_little_else() {
        for (more, expected) in [
            ("", None),
            ("3 #2 ax", None),
            ("3 #3 ax", Some((3, 3))),
            ("3 #3 ax lib/a.rs", None),
            ("3 #3 ax, 4 #4 a", Some((3, 4))),
            ("3 #3 ax, 4 #4 a, 5 #5 a", None),
            ("3 #3 ax, 4 #4 x, 4 #4 x, 4 #4 x", Some((3, 3))),
            ("3 #3 ax, 4 #4 x, 4 #4 x, 4 #4 x, 4 #4 x", None),
        ] {
            let sample = Sample::of(&format!("1 #1 ax, 2 #2 ax,{more}"));
            let found = symptom(
                &sample.topic('a'),
                &["(".to_owned(), r"unwrap\(".to_owned()],
                &["src/**".parse().unwrap()],
                &code_of(&sample),
            );
            let expected = expected.map(|(matched, asked)| Symptom::Mechanical { matched, asked });
            assert_eq!(found, expected, "{more}");
        }
    }
}
