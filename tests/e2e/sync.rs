//! Reading GitHub: what is stored, what gets a job, and what happens when it goes wrong.

use crate::support::{
    github::{days_ago, http},
    stand_ins::Exit,
    *,
};

#[test]
fn every_nested_page_is_followed_and_nothing_is_read_twice() {
    let mut sandbox = Sandbox::new();
    sandbox.set("CLICOLOR_FORCE", "1");
    sandbox.set("GH_FORCE_TTY", "1");
    for index in 0..130 {
        sandbox
            .github()
            .thread(1, "a.rs", &[("reviewer", "Rename this.")]);
        sandbox.github().review(
            2,
            "reviewer",
            if index == 129 {
                "Split this change."
            } else {
                ""
            },
        );
        sandbox.github().pr(10 + index);
    }
    sandbox
        .github()
        .thread(3, "a.rs", &[("reviewer", "Again."); 130]);
    let cursor = json!({"last_pr_number": 139, "repo_id": "R_1", "version": 1});
    assert_has(
        &sandbox.ok(&["sync"]),
        json!({"discovered": 133, "ingested": 3, "unchanged": 130, "jobs_created": 132, "next_cursor": cursor}),
    );
    assert_eq!(
        items(&sandbox.rows("SELECT doc FROM threads WHERE pr_number = 3")[0]["comments"]).len(),
        130
    );
    let requests = std::mem::take(&mut sandbox.github().requests);
    assert!(requests.len() <= 13, "{}", requests.len());
    assert!(
        !requests[0].env.contains_key("CLICOLOR_FORCE")
            && !requests[0].env.contains_key("GH_FORCE_TTY")
    );

    assert_has(
        &sandbox.ok(&["ctl", "sync"]),
        json!({"discovered": 0, "next_cursor": cursor}),
    );
    assert_eq!(sandbox.github().requests.len(), 2);
}

#[test]
fn only_what_the_team_said_gets_a_job() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"trust": {"aiReviewers": {"greptile-apps[bot]": "greptile"}}, "ingest": {"excludeAuthors": ["Noisy"], "includeOutdated": false}}));
    {
        let mut github = sandbox.github();
        for author in [
            "greptile-apps[bot]",
            "linter[bot]",
            "ghost",
            "outsider",
            "noisy",
        ] {
            github.thread(1, "a.rs", &[(author, "Check the bounds.")]);
        }
        github.thread(1, "a.rs", &[("reviewer", "👍")]);
        github.thread(1, "a.rs", &[("reviewer", "Old.")])["isOutdated"] = json!(true);
        github.thread(1, "a.rs", &[("reviewer", "Spam.")])["comments"][0]["isMinimized"] =
            json!(true);
        github.thread(1, "a.rs", &[("reviewer", "A draft.")])["comments"][0]["state"] =
            json!("PENDING");
        github.review(1, "reviewer", "A draft.")["state"] = json!("PENDING");
    }
    let first = sandbox.ok(&["ingest", "https://github.com/acme/app/pull/1"]);
    assert_has(
        &first,
        json!({"new_threads": 8, "jobs_created": 1, "warnings": [{"code": "UNKNOWN_BOT_RAW_ONLY", "login": "linter"}]}),
    );
    assert_has(
        &sandbox.ok(&["ingest", REPO, "1"]),
        json!({"unchanged": 8, "jobs_created": 0, "snapshot_id": first["snapshot_id"]}),
    );
    assert_has(
        &sandbox.ok(&["redistill", "--all"]),
        json!({"created_jobs": 0}),
    );
    assert_has(
        &sandbox.mcp().lease()["comments"],
        json!([{"actor": {"provider": "greptile", "trust": "trusted"}}]),
    );

    sandbox.configure(json!({"trust": {"aiReviewers": {"linter": "other"}}}));
    assert_has(
        &sandbox.ok(&["redistill", "--author", "linter[bot]"]),
        json!({"created_jobs": 1, "reclassified_comments": 1}),
    );
}

#[test]
fn since_bounds_the_history_and_may_not_skip_ahead() {
    let sandbox = Sandbox::new();
    for (number, days) in [(1, 12), (2, 8)] {
        sandbox.github().pr(number)["updatedAt"] = json!(days_ago(days));
    }
    assert_has(
        &sandbox.ok(&["sync", "--since", &days_ago(10)[..10]]),
        json!({"discovered": 1}),
    );
    assert_has(&sandbox.ok(&["sync"]), json!({"discovered": 0}));
    sandbox.fails(
        &["sync", "--since", &days_ago(1)],
        1,
        "SYNC_SINCE_BEYOND_CHECKPOINT",
    );
    assert_has(
        &sandbox.ok(&["sync", "--since", "2020-01-01"]),
        json!({"discovered": 2, "next_cursor": {"last_pr_number": 2}}),
    );
}

#[test]
fn late_arrivals_and_unannounced_changes_are_found() {
    let sandbox = Sandbox::new();
    sandbox.github().pr(1)["updatedAt"] = json!(days_ago(1));
    sandbox.github().thread(2, "a.rs", &[("reviewer", "Why?")])["isResolved"] = json!(false);
    sandbox.github().pr(2)["state"] = json!("OPEN");
    sandbox.ok(&["sync"]);
    sandbox.github().thread(3, "a.rs", &[("reviewer", "Late.")]);
    sandbox.github().pr(3)["updatedAt"] = json!(days_ago(6));
    sandbox.github().pr(2)["threads"][0]["isResolved"] = json!(true);
    assert_has(
        &sandbox.ok(&["sync"]),
        json!({"ingested": 2, "jobs_created": 1, "next_cursor": {"last_pr_number": 1}}),
    );
    assert_eq!(
        sandbox.rows("SELECT doc FROM threads WHERE pr_number = 2")[0]["is_resolved"],
        true
    );
}

#[test]
fn a_failing_pull_request_holds_up_no_other_and_is_retried_until_stored() {
    let sandbox = Sandbox::new();
    (1..=5).for_each(|number| {
        _ = sandbox
            .github()
            .thread(number, "a.rs", &[("reviewer", "Fix it.")])
    });
    sandbox.github().broken = Some(2);
    let ran = sandbox.run(&["sync"]);
    assert_eq!(ran.code, 1);
    assert!(ran.stderr.starts_with("SYNC_PARTIAL_FAILURE"), "{ran:?}");
    assert_has(
        &ran.json(),
        json!({"discovered": 5, "ingested": 4, "failed": 1, "failures": [{"pr_number": 2}]}),
    );
    let mut mcp = sandbox.mcp();
    assert_has(&mcp.ok("sync_repo", json!({})), json!({"failed": 1}));
    assert_says(
        text(&mcp.ok("get_rules", json!({}))["readiness"]["sync_error"]),
        "#2",
    );
    assert_has(
        &sandbox.ok(&["ctl", "status"])["repos"],
        json!([{"last_error": {"code": "SYNC_PARTIAL_FAILURE"}, "last_sync": null}]),
    );

    sandbox.github().broken = None;
    assert_has(
        &sandbox.ok(&["sync"]),
        json!({"discovered": 1, "ingested": 1}),
    );
    assert_eq!(
        mcp.ok("get_rules", json!({}))["readiness"].get("sync_error"),
        None
    );
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_have_their_own_remedy() {
    let sandbox = Sandbox::new();
    sandbox
        .github()
        .thread(1, "a.rs", &[("reviewer", "Fix it.")]);
    for (fault, code, remedy) in [
        (
            Exit::failure(4, "please run: gh auth login"),
            "GH_NOT_LOGGED_IN",
            "gh auth login",
        ),
        (
            Exit::failure(1, "x509: certificate signed by unknown authority"),
            "GITHUB_UNREACHABLE",
            "network",
        ),
        (
            http(403, "", r#"{"message": "SAML"}"#),
            "GITHUB_ACCESS_DENIED",
            "single sign-on",
        ),
        (
            Exit::ok("Welcome to the proxy"),
            "GITHUB_RESPONSE_INVALID",
            "gh api user",
        ),
    ] {
        sandbox.github().faults.push_back(fault);
        assert_says(&sandbox.fails(&["sync"], 1, code), remedy);
    }
    sandbox.fails(&["sync", "acme/secret"], 1, "REPOSITORY_NOT_FOUND");
    let passing = [
        http(503, "", "<html>"),
        http(200, "", r#"{"data": {"repo"#),
        http(403, "Retry-After: 0\r\n", "{}"),
        Exit::failure(1, "net/http: TLS handshake timeout"),
        http(504, "", ""),
    ];
    sandbox.github().faults.extend(passing);
    assert_has(&sandbox.ok(&["sync"]), json!({"ingested": 1}));
    std::fs::remove_file(sandbox.root.join("bin/gh")).unwrap();
    sandbox.fails(&["sync"], 1, "GH_NOT_FOUND");
}

#[test]
fn the_page_size_that_worked_is_kept_for_the_next_sync() {
    let sandbox = Sandbox::new();
    sandbox.github().thread(1, "a.rs", &[("reviewer", "Fix.")]);
    sandbox.ok(&["sync"]);
    sandbox.github().faults.push_back(http(502, "", "<html>"));
    sandbox.ok(&["sync"]);
    sandbox.github().requests.clear();
    sandbox.ok(&["sync"]);
    assert_says(&sandbox.github().requests[0].stdin, r#""size":50"#);
}

#[test]
fn an_older_schema_loses_only_the_fields_that_can_be_spared() {
    let sandbox = Sandbox::new();
    sandbox.github().thread(1, "a.rs", &[("reviewer", "Fix.")]);
    sandbox.github().unknown_field = Some(("PullRequestReview", "isMinimized"));
    assert_has(&sandbox.ok(&["sync"]), json!({"ingested": 1}));
    assert_says(
        &sandbox.github().requests.last().unwrap().stdin,
        "PullRequestReviewComment { isMinimized }",
    );

    sandbox.github().unknown_field = Some(("PullRequest", "reviewThreads"));
    let refused = sandbox.fails(&["ingest", "1"], 1, "GITHUB_GRAPHQL_ERROR");
    assert_says(&refused, "does not know `PullRequest.reviewThreads`");
}

#[test]
fn a_lost_login_names_the_token_and_holds_up_no_later_sync() {
    let mut sandbox = Sandbox::new();
    sandbox.set("GH_TOKEN", "expired");
    let spent = "X-Ratelimit-Limit: 60\r\nX-Ratelimit-Remaining: 0\r\n\
                 X-Ratelimit-Reset: 99999999999\r\n";
    let anonymous = json!({"message": "API rate limit exceeded for 192.0.2.7."});
    let refusal = http(403, spent, anonymous);
    sandbox.github().faults.push_back(refusal);
    assert_says(&sandbox.fails(&["sync"], 1, "GH_NOT_LOGGED_IN"), "GH_TOKEN");
    sandbox.ok(&["sync"]);
}

#[test]
fn a_long_rate_limit_is_kept_across_restarts_and_the_sync_is_deferred() {
    let sandbox = Sandbox::new();
    sandbox
        .github()
        .faults
        .push_back(http(403, "Retry-After: 3600\r\n", "{}"));
    assert_says(
        &sandbox.fails(&["sync"], 1, "GITHUB_RATE_LIMITED"),
        "until 20",
    );
    sandbox.ok(&["ctl", "stop"]);
    sandbox.fails(&["ingest", "1"], 1, "GITHUB_RATE_LIMITED");
    assert_eq!(sandbox.github().requests.len(), 1);
    assert!(text(&sandbox.ok(&["ctl", "status"])["repos"][0]["next_sync"]) > days_ago(0).as_str());
}

#[test]
fn a_second_caller_joins_the_running_sync() {
    let sandbox = Sandbox::new();
    sandbox
        .github()
        .thread(1, "a.rs", &[("reviewer", "Fix it.")]);
    let held = sandbox.github();
    for _ in 0..2 {
        assert_has(
            &sandbox.ok(&["ctl", "sync", "--no-wait"]),
            json!({"in_progress": true}),
        );
    }
    assert_eq!(
        sandbox.mcp().rules_for("a.rs"),
        [""; 0],
        "a read does not wait for it"
    );
    drop(held);
    eventually("the sync's end", || {
        sandbox.ok(&["ctl", "status"])["repos"][0]["last_sync"].is_string()
    });
    assert_eq!(sandbox.github().requests.len(), 3);
}

#[test]
fn a_renamed_repository_keeps_its_store_and_an_enterprise_one_has_its_own() {
    let sandbox = Sandbox::new();
    sandbox
        .github()
        .thread(1, "a.rs", &[("reviewer", "Fix it.")]);
    sandbox.ok(&["sync"]);
    sandbox.github().name = "acme/new".to_owned();
    sandbox.ok(&["sync"]);
    for name in ["ACME/app", "acme/new"] {
        assert_has(
            &sandbox.ok(&["stats", name]),
            json!({"repo": "acme/new", "jobs": {"total": 1}}),
        );
    }
    let enterprise = sandbox.ok(&["sync", "https://git.example.com/acme/new"]);
    assert_has(
        &enterprise,
        json!({"jobs_created": 1, "next_cursor": {"repo_id": "git.example.com/R_1"}}),
    );
    assert_eq!(
        sandbox.github().requests.last().unwrap().args[2..4],
        ["--hostname", "git.example.com"]
    );
}

#[test]
fn the_schedule_shows_in_status_and_pause_outlives_the_daemon() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"sync": {}}));
    sandbox.ok(&["sync"]);
    let repo = || sandbox.ok(&["status"])["repos"][0].clone();
    let second = |time: &Value| text(time).parse::<jiff::Timestamp>().unwrap().as_second();
    assert_eq!(
        second(&repo()["next_sync"]) - second(&repo()["last_sync"]),
        15 * 60
    );
    sandbox.ok(&["ctl", "pause"]);
    sandbox.ok(&["ctl", "stop"]);
    assert_eq!(repo()["next_sync"], Value::Null);
    sandbox.ok(&["ctl", "resume"]);
    assert!(repo()["next_sync"].is_string());
}
