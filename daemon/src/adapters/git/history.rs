//! The lines that git had before they appeared in the working tree, and so may have put there.

use std::time::{SystemTime, UNIX_EPOCH};

use rk_core::text::diff::{self, Diff};

use super::{Unreadable, Worktree, change::LIMITS};

/// So many of the newest commits are searched, on other branches and on this one.
const OTHER_COMMITS: &str = "--max-count=2000";
const OWN_COMMITS: &str = "--max-count=200";

/// The commits of a checkout at one moment.
#[derive(Debug)]
pub struct Mark {
    pub head: String,
    /// Those of the branches and of the stash. They may be gone once their lines have arrived.
    tips: Vec<String>,
}

impl Worktree {
    pub async fn mark(&self) -> Result<Mark, Unreadable> {
        // A stash keeps its untracked files in a third parent.
        let tips = ["--branches", "refs/stash", "refs/stash^3", "--"];
        let tips = [&["rev-list", "--no-walk", "--ignore-missing"], &tips[..]].concat();
        let (head, tips) = tokio::try_join!(self.head(), self.git(&tips))?;
        Ok(Mark {
            head,
            tips: tips.lines().map(str::to_owned).collect(),
        })
    }

    /// Has as its added lines what a merge, a checkout or a revert could have brought into `paths`
    /// at `time`: what other commits than those of `mark.head` add, and what those removed. The
    /// lines were still absent at `last_look`.
    pub async fn lines_known_before(
        &self,
        mark: &Mark,
        last_look: SystemTime,
        time: SystemTime,
        paths: &[&str],
    ) -> Result<Diff, Unreadable> {
        let others = [
            "rev-list",
            "--timestamp",
            "--ignore-missing",
            OTHER_COMMITS,
            "--all",
            "FETCH_HEAD",
            "MERGE_HEAD",
            "--stdin",
            "--",
        ];
        let tips = format!("{}\n^{}\n", mark.tips.join("\n"), mark.head);
        let own = [
            "rev-list",
            "--parents",
            "--max-parents=1",
            OWN_COMMITS,
            &mark.head,
            "--",
        ];
        let (others, own) =
            tokio::try_join!(self.run(&others, tips.trim_start(), LIMITS), self.git(&own))?;

        // The agent may commit its line, and a merge or a rebase write the file again much later.
        let since = format!("--max-age={}", seconds(last_look).saturating_sub(1));
        let made_here = [
            "rev-list",
            "-g",
            "--grep-reflog=^commit",
            &since,
            "HEAD",
            "--",
        ];
        // A branch without commits has no reflog.
        let made_here = self.git(&made_here).await.unwrap_or_default();

        let mut commits = String::new();
        for (made, commit) in others.lines().filter_map(|line| line.split_once(' ')) {
            // The agent may have committed its line at once.
            let is_older = made.parse().is_ok_and(|made: u64| made < seconds(time));
            if (is_older && !made_here.contains(commit))
                || mark.tips.iter().any(|tip| tip == commit)
            {
                commits.extend([commit, "\n"]);
            }
        }
        // Given a commit as the parent of its parent, git shows its change undone.
        for (commit, parent) in own.lines().filter_map(|line| line.split_once(' ')) {
            commits.extend([parent, " ", commit, "\n"]);
        }
        let patches = [
            "diff-tree",
            "--stdin",
            "--no-commit-id",
            "--root",
            "-m",
            "-U0",
            "--text",
            "--",
        ];
        let arguments = [&patches, paths].concat();
        let patch = match self.run(&arguments, &commits, LIMITS).await {
            // A partial clone lacks old versions. Whatever came from a commit is in the index too.
            Err(Unreadable::NotFetched) => {
                let staged = ["diff-index", "--cached", "-U0", "--text", &mark.head, "--"];
                self.git(&[&staged, paths].concat()).await?
            }
            patch => patch?,
        };
        Ok(diff::parse(&patch))
    }
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs()
}
