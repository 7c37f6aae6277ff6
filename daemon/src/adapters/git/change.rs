//! A change in a checkout: first the names of its files, and then the lines of those that matter.
//!
//! Only git's plumbing is used. Unlike `git diff`, it never locks or rewrites the index, and it
//! ignores the user's external diff, text conversion, prefixes and colours.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use proto::calls::{ChangeToCheck, Problem};
use rk_core::text::diff::{self, Diff, FileDiff};
use tokio::task::block_in_place;

use super::{
    Generated,
    command::{self, Unreadable},
    default_branch,
};
use crate::adapters::os::{files, process::Limits};

/// A cold checkout of a large repository takes git far longer than a question about remotes.
pub(super) const LIMITS: Limits = Limits {
    deadline: Duration::from_secs(30),
    ..command::LIMITS
};
/// The paths of one run of git must fit on a command line.
const PATHS_PER_RUN: usize = 500;
/// This much of a file tells text from other data.
const PROBE_BYTES: u64 = 8_000;

const OPTIONS: [&str; 5] = [
    "--literal-pathspecs",
    // Git calls a larger file binary. If it is text, it is read after the others.
    "-c",
    "core.bigFileThreshold=1m",
    // A file monitor is a program that git would start, and that would die with our process group.
    "-c",
    "core.fsmonitor=false",
];
const NO_SUBMODULES: &str = "--ignore-submodules=all";
const NO_ROOM: &str = "the change is too large for this file to be read too";

/// One checkout, as git sees it.
#[derive(Debug, Clone)]
pub struct Worktree {
    pub root: PathBuf,
    /// An index to use in place of the checkout's own.
    pub index_file: Option<PathBuf>,
    /// How many unchanged lines are read around a changed one.
    pub context_lines: u32,
}

/// Two states of a checkout, and the files in which they differ.
#[derive(Debug)]
pub struct Comparison<'a> {
    worktree: &'a Worktree,
    /// The git command that compares them.
    command: Vec<String>,
    tracked: BTreeSet<String>,
    /// Those of the tracked files that are gone.
    deleted: BTreeSet<String>,
    /// The new files that git neither tracks nor ignores.
    untracked: Vec<String>,
}

/// What came of reading some files of a change.
#[derive(Debug, Default)]
pub struct Reading {
    /// A binary file is in it without lines.
    pub diff: Diff,
    /// The files whose lines are missing from it.
    pub unread: Vec<Problem>,
    /// The files that were wanted, but that a tool or another project wrote.
    pub generated: Vec<String>,
    /// How many more bytes may be read.
    room: u64,
}

impl Worktree {
    pub fn at(root: PathBuf) -> Self {
        Self {
            root,
            index_file: None,
            context_lines: 3,
        }
    }

    pub async fn compare(&self, change: &ChangeToCheck) -> Result<Comparison<'_>, Unreadable> {
        match change {
            ChangeToCheck::Staged => {
                self.list(&["diff-index", "--cached", &self.head().await?])
                    .await
            }
            ChangeToCheck::Since(revision) => self.since(revision).await,
            ChangeToCheck::Branch if let Some(tip) = default_branch::tip(&self.root).await => {
                self.since(&tip).await
            }
            _ => self.against(&self.head().await?).await,
        }
    }

    /// The commit that is checked out, or the empty tree before the first commit.
    pub async fn head(&self) -> Result<String, Unreadable> {
        let head = self.git(&["rev-parse", "--revs-only", "HEAD"]).await?;
        if !head.is_empty() {
            return Ok(head.trim().to_owned());
        }
        let empty = self.git(&["hash-object", "-t", "tree", "--stdin"]).await?;
        Ok(empty.trim().to_owned())
    }

    /// `HEAD` against the commit that is being merged, if one is.
    pub async fn being_merged(&self) -> Result<Option<Comparison<'_>>, Unreadable> {
        let arguments = [
            "rev-list",
            "--no-walk",
            "--ignore-missing",
            "MERGE_HEAD",
            "--",
        ];
        match self.git(&arguments).await?.lines().next() {
            Some(theirs) => Ok(Some(self.between("HEAD", theirs).await?)),
            None => Ok(None),
        }
    }

    /// The working tree against the object `base`, with the new files that git does not ignore.
    pub async fn against(&self, base: &str) -> Result<Comparison<'_>, Unreadable> {
        // Without `--cached`, git would also name each file that was merely touched.
        let staged = ["diff-index", "--cached", base];
        let kinds = ["--modified", "--deleted", "--others", "--exclude-standard"];
        let unstaged = [&["ls-files", "-z", "-t"], &kinds[..]].concat();
        let (mut comparison, unstaged) = tokio::try_join!(self.list(&staged), self.git(&unstaged))?;
        comparison.command = vec!["diff-index".to_owned(), base.to_owned()];
        for (tag, path) in unstaged
            .split('\0')
            .filter_map(|entry| entry.split_once(' '))
        {
            match tag {
                // This is another checkout within ours.
                "?" if path.ends_with('/') => {}
                "?" => comparison.untracked.push(path.to_owned()),
                _ => comparison.add(path, tag == "R"),
            }
        }
        Ok(comparison)
    }

    /// A range, or else the working tree against the commit at which the branch left `revision`.
    async fn since(&self, revision: &str) -> Result<Comparison<'_>, Unreadable> {
        let no_revision = || Unreadable::GitFailed(format!("`{revision}` is not a revision"));
        if revision.starts_with('-') {
            return Err(no_revision());
        }
        // For a range, git prints its end first, and its start or merge base behind a `^`.
        let parsed = self.git(&["rev-parse", revision, "--"]).await?;
        let first = parsed.lines().next().ok_or_else(no_revision)?;
        match parsed.lines().find_map(|line| line.strip_prefix('^')) {
            Some(start) => self.between(start, first).await,
            // Git found no merge base, as in a shallow clone.
            None if revision.contains("...") => Err(Unreadable::GitFailed(format!(
                "the two sides of `{revision}` have no commit in common here; a shallow clone needs `git fetch --unshallow`"
            ))),
            None => self.against(&self.fork_point(first, revision).await?).await,
        }
    }

    /// A local `main` is often behind the upstream from which the branch was made.
    async fn fork_point(&self, object: &str, name: &str) -> Result<String, Unreadable> {
        let upstream = format!("{name}@{{upstream}}");
        let base = match self.git(&["merge-base", "HEAD", object, &upstream]).await {
            Err(_) => self.git(&["merge-base", "HEAD", object]).await,
            base => base,
        };
        match base {
            Ok(base) => Ok(base.trim().to_owned()),
            // A tree has no past. The empty one is the way to check all of a repository.
            Err(_) if self.git(&["cat-file", "-t", object]).await?.trim() == "tree" => Ok(object.to_owned()),
            Err(_) => Err(Unreadable::GitFailed(
                "your branch has no commit in common with that revision here; a shallow clone needs `git fetch --unshallow`".to_owned(),
            )),
        }
    }

    async fn between(&self, old: &str, new: &str) -> Result<Comparison<'_>, Unreadable> {
        self.list(&["diff-tree", "-r", old, new]).await
    }

    /// This reads no file's content.
    async fn list(&self, command: &[&str]) -> Result<Comparison<'_>, Unreadable> {
        let names = ["--name-status", "-z", NO_SUBMODULES, "--"];
        let listing = self.git(&[command, &names].concat()).await?;
        let mut comparison = Comparison {
            worktree: self,
            command: command.iter().map(|word| (*word).to_owned()).collect(),
            tracked: BTreeSet::new(),
            deleted: BTreeSet::new(),
            untracked: Vec::new(),
        };
        let fields: Vec<&str> = listing.split_terminator('\0').collect();
        for &[status, path] in fields.as_chunks().0 {
            comparison.add(path, status == "D");
        }
        Ok(comparison)
    }

    pub(super) async fn git(&self, arguments: &[&str]) -> Result<String, Unreadable> {
        self.run(arguments, "", LIMITS).await
    }

    pub(super) async fn run(
        &self,
        arguments: &[&str],
        input: &str,
        limits: Limits,
    ) -> Result<String, Unreadable> {
        let mut git = command::in_checkout(&self.root);
        git.args(OPTIONS).args(arguments);
        if let Some(index_file) = &self.index_file {
            git.env("GIT_INDEX_FILE", index_file);
        }
        command::output(git, input, limits).await
    }
}

impl Comparison<'_> {
    fn add(&mut self, path: &str, is_deleted: bool) {
        self.tracked.insert(path.to_owned());
        if is_deleted {
            self.deleted.insert(path.to_owned());
        }
    }

    /// Whether it spans commits that are on the default branch already.
    pub async fn has_history(&self) -> bool {
        let (start, end) = match &self.command[..] {
            [_, start] => (start, "HEAD"),
            [_, _, start, end] => (start, end.as_str()),
            _ => return false,
        };
        let Some(tip) = default_branch::tip(&self.worktree.root).await else {
            return false;
        };
        let Ok(fork) = self.worktree.git(&["merge-base", &tip, end]).await else {
            return false;
        };
        self.worktree
            .git(&["merge-base", "--is-ancestor", fork.trim(), start])
            .await
            .is_err()
    }

    /// Every changed file. One that was moved is here under both names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let untracked = self.untracked.iter();
        let only_untracked = untracked.filter(|path| !self.tracked.contains(*path));
        self.tracked
            .iter()
            .chain(only_untracked)
            .map(String::as_str)
    }

    /// Reads the change of the files that are `wanted`, up to `max_bytes` in all.
    pub async fn read(
        &self,
        wanted: impl Fn(&str) -> bool,
        max_bytes: u64,
    ) -> Result<Reading, Unreadable> {
        let root = &self.worktree.root;
        let mut reading = Reading {
            room: max_bytes,
            ..Reading::default()
        };
        let (mut tracked, mut untracked) = block_in_place(|| self.choose(wanted));
        let mut generated =
            Generated::among(Some(self.worktree), [&tracked[..], &untracked].concat()).await;
        tracked.retain(|path| !generated.has(path));
        untracked.retain(|path| !generated.has(path));
        // Git would not find these by the names that we have of them.
        for path in tracked
            .iter()
            .filter(|path| path.contains(char::REPLACEMENT_CHARACTER))
        {
            reading.leave_out(path, "its name is not UTF-8");
        }
        self.read_tracked(&tracked, "--find-renames", &mut reading)
            .await?;
        block_in_place(|| reading.read_untracked(root, untracked));
        let texts = block_in_place(|| reading.take_texts_called_binary(root));
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        self.read_tracked(&texts, "--text", &mut reading).await?;
        generated.take_from(&mut reading.diff);
        reading.generated = generated.into_paths();
        Ok(reading)
    }

    /// A deleted file is read too if a wanted one has its name, since that may be where it went.
    fn choose(&self, wanted: impl Fn(&str) -> bool) -> (Vec<&str>, Vec<&str>) {
        let paths: HashSet<&str> = self.paths().filter(|path| wanted(path)).collect();
        let names: HashSet<_> = paths
            .iter()
            .map(|path| Path::new(*path).file_name())
            .collect();
        let has_moved = |path: &str| {
            self.deleted.contains(path) && names.contains(&Path::new(path).file_name())
        };
        let tracked = self.tracked.iter().map(String::as_str);
        let untracked = self.untracked.iter().map(String::as_str);
        (
            tracked
                .filter(|path| paths.contains(path) || has_moved(path))
                .collect(),
            untracked.filter(|path| paths.contains(path)).collect(),
        )
    }

    async fn read_tracked(
        &self,
        paths: &[&str],
        option: &str,
        reading: &mut Reading,
    ) -> Result<(), Unreadable> {
        let mut batches: Vec<&[&str]> = paths.chunks(PATHS_PER_RUN).rev().collect();
        while let Some(batch) = batches.pop() {
            if reading.room == 0 {
                batch
                    .iter()
                    .for_each(|path| reading.leave_out(path, NO_ROOM));
                continue;
            }
            let mut arguments: Vec<&str> = self.command.iter().map(String::as_str).collect();
            let context = format!("--unified={}", self.worktree.context_lines);
            arguments.extend([&context, option, NO_SUBMODULES, "--"]);
            arguments.extend(batch);
            let limits = Limits {
                output_bytes: reading.room,
                ..LIMITS
            };
            match self.worktree.run(&arguments, "", limits).await {
                Ok(patch) => {
                    reading.room = reading.room.saturating_sub(patch.len() as u64);
                    reading
                        .diff
                        .files
                        .extend(block_in_place(|| diff::parse(&patch)).files);
                }
                Err(Unreadable::TooMuchOutput) if batch.len() == 1 => {
                    reading.room = 0;
                    batches.push(batch);
                }
                Err(Unreadable::TooMuchOutput) => {
                    let (first, second) = batch.split_at(batch.len() / 2);
                    batches.extend([second, first]);
                }
                Err(why) => return Err(why),
            }
        }
        Ok(())
    }
}

impl Reading {
    fn leave_out(&mut self, path: &str, why: &str) {
        self.unread.push(Problem {
            path: path.to_owned(),
            line: None,
            message: why.to_owned(),
        });
    }

    fn read_untracked(&mut self, root: &Path, mut paths: Vec<&str>) {
        // If not all can be read, the newest are the ones that somebody is working on.
        paths.sort_by_cached_key(|path| Reverse(files::modified(&root.join(path))));
        for path in paths {
            if let Err(error) = self.read_new_file(&root.join(path), path) {
                self.leave_out(path, &error.to_string());
            }
        }
    }

    fn read_new_file(&mut self, file: &Path, path: &str) -> io::Result<()> {
        if !has_lines(file)? {
            self.diff.files.push(FileDiff {
                new_path: Some(path.to_owned()),
                is_binary: true,
                ..FileDiff::default()
            });
            return Ok(());
        }
        let room = self.room.checked_sub(file.metadata()?.len());
        let room = room.ok_or_else(|| io::Error::other(NO_ROOM))?;
        let bytes = files::read_regular(file, self.room)?;
        self.room = room;
        let text = String::from_utf8_lossy(&bytes);
        self.diff.files.push(FileDiff::new_file(path, &text));
        Ok(())
    }

    /// Git also calls a text binary if it is large, holds a NUL, or has the attribute `-diff`.
    /// Returns the paths of those, before and after the change.
    fn take_texts_called_binary(&mut self, root: &Path) -> Vec<String> {
        let mut texts = Vec::new();
        for file in std::mem::take(&mut self.diff.files) {
            match file.new_path.as_deref().filter(|_| file.is_binary) {
                None => self.diff.files.push(file),
                Some(path) => match has_lines(&root.join(path)) {
                    Ok(false) => self.diff.files.push(file),
                    Ok(true) => texts.extend(file.old_path.into_iter().chain(file.new_path)),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {
                        self.leave_out(path, "git calls it binary, and it is not checked out");
                    }
                    Err(error) => self.leave_out(path, &error.to_string()),
                },
            }
        }
        texts.dedup();
        texts
    }
}

/// Whether the file is text. It is an error if it is text that git cannot compare.
fn has_lines(path: &Path) -> io::Result<bool> {
    if !path.symlink_metadata()?.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    let file = std::fs::File::open(path)?;
    file.take(PROBE_BYTES).read_to_end(&mut start)?;
    if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
        return Err(io::Error::other("it is UTF-16, which git cannot compare"));
    }
    let Some(nul) = start.iter().position(|byte| *byte == 0) else {
        return Ok(true);
    };
    // A stray NUL comes after lines of text, and that of an image or an archive does not.
    Ok(str::from_utf8(&start[..nul]).is_ok_and(|before| before.contains('\n')))
}
