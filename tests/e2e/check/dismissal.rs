//! "That one is wrong": the three ways to say it, and what follows.

use super::{places, shell, with_rule};
use crate::support::*;

#[test]
fn a_finding_stays_dismissed_while_its_line_stays() {
    let (sandbox, id) = with_rule();
    shell(
        &sandbox,
        "for name in a b c d e; do add $name src/$name.rs; done",
    );
    assert_eq!(places(&sandbox, &["--dismiss", "src/b.rs:1"]).len(), 4);
    let outcome = json!({
        "knowledge_id": id, "outcome": "false_positive", "result_observed": true, "event_key": "one",
        "at": "2026-01-01T00:00:00Z", "context": {"file_paths": ["src/c.rs"]}, "note": "It is a constant.",
    });
    sandbox.mcp().ok("record_outcome", outcome);
    write(&sandbox.cwd.join("src/b.rs"), "above\n    b.unwrap();\n");
    assert_eq!(
        places(&sandbox, &[]),
        ["src/a.rs:4", "src/d.rs:1", "src/e.rs:1"]
    );
    write(&sandbox.cwd.join("src/b.rs"), "other.unwrap();\n");
    assert!(places(&sandbox, &[]).contains(&"src/b.rs:1".to_owned()));
    sandbox.fails(&["check", "--dismiss", "src/b.rs:9"], 2, "REQUEST_INVALID");
}

#[test]
fn an_agent_dismisses_the_line_that_it_names_although_no_check_has_run() {
    let (sandbox, id) = with_rule();
    shell(
        &sandbox,
        "add b src/b.rs; add c src/b.rs; echo 'd.expect();' >> src/b.rs",
    );
    let outcome = json!({
        "knowledge_id": id, "outcome": "false_positive", "result_observed": true, "event_key": "one",
        "at": "2026-01-01T00:00:00Z", "context": {"file_paths": ["src/b.rs"]}, "note": "src/b.rs:2 and src/b.rs:3 cannot fail.",
    });
    let mut mcp = sandbox.mcp();
    mcp.ok("record_outcome", outcome);
    assert_eq!(places(&sandbox, &[]), ["src/b.rs:1"]);
    let review = mcp.ok("check_change", json!({}));
    assert_says(
        text(&review["data"]),
        "1+b.unwrap();\n2+c.unwrap();  [dismissed]\n3+d.expect();  [dismissed]",
    );
}

#[test]
fn the_report_counts_what_became_of_findings_and_no_audit() {
    let (sandbox, id) = with_rule();
    replace_in(&sandbox.rule_path(&id), ";?$'", "'");
    sandbox.ok(&["reindex"]);
    shell(
        &sandbox,
        "git switch -qc work; for name in b c d e; do add $name src/$name.rs; done; save Work",
    );
    assert_eq!(
        places(&sandbox, &["--diff", "main", "--dismiss", "src/b.rs:1"]).len(),
        3
    );
    shell(
        &sandbox,
        "echo 'c?;' > src/c.rs; echo 'd.unwrap(); // repo-knowledge: ignore, a constant' > src/d.rs; save Mend",
    );
    let empty_tree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
    assert_eq!(
        places(&sandbox, &["--diff", empty_tree]),
        ["src/a.rs:2", "src/e.rs:1"]
    );
    for branch in ["work", "main"] {
        shell(&sandbox, &format!("git switch -q {branch}"));
        assert_eq!(
            sandbox.ok(&["report"])["findings"],
            json!({"mended": 1, "dismissed": 2, "left": 1})
        );
    }
}

#[test]
fn a_trigger_that_is_mostly_dismissed_waits_in_the_inbox_until_a_person_keeps_it() {
    let (sandbox, id) = with_rule();
    shell(
        &sandbox,
        "for name in b c d e; do add $name src/new.rs; done",
    );
    assert_eq!(
        places(
            &sandbox,
            &["--dismiss", "src/new.rs:1", "--dismiss", "src/new.rs:2"]
        )
        .len(),
        2
    );
    let checked = sandbox.ok(&["check", "--dismiss", "src/new.rs:3"]);
    assert_has(&checked, json!({"findings": [], "muted_rules": [id]}));
    assert_has(
        &sandbox.ok(&["ctl", "inbox"])["items"],
        json!([{"kind": "recheck"}]),
    );

    let mut console = sandbox.pty(&["review"]);
    console.wait_for("were dismissed");
    console.send("a");
    eventually("the triggers are tried again", || {
        places(&sandbox, &[]) == ["src/new.rs:4"]
    });
}
