//! The commits whose lines git may have brought into a checkout since some moment, by a checkout,
//! pull, merge, rebase or stash.
//!
//! Dates cannot tell these from the commits that were made here meanwhile, because a colleague may
//! have pushed a minute ago. The reflog of `HEAD` can.

use std::collections::HashMap;

use super::{Unreadable, Worktree};

const REFLOG_ENTRIES: &str = "--max-count=200";
const STASHES: &str = "--max-count=3";

/// The state of a checkout's history at one moment.
#[derive(Debug)]
pub struct Mark {
    last_entry: Option<Entry>,
    /// A stash that is popped leaves the list, so the stashes have to be noted beforehand.
    stashes: Vec<String>,
}

/// One entry of a reflog.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Entry {
    commit: String,
    parents: Vec<String>,
    /// The author's time and the subject, which a rebase keeps.
    authorship: String,
    /// When the entry was made. It tells two entries apart that are otherwise equal.
    selector: String,
    /// What git did, such as `commit (amend): Subject`.
    message: String,
}

impl Worktree {
    pub async fn mark(&self) -> Mark {
        let (mut head, stash_entries) = tokio::join!(
            self.reflog("HEAD", "--max-count=1"),
            self.reflog("refs/stash", STASHES)
        );
        let mut stashes = Vec::new();
        for stash in stash_entries {
            // A stash keeps its untracked files in a third parent.
            stashes.extend(stash.parents.into_iter().nth(2));
            stashes.push(stash.commit);
        }
        Mark {
            last_entry: head.pop(),
            stashes,
        }
    }

    /// The commits that the working tree may be made from, apart from those made here since `mark`.
    pub async fn arrivals_since(&self, mark: &Mark) -> Result<Vec<String>, Unreadable> {
        // While a conflict is open, the other side is in the working tree and not yet in `HEAD`.
        let tips = [
            "rev-list",
            "--no-walk",
            "--ignore-missing",
            "HEAD",
            "MERGE_HEAD",
            "CHERRY_PICK_HEAD",
            "REBASE_HEAD",
            "--",
        ];
        let (tips, mut entries) =
            tokio::join!(self.git(&tips), self.reflog("HEAD", REFLOG_ENTRIES));
        let is_marked = |entry: &Entry| Some(entry) == mark.last_entry.as_ref();
        let new_entries = entries.iter().position(is_marked).unwrap_or(entries.len());
        entries.truncate(new_entries);
        entries.reverse();

        let marked_commit = mark.last_entry.as_ref().map(|entry| entry.commit.as_str());
        let mut arrivals = first_foreign(tips?.lines().collect(), marked_commit, &entries);
        arrivals.extend(mark.stashes.iter().cloned());
        Ok(arrivals)
    }

    /// Newest first. Git fails for a reference that does not exist, which has no entries.
    async fn reflog(&self, reference: &str, limit: &str) -> Vec<Entry> {
        let arguments = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--date=unix",
            "--format=%H%x00%P%x00%at %s%x00%gd%x00%gs",
            limit,
            reference,
            "--",
        ];
        let log = self.git(&arguments).await.unwrap_or_default();
        log.lines().filter_map(Entry::parse).collect()
    }
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('\0').map(str::to_owned);
        Some(Self {
            commit: fields.next()?,
            parents: fields
                .next()?
                .split_whitespace()
                .map(str::to_owned)
                .collect(),
            authorship: fields.next()?,
            selector: fields.next()?,
            message: fields.next()?,
        })
    }

    /// Git does not translate these messages.
    fn makes_a_commit(&self) -> bool {
        self.message.starts_with("commit") || self.message.contains(": Merge made by ")
    }
}

/// Walks back from `tips` through the commits that `entries`, oldest first, made, and returns the
/// first other commit on each path. `HEAD` was at `marked_commit` before the first entry.
fn first_foreign(tips: Vec<&str>, marked_commit: Option<&str>, entries: &[Entry]) -> Vec<String> {
    let mut made_from: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut own_authorships = Vec::new();
    let mut previous = marked_commit;
    for entry in entries {
        let parents = entry.parents.iter().map(String::as_str).collect();
        if entry.message.starts_with("commit (amend)") {
            made_from.insert(&entry.commit, Vec::from_iter(previous));
        } else if entry.makes_a_commit() || own_authorships.contains(&&entry.authorship) {
            made_from.entry(&entry.commit).or_insert(parents);
            own_authorships.push(&entry.authorship);
        }
        previous = Some(&entry.commit);
    }

    let mut foreign = Vec::new();
    let mut seen = Vec::new();
    let mut waiting = tips;
    while let Some(commit) = waiting.pop() {
        if seen.contains(&commit) {
            continue;
        }
        seen.push(commit);
        match made_from.get(commit) {
            Some(sources) => waiting.extend(sources),
            None => foreign.push(commit.to_owned()),
        }
    }
    foreign
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `commit|parents|authorship|message`.
    fn entry(fields: &&str) -> Entry {
        let (start, message) = fields.rsplit_once('|').unwrap();
        Entry::parse(&format!("{start}|selector|{message}").replace('|', "\0")).unwrap()
    }

    #[test]
    fn only_commits_that_were_made_here_are_walked_through() {
        let own = "own|base|1 Own|commit: Own";
        let cases: [(&str, &[&str], &str); 8] = [
            ("base", &[], "base"),
            // Without a reflog, a commit is nobody's that we know of.
            ("own", &[], "own"),
            ("own", &[own, "own|base|1 Own|checkout: moving"], "base"),
            ("up", &["up|base|2 Up|pull: Fast-forward"], "up"),
            ("own up", &[own], "up base"),
            (
                "m",
                &[
                    own,
                    "m|own up|3 Merge|pull: Merge made by the 'ort' strategy.",
                ],
                "up base",
            ),
            (
                "copy",
                &[
                    own,
                    "up|base|2 Up|pull --rebase (start): checkout up",
                    "copy|up|1 Own|pull --rebase (pick): Own",
                ],
                "up",
            ),
            (
                "new",
                &[
                    "up|base|2 Up|pull: Fast-forward",
                    "new|base|2 Up|commit (amend): Up",
                ],
                "up",
            ),
        ];
        for (tips, log, expected) in cases {
            let entries: Vec<Entry> = log.iter().map(entry).collect();
            let foreign = first_foreign(tips.split(' ').collect(), Some("base"), &entries);
            assert_eq!(foreign.join(" "), expected, "{log:?}");
        }
    }
}
