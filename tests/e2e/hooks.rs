//! What the agents' hooks say, and when they say nothing.

use std::{
    io::Write,
    process::Stdio,
    time::{Duration, Instant},
};

use crate::support::*;

/// A debug build's hook waits this long in these tests, so a busy machine cannot silence it.
const HOOK_TIMEOUT: Duration = Duration::from_secs(120);

pub fn in_checkout() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    sandbox.active_rule(&mut mcp, "Never log tokens.", json!({}));
    sandbox.active_rule(
        &mut mcp,
        "Drop the mutex guard before you await.",
        json!({"scope": ["lib/**"], "severity": "must"}),
    );
    sandbox.cwd = sandbox.checkout(
        "app",
        "git@github.com:acme/app.git",
        &["src/a.rs", "lib/b.rs"],
    );
    sandbox
}

/// Returns what the hook prints. `None` means that it chose to say nothing, and never that it
/// gave up. An event without a `session_id` is in a new conversation.
#[track_caller]
pub fn hook(sandbox: &Sandbox, agent: &str, event: &Value) -> Option<Value> {
    let mut event = event.clone();
    if event.is_object() {
        let usual = json!({"cwd": sandbox.cwd, "session_id": fastrand::u64(..).to_string()});
        event = with(&usual, event);
    }
    let started = Instant::now();
    let mut child = sandbox
        .command(SHIM, &["hook", agent])
        .env(
            "REPO_KNOWLEDGE_HOOK_TIMEOUT_MS",
            HOOK_TIMEOUT.as_millis().to_string(),
        )
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    // A hook for an unknown agent ends without reading its input.
    let _ = child
        .stdin
        .take()
        .unwrap()
        .write_all(event.to_string().as_bytes());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(started.elapsed() < HOOK_TIMEOUT / 2, "the hook gave up");
    if output.stdout.is_empty() {
        return None;
    }
    Some(serde_json::from_slice(&output.stdout).unwrap())
}

/// Claude Code's event before it reads a file.
pub fn reading(sandbox: &Sandbox, path: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": sandbox.cwd.join(path)}})
}

/// The text in an answer to Claude Code or Codex.
#[track_caller]
pub fn context(output: &Option<Value>) -> &str {
    let output = output.as_ref().expect("the hook said nothing");
    text(&output["hookSpecificOutput"]["additionalContext"])
}

#[test]
fn a_rule_is_delivered_once_in_a_conversation_and_again_after_compaction() {
    let sandbox = in_checkout();
    sandbox.ok(&["ctl", "stop"]);
    let read = with(&reading(&sandbox, "src/a.rs"), json!({"session_id": "one"}));
    let first = hook(&sandbox, "claude", &read);
    assert_says(context(&first), "Never log tokens.");
    assert!(!context(&first).contains("mutex"));
    assert_eq!(
        first,
        Some(
            json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": context(&first)}})
        )
    );
    assert_eq!(hook(&sandbox, "claude", &read), None);

    sandbox.ok(&["ctl", "stop"]);
    assert_eq!(hook(&sandbox, "claude", &read), None);
    assert_has(&sandbox.ok(&["stats"]), json!({"outcomes": {"total": 0}}));
    assert_has(
        &sandbox.ok(&["status"])["repos"][0]["deliveries"],
        json!({"claude": {"count": 1, "rules": 1}}),
    );
    assert_eq!(
        hook(&sandbox, "claude", &reading(&sandbox, "src/a.rs")),
        first
    );

    let compaction =
        json!({"hook_event_name": "SessionStart", "source": "compact", "session_id": "one"});
    assert_eq!(hook(&sandbox, "claude", &compaction), None);
    assert_eq!(hook(&sandbox, "claude", &read), first);
}

#[test]
fn of_hooks_that_run_at_once_only_one_gives_the_rule() {
    let sandbox = in_checkout();
    let read = with(&reading(&sandbox, "src/a.rs"), json!({"session_id": "one"}));
    let spoke = std::thread::scope(|scope| {
        let hooks = [(); 6].map(|()| scope.spawn(|| hook(&sandbox, "claude", &read)));
        hooks
            .into_iter()
            .filter_map(|hook| hook.join().unwrap())
            .count()
    });
    assert_eq!(spoke, 1);
}

#[test]
fn each_agent_is_answered_in_its_format_and_only_when_something_fits() {
    let sandbox = in_checkout();
    for command in [
        "*** Begin Patch\n*** Update File: src/a.rs\n+let guard = mutex.lock();\n+fetch().await;",
        "sed -n '1,80p' lib/b.rs",
    ] {
        let event = json!({"hook_event_name": "PostToolUse", "tool_input": {"command": command}});
        assert_says(context(&hook(&sandbox, "codex", &event)), "mutex guard");
    }

    let prompt = |prompt| json!({"hook_event_name": "beforeSubmitPrompt", "cursor_version": "1", "prompt": prompt});
    let read = |path| json!({"hook_event_name": "postToolUse", "cursor_version": "1", "tool_input": {"path": path}});
    let fitting = prompt("Add logging of the auth token");
    let output = hook(&sandbox, "cursor", &fitting).unwrap();
    assert_eq!(output["continue"], true);
    assert_says(text(&output["additional_context"]), "Never log tokens.");
    let output = hook(&sandbox, "cursor", &read("src/a.rs")).unwrap();
    assert_says(text(&output["additional_context"]), "Never log tokens.");

    for silent in [
        prompt("What time is it?"),
        read("README.md"),
        read("/etc/hosts"),
        json!("nonsense"),
    ] {
        assert_eq!(hook(&sandbox, "cursor", &silent), None, "{silent}");
    }
    assert_eq!(hook(&sandbox, "--bogus", &fitting), None);
}

#[test]
fn a_hook_whose_input_never_ends_gives_up() {
    let sandbox = Sandbox::bare();
    let mut command = sandbox.command(SHIM, &["hook", "claude"]);
    let mut stalled = command.stdin(Stdio::piped()).spawn().unwrap();
    let _never_closed = stalled.stdin.take();
    assert!(stalled.wait().unwrap().success());
}

#[test]
fn must_rules_that_do_not_fit_are_counted_and_come_next_time() {
    let sandbox = in_checkout();
    let mut mcp = sandbox.mcp();
    for number in 0..10 {
        let rule = format!("{number} {}", "word ".repeat(120));
        sandbox.active_rule(&mut mcp, &rule, json!({"severity": "must"}));
    }
    let read = with(&reading(&sandbox, "src/a.rs"), json!({"session_id": "one"}));
    let first = hook(&sandbox, "claude", &read);
    assert!(context(&first).len() < 5600, "{first:?}");
    assert_says(context(&first), "2 more `must` rules apply");
    let second = hook(&sandbox, "claude", &read);
    assert_eq!(context(&second).matches("- [must]").count(), 2);
}
