//! A model reads the files, on any route, and no passage gives a rule twice.

use std::sync::{Arc, Mutex};

use super::{activate, allow_agent_model, assert_nothing_new, checkout, inbox};
use crate::support::{model::Log, stand_ins::Exit, *};

const FILE: &str =
    "# App\n\nThis is a shop.\n\n## Money\n\nWe keep it in cents.\n\n- テストを書く\n";

fn entry(passage: u32, rule: &str, same_as: Option<u32>) -> Value {
    json!({"passages": [passage], "same_as": same_as, "rule": rule, "detail": "", "severity": "must", "category": "other"})
}

fn first_answer() -> Value {
    json!({"rules": [entry(2, "Keep money in cents.", None), entry(3, "金額の計算にはテストを書く。", None)]})
}

/// A sandbox whose provider gives these answers in turn, and then fails.
fn with_provider(
    files: &[(&str, &str)],
    answers: Vec<Value>,
) -> (Sandbox, Log<stand_ins::Invocation>) {
    let sandbox = checkout(files);
    let answers = Arc::new(Mutex::new(answers.into_iter()));
    let calls = model::claude(&sandbox, move |_, answer| {
        *answer = answers.lock().unwrap().next().unwrap_or_default();
        answer.is_null().then(|| Exit::failure(1, "overloaded"))
    });
    sandbox.configure(json!({"llm": model::cloud("anthropic")}));
    (sandbox, calls)
}

#[test]
fn the_provider_words_each_passage_once_and_sees_no_credential() {
    let file =
        format!("{FILE}\nAsk ann@example.com about postgres://app:hT7x9Qw2Lp@db.internal/app.\n");
    let (sandbox, calls) = with_provider(&[("web/AGENTS.md", &file)], vec![first_answer()]);
    assert_has(
        &sandbox.ok(&["import", "--dry-run"]),
        json!({"model": "claude", "waiting_passages": 4}),
    );
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"waiting_passages": 0, "files": [{"instructions": 2, "unread_lines": []}], "proposed": [
            {"rule": "Keep money in cents.", "scope": ["web/**"], "source": {"path": "web/AGENTS.md", "line": 7}},
            {"rule": "金額の計算にはテストを書く。", "source": {"line": 9}},
        ]}),
    );
    assert_has(
        &sandbox.ok(&["ctl", "transmissions"])["transmissions"],
        json!([{"instruction_files": ["web/AGENTS.md"]}]),
    );

    write(
        &sandbox.cwd.join("web/AGENTS.md"),
        format!("\n\n{}", file.replace("it in", "it\nin")),
    );
    assert_nothing_new(&sandbox, &["import"]);
    assert_nothing_new(&sandbox, &["import", "--no-model"]);
    let calls = calls.lock().unwrap();
    assert_eq!(calls.len(), 1);
    assert_says(
        &calls[0].stdin,
        "[4] Ask [email] about postgres://app:[credential]",
    );
}

#[test]
fn a_reworded_passage_keeps_its_rule_and_a_reversed_one_brings_it_back() {
    let answers = vec![
        json!({"rules": [entry(2, "Keep money in cents.", None)]}),
        json!({"rules": [entry(1, "Store amounts as cents.", Some(1))]}),
        json!({"rules": [entry(1, "Keep money in `Decimal`.", None)]}),
    ];
    let (sandbox, calls) = with_provider(&[("AGENTS.md", FILE)], answers);
    let id = sandbox.ok(&["import"])["proposed"][0]["id"].take();
    activate(&sandbox, text(&id));
    let file = sandbox.cwd.join("AGENTS.md");

    replace_in(&file, "We keep it in cents.", "Amounts are whole cents.");
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"proposed": [], "rechecks": [], "known": 1}),
    );
    assert_eq!(inbox(&sandbox), json!([]));
    let second = calls.lock().unwrap()[1].stdin.clone();
    assert_says(&second, "1. Keep money in cents.");
    assert!(
        second.contains("[1] Amounts are") && !second.contains("[2]"),
        "{second}"
    );

    replace_in(&file, "Amounts are whole cents.", "Amounts are `Decimal`.");
    assert_has(&sandbox.ok(&["import"]), json!({"rechecks": [{"id": id}]}));
    assert_eq!(column(&inbox(&sandbox), "kind"), ["recheck", "candidate"]);
}

#[test]
fn what_a_failure_a_bad_entry_or_the_daily_limit_left_unread_is_read_later() {
    let answers = vec![
        json!({"rules": [entry(2, "Keep money in cents.", None), entry(9, "Nowhere.", None)]}),
        Value::Null,
        json!({"rules": [entry(2, "テストを書く。", None)]}),
    ];
    let (sandbox, calls) = with_provider(&[("AGENTS.md", FILE)], answers);
    let failed = sandbox.run(&["import"]);
    assert_says(&failed.stderr, "Import again to go on, or add --no-model.");
    assert_has(
        &failed.json(),
        json!({"proposed": [{}], "waiting_passages": 2}),
    );

    let limit = |calls: u32| with(&model::cloud("anthropic"), json!({"dailyCallLimit": calls}));
    sandbox.configure(json!({"llm": limit(2)}));
    assert_has(
        &sandbox.run(&["import"]).json(),
        json!({"waiting_passages": 2}),
    );
    assert_eq!(calls.lock().unwrap().len(), 2);
    sandbox.configure(json!({"llm": limit(3)}));
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"proposed": [{"source": {"line": 9}}], "waiting_passages": 0}),
    );
}

#[test]
fn no_file_is_sent_without_the_consent_of_its_own_repository() {
    let (mut sandbox, calls) = with_provider(&[], Vec::new());
    let other = sandbox.checkout("private", "https://github.com/acme/private", &["a.rs"]);
    let mut import = |args: &[&str], folder: &std::path::Path, rule: &str| {
        write(&folder.join("AGENTS.md"), format!("- {rule}"));
        assert_has(&sandbox.ok(args)["proposed"], json!([{"rule": rule}]));
        sandbox.cwd = other.clone();
    };
    import(&["import", other.to_str().unwrap()], &other, "Use tabs.");
    import(&["import", "--repo", "acme/app"], &other, "Use UTC.");

    sandbox.configure(json!({"llm": model::cloud("anthropic"), "repoPolicies": {"acme/private": {"allowCloudTransmission": false}}}));
    assert_has(
        &sandbox.ok(&["import", "--dry-run"]),
        json!({"model": null}),
    );
    assert!(calls.lock().unwrap().is_empty());
}

#[test]
fn the_agent_reads_the_files_through_distill_reviews() {
    let sandbox = checkout(&[("AGENTS.md", FILE)]);
    allow_agent_model(&sandbox, true);
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"model": "host-assisted", "proposed": [], "waiting_passages": 3}),
    );
    let mut agent = sandbox.mcp();
    let batch = agent.ok("distill_reviews", json!({}))["batch"].take();
    assert_eq!(batch["stage"], "import");
    assert_says(text(&batch["data"]), "[2] We keep it in cents.");

    let answering = |answer| json!({"batch_id": batch["batch_id"], "answer": answer});
    agent.fails(
        "distill_reviews",
        answering(json!({"conventions": []})),
        "EXTRACT_REQUEST_INVALID",
    );
    for created in [2, 0] {
        assert_has(
            &agent.ok("distill_reviews", answering(first_answer())),
            json!({"state": "done", "created_rules": created}),
        );
    }
    assert_eq!(
        inbox(&sandbox)[0]["imported_from"],
        json!({"path": "AGENTS.md", "line": 7})
    );
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"known": 2, "waiting_passages": 0}),
    );
}

fn forty_items() -> String {
    (0..40)
        .map(|n| format!("- Never call `old_{n}`.\n"))
        .collect()
}

#[test]
fn a_sizeable_batch_in_which_the_provider_finds_nothing_stays_unread() {
    let answers = vec![json!({"rules": []}); 2];
    let (sandbox, calls) = with_provider(&[("AGENTS.md", &forty_items())], answers);
    for count in [1, 2] {
        let failed = sandbox.run(&["import"]);
        assert_says(&failed.stderr, "found no rule in 40 passages");
        assert_says(&failed.stderr, "--no-model");
        assert_has(&failed.json(), json!({"waiting_passages": 40}));
        assert_eq!(calls.lock().unwrap().len(), count);
    }
    assert_eq!(
        items(&sandbox.ok(&["import", "--no-model"])["proposed"]).len(),
        40
    );
}

#[test]
fn an_agent_that_finds_nothing_is_done_and_the_passages_stay_unread() {
    let sandbox = checkout(&[("AGENTS.md", &forty_items())]);
    allow_agent_model(&sandbox, true);
    sandbox.ok(&["import"]);
    let mut agent = sandbox.mcp();
    let id = agent.ok("distill_reviews", json!({}))["batch"]["batch_id"].take();
    let step = agent.ok(
        "distill_reviews",
        json!({"batch_id": id, "answer": {"rules": []}}),
    );
    assert_eq!(step["state"], "done");
    assert_says(text(&step["problems"][0]), "--no-model");
    assert_has(&sandbox.ok(&["import"]), json!({"waiting_passages": 40}));
}

#[test]
fn a_file_that_git_ignores_is_read_by_its_structure_and_never_sent() {
    let files = [
        (".gitignore", "CLAUDE*.md"),
        ("AGENTS.md", &format!("{FILE}\n@CLAUDE.local.md\n")),
        ("CLAUDE.md", "- Call me Zebulon."),
        ("CLAUDE.local.md", "- Deploy to Zebulon's laptop."),
    ];
    let (sandbox, calls) = with_provider(&files, vec![first_answer()]);
    let proposed = sandbox.ok(&["import"])["proposed"].take();
    assert_eq!(
        column(&proposed, "rule")[..2],
        ["Call me Zebulon.", "Deploy to Zebulon's laptop."]
    );
    let calls = calls.lock().unwrap();
    assert_eq!(calls.len(), 1);
    assert!(!calls[0].stdin.contains("Zebulon"), "{}", calls[0].stdin);
}

#[test]
fn the_next_import_ends_the_wait_of_a_deleted_file() {
    let sandbox = checkout(&[("AGENTS.md", FILE)]);
    allow_agent_model(&sandbox, true);
    sandbox.git(&sandbox.cwd, &["add", "AGENTS.md"]);
    assert_has(&sandbox.ok(&["import"]), json!({"waiting_passages": 3}));
    std::fs::remove_file(sandbox.cwd.join("AGENTS.md")).unwrap();
    assert_has(&sandbox.ok(&["import"]), json!({"waiting_passages": 0}));
    assert_eq!(
        sandbox.mcp().ok("distill_reviews", json!({}))["state"],
        "done"
    );
}
