//! `export` prints the active rules in an agent's own format, or writes them into a folder. There
//! it replaces or removes only sealed text that nobody has edited.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use clap::{ArgGroup, Args};
use proto::{
    Code, Error, Result,
    calls::{ActiveRules, ExportRules},
};
use serde_json::json;

use super::args::RepoArgs;
use crate::{
    present::{self, count},
    rule_files::{self, Format, RuleFile, seal},
    session::Session,
    term, user_files,
};

const BOOTSTRAP: &str = "Before you edit files, call the `get_rules` tool of the `repo-knowledge` \
    MCP server with their paths, and follow the rules it returns.";

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).args(["bootstrap", "format"])))]
pub struct ExportArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Only a line that tells an agent to call get_rules
    #[arg(long)]
    bootstrap: bool,
    /// The agent's format
    #[arg(long)]
    format: Option<Format>,
    /// Write into this folder, such as .claude/rules, instead of to stdout
    #[arg(long, value_name = "FOLDER", requires = "format")]
    out: Option<PathBuf>,
}

/// `open_session` is not called for `--bootstrap`, which needs no home.
pub fn run(open_session: impl FnOnce() -> Result<Session>, args: ExportArgs) -> Result<()> {
    let Some(format) = args.format else {
        return term::print_line(BOOTSTRAP);
    };
    let session = open_session()?;
    let active = session.call(&args.repo.target(), ExportRules {})?;
    let Some(folder) = args.out else {
        return term::print_line(concatenate(&format.render(&active.rules)).trim_end());
    };
    let changes = if format == Format::AgentsMd {
        Changes::for_agents_md(&folder, &active)?
    } else {
        Changes::for_folder(&folder, format, &active)?
    };
    changes.apply()?;

    let written: Vec<&PathBuf> = changes.writes.keys().collect();
    let report = json!({
        "repo": active.repo,
        "rules": active.rules.len(),
        "written": written,
        "removed": changes.removals,
    });
    session.print(&report, |_| {
        format!(
            "{} in {} under {}; {} removed.",
            count(active.rules.len(), "rule"),
            count(written.len(), "file"),
            present::path(&folder),
            changes.removals.len()
        )
    })
}

/// Joins the files for printing. When there are several, a comment names each.
fn concatenate(files: &[RuleFile]) -> String {
    if let [only] = files {
        return only.text.clone();
    }
    files
        .iter()
        .map(|file| format!("<!-- {} -->\n{}\n", file.name, file.text))
        .collect()
}

/// What an export will do to a folder. All of it is checked before anything is written.
#[derive(Default)]
struct Changes {
    writes: BTreeMap<PathBuf, String>,
    removals: Vec<PathBuf>,
}

impl Changes {
    fn for_agents_md(folder: &Path, active: &ActiveRules) -> Result<Self> {
        let path = folder.join(rule_files::AGENTS_MD);
        let document = user_files::read(&path)?.unwrap_or_default();
        let section = rule_files::agents_md_section(&active.rules);
        let Ok(document) = seal::with_section(&document, &section, &active.repo) else {
            return Err(edited_by_hand(&path));
        };
        Ok(Self {
            writes: BTreeMap::from([(path, document)]),
            removals: Vec::new(),
        })
    }

    fn for_folder(folder: &Path, format: Format, active: &ActiveRules) -> Result<Self> {
        let is_intact = |text: String| seal::is_intact(&text, &active.repo);
        let mut changes = Self::default();
        for file in format.render(&active.rules) {
            let path = folder.join(&file.name);
            if path.is_symlink() || !user_files::read(&path)?.is_none_or(is_intact) {
                return Err(edited_by_hand(&path));
            }
            changes
                .writes
                .insert(path, seal::sealed(&file.text, &active.repo));
        }
        // A folder that does not exist yet holds nothing to remove.
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if format.matches_file_name(&entry.file_name().to_string_lossy())
                && !changes.writes.contains_key(&path)
                && fs::read_to_string(&path).is_ok_and(is_intact)
            {
                changes.removals.push(path);
            }
        }
        Ok(changes)
    }

    fn apply(&self) -> Result<()> {
        for (path, text) in &self.writes {
            if user_files::read(path)?.as_ref() != Some(text) {
                user_files::write(path, text)?;
            }
        }
        for path in &self.removals {
            user_files::remove(path)?;
        }
        Ok(())
    }
}

fn edited_by_hand(path: &Path) -> Error {
    Code::CliOperationFailed
        .because(format!(
            "{} holds text that this export did not write, and nothing was changed",
            path.display()
        ))
        .hint("Make the edit in `repo-knowledge review` instead, and delete the generated text.")
}
