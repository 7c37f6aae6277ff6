//! Times every command, tool and hook through its real interface, with stand-ins for GitHub and the
//! model. Memory and processor time are read from `/proc`, so those rows need Linux.
//!
//! `cargo bench --bench speed -- [--keep] [FILTER...] [-- ANOTHER SERVER'S COMMAND]`
//!
//! A row runs if its name or its table's title holds one of the filters. `--keep` leaves the
//! scratch homes in place, for a profiler.

// A failed `unwrap` is the benchmark's failure.
#![allow(clippy::unwrap_used)]

mod client;
mod coverage;
mod data;
mod everyday;
mod extremes;
mod history;
mod rows;
mod serving;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/e2e/support/mod.rs"]
mod support;
mod table;
mod world;

fn main() {
    let mut arguments: Vec<String> = std::env::args().skip(1).collect();
    arguments.retain(|argument| argument != "--bench");
    let mut halves = arguments.splitn(2, |argument| argument == "--");
    let mut filters = halves.next().unwrap_or_default().to_vec();
    let keeps = filters.extract_if(.., |word| word == "--keep").count() > 0;

    let mut tables = vec![everyday::table(), serving::at_two_sizes()];
    tables.extend(halves.next().map(serving::beside));
    tables.extend(extremes::tables());
    coverage::check(&tables);
    let ran = tables.iter().filter(|table| table.run(&filters, keeps));
    assert!(ran.count() > 0, "no row's name holds one of {filters:?}");
}
