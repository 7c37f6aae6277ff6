//! Every fault that the simulator has, and `kill -9`, ends in the store of an undisturbed run.

use std::{thread, time::Duration};

use nix::sys::signal::Signal;

use super::Sim;
use crate::support::*;

fn content(sandbox: &Sandbox) -> [Vec<Value>; 4] {
    [
        "SELECT json_remove(doc, '$.observed_at') FROM threads ORDER BY id",
        "SELECT json_remove(doc, '$.read_at', '$.snapshot_id', '$.is_small') FROM pull_requests ORDER BY number",
        "SELECT json_array(thread_id, state, doc -> 'subject') FROM jobs ORDER BY thread_id",
        "SELECT json_remove(doc -> 'checkpoint', '$.updated_at') FROM notes WHERE kind = 'sync'",
    ]
    .map(|sql| sandbox.rows(sql))
}

fn undisturbed() -> (Sim, [Vec<Value>; 4]) {
    let sim = Sim::start(&["--generate", "60"]);
    let sandbox = sim.sandbox("acme/big");
    sandbox.ok(&["sync"]);
    let expected = content(&sandbox);
    (sim, expected)
}

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn every_fault_ends_in_the_same_store() {
    let (sim, expected) = undisturbed();
    for fault in [
        json!({"kind": "502", "after": 1, "count": 3}),
        json!({"kind": "502", "after": 3, "count": 4}),
        json!({"kind": "truncate", "after": 2, "count": 3}),
        json!({"kind": "timeout", "maxNodes": 40}),
        json!({"kind": "resource-limit", "maxNodes": 40}),
        json!({"kind": "secondary", "after": 3, "retryAfter": 2}),
        json!({"kind": "primary", "after": 3, "resetIn": 2}),
        json!({"kind": "primary", "after": 1, "resetIn": 2, "type": "RATE_LIMIT"}),
        json!({"kind": "hang", "after": 3}),
        json!({"kind": "401", "after": 3}),
    ] {
        sim.control("reset", json!({}));
        sim.control("fault", fault.clone());
        let sandbox = sim.sandbox("acme/big");
        if fault["kind"] == "401" {
            sandbox.fails(&["sync"], 1, "GH_NOT_LOGGED_IN");
        }
        sandbox.ok(&["sync"]);
        let counters = sim.counters();
        assert!(
            counters["faults"].as_u64() > Some(0) && counters["whileLimited"] == 0,
            "{fault}: {counters}"
        );
        assert!(content(&sandbox) == expected, "{fault}");
    }
}

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn kills_at_random_moments_end_in_the_same_store() {
    let (sim, expected) = undisturbed();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..4 {
        let sandbox = sim.sandbox("acme/big");
        for _ in 0..4 {
            sandbox.ok(&["ctl", "sync", "--no-wait"]);
            thread::sleep(Duration::from_millis(random.u64(..500)));
            sandbox.signal_daemon(Signal::SIGKILL);
        }
        sandbox.ok(&["sync"]);
        assert!(content(&sandbox) == expected);
    }
}
