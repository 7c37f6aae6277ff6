//! Every command, tool and hook has a row that is named after it, or a reason to have none.

use std::{collections::HashSet, fs};

use proto::{catalogue::TOOLS, vocabulary::Agent};

use crate::{support::Sandbox, table::Table};

const WITHOUT_A_ROW: [(&str, &str); 3] = [
    ("demo", "it has a home of its own, with a fixed sample"),
    ("eval", "it asks the model about a fixed corpus"),
    ("daemon run", "the rows without a daemon start it"),
];

pub fn check(tables: &[Table]) {
    let rows = tables.iter().flat_map(|table| &table.rows);
    let names = rows
        .map(|row| row.name.as_str())
        .chain(WITHOUT_A_ROW.map(|(name, _reason)| name));
    let covered: HashSet<String> = names.flat_map(beginnings).collect();

    let tools = TOOLS.iter().map(|tool| format!("tool-{}", tool.name));
    let events = Agent::Claude.facts().registered_events();
    let hooks = events.map(|event| format!("hook-{}", event.name));
    let all = commands().into_iter().chain(tools).chain(hooks);
    let missing = Vec::from_iter(all.filter(|name| !covered.contains(name)));
    assert!(missing.is_empty(), "no row and no reason for {missing:?}");
}

/// `ctl inbox, first` gives `ctl` and `ctl-inbox`.
fn beginnings(name: &str) -> Vec<String> {
    let words = Vec::from_iter(name.split(',').next().unwrap().split(' '));
    (1..=words.len())
        .map(|end| words[..end].join("-"))
        .collect()
}

/// As their man pages name them.
fn commands() -> Vec<String> {
    let sandbox = Sandbox::bare();
    sandbox.run(&["man", "pages"]);
    let pages = fs::read_dir(sandbox.cwd.join("pages")).unwrap();
    let names = pages.filter_map(|page| {
        let file = page.unwrap().file_name().into_string().unwrap();
        let name = file.strip_prefix("repo-knowledge-")?.strip_suffix(".1")?;
        Some(name.to_owned())
    });
    let names = Vec::from_iter(names);
    assert!(!names.is_empty(), "`man` wrote no page for a command");
    names
}
