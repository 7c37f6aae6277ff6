//! The real `gh` on real and generated review threads, and the official MCP client.

use std::path::Path;

use super::Sim;
use crate::{story, support::*};

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn tokios_reviews_become_a_served_rule() {
    let sim = Sim::start(&["--data", "tokio", "--strict"]);
    let mut sandbox = sim.sandbox("tokio-rs/tokio");
    sandbox.set("CLICOLOR_FORCE", "1");
    sandbox.set("GH_FORCE_TTY", "80");
    assert_has(
        &sandbox.ok(&["sync"]),
        json!({"discovered": 81, "ingested": 81, "failed": 0}),
    );
    assert_has(
        &sandbox.ok(&["doctor"]),
        json!({"summary": {"warn": 0, "fail": 0}}),
    );
    story::from_thread_to_served_rule(&sandbox, || drop(sim));
}

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn the_official_typescript_client_lists_and_calls_every_tool() {
    let sim = Sim::start(&["--data", "tokio"]);
    let mut sandbox = sim.sandbox("tokio-rs/tokio");
    sandbox.cwd = sandbox.checkout("tokio", "git@github.com:tokio-rs/tokio.git", &["src/a.rs"]);
    write(&sandbox.cwd.join("new.rs"), "new\n");
    let id = sandbox.active_rule(&mut sandbox.mcp(), "Explain every unsafe block.", json!({}));
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/typescript-client/client.mjs");
    let output = sandbox
        .command(
            which::which("node").unwrap(),
            &[script.to_str().unwrap(), SHIM, &id],
        )
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn three_hundred_pull_requests_cost_little() {
    let sim = Sim::start(&["--generate", "300", "--strict"]);
    let sandbox = sim.sandbox("acme/big");
    assert_has(
        &sandbox.ok(&["sync"]),
        json!({"discovered": 300, "failed": 0}),
    );
    let first = sim.counters();
    assert!(
        first["requests"].as_u64() < Some(30)
            && first["points"].as_u64() <= Some(200)
            && first["maxConcurrent"] == 1,
        "{first}"
    );
    sim.control("reset", json!({}));
    assert_has(&sandbox.ok(&["sync"]), json!({"discovered": 0}));
    assert!(
        sim.counters()["requests"].as_u64() <= Some(3),
        "{}",
        sim.counters()
    );
}

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn the_daemon_syncs_by_itself_and_leaves_a_reserve() {
    let sim = Sim::start(&["--generate", "300", "--rate-limit", "50"]);
    let sandbox = sim.sandbox("acme/big");
    sandbox.configure(json!({"defaultRepo": "acme/big", "sync": {}}));
    let repo = || sandbox.ok(&["status"])["repos"][0].clone();
    crate::schedule::in_foreground(&sandbox, || {
        eventually("the scheduled sync", || {
            repo()["last_error"]["code"] == "GITHUB_RATE_LIMITED"
        });
        assert!(repo()["queue"]["pending"].as_u64() > Some(0) && repo()["next_sync"].is_string());
    });
    assert!(
        sim.counters()["rateLimit"]["remaining"].as_u64() > Some(0),
        "{}",
        sim.counters()
    );
}
