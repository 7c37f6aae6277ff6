//! `get_rules` finds the files in what git really prints.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

#[test]
fn every_changed_file_is_found_however_git_is_configured() {
    let mut sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let changed = [
        "b/added.rs",
        "bin/logo.png",
        "bin/run.sh",
        "gone.rs",
        "new home/移動.rs",
        "q\"uote.rs",
        "sql/a b.sql",
        "src/copy.rs",
        "src/empty.rs",
        "문서/안내.md",
    ];
    // The last is named only by lines of a file that look like a header.
    for path in changed.iter().chain(&["decoy.rs"]) {
        sandbox.active_rule(&mut mcp, path, json!({"scope": [path]}));
    }

    let start = ["bin/run.sh", "gone.rs", "old/移動.rs", "src/original.rs"];
    let checkout = sandbox.checkout("app", "git@github.com:acme/app.git", &start);
    sandbox.cwd = checkout.clone();
    write(
        &checkout.join("sql/a b.sql"),
        "-- a/decoy.rs\r\n1\r\n2\r\nold",
    );
    sandbox.git(&checkout, &["add", "."]);
    sandbox.git(&checkout, &["commit", "-m", "Add a query"]);
    write(
        &checkout.join("sql/a b.sql"),
        "++ b/decoy.rs\r\n1\r\n2\r\nnew",
    );
    write(&checkout.join("b/added.rs"), "one\n");
    write(&checkout.join("bin/logo.png"), [0, 1, 2]);
    write(&checkout.join("q\"uote.rs"), "two\n");
    write(&checkout.join("src/copy.rs"), "// src/original.rs\n");
    write(&checkout.join("src/empty.rs"), "");
    write(&checkout.join("문서/안내.md"), "three\n");
    fs::set_permissions(
        checkout.join("bin/run.sh"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    fs::remove_file(checkout.join("gone.rs")).unwrap();
    fs::rename(checkout.join("old"), checkout.join("new home")).unwrap();
    sandbox.git(&checkout, &["add", "."]);
    sandbox.git(&checkout, &["commit", "-m", "Change everything"]);

    for command in [
        "diff HEAD~",
        "-c core.quotePath=false diff HEAD~",
        "-c diff.mnemonicPrefix=true diff HEAD~",
        "diff --no-prefix HEAD~",
        "diff --src-prefix=before/ --dst-prefix=after/it/ HEAD~",
        "diff --color=always HEAD~",
        "diff --find-copies-harder --binary --unified=0 HEAD~",
        "show --stat --patch",
        "format-patch --stdout HEAD~",
    ] {
        let args: Vec<&str> = command.split(' ').collect();
        let diff =
            String::from_utf8(sandbox.command("git", &args).output().unwrap().stdout).unwrap();
        let answer = mcp.ok("get_rules", json!({"diff": diff}));
        let mut found: Vec<&str> = items(&answer["rules"])
            .iter()
            .filter_map(|rule| rule["match_reasons"][0]["file_path"].as_str())
            .collect();
        found.sort_unstable();
        assert_eq!(found, changed, "git {command}\n{diff}");
    }
}

#[test]
fn a_path_outside_the_repository_is_passed_over() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    sandbox.active_rule(&mut mcp, "A rule.", json!({"scope": ["**"]}));
    let diff = ["../x.rs", "/etc/x.rs", "src/x.rs"].map(|path| format!("--- {path}\n+++ {path}\n"));
    assert_has(
        &mcp.ok("get_rules", json!({"diff": diff.concat()}))["rules"],
        json!([{"match_reasons": [{"file_path": "src/x.rs"}]}]),
    );
}
