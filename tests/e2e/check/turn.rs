//! Which lines the check before a stop takes for the conversation's own.

use std::{thread, time::Duration};

use super::{UNWRAP, enter_new_checkout, shell, with_rule};
use crate::{
    hooks::{context, hook},
    support::*,
};

/// File times lag behind the clock by up to a tick, and they tell which step wrote a line.
pub fn tick() {
    thread::sleep(Duration::from_millis(25));
}

fn send(sandbox: &Sandbox, session: &str, name: &str, fields: &Value) -> Option<Value> {
    let event = json!({"hook_event_name": name, "session_id": session});
    let reply = hook(sandbox, "claude", &with(fields, event));
    tick();
    reply
}

pub fn begin(sandbox: &Sandbox) {
    tick();
    send(
        sandbox,
        "one",
        "UserPromptSubmit",
        &json!({"prompt": "Go on."}),
    );
}

fn running(command: &str) -> Value {
    json!({"tool_input": {"command": command}})
}

fn writing(path: &str, content: &str) -> Value {
    json!({"tool_input": {"file_path": path, "content": content}})
}

/// `tool` is what the hooks are told, and `script` is what happens.
fn use_tool(sandbox: &Sandbox, session: &str, tool: &Value, script: &str) {
    send(sandbox, session, "PreToolUse", tool);
    shell(sandbox, script);
    send(sandbox, session, "PostToolUse", tool);
}

/// The agent runs a script of which its hooks see only the name.
pub fn step(sandbox: &Sandbox, script: &str) {
    use_tool(sandbox, "one", &running("sh work.sh"), script);
}

fn stop(sandbox: &Sandbox) -> Option<String> {
    let reply = send(sandbox, "one", "Stop", &json!({}));
    reply.is_some().then(|| context(&reply).to_owned())
}

/// Each `path:line` that the stop names.
pub fn stop_places(sandbox: &Sandbox) -> String {
    let report = stop(sandbox).unwrap_or_default();
    let places = report
        .lines()
        .filter_map(|line| Some(line.strip_prefix("  ")?.split_once(": ")?.0));
    Vec::from_iter(places).join(" ")
}

/// Each case has a script for before the turn, one for the turn, and the places that are named.
fn assert_turns(cases: &[(&str, &str, &str)]) {
    let (mut sandbox, _) = with_rule();
    for (number, (before, during, expected)) in cases.iter().enumerate() {
        enter_new_checkout(&mut sandbox, &format!("case{number}"));
        shell(
            &sandbox,
            &format!("export GIT_COMMITTER_DATE=2020-01-01T00:00:00Z\n{before}"),
        );
        begin(&sandbox);
        step(&sandbox, during);
        assert_eq!(stop_places(&sandbox), *expected, "{before}\nthen {during}");
    }
}

#[test]
fn only_the_lines_that_the_turn_wrote_are_named() {
    assert_turns(&[
        ("", "echo clean >> src/a.rs", ""),
        ("", "add new src/a.rs; add new b.rs", "b.rs:1 src/a.rs:4"),
        ("", "add old src/a.rs", "src/a.rs:4"),
        ("", "add new src/a.rs; git checkout .", ""),
        ("add mine src/a.rs; add mine b.rs", "echo clean >> b.rs", ""),
        ("add mine src/a.rs", "add new src/a.rs", "src/a.rs:5"),
        // Two equal lines of one file cannot be told apart.
        ("add mine src/a.rs", "add mine src/a.rs", ""),
        ("add mine src/a.rs", "add mine b.rs", "b.rs:1"),
        ("add mine b.rs", "echo 'mined.unwrap();' > b.rs", ""),
        ("add mine src/a.rs", "add new b.rs; save Both", "b.rs:1"),
        ("add mine src/a.rs", "git mv src/a.rs b.rs", ""),
        (
            "add mine src/a.rs",
            "mv src/a.rs b.rs; add new b.rs",
            "b.rs:5",
        ),
        ("", "sed 's/^/  /' src/a.rs > b; mv b src/a.rs", ""),
        ("", "echo one > src/a.rs; add old b.rs", ""),
        ("", "add new ignored.rs", ""),
        (
            "add mine ignored.rs; touch -t 200001010000 ignored.rs",
            "rm .gitignore",
            "",
        ),
        (
            "printf '\\0\\n' > b.rs; add mine b.rs",
            "tr -d '\\0' < b.rs > c; mv c b.rs",
            "",
        ),
        (
            "git checkout --orphan fresh",
            "add new b.rs; save First",
            "b.rs:1",
        ),
    ]);
}

#[test]
fn lines_that_git_brings_in_are_not_the_turns() {
    let theirs = "git checkout -b theirs; add theirs src/a.rs; save Theirs; git checkout main";
    let commit = "add new b.rs; save New";
    assert_turns(&[
        (theirs, "git checkout theirs", ""),
        (
            theirs,
            "git merge --squash theirs; git branch -D theirs",
            "",
        ),
        (theirs, "git checkout theirs -- src; add new b.rs", "b.rs:1"),
        (theirs, "git diff main theirs | git apply", ""),
        (
            "echo one > src/a.rs; save Mend",
            "git revert --no-edit HEAD",
            "",
        ),
        (
            theirs,
            "git checkout theirs; add new src/a.rs",
            "src/a.rs:5",
        ),
        (theirs, "git pull . theirs; add new b.rs", "b.rs:1"),
        (
            theirs,
            &format!("{commit}; git pull --no-rebase --no-edit . theirs"),
            "b.rs:1",
        ),
        (
            theirs,
            &format!("{commit}; git pull --rebase . theirs"),
            "b.rs:1",
        ),
        (theirs, &format!("{commit}; git checkout -b next"), "b.rs:1"),
        (
            theirs,
            &format!("{commit}; git merge --no-commit theirs"),
            "b.rs:1",
        ),
        (
            theirs,
            // Commits are dated in seconds, so the merge writes the file after this one's date.
            "add new src/a.rs; save New; sleep 1; git merge theirs || true",
            "src/a.rs:5",
        ),
        (theirs, "git cherry-pick theirs; add new b.rs", "b.rs:1"),
        (
            theirs,
            "git merge theirs; add new b.rs; git add .; git commit --amend -m New",
            "b.rs:1",
        ),
        (
            "git clone . .git/peer; cd .git/peer; add theirs src/a.rs; save Theirs",
            "git pull .git/peer main",
            "",
        ),
        ("add mine src/a.rs; save Mine", "git reset HEAD~", ""),
        (
            "add mine src/a.rs",
            "git stash; add new b.rs; git stash pop",
            "b.rs:1",
        ),
        (
            "add mine src/a.rs; add mine c.rs; git stash -u",
            "git stash pop; add new b.rs",
            "b.rs:1",
        ),
    ]);
}

#[test]
fn a_turn_lasts_from_stop_to_stop_and_is_spoken_of_once() {
    let (sandbox, id) = with_rule();
    begin(&sandbox);
    step(&sandbox, "add first src/a.rs");
    begin(&sandbox);
    step(&sandbox, "true");
    assert_eq!(send(&sandbox, "another", "Stop", &json!({})), None);
    let named = format!("- [should] {UNWRAP} ({id})\n  src/a.rs:4: first.unwrap();\n");
    assert_says(&stop(&sandbox).unwrap(), &named);
    assert_eq!(stop(&sandbox), None);
    begin(&sandbox);
    step(&sandbox, "echo clean >> src/a.rs");
    assert_eq!(stop(&sandbox), None);

    begin(&sandbox);
    step(&sandbox, "add second src/a.rs");
    sandbox.ok(&["ctl", "stop"]);
    sandbox.ok(&["list"]);
    assert_eq!(stop(&sandbox), None);
    assert_has(
        &json!(sandbox.rows("SELECT doc FROM notes WHERE kind = 'catch'")),
        json!([{"rule": id, "line": 4, "agent": "claude"}]),
    );
}

#[test]
fn what_others_write_meanwhile_is_not_the_turns() {
    let (sandbox, _) = with_rule();
    let script = running("sh work.sh");
    begin(&sandbox);
    shell(&sandbox, "add between_steps b.rs");
    use_tool(
        &sandbox,
        "one",
        &running("cat src/a.rs"),
        "add while_reading c.rs",
    );
    use_tool(
        &sandbox,
        "one",
        &running("git apply x"),
        "add from_a_patch d.rs",
    );

    send(&sandbox, "one", "PreToolUse", &script);
    use_tool(
        &sandbox,
        "two",
        &writing("e.rs", "edit.unwrap();"),
        "add edit e.rs",
    );
    use_tool(&sandbox, "two", &script, "add either_script f.rs");
    shell(&sandbox, "add own g.rs");
    send(&sandbox, "one", "PostToolUse", &script);

    // A command that is interrupted reports no end.
    send(&sandbox, "one", "PreToolUse", &script);
    shell(&sandbox, "add by_hand h.rs");
    begin(&sandbox);
    let edit = json!({"tool_input": {"file_path": "b.rs", "old_string": "", "new_string": "own.unwrap();"}});
    use_tool(
        &sandbox,
        "one",
        &edit,
        "add own b.rs; add beside_the_edit b.rs",
    );
    assert_eq!(stop_places(&sandbox), "b.rs:2 g.rs:1");
}

#[test]
fn every_checkout_that_the_turn_writes_in_is_checked() {
    let (sandbox, _) = with_rule();
    begin(&sandbox);
    step(&sandbox, "git worktree add .trees/job; add here b.rs");
    let tool = writing(".trees/job/c.rs", "there.unwrap();");
    use_tool(&sandbox, "one", &tool, "add there .trees/job/c.rs");
    let there = sandbox.cwd.join(".trees/job/c.rs");
    assert_eq!(
        stop_places(&sandbox),
        format!("b.rs:1 {}:1", there.display())
    );
}

#[test]
fn the_switch_holds_even_within_a_turn() {
    let (sandbox, _) = with_rule();
    for (at_stop, file) in [(true, "b.rs"), (false, "c.rs")] {
        begin(&sandbox);
        step(&sandbox, &format!("add new {file}"));
        sandbox.configure(json!({"check": {"beforeStop": at_stop}}));
        assert_eq!(stop(&sandbox).is_some(), at_stop);
    }
}

#[test]
fn a_git_that_hangs_holds_up_neither_the_prompt_nor_the_stop() {
    let (sandbox, _) = with_rule();
    let (git, release) = (sandbox.root.join("bin/git"), sandbox.root.join("release"));
    let real = git.canonicalize().unwrap();
    std::fs::remove_file(&git).unwrap();
    let script = format!(
        "case \"$*\" in *diff-index*) cat {};; esac; exec {} \"$@\"",
        release.display(),
        real.display()
    );
    nix::unistd::mkfifo(&release, nix::sys::stat::Mode::S_IRWXU).unwrap();
    stand_ins::script(&git, &script);

    let call = |route: &str| {
        let soon = (jiff::Timestamp::now() + Duration::from_millis(200)).to_string();
        let input = json!({
            "agent": "claude", "conversation": "one", "deadline": soon,
            "step": "prompt", "folders": [sandbox.cwd], "will_be_checked": true,
        });
        let request = json!({"target": {"cwd": sandbox.cwd}, "input": input});
        http(
            &sandbox.socket(),
            &format!("POST /v1/hook/{route}"),
            &request.to_string(),
        )
    };
    assert_eq!(call("step"), json!({}));
    assert_eq!(call("stop"), json!({"context": null}));
    let log = std::fs::read_to_string(sandbox.home.join("logs/daemon.log")).unwrap();
    assert_says(&log, "the hook's time ran out");
}

#[test]
fn a_persons_line_that_the_agent_keeps_in_a_rewritten_file_is_not_named() {
    let (sandbox, _) = with_rule();
    begin(&sandbox);
    shell(&sandbox, "add mine b.rs");
    let tool = writing("b.rs", "mine.unwrap();\nnew.unwrap();\n");
    send(&sandbox, "one", "PreToolUse", &tool);
    shell(&sandbox, "add new b.rs");
    assert_eq!(stop_places(&sandbox), "b.rs:2");
}
