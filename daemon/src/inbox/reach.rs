//! Holds a rule's scope and triggers against the stored threads, to show a person what approving
//! the rule would have covered.

use std::sync::Arc;

use proto::{
    Result,
    calls::{CheckScope, MatchedLine, Reach, Repeats, Target, Trial, TriggerMatches, TryRule},
    ids::Glob,
};
use rk_core::{
    learning::triggers::CommentedCode,
    model::{scope, trigger::Trigger},
    report::{DatedThread, Reviews},
};

use super::{Reviewer, Snapshot};
use crate::{delivery::tools::scopes, store::evidence::Request};

const MAX_OTHER_EXAMPLES: usize = 2;

pub async fn try_rule(reviewer: Arc<Reviewer>, target: Target, input: TryRule) -> Result<Trial> {
    let written = CheckScope {
        scope: input.scope,
        triggers: Vec::new(),
    };
    let scope = scopes::check(Arc::clone(&reviewer.repos), target.clone(), written).await?;
    let trial = move |snapshot: &Snapshot| {
        let own = match &input.key {
            Some(key) => snapshot.requests(&snapshot.find(key)?)?,
            None => Arc::default(),
        };
        let reach = of(snapshot, &own, &scope.scope, &input.triggers)?;
        Ok(Trial { scope, reach })
    };
    reviewer.read(&target, trial).await
}

/// The reach of a rule that the threads in `own` ask for.
pub(super) fn of(
    snapshot: &Snapshot,
    own: &[Request],
    scope: &[Glob],
    triggers: &[String],
) -> Result<Reach> {
    let mut code = Vec::new();
    if !triggers.is_empty() {
        let ledger = snapshot.ledger;
        code = ledger.commented_code(&ledger.commented_paths()?, scope)?;
        code.sort_by_key(|code| code.pr_number);
    }
    Ok(measure(own, &code, scope, triggers))
}

/// `code` is that in the scope, the oldest first.
fn measure(own: &[Request], code: &[CommentedCode], scope: &[Glob], triggers: &[String]) -> Reach {
    let (own_code, other_code): (Vec<_>, Vec<_>) = code
        .iter()
        .partition(|code| own.iter().any(|it| it.source.thread_id == code.thread_id));
    Reach {
        repeats: repeats(own, scope),
        own_hunks: own_code.len(),
        other_hunks: other_code.len(),
        triggers: triggers
            .iter()
            .map(|source| matches(source, &own_code, &other_code))
            .collect(),
    }
}

fn repeats(own: &[Request], scope: &[Glob]) -> Option<Repeats> {
    let dated = own.iter().map(|request| DatedThread {
        id: request.source.thread_id.clone(),
        pull_request: request.source.pr_number,
        at: request.at.clone(),
        path: request.path.clone(),
        is_unread: false,
    });
    let reviews = Reviews::new(dated.collect());
    let topic = reviews.topic("", own.iter().map(|it| &it.source.thread_id));
    let first_pull_request = topic.first()?.pull_request;
    let later = topic.repeats();
    if later.is_empty() {
        return None;
    }
    let matcher = scope::Matcher::new(scope);
    // A review's summary is about no file, so only a rule for all files is sure to cover it.
    let in_scope = later.iter().filter(|thread| match &thread.path {
        Some(path) => matcher.covers(path),
        None => scope.is_empty(),
    });
    Some(Repeats {
        first_pull_request,
        count: later.len(),
        in_scope: in_scope.count(),
    })
}

fn matches(source: &str, own: &[&CommentedCode], others: &[&CommentedCode]) -> TriggerMatches {
    let mut found = TriggerMatches {
        trigger: source.to_owned(),
        ..TriggerMatches::default()
    };
    let trigger = match Trigger::entered(source) {
        Ok(trigger) => trigger,
        Err(error) => {
            found.problem = Some(error.message);
            return found;
        }
    };
    let matched_line = |code: &&CommentedCode| {
        let line = trigger.first_line_in(&code.added_lines)?;
        Some(MatchedLine {
            thread_id: code.thread_id.clone(),
            pr_number: code.pr_number,
            text: line.to_owned(),
        })
    };
    found.own = own.iter().rev().filter_map(matched_line).collect();
    found.other_examples = others.iter().rev().filter_map(matched_line).collect();
    found.other_count = found.other_examples.len();
    found.other_examples.truncate(MAX_OTHER_EXAMPLES);
    found
}

#[cfg(test)]
mod tests {
    use proto::{Time, calls::SuggestionEvidence};

    use super::*;
    use rk_core::{
        model::thread::Thread,
        testing::{comment, thread},
    };

    fn asked(pr_number: u32, at: i64, path: Option<&str>, line: &str) -> Thread {
        let mut first = comment("c", "No.");
        first.created_at = Time::from_millis(at);
        first.diff_hunk = Some(format!("@@ -1 +1 @@\n{line}"));
        Thread {
            id: format!("T_{at}").parse().unwrap(),
            pr_number,
            path: path.map(str::to_owned),
            ..thread(vec![first])
        }
    }

    fn requests(threads: &[Thread]) -> Vec<Request> {
        let request = |thread: &Thread| Request {
            source: SuggestionEvidence {
                pr_number: thread.pr_number,
                thread_id: thread.id.clone(),
                url: String::new(),
            },
            path: thread.path.clone(),
            at: thread.comments[0].created_at.clone(),
        };
        threads.iter().map(request).collect()
    }

    #[test]
    fn a_thread_is_a_repeat_once_another_pull_request_was_asked_before_it() {
        let own = requests(&[
            asked(3, 20, Some("src/a.rs"), ""),
            asked(9, 10, Some("src/a.rs"), ""),
            asked(9, 15, Some("src/b.rs"), ""),
            asked(4, 40, Some("web/a.ts"), ""),
            asked(9, 45, Some("web/b.ts"), ""),
            asked(5, 50, None, ""),
        ]);
        let later = |in_scope| {
            Some(Repeats {
                first_pull_request: 9,
                count: 4,
                in_scope,
            })
        };
        assert_eq!(repeats(&own, &["src/**".parse().unwrap()]), later(1));
        assert_eq!(repeats(&own, &[]), later(4));
        assert_eq!(repeats(&own[1..3], &[]), None);
    }

    #[test]
    fn a_trigger_is_tried_on_added_lines() {
        let threads = [
            asked(1, 1, Some("src/a.rs"), "+a.unwrap()"),
            asked(2, 2, Some("src/a.rs"), "-b.unwrap()"),
            asked(3, 3, Some("src/a.rs"), "+c.unwrap()"),
            asked(4, 4, Some("src/a.rs"), "+d?"),
        ];
        let code: Vec<_> = threads.iter().filter_map(CommentedCode::of).collect();
        let triggers = ["unwrap".to_owned(), "(".to_owned()];
        let reach = measure(
            &requests(&threads[..2]),
            &code,
            &["src/**".parse().unwrap()],
            &triggers,
        );
        assert_eq!((reach.own_hunks, reach.other_hunks), (2, 2));
        let [sound, broken] = &reach.triggers[..] else {
            panic!("a trigger is missing");
        };
        assert_eq!((sound.own.len(), sound.other_count), (1, 1));
        assert_eq!(sound.other_examples[0].text, "c.unwrap()");
        assert!(sound.problem.is_none() && broken.problem.is_some());
    }
}
