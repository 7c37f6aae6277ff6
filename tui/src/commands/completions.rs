//! `completions` prints a shell's completion script.

use clap::Args;
use clap_complete::Shell;
use proto::Result;

use crate::{programs, term};

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell to print it for
    shell: Shell,
}

pub fn run(mut grammar: clap::Command, args: CompletionsArgs) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, programs::CLI, &mut script);
    term::print_bytes(&script)
}
