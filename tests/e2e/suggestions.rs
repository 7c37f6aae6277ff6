//! What is suggested without a model, from comments as people and bots write them.

use crate::{console::answer, support::*};

const NORM: &str = "Our convention is that we always wrap database errors with the query name";
const OTHER_NORM: &str = "Our convention is that we always close sockets in the owning task";
const BADGE: &str = "<sub><sub>![P2 Badge](https://img.example/P2?style=flat)</sub></sub>";

fn trusting_bots() -> Sandbox {
    let sandbox = Sandbox::new();
    let reviewers = json!({"rabbit[bot]": "other", "Copilot": "other"});
    sandbox.configure(json!({"trust": {"aiReviewers": reviewers}}));
    sandbox
}

fn suggestions(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["ctl", "suggestions"])["suggestions"].take()
}

fn texts(sandbox: &Sandbox) -> Vec<String> {
    let suggestions = suggestions(sandbox);
    items(&suggestions)
        .iter()
        .map(|each| text(&each["text"]).to_owned())
        .collect()
}

/// The sentences suggested for these threads, best first. A comment is an author and a body.
fn suggested(threads: &[&[(&str, &str)]]) -> Vec<String> {
    let sandbox = trusting_bots();
    for (number, comments) in (1..).zip(threads) {
        sandbox.github().thread(number, "src/db.rs", comments);
    }
    sandbox.ok(&["sync"]);
    texts(&sandbox)
}

#[test]
fn a_badge_is_not_quoted_and_joins_no_findings() {
    let finding = |title| format!("**{BADGE}  {title}**\n\nIt is lost.\n\nHelpful? Vote 👍 / 👎.");
    let found = suggested(&[
        &[("rabbit[bot]", &finding(NORM))],
        &[("rabbit[bot]", &finding(OTHER_NORM))],
    ]);
    assert_eq!(found, [NORM, OTHER_NORM]);
}

#[test]
fn folded_text_and_code_are_not_the_reviewers_words() {
    let folded = format!("<details>\n\n<details>\n\n* a.rs\n\n</details>\n\n{NORM}.\n\n</details>");
    let code = format!("Output:\n\n~~~\n{NORM}\n~~~");
    let found = suggested(&[
        &[("ann", &folded)],
        &[("ann", &code)],
        &[("ann", OTHER_NORM)],
    ]);
    assert_eq!(found, [OTHER_NORM]);
}

#[test]
fn alerts_labels_mentions_and_macros_leave_the_sentence_whole() {
    let with_macros = "Instead of println! we always use tracing::info! in this crate.";
    let found = suggested(&[
        &[("ann", &format!("> [!IMPORTANT]\n> {NORM}"))],
        &[("ann", with_macros)],
        &[("ann", "**nit:** Never call `exit` from library code.")],
        &[("ann", "@author Never log tokens.")],
    ]);
    assert_eq!(
        found,
        [
            with_macros,
            NORM,
            "Never call `exit` from library code.",
            "Never log tokens."
        ]
    );
}

#[test]
fn a_refused_request_ranks_last_and_a_withdrawn_one_is_gone() {
    let found = suggested(&[
        &[
            ("rabbit[bot]", NORM),
            ("author", "False positive: the driver adds the name."),
        ],
        &[("rabbit[bot]", OTHER_NORM)],
        &[
            ("ann", "Our convention is that we always sort imports."),
            ("author", "I disagree, we dropped that last year."),
            ("ann", "My mistake, ignore me."),
        ],
    ]);
    assert_eq!(found, [OTHER_NORM, NORM]);
}

#[test]
fn copilot_is_trusted_by_the_name_that_github_shows() {
    assert_eq!(
        suggested(&[&[("copilot-pull-request-reviewer[bot]", NORM)]]),
        [NORM]
    );
}

#[test]
fn an_accepted_suggestion_keeps_its_reason_example_and_place() {
    let sandbox = Sandbox::new();
    let example = "```yaml\nuses: a/b@0123abc\n```";
    let body = format!("Always pin actions to a commit. Tags can move.\n{example}");
    sandbox
        .github()
        .thread(7, ".github/workflows/ci.yml", &[("ann", &body)]);
    sandbox.ok(&["sync"]);
    let detail = format!("Tags can move.\n\n{example}\n\nAsked for in review of #7.");
    assert_has(
        &suggestions(&sandbox)[0],
        json!({"detail": detail, "scope": [".github/workflows/**/*.{yaml,yml}"]}),
    );

    let mut console = sandbox.pty(&["review"]);
    answer(&mut console, "Inbox 1", "a");
    answer(&mut console, "Inbox 0", "q");
    console.finish();
    let mut mcp = sandbox.mcp();
    let served = mcp.ok(
        "get_rules",
        json!({"file_paths": [".github/workflows/release.yaml"]}),
    );
    let id = text(&served["rules"][0]["id"]);
    let file = std::fs::read_to_string(sandbox.rule_path(id)).unwrap();
    assert!(file.trim_end().ends_with(&detail), "{file}");
}

#[test]
fn dismissing_a_saved_reply_shows_what_else_its_threads_say() {
    let sandbox = Sandbox::new();
    let lessons = ["Never log tokens.", "Never round twice."];
    for (number, lesson) in (1..).zip(lessons) {
        let body = format!("Please follow the style guide of this project.\n\n{lesson}");
        sandbox
            .github()
            .thread(number, "src/a.rs", &[("ann", &body)]);
    }
    sandbox.ok(&["sync"]);
    let mut console = sandbox.pty(&["review"]);
    answer(&mut console, "Inbox 1", "r");
    answer(&mut console, "Dismissed", "q");
    console.finish();
    assert_eq!(texts(&sandbox), lessons);
}
