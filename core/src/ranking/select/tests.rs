use proto::vocabulary::{Category, Severity};

use super::*;
use crate::ranking::testing::{index, number, numbers, paths, question, rule};

const MUTEX: &str = "Drop the mutex guard before you await.";
const CHANGE: &str = "+let guard = mutex.lock();";

#[test]
fn a_request_gets_the_matches_and_hears_of_must_rules_past_its_limit() {
    let must = |text| rule(text).severity(Severity::Must);
    let index = index(&[
        rule(MUTEX),
        must("Sort imports."),
        rule("Name things well."),
        must(MUTEX).scope("lib/**"),
        must("Write guides.").scope("docs/**"),
    ]);
    let ranked = index.rank(&question(&paths("src/a.rs"), None, Some(CHANGE)));
    let cases: [(usize, &[usize], &[usize]); 3] = [
        (1, &[0], &[1]),
        (3, &[0, 3, 1], &[]),
        (100, &[0, 3, 1, 2], &[]),
    ];
    for (limit, served, omitted_must) in cases {
        let selection = for_request(&ranked, limit);
        assert_eq!(numbers(selection.omitted_must()), omitted_must, "{limit}");
        assert_eq!(numbers(selection.served), served, "{limit}");
    }
}

#[test]
fn only_a_rule_that_came_close_is_a_near_miss() {
    let elsewhere = rule("Sort imports.").scope("lib/**");
    let wordy = rule("Queues, caches, pools, timers and every mutex belong in one module.");
    for (second, asked, expected) in [
        (rule("Sort imports."), "src/a.rs", Some(Miss::PastLimit)),
        (
            rule(MUTEX).scope("lib/**"),
            "src/a.rs",
            Some(Miss::OutOfScope),
        ),
        (
            elsewhere.scope("lib/*.rs"),
            "src/a.rs",
            Some(Miss::OutOfScope),
        ),
        (
            elsewhere.commented_in("lib/b.rs"),
            "src/a.rs",
            Some(Miss::OutOfScope),
        ),
        (elsewhere, "src/a.rs", None),
        (wordy.scope("lib/**"), "", Some(Miss::TooFewWords)),
    ] {
        let index = index(&[rule(MUTEX), second]);
        let asked = paths(asked);
        let question = question(&asked, Some(MUTEX), None);
        let ranked = index.rank(&question);
        let selection = for_request(&ranked, 1);
        assert_eq!(selection.near_miss(&ranked[0], &question), None);
        assert_eq!(
            selection.near_miss(&ranked[1], &question),
            expected,
            "{:?}",
            ranked[1]
        );
    }
}

#[test]
fn a_hook_needs_a_path_in_scope_or_a_clear_resemblance() {
    const FILLER: &str = "while the billing report renders twelve tables of monthly invoices";
    let one_word = format!("mutex {FILLER}");
    let two_words = format!("mutex guard {FILLER}");
    for (scope, asked, task, diff, is_offered) in [
        ("", "src/a.rs", None, None, true),
        ("src/**", "src/a.rs", None, None, true),
        ("lib/**", "src/a.rs", None, None, false),
        ("lib/**", "src/a.rs", None, Some(CHANGE), true),
        ("", "", Some("What time is it?"), None, false),
        ("", "", Some("mutex"), None, true),
        ("", "", Some(one_word.as_str()), None, false),
        ("lib/**", "", Some(two_words.as_str()), None, true),
    ] {
        let index = index(&[rule(MUTEX).scope(scope)]);
        let asked = paths(asked);
        let question = question(&asked, task, diff);
        let ranked = index.rank(&question);
        let offered = for_hook(&ranked, &question, Moment::default());
        assert_eq!(
            !offered.is_empty(),
            is_offered,
            "{scope} {asked:?} {task:?} {diff:?}"
        );
    }
}

#[test]
fn a_first_touch_fills_the_budget_and_a_later_one_offers_the_best_few() {
    const SIXTY_CHARACTERS: &str = "Drop the mutex guard before you await, or other tasks stall.";
    let mut samples = vec![rule(SIXTY_CHARACTERS); 90];
    let unlikely = rule("Sort.").commented_in("b.py");
    samples.extend([unlikely.severity(Severity::Must), unlikely.triggers("lock")]);
    let index = index(&samples);
    let asked = paths("src/a.rs");
    let question = question(&asked, None, Some(CHANGE));
    let ranked = index.rank(&question);
    // The tripped rule is among the best eight.
    for (is_first_touch, likely) in [(true, 77), (false, 7)] {
        let moment = Moment {
            is_first_touch,
            ..Moment::default()
        };
        let expected: Vec<usize> = [91, 90].into_iter().chain(0..likely).collect();
        assert_eq!(numbers(for_hook(&ranked, &question, moment)), expected);
    }
}

#[test]
fn a_hook_prefers_what_is_particular_unless_general_practice_is_asked_for_far_more() {
    const OFTEN: &[u32] = &[
        1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
    ];
    let general = rule("Return early.").general();
    let particular = rule("Use `Clock`.").asked_in(&[20]);
    let index = index(&[
        general.asked_in(&[19, 20]),
        particular,
        general.asked_in(OFTEN),
    ]);
    let asked = paths("src/a.rs");
    let question = question(&asked, None, Some(CHANGE));
    let ranked = index.rank(&question);
    assert_eq!(numbers(&ranked), [2, 0, 1]);
    assert_eq!(
        numbers(for_hook(&ranked, &question, Moment::default())),
        [2, 1, 0]
    );
}

#[test]
fn a_change_brings_a_rule_that_reviewers_ask_for_beyond_its_scope() {
    let beyond = rule("Sort imports.").scope("lib/**").commented_in("b.rs");
    let sibling = rule("Sort imports.")
        .scope("src/*.py")
        .commented_in("src/b.py");
    for (sample, diff, count) in [
        (sibling, Some(CHANGE), 0),
        (sibling.asked_in(&[1, 2]), Some(CHANGE), 1),
        (beyond, Some(CHANGE), 1),
        (beyond, None, 0),
        (beyond.severity(Severity::Must), Some(CHANGE), 0),
    ] {
        let index = index(&[sample]);
        let asked = paths("src/a.rs");
        let question = question(&asked, None, diff);
        let ranked = index.rank(&question);
        assert_eq!(for_hook(&ranked, &question, Moment::default()).len(), count);
    }
}

#[test]
fn a_search_finds_stems_substrings_and_synonyms() {
    let index = index(&[
        rule("Validate input on the server.").scope("api/**"),
        rule("入力値の妥当性を検証する"),
        rule("Never block the event loop."),
        rule("Use S3 for the server's uploads and backups."),
    ]);
    let cases: &[(&str, Option<Category>, &[usize])] = &[
        ("validating", None, &[0]),
        ("validation", None, &[0, 1]),
        ("LOCK", None, &[2]),
        ("検証", None, &[1]),
        ("検証結果", None, &[]),
        ("s3", None, &[3]),
        ("the server uploads", None, &[3, 0]),
        ("server", Some(Category::Docs), &[]),
    ];
    for (query, category, expected) in cases {
        let hits = for_search(&index, query, *category);
        let found: Vec<usize> = hits.iter().map(|hit| number(hit.doc)).collect();
        assert_eq!(found, *expected, "{query}");
    }
}
