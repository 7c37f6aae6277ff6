//! `rules` prints the rules that an agent would get for files, a task or a change.

use std::path::{Component, Path, PathBuf};

use clap::Args;
use proto::{
    Result,
    bounded::Count,
    calls::{ExplainRules, GetRules},
};

use super::args::{RepoOptions, revision};
use crate::{
    git::{self, Changes},
    present,
    session::Session,
    term,
};

const MAX_DIFF_BYTES: usize = 1 << 20;

#[derive(Args)]
pub struct RulesArgs {
    /// Files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What you are about to do
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    /// For the staged changes
    #[arg(long, conflicts_with = "diff")]
    staged: bool,
    /// For what `git diff REV` shows
    #[arg(long, value_name = "REV", value_parser = revision)]
    diff: Option<String>,
    /// Say why each rule matched, and why a near miss did not
    #[arg(long)]
    explain: bool,
    /// At most this many rules [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<Count<100>>,
    #[command(flatten)]
    repo: RepoOptions,
}

impl RulesArgs {
    fn changes(&self) -> Option<Changes<'_>> {
        if self.staged {
            return Some(Changes::Staged);
        }
        self.diff.as_deref().map(Changes::Since)
    }
}

pub fn run(session: &Session, args: RulesArgs) -> Result<()> {
    let target = args.repo.target();
    let request = request(&args)?;
    let width = term::text_width();
    if args.explain {
        let explanation = session.call(&target, ExplainRules(request))?;
        session.print(&explanation, |explanation| {
            present::lists::explanation(explanation, width)
        })
    } else {
        let rules = session.call(&target, request)?;
        session.print(&rules, |rules| present::lists::checklist(rules, width))
    }
}

fn request(args: &RulesArgs) -> Result<GetRules> {
    let mut request = GetRules::default();
    let mut files = Vec::new();
    for path in &args.paths {
        files.extend(files_from_root(path)?);
    }
    if let Some(changes) = args.changes() {
        files.extend(git::changed_files(changes)?);
        if files.is_empty() {
            eprintln!(
                "There are no such changes, so only rules for the whole repository are shown."
            );
        }
        let mut diff = git::diff(changes)?;
        diff.truncate(diff.floor_char_boundary(MAX_DIFF_BYTES));
        request.diff = Some(diff);
    }
    request.file_paths = files.iter().filter_map(|file| file.parse().ok()).collect();
    request.task = args.task.clone();
    request.limit = args.limit;
    Ok(request)
}

/// People type paths from where they stand, and mean a folder's files when they name the folder.
/// Scopes are matched against files, from the root of the checkout.
fn files_from_root(path: &Path) -> Result<Vec<String>> {
    let typed = path.to_string_lossy();
    let Some(mut from_root) = git::working_directory() else {
        return Ok(vec![typed.into_owned()]);
    };
    if path.is_dir() {
        return git::files_in(&typed);
    }
    for component in path.components() {
        let went_up = component == Component::ParentDir && from_root.pop();
        if !went_up {
            from_root.push(component);
        }
    }
    Ok(vec![from_root.to_string_lossy().into_owned()])
}
