//! A checkout of the sample repository, in which an agent has just made a change.

use std::{env, fs, path::Path, process::Command};

use proto::{Code, Error, Result};

use super::sample::{self, Review};

pub const CHANGED_FILE: &str = "src/orders/refund.rs";
pub const ADDED_LINE: &str = "    pub amount: f64,";

pub fn create(root: &Path, reviews: &[&Review]) -> Result<()> {
    // Only the names of these files matter, since the console counts the files in a scope.
    for review in reviews {
        write(&root.join(&review.path), "")?;
    }
    let changed_file = root.join(CHANGED_FILE);
    let start = "pub struct Refund {\n    pub order: OrderId,";
    write(&changed_file, &format!("{start}\n}}\n"))?;

    let remote = format!("https://github.com/{}", sample::NAME);
    git(root, &["init", "--initial-branch=main"])?;
    git(root, &["remote", "add", "origin", &remote])?;
    git(root, &["add", "."])?;
    git(root, &["commit", "--message=Start"])?;
    write(&changed_file, &format!("{start}\n{ADDED_LINE}\n}}\n"))
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    fs::write(path, text).map_err(Error::io("write", path))
}

/// Runs git without the user's settings, which may sign commits or run hooks.
fn git(root: &Path, arguments: &[&str]) -> Result<()> {
    let output = Command::new("git")
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .args([
            "-c",
            "user.name=Sample",
            "-c",
            "user.email=sample@example.com",
        ])
        .args(arguments)
        .current_dir(root)
        .output();
    let complaint = match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Code::CliOperationFailed
        .because(format!(
            "git could not make the sample's checkout: {complaint}"
        ))
        .hint("Install git 2.28 or later."))
}
