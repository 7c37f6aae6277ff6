//! Nothing acknowledged is ever lost: seeded work against a daemon that keeps being killed.
//! `KILLS` and `SEED` choose a longer or another run.

#![cfg(debug_assertions)]

use std::{collections::BTreeMap, fs, thread, time::Duration};

use nix::sys::signal::{Signal, kill};

use crate::support::*;

const STEPS: [&str; 5] = [
    "before-commit",
    "after-commit",
    "before-rename",
    "after-rename",
    "after-files",
];
const KILLS_TO_A_HOME: u64 = 25;

/// What the daemon has said is stored.
#[derive(Default)]
struct Acknowledged {
    /// Each rule's unique text, and whether it was approved.
    rules: BTreeMap<String, (String, bool)>,
    hand_edits: BTreeMap<String, u64>,
    outcomes: Vec<Value>,
    threads: u64,
}

#[test]
fn every_acknowledged_write_is_there_exactly_once() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (kills, mut random) = (
        setting("KILLS", KILLS_TO_A_HOME),
        fastrand::Rng::with_seed(setting("SEED", 1)),
    );
    let mut writes = 0;
    for _ in 0..kills.div_ceil(KILLS_TO_A_HOME) {
        let (sandbox, mut known) = (Sandbox::new(), Acknowledged::default());
        let mut mcp = sandbox.mcp();
        let first = sandbox.active_rule(&mut mcp, "The first rule.", json!({}));
        known
            .rules
            .insert(first, ("The first rule.".to_owned(), true));
        for _ in 0..KILLS_TO_A_HOME {
            work_until_killed(&sandbox, &mut mcp, &mut known, &mut random);
            verify(&sandbox, &known);
        }
        writes += known.rules.len() + known.outcomes.len() + known.hand_edits.len();
    }
    println!("{kills} kills, {writes} acknowledged rules, outcomes and edits");
}

fn work_until_killed(
    sandbox: &Sandbox,
    mcp: &mut Mcp,
    known: &mut Acknowledged,
    random: &mut fastrand::Rng,
) {
    let pid = sandbox.daemon_pid().unwrap();
    let killer = match STEPS.get(random.usize(..2 * STEPS.len())) {
        Some(step) => {
            sandbox.crash_at(step);
            None
        }
        None => {
            let delay = Duration::from_micros(random.u64(..120_000));
            Some(thread::spawn(move || {
                thread::sleep(delay);
                kill(pid, Signal::SIGKILL).unwrap();
            }))
        }
    };
    while sandbox.daemon_pid() == Some(pid) {
        act(sandbox, mcp, known, random);
    }
    killer.map(thread::JoinHandle::join);
}

fn act(
    sandbox: &Sandbox,
    mcp: &mut Mcp,
    known: &mut Acknowledged,
    random: &mut fastrand::Rng,
) -> Option<()> {
    let unique = random.u64(..);
    let mut call = |tool, arguments| {
        Some(mcp.call(tool, arguments)["structuredContent"]["result"].take())
            .filter(Value::is_object)
    };
    let (id, (_, is_active)) = known
        .rules
        .iter()
        .nth(random.usize(..known.rules.len()))
        .map(|(id, rule)| (id.clone(), rule.clone()))?;
    let title = format!("Rule {unique}");
    match random.u8(..6) {
        0 => {
            let added = call(
                "add_knowledge",
                json!({"rule": title, "detail": "d", "category": "docs", "severity": "must", "scope": []}),
            )?;
            known
                .rules
                .insert(text(&added["id"]).to_owned(), (title, false));
        }
        1 => {
            let number = sandbox.github().pull_requests.len() as u64 + 1;
            sandbox
                .github()
                .thread(number, "a.rs", &[("reviewer", "Fix it.")]);
            call("sync_repo", json!({}))?;
            known.threads = number;
        }
        2 => {
            let job = call("prepare_distillation", json!({}))?["jobs"]
                .get(0)
                .filter(|job| job["phase"] == "extract")?
                .clone();
            let question = call(
                "submit_distillation",
                Mcp::extraction(&job, json!([candidate(&job, &title)])),
            )?;
            let done = call(
                "submit_distillation",
                Mcp::finalization(&job, &question, "different", None),
            )?;
            known.rules.insert(
                text(&done["created_proposed"][0]).to_owned(),
                (title, false),
            );
        }
        3 if is_active => known
            .outcomes
            .push(call("record_outcome", crate::mcp::outcome(&id, &title))?["event_id"].take()),
        3 | 4 if !is_active => {
            let mut pty = sandbox.pty(&["approve", &id]);
            pty.send(&format!("approve {id}\r"));
            known.rules.get_mut(&id)?.1 = pty.finish() == 0;
        }
        _ => {
            // Saved as editors do, so that the daemon never reads half a file.
            let (path, draft) = (sandbox.rule_path(&id), sandbox.root.join("draft"));
            write(
                &draft,
                fs::read_to_string(&path).unwrap() + &format!("\nEdit {unique}"),
            );
            fs::rename(draft, path).unwrap();
            known.hand_edits.insert(id, unique);
        }
    }
    Some(())
}

fn verify(sandbox: &Sandbox, known: &Acknowledged) {
    let listed = sandbox.ok(&["list"]);
    assert_eq!(listed.get("problems"), None);
    for (id, (title, is_active)) in &known.rules {
        let copies: Vec<_> = items(&listed["knowledge"])
            .iter()
            .filter(|rule| rule["rule"] == *title)
            .collect();
        assert!(
            copies.len() == 1
                && copies[0]["id"] == *id
                && (!is_active || copies[0]["status"] == "active"),
            "{title}: {copies:?}"
        );
    }
    for (id, unique) in &known.hand_edits {
        assert_says(
            &fs::read_to_string(sandbox.rule_path(id)).unwrap(),
            &format!("Edit {unique}"),
        );
    }
    let outcomes = sandbox.rows("SELECT json_quote(id) FROM outcomes");
    assert!(
        outcomes.len() == known.outcomes.len()
            && known.outcomes.iter().all(|id| outcomes.contains(id))
    );
    assert!(sandbox.rows("SELECT doc FROM threads").len() as u64 >= known.threads);

    // Files and ledger agree: each file is the last version in its history, and each finished job has one rule.
    sandbox.ok(&["reindex"]);
    let versions = sandbox
        .rows("SELECT json_array(rule_id, etag, max(position)) FROM history GROUP BY rule_id");
    assert_eq!(versions.len(), items(&listed["knowledge"]).len());
    assert!(versions.iter().all(|version| version[1]
        == proto::sha256_hex(fs::read(sandbox.rule_path(text(&version[0]))).unwrap())));
    let count = |table: &str| {
        sandbox
            .rows(&format!("SELECT json_quote(count(*)) FROM {table}"))
            .remove(0)
    };
    assert_eq!(
        (count("pending_writes"), count("jobs"), count("evidence")),
        (
            json!(0),
            count("threads"),
            count("jobs WHERE state = 'done'")
        )
    );
}
