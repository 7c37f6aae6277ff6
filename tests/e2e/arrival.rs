//! When rules reach an agent: on shell commands and prompts, before a commit, and after compaction.

use std::fs;

use crate::{
    hooks::{context, hook, in_checkout, reading},
    support::*,
};

/// The rule that only `lib/**` has.
const SCOPED: &str = "mutex guard";

fn running(command: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
}

fn prompting(prompt: &str) -> Value {
    json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt})
}

#[test]
fn a_shell_command_or_a_prompt_brings_the_rules_of_the_file_that_it_names() {
    let sandbox = in_checkout();
    for event in [
        running("cd lib && cat b.rs"),
        running("bash -lc 'rg -n x lib/*.rs | head'"),
        running("git show HEAD:lib/b.rs"),
        running("cat > lib/new.rs <<'EOF'\nfn it's() {}\nEOF"),
        prompting("Please change @lib/b.rs."),
        prompting("まず`lib/b.rs:12`を直して"),
        prompting("Create lib/new.rs"),
    ] {
        let said = hook(&sandbox, "claude", &event);
        assert!(
            said.is_some() && context(&said).contains(SCOPED),
            "{event}: {said:?}"
        );
    }
    for event in [
        running("cargo test && ls lib"),
        prompting("What is in b.rs?"),
    ] {
        assert_eq!(hook(&sandbox, "claude", &event), None, "{event}");
    }
}

#[test]
fn a_path_outside_the_checkout_costs_the_others_nothing() {
    let sandbox = in_checkout();
    fs::write(sandbox.cwd.with_file_name("notes.txt"), "").unwrap();
    sandbox.checkout("other", "git@github.com:acme/other.git", &["c.rs"]);
    sandbox.checkout("app/vendor", "git@github.com:acme/vendor.git", &["c.rs"]);
    for outside in ["../notes.txt", "../other/c.rs", "vendor/c.rs"] {
        assert!(sandbox.cwd.join(outside).is_file());
        for event in [
            running(&format!("cat {outside} lib/b.rs")),
            running(&format!("cat lib/b.rs > {outside}")),
            prompting(&format!("Compare {outside} with lib/b.rs")),
        ] {
            assert_says(context(&hook(&sandbox, "claude", &event)), SCOPED);
        }
        let alone = running(&format!("cat {outside}"));
        assert_eq!(hook(&sandbox, "claude", &alone), None);
    }

    let elsewhere = json!({"cwd": sandbox.cwd.with_file_name("other")});
    let event = with(&running("cat c.rs ../app/lib/b.rs"), elsewhere);
    assert_says(context(&hook(&sandbox, "claude", &event)), SCOPED);
}

#[test]
fn rules_about_commits_come_once_before_the_agent_makes_one() {
    const RULE: &str = "Start a commit message with the ticket's number.";
    let sandbox = in_checkout();
    sandbox.active_rule(&mut sandbox.mcp(), RULE, json!({"scope": ["docs/**"]}));
    let edit = json!({"hook_event_name": "PreToolUse", "tool_input": {"file_path": "src/a.rs", "new_string": "x"}});
    for event in [
        running("git status"),
        running("cd src && git add -A"),
        prompting("Open a pull request when you are done"),
        prompting("コミットして"),
        edit,
    ] {
        let event = with(&event, json!({"session_id": event.to_string()}));
        assert_says(context(&hook(&sandbox, "claude", &event)), RULE);
        let next = with(
            &running("git add -A"),
            json!({"session_id": event["session_id"]}),
        );
        assert_eq!(hook(&sandbox, "claude", &next), None);
    }
    let status = hook(&sandbox, "claude", &running("git status"));
    assert!(!context(&status).contains("tokens"));
    let read = hook(&sandbox, "claude", &reading(&sandbox, "src/a.rs"));
    assert!(!context(&read).contains(RULE));
}

#[test]
fn rules_return_after_a_compaction_that_no_daemon_saw() {
    let sandbox = in_checkout();
    let read = with(&reading(&sandbox, "lib/b.rs"), json!({"session_id": "one"}));
    assert_says(context(&hook(&sandbox, "claude", &read)), SCOPED);
    sandbox.ok(&["ctl", "stop"]);

    // While the test holds the daemon's lock, the hook can neither start nor reach one.
    let lock = fs::File::open(sandbox.home.join("run/daemon.lock")).unwrap();
    lock.lock().unwrap();
    let compaction =
        json!({"hook_event_name": "SessionStart", "source": "compact", "session_id": "one"});
    let event = sandbox.cwd.with_file_name("event.json");
    fs::write(&event, compaction.to_string()).unwrap();
    let mut command = sandbox.command(SHIM, &["hook", "claude"]);
    command.env("REPO_KNOWLEDGE_HOOK_TIMEOUT_MS", "2000");
    command.stdin(fs::File::open(event).unwrap());
    assert!(command.status().unwrap().success());
    drop(lock);

    assert_says(context(&hook(&sandbox, "claude", &read)), SCOPED);
    sandbox.ok(&["ctl", "stop"]);
    assert_eq!(hook(&sandbox, "claude", &read), None);
}
