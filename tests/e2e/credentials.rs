//! No credential leaves, whether it stands in a review, in a rule or in the user's own change.

use std::fs;

use crate::{hooks::hook, support::*};

const SECRET: &str = "Hx7pQ2vLm9";

#[test]
fn a_thread_with_a_password_is_withheld_and_its_suggestion_is_masked() {
    let sandbox = Sandbox::new();
    let calls = model::claude(&sandbox, |_, _| None);
    sandbox.configure(json!({"llm": model::cloud("anthropic")}));
    let request = format!(
        "We always connect through `Pool` in this project.\n\n```\nPool::new(\"postgres://app:{SECRET}@db\")\n```"
    );
    sandbox.github().thread(1, "src/a.rs", &[("ann", &request)]);
    sandbox
        .github()
        .thread(2, "src/b.rs", &[("ann", "Name the query.")]);
    sandbox.ok(&["sync"]);
    sandbox.run(&["distill"]);

    let sent: String = calls
        .lock()
        .unwrap()
        .iter()
        .map(|call| call.stdin.clone())
        .collect();
    assert!(
        sent.contains("Name the query.") && !sent.contains("Pool"),
        "{sent}"
    );
    assert_says(
        &sandbox.ok(&["ctl", "suggestions"]).to_string(),
        "postgres://app:[credential]@db",
    );
}

#[test]
fn a_secret_in_an_approved_rule_reaches_no_agent_and_stays_in_its_file() {
    let mut sandbox = Sandbox::new();
    sandbox.cwd = sandbox.checkout("app", "git@github.com:acme/app.git", &["src/a.rs"]);
    let mut mcp = sandbox.mcp();
    let id = sandbox.active_rule(
        &mut mcp,
        "Log in with PLACE.",
        json!({"detail": "Write PLACE."}),
    );
    replace_in(
        &sandbox.rule_path(&id),
        "PLACE",
        &format!("DB_PASSWORD={SECRET} set"),
    );
    sandbox.ok(&["reindex"]);

    let event = json!({
         "hook_event_name": "PreToolUse",
        "tool_name": "Read", "tool_input": {"file_path": sandbox.cwd.join("src/a.rs")},
    });
    let mut given = vec![
        hook(&sandbox, "claude", &event).unwrap().to_string(),
        mcp.ok("get_rules", json!({"file_paths": ["src/a.rs"]}))
            .to_string(),
        mcp.ok("search_knowledge", json!({"query": "log in"}))
            .to_string(),
        mcp.ok("get_knowledge", json!({"id": id})).to_string(),
    ];
    for format in ["agents-md", "claude", "cursor", "copilot"] {
        assert_eq!(
            sandbox
                .run(&["export", "--format", format, "--out", format])
                .code,
            0
        );
        let files = snapshot(&sandbox.cwd.join(format)).into_values();
        given.extend(files.map(|bytes| String::from_utf8(bytes).unwrap()));
    }
    for text in given {
        assert!(
            text.contains("[credential]") && !text.contains(SECRET),
            "{text}"
        );
    }
    assert_says(&fs::read_to_string(sandbox.rule_path(&id)).unwrap(), SECRET);
}
