//! `export` prints the active rules in an agent's own format, or writes them into a folder. There
//! it changes only sealed text that nobody has edited, and in that only the rules of this home.
//! With `--check` it only says whether it would change anything.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use clap::{ArgGroup, Args, ValueEnum};
use proto::{
    Code, Error, Result,
    calls::{ActiveRules, ExportRules, ListSuperseded, Target},
    export::AGENTS_MD,
};
use serde_json::json;

use super::args::RepoArgs;
use crate::{
    present::{self, count},
    rule_files::{Format, Item, RuleFile, seal},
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
    let target = args.repo.target();
    let active = session.call(&target, ExportRules {})?;
    let Some(folder) = args.out else {
        return term::print_line(concatenate(&format.render(format.items(&active))).trim_end());
    };
    let changes = Changes::new(&session, &target, &folder, format, &active)?;
    changes.apply()?;

    let written: Vec<&PathBuf> = changes.writes.keys().collect();
    let report = json!({
        "repo": active.repo,
        "rules": active.rules.len(),
        "written": written,
        "removed": changes.removals,
        "kept": changes.kept,
    });
    session.print(&report, |_| {
        format!(
            "{} in {} under {}; {} removed.{}",
            count(active.rules.len(), "rule"),
            count(written.len(), "file"),
            present::path(&folder),
            changes.removals.len(),
            about_kept(changes.kept)
        )
    })
}

/// Prints what was compared, and then fails if an export would change any of it.
fn check(session: &Session, args: ExportArgs) -> Result<()> {
    let target = args.repo.target();
    let active = session.call(&target, ExportRules {})?;
    let folder = target.workspace().or(target.cwd.as_deref());
    let root = folder.and_then(proto::checkout_root).or(target.workspace());
    let root = root.unwrap_or(Path::new("."));
    let in_usual_folder = |format: Format| (format, root.join(format.usual_folder().path));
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
    let mut kept = 0;
    for (format, folder) in &exports {
        let changes = Changes::new(session, &target, folder, *format, &active)?;
        if !changes.outdated.is_empty() {
            remedies.push(command_for(*format, folder));
        }
        outdated.extend(changes.outdated);
        kept = kept.max(changes.kept);
    }
    let folders: Vec<&PathBuf> = exports.iter().map(|(_, folder)| folder).collect();
    let report = json!({
        "repo": active.repo,
        "rules": active.rules.len(),
        "checked": folders,
        "outdated": outdated,
        "kept": kept,
    });
    session.print(&report, |_| {
        if outdated.is_empty() {
            let rules = count(active.rules.len(), "rule");
            let exports = count(exports.len(), "export");
            return format!("Up to date: {rules} in {exports}.{}", about_kept(kept));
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

fn about_kept(kept: usize) -> String {
    if kept == 0 {
        return String::new();
    }
    format!(
        "\nThe export also keeps {} that you have not approved in that wording. \
         `repo-knowledge import` proposes any that you have not seen.",
        count(kept, "rule")
    )
}

fn holds_export(folder: &Path, format: Format) -> bool {
    if format == Format::AgentsMd {
        let document = fs::read(folder.join(AGENTS_MD)).unwrap_or_default();
        return seal::is_in(&String::from_utf8_lossy(&document));
    }
    !file_names(folder, format).is_empty()
}

/// The files that an export in this format could have written. A missing folder has none.
fn file_names(folder: &Path, format: Format) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names
        .filter(|name| format.matches_file_name(name))
        .collect()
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
    /// The files that will say something else afterwards. A formatter's work does not count.
    outdated: BTreeSet<PathBuf>,
    /// How many rules stay that are not active here in that wording.
    kept: usize,
}

impl Changes {
    fn new(
        session: &Session,
        target: &Target,
        folder: &Path,
        format: Format,
        active: &ActiveRules,
    ) -> Result<Self> {
        let earlier = earlier_export(folder, format)?;
        let mut kept: Vec<Item> = earlier
            .iter()
            .flat_map(|file| format.items_in(file))
            .collect();
        let mut items = format.items(active);
        remove_known(&mut kept, &items);
        if !kept.is_empty() {
            let versions = session.call(target, ListSuperseded {})?.versions;
            let superseded = versions.iter().map(|rule| format.item(rule, Vec::new()));
            remove_known(&mut kept, &superseded.collect::<Vec<_>>());
        }
        // A wording that this home has never had is a colleague's edit, which ours must not undo.
        items.retain(|item| kept.iter().all(|other| other.id != item.id));

        let mut changes = Self {
            kept: kept.len(),
            ..Self::default()
        };
        items.append(&mut kept);
        for file in format.render(items) {
            let path = folder.join(&file.name);
            let present = user_files::read(&path)?;
            let before = earlier.iter().find(|before| before.name == file.name);
            if before.is_none_or(|before| contents(before, format) != contents(&file, format)) {
                changes.outdated.insert(path.clone());
            }
            let text = if format == Format::AgentsMd {
                seal::with_section(&present.unwrap_or_default(), &file.text)
            } else if path.is_symlink() || (present.is_some() && before.is_none()) {
                Err(seal::Edited)
            } else {
                Ok(seal::sealed(&file.text))
            };
            let text = text.map_err(|_| edited_by_hand(&path))?;
            changes.writes.insert(path, text);
        }
        for path in earlier.iter().map(|file| folder.join(&file.name)) {
            if !changes.writes.contains_key(&path) {
                changes.outdated.insert(path.clone());
                changes.removals.push(path);
            }
        }
        Ok(changes)
    }

    /// Files are removed last, so that a rule that moves to another is always in one of them.
    fn apply(&self) -> Result<()> {
        for (path, text) in &self.writes {
            if self.outdated.contains(path) {
                user_files::write(path, text)?;
            }
        }
        for path in &self.removals {
            user_files::remove(path)?;
        }
        Ok(())
    }
}

/// The exported text in `folder`, without its seals. It is an error if any of it was edited.
fn earlier_export(folder: &Path, format: Format) -> Result<Vec<RuleFile>> {
    let names = match format {
        Format::AgentsMd => vec![AGENTS_MD.to_owned()],
        _ => file_names(folder, format),
    };
    let mut files = Vec::new();
    for name in names {
        let path = folder.join(&name);
        let edited = |_| edited_by_hand(&path);
        let document = user_files::read(&path)?.unwrap_or_default();
        let exported = match format {
            Format::AgentsMd => seal::find_section(&document).map_err(edited)?,
            _ => seal::is_in(&document).then_some(0..document.len()),
        };
        if let Some(range) = exported {
            let text = seal::unsealed(&document[range]).map_err(edited)?;
            files.push(RuleFile { name, text });
        }
    }
    Ok(files)
}

fn remove_known(items: &mut Vec<Item>, known: &[Item]) {
    let known: BTreeSet<&String> = known.iter().map(|item| &item.content).collect();
    items.retain(|item| !known.contains(&item.content));
}

fn contents(file: &RuleFile, format: Format) -> BTreeSet<String> {
    let items = format.items_in(file).into_iter();
    items.map(|item| item.content).collect()
}

fn edited_by_hand(path: &Path) -> Error {
    Code::CliOperationFailed
        .because(format!(
            "{} holds text that no export wrote, and nothing was changed",
            path.display()
        ))
        .hint("Undo that edit, and make it in `repo-knowledge review` instead.")
}
