//! Counts the code that each rule names on the default branch: when it was last asked for, and now.
//!
//! This takes seconds, so it runs in the background, and the inbox reads the counts from the ledger.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
    time::Duration,
};

use proto::{Result, Time, calls::CodeCount};
use rk_core::{
    model::{
        kv::CodeUsage,
        named_code::{self, Counter, Uses},
    },
    text::{
        diff::{self, LineKind},
        sorted_set,
    },
};

use super::Reviewer;
use crate::{
    adapters::{
        git::default_branch,
        os::{blocking, memo::Watched},
    },
    repos::{Repo, tree::Tree},
    store::{Entry, Ledger},
};

/// A larger file is data, or generated.
const MAX_FILE_BYTES: usize = 4 << 20;
/// Files are read in batches of about this size.
const BATCH_BYTES: usize = 8 << 20;
/// A commit is not counted if the clone lacks more than one in this many of its files.
const MISSING_RATIO: usize = 50;
const RETRY_AFTER: Duration = Duration::from_mins(5);

/// The counts of the code that the rule names, the rarest first. They may be of an earlier commit.
pub fn of(ledger: Ledger, entry: &Entry) -> Result<Vec<CodeCount>> {
    let sentence = &entry.file.front().rule;
    if !sentence.contains('`') {
        return Ok(Vec::new());
    }
    let usage = ledger.record::<CodeUsage>(entry.file.id().as_str())?;
    let mut counts = usage.map_or(Vec::new(), |usage| usage.counts);
    counts.retain(|count| sentence.contains(&count.code) && (count.now > 0 || count.is_gone()));
    counts.sort_by_key(|count| count.now);
    Ok(counts)
}

/// [`recount`] after a listing. A tip that could not be read is left alone for a while, since the
/// console lists again after every change.
pub async fn recount_unless_in_vain(reviewer: &Reviewer, repo: &Repo) {
    let Some(tree) = reviewer.repos.trees.wait_for(repo).await else {
        return;
    };
    let failed = &reviewer.uncounted_tips;
    if failed.get(&tree.commit, Watched::is_unchanged).is_none()
        && !recount_in(reviewer, repo, &tree).await
    {
        failed.keep(&tree.commit, Watched::at_most(RETRY_AFTER), ());
    }
}

/// Brings the counts up to date with the rules and the checkout. Returns whether they are.
pub async fn recount(reviewer: &Reviewer, repo: &Repo) -> bool {
    match reviewer.repos.trees.wait_for(repo).await {
        Some(tree) => recount_in(reviewer, repo, &tree).await,
        None => false,
    }
}

async fn recount_in(reviewer: &Reviewer, repo: &Repo, tree: &Tree) -> bool {
    try_recount(reviewer, repo, tree)
        .await
        .unwrap_or_else(|error| {
            tracing::warn!("the code that rules name was not counted: {error}");
            false
        })
}

async fn try_recount(reviewer: &Reviewer, repo: &Repo, tree: &Tree) -> Result<bool> {
    let _one_at_a_time = reviewer.counting.lock().await;
    let (store, tip) = (Arc::clone(&repo.store), tree.commit.clone());
    let read = move || store.read(|ledger| outdated(ledger, store.catalog().entries(), &tip));
    let mut rules = blocking(read).await?;
    if rules.is_empty() {
        return Ok(true);
    }
    if count(tree, &mut rules).await.is_none() {
        return Ok(false);
    }
    let store = Arc::clone(&repo.store);
    blocking(move || {
        store.write_ledger(|change| {
            let mut rules = rules.iter();
            rules.try_for_each(|(id, usage)| change.put_record(id, usage))
        })?;
        store.announce_change();
        Ok(true)
    })
    .await
}

/// The open rules that need counting, each by its id and with what is known so far.
fn outdated(ledger: Ledger, entries: &[Arc<Entry>], tip: &str) -> Result<Vec<(String, CodeUsage)>> {
    let mut stored = ledger.records::<CodeUsage>()?;
    let mut rules = Vec::new();
    for entry in entries.iter().filter(|it| it.file.status().is_open()) {
        let front = entry.file.front();
        let pieces = Vec::from_iter(named_code::pieces(&front.rule));
        if pieces.is_empty() {
            continue;
        }
        let requests = entry.requests(ledger)?;
        let last_request = requests.iter().map(|request| &request.at).max();
        let asked = last_request.unwrap_or(&front.created_at);
        let known = stored.remove(front.id.as_str()).filter(|usage| {
            usage.asked == *asked && usage.counts.iter().map(|it| &it.code).eq(&pieces)
        });
        let counts = match known {
            Some(usage) if usage.commit == tip => continue,
            Some(usage) if usage.counts.iter().all(|count| count.then.is_some()) => usage.counts,
            _ => uncounted(ledger, entry, &pieces)?,
        };
        let usage = CodeUsage {
            asked: asked.clone(),
            commit: tip.to_owned(),
            counts,
        };
        rules.push((front.id.to_string(), usage));
    }
    Ok(rules)
}

/// What the rule's threads alone tell. An added line does not count, because it may never have been
/// merged.
fn uncounted(ledger: Ledger, entry: &Entry, pieces: &[&str]) -> Result<Vec<CodeCount>> {
    let mut reviewed = String::new();
    for request in entry.requests(ledger)?.iter() {
        if let Some(thread) = ledger.thread(&request.source.thread_id)?
            && !thread.path.as_deref().is_some_and(named_code::is_prose)
        {
            let hunk = diff::parse(thread.diff_hunk().unwrap_or_default());
            for line in hunk.lines().filter(|line| line.kind != LineKind::Added) {
                reviewed.extend([&line.text, "\n"]);
            }
        }
    }
    let uses = Counter::new(pieces).map_or(Uses::new(), |it| it.uses_in(reviewed.as_bytes()));
    let counts = pieces
        .iter()
        .enumerate()
        .map(|(position, piece)| CodeCount {
            code: (*piece).to_owned(),
            then: None,
            now: 0,
            was_reviewed: uses.contains_key(&position),
        });
    Ok(counts.collect())
}

/// Fills in the counts, unless git cannot read the present files.
async fn count(tree: &Tree, rules: &mut [(String, CodeUsage)]) -> Option<()> {
    let counts = rules.iter().flat_map(|(_, usage)| &usage.counts);
    let pieces = sorted_set(counts.map(|count| count.code.clone()).collect());
    let times_in = |uses: &Uses, count: &CodeCount| {
        let position = pieces.binary_search(&count.code).ok();
        position.and_then(|at| uses.get(&at).copied()).unwrap_or(0)
    };
    let mut reader = Reader {
        root: &tree.root,
        counter: Arc::new(Counter::new(&Vec::from_iter(
            pieces.iter().map(String::as_str),
        ))?),
        by_blob: HashMap::new(),
        missing_now: None,
    };
    let now = reader.uses_at(&tree.commit).await?;
    let timeline = default_branch::timeline(&tree.root, &tree.commit).await?;

    // Going back in order, each commit shares most files with the one before.
    rules.sort_by_key(|(_, usage)| Reverse(usage.asked.clone()));
    let mut last_read = (tree.commit.as_str(), Some(now.clone()));
    for (_, usage) in rules {
        for count in &mut usage.counts {
            count.now = times_in(&now, count);
        }
        if usage.counts.iter().all(|count| count.then.is_some()) {
            continue;
        }
        let Some(commit) = commit_at(&timeline, &usage.asked) else {
            continue;
        };
        if commit != last_read.0 {
            last_read = (commit, reader.uses_at(commit).await);
        }
        for count in &mut usage.counts {
            // A checkout that is older than the request cannot show what has been dropped since.
            if commit == tree.commit {
                count.was_reviewed = false;
            } else {
                count.then = last_read.1.as_ref().map(|then| times_in(then, count));
            }
        }
    }
    Some(())
}

fn commit_at<'a>(timeline: &'a [(Time, String)], time: &Time) -> Option<&'a str> {
    let (_, commit) = timeline.iter().find(|(at, _)| at <= time)?;
    Some(commit)
}

/// Counts in one commit after another, beginning at the tip, and reads only the files that differ.
struct Reader<'a> {
    root: &'a Path,
    counter: Arc<Counter>,
    /// The uses in each file of the commit that was read last.
    by_blob: HashMap<String, Uses>,
    /// The paths whose content the tip lacks. Counted in the past, their code would seem dropped.
    missing_now: Option<HashSet<String>>,
}

impl Reader<'_> {
    async fn uses_at(&mut self, commit: &str) -> Option<Uses> {
        let mut files = default_branch::blobs(self.root, commit).await?;
        let is_left_out = |path: &String| self.missing_now.iter().any(|it| it.contains(path));
        files.retain(|(path, _)| !named_code::is_prose(path) && !is_left_out(path));
        let blobs: HashSet<_> = files.iter().map(|(_, blob)| blob.as_str()).collect();
        self.by_blob.retain(|blob, _| blobs.contains(blob.as_str()));
        let unread = blobs
            .into_iter()
            .filter(|it| !self.by_blob.contains_key(*it));
        let unread = Vec::from_iter(unread);
        let present = default_branch::sizes(self.root, &unread).await?;
        if (unread.len() - present.len()) * MISSING_RATIO > files.len() {
            return None;
        }
        self.read(present).await?;

        let mut total = Uses::new();
        let mut missing = HashSet::new();
        for (path, blob) in files {
            let Some(uses) = self.by_blob.get(&blob) else {
                missing.insert(path);
                continue;
            };
            for (piece, times) in uses {
                *total.entry(*piece).or_default() += times;
            }
        }
        self.missing_now.get_or_insert(missing);
        Some(total)
    }

    async fn read(&mut self, mut blobs: Vec<(String, usize)>) -> Option<()> {
        for (blob, _) in blobs.extract_if(.., |(_, size)| *size > MAX_FILE_BYTES) {
            self.by_blob.insert(blob, Uses::new());
        }
        while !blobs.is_empty() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES
                && let Some((blob, size)) = blobs.pop()
            {
                bytes += size;
                batch.push((blob, size));
            }
            let texts = default_branch::contents(self.root, &batch).await?;
            let counter = Arc::clone(&self.counter);
            let count = move || Ok(Vec::from_iter(texts.iter().map(|it| counter.uses_in(it))));
            let blobs = batch.into_iter().map(|(blob, _)| blob);
            self.by_blob.extend(blobs.zip(blocking(count).await.ok()?));
        }
        Some(())
    }
}
