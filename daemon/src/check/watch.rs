//! Following one checkout through a turn, to see when each line that trips a trigger appears.
//!
//! Every look compares the working tree with the commit that was checked out at the first, so the
//! turn's own commits change nothing.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
    time::SystemTime,
};

use rk_core::{
    ranking::{RuleDoc, Trip},
    text::{
        diff::{self, Diff, LineKind},
        sorted_set,
    },
};
use tokio::task::block_in_place;

use super::steps::Origin;
use crate::{
    adapters::{
        git::{Mark, Unreadable, Worktree},
        os::files,
    },
    store::Catalog,
};

const MAX_BYTES: u64 = 8 << 20;
/// A line that appears is compared with this many that have gone.
const MAX_GONE_LINES: usize = 200;
/// The paths that git is asked about must fit on a command line.
const MAX_PATHS: usize = 500;

/// A line's path and its text without the indentation. Its number changes with every edit above it.
type Key = (String, String);

pub struct Watch {
    worktree: Worktree,
    start: Option<Mark>,
    /// An origin for each copy of each line that was ever seen. One that is gone may come back, as
    /// from a stash.
    origins: BTreeMap<Key, Vec<Origin>>,
    /// The last look, unless it failed.
    last: Option<Look>,
}

struct Look {
    began: SystemTime,
    /// How many copies of each line there were.
    copies: BTreeMap<Key, usize>,
    unread: HashSet<String>,
}

impl Watch {
    pub fn new(root: PathBuf) -> Self {
        Self {
            worktree: Worktree::at(root),
            start: None,
            origins: BTreeMap::new(),
            last: None,
        }
    }

    /// Notes the lines that have appeared, and returns the whole change since the first look.
    pub async fn look(&mut self, catalog: &Catalog) -> Result<Diff, Unreadable> {
        let last = self.last.take();
        let began = SystemTime::now();
        let start = match &mut self.start {
            Some(start) => start,
            none => none.insert(self.worktree.mark().await?),
        };
        let comparison = self.worktree.against(&start.head).await?;
        let has_trigger = block_in_place(|| catalog.index().coverage(RuleDoc::has_triggers));
        let reading = comparison.read(has_trigger, MAX_BYTES).await?;

        let mut look = Look {
            began,
            copies: BTreeMap::new(),
            unread: HashSet::new(),
        };
        look.unread
            .extend(reading.diff.binary_paths().map(str::to_owned));
        look.unread
            .extend(reading.unread.into_iter().map(|file| file.path));
        let diff = block_in_place(|| diff::keep_new_lines(reading.diff, &Diff::default()));
        let mut trips = block_in_place(|| catalog.index().tripped(&diff));
        trips.dedup_by_key(|trip| (trip.path, trip.line));
        for trip in &trips {
            *look.copies.entry(key(trip)).or_default() += 1;
        }

        let mut appeared = block_in_place(|| self.appeared(&look, last.as_ref()));
        if let Some(last) = &last {
            self.doubt_what_git_knew(&mut appeared, last.began).await;
        }
        for (key, origin) in appeared {
            self.origins.entry(key).or_default().push(origin);
        }
        self.last = Some(look);
        Ok(diff)
    }

    /// The origins of all copies of the line in its file, which cannot be told apart.
    pub fn origins(&self, trip: &Trip) -> &[Origin] {
        self.origins.get(&key(trip)).map_or(&[], Vec::as_slice)
    }

    /// The lines of `look` that have no origin yet. One that was moved or reworded keeps its own.
    fn appeared(&self, look: &Look, last: Option<&Look>) -> Vec<(Key, Origin)> {
        let before = last.iter().flat_map(|last| last.copies.keys());
        let gone = before.filter(|key| !look.copies.contains_key(*key));
        let mut gone: Vec<&Key> = gone.take(MAX_GONE_LINES).collect();
        let mut appeared = Vec::new();
        for (key @ (path, text), &copies) in &look.copies {
            for _ in self.origins.get(key).map_or(0, Vec::len)..copies {
                let earlier = gone.iter().position(|(old_path, old_text)| {
                    old_text == text || (old_path == path && diff::is_reworded(old_text, text))
                });
                let earlier = earlier.and_then(|at| self.origins.get(gone.remove(at))?.first());
                let file = self.worktree.root.join(path);
                let origin = match (earlier, files::modified(&file)) {
                    (Some(earlier), _) => earlier.clone(),
                    (None, Some(written)) => Origin {
                        written,
                        file,
                        text: text.clone(),
                        is_fresh: last.is_some_and(|last| !last.unread.contains(path)),
                    },
                    // A running rebase has taken the file away, and a later look finds it again.
                    (None, None) => continue,
                };
                appeared.push((key.clone(), origin));
            }
        }
        appeared
    }

    /// A merge, a checkout or a stash writes other people's lines.
    async fn doubt_what_git_knew(&self, appeared: &mut [(Key, Origin)], last_look: SystemTime) {
        let fresh = appeared.iter().filter(|(_, origin)| origin.is_fresh);
        let (Some(start), Some(time)) = (
            &self.start,
            fresh.clone().map(|(_, origin)| origin.written).min(),
        ) else {
            return;
        };
        let paths = sorted_set(fresh.map(|((path, _), _)| path.as_str()).collect());
        let known = match paths.len() {
            ..=MAX_PATHS => {
                self.worktree
                    .lines_known_before(start, last_look, time, &paths)
                    .await
            }
            _ => Err(Unreadable::TooMuchOutput),
        };
        let known = known
            .inspect_err(|why| tracing::warn!("git cannot tell whose some lines are ({why:?})"));
        let mut known_lines = HashSet::new();
        for file in known.iter().flat_map(|known| &known.files) {
            let texts = file.lines(LineKind::Added).map(|line| line.text.trim());
            known_lines.extend(texts.map(|text| (file.path(), text)));
        }
        for ((path, text), origin) in appeared {
            origin.is_fresh &=
                known.is_ok() && !known_lines.contains(&(Some(path.as_str()), text.as_str()));
        }
    }
}

fn key(trip: &Trip) -> Key {
    (trip.path.to_owned(), trip.text.trim().to_owned())
}
