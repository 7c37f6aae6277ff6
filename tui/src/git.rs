//! Asks git about the checkout that holds the working directory.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use proto::{Code, Error, Result};

/// What the working tree or the index is compared with.
#[derive(Clone, Copy)]
pub enum Changes<'a> {
    Staged,
    Since(&'a str),
}

/// The working directory, relative to the checkout's root. It is `None` outside a checkout.
pub fn working_directory() -> Option<PathBuf> {
    let prefix = run(&["rev-parse", "--show-prefix"]).ok()?;
    Some(PathBuf::from(prefix.trim_end_matches('\n')))
}

/// The root of the checkout around `folder`. It is `None` outside a checkout.
pub fn root_of(folder: &Path) -> Option<PathBuf> {
    let root = run(&["-C", folder.to_str()?, "rev-parse", "--show-toplevel"]).ok()?;
    Some(PathBuf::from(root.trim_end_matches('\n')))
}

/// The tracked files below `folder`, relative to the checkout's root.
pub fn files_in(folder: &str) -> Result<Vec<String>> {
    let listing = run(&["ls-files", "-z", "--full-name", "--", folder])?;
    Ok(split_names(&listing))
}

/// The changed files, relative to the checkout's root.
pub fn changed_files(changes: Changes) -> Result<Vec<String>> {
    let listing = run_diff(changes, &["--name-only", "-z"])?;
    Ok(split_names(&listing))
}

pub fn diff(changes: Changes) -> Result<String> {
    run_diff(changes, &[])
}

fn run_diff(changes: Changes, options: &[&str]) -> Result<String> {
    let mut arguments = vec!["diff", "--no-color", "--no-ext-diff", "--no-relative"];
    arguments.extend(options);
    arguments.push(match changes {
        Changes::Staged => "--cached",
        Changes::Since(revision) => revision,
    });
    arguments.push("--");
    run(&arguments)
}

fn split_names(listing: &str) -> Vec<String> {
    listing.split_terminator('\0').map(str::to_owned).collect()
}

fn run(arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .map_err(Error::io("run", "git".as_ref()))?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let complaint = stderr.lines().next().unwrap_or_default();
        return Err(Code::CliOperationFailed
            .because(format!("git said: {complaint}"))
            .hint("Run it in a checkout, with a revision that exists."));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
