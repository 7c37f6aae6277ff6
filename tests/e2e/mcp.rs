//! The MCP surface: openings, the tool list, and the tools that need no thread.

use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn tools_are_listed_without_a_daemon_by_both_programs() {
    let sandbox = Sandbox::bare();
    for command in [
        sandbox.command(SHIM, &[]),
        sandbox.command(CLI, &[]),
        sandbox.command(CLI, &["serve", "--repo", REPO]),
    ] {
        let mut mcp = Mcp::connect(command);
        let hints = |tool: &Value| {
            ["readOnly", "destructive", "idempotent", "openWorld"]
                .map(|hint| {
                    if tool["annotations"][format!("{hint}Hint")] == true {
                        "y"
                    } else {
                        "n"
                    }
                })
                .concat()
        };
        let listed: Vec<_> = mcp
            .tools
            .iter()
            .map(|tool| format!("{} {}", text(&tool["name"]), hints(tool)))
            .collect();
        let expected = "get_rules ynyn, search_knowledge ynyn, get_knowledge ynyn, check_change ynyy, stats ynyn, ingest_pr nnyy, sync_repo nnyy, distill_reviews nnyn, \
            prepare_distillation nnnn, submit_distillation nyyn, add_knowledge nnnn, update_knowledge nnnn, record_outcome nnyn";
        assert_eq!(listed.join(", "), expected);
        for schema in mcp.tools.iter().map(|tool| &tool["inputSchema"]) {
            assert_has(
                schema,
                json!({"type": "object", "additionalProperties": false, "properties": {"repo": {}, "workspace_path": {}}}),
            );
        }
        drop(mcp.child.stdin.take());
        assert!(mcp.child.wait().unwrap().success());
    }
    assert!(!sandbox.home.exists());
}

/// What a client that loads every tool puts into each request for them.
fn characters_for_the_model(mcp: &Mcp) -> usize {
    let shown = |tool: &Value| json!([tool["name"], tool["description"], tool["inputSchema"]]);
    let sizes = mcp.tools.iter().map(|tool| shown(tool).to_string().len());
    sizes.sum()
}

#[test]
fn the_core_tools_cost_less_and_can_still_serve_and_learn() {
    let sandbox = Sandbox::new();
    let mut core = Mcp::connect(sandbox.command(SHIM, &["--tools", "core"]));
    assert_eq!(
        column(&json!(core.tools), "name"),
        [
            "get_rules",
            "search_knowledge",
            "get_knowledge",
            "check_change",
            "distill_reviews",
            "add_knowledge",
            "record_outcome"
        ]
    );
    let served = Mcp::connect(sandbox.command(CLI, &["serve", "--tools", "core"]));
    assert_eq!(served.tools, core.tools);
    let size = characters_for_the_model(&core);
    assert!(size < 6000, "{size}");
    assert!(3 * size < 2 * characters_for_the_model(&sandbox.mcp()));

    sandbox.active_rule(&mut core, "Never log tokens.", json!({}));
    assert_eq!(core.rules_for("src/a.rs"), ["Never log tokens."]);
    assert_has(
        &core.ok("distill_reviews", json!({})),
        json!({"state": "done"}),
    );
    let prompt = core.request("prompts/get", json!({"name": "learn"}));
    assert_says(&prompt.to_string(), "distill_reviews");
    let unlisted = core.request("tools/call", json!({"name": "stats"}));
    assert_eq!(unlisted["result"]["structuredContent"]["repo"], REPO);
}

#[test]
fn the_instructions_are_whole_within_what_codex_shows() {
    let sandbox = Sandbox::bare();
    let opening = Mcp::spawn(sandbox.command(SHIM, &[])).initialize("2025-11-25");
    let shown: String = text(&opening["instructions"]).chars().take(245).collect();
    assert_says(&shown, "call get_rules");
    assert_says(&shown, "propose it with add_knowledge");
    assert!(shown.ends_with("never do it yourself."), "{shown}");
}

#[test]
fn both_openings_work() {
    let sandbox = Sandbox::new();
    let open = |version| Mcp::spawn(sandbox.command(SHIM, &[])).initialize(version);
    assert_has(
        &open("2024-11-05"),
        json!({"protocolVersion": "2024-11-05", "serverInfo": {"name": "repo-knowledge"}}),
    );
    assert_eq!(open("1999-01-01")["protocolVersion"], "2025-11-25");

    let meta = json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    }});
    let mut mcp = Mcp::spawn(sandbox.command(SHIM, &[]));
    let discovered = mcp.request("server/discover", meta.clone())["result"].take();
    assert!(items(&discovered["supportedVersions"]).contains(&json!("2026-07-28")));
    assert_eq!(discovered["capabilities"]["tools"], json!({}));
    assert_eq!(
        open("2025-11-25")["capabilities"]["tools"]["listChanged"],
        true
    );
    let called = mcp.request(
        "tools/call",
        with(&meta, json!({"name": "get_rules", "arguments": {}})),
    );
    assert_has(
        &called["result"],
        json!({"resultType": "complete", "structuredContent": {"repo": REPO}}),
    );
}

#[test]
fn each_kind_of_bad_call_has_its_shape() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    assert_eq!(
        mcp.request("tools/call", json!({"name": "approve"}))["error"]["code"],
        -32602
    );
    assert_eq!(
        mcp.request("resources/list", json!({}))["error"]["code"],
        -32601
    );
    mcp.send("this is not JSON");
    for (tool, arguments) in [
        ("get_rules", json!({"limit": 101})),
        ("get_rules", json!({"paths": []})),
        ("sync_repo", json!({"since": "2026-01-01"})),
    ] {
        assert_eq!(
            mcp.fails(tool, arguments, "Invalid arguments").get("code"),
            None
        );
    }
    mcp.fails(
        "get_rules",
        json!({"file_paths": ["../a"]}),
        "INVALID_FILE_PATH",
    );
    mcp.fails(
        "get_rules",
        json!({"file_paths": vec!["a"; 10_001]}),
        "REQUEST_TOO_LARGE",
    );
    mcp.fails(
        "get_rules",
        json!({"diff": "x".repeat(9 << 20)}),
        "REQUEST_TOO_LARGE",
    );
    mcp.fails(
        "search_knowledge",
        json!({"query": "?!"}),
        "SEARCH_QUERY_INVALID",
    );
    let failed = mcp.call("ingest_pr", json!({"pr_number": 7}));
    assert_has(
        &failed["structuredContent"],
        json!({"ok": false, "error": {"code": "PULL_REQUEST_NOT_FOUND"}, "summary": {"counts": {"failed_operations": 1}}}),
    );
    mcp.ok("get_rules", json!({"task": "\"?* NEAR(".repeat(5000)}));
}

#[test]
fn loose_arguments_and_half_an_emoji_get_their_rules_and_no_request_goes_unanswered() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let loose = json!({"repo": "", "file_paths": "a.rs", "limit": "3", "diff": null});
    assert_has(&mcp.ok("get_rules", loose), json!({"repo": REPO}));

    let mut call_with = |task: &str| {
        let params = format!(r#"{{"name":"get_rules","arguments":{{"task":{task}}}}}"#);
        mcp.request_as_written("tools/call", &params)
    };
    let answer = call_with(r#""ship it \ud83d""#);
    assert_eq!(answer["result"]["structuredContent"]["repo"], REPO);
    let too_deep = "[".repeat(200) + &"]".repeat(200);
    assert_eq!(call_with(&too_deep)["error"]["code"], -32600);
}

#[test]
#[cfg(debug_assertions)]
fn the_shim_outlives_daemons_and_repeats_only_what_is_safe() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let id = sandbox.active_rule(&mut mcp, "First.", json!({}));
    sandbox.signal_daemon(Signal::SIGKILL);
    mcp.propose("Second.", json!({}));

    sandbox.crash_at("after-commit");
    let third = json!({"rule": "Third.", "detail": "d", "category": "docs", "severity": "must", "scope": []});
    mcp.fails("add_knowledge", third, "OUTCOME_UNKNOWN");
    assert_eq!(
        column(&sandbox.ok(&["list"])["knowledge"], "rule"),
        ["First.", "Second.", "Third."]
    );
    sandbox.crash_at("after-commit");
    assert_has(
        &mcp.ok("record_outcome", outcome(&id, "k")),
        json!({"replayed": true, "applied_count": 1}),
    );
}

pub fn outcome(id: &str, key: &str) -> Value {
    json!({
        "knowledge_id": id, "outcome": "applied", "at": "2026-03-01T23:30:00-02:00", "event_key": key, "result_observed": true,
        "context": {"file_paths": ["./src/b.rs", "src/a.rs"]}, "note": "Followed it.",
    })
}

#[test]
fn scope_decides_what_matches() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    sandbox.active_rule(
        &mut mcp,
        "Write commit messages in English.",
        json!({"scope": [], "severity": "must"}),
    );
    sandbox.active_rule(
        &mut mcp,
        "Validate form input on the server.",
        json!({"scope": ["app/(shop)/[id]/**", "**/*.tsx"]}),
    );
    sandbox.active_rule(
        &mut mcp,
        "入力値の検証を忘れない",
        json!({"scope": ["api/**"]}),
    );
    let page = "app/(shop)/[id]/page.tsx";
    let answer = mcp.ok(
        "get_rules",
        json!({"file_paths": [page], "task": "validating a form 検証", "limit": 1}),
    );
    let reasons = json!([{"pattern": "**/*.tsx", "file_path": page}, {"pattern": "app/(shop)/[id]/**"}, {"type": "task"}]);
    assert_has(
        &answer,
        json!({"matched_count": 2, "truncated": true, "rules": [{"match_reasons": reasons}], "omitted_must_count": 1}),
    );
    assert_eq!(
        column(
            &mcp.ok("get_rules", json!({"task": "検証を追加"}))["rules"],
            "rule"
        ),
        [
            "入力値の検証を忘れない",
            "Write commit messages in English."
        ]
    );
    assert_has(
        &mcp.ok("search_knowledge", json!({"query": " 検証 "})),
        json!({"query": "検証", "mode": "like", "results": [{"score": 1.2}]}),
    );
    assert_has(
        &mcp.ok("search_knowledge", json!({"query": "validation"})),
        json!({"mode": "fts", "results": [{"category": "style"}]}),
    );
    assert_has(
        &mcp.ok(
            "search_knowledge",
            json!({"query": "server", "category": "docs"}),
        ),
        json!({"results": []}),
    );
}

#[test]
fn an_answer_about_many_files_counts_the_reasons_that_it_leaves_out() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    sandbox.active_rule(&mut mcp, "A rule.", json!({"scope": ["src/**", "**/*.rs"]}));
    let paths: Vec<String> = (0..10_000)
        .map(|number| format!("src/{number}.rs"))
        .collect();
    assert_has(
        &mcp.ok("get_rules", json!({"file_paths": paths}))["rules"],
        json!([{"match_reasons": [{"file_path": "src/0.rs"}, {}, {}], "omitted_match_reason_count": 19_997}]),
    );
}

#[test]
fn an_outcome_is_recorded_once_and_counted_by_utc_day() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let id = sandbox.active_rule(&mut mcp, "A rule.", json!({}));
    let before = mcp.ok("stats", json!({}));
    let first = mcp.ok("record_outcome", outcome(&id, "task-1"));
    let by_id = json!({"event_key": null, "event_id": first["event_id"], "context": {"file_paths": ["src/a.rs", "src/b.rs"]}});
    assert_has(
        &mcp.ok("record_outcome", with(&outcome(&id, ""), by_id)),
        json!({"replayed": true, "applied_count": 1}),
    );
    mcp.fails(
        "record_outcome",
        with(&outcome(&id, "task-1"), json!({"outcome": "violated"})),
        "IDEMPOTENCY_CONFLICT",
    );
    mcp.fails(
        "record_outcome",
        with(&outcome(&id, "k"), json!({"event_id": first["event_id"]})),
        "RECORD_OUTCOME_REQUEST_INVALID",
    );
    let proposed = mcp.propose("Not approved.", json!({}));
    mcp.fails(
        "record_outcome",
        outcome(&proposed, "k"),
        "KNOWLEDGE_NOT_ACTIVE",
    );

    let stats = mcp.ok(
        "stats",
        json!({"bucket": "day", "since": "2026-03-01T00:00Z", "until": "2026-03-03T00:00Z"}),
    );
    assert_has(
        &stats,
        json!({"buckets": [{"day": "2026-03-01", "outcome_total": 0}, {"outcome_by_type": {"applied": 1, "violated": 0}}]}),
    );
    assert_ne!(stats["canonical_digest"], before["canonical_digest"]);
}

#[test]
fn an_update_is_a_proposal_against_a_known_version() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let id = sandbox.active_rule(&mut mcp, "Old words.", json!({}));
    let update = json!({"id": id, "expected_revision": 1, "expected_etag": "0".repeat(64), "patch": {"rule": "New words."}});
    let conflict = mcp.fails("update_knowledge", update.clone(), "KNOWLEDGE_CONFLICT");
    assert_has(
        &conflict,
        json!({"retryable": true, "details": {"current": {"frontmatter": {"rule": "Old words."}}}}),
    );
    let proposal = mcp.ok(
        "update_knowledge",
        with(
            &update,
            json!({"expected_etag": conflict["details"]["current_etag"]}),
        ),
    );
    assert_eq!(mcp.rules_for("src/a.rs"), ["Old words."]);

    sandbox.confirm(&["approve-revision", text(&proposal["proposal_id"])]);
    assert_eq!(mcp.rules_for("src/a.rs"), ["New words."]);
    assert_has(
        &sandbox.ok(&["list"]),
        json!({"knowledge": [{"revision": 2}], "revision_proposals": []}),
    );
}
