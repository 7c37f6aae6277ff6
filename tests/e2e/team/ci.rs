//! `check` as hooks and CI run it.

use std::fs;

use super::{RULES, git};
use crate::support::*;

/// A checkout on another forge, with two hand-written rules and a line that breaks each.
fn project() -> Sandbox {
    let mut sandbox = Sandbox::bare();
    fs::remove_file(sandbox.root.join("bin/gh")).unwrap();
    sandbox.cwd = sandbox.checkout("app", "https://forge.example.com/a/b/c", &["src/a.rs"]);
    for (path, text) in [
        (
            "docs/rules/unwrap.md",
            "---\nseverity: must\ntriggers: '\\.unwrap\\('\n---\nNever call `a.unwrap()`: 100% {no} [way](x).\n",
        ),
        (
            "docs/rules/db/todo.md",
            "---\nseverity: consider\ntriggers: [TODO]\n---\n# No TODO.\n",
        ),
        ("docs/rules/README.md", "Our rules."),
        ("src/a.rs", "// TODO\n"),
        ("src/b, é.rs", "\na.unwrap();\n"),
    ] {
        write(&sandbox.cwd.join(path), text);
    }
    sandbox
}

fn check(sandbox: &Sandbox, args: &[&str]) -> (i32, String) {
    let rules = sandbox.root.join("app/docs/rules");
    let ran = sandbox.run(&[&["check", "--rules", rules.to_str().unwrap()], args].concat());
    assert!(!sandbox.home.exists());
    (ran.code, ran.stdout + &ran.stderr)
}

#[test]
fn strict_takes_a_severity_and_the_names_of_files() {
    let mut sandbox = project();
    sandbox.cwd = sandbox.cwd.join("src");
    let absolute = sandbox.cwd.join("b, é.rs");
    for (args, code) in [
        (&[][..], 0),
        (&["--strict"], 1),
        (&["--strict", "a.rs"], 1),
        (&["--strict", "should", "a.rs"], 0),
        (&["--strict=must", absolute.to_str().unwrap()], 1),
        (&["--strict=must", "."], 1),
        (&["--strict", "../README.md", "../docs/rules/unwrap.md"], 0),
        (&["--strict=mast"], 2),
        (&["missing.rs"], 2),
    ] {
        let (found, output) = check(&sandbox, args);
        assert_eq!(found, code, "{args:?}: {output}");
    }
}

#[test]
fn pre_commit_can_name_a_range() {
    let mut sandbox = project();
    git(&sandbox, &["add", "."]);
    git(&sandbox, &["commit", "-m", "Break the rules"]);
    assert_eq!(check(&sandbox, &["--strict", "src/a.rs"]).0, 0);
    sandbox.set("PRE_COMMIT_FROM_REF", "HEAD~");
    sandbox.set("PRE_COMMIT_TO_REF", "HEAD");
    assert_eq!(check(&sandbox, &["--strict", "src/a.rs"]).0, 1);
}

#[test]
fn no_rules_or_one_that_cannot_be_read_is_no_clean_check() {
    let sandbox = project();
    let rules = sandbox.cwd.join("docs/rules");
    write(&rules.join("sjis.md"), b"\x93\xfa\x8e\x9e");
    let (code, output) = check(&sandbox, &[]);
    assert_eq!(code, 2);
    assert_says(&output, "sjis.md, line 1: this is not UTF-8");

    fs::remove_dir_all(&rules).unwrap();
    let (code, output) = check(&sandbox, &["--brief"]);
    assert_eq!(code, 2);
    assert_says(&output, "there is no folder");
}

#[test]
fn each_output_has_the_findings_and_keeps_text_as_text() {
    let sandbox = project();
    let annotations = check(&sandbox, &["--format", "github"]).1;
    assert_eq!(
        Vec::from_iter(annotations.lines().take(2)),
        [
            "::error file=src/b%2C é.rs,line=2,title=repo-knowledge::Never call `a.unwrap()`: 100%25 {no} [way](x).",
            "::notice file=src/a.rs,line=1,title=repo-knowledge::No TODO."
        ]
    );

    let sarif: Value = serde_json::from_str(&check(&sandbox, &["--format", "sarif"]).1).unwrap();
    let run = &sarif["runs"][0];
    let place =
        json!({"artifactLocation": {"uri": "src/b%2C%20%C3%A9.rs"}, "region": {"startLine": 2}});
    assert_has(
        &run["results"],
        json!([{"level": "note"}, {
            "level": "error",
            "message": {"text": r"Never call `a.unwrap()`: 100% {{no}} \[way\](x)."},
            "locations": [{"physicalLocation": place}],
        }]),
    );
    let ids = column(&run["tool"]["driver"]["rules"], "id");
    assert!(
        column(&run["results"], "ruleId")
            .iter()
            .all(|id| ids.contains(id))
    );

    let brief = check(&sandbox, &["--brief"]).1;
    assert_says(&brief, ". No TODO. (consider)\n");
    assert_says(&brief, "2+a.unwrap();\n");
}

#[test]
fn committing_an_export_breaks_no_rule_although_it_quotes_the_banned_code() {
    let mut sandbox = Sandbox::new();
    sandbox.cwd = sandbox.checkout("app", "https://github.com/acme/app", &[]);
    let fields = json!({"scope": [], "triggers": [r"\.unwrap\("]});
    sandbox.active_rule(&mut sandbox.mcp(), "Never call `a.unwrap()`.", fields);
    write(&sandbox.cwd.join("AGENTS.md"), "Mine: b.unwrap()\n");
    for (format, folder) in [
        ("rules", RULES),
        ("rules", "docs/rules"),
        ("agents-md", "."),
        ("claude", ".claude/rules"),
        ("bugbot", "."),
    ] {
        sandbox.ok(&["export", "--format", format, "--out", folder]);
    }
    for args in [&["check"][..], &["check", "--rules", RULES]] {
        assert_has(
            &sandbox.ok(args),
            json!({"findings": [{"path": "AGENTS.md", "line": 1}]}),
        );
    }
}

#[test]
fn a_scope_that_covers_no_file_is_named() {
    let sandbox = project();
    write(
        &sandbox.cwd.join("docs/rules/typo.md"),
        "---\nscope: scr/**\n---\nUse UTC.",
    );
    for output in ["--text", "--format=github", "--format=sarif"] {
        let said = check(&sandbox, &[output]).1;
        assert_says(&said, "No file of the checkout is in the scope of");
        assert_says(&said, "typo.md");
    }
}
