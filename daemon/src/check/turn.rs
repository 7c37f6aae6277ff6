//! The check before an agent stops, on what its turn has changed.
//!
//! When the prompt arrives, the daemon notes the commit that is checked out and the lines that are
//! uncommitted. At the stop it compares the working tree with that same commit, so shell edits,
//! new files and the turn's own commits all count. Whatever is in doubt counts as already there:
//! a line that is missed costs less than an agent that is sent to change other people's code.

use std::{
    collections::{HashSet, VecDeque},
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use proto::{
    Code, Error, Result, Time,
    calls::{BeginTurn, CheckTurn, Delivery, Done, Target},
};
use tokio::{sync::oneshot, task::JoinHandle, time::timeout};

use super::{
    Checker, catches,
    earlier::{Earlier, Snapshot},
    findings::Findings,
    message,
};
use crate::{
    git::{Mark, Reading, Unreadable, Worktree},
    os::blocking,
    ranking::RuleDoc,
    repos::Repo,
    store::Catalog,
    text::{
        diff::{Diff, LineKind},
        sorted_set,
    },
};

/// A turn that is interrupted never stops, so the oldest are forgotten.
const MAX_OPEN_TURNS: usize = 64;
/// A checkout with more uncommitted lines than this is not checked, which bounds the memory.
const MAX_SNAPSHOT_LINES: usize = 200_000;
const MAX_BYTES: u64 = 4 << 20;
/// Beyond this many files, git is asked about all of them rather than by name.
const MAX_NAMED_PATHS: usize = 100;
/// Some file systems round the time of a change down by up to this much.
const FILE_TIME_STEP: Duration = Duration::from_secs(2);

/// The turns that have begun and not stopped, oldest first. They are not stored, so a turn that
/// began under another daemon is not checked.
#[derive(Default)]
pub(super) struct Turns(VecDeque<Turn>);

struct Turn {
    conversation: String,
    /// An edit that is made while the start is still being read counts as already there.
    start: JoinHandle<Option<Start>>,
}

/// The checkout as it was when a turn began.
struct Start {
    target: Target,
    worktree: Worktree,
    at: SystemTime,
    head: String,
    history: Mark,
    uncommitted: Snapshot,
    /// The files whose lines are missing from `uncommitted`.
    unknown_files: HashSet<String>,
}

impl Turns {
    fn begin(&mut self, turn: Turn) {
        let mut replaced = self.take(&turn.conversation);
        if self.0.len() >= MAX_OPEN_TURNS {
            replaced = self.0.pop_front();
        }
        if let Some(replaced) = replaced {
            replaced.start.abort();
        }
        self.0.push_back(turn);
    }

    fn take(&mut self, conversation: &str) -> Option<Turn> {
        let mut turns = self.0.iter();
        let position = turns.position(|turn| turn.conversation == conversation)?;
        self.0.remove(position)
    }
}

pub async fn begin(checker: Arc<Checker>, target: Target, input: BeginTurn) -> Result<Done> {
    let (finished, has_finished) = oneshot::channel();
    let reader = Arc::clone(&checker);
    // A task outlives a hook that gives up.
    let start = tokio::spawn(async move {
        let start = read_start(&reader, target).await;
        let _ = finished.send(());
        start.unwrap_or_else(|error| {
            tracing::warn!("a turn will not be checked: {}", error.message);
            None
        })
    });
    checker.turns.lock().begin(Turn {
        conversation: input.conversation,
        start,
    });
    let _ = timeout(input.deadline.since(&Time::now()), has_finished).await;
    Ok(Done {})
}

/// The agent may have left the folder in which it began, so the stop's own target is not used.
pub async fn check(checker: Arc<Checker>, _: Target, input: CheckTurn) -> Result<Delivery> {
    // Taking the turn is what makes a second stop silent.
    let turn = checker.turns.lock().take(&input.conversation);
    let Some(turn) = turn else {
        return Ok(Delivery { context: None });
    };
    let time_left = input.deadline.since(&Time::now());
    let context = match timeout(time_left, report(&checker, turn, &input)).await {
        Ok(report) => report?,
        Err(_) => {
            tracing::warn!("a turn was not checked, because the hook's time ran out");
            None
        }
    };
    Ok(Delivery { context })
}

/// There is nothing to note where nothing could be found.
async fn read_start(checker: &Checker, target: Target) -> Result<Option<Start>> {
    let at = SystemTime::now();
    let Some(root) = checker
        .repos
        .callers_checkout(&target)
        .map(|checkout| checkout.root)
    else {
        return Ok(None);
    };
    let repo = checker.repos.find(target.clone()).await;
    let Some(repo) = repo.ok().filter(is_checked) else {
        return Ok(None);
    };
    let catalog = repo.store.catalog();
    let worktree = Worktree {
        root,
        index_file: None,
    };
    let head = worktree.head().await.map_err(unreadable)?;
    let (change, history) = tokio::join!(read(&worktree, &head, &catalog), worktree.mark());
    let change = change.map_err(unreadable)?;
    let (uncommitted, unknown_files) = blocking(move || {
        let binary = change.diff.binary_paths().map(str::to_owned);
        let unread = change.unread.into_iter().map(|file| file.path);
        Ok((Snapshot::of(&change.diff), binary.chain(unread).collect()))
    })
    .await?;
    if uncommitted.line_count() > MAX_SNAPSHOT_LINES {
        return Err(Code::RequestTooLarge.because("too many lines are uncommitted"));
    }
    Ok(Some(Start {
        target,
        worktree,
        at,
        head,
        history,
        uncommitted,
        unknown_files,
    }))
}

async fn read(worktree: &Worktree, base: &str, catalog: &Catalog) -> Result<Reading, Unreadable> {
    let has_trigger = catalog.index().coverage(RuleDoc::has_triggers);
    let mut reading = worktree
        .against(base)
        .await?
        .read(has_trigger, MAX_BYTES)
        .await?;
    let hunks = reading
        .diff
        .files
        .iter_mut()
        .flat_map(|file| &mut file.hunks);
    for line in hunks.flat_map(|hunk| &mut hunk.lines) {
        line.text = line.text.trim_start_matches('\u{feff}').to_owned();
    }
    Ok(reading)
}

fn is_checked(repo: &Repo) -> bool {
    let catalog = repo.store.catalog();
    repo.config().check.before_stop && catalog.active().iter().any(|rule| rule.doc.has_triggers())
}

async fn report(checker: &Checker, turn: Turn, input: &CheckTurn) -> Result<Option<String>> {
    let Ok(Some(start)) = turn.start.await else {
        return Ok(None);
    };
    let repo = checker.repos.find(start.target.clone()).await?;
    if !is_checked(&repo) {
        return Ok(None);
    }
    let findings = findings_since(Arc::new(start), repo.store.catalog()).await?;
    if findings.listed.is_empty() {
        return Ok(None);
    }
    catches::record_soon(&repo.store, &findings.listed, Some(input.agent));
    Ok(Some(message::compose(&findings)))
}

async fn findings_since(start: Arc<Start>, catalog: Arc<Catalog>) -> Result<Findings> {
    let worktree = &start.worktree;
    let change = read(worktree, &start.head, &catalog).await;
    let patch = change.map_err(unreadable)?.diff;
    let find = |brought_in: Vec<Diff>| {
        let (start, catalog, patch) = (start.clone(), catalog.clone(), patch.clone());
        blocking(move || {
            Ok(Findings::of(
                &catalog,
                catalog.index().tripped(&start.new_in(patch, &brought_in)),
            ))
        })
    };
    // Most turns end here, without a look at the history.
    let suspects = find(Vec::new()).await?;
    if suspects.listed.is_empty() {
        return Ok(suspects);
    }

    let mut paths = sorted_set(suspects.listed.iter().map(|found| &*found.path).collect());
    if paths.len() > MAX_NAMED_PATHS || suspects.omitted > 0 {
        paths.clear();
    }
    let arrivals = worktree.arrivals_since(&start.history).await;
    let mut brought_in = Vec::new();
    for commit in arrivals.map_err(unreadable)? {
        if commit != start.head {
            let patch = worktree
                .compare(&proto::calls::ChangeToCheck::Since(format!(
                    "{}..{commit}",
                    start.head
                )))
                .await;
            let wanted = |path: &str| paths.is_empty() || paths.contains(&path);
            brought_in.push(
                patch
                    .map_err(unreadable)?
                    .read(wanted, MAX_BYTES)
                    .await
                    .map_err(unreadable)?
                    .diff,
            );
        }
    }
    if brought_in.is_empty() {
        return Ok(suspects);
    }
    find(brought_in).await
}

impl Start {
    /// The diff in which only the lines that this turn wrote are added.
    fn new_in(&self, mut diff: Diff, brought_in: &[Diff]) -> Diff {
        let mut earlier = Earlier::at_start(&self.uncommitted, &diff);
        for patch in brought_in {
            earlier.include(patch);
        }
        earlier.excuse(&mut diff);
        diff.files.retain(|file| {
            let path = file.new_path.as_deref();
            path.is_some_and(|path| self.may_have_new_lines(path))
        });
        // The removed lines have done their excusing, and the index would let them do it again.
        for hunk in diff.files.iter_mut().flat_map(|file| &mut file.hunks) {
            hunk.lines.retain(|line| line.kind != LineKind::Removed);
        }
        diff
    }

    /// An old file comes into the diff without being written when it is no longer ignored.
    fn may_have_new_lines(&self, path: &str) -> bool {
        !self.unknown_files.contains(path)
            && modified(&self.worktree.root.join(path))
                .is_some_and(|modified| modified + FILE_TIME_STEP >= self.at)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// Only the log shows this, since a hook that fails says nothing.
fn unreadable(why: Unreadable) -> Error {
    Code::CliOperationFailed.because(format!("git cannot read the checkout ({why:?})"))
}
