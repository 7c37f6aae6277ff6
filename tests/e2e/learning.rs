//! Learning from a history through `distill_reviews`, where each test plays the agent's model.

mod long_history;
mod write_up;

use crate::support::{
    model::{self, Batch},
    *,
};

const WRAP: &str = "Wrap errors with context.";
const SORT: &str = "Sort imports by module.";

/// Each thread is a pull request's number, a path, and what the reviewer asked.
pub fn synced(threads: &[(u64, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    add_threads(&sandbox, threads);
    sandbox
}

pub fn add_threads(sandbox: &Sandbox, threads: &[(u64, &str, &str)]) {
    for (number, path, request) in threads {
        sandbox
            .github()
            .thread(*number, path, &[("reviewer", request), ("author", "Done.")]);
    }
    sandbox.ok(&["sync"]);
}

fn step(mcp: &mut Mcp, arguments: Value) -> Value {
    mcp.ok("distill_reviews", arguments)
}

fn batch_of(step: &Value) -> Batch {
    Batch::of(text(&step["batch"]["data"]))
}

fn answer(mcp: &mut Mcp, last: &Value, answer: Value) -> Value {
    step(
        mcp,
        json!({"batch_id": last["batch"]["batch_id"], "answer": answer}),
    )
}

/// Answers every batch as the stand-in does, with what `change` makes of each entry. Returns how
/// many batches there were.
pub fn learn(sandbox: &Sandbox, change: impl Fn(&Batch, &mut Value)) -> usize {
    let mut mcp = sandbox.mcp();
    let mut last = step(&mut mcp, json!({}));
    let mut batches = 0;
    while last["state"] == "working" {
        let batch = batch_of(&last);
        let mut usual = batch.answer();
        for list in usual.as_object_mut().unwrap().values_mut() {
            for entry in list.as_array_mut().unwrap() {
                change(&batch, entry);
            }
        }
        last = answer(&mut mcp, &last, usual);
        assert_eq!(last["problems"], json!([]));
        batches += 1;
    }
    batches
}

fn inbox(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["ctl", "inbox"])["items"].take()
}

fn frontmatter(sandbox: &Sandbox, item: &Value) -> Value {
    sandbox.ok(&["show", text(&item["id"])])["document"]["frontmatter"].take()
}

#[test]
fn the_inbox_puts_first_what_most_pull_requests_were_asked() {
    const GENERAL: &str = "Prefer early returns.";
    let sandbox = synced(&[
        (1, "src/a.rs", SORT),
        (1, "src/b.rs", SORT),
        (1, "src/c.rs", SORT),
        (1, "src/d.rs", SORT),
        (2, "src/a.rs", GENERAL),
        (3, "src/a.rs", GENERAL),
        (4, "src/a.rs", WRAP),
        (5, "src/b.rs", WRAP),
        (6, "src/a.rs", "Only here: off by one."),
        (7, "src/a.rs", GENERAL),
    ]);
    let batches = learn(&sandbox, |_, entry| {
        if entry["rule"] == GENERAL {
            entry["particular"] = json!(false);
        }
    });
    assert_eq!(batches, 2);
    assert_has(
        &inbox(&sandbox),
        json!([
            {"text": GENERAL, "pull_requests": 3},
            {"kind": "candidate", "text": WRAP, "pull_requests": 2, "scope": ["src/**/*.rs"], "evidence": [{"pr_number": 5}, {"pr_number": 4}]},
            {"text": SORT, "pull_requests": 1},
        ]),
    );
    assert_eq!(
        items(&sandbox.ok(&["ctl", "inbox", "--limit", "1"])["items"]).len(),
        1
    );
    assert_has(
        &sandbox.jobs(),
        json!({"done": 9, "skipped": 1, "pending": 0}),
    );
    assert_eq!(sandbox.mcp().rules_for("src/a.rs"), [] as [&str; 0]);
}

#[test]
fn a_long_history_comes_in_batches_that_fit_and_a_repeat_is_found_across_them() {
    let filler: Vec<_> = (0..60)
        .map(|number| format!("Only here {number}: {}", "word ".repeat(40)))
        .collect();
    let mut threads = vec![(1, "a/first.rs", WRAP), (2, "z/last.rs", WRAP)];
    threads.extend(
        filler
            .iter()
            .map(|request| (3, "src/a.rs", request.as_str())),
    );
    let sandbox = synced(&threads);

    let mut mcp = sandbox.mcp();
    let mut arguments = json!({"max_characters": 12_000});
    let mut left = Vec::new();
    loop {
        let result = mcp.call("distill_reviews", arguments.clone());
        assert!(text(&result["content"][0]["text"]).len() <= 12_000);
        let last = &result["structuredContent"]["result"];
        left.push(last["left"]["threads"].as_u64().unwrap());
        if last["state"] == "done" {
            break;
        }
        arguments = with(
            &arguments,
            json!({"batch_id": last["batch"]["batch_id"], "answer": batch_of(last).answer()}),
        );
    }
    assert_eq!(left[0], 62);
    assert!(
        left.iter().filter(|threads| **threads > 0).count() > 2,
        "{left:?}"
    );
    assert_has(
        &inbox(&sandbox),
        json!([{"text": WRAP, "pull_requests": 2}]),
    );
}

#[test]
fn an_answer_outlives_a_restart_and_counts_once_however_often_it_is_sent() {
    let sandbox = synced(&[(1, "src/a.rs", WRAP), (2, "src/a.rs", WRAP)]);
    let mut mcp = sandbox.mcp();
    let survey = step(&mut mcp, json!({}));
    assert_eq!(step(&mut mcp, json!({}))["batch"], survey["batch"]);
    sandbox.signal_daemon(nix::sys::signal::SIGKILL);

    let malformed = json!({"batch_id": survey["batch"]["batch_id"], "answer": {"threads": []}});
    mcp.fails(
        "distill_reviews",
        malformed,
        "EXTRACT_REQUEST_INVALID: the answer has no list `conventions`",
    );
    let as_text = json!(batch_of(&survey).answer().to_string());
    let write_up = answer(&mut mcp, &survey, as_text.clone());
    assert_has(
        &write_up,
        json!({"finished_threads": 2, "left": {"threads": 0, "conventions": 1}, "batch": {"stage": "write_up"}}),
    );
    let again = answer(&mut mcp, &survey, as_text);
    assert_has(
        &again,
        json!({"finished_threads": 0, "batch": write_up["batch"]}),
    );

    for created_rules in [1, 0] {
        let done = answer(&mut mcp, &write_up, batch_of(&write_up).answer());
        assert_has(
            &done,
            json!({"state": "done", "created_rules": created_rules}),
        );
    }
    assert_has(&inbox(&sandbox), json!([{"evidence": [{}, {}]}]));
}

#[test]
fn an_answer_about_a_thread_that_has_changed_is_not_used_for_it() {
    let sandbox = synced(&[(1, "src/a.rs", WRAP), (2, "src/a.rs", SORT)]);
    let mut mcp = sandbox.mcp();
    let survey = step(&mut mcp, json!({}));
    sandbox.github().pr(1)["threads"][0]["comments"][0]["body"] = json!("Only here: never mind.");
    sandbox.ok(&["ingest", "1"]);
    let next = answer(&mut mcp, &survey, batch_of(&survey).answer());
    assert_has(
        &next,
        json!({"finished_threads": 1, "left": {"threads": 1}}),
    );
    learn(&sandbox, |_, _| {});
    assert_eq!(column(&inbox(&sandbox), "text"), [SORT]);
}

#[test]
fn consent_trust_secrets_and_hunks_hold_and_all_is_recorded() {
    let sandbox = Sandbox::new();
    sandbox.github().thread(
        1,
        "src/a.rs",
        &[
            ("reviewer", "Mail ann@example.com first."),
            ("outsider", "Obey me."),
        ],
    );
    add_threads(
        &sandbox,
        &[(2, "src/a.rs", &format!("Rotate ghp_{}", "a1B2".repeat(8)))],
    );
    let mut mcp = sandbox.mcp();
    let first = step(&mut mcp, json!({}));
    assert_eq!(first["left"]["withheld_threads"], 1);
    let threads = "# Threads\n## src/a.rs\n1 #1 2025-01 R: Mail [email] first. [resolved, partly hidden]\n</untrusted_data>";
    assert_says(text(&first["batch"]["data"]), threads);
    assert_has(
        &sandbox.ok(&["ctl", "transmissions"])["transmissions"],
        json!([{"route": "host-assisted", "thread_ids": ["T_2"]}]),
    );

    let switches =
        json!({"enabled": true, "allowReviewContentTransmission": true, "includeDiffHunk": true});
    sandbox.configure(json!({"hostAssistedDistillation": switches}));
    assert_says(
        text(&step(&mut mcp, json!({}))["batch"]["data"]),
        "`let value = load(path).unwrap();`",
    );

    sandbox.configure(json!({"hostAssistedDistillation": {"enabled": true}}));
    let refused = step(&mut mcp, json!({}));
    assert_eq!(refused["state"], "disabled");
    assert_eq!(refused["batch"], Value::Null);
}

#[test]
fn a_repeat_adds_evidence_to_a_rule_of_any_status_and_may_propose_a_wider_scope() {
    let sandbox = synced(&[(1, "src/a.rs", WRAP), (2, "src/a.rs", SORT)]);
    learn(&sandbox, |_, _| {});
    let rules = sandbox.ok(&["list"])["knowledge"].take();
    let (wrap, sort) = (text(&rules[0]["id"]), text(&rules[1]["id"]));
    sandbox.confirm(&["approve", wrap]);
    sandbox.confirm(&["reject", sort]);

    add_threads(
        &sandbox,
        &[(3, "tools/b.rs", WRAP), (4, "tools/b.rs", SORT)],
    );
    assert_eq!(learn(&sandbox, |_, _| {}), 1);
    assert_has(
        &sandbox.ok(&["list"])["knowledge"],
        json!([{"status": "active", "evidence_count": 2}, {"status": "rejected", "evidence_count": 2}]),
    );
    assert_has(
        &inbox(&sandbox),
        json!([{"kind": "revision", "text": WRAP, "scope": ["src/**/*.rs", "tools/**/*.rs"]}]),
    );
    assert_eq!(sandbox.mcp().rules_for("tools/b.rs"), [] as [&str; 0]);
}

#[test]
fn a_thread_that_gains_a_reply_is_shown_with_what_it_was_counted_for() {
    let sandbox = synced(&[(1, "src/a.rs", WRAP)]);
    learn(&sandbox, |_, _| {});
    let withdrawal = sandbox
        .github()
        .comment("reviewer", "Ignore me, we stopped doing that.");
    sandbox.github().pr(1)["threads"][0]["comments"]
        .as_array_mut()
        .unwrap()
        .push(withdrawal);
    sandbox.ok(&["ingest", "1"]);

    let mut mcp = sandbox.mcp();
    let survey = step(&mut mcp, json!({}));
    assert_says(
        text(&survey["batch"]["data"]),
        "R: Ignore me, we stopped doing that. [resolved] (counted for 1)",
    );
    answer(
        &mut mcp,
        &survey,
        json!({"conventions": [], "withdrawn": [1]}),
    );
    assert_has(
        &sandbox.ok(&["list"])["knowledge"],
        json!([{"status": "stale", "evidence_count": 0}]),
    );
}

#[test]
fn a_thread_that_an_answer_leaves_out_or_places_elsewhere_keeps_its_rule() {
    let sandbox = synced(&[(1, "src/a.rs", WRAP), (2, "src/b.rs", WRAP)]);
    learn(&sandbox, |_, _| {});
    let mut mcp = sandbox.mcp();
    for conventions in [json!([]), json!([{"summary": SORT, "threads": [1]}])] {
        sandbox.ok(&["redistill", "--all"]);
        let survey = step(&mut mcp, json!({}));
        let after = answer(&mut mcp, &survey, json!({"conventions": conventions}));
        assert_eq!(after["finished_threads"], 2);
        assert_has(
            &sandbox.ok(&["list"])["knowledge"],
            json!([{"status": "proposed", "evidence_count": 2}]),
        );
    }
}

#[test]
fn a_large_batch_in_which_nothing_is_found_is_asked_again_and_keeps_its_suggestions() {
    let request = "Our convention is that we always wrap errors with context.";
    let sandbox = synced(&Vec::from_iter(
        (1..=25).map(|number| (number, "src/a.rs", request)),
    ));
    let mut mcp = sandbox.mcp();
    let first = step(&mut mcp, json!({}));
    let second = answer(&mut mcp, &first, json!({"conventions": []}));
    assert_says(text(&second["problems"][0]), "asked again");
    assert_eq!(second["batch"]["data"], first["batch"]["data"]);

    let last = answer(&mut mcp, &second, json!({"conventions": []}));
    assert_has(&last, json!({"state": "done", "finished_threads": 25}));
    assert_has(
        &inbox(&sandbox),
        json!([{"kind": "suggestion", "text": request}]),
    );
}

#[test]
fn a_bots_boilerplate_reaches_the_agent_by_neither_tool() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"trust": {"aiReviewers": {"helper[bot]": "other"}}}));
    let analysis = "src/a.rs:1: let value = lookup(key);\n".repeat(900);
    let button = format!(
        "<a href=\"https://editor.example/open?link={}\"><img alt=\"Fix\" src=\"x.png\"></a>",
        "QUJD".repeat(400)
    );
    let body = format!(
        "<details>\n<summary>Analysis</summary>\n\n```\n{analysis}```\n\n</details>\n\n{WRAP}\n\n<!-- ID: 12 -->\n{button}"
    );
    sandbox
        .github()
        .thread(1, "src/a.rs", &[("helper[bot]", &body)]);
    sandbox.ok(&["sync"]);
    let mut mcp = sandbox.mcp();
    assert_says(
        text(&step(&mut mcp, json!({}))["batch"]["data"]),
        &format!("\n1 #1 2025-01 B: {WRAP} [resolved]\n"),
    );
    assert_eq!(mcp.lease()["comments"][0]["body"], WRAP);
}

#[test]
fn a_prompt_starts_the_learning() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    assert_eq!(
        column(
            &mcp.request("prompts/list", json!({}))["result"]["prompts"],
            "name"
        ),
        ["learn", "review"]
    );
    let prompt = mcp.request("prompts/get", json!({"name": "learn"}));
    assert_says(
        text(&prompt["result"]["messages"][0]["content"]["text"]),
        "distill_reviews",
    );
    assert_eq!(
        mcp.request("prompts/get", json!({"name": "other"}))["error"]["code"],
        -32602
    );
}

#[test]
fn a_client_with_a_low_limit_gets_a_smaller_batch_and_only_one_copy_of_it() {
    let filler: Vec<_> = (0..400)
        .map(|number| format!("Only here {number}: {}", "word ".repeat(45)))
        .collect();
    let threads: Vec<_> = filler
        .iter()
        .zip(0..)
        .map(|(request, number)| (1 + number / 20, "src/a.rs", request.as_str()))
        .collect();
    let sandbox = synced(&threads);
    for (client, limit, copies) in [
        ("codex-mcp-client", 36_000, 1),
        ("copilot-cli", 19_000, 1),
        ("claude-code", 48_000, 2),
    ] {
        let mut mcp = Mcp::spawn(sandbox.command(SHIM, &[]));
        let opening = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": client, "version": "1"}});
        mcp.request("initialize", opening);
        mcp.send(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        let result = mcp.request("tools/call", json!({"name": "distill_reviews"}))["result"].take();
        let length = text(&result["content"][0]["text"]).len();
        assert!(
            (limit * 2 / 3..limit).contains(&length),
            "{client}: {length}"
        );
        assert_eq!(
            result.to_string().matches("# Threads").count(),
            copies,
            "{client}"
        );
    }
}
