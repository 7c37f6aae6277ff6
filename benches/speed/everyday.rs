//! Every command, tool and hook, in the order of a store's life: it is synced, learned from,
//! approved, used and forgotten. The usual store has 200 rules and 4,000 threads.

use std::{fs, io::Write, thread, time::Duration};

use crate::{
    client::Client,
    data::{self, words},
    history,
    rows::{WRITES, command, command_once, confirm, decision, holding, hook, tool},
    support::*,
    table::{Figure, Row, Table},
    world::{World, await_phrase, timed},
};

const APPROVALS: usize = 20;

pub fn table() -> Table {
    let stages = [learning(), deciding(), using(), writing(), upkeep()];
    Table {
        title: "Every command",
        columns: ["usual", "ten times"],
        world: Box::new(|column| world([200, 2000][column])),
        rows: stages.into_iter().flatten().collect(),
    }
}

#[rustfmt::skip]
fn learning() -> Vec<Row> {
    vec![
        // The stand-in for GitHub searches its whole list for each pull request.
        Row::repeated(1, "sync, the first (daemon's time)", first_sync).needed(),
        command("ctl suggestions", "legacy_"),
        command("ctl inbox", "legacy_").when("of suggestions"),
        Row::repeated(1, "tool distill_reviews, a whole history (daemon's time)", history::learn).needed(),
    ]
}

/// All rules are proposed here.
#[rustfmt::skip]
fn deciding() -> Vec<Row> {
    vec![
        Row::sampled("review, opening the console", |world| timed(|| open_console(world)).0),
        Row::new("review, one approval", approvals),
        command("ctl inbox", "candidate"),
        Row::repeated(1, "reindex, with nine rules in ten just approved", approve_most).needed(),
    ]
}

#[rustfmt::skip]
fn using() -> Vec<Row> {
    vec![
        tool("get_rules", |world| data::question(&mut world.random), "legacy_"),
        tool("search_knowledge", |world| json!({"query": format!("replace {}", words(&mut world.random, 3))}), "legacy_"),
        tool("get_knowledge", |world| json!({"id": world.rule_id}), "legacy_"),
        tool("check_change", |_| json!({}), "legacy_"),
        tool("stats", |_| json!({}), "evidence"),
        hook("SessionStart", json!({"source": "startup"}), ""),
        hook("UserPromptSubmit", json!({"prompt": "Mend area1/src/f1.rs"}), ""),
        Row::sampled("hook PreToolUse", |world| holding("legacy_", world.first_touch())),
        hook("PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}), ""),
        Row::repeated(WRITES, "hook Stop, after an edit that breaks a rule", stop_after_an_edit),
        Row::sampled("serve, to the first answer", serve),
        command("rules area1/src/f1.rs", "legacy_"),
        command("rules --diff HEAD", "legacy_"),
        command("search replace", "legacy_"),
        command("check", "legacy_").when("2,000 added lines"),
        command("check --brief", "legacy_"),
        command("list", "legacy_"),
        command("show RULE", "legacy_"),
        command("export --format agents-md", "legacy_"),
        command("export --format claude --out ../exported", "written").needed(),
        command("export --check --format claude --out ../exported", "checked"),
        command("export --format review-md", "legacy_"),
        command("export --format bugbot", "legacy_"),
        command("export --format rules --out ../rules", "written").needed(),
        command("check --rules ../rules", "legacy_"),
        command("check area0/src/f0.rs", "legacy_"),
        command("check --rules ../rules --format sarif", "legacy_"),
        command("check --rules ../rules --brief", "legacy_"),
        command("report", "delivered"),
        command("stats", "evidence"),
        command("status", REPO),
        command("ctl status", REPO),
        command("ctl transmissions", "host-assisted"),
    ]
}

#[rustfmt::skip]
fn writing() -> Vec<Row> {
    vec![
        Row::repeated(WRITES, "tool add_knowledge", |world| propose(world).0),
        Row::repeated(WRITES, "tool update_knowledge", |world| propose_revision(world).0),
        tool("record_outcome", outcome, "applied_count"),
        decision("approve", |world| propose(world).1),
        decision("reject", |world| propose(world).1),
        decision("edit", |world| format!("{} --detail {}", world.rule_id, words(&mut world.random, 1))),
        decision("approve-revision", |world| propose_revision(world).1),
        decision("retire", |world| active_ids(world).pop().unwrap()),
        decision("add", |world| words(&mut world.random, 1)),
        command("sync", "ingested").when("with nothing new"),
        command("ctl sync", "ingested"),
        command("ingest 1", "unchanged"),
        tool("sync_repo", |_| json!({}), "ingested"),
        tool("ingest_pr", |_| json!({"pr_number": 1}), "unchanged"),
        command_once("reconcile --write-derived-metadata", "written"),
        command_once("import --no-model GUIDE.md", "proposed").when("an item for each rule"),
        command("import --no-model GUIDE.md", "").when("again"),
    ]
}

#[rustfmt::skip]
fn upkeep() -> Vec<Row> {
    vec![
        command("ctl resume", "paused"),
        command("ctl pause", "paused").needed(),
        command_once("redistill --all", "selected_threads").needed(),
        Row::repeated(WRITES, "tool prepare_distillation", |world| lease(world).0),
        Row::repeated(WRITES, "tool submit_distillation", submit),
        Row::repeated(1, "distill --limit 100", distill).needed(),
        command("distill --dry-run", "calls"),
        Row::sampled("doctor", |world| holding("checks", timed(|| world.sandbox.run(&["doctor"]).stdout))),
        command_once("backup ../backup", "files").needed(),
        Row::repeated(1, "setup, to its first question", setup),
        command("connect cursor --yes", ""),
        command("disconnect cursor --yes", ""),
        command("service install --print", "repo-knowledge"),
        command("service status", "installed"),
        command("service uninstall", "installed"),
        command("logs", ""),
        command("completions bash", "complete"),
        command("man", ".TH"),
        Row::new("The daemon's memory after all of the above", |world| world.daemon().memory()),
        Row::new("The daemon's peak memory", |world| world.daemon().peak_memory()),
        command_once("ctl stop", "stopped"),
        Row::repeated(3, "rules, with no daemon", |world| cold(world, "rules area1/src/f1.rs")),
        Row::repeated(3, "ctl inbox, with no daemon", |world| cold(world, "ctl inbox")),
        Row::repeated(3, "report, with no daemon", |world| cold(world, "report")),
        command_once("restore ../backup", REPO),
        Row::repeated(1, "forget", |world| confirm(world, &["forget", REPO], &format!("forget {REPO}"), "Forgot")),
    ]
}

/// The checkout has a guide to import, and 100 uncommitted lines in each of 20 files.
fn world(rules: usize) -> World {
    let mut world = World::new(rules);
    history::write(&mut world);
    let item = |_| format!("- Always use {}.\n", words(&mut world.random, 10));
    let guide: String = (0..rules).map(item).collect();
    write(&world.sandbox.cwd.join("GUIDE.md"), guide);
    for file in 0..rules * data::FILES_TO_A_RULE {
        add_lines(&mut world, file, 10);
    }
    // Git reads a file again and again if it changed in the second in which it was added.
    thread::sleep(Duration::from_millis(1100));
    world.commit_all();
    (0..20).for_each(|file| add_lines(&mut world, file, 100));
    world
}

/// The last line breaks the rule that has the file's number, if there is one with a trigger.
fn add_lines(world: &mut World, file: usize, count: usize) {
    let path = world.sandbox.cwd.join(data::source_path(file));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut options = fs::File::options();
    let mut source = options.create(true).append(true).open(path).unwrap();
    for _ in 1..count {
        writeln!(source, "    call({});", words(&mut world.random, 6)).unwrap();
    }
    writeln!(source, "    legacy_{file}({});", world.random.u32(..)).unwrap();
}

fn first_sync(world: &mut World) -> Duration {
    world.run("status");
    world
        .daemon()
        .time_during(|| _ = holding("ingested", world.run("sync")))
}

/// Returns once the first item is drawn with its details.
fn open_console(world: &World) -> Pty {
    let console = world.sandbox.pty(&["review"]);
    await_phrase(&console, "asked in");
    console
}

/// The console draws the new count together with the next item's details.
fn approvals(world: &mut World) -> Figure {
    let mut console = open_console(world);
    let approve = |approved| {
        let (took, ()) = timed(|| {
            console.send("a");
            await_phrase(&console, &format!("Rules {approved} "));
        });
        // A person reads before the next key, while the console catches up with the daemon.
        thread::sleep(Duration::from_millis(300));
        took
    };
    Figure::times((1..=APPROVALS).map(approve).collect())
}

fn approve_most(world: &mut World) -> Duration {
    data::edit_rules(&world.sandbox.home, |text| match text.contains("9` with") {
        true => text,
        false => text.replace("status: proposed", "status: active"),
    });
    let (took, _) = world.run("reindex");
    world.rule_id = active_ids(world).swap_remove(0);
    took
}

fn active_ids(world: &World) -> Vec<String> {
    let listing = world.sandbox.ok(&["list", "--status", "active"]);
    let ids = column(&listing["knowledge"], "id").into_iter();
    ids.map(str::to_owned).collect()
}

fn stop_after_an_edit(world: &mut World) -> Duration {
    let conversation = fastrand::u64(..);
    world.hook(
        "UserPromptSubmit",
        conversation,
        json!({"prompt": "Go on."}),
    );
    let file = world.sandbox.cwd.join(data::source_path(0));
    let line = format!("    legacy_0({conversation});\n");
    let input = json!({"file_path": file, "old_string": "", "new_string": line});
    world.hook(
        "PreToolUse",
        conversation,
        json!({"tool_name": "Edit", "tool_input": input}),
    );
    write(&file, fs::read_to_string(&file).unwrap() + &line);
    holding("legacy_0", world.hook("Stop", conversation, json!({})))
}

fn serve(world: &mut World) -> Duration {
    let question = data::question(&mut world.random);
    let command = world.sandbox.command(CLI, &["serve"]);
    timed(|| Client::start(command).call("get_rules", &question)).0
}

fn propose(world: &mut World) -> (Duration, String) {
    let rule = json!({
        "rule": words(&mut world.random, 12), "detail": "Why.",
        "category": "other", "severity": "should", "scope": ["area1/**"],
    });
    let (took, added) = world.client().call("add_knowledge", &rule);
    (took, text(&added["id"]).to_owned())
}

fn propose_revision(world: &mut World) -> (Duration, String) {
    let rule = world.sandbox.ok(&["show", &world.rule_id])["document"].take();
    let revision = json!({
        "id": world.rule_id, "expected_revision": rule["revision"], "expected_etag": rule["etag"],
        "patch": {"detail": words(&mut world.random, 12)},
    });
    let (took, proposed) = world.client().call("update_knowledge", &revision);
    (took, text(&proposed["proposal_id"]).to_owned())
}

fn outcome(world: &mut World) -> Value {
    json!({
        "knowledge_id": world.rule_id, "outcome": "applied", "at": "2026-01-01T00:00:00Z",
        "result_observed": true, "event_key": fastrand::u64(..).to_string(), "note": "Followed it.",
        "context": {"file_paths": ["area1/src/a.rs"]},
    })
}

fn lease(world: &mut World) -> (Duration, Value) {
    let (took, mut leased) = world.client().call("prepare_distillation", &json!({}));
    assert!(leased["jobs"][0]["lease_token"].is_string(), "{leased}");
    (took, leased["jobs"][0].take())
}

/// Both phases, for a rule that resembles no other.
fn submit(world: &mut World) -> Duration {
    let (_, job) = lease(world);
    let found = json!([candidate(&job, &words(&mut world.random, 12))]);
    let mut call = |input| world.client().call("submit_distillation", &input);
    let (extracting, question) = call(Mcp::extraction(&job, found));
    let (finalizing, _) = call(Mcp::finalization(&job, &question, "different", None));
    extracting + finalizing
}

fn distill(world: &mut World) -> Duration {
    let calls = model::claude(&world.sandbox, |_, _| None);
    world.configure(json!({"llm": model::cloud("anthropic")}));
    let (took, _) = world.run("distill --limit 100");
    assert!(!calls.lock().unwrap().is_empty(), "no model was asked");
    took
}

/// By then it has synced, and counted each reviewer's comments.
fn setup(world: &mut World) -> Duration {
    let asking = || await_phrase(&world.sandbox.pty(&["setup"]), "reviewer");
    timed(asking).0
}

fn cold(world: &World, command_line: &str) -> Duration {
    world.stop_daemon();
    world.run(command_line).0
}
