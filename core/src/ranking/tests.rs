use std::sync::Arc;

use proto::vocabulary::Severity;

use super::{
    MatchKind::*,
    RuleDoc, RuleIndex,
    testing::{Sample, docs, index, numbers, paths, question, rule},
};

const MUTEX: &str = "Drop the mutex guard before you await.";
const CHANGE: &str = "+let guard = mutex.lock();";

#[test]
fn scope_decides_whether_a_rule_matches() {
    for (scope, asked, task, diff, expected) in [
        ("", "", None, None, Global),
        ("lib/**", "a.md lib/a.rs", None, None, InScope),
        ("lib/**", "", None, None, Unmatched),
        ("lib/**", "", Some("hold a mutex"), None, ByWords),
        ("lib/**", "", Some("write a guide"), None, Unmatched),
        ("lib/**", "src/a.rs", Some("hold a mutex"), None, Unmatched),
        ("lib/**", "src/a.rs", None, Some(CHANGE), Related),
        ("lib/**", "src/a.rs", None, Some("+other();"), Unmatched),
    ] {
        let index = index(&[rule(MUTEX).scope(scope)]);
        let ranked = index.rank(&question(&paths(asked), task, diff));
        assert_eq!(
            ranked[0].match_kind, expected,
            "{scope} {asked} {task:?} {diff:?}"
        );
    }
}

#[test]
fn each_signal_lifts_a_rule_over_one_that_lacks_it() {
    let plain = rule("Sort imports.");
    let cases: [(&str, Sample, Sample); 10] = [
        ("how often", plain.asked_in(&[2]), plain.asked_in(&[1, 2])),
        ("how lately", plain.asked_in(&[1]), plain.asked_in(&[2])),
        (
            "file type",
            plain.commented_in("b.py"),
            plain.commented_in("b.rs"),
        ),
        (
            "folder",
            plain.commented_in("ui/b.rs"),
            plain.commented_in("billing/b.rs"),
        ),
        ("scope", plain.scope("ui/**"), plain.scope("billing/**")),
        (
            "code",
            plain.hunk("+#[test]"),
            plain.hunk("+var file = path.open();"),
        ),
        ("trigger", plain.triggers("pool"), plain.triggers("lock")),
        ("words in the rule", plain, rule(MUTEX)),
        (
            "changed over unchanged lines",
            rule("Sort pools."),
            rule("Sort locks."),
        ),
        ("severity", plain, plain.severity(Severity::Must)),
    ];
    let asked = paths("billing/a.rs");
    // The second form is how an agent's edit has its unchanged lines.
    for unchanged in [" pool();", "-pool();\n+pool();"] {
        let diff = format!("{unchanged}\n{CHANGE}");
        let question = question(&asked, None, Some(&diff));
        for (signal, worse, better) in cases {
            let index = index(&[worse, better]);
            assert_eq!(numbers(&index.rank(&question)), [1, 0], "{signal}");
        }
    }
}

#[test]
fn without_a_diff_the_words_of_the_paths_and_the_task_count() {
    let plain = rule("Sort imports.");
    let in_file = |path| plain.commented_in(path);
    for (signal, worse, better) in [
        ("path in the rule", plain, rule("Sort billing.")),
        (
            "path in the evidence",
            in_file("ui.rs"),
            in_file("billing.rs"),
        ),
        ("task in the rule", plain, rule(MUTEX)),
        (
            "task in the evidence",
            plain.comment("Why?"),
            plain.comment("Which mutex?"),
        ),
    ] {
        let index = index(&[worse, better]);
        let ranked = index.rank(&question(&paths("billing/a.rs"), Some("a mutex"), None));
        assert_eq!(numbers(&ranked), [1, 0], "{signal}");
    }
}

#[test]
fn a_task_finds_its_rule_beside_one_that_history_favours() {
    let frequent = rule("Sort imports.")
        .asked_in(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16])
        .commented_in("src/b.rs")
        .hunk("+use std::fs;");
    let index = index(&[frequent, rule(MUTEX).asked_in(&[1]).commented_in("b.py")]);
    let asked = paths("src/a.rs");
    for (task, expected) in [(None, [0, 1]), (Some("hold a mutex guard"), [1, 0])] {
        let question = question(&asked, task, Some("+use std::fs;"));
        assert_eq!(numbers(&index.rank(&question)), expected);
    }
}

#[test]
fn a_rule_without_evidence_ranks_among_the_learned_ones() {
    let learned = rule("Sort imports.").commented_in("b.rs");
    let frequent = learned.asked_in(&[1, 2, 3, 4, 5, 6]).hunk(CHANGE);
    let index = index(&[learned, rule("Name things well."), frequent]);
    let asked = paths("src/a.rs");
    let ranked = index.rank(&question(&asked, None, Some(CHANGE)));
    assert_eq!(numbers(&ranked), [2, 1, 0]);
}

#[test]
fn a_rule_that_was_asked_for_beyond_its_scope_is_related_to_a_change_of_such_a_file() {
    for (commented_in, diff, expected) in [
        ("tools/b.rs", Some(CHANGE), Related),
        ("tools/b.rs", None, Unmatched),
        ("tools/b.py", Some(CHANGE), Unmatched),
        ("lib/b.rs", Some(CHANGE), Unmatched),
    ] {
        let sample = rule("Sort imports.").scope("lib/**").hunk(CHANGE);
        let index = index(&[sample.commented_in(commented_in)]);
        let ranked = index.rank(&question(&paths("src/a.rs"), None, diff));
        assert_eq!(ranked[0].match_kind, expected, "{commented_in} {diff:?}");
    }
}

#[test]
fn a_line_trips_a_rule_only_in_a_file_of_its_scope() {
    let index = index(&[rule("Handle errors.").scope("src/**").triggers("unwrap")]);
    let asked = paths("src/a.rs tests/b.rs");
    for (header, expected) in [
        ("", Some("a.unwrap();")),
        ("--- a/src/a.rs\n+++ b/src/a.rs\n", Some("a.unwrap();")),
        ("--- a/tests/b.rs\n+++ b/tests/b.rs\n", None),
    ] {
        let diff = format!("{header}@@ -0,0 +1,3 @@\n+a();\n+a.unwrap();\n+b.unwrap();\n");
        let ranked = index.rank(&question(&asked, None, Some(&diff)));
        assert_eq!(ranked[0].tripped_by.as_deref(), expected, "{header}");
    }
}

#[test]
fn ties_keep_their_order_and_only_five_rules_are_related() {
    let index = index(&[rule(MUTEX).scope("lib/**"); 7]);
    let ranked = index.rank(&question(&paths("src/a.rs"), None, Some(CHANGE)));
    assert_eq!(numbers(&ranked), [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(ranked[4].match_kind, Related);
    assert_eq!(ranked[5].match_kind, Unmatched);
}

#[test]
fn an_updated_index_ranks_like_a_new_one() {
    let old = rule(MUTEX).scope("src/**");
    let asked = paths("src/a.rs");
    let question = question(&asked, None, Some(CHANGE));
    for new in [
        old.severity(Severity::Must),
        old.scope("lib/**"),
        old.asked_in(&[7]),
        rule("Sort imports.").scope("src/**"),
    ] {
        let before = index(&[old]);
        before.prepare();
        let updated = before.updated(vec![Arc::new(new.doc(0))]);
        let expected = index(&[new]).rank(&question)[0].features;
        assert_eq!(updated.rank(&question)[0].features, expected);
        assert_ne!(index(&[old]).rank(&question)[0].features, expected);
    }
}

#[test]
fn threads_are_read_only_for_ranking() {
    let samples = [rule(MUTEX).scope("src/**").comment("Use the guard.")];
    let first = docs(&samples);
    let is_read = |docs: &[Arc<RuleDoc>]| std::sync::LazyLock::get(&docs[0].threads).is_some();
    let index = RuleIndex::build(first.clone());
    assert_eq!(index.covering(&paths("src/a.rs")).count(), 1);
    let second = docs(&samples);
    let index = index.updated(second.clone());
    index.keep_up();
    assert!(!is_read(&first) && !is_read(&second));

    index.rank(&question(&[], Some("guard"), None));
    assert!(is_read(&second));
    let more = docs(&[samples[0], rule("Sort imports.")]);
    index.updated(more.clone()).keep_up();
    assert!(is_read(&more));
}

#[test]
fn an_index_goes_out_of_use_once_when_nobody_asks() {
    let index = index(&[rule(MUTEX)]);
    let ages = |times| Vec::from_iter((0..times).map(|_| index.age()));
    assert_eq!(ages(1), [false]);
    index.prepare();
    assert_eq!(ages(3), [false; 3]);
    index.rank(&question(&[], Some("guard"), None));
    assert_eq!(ages(2), [false; 2]);
    index.keep_up();
    assert_eq!(ages(3), [false, true, false]);
}

#[test]
fn leaving_out_unmatched_rules_changes_nothing_for_the_others() {
    let index = index(&[
        rule("Sort imports.").scope("lib/**"),
        rule("Name things well.").scope("src/**"),
        rule(MUTEX).scope("lib/**"),
        rule("Keep it short.").severity(Severity::Must),
    ]);
    let asked = paths("src/a.rs");
    let question = question(&asked, None, Some(CHANGE));
    let mut all = index.rank(&question);
    all.retain(|rule| rule.match_kind != Unmatched);
    let matching = index.rank_matching(&question);
    assert_eq!(matching.len(), 3);
    assert_eq!(format!("{matching:?}"), format!("{all:?}"));
}
