//! What grows with something other than the store: conversations, repositories and checkouts.

use std::{thread, time::Duration};

use crate::{
    data,
    rows::{command, holding, tool},
    support::*,
    table::{Figure, Row, Table},
    world::{World, timed},
};

const TIMED_HOOKS: u32 = 300;
const IDLE_SECONDS: u64 = 10;

#[rustfmt::skip]
pub fn tables() -> [Table; 5] {
    [
        Table {
            title: "After many conversations",
            columns: ["none", "5,000"],
            world: Box::new(|column| after_conversations([0, 5_000][column])),
            rows: vec![Row::repeated(1, "A hook's cost in the daemon", cost_of_a_hook)],
        },
        Table {
            title: "An idle daemon, with 200 rules in each repository",
            columns: ["1 repository", "100"],
            world: Box::new(|column| with_repositories([1, 100][column])),
            rows: vec![
                Row::new("Wake-ups", wake_ups),
                Row::new("Memory", |world| world.daemon().memory()),
            ],
        },
        Table {
            title: "Changed JSON that no rule covers",
            columns: ["none", "47 MiB"],
            world: Box::new(|column| with_changed_data([0, 55][column])),
            rows: vec![Row::new("The daemon's peak memory after a prompt", peak_after_a_prompt)],
        },
        Table {
            title: "A glob that matches nothing for each 100 files",
            columns: ["10,000 files", "100,000"],
            world: Box::new(|column| with_lost_scopes([100, 1_000][column])),
            rows: vec![
                Row::repeated(1, "ctl inbox, the first", |world| world.run("ctl inbox").0),
                Row::repeated(1, "Until it has the rules without files", await_rechecks).needed(),
                command("ctl inbox", "recheck"),
                Row::repeated(3, "ctl inbox, right after a commit", inbox_after_a_commit),
            ],
        },
        Table {
            title: "A nested `!()` glob",
            columns: ["1 rule", "10"],
            world: Box::new(|column| with_nested_globs([1, 10][column])),
            rows: vec![tool("get_rules", |_| json!({"file_paths": ["a".repeat(4096)]}), "rules").when("for a name of 4,096 bytes")],
        },
    ]
}

/// The daemon remembers each edit, and what each conversation was given.
fn edit_once_in_each(world: &World, conversations: u32) {
    let file = world.sandbox.cwd.join("area1/src/a.rs");
    let input = json!({"file_path": file, "old_string": "a();", "new_string": "b();"});
    let edit = json!({"tool_name": "Edit", "tool_input": input});
    for _ in 0..conversations {
        let reply = world.hook("PreToolUse", fastrand::u64(..), edit.clone());
        holding("additionalContext", reply);
    }
}

fn after_conversations(count: u32) -> World {
    let world = data::adopted(200);
    world.run("rules area1/src/a.rs");
    edit_once_in_each(&world, count);
    world
}

fn cost_of_a_hook(world: &mut World) -> Duration {
    let hooks = || edit_once_in_each(world, TIMED_HOOKS);
    world.daemon().time_during(hooks) / TIMED_HOOKS
}

/// Each has been asked for rules once.
fn with_repositories(count: usize) -> World {
    let world = World::new(200);
    for name in data::write_home(&world, count) {
        world.run(&format!("rules --repo {name} area1/src/a.rs"));
    }
    world
}

fn wake_ups(world: &mut World) -> Figure {
    let daemon = world.daemon();
    thread::sleep(Duration::from_secs(2));
    let count = daemon.wake_ups_within(Duration::from_secs(IDLE_SECONDS));
    Figure::Amount((count * 60 / IDLE_SECONDS) as f64, "a minute")
}

fn with_changed_data(files: usize) -> World {
    let world = data::adopted(200);
    // The daemon watches a turn only for the sake of a trigger.
    data::edit_rules(&world.sandbox.home, |text| {
        text.replace("status: active", "status: active\ntriggers: ['legacy']")
    });
    let paths = (0..files).map(|file| world.sandbox.cwd.join(format!("data/{file}.json")));
    paths.clone().for_each(|path| write(&path, ""));
    world.commit_all();
    let numbers = (0..115_000).map(|value| format!(" {}.5,\n", value % 997));
    let numbers: String = numbers.collect();
    paths.for_each(|path| write(&path, &numbers));
    world.run("list");
    world
}

fn peak_after_a_prompt(world: &mut World) -> Figure {
    world.hook("UserPromptSubmit", 1, json!({"prompt": "Go on."}));
    world.hook("Stop", 1, json!({}));
    // The daemon may go on reading after the hook has left.
    let daemon = world.daemon();
    let rest = || thread::sleep(Duration::from_secs(5));
    while daemon.time_during(rest) > Duration::from_millis(50) {}
    daemon.peak_memory()
}

/// Every rule has a glob of its own that matches no file, which is the most to search for.
fn with_lost_scopes(rules: usize) -> World {
    let world = data::adopted(rules);
    let mut number = 0;
    data::edit_rules(&world.sandbox.home, |text| {
        number += 1;
        text.replace("  - area", &format!("  - '**/gone{number}/**/*.rs'\n# "))
    });
    for number in 0..rules * 100 {
        let path = format!("area{}/src/file{number}.rs", number / 100);
        write(&world.sandbox.cwd.join(path), "");
    }
    world.commit_all();
    world.run("list");
    world
}

fn await_rechecks(world: &mut World) -> Duration {
    let has_all = || items(&world.sandbox.ok(&["ctl", "inbox"])["items"]).len() >= world.rules;
    timed(|| eventually("the rules without files", has_all)).0
}

fn inbox_after_a_commit(world: &mut World) -> Duration {
    world.commit_all();
    let (took, _) = world.run("ctl inbox");
    // The daemon gets the time to read this commit, so that the next is new to it as well.
    thread::sleep(Duration::from_millis(5 * world.rules as u64));
    took
}

fn with_nested_globs(rules: usize) -> World {
    let world = data::adopted(rules);
    let mut number = 0;
    data::edit_rules(&world.sandbox.home, |text| {
        number += 1;
        text.replace("  - area", &format!("  - '**/*!(*!(a*)b{number})'\n# "))
    });
    world
}
