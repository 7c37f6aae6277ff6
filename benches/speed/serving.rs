//! What any MCP server of rules can be timed on, in a store of repo-knowledge-mcp's format.

use std::{env, thread, time::Duration};

use crate::{
    data, history,
    rows::{holding, tool},
    support::*,
    table::{Figure, Row, Table},
    world::{Process, World, timed},
};

const COLD_HOOKS: usize = 10;

/// An agent does not ask flat out, which would take a core from a sync.
const PAUSE: Duration = Duration::from_millis(5);

#[rustfmt::skip]
pub fn at_two_sizes() -> Table {
    let mut rows = any_servers_rows();
    rows.extend([
        Row::sampled("hook PreToolUse", |world| holding("additionalContext", world.first_touch())),
        Row::new("The daemon's peak memory", |world| world.daemon().peak_memory()),
        Row::new("Cold hooks that deliver", cold_hooks),
        Row::new("get_rules during a sync, 99th percentile", during_a_sync),
    ]);
    Table {
        title: "Serving",
        columns: ["1,000 rules", "10,000"],
        world: Box::new(|column| data::adopted([1_000, 10_000][column])),
        rows,
    }
}

/// `other` is a program with its arguments.
pub fn beside(other: &[String]) -> Table {
    let other = other.to_vec();
    let world = move |column| {
        let mut world = data::adopted(1_000);
        if column == 1 {
            world.server = other.clone();
            // repo-knowledge-mcp refuses the keys that it does not know.
            let config = json!({"defaultRepo": REPO});
            write(&world.sandbox.home.join("config.json"), config.to_string());
            let bin = world.sandbox.root.join("bin");
            let path = format!("{}:{}", bin.display(), env::var("PATH").unwrap());
            world.sandbox.set("PATH", path);
            // repo-knowledge-mcp asks GitHub for the repository's id on every call.
            let repository = json!({"id": data::repo_id(0), "nameWithOwner": REPO});
            let answer = json!({"data": {"repository": repository}});
            stand_ins::script(&bin.join("gh"), &format!("echo '{answer}'\n"));
        }
        world
    };
    Table {
        title: "Beside another server, at 1,000 rules",
        columns: ["this", "the other"],
        world: Box::new(world),
        rows: any_servers_rows(),
    }
}

#[rustfmt::skip]
fn any_servers_rows() -> Vec<Row> {
    vec![
        Row::repeated(1, "First use of the store", first_answer).needed(),
        Row::sampled("Spawn to first answer, no daemon", |world| { world.stop_daemon(); first_answer(world) }),
        Row::sampled("Spawn to first answer", first_answer),
        Row::sampled("A call that does no work (ping)", |world| world.client().request("ping", &json!({})).0),
        tool("get_rules", |world| data::question(&mut world.random), "kn_").when("warm"),
        Row::new("Peak memory for each agent", |world| Process(world.client().server.id()).peak_memory()),
    ]
}

fn first_answer(world: &mut World) -> Duration {
    let question = data::question(&mut world.random);
    timed(|| world.connect().call("get_rules", &question)).0
}

/// Each of these hooks has to start the daemon.
fn cold_hooks(world: &mut World) -> Figure {
    let delivers = |_: &usize| {
        world.stop_daemon();
        let (_, reply) = world.first_touch();
        // A daemon that is still starting cannot be stopped.
        world.run("stats");
        !reply.is_empty()
    };
    let delivered = (0..COLD_HOOKS).filter(delivers).count();
    Figure::Amount(delivered as f64, "of 10")
}

/// The sync is that of the usual history.
fn during_a_sync(world: &mut World) -> Figure {
    world.rules = 200;
    history::write(world);
    let mut client = world.connect();
    let mut random = world.random.fork();
    let sandbox = &world.sandbox;
    let mut times = Vec::new();
    thread::scope(|scope| {
        let syncing = scope.spawn(|| sandbox.ok(&["sync"]));
        while !syncing.is_finished() {
            times.push(client.call("get_rules", &data::question(&mut random)).0);
            thread::sleep(PAUSE);
        }
    });
    times.sort();
    Figure::times(vec![times[times.len() * 99 / 100]])
}
