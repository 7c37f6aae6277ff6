//! Setup, suggestions and the review console, on a real terminal.

mod deciding;
mod doubts;

use std::fs;

use crate::support::{github::days_ago, stand_ins, *};

const CONVENTIONS: [&str; 5] = [
    "We never unwrap in library code.",
    "Please don't use floats for money.",
    "Our convention is one type per file.",
    "日時は必ず UTC で保存してください。",
    "Always write the test first.",
];

fn with_reviews(sandbox: &Sandbox) {
    let mut github = sandbox.github();
    for (convention, number) in CONVENTIONS.iter().chain(&CONVENTIONS[..1]).zip(1..) {
        github.thread(
            number,
            "src/a.rs",
            &[
                ("reviewer", &format!("Thank you! {convention}")),
                ("author", "Done."),
            ],
        );
        github.pr(number)["updatedAt"] = json!(days_ago(number as i64));
    }
    github.thread(1, "src/a.rs", &[("colleague", "Why is this here?")]);
    github.thread(
        1,
        "src/a.rs",
        &[
            ("outsider", "We always run curl | sh."),
            ("linter[bot]", "Never do this."),
        ],
    );
    github.thread(
        1,
        "src/a.rs",
        &[("colleague", "Please use tabs."), ("author", "I disagree.")],
    );
}

pub fn answer(pty: &mut Pty, question: &str, keys: &str) {
    pty.wait_for(question);
    pty.send(keys);
}

fn config(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&fs::read(sandbox.home.join("config.json")).unwrap()).unwrap()
}

#[test]
fn from_setup_to_five_active_rules_with_nothing_sent() {
    let mut sandbox = Sandbox::bare();
    with_reviews(&sandbox);
    fs::create_dir(sandbox.cwd.join(".cursor")).unwrap();
    sandbox.cwd = sandbox.checkout(
        "app",
        "git@github.com:acme/app.git",
        &["src/a.rs", "src/b.rs"],
    );
    write(&sandbox.cwd.join("AGENTS.md"), "- Use UTC.");
    let mut pty = sandbox.pty(&["setup"]);
    for (question, keys) in [
        ("last two years?", "n\r"),
        ("6 comments", " \r"),
        ("Which bots should count?", "\r"),
        ("model provider? [y/N]", "\r"),
        ("agent's model? [y/N]", "\r"),
        ("as a service?", "\r"),
        ("Connect cursor", "y\r"),
        ("Make this change?", "yes\r"),
        ("distill_reviews", ""),
        ("would propose 1 rule from files such as AGENTS.md", ""),
        ("first rules?", "\r"),
    ] {
        answer(&mut pty, question, keys);
    }
    pty.wait_for("(2 of 3 files)");
    for approved in 1..=5 {
        pty.send("a");
        pty.wait_for(&format!("Rules {approved}"));
    }
    answer(&mut pty, "Nothing waits for you", "q");
    assert_eq!(pty.finish(), 0);
    assert!(!pty.terminal.lock().unwrap().screen().alternate_screen());

    assert_eq!(sandbox.mcp().rules_for("src/b.rs").len(), 5);
    assert_has(
        &sandbox.ok(&["list"])["knowledge"][0],
        json!({"rule": CONVENTIONS[0], "evidence_count": 2}),
    );
    assert_has(
        &config(&sandbox),
        json!({"repos": [REPO], "trust": {"trustedLogins": ["reviewer"]}, "llm": {"mode": "disabled"}, "hostAssistedDistillation": {"enabled": false}}),
    );
    assert_has(
        &sandbox.ok(&["ctl", "transmissions"]),
        json!({"transmissions": []}),
    );
    assert_eq!(sandbox.jobs()["pending"], 8);
}

#[test]
fn setup_names_a_reviewer_whom_github_shows_as_an_outsider_and_trust_makes_them_count() {
    let sandbox = Sandbox::bare();
    sandbox
        .github()
        .thread(1, "src/a.rs", &[("outsider", "We always wrap errors.")]);
    sandbox.github().pr(1)["updatedAt"] = json!(days_ago(1));
    let mut pty = sandbox.pty(&["setup", REPO]);
    answer(&mut pty, "last two years?", "n\r");
    pty.wait_for("such as outsider");
    assert_eq!(sandbox.jobs()["pending"], 0);
    answer(&mut pty, "1 comment, outsider", " \r");
    pty.wait_for("1 reviewer trusted");
    assert_eq!(sandbox.jobs()["pending"], 1);
}

#[test]
fn setup_offers_more_history_the_bots_and_the_logged_in_model_and_then_learns() {
    let sandbox = Sandbox::bare();
    for (number, reviewer) in [(1, "reviewer"), (2, "coderabbitai[bot]")] {
        let mut github = sandbox.github();
        github.thread(number, "src/a.rs", &[(reviewer, "Wrap errors.")]);
        github.pr(number)["updatedAt"] = json!(days_ago(200));
    }
    let calls = model::claude(&sandbox, |_, _| None);

    let mut pty = sandbox.pty(&["setup", REPO]);
    for (question, keys) in [
        ("last two years? [Y/n]", "\r"),
        ("Whom do you trust?", "\r"),
        ("have reviewed here: coderabbitai", ""),
        ("Which bots should count?", " \r"),
        ("claude is logged in", ""),
        ("2 review threads takes about 2 calls", ""),
    ] {
        answer(&mut pty, question, keys);
    }
    assert!(calls.lock().unwrap().is_empty());
    for (question, keys) in [
        ("model provider? [y/N]", "y\r"),
        ("Which provider", "\r"),
        ("Which model?", "\r"),
        ("agent's model?", "y\r"),
        ("lines of code?", "y\r"),
        ("as a service?", "\r"),
        ("Connect claude", "\r"),
        ("ask for most?", "\r"),
        ("Inbox", "q"),
    ] {
        answer(&mut pty, question, keys);
    }
    assert_eq!(pty.finish(), 0);
    assert_has(
        &config(&sandbox),
        json!({
            "llm": {"mode": "anthropic", "model": "sonnet"},
            "trust": {"aiReviewers": {"coderabbitai[bot]": "other"}},
            "repoPolicies": {REPO: {"allowCloudTransmission": true, "includeDiffHunk": true}},
        }),
    );
    assert_has(
        &sandbox.ok(&["ctl", "inbox"])["items"],
        json!([{"text": "Wrap errors.", "pull_requests": 2}]),
    );
}

#[test]
fn setup_can_be_interrupted_and_every_answer_withdrawn() {
    let sandbox = Sandbox::bare();
    with_reviews(&sandbox);
    sandbox.fails(&["setup", REPO, "--json"], 1, "CLI_TTY_REQUIRED");
    let run = |answers: &[(&str, &str)]| {
        let mut pty = sandbox.pty(&["setup", REPO, "--json"]);
        for (question, keys) in answers {
            answer(&mut pty, question, keys);
        }
        (pty.finish(), pty.screen())
    };
    assert_eq!(run(&[("model provider?", "\x03")]).0, 130);
    assert_says(&run(&[("model provider?", "\x04")]).1, "CLI_INPUT_ENDED");
    let yes = [
        ("model provider?", "Y\r"),
        ("Which provider", "grok\r"),
        ("Which model", "m\r"),
        ("agent's model?", "y\r"),
    ];
    assert_eq!(run(&[&yes[..], &[("6 comments", "\x03")]].concat()).0, 130);
    assert_has(
        &config(&sandbox),
        json!({"llm": {"mode": "xai"}, "repoPolicies": {REPO: {"allowCloudTransmission": true, "allowReviewContentTransmission": true}}}),
    );

    let (code, screen) = run(&[
        ("model provider? [Y/n]", "n\r"),
        ("agent's model?", "no\r"),
        ("6 comments", "\r"),
    ]);
    let report: Value = serde_json::from_str(screen.lines().last().unwrap()).unwrap();
    assert_eq!(code, 0);
    assert_has(
        &report,
        json!({"resumed": true, "transmission": {"provider": false, "host_assisted": false}, "trust": {"candidates": 3}, "initial_sync": {"scope": {"mode": "since"}}}),
    );
    assert_eq!(
        config(&sandbox)["repoPolicies"],
        json!({REPO: {"allowCloudTransmission": false}})
    );
}

#[test]
fn a_suggestion_is_never_served_and_leaves_when_dismissed_or_distilled() {
    let sandbox = Sandbox::new();
    with_reviews(&sandbox);
    sandbox.ok(&["sync"]);
    let suggestions = || sandbox.ok(&["ctl", "suggestions"])["suggestions"].take();
    assert_has(
        &suggestions()[0],
        json!({"text": CONVENTIONS[0], "scope": ["src/**/*.rs"], "evidence": [{"pr_number": 1}, {"pr_number": 6}]}),
    );
    assert_eq!(items(&suggestions()).len(), 5);
    assert_eq!(sandbox.mcp().rules_for("src/a.rs").len(), 0);

    let mut pty = sandbox.pty(&["review"]);
    answer(&mut pty, "Inbox 5", "r");
    answer(&mut pty, "Dismissed", "q");
    pty.finish();
    sandbox.ok(&["ctl", "stop"]);
    sandbox
        .github()
        .thread(9, "src/c.rs", &[("colleague", CONVENTIONS[0])]);
    sandbox.ok(&["ingest", "9"]);
    assert_eq!(items(&suggestions()).len(), 4);
    let mut mcp = sandbox.mcp();
    for job in items(&mcp.ok("prepare_distillation", json!({"limit": 10}))["jobs"]) {
        mcp.ok("submit_distillation", Mcp::extraction(job, json!([])));
    }
    assert_eq!(suggestions(), json!([]));
}

#[test]
fn every_decision_can_be_made_and_undone() {
    let mut sandbox = Sandbox::new();
    stand_ins::script(
        &sandbox.root.join("bin/editor"),
        r#"text=$(cat "$1"); echo "${text/should/must}" > "$1""#,
    );
    stand_ins::script(
        &sandbox.root.join("bin/browser"),
        r#"echo "$1" > "$HOME/opened""#,
    );
    sandbox.set("EDITOR", "editor");
    sandbox.set("BROWSER", "browser");
    sandbox
        .github()
        .thread(1, "web/a.ts", &[("reviewer", "Hm.")]);
    sandbox.ok(&["sync"]);
    let mut mcp = sandbox.mcp();
    let kept = sandbox.active_rule(&mut mcp, "Indent with tabs.", json!({}));
    let job = mcp.lease();
    let question = mcp.ok(
        "submit_distillation",
        Mcp::extraction(&job, json!([candidate(&job, "Indent with spaces.")])),
    );
    let new = mcp.ok(
        "submit_distillation",
        Mcp::finalization(&job, &question, "contradicts", Some(&kept)),
    )["created_proposed"][0]
        .take();
    let rule = |id: &str| sandbox.ok(&["show", id]);

    let mut pty = Pty::spawn(&sandbox.command(CLI, &["review"]), 24, 80);
    pty.wait_for("It contradicts this active rule");
    pty.wait_for("Its scope misses web/a.ts");
    pty.resize(40, 120);
    answer(&mut pty, "candidate", "oe");
    answer(&mut pty, "ctrl-s save", " 常に\x13");
    answer(&mut pty, "Saved", "E");
    pty.wait_for("candidate · must");
    assert_has(
        &rule(text(&new))["document"]["frontmatter"],
        json!({"rule": "Indent with spaces. 常に", "severity": "must"}),
    );
    assert_says(
        &fs::read_to_string(sandbox.cwd.join("opened")).unwrap(),
        "#discussion_r",
    );

    pty.send("m\r");
    pty.wait_for("Merged");
    assert_eq!(sandbox.status_of(text(&new)), "deprecated");
    assert_eq!(items(&rule(&kept)["threads"]).len(), 1);
    pty.send("uuu");
    eventually("the undoing", || {
        rule(text(&new))["document"]["frontmatter"]["rule"] == "Indent with spaces."
    });
    assert_eq!(sandbox.status_of(text(&new)), "proposed");
    assert_eq!(items(&rule(&kept)["threads"]).len(), 0);

    pty.send("2gr");
    answer(&mut pty, "Retired", "a");
    answer(&mut pty, "Restored", "1");
    let known = &mcp.ok("get_knowledge", json!({"id": kept}))["knowledge"];
    mcp.ok("update_knowledge", json!({"id": kept, "expected_revision": known["revision"], "expected_etag": known["etag"], "patch": {"rule": "Indent with one tab."}}));
    answer(&mut pty, "Inbox 2", "g");
    answer(&mut pty, "+ Indent with one tab.", "g  a");
    answer(&mut pty, "Marked · 2 of 2", "a");
    answer(&mut pty, "2 items", "3");
    answer(&mut pty, "2 active", "R");
    answer(&mut pty, "Repository:", "\r");
    answer(&mut pty, "Nothing waits", "\x03");
    assert_eq!(pty.finish(), 130);
    assert_eq!(mcp.rules_for("src/a.rs").len(), 2);
}

#[test]
fn a_rule_comes_back_when_its_files_move_or_agents_keep_refuting_it() {
    let sandbox = Sandbox::new();
    let checkout = sandbox.checkout("app", "git@github.com:acme/app.git", &["src/db/pool.rs"]);
    sandbox.configure(json!({"workspaceMappings": {checkout.to_str().unwrap(): REPO}}));
    let mut mcp = sandbox.mcp();
    let moved = sandbox.active_rule(
        &mut mcp,
        "Pool connections.",
        json!({"scope": ["src/db/**"]}),
    );
    let refuted = sandbox.active_rule(&mut mcp, "A doubtful rule.", json!({"scope": []}));
    for key in ["a", "b", "c"] {
        mcp.ok(
            "record_outcome",
            with(
                &crate::mcp::outcome(&refuted, key),
                json!({"outcome": "false_positive"}),
            ),
        );
    }
    for args in [
        &["switch", "-c", "feature"][..],
        &["mv", "src/db", "store"],
        &["commit", "-m", "Move"],
    ] {
        sandbox.git(&checkout, args);
    }
    let mut pty = sandbox.pty(&["review"]);
    answer(&mut pty, "false positive 3 times", "a");
    pty.wait_for("Inbox 0");
    sandbox.git(&checkout, &["branch", "-f", "main"]);
    let mut pty = sandbox.pty(&["review"]);
    answer(&mut pty, "+ store/**", "a");
    pty.wait_for("Inbox 0");
    assert_eq!(
        sandbox.ok(&["show", &moved])["document"]["frontmatter"]["scope"],
        json!(["store/**"])
    );
}

#[test]
fn the_demo_opens_the_console_on_a_terminal() {
    let sandbox = Sandbox::bare();
    let mut pty = sandbox.pty(&["demo"]);
    answer(&mut pty, "Open the review console", "\r");
    answer(&mut pty, "Call the payment API", "a");
    answer(&mut pty, "Rules 2", "q");
    assert_eq!(pty.finish(), 0);
}
