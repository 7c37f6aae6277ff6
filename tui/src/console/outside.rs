//! The other programs that the console starts: the user's editor and their browser.

use std::{
    env, fs,
    process::{Command, Stdio},
};

use proto::{Code, Error, Result};

/// `None` if the editor was left with an error, as `:cq` does.
pub fn edit(text: &str) -> Result<Option<String>> {
    let file = tempfile::Builder::new()
        .prefix("rule-")
        .suffix(".md")
        .tempfile()
        .map_err(Error::io("write into", &env::temp_dir()))?;
    fs::write(file.path(), format!("{text}\n")).map_err(Error::io("write", file.path()))?;
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .filter_map(|name| env::var(name).ok())
        .find(|editor| !editor.is_empty());
    // Through the shell, as git does, because the variable may hold options.
    let script = format!("{} \"$1\"", editor.as_deref().unwrap_or("vi"));
    let status = Command::new("/bin/sh")
        .args(["-c", &script, "sh"])
        .arg(file.path())
        .status()
        .map_err(Error::io("run", "/bin/sh".as_ref()))?;
    status
        .success()
        .then(|| fs::read_to_string(file.path()).map_err(Error::io("read", file.path())))
        .transpose()
}

pub fn open(url: &str) -> Result<()> {
    let failure = || Code::CliOperationFailed.because(format!("No browser could open {url}"));
    if !url.starts_with("https://") {
        return Err(failure());
    }
    let usual = if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let browser = env::var("BROWSER")
        .ok()
        .filter(|browser| !browser.is_empty())
        .unwrap_or_else(|| usual.to_owned());
    let mut child = Command::new(browser)
        .arg(url)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|_| failure())?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
