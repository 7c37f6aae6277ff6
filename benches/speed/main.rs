//! Times MCP servers on the same made-up store; docs/performance.md has the method.
//!
//! `cargo bench -- [--rules N] [--sync OWNER/NAME] [-- ANOTHER SERVER'S COMMAND]`

mod client;
mod data;
mod everyday;
mod extremes;
mod sandbox;
mod serving;
mod timing;

use std::env;

use self::{
    data::Size,
    sandbox::{SHIM, Sandbox},
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USUAL_SIZES: [usize; 3] = [200, 1000, 2000];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let mut arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    arguments.retain(|argument| *argument != "--bench");
    let mut halves = arguments.splitn(2, |argument| *argument == "--");
    let options = halves.next().unwrap_or_default();
    let other_server = halves.next();
    let option = |name: &str| {
        options
            .iter()
            .copied()
            .skip_while(|word| *word != name)
            .nth(1)
    };

    let synced = option("--sync");
    if let Some(rules) = option("--rules") {
        return at_size(rules.parse()?, synced, other_server);
    }
    for rules in USUAL_SIZES {
        at_size(rules, synced, other_server)?;
    }
    at_extremes()
}

fn at_size(rules: usize, synced: Option<&str>, other_server: Option<&[&str]>) -> Result<()> {
    let serve = |server: &[&str]| -> Result<Sandbox> {
        println!("\n{} with {rules} rules", server.join(" "));
        let sandbox = Sandbox::new(Size::of_rules(rules), synced)?;
        serving::answers(&sandbox, server)?;
        if synced.is_some() {
            serving::answers_during_sync(&sandbox, server)?;
        }
        Ok(sandbox)
    };
    if let Some(server) = other_server {
        serve(server)?;
    }
    let sandbox = serve(&[SHIM])?;
    sandbox.create_checkout()?;
    everyday::hooks(&sandbox)?;
    everyday::check(&sandbox)?;
    everyday::writes(&sandbox)
}

fn at_extremes() -> Result<()> {
    let history = Size::LONG_HISTORY;
    println!(
        "\n{} threads and {} rules",
        history.threads(),
        history.rules
    );
    everyday::report(&Sandbox::new(history, None)?)?;

    println!("\nA nested `!()` and a name of 4,096 bytes");
    extremes::nested_glob(&Sandbox::new(Size::of_rules(1), None)?)?;

    println!("\n100,000 files and 1,000 globs");
    let sandbox = Sandbox::new(Size::of_rules(extremes::RULES), None)?;
    sandbox.create_checkout()?;
    extremes::inbox(&sandbox)
}
