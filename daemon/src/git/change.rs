//! A change in a checkout, as the text of a diff.
//!
//! Only git's plumbing is used. Unlike `git diff`, it never locks or rewrites the index, and it
//! ignores the user's external diff, text conversion, prefixes and colours.

use std::{
    cmp::Reverse,
    fmt::Write,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::command::{self, Unreadable};
use crate::os::{blocking, files};

/// A cold checkout of a large repository takes git far longer than a question about remotes.
const DEADLINE: Duration = Duration::from_secs(30);
/// A larger file is generated or is data. `OPTIONS` tells git the same size.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// These bound the work when a folder of build output is not ignored.
const MAX_NEW_FILES: usize = 2_000;
const MAX_NEW_BYTES: usize = 4 << 20;
/// Git takes a file for binary if it has a NUL among this many bytes.
const BINARY_PROBE_BYTES: usize = 8_000;

const OPTIONS: [&str; 5] = [
    "--literal-pathspecs",
    "-c",
    "core.bigFileThreshold=1m",
    // A file monitor is a program that git would start, and that would die with our process group.
    "-c",
    "core.fsmonitor=false",
];
const PATCH: [&str; 3] = ["--patch", "--find-renames", "--ignore-submodules=all"];

#[derive(Debug, Default)]
pub struct Change {
    /// A huge file stands in it as a binary one.
    pub patch: String,
    /// New files that should be in the patch, but were too many or could not be opened.
    pub unread: Vec<String>,
}

/// Reads the changes of one checkout.
#[derive(Debug, Clone)]
pub struct Worktree {
    pub root: PathBuf,
    /// An index to use in place of the checkout's own.
    pub index_file: Option<PathBuf>,
}

impl Worktree {
    /// The commit that is checked out, or the empty tree before the first commit.
    pub async fn head(&self) -> Result<String, Unreadable> {
        let head = self.git(&["rev-parse", "--revs-only", "HEAD"]).await?;
        if !head.is_empty() {
            return Ok(head.trim().to_owned());
        }
        let empty = self.git(&["hash-object", "-t", "tree", "--stdin"]).await?;
        Ok(empty.trim().to_owned())
    }

    pub async fn staged(&self) -> Result<Change, Unreadable> {
        let head = self.head().await?;
        let patch = self.patch("diff-index", &["--cached", &head, "--"]).await?;
        Ok(Change {
            patch,
            ..Change::default()
        })
    }

    /// The patch from `HEAD` to the commit that is being merged. It is empty outside a merge.
    pub async fn being_merged(&self) -> Result<String, Unreadable> {
        let arguments = [
            "rev-list",
            "--no-walk",
            "--ignore-missing",
            "MERGE_HEAD",
            "--",
        ];
        match self.git(&arguments).await?.lines().next() {
            Some(theirs) => self.between("HEAD", theirs, &[]).await,
            None => Ok(String::new()),
        }
    }

    /// What `git diff REVISION` shows. Unless `revision` is a range, new files are added to that.
    pub async fn since(&self, revision: &str) -> Result<Change, Unreadable> {
        let no_revision = || Unreadable::GitFailed(format!("`{revision}` is not a revision"));
        if revision.starts_with('-') {
            return Err(no_revision());
        }
        // For a range, git prints its end first, and its start or merge base behind a `^`.
        let parsed = self.git(&["rev-parse", revision, "--"]).await?;
        let first = parsed.lines().next().ok_or_else(no_revision)?;
        match parsed.lines().find_map(|line| line.strip_prefix('^')) {
            None => self.working_tree_against(first).await,
            Some(start) => Ok(Change {
                patch: self.between(start, first, &[]).await?,
                ..Change::default()
            }),
        }
    }

    /// The working tree against the object `base`, with the new files that git does not ignore.
    pub async fn working_tree_against(&self, base: &str) -> Result<Change, Unreadable> {
        let arguments = [base, "--"];
        let (tracked, mut change) =
            tokio::try_join!(self.patch("diff-index", &arguments), self.new_files())?;
        change.patch.insert_str(0, &tracked);
        Ok(change)
    }

    /// The patch from one object to another, for `paths` or, if there are none, for every file.
    pub async fn between(
        &self,
        old: &str,
        new: &str,
        paths: &[&str],
    ) -> Result<String, Unreadable> {
        let arguments = [&[old, new, "--"], paths].concat();
        self.patch("diff-tree", &arguments).await
    }

    async fn new_files(&self) -> Result<Change, Unreadable> {
        let arguments = ["ls-files", "-z", "--others", "--exclude-standard"];
        let listing = self.git(&arguments).await?;
        let root = self.root.clone();
        blocking(move || Ok(read_new_files(&root, &listing)))
            .await
            .map_err(|error| Unreadable::GitFailed(error.message))
    }

    async fn patch(&self, command: &str, arguments: &[&str]) -> Result<String, Unreadable> {
        self.git(&[&[command][..], &PATCH, arguments].concat())
            .await
    }

    pub(super) async fn git(&self, arguments: &[&str]) -> Result<String, Unreadable> {
        let mut git = command::in_checkout(&self.root);
        // A partial clone would otherwise fetch the files that it lacks.
        git.args(OPTIONS)
            .args(arguments)
            .env("GIT_NO_LAZY_FETCH", "1");
        if let Some(index_file) = &self.index_file {
            git.env("GIT_INDEX_FILE", index_file);
        }
        command::output(git, DEADLINE).await
    }
}

fn read_new_files(root: &Path, listing: &str) -> Change {
    let mut change = Change::default();
    let mut candidates = Vec::new();
    for path in listing.split_terminator('\0') {
        match root.join(path).symlink_metadata() {
            Ok(found) if found.is_file() && found.len() <= MAX_FILE_BYTES => {
                candidates.push((path, found.modified().ok()));
            }
            // Git also lists checkouts that lie within this one.
            Ok(found) if found.is_dir() => {}
            Ok(_) => write_new_file(&mut change.patch, path, None),
            Err(_) => change.unread.push(path.to_owned()),
        }
    }
    // If not all can be read, the newest are the ones that somebody is working on.
    candidates.sort_by_key(|(_, modified)| Reverse(*modified));
    for (position, (path, _)) in candidates.into_iter().enumerate() {
        if position >= MAX_NEW_FILES || change.patch.len() >= MAX_NEW_BYTES {
            change.unread.push(path.to_owned());
            continue;
        }
        match read_text(&root.join(path)) {
            Ok(text) => write_new_file(&mut change.patch, path, text.as_deref()),
            Err(_) => change.unread.push(path.to_owned()),
        }
    }
    change
}

/// The file's text, unless it is binary.
fn read_text(path: &Path) -> io::Result<Option<String>> {
    let bytes = files::read_regular(path, MAX_FILE_BYTES)?;
    if bytes.iter().take(BINARY_PROBE_BYTES).any(|byte| *byte == 0) {
        return Ok(None);
    }
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}

/// Writes what git would print for the file once it is added. Without `text`, it is binary.
fn write_new_file(patch: &mut String, path: &str, text: Option<&str>) {
    let quoted = path
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n");
    let _ = writeln!(
        patch,
        "diff --git \"a/{quoted}\" \"b/{quoted}\"\nnew file mode 100644"
    );
    let Some(text) = text else {
        patch.push_str("Binary files differ\n");
        return;
    };
    let _ = writeln!(patch, "@@ -0,0 +1,{} @@", text.lines().count());
    for line in text.lines() {
        patch.extend(["+", line, "\n"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::diff::Diff;

    #[test]
    fn a_new_file_parses_back_whatever_its_name_and_text() {
        for path in ["a.rs", "b/a b.rs", "q\"uo\\te", "two\nlines", "문서.md"] {
            let mut patch = String::new();
            write_new_file(&mut patch, "empty", Some(""));
            write_new_file(&mut patch, "image", None);
            write_new_file(&mut patch, path, Some("++ b/decoy\r\n\n@@ last"));
            let diff = Diff::parse(&patch);
            assert_eq!(Vec::from_iter(diff.paths()), ["empty", "image", path]);
            assert_eq!(Vec::from_iter(diff.binary_paths()), ["image"]);
            let lines = diff.lines().map(|line| (line.new_number, &*line.text));
            assert_eq!(
                Vec::from_iter(lines),
                [(Some(1), "++ b/decoy"), (Some(2), ""), (Some(3), "@@ last")]
            );
        }
    }
}
