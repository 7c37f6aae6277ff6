//! How learning goes on after the first run, for a user who learns through the agent.

use crate::{
    hooks::{context, hook},
    support::*,
};

const NORM: &str = "Our convention is that we always wrap database errors with the query name";

/// A checkout whose first thread has become an active rule.
fn after_first_run() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.cwd = sandbox.checkout("app", "git@github.com:acme/app.git", &["src/a.rs"]);
    sandbox
        .github()
        .thread(1, "src/a.rs", &[("ann", "Never log tokens.")]);
    sandbox.ok(&["sync"]);
    let id = sandbox.learn("Never log tokens.");
    sandbox.confirm(&["approve", &id]);
    sandbox
}

fn add_thread(sandbox: &Sandbox) {
    sandbox.github().thread(2, "src/a.rs", &[("ann", NORM)]);
    sandbox.ok(&["sync"]);
}

fn start(sandbox: &Sandbox, source: &str) -> Option<Value> {
    let event = json!({"hook_event_name": "SessionStart", "source": source});
    hook(sandbox, "claude", &event)
}

fn inbox(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["ctl", "inbox"])["items"].take()
}

#[test]
fn a_new_conversation_says_what_waits_once_a_week() {
    let sandbox = after_first_run();
    assert_eq!(start(&sandbox, "startup"), None);
    add_thread(&sandbox);
    assert_eq!(start(&sandbox, "compact"), None);
    assert_eq!(start(&sandbox, "resume"), None);

    let reply = start(&sandbox, "startup");
    let line = "Waiting in acme/app: 1 review thread to learn from (ask your agent to run distill_reviews).";
    assert_says(context(&reply), line);
    assert_eq!(
        reply.unwrap()["systemMessage"],
        format!("repo-knowledge: {line}")
    );
    sandbox.ok(&["ctl", "stop"]);
    assert_eq!(start(&sandbox, "startup"), None);

    sandbox.learn("Wrap database errors.");
    for (days, is_said) in [(-6, false), (-8, true), (400, true)] {
        let sql = "UPDATE notes SET doc = json_object('at', strftime('%FT%TZ', 'now', ?)) WHERE kind = 'reminder'";
        sandbox
            .ledger()
            .execute(sql, [format!("{days} days")])
            .unwrap();
        let reply = start(&sandbox, "clear");
        assert_eq!(reply.is_some(), is_said, "{days} days");
        if is_said {
            assert_says(
                context(&reply),
                "acme/app: 1 proposal to decide on (run `repo-knowledge review`).",
            );
        }
    }
}

#[test]
fn unread_threads_wait_for_the_model_for_as_long_as_it_may_read_them() {
    let sandbox = after_first_run();
    add_thread(&sandbox);
    assert_eq!(inbox(&sandbox), json!([]));
    assert_eq!(
        sandbox.ok(&["ctl", "suggestions"])["suggestions"][0]["text"],
        NORM
    );

    sandbox.configure(json!({"hostAssistedDistillation": {"enabled": false}}));
    assert_has(
        &inbox(&sandbox)[0],
        json!({"kind": "suggestion", "text": NORM}),
    );
    assert_eq!(start(&sandbox, "startup"), None);
}

#[test]
fn a_second_wording_joins_the_first_and_an_opposite_does_not() {
    for [first, second, opposite] in [
        [
            "Use pnpm instead of npm.",
            "Always install packages with pnpm, never npm.",
            "Use npm instead of pnpm.",
        ],
        [
            "ログに個人情報を出さないでください。",
            "個人情報はログに出力しないこと",
            "ログに個人情報を出力する",
        ],
    ] {
        let sandbox = Sandbox::new();
        let mut mcp = sandbox.mcp();
        mcp.propose("Close every socket.", json!({}));
        let id = mcp.propose(first, json!({"scope": ["web/src/**"]}));
        assert_eq!(mcp.propose(second, json!({"scope": ["web/**"]})), id);
        assert_ne!(mcp.propose(opposite, json!({"scope": ["web/**"]})), id);
        assert_ne!(mcp.propose(second, json!({"scope": ["api/**"]})), id);
        assert_ne!(
            mcp.propose(second, json!({"scope": ["web/**"], "related_ids": [id]})),
            id
        );

        let inbox = inbox(&sandbox);
        assert_eq!(items(&inbox).len(), 5);
        assert_has(
            &inbox[0],
            json!({"text": first, "scope": ["web/**"], "asked_again": [second]}),
        );
    }
}

#[test]
fn a_second_wording_changes_an_active_rule_only_through_a_revision() {
    let sandbox = after_first_run();
    let mut mcp = sandbox.mcp();
    let draft = json!({
        "rule": "Tokens must never be logged.", "detail": "They leak.", "category": "security",
        "severity": "must", "scope": ["src/**/*.rs"], "triggers": ["log.*token"],
    });
    for _ in 0..2 {
        let added = mcp.ok("add_knowledge", draft.clone());
        assert_has(
            &added,
            json!({"status": "active", "asked_again": true, "revision": 2}),
        );
    }
    let inbox = inbox(&sandbox);
    assert_eq!(items(&inbox).len(), 1);
    assert_has(
        &inbox[0],
        json!({"kind": "revision", "text": "Never log tokens."}),
    );
}

#[test]
fn a_sentence_alone_makes_a_rule_for_the_whole_repository() {
    let sandbox = after_first_run();
    let mut pty = sandbox.pty(&["add", "日時は UTC で保存する"]);
    pty.wait_for("to confirm");
    pty.send("add\r");
    assert_eq!(pty.finish(), 0, "{}", pty.screen());
    let rules = sandbox.ok(&["rules", "notes.txt"])["rules"].take();
    assert_has(
        &rules[0],
        json!({"rule": "日時は UTC で保存する", "severity": "should"}),
    );
}
