//! `repo-knowledge report`, from a sync and a model's grouping to what a person reads.

use crate::{
    hooks::{context, hook, reading},
    learning::learn,
    support::{github::days_ago, *},
};

const WRAP: &str = "Wrap errors with `add_context`.";
const SORT: &str = "Sort imports by module.";
const ORIGIN: &str = "git@github.com:acme/app.git";

/// Adds a reviewer's thread that was written at `time`.
fn ask(sandbox: &Sandbox, pull_request: u64, time: &str, request: &str) {
    let mut github = sandbox.github();
    let thread = github.thread(pull_request, "src/a.rs", &[("reviewer", request)]);
    thread["comments"][0]["createdAt"] = json!(time);
}

fn sync_and_learn(sandbox: &Sandbox) {
    sandbox.ok(&["sync"]);
    learn(sandbox, |_, _| {});
}

fn id_of(sandbox: &Sandbox, rule: &str) -> String {
    let listing = sandbox.ok(&["list"]);
    let mut rules = items(&listing["knowledge"]).iter();
    text(&rules.find(|listed| listed["rule"] == rule).unwrap()["id"]).to_owned()
}

/// the advice of one kind.
fn advice(sandbox: &Sandbox, kind: &str) -> Value {
    let report = sandbox.ok(&["report"]);
    let all = items(&report["advice"]).iter();
    all.filter(|each| each["kind"] == kind).cloned().collect()
}

#[test]
fn the_inbox_is_replayed_by_the_dates_of_its_comments() {
    let sandbox = Sandbox::new();
    // The pull requests are synced in one go, and the one with the highest number was asked first.
    ask(&sandbox, 9, "2024-11-30T23:00:00Z", WRAP);
    ask(&sandbox, 2, "2024-12-01T01:00:00Z", WRAP);
    ask(&sandbox, 2, "2024-12-02T00:00:00Z", WRAP);
    ask(&sandbox, 3, "2025-02-01T00:00:00Z", WRAP);
    ask(&sandbox, 3, "2025-02-01T00:00:00Z", SORT);
    ask(&sandbox, 4, "2025-02-02T00:00:00Z", "Only here: a typo.");
    let mut github = sandbox.github();
    github.thread(5, "src/a.rs", &[("author", "Done.")]);
    github.thread(5, "src/a.rs", &[("outsider", WRAP)]);
    drop(github);
    sync_and_learn(&sandbox);

    assert_has(
        &sandbox.ok(&["report"]),
        json!({
            "replay": {
                "pull_requests": 4, "threads": 6, "repeats": 3, "had_rule": 1, "delivered": 1,
                "pull_requests_with_repeats": 2, "unread_threads": 0, "repeats_by_wording": 0,
                "months": [
                    {"month": "2024-11", "threads": 1, "repeats": 0},
                    {"month": "2024-12", "threads": 2, "repeats": 2, "delivered": 0},
                    {"month": "2025-01", "threads": 0},
                    {"month": "2025-02", "threads": 3, "repeats": 1, "delivered": 1},
                ],
            },
            "inbox": {"repeats": 3, "items": [{"text": WRAP, "repeats": 3}, {"repeats": 0}]},
            "rules": [], "overall": null,
        }),
    );
    let mut terminal = sandbox.pty(&["report"]);
    assert_eq!(terminal.finish(), 0);
    assert_says(
        &terminal.screen(),
        "The grouping of the threads is a model's",
    );
    let markdown = sandbox.run(&["report", "--markdown"]).stdout;
    assert_says(&markdown, &format!("| 3 | {WRAP} |"));
    assert_eq!(sandbox.run(&["report", "--markdown", "--json"]).code, 2);

    let mut console = sandbox.pty(&["review"]);
    console.wait_for("thin evidence");
    console.send("j");
    console.wait_for("would have covered 3 later threads");
    console.send("4");
    console.wait_for("asked for again in 3 later threads");
    console.wait_for("2025-02 ██");
    console.send("q");
    assert_eq!(console.finish(), 0);

    sandbox.confirm(&["reject", &id_of(&sandbox, WRAP)]);
    assert_eq!(sandbox.ok(&["report"])["replay"]["repeats"], 0);
}

#[test]
fn without_a_model_the_suggestions_are_replayed() {
    let sandbox = Sandbox::new();
    assert_has(
        &sandbox.ok(&["report"]),
        json!({"replay": {"threads": 0, "months": []}, "rules": [], "advice": []}),
    );
    for number in 1..=2 {
        let request = "We always wrap errors with context before we return them.";
        ask(&sandbox, number, &days_ago(9 - number as i64), request);
    }
    sandbox.ok(&["sync"]);
    assert_has(
        &sandbox.ok(&["report"]),
        json!({
            "replay": {"repeats": 1, "repeats_by_wording": 1, "unread_threads": 2},
            "inbox": {"repeats": 1},
        }),
    );
}

#[test]
fn a_rate_waits_until_enough_later_pull_requests_have_been_read() {
    let sandbox = Sandbox::new();
    let review = |numbers: std::ops::Range<u64>, asked: u64, time: &str| {
        for (position, number) in (0..).zip(numbers) {
            let other = "Only here: a typo.";
            let request = if position < asked { WRAP } else { other };
            ask(&sandbox, number, time, request);
        }
    };
    review(1..41, 11, &days_ago(30));
    sync_and_learn(&sandbox);
    let id = id_of(&sandbox, WRAP);
    sandbox.confirm(&["approve", &id]);
    let before = json!({"pull_requests": 40, "repeats": 10, "repeats_per_100": 25.0});
    let too_early = json!({
        "rules": [{
            "id": id, "before": before, "is_too_early": true,
            "after": {"pull_requests": 0, "repeats": 0, "repeats_per_100": null},
        }],
        "overall": null,
    });
    assert_has(&sandbox.ok(&["report"]), too_early.clone());

    // Threads that no model has read would look like fifty pull requests without a repeat.
    review(41..91, 1, &jiff::Timestamp::now().to_string());
    sandbox.ok(&["sync"]);
    assert_has(&sandbox.ok(&["report"]), too_early);

    learn(&sandbox, |_, _| {});
    sandbox.confirm(&["edit", &id, "--severity", "must"]);
    assert_has(
        &sandbox.ok(&["report"]),
        json!({
            "rules": [{
                "before": before, "is_too_early": false,
                "after": {"pull_requests": 50, "repeats": 1, "repeats_per_100": 2.0},
            }],
            "overall": {"rules": 1, "before_per_100": 25.0, "after_per_100": 2.0},
        }),
    );
    let repeated = advice(&sandbox, "still_repeated");
    assert_has(&repeated, json!([{"id": id, "repeats": 1}]));
}

#[test]
fn each_rule_has_its_own_deliveries_and_caught_lines() {
    let mut sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let given = sandbox.active_rule(&mut mcp, "Never unwrap.", json!({"scope": ["src/**"]}));
    let never = sandbox.active_rule(&mut mcp, SORT, json!({"scope": ["lib/**"]}));
    let with_trigger = "status: active\ntriggers: [unwrap]";
    replace_in(&sandbox.rule_path(&given), "status: active", with_trigger);
    sandbox.ok(&["reindex"]);
    sandbox.cwd = sandbox.checkout("app", ORIGIN, &["src/a.rs", "lib/b.rs"]);

    let read = |session: &str| {
        let event = json!({"session_id": session});
        hook(
            &sandbox,
            "claude",
            &with(&reading(&sandbox, "src/a.rs"), event),
        )
    };
    assert_says(context(&read("one")), "Never unwrap.");
    assert_eq!(read("one"), None);
    assert_says(context(&read("two")), "Never unwrap.");
    write(&sandbox.cwd.join("src/a.rs"), "a.unwrap();\n");
    for _ in 0..2 {
        sandbox.run(&["check"]);
    }

    let expected = json!([
        {"id": given, "deliveries": 2, "lines_caught": 1},
        {"id": never, "deliveries": 0, "lines_caught": 0},
    ]);
    // The count outlasts the conversations.
    sandbox.ok(&["ctl", "stop"]);
    std::fs::remove_dir_all(sandbox.home.join("run/contexts")).unwrap();
    assert_has(&sandbox.ok(&["report"])["rules"], expected);
    assert_has(&advice(&sandbox, "never_delivered"), json!([{"id": never}]));

    sandbox.ok(&["export", "--format", "cursor", "--out", ".cursor/rules"]);
    assert_eq!(advice(&sandbox, "never_delivered"), json!([]));
}

#[test]
fn a_name_is_gone_only_if_the_default_branch_had_it_and_no_longer_has() {
    let mut sandbox = Sandbox::new();
    let rule = "Call `add_context`, `old_helper` or `still_here`, never `made_up_name`.";
    let checkout = sandbox.checkout("app", ORIGIN, &["src/a.rs"]);
    let code = checkout.join("src/a.rs");
    write(&code, "add_context(); old_helper(); still_here();\n");
    // An export names whatever the rules name.
    write(&checkout.join("README.md"), rule);
    sandbox.git(&checkout, &["commit", "-am", "Add helpers"]);
    let id = sandbox.active_rule(&mut sandbox.mcp(), rule, json!({}));
    assert_eq!(sandbox.ok(&["report"])["is_checkout_searched"], false);

    sandbox.cwd = checkout.clone();
    write(&code, "add_context_v2(); still_here();\n");
    assert_eq!(advice(&sandbox, "names_gone"), json!([]));
    sandbox.set("GIT_COMMITTER_DATE", days_ago(-1));
    sandbox.git(&checkout, &["commit", "-am", "Rename a helper"]);
    assert_has(
        &advice(&sandbox, "names_gone"),
        json!([{"id": id, "names": ["add_context", "old_helper"]}]),
    );
}
