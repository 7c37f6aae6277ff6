//! `export` prints the active rules in an agent's own format, or writes them into a folder. There
//! it replaces or removes only sealed text that nobody has edited. With `--check` it only says
//! whether it would change anything.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use clap::{ArgGroup, Args, ValueEnum};
use proto::{
    Code, Error, Result,
    calls::{ActiveRules, ExportRules},
};
use serde_json::json;

use super::args::RepoArgs;
use crate::{
    git,
    present::{self, count},
    rule_files::{self, Format, RuleFile, seal},
    session::Session,
    term, user_files,
};

const BOOTSTRAP: &str = "Before you edit files, call the `get_rules` tool of the `repo-knowledge` \
    MCP server with their paths, and follow the rules it returns.";

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).multiple(true).args(["bootstrap", "format", "check"])))]
pub struct ExportArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Only a line that tells an agent to call get_rules
    #[arg(long, conflicts_with_all = ["format", "check"])]
    bootstrap: bool,
    /// The agent's format
    #[arg(long)]
    format: Option<Format>,
    /// Write into this folder, such as .claude/rules, instead of to stdout
    #[arg(long, value_name = "FOLDER", requires = "format")]
    out: Option<PathBuf>,
    /// Write nothing, and fail if an export is out of date [default: those in the usual folders]
    #[arg(long)]
    check: bool,
}

/// `open_session` is not called for `--bootstrap`, which needs no home.
pub fn run(open_session: impl FnOnce() -> Result<Session>, args: ExportArgs) -> Result<()> {
    if args.check {
        return check(&open_session()?, args);
    }
    let Some(format) = args.format else {
        return term::print_line(BOOTSTRAP);
    };
    let session = open_session()?;
    let active = session.call(&args.repo.target(), ExportRules {})?;
    let Some(folder) = args.out else {
        return term::print_line(concatenate(&format.render(&active)).trim_end());
    };
    let changes = Changes::new(&folder, format, &active)?;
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

/// Prints what was compared, and then fails if an export would change any of it.
fn check(session: &Session, args: ExportArgs) -> Result<()> {
    let target = args.repo.target();
    let active = session.call(&target, ExportRules {})?;
    let here = target.workspace().unwrap_or(Path::new("."));
    let root = git::root_of(here).unwrap_or_else(|| here.to_owned());
    let in_usual_folder = |format: Format| (format, root.join(format.usual_folder()));
    let exports: Vec<(Format, PathBuf)> = match (args.format, args.out) {
        (Some(format), Some(folder)) => vec![(format, folder)],
        (Some(format), None) => vec![in_usual_folder(format)],
        (None, _) => {
            let usual = Format::value_variants()
                .iter()
                .copied()
                .map(in_usual_folder);
            usual
                .filter(|(format, folder)| holds_export(folder, *format))
                .collect()
        }
    };
    if exports.is_empty() {
        return Err(Code::CliOperationFailed
            .because("there is no export in the usual folders")
            .hint("Name one with --format and --out."));
    }

    let mut outdated = Vec::new();
    let mut remedies = Vec::new();
    for (format, folder) in &exports {
        let files = Changes::new(folder, *format, &active)?.outdated()?;
        if !files.is_empty() {
            remedies.push(command_for(*format, folder));
        }
        outdated.extend(files);
    }
    let folders: Vec<&PathBuf> = exports.iter().map(|(_, folder)| folder).collect();
    let report = json!({
        "repo": active.repo,
        "rules": active.rules.len(),
        "checked": folders,
        "outdated": outdated,
    });
    session.print(&report, |_| {
        if outdated.is_empty() {
            let rules = count(active.rules.len(), "rule");
            return format!("Up to date: {rules} in {}.", count(exports.len(), "export"));
        }
        let lines = outdated
            .iter()
            .map(|path| format!("Out of date: {}\n", present::path(path)));
        lines.collect()
    })?;
    if outdated.is_empty() {
        return Ok(());
    }
    Err(Code::CliOperationFailed
        .because(format!(
            "the export is out of date in {}",
            count(outdated.len(), "file")
        ))
        .hint(format!("Run {}.", remedies.join(" and "))))
}

fn holds_export(folder: &Path, format: Format) -> bool {
    if format == Format::AgentsMd {
        let document = fs::read(folder.join(rule_files::AGENTS_MD)).unwrap_or_default();
        return seal::is_in(&String::from_utf8_lossy(&document));
    }
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| format.matches_file_name(&entry.file_name().to_string_lossy()))
}

fn command_for(format: Format, folder: &Path) -> String {
    let folder = folder.to_string_lossy();
    let folder = shlex::try_quote(&folder).unwrap_or_default();
    format!("`repo-knowledge export --format {format} --out {folder}`")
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
    fn new(folder: &Path, format: Format, active: &ActiveRules) -> Result<Self> {
        if format == Format::AgentsMd {
            Self::for_agents_md(folder, active)
        } else {
            Self::for_folder(folder, format, active)
        }
    }

    fn for_agents_md(folder: &Path, active: &ActiveRules) -> Result<Self> {
        let path = folder.join(rule_files::AGENTS_MD);
        let document = user_files::read(&path)?.unwrap_or_default();
        let section = rule_files::agents_md_section(active);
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
        for file in format.render(active) {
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

    /// The files that would say something else afterwards. A formatter's work does not count.
    fn outdated(&self) -> Result<Vec<PathBuf>> {
        let mut outdated = self.removals.clone();
        for (path, text) in &self.writes {
            if !user_files::read(path)?.is_some_and(|present| seal::is_same(&present, text)) {
                outdated.push(path.clone());
            }
        }
        Ok(outdated)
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
