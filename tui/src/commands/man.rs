//! `man` prints the man page, or writes one for every command.

use std::{fs, path::PathBuf};

use clap::Args;
use clap_mangen::Man;
use proto::{Error, Result};

use crate::term;

#[derive(Args)]
pub struct ManArgs {
    /// Write the pages into this directory
    directory: Option<PathBuf>,
}

pub fn run(grammar: clap::Command, args: ManArgs) -> Result<()> {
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
