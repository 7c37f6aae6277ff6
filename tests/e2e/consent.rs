//! Consent belongs to a repository: how it is given, and that nothing but a person brings it back.

use std::fs;

use crate::support::*;

const REQUEST: &str = "Wrap the salary error.";

fn with_a_review(sandbox: Sandbox) -> Sandbox {
    sandbox.github().thread(1, "src/a.rs", &[("ann", REQUEST)]);
    sandbox.github().pr(1)["updatedAt"] = json!(github::days_ago(1));
    sandbox
}

fn config(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&fs::read(sandbox.home.join("config.json")).unwrap()).unwrap()
}

fn setup(sandbox: &Sandbox, answers: &[(&str, &str)]) -> u32 {
    let mut pty = sandbox.pty(&["setup", REPO, "--json"]);
    for (question, keys) in answers {
        pty.wait_for(question);
        pty.send(keys);
    }
    pty.finish()
}

/// Why the provider gets nothing of `repo`, and whether the agent is refused too.
fn routes(sandbox: &Sandbox, repo: &str) -> (Value, bool) {
    let reason = sandbox.ok(&["distill", repo, "--dry-run"])["reason"].take();
    let step = sandbox.mcp().ok("distill_reviews", json!({"repo": repo}));
    (reason, step["state"] == "disabled")
}

#[test]
fn a_yes_in_setup_is_for_that_repository_alone() {
    let sandbox = with_a_review(Sandbox::bare());
    let yes = [
        ("model provider? [y/N]", "y\r"),
        ("Which provider", "codex\r"),
        ("Which model? [default]", "\r"),
        ("agent's model? [y/N]", "y\r"),
        ("1 comment", "\r"),
    ];
    assert_eq!(setup(&sandbox, &yes), 0);
    assert_has(
        &config(&sandbox)["llm"],
        json!({"mode": "openai", "model": null}),
    );
    assert_eq!(routes(&sandbox, REPO), (Value::Null, false));
    assert_eq!(
        routes(&sandbox, "acme/payroll"),
        (json!("cloud_transmission_disabled"), true)
    );
}

#[test]
fn setup_starts_at_no_under_a_global_consent_and_leaves_the_others_theirs() {
    let sandbox = with_a_review(Sandbox::new());
    sandbox.configure(json!({"defaultRepo": "acme/first", "llm": model::cloud("anthropic")}));
    let no = [
        ("model provider? [y/N]", "\r"),
        ("agent's model? [y/N]", "\r"),
        ("1 comment", "\r"),
    ];
    assert_eq!(setup(&sandbox, &no), 0);
    assert_eq!(
        routes(&sandbox, REPO),
        (json!("repository_policy_denied"), true)
    );
    assert_eq!(routes(&sandbox, "acme/first"), (Value::Null, false));
}

#[test]
fn a_setup_that_is_left_before_its_questions_has_consented_to_nothing() {
    let sandbox = with_a_review(Sandbox::new());
    sandbox.configure(json!({"defaultRepo": "acme/first", "llm": model::cloud("anthropic")}));
    let mut pty = sandbox.pty(&["setup", REPO]);
    pty.wait_for("last two years?");
    pty.send("\x03");
    pty.finish();
    assert_eq!(config(&sandbox)["repos"], json!([REPO]));
    assert_eq!(
        routes(&sandbox, REPO),
        (json!("repository_policy_denied"), true)
    );
}

#[test]
fn a_denied_repository_gives_an_agent_no_review_text_by_any_tool() {
    let sandbox = with_a_review(Sandbox::new());
    sandbox.ok(&["sync"]);
    let mut mcp = sandbox.mcp();
    let mut step = mcp.ok("distill_reviews", json!({}));
    while let Some(batch) = step.get("batch").filter(|batch| !batch.is_null()) {
        let answer = model::Batch::of(text(&batch["data"])).answer();
        let answer = answer
            .to_string()
            .replace("\"rule\":\"Wrap the salary", "\"rule\":\"Wrap each");
        step = mcp.ok(
            "distill_reviews",
            json!({"batch_id": batch["batch_id"], "answer": answer}),
        );
    }
    let id = text(&sandbox.ok(&["list"])["knowledge"][0]["id"]).to_owned();
    sandbox.confirm(&["approve", &id]);
    sandbox.ok(&["redistill", "--all"]);
    let mut tools_that_tell = || {
        let calls = [
            ("get_knowledge", json!({"id": id})),
            ("distill_reviews", json!({})),
            ("prepare_distillation", json!({})),
        ];
        let answers = calls.map(|(tool, arguments)| mcp.ok(tool, arguments).to_string());
        answers
            .iter()
            .filter(|answer| answer.contains("salary"))
            .count()
    };
    assert_eq!(tools_that_tell(), 3);
    sandbox.configure(json!({"repoPolicies": {"Acme/App": {"allowCloudTransmission": false}}}));
    assert_eq!(tools_that_tell(), 0);
}

#[test]
fn restore_brings_back_settings_and_no_consent_that_has_gone_since() {
    let global = json!({"llm": model::cloud("anthropic")});
    let own = json!({"llm": {"mode": "anthropic"}, "repoPolicies": {REPO: {"allowCloudTransmission": true}}});
    let denied = with(
        &global,
        json!({"repoPolicies": {REPO: {"allowCloudTransmission": false}}}),
    );
    let unfollowed = with(&global, json!({"defaultRepo": "acme/other"}));
    for (then, now) in [
        (&global, Some(json!({}))),
        (&global, Some(denied.clone())),
        (&global, Some(unfollowed)),
        (&own, Some(json!({"llm": {"mode": "anthropic"}}))),
        (&global, None),
        (&denied, Some(global.clone())),
    ] {
        let sandbox = with_a_review(Sandbox::new());
        sandbox.configure(with(then, json!({"trust": {"trustedLogins": ["ann"]}})));
        sandbox.ok(&["sync"]);
        sandbox.ok(&["backup", "copy"]);
        match &now {
            Some(changes) => sandbox.configure(changes.clone()),
            None => write(&sandbox.home.join("config.json"), "{"),
        }
        sandbox.ok(&["restore", "copy"]);
        assert_ne!(routes(&sandbox, REPO).0, Value::Null, "{then} {now:?}");
        assert_eq!(config(&sandbox)["trust"]["trustedLogins"], json!(["ann"]));
    }
}

#[test]
fn restore_keeps_the_present_limits_on_what_is_sent() {
    let sandbox = with_a_review(Sandbox::new());
    let llm = model::cloud("anthropic");
    sandbox.configure(json!({"llm": llm, "ingest": {"excludeAuthors": ["bob"]}}));
    sandbox.ok(&["sync"]);
    sandbox.ok(&["backup", "copy"]);
    let ingest = json!({"excludeAuthors": ["ann"], "includeOutdated": false});
    sandbox.configure(json!({"llm": with(&llm, json!({"dailyCallLimit": 0})), "ingest": ingest}));
    sandbox.ok(&["restore", "copy"]);
    let ingest = json!({"excludeAuthors": ["ann", "bob"], "includeOutdated": false});
    assert_has(
        &config(&sandbox),
        json!({"llm": {"dailyCallLimit": 0}, "ingest": ingest}),
    );
}

#[test]
fn restore_keeps_the_present_consent_and_the_record_of_what_was_sent() {
    let sandbox = with_a_review(Sandbox::new());
    model::claude(&sandbox, |_, _| None);
    sandbox.ok(&["sync"]);
    sandbox.mcp().ok("distill_reviews", json!({}));
    sandbox.ok(&["backup", "copy"]);
    sandbox.configure(json!({"llm": {"mode": "anthropic", "model": "m"}, "repoPolicies": {REPO: {"allowCloudTransmission": true}}}));
    sandbox.ok(&["distill"]);
    let sent = sandbox.ok(&["ctl", "transmissions"]);
    assert_eq!(items(&sent["transmissions"]).len(), 3);

    for _ in 0..2 {
        sandbox.ok(&["restore", "copy"]);
        assert_eq!(sandbox.ok(&["ctl", "transmissions"]), sent);
        assert_eq!(
            routes(&sandbox, "acme/other").0,
            "cloud_transmission_disabled"
        );
        assert_eq!(sandbox.ok(&["distill", "--dry-run"])["reason"], Value::Null);
    }
}

#[test]
fn forget_leaves_no_review_and_no_consent_but_keeps_a_refusal() {
    let sandbox = with_a_review(Sandbox::new());
    let policy = json!({"allowCloudTransmission": true, "allowDiffTransmission": false});
    sandbox.configure(json!({"repoPolicies": {REPO: policy}}));
    sandbox.ok(&["sync"]);
    sandbox.ok(&["backup", "copy"]);
    sandbox.ok(&["restore", "copy"]);
    let copies = || {
        let files = snapshot(&sandbox.home).into_values();
        files
            .filter(|bytes| String::from_utf8_lossy(bytes).contains(REQUEST))
            .count()
    };
    assert_eq!(copies(), 2);
    sandbox.confirm(&["forget", REPO]);
    assert_eq!(copies(), 0);
    assert_eq!(
        config(&sandbox)["repoPolicies"],
        json!({REPO: {"allowDiffTransmission": false}})
    );
}

#[test]
fn an_agents_ingest_counts_against_the_daily_limit_and_a_persons_does_not() {
    let sandbox = Sandbox::new();
    let calls = model::claude(&sandbox, |_, _| None);
    sandbox
        .configure(json!({"llm": with(&model::cloud("anthropic"), json!({"dailyCallLimit": 2}))}));
    let mut mcp = sandbox.mcp();
    for number in 1..=4 {
        sandbox
            .github()
            .thread(number, "src/a.rs", &[("ann", "Only here, rename it.")]);
        mcp.ok("ingest_pr", json!({"pr_number": number}));
    }
    assert_eq!(calls.lock().unwrap().len(), 2);
    assert_has(
        &sandbox.ok(&["ingest", "4"]),
        json!({"distilled": 1, "pending": 0}),
    );
}
