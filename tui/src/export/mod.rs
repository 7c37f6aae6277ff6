//! `export --format`. What it writes ends in a seal, and it replaces or removes only sealed text
//! that is still as it was written.

mod formats;

use std::{
    fs,
    path::{Path, PathBuf},
};

use proto::{
    Code, Error, RepoName, Result,
    calls::{ExportRules, Target},
    sha256_hex,
};
use serde_json::json;

use self::formats::File;
pub use self::formats::Format;
use crate::{
    session::{Session, print_line},
    terminal::count,
    user_files,
};

const BEGINNING: &str = "<!-- repo-knowledge: generated from here to its seal -->\n";
const SEAL: &str = "<!-- repo-knowledge seal ";

pub fn run(
    session: &Session,
    target: &Target,
    format: Format,
    folder: Option<PathBuf>,
) -> Result<()> {
    let active = session.call(target, ExportRules {})?;
    let files = format.render(&active.rules);
    let Some(folder) = folder else {
        let titled = |file: &File| {
            if files.len() > 1 {
                format!("<!-- {} -->\n{}", file.name, file.text)
            } else {
                file.text.clone()
            }
        };
        return print_line(
            files
                .iter()
                .map(titled)
                .collect::<Vec<_>>()
                .join("\n")
                .trim_end(),
        );
    };
    // All is checked before anything is written.
    let (writes, removals) = match (format, files.first()) {
        (Format::AgentsMd, Some(section)) => (
            vec![into_agents_md(&folder, section, &active.repo)?],
            Vec::new(),
        ),
        _ => into_folder(&folder, format, &files, &active.repo)?,
    };
    for (path, text) in &writes {
        if user_files::read(path)?.as_ref() != Some(text) {
            user_files::write(path, text)?;
        }
    }
    removals
        .iter()
        .try_for_each(|path| user_files::remove(path))?;
    let written: Vec<_> = writes.iter().map(|(path, _)| path).collect();
    session.print(
        &json!({"repo": active.repo, "rules": active.rules.len(), "written": written, "removed": removals}),
        |_| {
            format!(
                "{} in {} under {}; {} removed.",
                count(active.rules.len(), "rule"),
                count(written.len(), "file"),
                folder.display(),
                removals.len()
            )
        },
    )
}

fn sealed(text: &str, repo: &RepoName) -> String {
    format!("{text}{SEAL}{repo} {} -->\n", &sha256_hex(text)[..12])
}

fn is_intact(text: &str, repo: &RepoName) -> bool {
    // A checkout may have turned the line ends into CRLF.
    let text = text.replace("\r\n", "\n");
    text.rfind(SEAL)
        .is_some_and(|at| sealed(&text[..at], repo).trim_end() == text.trim_end())
}

fn not_ours(path: &Path) -> Error {
    Code::CliOperationFailed
        .because(format!(
            "{} holds text that this export did not write, and nothing was changed",
            path.display()
        ))
        .hint("Make the edit in `repo-knowledge review` instead, and delete the generated text.")
}

type Writes = Vec<(PathBuf, String)>;

fn into_folder(
    folder: &Path,
    format: Format,
    files: &[File],
    repo: &RepoName,
) -> Result<(Writes, Vec<PathBuf>)> {
    let writes: Writes = files
        .iter()
        .map(|file| (folder.join(&file.name), sealed(&file.text, repo)))
        .collect();
    for (path, _) in &writes {
        if path.is_symlink() || user_files::read(path)?.is_some_and(|text| !is_intact(&text, repo))
        {
            return Err(not_ours(path));
        }
    }
    let is_of_format = |name: &str| {
        name.starts_with("repo-knowledge-")
            && name
                .find('.')
                .is_some_and(|dot| name[dot..] == *format.suffix())
    };
    let earlier = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_str().is_some_and(is_of_format));
    let outdated = earlier
        .map(|entry| entry.path())
        .filter(|path| writes.iter().all(|(kept, _)| kept != path));
    let removals = outdated
        .filter(|path| fs::read_to_string(path).is_ok_and(|text| is_intact(&text, repo)))
        .collect();
    Ok((writes, removals))
}

fn into_agents_md(folder: &Path, section: &File, repo: &RepoName) -> Result<(PathBuf, String)> {
    let path = folder.join(&section.name);
    let (old, new) = (
        user_files::read(&path)?.unwrap_or_default(),
        sealed(&format!("{BEGINNING}{}", section.text), repo),
    );
    let Some(start) = old.find(BEGINNING.trim_end()) else {
        let gap = if old.is_empty() {
            ""
        } else if old.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        return Ok((path, format!("{old}{gap}{new}")));
    };
    let seal = old[start..].find(SEAL).map(|at| start + at);
    let end = seal.map(|seal| old[seal..].find('\n').map_or(old.len(), |at| seal + at + 1));
    let end = end
        .filter(|end| is_intact(&old[start..*end], repo))
        .ok_or_else(|| not_ours(&path))?;
    Ok((path, format!("{}{new}{}", &old[..start], &old[end..])))
}
