//! What a write-up makes of a convention: a rule, a revision, or nothing yet.

use super::*;

#[test]
fn a_write_up_is_held_to_its_threads() {
    let sandbox = Sandbox::new();
    for number in 3..6 {
        let mut github = sandbox.github();
        let other = github.thread(number, "src/c.rs", &[("reviewer", "Only here: rename it.")]);
        other["comments"][0]["diffHunk"] = json!("@@ -1 +1 @@\n+let value = 2;");
    }
    add_threads(
        &sandbox,
        &[
            (1, "src/a.rs", WRAP),
            (2, "tools/b.rs", WRAP),
            (6, "src/a.rs", SORT),
        ],
    );
    learn(&sandbox, |_, entry| {
        if entry["rule"] == WRAP {
            let triggers = [r"\.unwrap\(\)", "let value", "never_seen"];
            *entry = with(
                entry,
                json!({"triggers": triggers, "example": {"language": "rust", "code": "load(path)?"}}),
            );
        } else if entry["rule"] == SORT {
            entry["example"] = json!({"language": "rust", "code": "invented_helper()"});
        }
    });
    let inbox = inbox(&sandbox);
    assert_has(
        &frontmatter(&sandbox, &inbox[0]),
        json!({"triggers": [r"\.unwrap\(\)"], "scope": ["src/**/*.rs", "tools/**/*.rs"]}),
    );
    let body = |item: &Value| sandbox.ok(&["show", text(&item["id"])])["document"]["body"].take();
    assert_says(text(&body(&inbox[0])), "load(path)?");
    assert_eq!(body(&inbox[1]), "Reviewers ask for it.");
}

#[test]
fn twins_are_joined_and_what_was_dropped_stays_out_of_the_inbox() {
    const TWIN: &str = "Add context to errors.";
    const PLATITUDE: &str = "Remove unused code.";
    const DECLINED: &str = "Use tabs.";
    let sandbox = synced(&[
        (1, "src/a.rs", WRAP),
        (2, "src/a.rs", TWIN),
        (3, "src/a.rs", PLATITUDE),
        (4, "src/a.rs", DECLINED),
    ]);
    learn(&sandbox, |batch, entry| {
        let verdict = match entry["rule"].as_str() {
            Some(TWIN) => {
                let (number, _) = batch
                    .to_write_up
                    .iter()
                    .find(|(_, text)| text == WRAP)
                    .unwrap();
                json!({"verdict": "same", "same_as": number})
            }
            Some(PLATITUDE) => json!({"verdict": "platitude"}),
            Some(DECLINED) => json!({"verdict": "declined"}),
            _ => json!({}),
        };
        *entry = with(entry, verdict);
    });
    assert_has(
        &inbox(&sandbox),
        json!([{"text": WRAP, "pull_requests": 2}]),
    );

    // What was declined gets another write-up when it is asked again, and a platitude does not.
    add_threads(
        &sandbox,
        &[(5, "src/a.rs", PLATITUDE), (6, "src/a.rs", DECLINED)],
    );
    learn(&sandbox, |_, _| {});
    assert_eq!(column(&inbox(&sandbox), "text").len(), 2);
    assert!(column(&inbox(&sandbox), "text").contains(&DECLINED));
}

#[test]
fn what_was_asked_once_waits_outside_the_inbox_until_it_is_asked_again() {
    let sandbox = synced(&[(1, "src/a.rs", WRAP)]);
    let mut mcp = sandbox.mcp();
    for number in 0..20 {
        mcp.propose(&format!("Earlier rule {number}."), json!({}));
    }
    let general = |_: &Batch, entry: &mut Value| entry["particular"] = json!(false);
    assert_eq!(learn(&sandbox, general), 1);
    assert!(!column(&inbox(&sandbox), "text").contains(&WRAP));

    add_threads(&sandbox, &[(2, "src/b.rs", WRAP)]);
    assert_eq!(learn(&sandbox, general), 2);
    assert_has(
        &inbox(&sandbox)[0],
        json!({"text": WRAP, "pull_requests": 2}),
    );
}

#[test]
fn a_reversal_is_shown_beside_the_rule_that_it_reverses() {
    const REVERSAL: &str = "Leave imports unsorted.";
    let sandbox = synced(&[(1, "src/a.rs", SORT)]);
    learn(&sandbox, |_, _| {});
    add_threads(&sandbox, &[(2, "src/a.rs", REVERSAL)]);
    learn(&sandbox, |_, entry| entry["reverses"] = json!(1));

    let rules = sandbox.ok(&["list"])["knowledge"].take();
    for (own, other) in [(&rules[0], &rules[1]), (&rules[1], &rules[0])] {
        let request = json!({"target": {"repo": REPO}, "input": {"key": {"rule": own["id"]}, "with_advice": true}});
        let item = http(&sandbox.socket(), "POST /v1/ctl/item", &request.to_string());
        assert_has(
            &item["relatives"],
            json!([{"id": other["id"], "contradicts": true}]),
        );
    }
}

#[test]
fn better_wording_for_an_accepted_suggestion_arrives_once_as_a_revision() {
    const QUOTE: &str = "Our convention is that we always wrap errors.";
    let sandbox = synced(&[(1, "src/a.rs", QUOTE)]);
    let mut console = sandbox.pty(&["review"]);
    console.wait_for("wrap errors");
    console.send("a");
    eventually("the approval", || {
        !items(&sandbox.ok(&["list"])["knowledge"]).is_empty()
    });

    learn(&sandbox, |batch, entry| {
        if let Some((number, _)) = batch.to_write_up.first() {
            *entry = model::rule(*number, WRAP);
        }
    });
    assert_has(
        &inbox(&sandbox),
        json!([{"kind": "revision", "text": WRAP}]),
    );
    assert_eq!(sandbox.mcp().rules_for("src/a.rs"), [QUOTE]);

    add_threads(&sandbox, &[(2, "src/a.rs", QUOTE)]);
    assert_eq!(learn(&sandbox, |_, _| {}), 1);
    assert_has(
        &inbox(&sandbox),
        json!([{"kind": "revision", "pull_requests": 2}]),
    );
}
