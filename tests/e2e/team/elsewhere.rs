//! A checkout that is not on GitHub has rules of its own.

use std::fs;

use super::{RULES, git, served};
use crate::support::*;

const RULE: &str = "Never unwrap.";

fn add(sandbox: &Sandbox) {
    let mut pty = sandbox.pty(&["add", RULE, "--scope", "src", "--trigger", "unwrap"]);
    pty.wait_for("to confirm");
    pty.send("add\r");
    assert_eq!(pty.finish(), 0, "{}", pty.screen());
}

#[test]
fn rules_are_written_served_and_checked_without_gh() {
    let mut sandbox = Sandbox::new();
    sandbox.active_rule(&mut sandbox.mcp(), "The default repository's.", json!({}));
    fs::remove_file(sandbox.root.join("bin/gh")).unwrap();
    let other = sandbox.checkout(
        "other",
        "git@gitlab.com:acme/group/other.git",
        &["src/lib.rs"],
    );
    let clone = sandbox.checkout(
        "clone",
        "https://gitlab.com/acme/group/app",
        &["src/lib.rs"],
    );
    sandbox.cwd = sandbox.checkout("app", "git@gitlab.com:acme/group/app.git", &["src/lib.rs"]);
    assert_has(&sandbox.ok(&["rules", "src/lib.rs"]), json!({"rules": []}));
    assert_eq!(sandbox.run(&["check", "--strict"]).code, 2);

    add(&sandbox);
    write(&sandbox.cwd.join("AGENTS.md"), "- Use UTC.\n");
    assert_has(
        &sandbox.ok(&["import", "--no-model"]),
        json!({"proposed": [{"rule": "Use UTC."}]}),
    );
    write(&sandbox.cwd.join("src/lib.rs"), "a.unwrap();\n");
    assert_eq!(sandbox.run(&["check", "--strict"]).code, 1);
    let event = crate::hooks::reading(&sandbox, "src/lib.rs");
    assert_says(
        &crate::hooks::hook(&sandbox, "claude", &event)
            .unwrap()
            .to_string(),
        RULE,
    );
    assert_says(
        &sandbox.fails(&["sync"], 1, "REPOSITORY_UNRESOLVED"),
        "is not on GitHub",
    );
    assert_eq!(sandbox.run(&["doctor"]).json()["summary"]["fail"], 0);

    sandbox.cwd = clone;
    assert_eq!(served(&sandbox), [RULE]);
    sandbox.cwd = other;
    assert_has(&sandbox.ok(&["rules", "src/lib.rs"]), json!({"rules": []}));
}

#[test]
fn rules_outlast_a_first_remote_and_can_be_taken_to_github() {
    let mut sandbox = Sandbox::bare();
    sandbox.cwd = sandbox.checkout("app", "https://example.com/a", &["src/lib.rs"]);
    git(&sandbox, &["remote", "remove", "origin"]);
    let mut setup = sandbox.pty(&["setup"]);
    assert_eq!(setup.finish(), 0, "{}", setup.screen());
    assert_has(&sandbox.ok(&["list"]), json!({"knowledge": []}));
    add(&sandbox);

    git(
        &sandbox,
        &["remote", "add", "origin", "https://github.com/acme/app"],
    );
    assert_eq!(served(&sandbox), [RULE]);
    let mut setup = sandbox.pty(&["setup"]);
    assert_eq!(setup.finish(), 1);
    assert_says(&setup.screen(), "is not on GitHub");

    sandbox.ok(&["export", "--format", "rules", "--out", RULES]);
    let mut setup = sandbox.pty(&["setup", REPO]);
    setup.wait_for("Take 1 committed rule?");
    setup.send("y\r");
    setup.wait_for("They are active");
    assert_has(
        &sandbox.ok(&["rules", "src/lib.rs"]),
        json!({"repo": REPO, "rules": [{"rule": RULE}]}),
    );
}
