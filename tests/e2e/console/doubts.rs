//! Rules held against the checkout's code, and the pages for those that raise no doubt.

use std::path::{Path, PathBuf};

use super::answer;
use crate::{
    learning::{learn, synced},
    support::{github::days_ago, *},
};

const ORIGIN: &str = "git@github.com:acme/app.git";
const WRAP: &str = "Call `wrap_error` here, not `raw_error`.";

/// A home with one candidate, and a checkout that has dropped both of its names since.
fn with_dropped_code() -> (Sandbox, PathBuf) {
    let mut sandbox = Sandbox::new();
    for number in [1, 2] {
        let mut github = sandbox.github();
        let comment = &mut github.thread(number, "src/a.rs", &[("reviewer", WRAP)])["comments"][0];
        comment["diffHunk"] = json!("@@ -1 +1,2 @@\n wrap_error();\n+raw_error();");
        comment["createdAt"] = json!(days_ago(20));
    }
    sandbox.ok(&["sync"]);
    learn(&sandbox, |_, _| {});
    sandbox.set("GIT_COMMITTER_DATE", days_ago(40));
    let checkout = sandbox.checkout("app", ORIGIN, &["src/a.rs"]);
    for (age, code) in [
        (30, "wrap_error(wrap_error(raw_error));"),
        (10, "context();"),
    ] {
        write(&checkout.join("src/a.rs"), code);
        sandbox.set("GIT_COMMITTER_DATE", days_ago(age));
        sandbox.git(&checkout, &["commit", "-am", "Change"]);
    }
    (sandbox, checkout)
}

fn clone_of(sandbox: &Sandbox, checkout: &Path, option: &str) -> PathBuf {
    sandbox.git(checkout, &["config", "uploadpack.allowFilter", "true"]);
    let (source, clone) = (
        format!("file://{}", checkout.display()),
        sandbox.root.join("clone"),
    );
    sandbox.git(&sandbox.root, &["clone", option, &source, "clone"]);
    sandbox.git(&clone, &["remote", "set-url", "origin", ORIGIN]);
    clone
}

#[test]
fn an_active_rule_comes_back_once_when_the_code_that_it_asks_for_is_dropped() {
    let (mut sandbox, checkout) = with_dropped_code();
    let mut pty = sandbox.pty(&["review"]);
    answer(&mut pty, "asked in 2 PRs", "a");
    pty.wait_for("Inbox 0");

    sandbox.cwd = checkout;
    let mut pty = sandbox.pty(&["review"]);
    pty.wait_for("The project has dropped `wrap_error`");
    pty.wait_for("raw_error 1 → 0, wrap_error 2 → 0");
    assert!(!pty.screen().contains("dropped `raw_error`"));
    assert_has(
        &sandbox.ok(&["ctl", "inbox"])["items"],
        json!([{"kind": "recheck"}]),
    );
    // The first key is refused, since the item arrived by itself.
    eventually("keeping the rule", || {
        pty.send("a");
        sandbox.ok(&["ctl", "inbox"])["items"] == json!([])
    });
}

#[test]
fn without_the_history_a_candidate_is_held_against_its_own_hunks() {
    for option in ["--depth=1", "--filter=blob:none"] {
        let (mut sandbox, checkout) = with_dropped_code();
        sandbox.cwd = clone_of(&sandbox, &checkout, option);
        let mut pty = sandbox.pty(&["review"]);
        pty.wait_for("dropped code");
        answer(&mut pty, "wrap_error ? → 0", "ja");
        // Whoever approves it in spite of the doubt is not asked again.
        pty.wait_for("Rules 1");
        assert_eq!(sandbox.ok(&["ctl", "inbox"])["items"], json!([]));
    }
}

#[test]
fn a_page_is_approved_and_undone_as_one_without_what_was_left_out_or_changed() {
    let rules = ["Wrap errors.", "Sort imports.", "Use UTC.", "Log failures."];
    let twice = rules.iter().chain(&rules).zip(1..);
    let threads: Vec<_> = twice
        .map(|(rule, number)| (number, "src/a.rs", *rule))
        .collect();
    let sandbox = synced(&threads);
    learn(&sandbox, |_, _| {});
    let inbox = sandbox.ok(&["ctl", "inbox"])["items"].take();
    let ids: Vec<_> = items(&inbox).iter().map(|it| text(&it["id"])).collect();
    let statuses = || Vec::from_iter(ids.iter().map(|id| sandbox.status_of(id)));
    sandbox.mcp().propose("Nobody asked for this.", json!({}));

    let mut pty = sandbox.pty(&["review"]);
    answer(&mut pty, "thin evidence", "p");
    answer(&mut pty, "4 of 4 rules", " ");
    replace_in(&sandbox.rule_path(ids[1]), "should", "consider");
    answer(&mut pty, "2 of 4 rules", "a");
    pty.wait_for("Approved (u undoes): 2 rules");
    assert_eq!(statuses(), ["proposed", "proposed", "active", "active"]);
    pty.send("u");
    pty.wait_for("Undone");
    assert_eq!(statuses(), ["proposed"; 4]);
}
