//! Starts the user's own editor and browser.

use std::{
    env, fs,
    process::{Command, Stdio},
    thread,
};

use proto::{Code, Error, Result};

const DEFAULT_EDITOR: &str = "vi";
const DEFAULT_BROWSER: &str = if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

/// Lets the person edit `text`. Returns `None` if the editor exits with an error, as after `:cq`.
pub fn edit(text: &str) -> Result<Option<String>> {
    let file = tempfile::Builder::new()
        .prefix("rule-")
        .suffix(".md")
        .tempfile()
        .map_err(Error::io("write into", &env::temp_dir()))?;
    let path = file.path();
    fs::write(path, format!("{text}\n")).map_err(Error::io("write", path))?;
    // The editor is run through the shell, as git runs it, because the variable may hold options.
    let editor = chosen_program(&["VISUAL", "EDITOR"], DEFAULT_EDITOR);
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(path)
        .status()
        .map_err(Error::io("run", "/bin/sh".as_ref()))?;
    if !status.success() {
        return Ok(None);
    }
    let edited = fs::read_to_string(path).map_err(Error::io("read", path))?;
    Ok(Some(edited))
}

/// Only `https` is opened, because the system's opener would also run files and other handlers.
pub fn open_in_browser(url: &str) -> Result<()> {
    let failure = || Code::CliOperationFailed.because(format!("No browser could open {url}"));
    if !url.starts_with("https://") {
        return Err(failure());
    }
    let mut browser = Command::new(chosen_program(&["BROWSER"], DEFAULT_BROWSER))
        .arg(url)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|_| failure())?;
    // Waiting on another thread leaves no zombie and does not hold the console up.
    thread::spawn(move || browser.wait());
    Ok(())
}

/// The first of the environment variables that is set and not empty, or else `default`.
fn chosen_program(variables: &[&str], default: &str) -> String {
    variables
        .iter()
        .filter_map(|name| env::var(name).ok())
        .find(|program| !program.is_empty())
        .unwrap_or_else(|| default.to_owned())
}
