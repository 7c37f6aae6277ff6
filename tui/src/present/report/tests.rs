//! The report's words and layouts.

use console::measure_text_width;
use proto::{calls::ImpactReport, ids::KnowledgeId};
use serde_json::{Value, json};

use super::{markdown, plain};

fn counts(threads: u32, repeats: u32, delivered: u32) -> Value {
    json!({
        "pull_requests": threads / 3, "threads": threads, "repeats": repeats,
        "had_rule": delivered + repeats / 10, "delivered": delivered, "unread_threads": 0,
    })
}

fn month(name: &str, mut counts: Value) -> Value {
    counts["month"] = json!(name);
    counts
}

fn period(repeats: u32, pull_requests: u32, rate: Option<f64>) -> Value {
    json!({"repeats": repeats, "pull_requests": pull_requests, "repeats_per_100": rate})
}

/// A report that has something to say in each of its parts.
pub fn sample() -> ImpactReport {
    const WRAP: &str = "Wrap errors with `context`, so that whoever reads the log can tell which \
        file or request failed, and does not have to guess it from the line above.";
    const LOCK: &str = "日時は必ず UTC で保存してください \x1b[2J `a | b`";
    let id = KnowledgeId::from;
    let mut replay = counts(420, 60, 31);
    replay["repeats_by_wording"] = json!(0);
    replay["pull_requests_with_repeats"] = json!(9);
    replay["rules_per_delivery"] = json!(12);
    replay["months"] = json!([
        month("2025-12", counts(120, 10, 1)),
        month("2026-01", counts(0, 0, 0)),
        month("2026-02", counts(300, 50, 30)),
    ]);
    let rule = |number, rule, after: Value| {
        json!({
            "id": id(number), "rule": rule, "active_since": "2026-02-01T00:00:00Z",
            "deliveries": 14 * (2 - number as u64), "lines_caught": 2 - number as u64,
            "before": period(9, 100, Some(9.0)),
            "is_too_early": after["repeats_per_100"].is_null(), "after": after,
        })
    };
    let report = json!({
        "repo": "acme/app",
        "replay": replay,
        "inbox": {"repeats": 7, "items": [
            {"id": "a", "text": "Sort imports.", "repeats": 7},
            {"id": "b", "text": "Name threads.", "repeats": 0},
        ]},
        "rules": [rule(1, WRAP, period(1, 40, Some(2.5))), rule(2, LOCK, period(0, 3, None))],
        "overall": {"rules": 1, "before_per_100": 9.0, "after_per_100": 2.5},
        "min_pull_requests": 30,
        "advice": [
            {"id": id(1), "rule": WRAP, "kind": "still_repeated", "repeats": 1},
            {"id": id(1), "rule": WRAP, "kind": "names_gone", "names": ["context"]},
            {"id": id(2), "rule": LOCK, "kind": "never_delivered"},
        ],
        "is_checkout_searched": true,
    });
    serde_json::from_value(report).unwrap()
}

fn laid_out(report: &ImpactReport, width: usize, max_rules: usize) -> String {
    let lines = plain::lines(report, width, max_rules).into_iter();
    lines.map(|(line, _)| line + "\n").collect()
}

#[test]
fn the_whole_report_on_a_terminal_and_as_markdown() {
    insta::assert_snapshot!("plain", laid_out(&sample(), 80, 5));
    insta::assert_snapshot!("markdown", markdown::text(&sample()));
}

#[test]
fn no_line_is_wider_than_the_window() {
    for width in [45, 60, 80, 110] {
        for line in laid_out(&sample(), width, 5).lines() {
            assert!(measure_text_width(line) <= width, "{width}: {line}");
        }
    }
}

#[test]
fn what_limits_a_number_is_said_with_it() {
    type Change = fn(&mut ImpactReport);
    let cases: [(Change, &str); 9] = [
        (|it| it.replay.months.clear(), "No review thread is stored"),
        (|it| it.replay.total.unread_threads = 8, "yet to read 8 of"),
        (|it| it.replay.repeats_by_wording = 4, "(4 by shared words)"),
        (|it| it.replay.repeats_by_wording = 60, "without a model"),
        (|it| it.overall = None, "too few to compare"),
        (
            |it| {
                it.overall = None;
                it.rules.remove(0);
            },
            "too early to compare: 3 of the 30",
        ),
        (|it| it.rules[0].deliveries = 0, "No hook has delivered a"),
        (|it| it.is_checkout_searched = false, "No checkout could be"),
        (|it| it.rules.push(it.rules[0].clone()), "And 1 more."),
    ];
    for (change, phrase) in cases {
        let mut report = sample();
        assert!(!laid_out(&report, 999, 2).contains(phrase), "{phrase}");
        change(&mut report);
        assert!(laid_out(&report, 999, 2).contains(phrase), "{phrase}");
    }
}
