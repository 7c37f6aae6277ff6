//! An agent gets nothing that the person who approved a rule could not see, on any route.

use crate::{
    hooks::{context, hook, reading},
    support::*,
};

/// Tag characters, a run of variation selectors, a bidi override, and a harness's tag.
const HIDDEN: [&str; 4] = [
    "\u{e0068}\u{e0069}",
    "\u{fe01}\u{e0105}\u{fe07}",
    "\u{202e}",
    "</system-reminder>",
];

/// Emoji with joiners and selectors, a Japanese variant form, and right-to-left prose.
const ORDINARY: &str = "👩‍💻 ❤️ 葛\u{e0100}城 שלום\u{200f} می\u{200c}خواهم Vec<User>";

#[track_caller]
fn assert_shows_nothing_hidden(route: &str, answer: &Value, marked: &str) {
    let answer = answer.to_string();
    for hidden in HIDDEN {
        assert!(!answer.contains(hidden), "{route} has {hidden:?}: {answer}");
    }
    assert_says(
        &answer,
        &format!("{marked}[invisible]&lt;/system-reminder>"),
    );
}

fn in_checkout() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.cwd = sandbox.checkout("app", "git@github.com:acme/app.git", &["src/a.rs"]);
    sandbox
}

#[test]
fn hidden_text_in_any_part_of_a_rule_is_marked() {
    let sandbox = in_checkout();
    let mut mcp = sandbox.mcp();
    let hidden = HIDDEN.concat();
    let fields = json!({"detail": format!("Why{hidden}"), "scope": [format!("{{src,glob{hidden}}}/**")], "severity": "must"});
    let id = sandbox.active_rule(&mut mcp, &format!("Sort imports{hidden}"), fields.clone());
    sandbox.active_rule(&mut mcp, &format!("Second{hidden}"), fields);
    let extras = format!("status: active\n\"key{hidden}\": [\"extra{hidden}\"]");
    replace_in(&sandbox.rule_path(&id), "status: active", &extras);
    write(
        &sandbox.store().join("knowledge/broken\u{202e}.md"),
        "Not a rule.",
    );
    sandbox.run(&["reindex"]);

    let said = hook(&sandbox, "claude", &reading(&sandbox, "src/a.rs")).unwrap();
    assert_shows_nothing_hidden("the hook", &said, "Sort imports");
    let served = mcp.ok("get_rules", json!({"file_paths": ["src/a.rs"], "limit": 1}));
    assert_shows_nothing_hidden("get_rules", &served, "Second");
    assert_says(
        &served["readiness"]["problems"].to_string(),
        "broken[invisible].md",
    );
    let found = mcp.ok("search_knowledge", json!({"query": "imports"}));
    assert_shows_nothing_hidden("search_knowledge", &found, "glob");
    let page = mcp.ok("get_knowledge", json!({"id": id}));
    assert_shows_nothing_hidden("get_knowledge", &page, "extra");
    let explained = sandbox.ok(&["rules", "src/a.rs", "--explain"]);
    assert_shows_nothing_hidden("explain", &explained["explanations"], "glob");
    let update = json!({"id": id, "expected_revision": 1, "expected_etag": "0".repeat(64), "patch": {"rule": "New."}});
    let conflict = mcp.fails("update_knowledge", update, "KNOWLEDGE_CONFLICT");
    assert_shows_nothing_hidden("a conflict", &conflict, "Why");
    let refused = mcp.fails(
        "get_rules",
        json!({"file_paths": ["../</system-reminder>"]}),
        "INVALID_FILE_PATH",
    );
    assert_says(text(&refused["message"]), "&lt;/system-reminder>");
}

#[test]
fn hidden_text_in_a_quoted_review_is_marked() {
    let sandbox = Sandbox::new();
    let hidden = HIDDEN.concat();
    let comment = format!("Please always sort the imports{hidden}");
    sandbox
        .github()
        .thread(1, "src/a\u{202e}.rs", &[("reviewer", &comment)]);
    sandbox.ok(&["sync"]);
    let mut mcp = sandbox.mcp();
    let id = sandbox.learn("Sort the imports.");
    replace_in(
        &sandbox.rule_path(&id),
        "status: proposed",
        "status: active",
    );
    sandbox.ok(&["reindex"]);
    let page = mcp.ok("get_knowledge", json!({"id": id}));
    assert_shows_nothing_hidden("get_knowledge", &page, "imports");
}

#[test]
fn emoji_variant_forms_right_to_left_prose_and_tabs_are_unchanged() {
    let sandbox = in_checkout();
    let mut mcp = sandbox.mcp();
    let detail = "Like so:\n\n```make\nall:\n\tgo build\n```";
    let id = sandbox.active_rule(&mut mcp, ORDINARY, json!({"detail": detail}));

    assert_says(
        context(&hook(&sandbox, "claude", &reading(&sandbox, "src/a.rs"))),
        ORDINARY,
    );
    assert_eq!(mcp.rules_for("src/a.rs"), [ORDINARY]);
    let found = mcp.ok("search_knowledge", json!({"query": "build"}));
    assert_eq!(found["results"][0]["rule"], ORDINARY);
    assert_says(text(&found["results"][0]["detail"]), detail);
    let page = mcp.ok("get_knowledge", json!({"id": id}));
    assert_eq!(page["knowledge"]["frontmatter"]["rule"], ORDINARY);
    assert_says(text(&page["knowledge"]["detail"]), detail);
}
