//! The form, replacing a rule, removing a thread and the mouse, in a window of 80 by 24.

use super::answer;
use crate::{
    learning::{add_threads, learn, synced},
    support::*,
};

const WRAP: &str = "Wrap errors with context.";
const SAVE: &str = "\x13";
/// In a field of the form, these keys go to the start of the line and delete it.
const DELETE_LINE: &str = "\x01\x0b";

fn console(sandbox: &Sandbox) -> Pty {
    Pty::spawn(&sandbox.command(CLI, &["review"]), 24, 80)
}

fn only_rule(sandbox: &Sandbox) -> Value {
    let rules = sandbox.ok(&["list"])["knowledge"].take();
    assert_eq!(items(&rules).len(), 1);
    sandbox.ok(&["show", text(&rules[0]["id"])])
}

fn pull_requests(sandbox: &Sandbox) -> Vec<u64> {
    let rule = only_rule(sandbox);
    let mut numbers: Vec<_> = items(&rule["threads"])
        .iter()
        .map(|thread| thread["pr_number"].as_u64().unwrap())
        .collect();
    numbers.sort();
    numbers
}

fn click(pty: &mut Pty, phrase: &str) {
    pty.wait_for(phrase);
    let rows: Vec<_> = pty.terminal.lock().unwrap().screen().rows(0, 80).collect();
    let (row, column) = (1..)
        .zip(rows)
        .find_map(|(row, line)| Some((row, line[..line.find(phrase)?].chars().count() + 1)))
        .unwrap();
    pty.send(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"));
}

#[test]
fn the_form_shows_what_an_edit_would_cover_before_it_is_saved() {
    let mut sandbox = synced(&[
        (1, "src/db/a.rs", WRAP),
        (2, "src/db/b.rs", WRAP),
        (3, "src/web/c.rs", WRAP),
        (4, "src/db/a.rs", "Only here: rename it."),
    ]);
    learn(&sandbox, |_, _| {});
    let files = ["src/db/a.rs", "src/db/b.rs", "src/web/c.rs", "README.md"];
    sandbox.cwd = sandbox.checkout("app", "git@github.com:acme/app.git", &files);

    let mut pty = console(&sandbox);
    pty.wait_until("the row", |screen| {
        let row = screen.lines().find(|line| line.starts_with('▌'));
        row.is_some_and(|row| row.contains("3 PRs") && row.trim_end().ends_with("src/"))
    });
    answer(
        &mut pty,
        "after #1, it would have covered 2 later threads",
        "e",
    );
    answer(
        &mut pty,
        "3 of 4 files",
        &format!("\tm\te\t{DELETE_LINE}src/{{db"),
    );
    answer(&mut pty, "cannot be used", &format!("{DELETE_LINE}src/db"));
    pty.wait_for("2 of 4 files");
    answer(&mut pty, "1 of 2 later", &format!("\tunwrap({SAVE}"));
    // The reason and the next step both show, although they take more than a line.
    answer(&mut pty, "backreferences.", "\x7f");
    pty.wait_for("other #4 let value");
    answer(&mut pty, "+»let value", SAVE);
    pty.wait_for("Trigger unwrap matches 2 of its 2 hunks, and 1 of 1 other");
    assert_has(
        &only_rule(&sandbox)["document"]["frontmatter"],
        json!({"severity": "must", "category": "error-handling", "scope": ["src/db/**"], "triggers": ["unwrap"]}),
    );
    pty.send("u");
    pty.wait_for("Undone");
    assert!(only_rule(&sandbox)["document"]["frontmatter"]["triggers"].is_null());
}

#[test]
fn a_removed_thread_stays_removed_until_that_is_undone() {
    let sandbox = synced(&[
        (1, "src/a.rs", WRAP),
        (2, "src/b.rs", WRAP),
        (3, "web/c.ts", WRAP),
    ]);
    learn(&sandbox, |_, _| {});
    let mut pty = console(&sandbox);
    answer(&mut pty, "#3 web/c.ts", "x");
    pty.wait_for("Removed (u undoes): the thread of #3");
    assert_eq!(pull_requests(&sandbox), [1, 2]);

    // The model counts the thread for the rule again, in a daemon that has started anew.
    sandbox.ok(&["ctl", "stop"]);
    let reply = sandbox.github().comment("author", "Thanks, changed it.");
    let mut github = sandbox.github();
    let comments = github.pr(3)["threads"][0]["comments"].as_array_mut();
    comments.unwrap().push(reply);
    drop(github);
    sandbox.ok(&["ingest", "3"]);
    assert_eq!(learn(&sandbox, |_, _| {}), 1);
    add_threads(&sandbox, &[(4, "src/d.rs", WRAP)]);
    learn(&sandbox, |_, _| {});
    assert_eq!(pull_requests(&sandbox), [1, 2, 4]);

    answer(&mut pty, "#4 src/d.rs", "u");
    pty.wait_for("4 PRs");
    assert_eq!(pull_requests(&sandbox), [1, 2, 3, 4]);
}

#[test]
fn a_new_rule_is_written_and_then_replaced_in_one_decision() {
    let sandbox = synced(&[(1, "src/a.rs", "Only here.")]);
    let mut pty = console(&sandbox);
    answer(
        &mut pty,
        "Nothing waits",
        &format!("nIndent with tabs.{SAVE}"),
    );
    answer(
        &mut pty,
        "why the rule holds",
        &format!("They are shorter.{SAVE}"),
    );
    pty.wait_for("Rules 1");
    let old = only_rule(&sandbox)["document"]["frontmatter"]["id"].take();
    let mut mcp = sandbox.mcp();
    assert_eq!(mcp.rules_for("src/a.rs").len(), 1);

    let new = mcp.propose("Indent with spaces.", json!({}));
    let statuses = || [sandbox.status_of(text(&old)), sandbox.status_of(&new)];
    answer(&mut pty, "Indent with spaces.", "A");
    answer(&mut pty, "Approve it, and retire", "\r");
    pty.wait_for("Approved in place");
    assert_eq!(statuses(), ["deprecated", "active"]);
    pty.send("u");
    pty.wait_for("Undone");
    assert_eq!(statuses(), ["active", "proposed"]);
}

#[test]
fn the_mouse_approves_a_rule_and_is_given_back_at_the_end() {
    let sandbox = synced(&[(1, "src/a.rs", WRAP), (2, "src/a.rs", "Sort imports.")]);
    learn(&sandbox, |_, _| {});
    let second = sandbox.ok(&["ctl", "inbox"])["items"][1].take();
    let mut pty = console(&sandbox);
    let mouse_mode = |pty: &Pty| pty.terminal.lock().unwrap().screen().mouse_protocol_mode();
    click(&mut pty, text(&second["text"]));
    assert_ne!(mouse_mode(&pty), vt100::MouseProtocolMode::None);
    click(&mut pty, "a approve");
    pty.wait_for("1 decided");
    assert_eq!(sandbox.status_of(text(&second["id"])), "active");
    click(&mut pty, "q quit");
    assert_eq!(pty.finish(), 0);
    assert_eq!(mouse_mode(&pty), vt100::MouseProtocolMode::None);
}

#[test]
fn a_comment_is_rendered_without_its_markup_and_stays_text() {
    let comment = "We **never** <b>unwrap</b> a `Vec<T>` &#27;[2J here.<!-- id: 7 -->";
    let sandbox = synced(&[(1, "src/a.rs", comment)]);
    let pty = console(&sandbox);
    pty.wait_for("│ We never unwrap a Vec<T> [invisible][2J here.");
    assert!(!pty.screen().contains("id: 7"));
}
