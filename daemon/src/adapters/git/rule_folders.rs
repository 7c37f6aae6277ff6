//! The folders of committed rules, in a checkout's files or at one of its commits.
//!
//! Such a folder is the usual one, or any but the root that holds a file which `export` wrote.

use std::{
    collections::{BTreeSet, HashMap},
    io,
    path::Path,
};

use proto::export::Format;
use rk_core::export::{
    file,
    folder::{Folder, MAX_FILE_BYTES},
};
use walkdir::WalkDir;

use super::{Unreadable, command::git, default_branch};
use crate::adapters::os::files::{self, from_root};

const USUAL: &str = Format::Rules.usual_folder();

/// The rules in and below `folder`, with their paths from `shown_from` on.
pub fn read(folder: &Path, shown_from: &Path) -> Folder {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name();
    Folder::parse(entries.into_iter().filter_map(|entry| match entry {
        Ok(entry) => {
            let path = entry.path();
            let is_rule =
                !entry.file_type().is_dir() && file::is_rule_name(&from_root(path, folder));
            is_rule.then(|| {
                (
                    from_root(path, shown_from),
                    files::read_regular(path, MAX_FILE_BYTES),
                )
            })
        }
        Err(_) if !folder.exists() => None,
        Err(error) => Some((from_root(error.path()?, shown_from), Err(error.into()))),
    }))
}

pub fn is_rule_folder(folder: &Path) -> bool {
    if folder.ends_with(USUAL) {
        return true;
    }
    let paths = files::entries(folder).map(|entry| entry.path());
    let mut markdown = paths.filter(|path| path.extension() == Some("md".as_ref()));
    !folder.join(".git").exists() && markdown.any(|path| file::is_exported(&files::head(&path, 64)))
}

/// The folders among the working files of the checkout at `root`, from there.
pub async fn find(root: &Path) -> Vec<String> {
    let mut folders = search(root, "--untracked", BTreeSet::new())
        .await
        .unwrap_or_default();
    folders.retain(|folder| root.join(folder).is_dir());
    folders
}

/// The last few commits that changed `folders`, after `since` and up to `tip`, newest first.
pub async fn changes(root: &Path, since: &str, tip: &str, folders: &[String]) -> Vec<String> {
    let start = match since {
        "" => "--since=3.months".to_owned(),
        commit => format!("^{commit}"),
    };
    let mut arguments = vec![
        "--literal-pathspecs",
        "rev-list",
        "--first-parent",
        "--max-count=20",
    ];
    arguments.extend([&start, tip, "--"]);
    arguments.extend(folders.iter().map(String::as_str));
    let listing = git(root, &arguments).await.unwrap_or_default();
    listing.lines().map(str::to_owned).collect()
}

/// The rules that `commit` has in `folders`, or `None` if the clone lacks any.
pub async fn at_commit(root: &Path, commit: &str, folders: &[String]) -> Option<Folder> {
    let mut blobs = default_branch::blobs_in(root, commit, folders).await?;
    blobs.retain(|(path, _)| {
        let mut within = folders
            .iter()
            .filter_map(|folder| path.strip_prefix(folder));
        within.any(file::is_rule_name)
    });
    if blobs.is_empty() {
        return Some(Folder::default());
    }
    let ids = Vec::from_iter(blobs.iter().map(|(_, id)| id.as_str()));
    let mut sizes = default_branch::sizes(root, &ids).await?;
    if sizes.len() < ids.len() {
        return None;
    }
    sizes.retain(|(_, size)| *size as u64 <= MAX_FILE_BYTES);
    let contents = default_branch::contents(root, &sizes).await?;
    let contents: HashMap<_, _> = sizes.into_iter().map(|(id, _)| id).zip(contents).collect();
    Some(Folder::parse(blobs.into_iter().map(|(path, id)| {
        let content = contents.get(&id).cloned();
        (path, content.ok_or(io::ErrorKind::FileTooLarge.into()))
    })))
}

/// The outermost of the folders, each with a final slash. `place` is a commit, or git's option
/// for the working files. Those that are known count too, because a search fails in a partial clone.
pub async fn search(
    root: &Path,
    place: &str,
    mut folders: BTreeSet<String>,
) -> Option<Vec<String>> {
    let options = ["grep", "-znF", "--no-color", "--no-column", "-e"];
    let arguments = [&options[..], &[file::ID_LINE, place, "--", "*.md"]].concat();
    let listing = match git(root, &arguments).await {
        Err(Unreadable::GitTimedOut) => return None,
        // Git also fails when it finds nothing.
        listing => listing.unwrap_or_default(),
    };
    for line in listing.lines() {
        let line = line.strip_prefix(&format!("{place}:")).unwrap_or(line);
        if let [path, "2", text] = Vec::from_iter(line.split('\0'))[..]
            && text.starts_with(file::ID_LINE)
        {
            folders.extend(folder_of(path));
        }
    }
    folders.insert(format!("{USUAL}/"));
    let mut folders = Vec::from_iter(folders);
    folders.dedup_by(|inner, outer| inner.starts_with(outer.as_str()));
    Some(folders)
}

/// The folder of a file that is not at the root, with a final slash.
pub fn folder_of(path: &str) -> Option<String> {
    Some(path[..=path.rfind('/')?].to_owned())
}
