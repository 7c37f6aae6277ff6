//! `export` prints the active rules in a format, or writes them into a folder as the daemon has
//! planned. With `--check` it only says whether that would change anything.

use std::path::{self, Path, PathBuf};

use clap::{ArgGroup, Args};
use proto::{
    Code, Error, Result,
    bounded::Count,
    calls::{ExportPlan, PlanExport, PlannedExport},
    export::Format,
};
use serde_json::json;
use strum::VariantArray;

use super::args::{RepoArgs, one_of};
use crate::{
    present::{self, count},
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
    #[arg(long, conflicts_with_all = ["format", "check", "top"])]
    bootstrap: bool,
    /// `rules` for your team and its CI, or the format of an agent or a review bot
    #[arg(long, value_parser = one_of::<Format>())]
    format: Option<Format>,
    /// Write into this folder, such as .repo-knowledge/rules, instead of to stdout
    #[arg(long, value_name = "FOLDER", requires = "format")]
    out: Option<PathBuf>,
    /// Give an agent or a bot only the N rules that reviewers ask for most
    #[arg(long, value_name = "N")]
    top: Option<Count>,
    /// Write nothing, and fail if an export is out of date [default: those in the usual folders]
    #[arg(long)]
    check: bool,
}

/// `open_session` is not called for `--bootstrap`, which needs no home.
pub fn run(open_session: impl FnOnce() -> Result<Session>, args: ExportArgs) -> Result<()> {
    if args.top.is_some() && args.format == Some(Format::Rules) {
        return Err(Code::CliArgumentInvalid
            .because("--top would take the other rules away from the team")
            .hint("Use it with the format of an agent or a review bot."));
    }
    if args.check {
        return check(&open_session()?, &args);
    }
    let Some(format) = args.format else {
        return term::print_line(BOOTSTRAP);
    };
    let session = open_session()?;
    let folder = args.out.as_deref().map(|out| folder_for(format, out));
    let planned = plan(&session, &args, format, folder.as_deref())?;
    let plan = &planned.plan;
    let Some(folder) = folder else {
        eprint!("{}", present::export::remarks(&planned));
        return term::print_line(concatenate(plan).trim_end());
    };

    // Files are removed last, so that a rule that moves to another is always in one of them.
    let writes = plan.files.iter();
    user_files::write_all(
        writes.filter_map(|(name, text)| Some((folder.join(name), text.as_deref()?))),
    )?;
    let removed = in_folder(&folder, &plan.removals);
    removed
        .iter()
        .try_for_each(|path| user_files::remove(path))?;

    let report = json!({
        "repo": planned.repo,
        "rules": plan.rules,
        "written": in_folder(&folder, plan.files.keys()),
        "removed": removed,
        "kept": plan.kept,
        "shortened": plan.shortened,
        "left_out": plan.left_out,
        "held": planned.held,
        "is_too_long": plan.is_too_long,
    });
    session.print(&report, |_| present::export::summary(&planned, &folder))
}

fn plan(
    session: &Session,
    args: &ExportArgs,
    format: Format,
    folder: Option<&Path>,
) -> Result<PlannedExport> {
    let absolute = |folder| path::absolute(folder).map_err(Error::io("find", folder));
    let input = PlanExport {
        format,
        folder: folder.map(absolute).transpose()?,
        top: args.top.map(Count::as_usize),
        is_check: args.check,
    };
    session.call(&args.repo.target(), input)
}

/// Bugbot reads its file only in a folder named `.cursor`.
fn folder_for(format: Format, out: &Path) -> PathBuf {
    if format == Format::Bugbot && !out.ends_with(format.usual_folder()) {
        return out.join(format.usual_folder());
    }
    out.to_owned()
}

/// Prints what was compared, and then fails if an export would change any of it.
fn check(session: &Session, args: &ExportArgs) -> Result<()> {
    let target = args.repo.target();
    let folder = target.workspace().or(target.cwd.as_deref());
    let root = folder.and_then(proto::checkout_root).or(target.workspace());
    let root = root.unwrap_or(Path::new("."));
    let mut exports = Vec::new();
    for &format in Format::VARIANTS
        .iter()
        .filter(|it| args.format.is_none_or(|only| **it == only))
    {
        let folder = match &args.out {
            Some(out) => folder_for(format, out),
            None => root.join(format.usual_folder()),
        };
        let planned = plan(session, args, format, Some(&folder))?;
        if planned.plan.has_earlier || args.format.is_some() {
            exports.push((format, folder, planned));
        }
    }
    let Some((_, _, first)) = exports.first() else {
        return Err(Code::CliOperationFailed
            .because("there is no export in the usual folders")
            .hint("Name one with --format and --out."));
    };

    let mut outdated = Vec::new();
    let mut remedies = Vec::new();
    for (format, folder, PlannedExport { plan, .. }) in &exports {
        let written = plan.files.iter().filter(|(_, text)| text.is_some());
        let changed = in_folder(folder, written.map(|(name, _)| name).chain(&plan.removals));
        if !changed.is_empty() {
            remedies.push(command_for(*format, folder, plan.top));
        }
        outdated.extend(changed);
    }
    let most = |number: fn(&ExportPlan) -> usize| {
        let plans = exports.iter().map(|(_, _, planned)| &planned.plan);
        plans.map(number).max().unwrap_or(0)
    };
    let (rules, kept) = (most(|plan| plan.rules), most(|plan| plan.kept));
    let report = json!({
        "repo": first.repo,
        "rules": rules,
        "checked": Vec::from_iter(exports.iter().map(|(_, folder, _)| folder)),
        "outdated": outdated,
        "kept": kept,
    });
    session.print(&report, |_| {
        if outdated.is_empty() {
            let (rules, exports) = (count(rules, "rule"), count(exports.len(), "export"));
            return format!(
                "Up to date: {rules} in {exports}.\n{}",
                present::export::about_kept(kept)
            );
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

fn in_folder<'a>(folder: &Path, names: impl IntoIterator<Item = &'a String>) -> Vec<PathBuf> {
    names.into_iter().map(|name| folder.join(name)).collect()
}

fn command_for(format: Format, folder: &Path, top: Option<usize>) -> String {
    let folder = folder.to_string_lossy();
    let folder = shlex::try_quote(&folder).unwrap_or_default();
    let top = top.map_or(String::new(), |top| format!(" --top {top}"));
    format!("`repo-knowledge export --format {format} --out {folder}{top}`")
}

/// Joins the files for printing. When there are several, a comment names each.
fn concatenate(plan: &ExportPlan) -> String {
    let mut text = String::new();
    for (name, file) in &plan.files {
        if plan.files.len() > 1 {
            text += &format!("<!-- {name} -->\n");
        }
        text.extend(file.iter().map(|file| format!("{file}\n")));
    }
    text
}
