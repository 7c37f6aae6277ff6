//! The daemon's check before an agent stops, through the calls that the hooks make.

use super::{UNWRAP, enter_new_checkout, shell, with_rule};
use crate::support::*;

const NO_HURRY: &str = "2099-01-01T00:00:00.000Z";

fn call(sandbox: &Sandbox, route: &str, conversation: &str, deadline: &str) -> Value {
    let input = json!({"agent": "claude", "conversation": conversation, "deadline": deadline});
    let request = json!({"target": {"cwd": sandbox.cwd}, "input": input});
    let route = format!("POST /v1/hook/{route}");
    let answer = http(&sandbox.socket(), &route, &request.to_string());
    assert!(answer["code"].is_null(), "{answer}");
    answer
}

pub fn begin(sandbox: &Sandbox) {
    call(sandbox, "turn", "one", NO_HURRY);
}

fn stop(sandbox: &Sandbox) -> Option<String> {
    let answer = call(sandbox, "stop", "one", NO_HURRY);
    answer["context"].as_str().map(str::to_owned)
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
        shell(&sandbox, before);
        begin(&sandbox);
        shell(&sandbox, during);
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
        (
            "add mine src/a.rs",
            "add mine top; cat src/a.rs >> top; mv top src/a.rs",
            "src/a.rs:1",
        ),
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
            "add mine b.rs; printf '\\0' >> b.rs",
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
            "add new src/a.rs; save New; git merge theirs || true",
            "src/a.rs:5",
        ),
        (theirs, "git cherry-pick theirs; add new b.rs", "b.rs:1"),
        (
            theirs,
            "git merge theirs; add new b.rs; git add .; git commit --amend -m New",
            "b.rs:1",
        ),
        (
            "git clone . .git/peer",
            "(cd .git/peer; add theirs src/a.rs; save Theirs); git pull .git/peer main",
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
fn a_turn_is_spoken_of_once_and_only_if_its_start_is_known() {
    let (sandbox, id) = with_rule();
    shell(&sandbox, "add first src/a.rs");
    assert_eq!(stop(&sandbox), None);

    begin(&sandbox);
    shell(&sandbox, "add second src/a.rs");
    assert_has(
        &call(&sandbox, "stop", "another", NO_HURRY),
        json!({"context": null}),
    );
    let named = format!("- [should] {UNWRAP} ({id})\n  src/a.rs:5: second.unwrap();\n");
    assert_says(&stop(&sandbox).unwrap(), &named);
    shell(&sandbox, "add third src/a.rs");
    assert_eq!(stop(&sandbox), None);

    // A turn that was interrupted gives way to the next.
    begin(&sandbox);
    shell(&sandbox, "add fourth src/a.rs");
    begin(&sandbox);
    assert_eq!(stop(&sandbox), None);

    begin(&sandbox);
    shell(&sandbox, "add fifth src/a.rs");
    let late = call(&sandbox, "stop", "one", "2000-01-01T00:00:00.000Z");
    assert_has(&late, json!({"context": null}));

    begin(&sandbox);
    shell(&sandbox, "add sixth src/a.rs");
    sandbox.ok(&["ctl", "stop"]);
    sandbox.ok(&["list"]);
    assert_eq!(stop(&sandbox), None);
    assert_has(
        &json!(sandbox.rows("SELECT doc FROM notes WHERE kind = 'catch'")),
        json!([{"rule": id, "line": 5, "agent": "claude"}]),
    );
}

#[test]
fn the_switch_holds_even_within_a_turn() {
    let (sandbox, _) = with_rule();
    for (at_start, at_stop, speaks) in [
        (true, true, true),
        (false, true, false),
        (true, false, false),
    ] {
        sandbox.configure(json!({"check": {"beforeStop": at_start}}));
        begin(&sandbox);
        shell(&sandbox, "add new src/a.rs");
        sandbox.configure(json!({"check": {"beforeStop": at_stop}}));
        assert_eq!(stop(&sandbox).is_some(), speaks, "{at_start} {at_stop}");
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

    let soon = || (jiff::Timestamp::now() + std::time::Duration::from_millis(200)).to_string();
    call(&sandbox, "turn", "one", &soon());
    assert_has(
        &call(&sandbox, "stop", "one", &soon()),
        json!({"context": null}),
    );
    let log = std::fs::read_to_string(sandbox.home.join("logs/daemon.log")).unwrap();
    assert_says(&log, "the hook's time ran out");
}
