//! Completions and man pages, made from the command line's grammar.

use std::{fs, path::PathBuf};

use clap::CommandFactory;
use clap_complete::Shell;
use proto::{Error, Result};

use crate::{cli::Cli, session::print_bytes};

pub fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "repo-knowledge", &mut script);
    print_bytes(&script)
}

pub fn man(directory: Option<PathBuf>) -> Result<()> {
    match directory {
        Some(directory) => fs::create_dir_all(&directory)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &directory))
            .map_err(Error::io("write into", &directory)),
        None => {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command())
                .render(&mut page)
                .map_err(Error::internal)?;
            print_bytes(&page)
        }
    }
}
