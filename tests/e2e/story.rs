//! The main job, from review threads to a rule that an agent is served.

use crate::support::*;

const RULE: &str = "Return errors with context instead of unwrapping.";

/// Starts from a synced `sandbox`; `unplug` takes GitHub away.
pub fn from_thread_to_served_rule(sandbox: &Sandbox, unplug: impl FnOnce()) {
    let mut mcp = sandbox.mcp();
    assert_eq!(
        mcp.ok("get_rules", json!({}))["readiness"]["state"],
        "learning"
    );
    let id = sandbox.learn(RULE);
    assert_eq!(mcp.rules_for("src/lib.rs"), [""; 0]);
    mcp.fails("get_knowledge", json!({"id": id}), "KNOWLEDGE_NOT_FOUND");

    sandbox.fails(&["approve", &id], 1, "CLI_TTY_REQUIRED");
    assert_eq!(sandbox.status_of(&id), "proposed");
    assert_says(&sandbox.confirm(&["approve", &id]), "is active");

    unplug();
    sandbox.ok(&["ctl", "stop"]);
    assert_eq!(mcp.rules_for("src/lib.rs"), [RULE]);
    assert_eq!(mcp.rules_for("notes.txt"), [""; 0]);
    let evidence = &mcp.ok("get_knowledge", json!({"id": id}))["evidence"][0];
    assert_says(text(&evidence["url"]), "#discussion_r");
    assert_eq!(evidence["comments"][0]["id"], evidence["comment_ids"][0]);

    let log = std::fs::read_to_string(sandbox.home.join("logs/daemon.log")).unwrap();
    assert_says(&log, "synced");
    assert!(
        !log.contains(text(&evidence["comments"][0]["body"])),
        "{log}"
    );
}

#[test]
fn a_review_comment_becomes_a_served_rule() {
    let sandbox = Sandbox::new();
    sandbox.github().thread(
        1,
        "src/load.rs",
        &[
            ("reviewer", "Please don't unwrap here."),
            ("author", "Done."),
        ],
    );
    assert_has(
        &sandbox.ok(&["sync"]),
        json!({"discovered": 1, "ingested": 1, "jobs_created": 1, "failed": 0}),
    );
    from_thread_to_served_rule(&sandbox, || {
        std::fs::remove_file(sandbox.root.join("bin/gh")).unwrap()
    });
}

#[test]
fn the_demo_needs_no_gh_and_leaves_nothing() {
    let mut sandbox = Sandbox::bare();
    std::fs::remove_file(sandbox.root.join("bin/gh")).unwrap();
    sandbox.set("TMPDIR", sandbox.cwd.clone());
    let ran = sandbox.run(&["demo"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    for phrase in [
        "#12 src/orders/invoice.rs",
        "#31 src/cart/discount.rs",
        "#58 src/reports/daily.rs",
        "- [must] Keep money in `Cents`, never in a float.",
        "Floats caused rounding errors",
        "src/orders/refund.rs:3: pub amount: f64,",
    ] {
        assert_says(&ran.stdout, phrase);
    }
    // The command, the question about the console and the next prompt take a line each.
    assert!(ran.stdout.lines().count() <= 24 - 3, "{}", ran.stdout);
    assert!(ran.stdout.lines().all(|line| line.chars().count() <= 80));
    assert!(snapshot(&sandbox.cwd).is_empty());
    assert!(!sandbox.home.exists());
}

#[test]
fn a_program_can_embed_the_typed_client() {
    let sandbox = Sandbox::new();
    sandbox.active_rule(&mut sandbox.mcp(), RULE, json!({}));
    let client = repo_knowledge::Client::new(repo_knowledge::Home::at(&sandbox.home).unwrap());
    let mut question = repo_knowledge::GetRules::default();
    question.file_paths.push("src/a.rs".parse().unwrap());
    let target = repo_knowledge::Target::named(REPO.parse().unwrap());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    assert_eq!(
        runtime
            .block_on(client.call(&target, question))
            .unwrap()
            .rules[0]
            .rule,
        RULE
    );
}
