//! What the daemon does by itself. One that runs in the foreground begins at once.

use std::process::Stdio;

use crate::support::*;

/// Runs `test` with such a daemon in place of the sandbox's own.
pub fn in_foreground(sandbox: &Sandbox, test: impl FnOnce()) {
    sandbox.ok(&["ctl", "stop"]);
    let mut command = sandbox.command(CLI, &["daemon", "run"]);
    let mut daemon = command.stderr(Stdio::null()).spawn().unwrap();
    eventually("the daemon's start", || sandbox.daemon_pid().is_some());
    test();
    sandbox.ok(&["ctl", "stop"]);
    assert!(daemon.wait().unwrap().success());
}

fn repo_status(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["status"])["repos"][0].take()
}

fn ask_in(sandbox: &Sandbox, number: u64, request: &str) {
    let mut github = sandbox.github();
    github.thread(number, "src/a.rs", &[("reviewer", request)]);
}

#[track_caller]
fn wait_for_threads(sandbox: &Sandbox, count: usize) {
    eventually("a sync that nobody asked for", || {
        let status = repo_status(sandbox);
        status["queue"]["pending"] == count && status["syncing"].is_null()
    });
}

fn wait_for_the_end_of_learning(sandbox: &Sandbox) {
    let question = json!({"target": {"repo": REPO}, "input": {}}).to_string();
    eventually("the run's end", || {
        http(
            &sandbox.socket(),
            "POST /v1/ctl/distill_progress",
            &question,
        )
        .is_null()
    });
}

#[test]
fn the_daemon_syncs_at_once_and_then_follows_a_changed_schedule() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"sync": {}}));
    ask_in(&sandbox, 1, "Wrap errors.");
    in_foreground(&sandbox, || {
        wait_for_threads(&sandbox, 1);
        let status = repo_status(&sandbox);
        let time = |key: &str| text(&status[key]).parse::<jiff::Timestamp>().unwrap();
        let interval = time("next_sync").duration_since(time("last_sync"));
        assert_eq!(interval.as_mins(), 15);

        ask_in(&sandbox, 2, "Sort imports.");
        sandbox.configure(json!({"sync": {"schedule": "* * * * * *"}}));
        wait_for_threads(&sandbox, 2);
        ask_in(&sandbox, 3, "Close sockets.");
        wait_for_threads(&sandbox, 3);
    });
}

#[test]
fn the_alarm_resumes_a_deferred_sync_although_nothing_else_changes() {
    let sandbox = Sandbox::new();
    ask_in(&sandbox, 1, "Wrap errors.");
    // This is after the daemon's first look at the timetable.
    let at = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(8);
    let deferred = json!({"deferred_syncs": [{"repo": REPO, "at": at.to_string()}]});
    write(&sandbox.home.join("state.json"), deferred.to_string());
    in_foreground(&sandbox, || {
        wait_for_threads(&sandbox, 1);
        let status = repo_status(&sandbox);
        assert!(
            text(&status["last_sync"])
                .parse::<jiff::Timestamp>()
                .unwrap()
                >= at
        );
        assert_eq!(status["next_sync"], Value::Null);
    });
}

#[test]
fn background_learning_stops_at_the_daily_limit() {
    let sandbox = Sandbox::new();
    let limit = |calls: u32| {
        let llm = with(&model::cloud("anthropic"), json!({"dailyCallLimit": calls}));
        sandbox.configure(json!({"llm": llm}));
    };
    limit(1);
    let calls = model::claude(&sandbox, |_, _| None);
    ask_in(&sandbox, 1, "Wrap errors.");
    sandbox.ok(&["sync"]);
    in_foreground(&sandbox, || {
        eventually("the survey", || sandbox.jobs()["done"] == 1);
        wait_for_the_end_of_learning(&sandbox);
        assert_eq!(calls.lock().unwrap().len(), 1);

        limit(2);
        eventually("the write-up", || {
            repo_status(&sandbox)["rules"]["proposed"] == 1
        });
        assert_eq!(
            sandbox.ok(&["status"])["model"]["background_calls_today"],
            2
        );
    });
}

#[test]
fn the_background_gathers_new_threads_and_then_counts_the_repeats_by_itself() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"llm": model::cloud("anthropic")}));
    let calls = model::claude(&sandbox, |_, _| None);
    let ask_again_in = |numbers: std::ops::Range<u64>| {
        numbers.for_each(|number| ask_in(&sandbox, number, "Wrap errors."));
        sandbox.ok(&["sync"]);
    };
    ask_again_in(1..2);
    assert_has(&sandbox.ok(&["distill"]), json!({"model_calls": 2}));

    // Thanks need no model, so their end shows that the background has looked at the threads.
    ask_in(&sandbox, 100, "LGTM, thanks!");
    ask_again_in(2..5);
    in_foreground(&sandbox, || {
        eventually("a look", || sandbox.jobs()["skipped"] == 1);
        wait_for_the_end_of_learning(&sandbox);
        assert_eq!(calls.lock().unwrap().len(), 2);

        ask_again_in(5..30);
        eventually("the repeats", || {
            sandbox.ok(&["ctl", "inbox"])["items"][0]["pull_requests"] == 29
        });
        assert_eq!(calls.lock().unwrap().len(), 3);
    });
}

#[test]
fn the_background_sends_only_followed_repositories_under_a_global_consent() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"llm": model::cloud("anthropic")}));
    let calls = model::claude(&sandbox, |_, _| None);
    // Its name comes first, so the background has passed it when it reaches the followed one.
    *sandbox.github() = github::GitHub::new("acme/aaa");
    sandbox.github().id = "R_0";
    ask_in(&sandbox, 1, "Hide the merger.");
    sandbox.ok(&["sync", "acme/aaa"]);
    *sandbox.github() = github::GitHub::new(REPO);
    ask_in(&sandbox, 1, "Wrap errors.");
    sandbox.ok(&["sync"]);
    let was_sent = || {
        let calls = calls.lock().unwrap();
        calls.iter().any(|call| call.stdin.contains("merger"))
    };
    in_foreground(&sandbox, || {
        eventually("the followed repository's rule", || {
            sandbox.ok(&["status"])["repos"][1]["rules"]["proposed"] == 1
        });
        assert!(!was_sent());
        sandbox.ok(&["distill", "acme/aaa"]);
        assert!(was_sent());
    });
}

#[test]
fn a_pause_ends_a_call_that_is_still_unanswered() {
    let (sender, events) = std::sync::mpsc::channel();
    let (release, released) = std::sync::mpsc::channel::<()>();
    let (address, _) = crate::local_models::openai(move |_| {
        sender.send(()).unwrap();
        let _ = released.recv();
        (500, json!({}))
    });
    let sandbox = crate::providers::synced(&["Wrap errors."], crate::local_models::local(&address));
    in_foreground(&sandbox, || {
        eventually("a call in the background", || events.try_recv().is_ok());
        sandbox.ok(&["ctl", "pause"]);
        wait_for_the_end_of_learning(&sandbox);
        assert_eq!(sandbox.rows("SELECT doc FROM jobs")[0]["failures"], 0);
        drop(release);
    });
}
