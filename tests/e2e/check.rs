//! `repo-knowledge check`, in real checkouts.

mod any_change;
mod dismissal;
mod hooks;
mod model;
mod review;
mod turn;
mod unread;

use std::{env, fs, process::Output};

use crate::support::*;

const UNWRAP: &str = "Return errors with context instead of unwrapping.";
const ORIGIN: &str = "git@github.com:acme/app.git";

/// A sandbox in a checkout, with a learned rule that has a trigger and whose id is returned.
fn with_rule() -> (Sandbox, String) {
    let mut sandbox = Sandbox::new();
    let comments = [("reviewer", "Please don't unwrap here.")];
    sandbox.github().thread(1, "src/load.rs", &comments);
    sandbox.ok(&["sync"]);
    let id = sandbox.learn(UNWRAP);
    let active = "status: active\ntriggers: ['^\\s*\\w+\\.unwrap\\(\\);?$']";
    replace_in(&sandbox.rule_path(&id), "status: proposed", active);
    sandbox.ok(&["reindex"]);
    enter_new_checkout(&mut sandbox, "app");
    (sandbox, id)
}

/// `src/a.rs` has three committed lines, of which the second trips the rule.
fn enter_new_checkout(sandbox: &mut Sandbox, name: &str) {
    sandbox.cwd = sandbox.root.join(name);
    write(&sandbox.cwd.join("src/a.rs"), "one\nold.unwrap();\nthree\n");
    write(&sandbox.cwd.join(".gitignore"), "ignored.rs\n");
    let start = format!("git init -b main; git remote add origin {ORIGIN}; save Start");
    shell(sandbox, &start);
}

/// Runs `script` in the checkout. `add NAME FILE` appends a line that trips the rule, and
/// `save SUBJECT` commits everything.
fn try_shell(sandbox: &Sandbox, script: &str) -> Output {
    let functions =
        r#"add() { echo "$1.unwrap();" >> "$2"; }; save() { git add -A; git commit -qm "$1"; }"#;
    let mut command = sandbox.command("/bin/sh", &["-ec", &format!("{functions}\n{script}")]);
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Test");
        command.env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    let path = format!("{}:{}", sandbox.env["PATH"], env::var("PATH").unwrap());
    command.env("PATH", path).output().unwrap()
}

#[track_caller]
fn shell(sandbox: &Sandbox, script: &str) {
    let output = try_shell(sandbox, script);
    assert!(output.status.success(), "{script}: {output:?}");
}

/// The `path:line` of each finding of `check` with `options`.
#[track_caller]
fn places(sandbox: &Sandbox, options: &[&str]) -> Vec<String> {
    let answer = sandbox.ok(&[&["check"], options].concat());
    let place = |finding: &Value| format!("{}:{}", text(&finding["path"]), finding["line"]);
    items(&answer["findings"]).iter().map(place).collect()
}

#[test]
fn a_line_is_named_with_its_rule_and_where_it_was_asked_before() {
    let (sandbox, id) = with_rule();
    let mut mcp = sandbox.mcp();
    sandbox.active_rule(&mut mcp, "Name things \u{1b}[2Jwell.", json!({"scope": []}));
    sandbox.active_rule(
        &mut mcp,
        "Write whole sentences.",
        json!({"scope": ["docs/**"]}),
    );
    assert_has(
        &sandbox.ok(&["check", "--strict"]),
        json!({"findings": [], "also_consider": [], "changed_file_count": 0}),
    );

    shell(&sandbox, "add new src/a.rs; add prose README.md");
    let answer = sandbox.ok(&["check"]);
    assert_has(
        &answer,
        json!({
            "findings": [{"rule_id": id, "rule": UNWRAP, "path": "src/a.rs", "line": 4, "text": "new.unwrap();", "found_by": "trigger"}],
            "also_consider": [{"rule": "Name things [invisible][2Jwell."}],
            "changed_file_count": 2, "added_line_count": 2,
        }),
    );
    let strict = sandbox.run(&["check", "--strict"]);
    assert_eq!((strict.code, strict.json()), (1, answer));

    let mut pty = sandbox.pty(&["check"]);
    assert_eq!(pty.finish(), 0);
    let expected = format!(
        "src/a.rs:4: new.unwrap();\n    [should] {UNWRAP}\n    \
         Asked before: https://github.com/acme/app/pull/0#discussion_r1\n    {id}\n\n\
         No trigger can judge these:\n  - [should] Name things [invisible][2Jwell.\n\n\
         1 finding in 2 added lines of 2 changed files.\n\
         If one is wrong, add --dismiss PATH:LINE.\nOnly patterns were tried"
    );
    assert!(pty.screen().starts_with(&expected), "{}", pty.screen());

    // The line has been checked three times, and counts once.
    sandbox.ok(&["ctl", "stop"]);
    assert_has(
        &json!(sandbox.rows("SELECT doc FROM notes WHERE kind = 'catch'")),
        json!([{"rule": id, "path": "src/a.rs", "line": 4, "agent": null}]),
    );
}

#[test]
fn each_option_chooses_its_change() {
    let (mut sandbox, _) = with_rule();
    shell(
        &sandbox,
        "git checkout -b topic; add committed src/a.rs; save Topic
         git checkout main; add theirs src/main.rs; save Main; git checkout topic
         add staged src/a.rs; git add .; add unstaged src/a.rs; add untracked b.rs",
    );
    sandbox.cwd.push("src");
    for (options, expected) in [
        ("", "b.rs:1 src/a.rs:5 src/a.rs:6"),
        ("--staged", "src/a.rs:5"),
        ("--diff HEAD~", "b.rs:1 src/a.rs:4 src/a.rs:5 src/a.rs:6"),
        ("--diff main...HEAD", "src/a.rs:4"),
        ("--diff topic..main", "src/main.rs:1"),
    ] {
        let options: Vec<&str> = options.split_whitespace().collect();
        assert_eq!(
            places(&sandbox, &options).join(" "),
            expected,
            "{options:?}"
        );
    }
    let unknown = sandbox.fails(&["check", "--diff", "a.rs"], 2, "CLI_OPERATION_FAILED");
    assert_says(&unknown, "a revision that exists");
    sandbox.fails(&["check", "--text", "--json"], 2, "CLI_ARGUMENT_INVALID");
    sandbox.fails(&["check", "--diff=--output=x"], 2, "CLI_ARGUMENT_INVALID");

    let checkout = sandbox.cwd.display().to_string();
    sandbox.cwd = sandbox.root.join("user");
    sandbox.fails(&["check"], 2, "WORKSPACE_NOT_FOUND");
    sandbox.configure(json!({"workspaceMappings": {&checkout: REPO}}));
    assert_eq!(
        places(&sandbox, &["--staged", "--workspace", &checkout]),
        ["src/a.rs:5"]
    );
}

#[test]
fn files_are_read_as_people_have_them() {
    let (sandbox, _) = with_rule();
    let huge = format!("x.unwrap();\n{}", "line\n".repeat(300_000));
    write(&sandbox.cwd.join("huge.rs"), &huge);
    write(&sandbox.cwd.join("huge_and_added.rs"), &huge);
    write(&sandbox.cwd.join("binary.rs"), "x.unwrap();\n\0");
    write(&sandbox.cwd.join("src/utf16.rs"), b"\xff\xfex\0\n\0");
    write(&sandbox.cwd.join("logo.png"), "\0");
    write(&sandbox.cwd.join("latin.rs"), b"caf\xe9\nx.unwrap();");
    write(&sandbox.cwd.join("bom.rs"), "\u{feff}x.unwrap();\r\n");
    write(&sandbox.cwd.join("문서/q\"a b.rs"), "x.unwrap();\n");
    shell(
        &sandbox,
        "git add huge_and_added.rs; add x ignored.rs; ln -s ignored.rs link.rs; mkfifo pipe.rs
         mv src/a.rs src/moved.rs; add new src/moved.rs
         git init nested; add x nested/a.rs; (cd nested; save Nested)",
    );
    let expected = [
        "binary.rs:1",
        "bom.rs:1",
        "huge.rs:1",
        "huge_and_added.rs:1",
        "latin.rs:2",
        "src/moved.rs:4",
        "문서/q\"a b.rs:1",
    ];
    assert_eq!(places(&sandbox, &[]), expected);
    assert_has(
        &sandbox.ok(&["check"]),
        json!({"skipped_files": ["link.rs", "src/utf16.rs"], "unread_file_count": 1}),
    );
    shell(&sandbox, "git add -A");
    let mut pty = sandbox.pty(&["check", "--staged"]);
    assert_eq!(pty.finish(), 0);
    assert_says(&pty.screen(), "src/utf16.rs: it is UTF-16");
    assert_eq!(places(&sandbox, &[]), expected);
    assert_eq!(places(&sandbox, &["--staged"]), expected);
}

#[test]
fn the_users_git_settings_change_nothing_and_nothing_is_written() {
    let (sandbox, _) = with_rule();
    let spy = sandbox.root.join("bin/spy");
    stand_ins::script(&spy, "echo ran > .git/ran");
    shell(
        &sandbox,
        "add new src/a.rs; touch -t 200001010000 .gitignore
         echo '*.rs diff=rust' > .git/info/attributes
         for key in diff.external diff.rust.textconv core.fsmonitor core.pager; do git config $key spy; done
         for key in diff.noprefix diff.relative diff.suppressBlankEmpty; do git config $key true; done
         git config color.ui always; git config status.showUntrackedFiles no",
    );
    let before = snapshot(&sandbox.cwd);
    assert_eq!(places(&sandbox, &[]), ["src/a.rs:4"]);
    turn::begin(&sandbox);
    turn::step(&sandbox, "add new b.rs");
    assert_eq!(turn::stop_places(&sandbox), "b.rs:1");
    fs::remove_file(sandbox.cwd.join("b.rs")).unwrap();
    assert!(snapshot(&sandbox.cwd) == before, "the checkout has changed");
}

#[test]
fn the_other_side_of_a_merge_is_not_the_users_change() {
    let (sandbox, _) = with_rule();
    shell(
        &sandbox,
        "git checkout -b theirs; add theirs src/a.rs; save Theirs; git checkout main
         git merge --no-ff --no-commit theirs; add mine src/a.rs; git add .",
    );
    assert_eq!(places(&sandbox, &[]), ["src/a.rs:5"]);
    assert_eq!(places(&sandbox, &["--staged"]), ["src/a.rs:5"]);
}

#[test]
fn a_checkout_without_commits_is_checked() {
    let (sandbox, _) = with_rule();
    shell(&sandbox, "git checkout --orphan fresh; add new b.rs");
    assert_eq!(places(&sandbox, &[]), ["b.rs:1", "src/a.rs:2"]);
    assert_eq!(places(&sandbox, &["--staged"]), ["src/a.rs:2"]);
}

#[test]
fn the_git_hook_of_the_manual_sees_what_is_about_to_be_committed() {
    let (sandbox, _) = with_rule();
    let manual = include_str!("../../docs/checking.md");
    let (_, from_hook) = manual.split_once("#!/bin/sh\n").unwrap();
    let (hook, _) = from_hook.split_once("```").unwrap();
    stand_ins::script(&sandbox.cwd.join(".git/hooks/pre-commit"), hook);
    std::os::unix::fs::symlink(CLI, sandbox.root.join("bin/repo-knowledge")).unwrap();
    // The hook has to start the daemon, which inherits git's variables.
    sandbox.ok(&["ctl", "stop"]);

    shell(&sandbox, "add new src/a.rs; echo other >> .gitignore");
    for command in ["git commit -am Bad", "git commit -m Bad src/a.rs"] {
        let refused = try_shell(&sandbox, command);
        assert!(!refused.status.success(), "{command}");
        assert_says(
            &String::from_utf8_lossy(&refused.stderr),
            "src/a.rs:4: new.unwrap();",
        );
    }
    shell(&sandbox, "git add .; git commit -m Good .gitignore");
}

#[test]
fn a_git_hook_sees_the_commit_from_any_folder_of_any_worktree() {
    let (mut sandbox, _) = with_rule();
    let main = sandbox.cwd.clone();
    let linked = sandbox.root.join("linked");
    shell(&sandbox, "git worktree add ../linked");
    for folder in [&main, &linked] {
        sandbox.cwd = folder.clone();
        for options in ["", "--workspace .."] {
            let hook = format!("cd src && exec {CLI} check --staged --strict --text {options}");
            stand_ins::script(&main.join(".git/hooks/pre-commit"), &hook);
            for commit in [
                "git add .; git commit",
                "git commit -a",
                "git commit src/a.rs",
            ] {
                let script = format!("git reset --hard; add new src/a.rs; {commit} -m Bad");
                let said = try_shell(&sandbox, &script).stderr;
                assert_says(&String::from_utf8_lossy(&said), "src/a.rs:4: new.unwrap();");
            }
            shell(
                &sandbox,
                "echo x >> .gitignore; git commit -m Good .gitignore",
            );
        }
    }
}

#[test]
fn rules_reads_the_change_that_check_reads() {
    let (mut sandbox, _) = with_rule();
    shell(&sandbox, "add staged src/a.rs; git add .");
    let checkout = sandbox.cwd.display().to_string();
    sandbox.configure(json!({"workspaceMappings": {&checkout: REPO}}));
    let tripped = |sandbox: &Sandbox, options: &[&str]| {
        sandbox.ok(&[&["rules"], options].concat())["rules"][0]["tripped_by"].clone()
    };
    let outside = sandbox.root.join("user");
    let inside = std::mem::replace(&mut sandbox.cwd, outside);
    assert_eq!(
        tripped(&sandbox, &["--staged", "--workspace", &checkout]),
        "staged.unwrap();"
    );
    sandbox.cwd = inside;
    shell(&sandbox, "save Staged; add untracked src/b.rs");
    assert_eq!(
        tripped(&sandbox, &["--diff", "HEAD"]),
        "untracked.unwrap();"
    );
}

#[test]
fn a_long_diff_is_tried_to_its_end() {
    let (sandbox, _) = with_rule();
    let lock = "+a line of a lock file\n".repeat(20_000);
    let diff = format!("--- a.lock\n+++ a.lock\n{lock}--- b.rs\n+++ b.rs\n+last.unwrap();\n");
    assert_has(
        &sandbox.mcp().ok("get_rules", json!({"diff": diff}))["rules"],
        json!([{"tripped_by": "last.unwrap();"}]),
    );
}

#[test]
fn a_trigger_is_set_on_the_command_line_or_proposed_unless_it_does_not_compile() {
    let (sandbox, id) = with_rule();
    shell(&sandbox, "add new src/a.rs; echo 'todo!();' >> src/a.rs");
    let add = "add --active --rule Finish. --detail Why. --category style --severity must";
    let add: Vec<&str> = add.split(' ').collect();
    sandbox.confirm(&[&add[..], &["--trigger", "todo!"]].concat());
    assert_eq!(places(&sandbox, &[]), ["src/a.rs:4", "src/a.rs:5"]);
    sandbox.confirm(&["edit", &id, "--no-triggers"]);
    assert_eq!(places(&sandbox, &[]), ["src/a.rs:5"]);
    sandbox.confirm(&["edit", &id, "--trigger", "^old", "--trigger", "^new"]);
    assert_eq!(places(&sandbox, &[]), ["src/a.rs:4", "src/a.rs:5"]);

    let mut refused = sandbox.pty(&["edit", &id, "--trigger", "a(?!b)"]);
    assert_eq!(refused.finish(), 1);
    assert_says(&refused.screen(), "REQUEST_INVALID");

    let rule = json!({"rule": "Do.", "detail": "Why.", "category": "style", "severity": "must", "scope": []});
    let with_trigger = |trigger| with(&rule, json!({"triggers": [trigger]}));
    let mut mcp = sandbox.mcp();
    let added = mcp.ok("add_knowledge", with_trigger("dbg!"));
    assert_says(
        &fs::read_to_string(sandbox.rule_path(text(&added["id"]))).unwrap(),
        "dbg!",
    );
    mcp.fails("add_knowledge", with_trigger("a("), "REQUEST_INVALID");
}
