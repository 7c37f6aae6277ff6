//! What is made from the grammar: the help, grouped by stage of work, completions and man pages.

use std::{fs, path::PathBuf};

use clap::{Args, Subcommand, builder::Styles};
use clap_complete::Shell;
use clap_mangen::Man;
use proto::{Error, Result};

use crate::{programs, term, wrapping};

/// Each stage's heading and its first command. A stage has all the commands up to the next stage's
/// first, so none can be left out.
const STAGES: [(&str, &str); 6] = [
    ("Get started", "demo"),
    ("Learn rules", "sync"),
    ("Decide on rules", "review"),
    ("Use the rules", "rules"),
    ("Look after it", "status"),
    ("For scripts and tools", "ctl"),
];

/// A help template for clap, which by itself has only one list of commands.
pub fn template<Commands: Subcommand>() -> String {
    let styles = Styles::default();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let grammar = Commands::augment_subcommands(clap::Command::default());
    let names = grammar.get_subcommands().map(clap::Command::get_name);
    let width = names.map(str::len).max().unwrap_or_default();
    let indent = " ".repeat(width + 4);
    let about_width = term::text_width().saturating_sub(indent.len());

    let mut text = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for command in grammar.get_subcommands() {
        let name = command.get_name();
        if let Some((heading, _)) = STAGES.iter().find(|(_, first)| *first == name) {
            text += &format!("\n{header}{heading}:{header:#}\n");
        }
        let about = command.get_about().cloned().unwrap_or_default().to_string();
        let about = wrapping::fill(&about, about_width).replace('\n', &format!("\n{indent}"));
        text += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
    }
    text + &format!("\n{header}Options:{header:#}\n{{options}}")
}

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell to print it for
    shell: Shell,
}

pub fn completions(mut grammar: clap::Command, args: CompletionsArgs) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, programs::CLI, &mut script);
    term::print_bytes(&script)
}

#[derive(Args)]
pub struct ManArgs {
    /// Write the pages into this directory
    directory: Option<PathBuf>,
}

pub fn man(grammar: clap::Command, args: ManArgs) -> Result<()> {
    if let Some(directory) = &args.directory {
        fs::create_dir_all(directory).map_err(Error::io("write into", directory))?;
        return clap_mangen::generate_to(grammar, directory)
            .map_err(Error::io("write into", directory));
    }
    let mut page = Vec::new();
    Man::new(grammar)
        .render(&mut page)
        .map_err(Error::internal)?;
    term::print_bytes(&page)
}
#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::commands::Cli;

    #[test]
    fn the_stages_begin_with_the_first_command_and_follow_in_order() {
        let grammar = Cli::command();
        let position = |name| {
            let mut commands = grammar.get_subcommands();
            commands.position(|command| command.get_name() == name)
        };
        let starts = STAGES.map(|(_, first)| position(first).expect(first));
        assert_eq!(starts[0], 0);
        assert!(starts.is_sorted(), "{starts:?}");
    }
}
