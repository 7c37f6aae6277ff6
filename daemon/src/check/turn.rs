//! The check before an agent stops, on the lines that its own steps have written.
//!
//! Hooks report each step of a conversation. At a prompt and around each shell command, the checkout
//! is looked at in the background. Nothing is stored, so what was written under another daemon is not
//! checked.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{SystemTime, UNIX_EPOCH},
};

use lru::LruCache;
use proto::{
    Result, Time,
    calls::{CheckTurn, Delivery, Done, NoteStep, Script, Step, Target},
};
use rk_core::text::diff::{self, Diff, FileDiff, LineKind};
use tokio::{sync::Mutex, task::block_in_place, time::timeout};

use super::{
    Checker,
    findings::Findings,
    message,
    steps::{Command, Edit, Steps, TurnId},
    watch::Watch,
};
use crate::{
    adapters::{
        git::{self, Unreadable},
        os::files,
    },
    repos::Repo,
    store::catches,
};

/// A turn that is interrupted never stops, so the oldest are forgotten.
const MAX_TURNS: NonZeroUsize = NonZeroUsize::new(64).unwrap();
const MAX_CHECKOUTS_OF_A_TURN: usize = 8;
const MAX_FILE_BYTES: u64 = 8 << 20;

pub(super) struct Turns {
    by_conversation: LruCache<String, Turn>,
    last_id: TurnId,
    steps: Steps,
}

struct Turn {
    id: TurnId,
    last_event: Option<SystemTime>,
    /// Without this, each step would search all the steps of other turns.
    may_have_running_command: bool,
    checkouts: Vec<Arc<Watched>>,
}

/// A checkout in which a turn works.
struct Watched {
    root: PathBuf,
    /// Says which repository that is.
    target: Target,
    watch: Mutex<Watch>,
    /// Whether a look is waiting for its turn, and so will see all that another one would.
    has_look_waiting: AtomicBool,
}

pub async fn note(checker: Arc<Checker>, target: Target, input: NoteStep) -> Result<Done> {
    let now = SystemTime::now();
    let checkouts = checker.checkouts_of(&target, &input.folders);
    let is_prompt = input.step == Step::Prompt;
    let deadline = input.deadline.clone();
    let to_look_at = block_in_place(|| checker.note(input, checkouts, now));
    // A task outlives a hook that gives up.
    let looks = to_look_at
        .into_iter()
        .map(|watched| tokio::spawn(watched.look_soon(Arc::clone(&checker))));
    for look in looks.collect::<Vec<_>>() {
        // A tool is never held up. A prompt waits a moment, so that the first step has a look before it.
        if is_prompt {
            let _ = timeout(deadline.since(&Time::now()), look).await;
        }
    }
    Ok(Done {})
}

pub async fn check(checker: Arc<Checker>, target: Target, input: CheckTurn) -> Result<Delivery> {
    let turn = checker
        .turns
        .lock()
        .end(&input.conversation, SystemTime::now());
    let Some(turn) = turn else {
        return Ok(Delivery { context: None });
    };
    let here = checker.repos.callers_checkout(&target);
    let mut all = Findings::default();
    for watched in &turn.checkouts {
        let time_left = input.deadline.since(&Time::now());
        let (repo, mut findings) =
            match timeout(time_left, watched.findings(&checker, turn.id)).await {
                Ok(Ok(Some(found))) => found,
                Ok(Ok(None)) => continue,
                Ok(Err(why)) => {
                    tracing::warn!(
                        "a turn was not checked, because git cannot read the checkout ({why:?})"
                    );
                    continue;
                }
                Err(_) => {
                    tracing::warn!("a turn was not checked, because the hook's time ran out");
                    break;
                }
            };
        if !findings.listed.is_empty() {
            let checkout = checker.repos.checkouts.around(&watched.root);
            let occasion = catches::Occasion::of(checkout, Some(input.agent), false);
            catches::record_soon(&repo.store, &findings.listed, &occasion);
        }
        if here.as_ref().is_none_or(|here| here.root != watched.root) {
            for finding in &mut findings.listed {
                finding.path = watched.root.join(&finding.path).display().to_string();
            }
        }
        all.listed.extend(findings.listed);
        all.omitted += findings.omitted;
    }
    let context = (!all.listed.is_empty()).then(|| message::compose(&all));
    Ok(Delivery { context })
}

impl Checker {
    fn checkouts_of(&self, target: &Target, folders: &[PathBuf]) -> Vec<Arc<Watched>> {
        let mut found: Vec<Arc<Watched>> = Vec::new();
        for folder in folders {
            if let Some(checkout) = self.repos.checkouts.around(folder)
                && found.iter().all(|other| other.root != checkout.root)
            {
                let mut target = target.clone();
                target.cwd = Some(folder.clone());
                found.push(Arc::new(Watched {
                    watch: Mutex::new(Watch::new(checkout.root.clone())),
                    root: checkout.root,
                    target,
                    has_look_waiting: AtomicBool::new(false),
                }));
            }
        }
        found
    }

    /// Records a step in `checkouts`, and returns those that are now to be looked at.
    fn note(
        &self,
        input: NoteStep,
        checkouts: Vec<Arc<Watched>>,
        now: SystemTime,
    ) -> Vec<Arc<Watched>> {
        let mut turns = self.turns.lock();
        let Turns {
            by_conversation,
            last_id,
            steps,
        } = &mut *turns;
        let turn = by_conversation.get_or_insert_mut(input.conversation, || {
            *last_id += 1;
            Turn {
                id: *last_id,
                last_event: None,
                may_have_running_command: false,
                checkouts: Vec::new(),
            }
        });
        let last_event = turn.last_event.replace(now);

        // Not every agent reports a command's end, so whatever comes next ends it.
        let running = turn.running_command(steps);
        let ends_command = running.is_some();
        if let Some(command) = running {
            command.ended = Some(now);
            // The user may have interrupted it, and have worked by hand until this prompt.
            command.is_author &= input.step != Step::Prompt;
        }
        let mut may_have_changed = ends_command || input.step == Step::Prompt;
        if let Step::Tool {
            is_done,
            script,
            edits,
        } = input.step
        {
            let present = if is_done {
                Diff::default()
            } else {
                about_to_be_overwritten(&edits)
            };
            add_edits(
                steps,
                turn.id,
                last_event.unwrap_or(UNIX_EPOCH),
                diff::keep_new_lines(edits, &present),
            );
            if script != Script::WritesNothing && !(is_done && ends_command) {
                // Nor does every agent report a command's beginning.
                steps.add_command(Command {
                    turn: turn.id,
                    checkouts: checkouts
                        .iter()
                        .map(|watched| watched.root.clone())
                        .collect(),
                    began: last_event.filter(|_| is_done).unwrap_or(now),
                    ended: is_done.then_some(now),
                    is_author: script == Script::MayWrite,
                });
                turn.may_have_running_command = !is_done;
                may_have_changed = true;
            }
        }

        let known = turn.checkouts.len();
        for watched in checkouts {
            if input.will_be_checked
                && turn.checkouts.len() < MAX_CHECKOUTS_OF_A_TURN
                && turn
                    .checkouts
                    .iter()
                    .all(|other| other.root != watched.root)
            {
                turn.checkouts.push(watched);
            }
        }
        turn.checkouts[if may_have_changed { 0 } else { known }..].to_vec()
    }
}

/// A tool that writes a whole file is not the author of the lines that it keeps.
fn about_to_be_overwritten(edits: &Diff) -> Diff {
    let whole = edits.files.iter().filter(|file| file.old_path.is_none());
    let files = whole.filter_map(|file| {
        let bytes = files::read_regular(Path::new(file.path()?), MAX_FILE_BYTES).ok()?;
        Some(FileDiff::new_file(
            file.path()?,
            &String::from_utf8_lossy(&bytes),
        ))
    });
    Diff {
        files: files.collect(),
    }
}

fn add_edits(steps: &mut Steps, turn: TurnId, after: SystemTime, edits: Diff) {
    for file in edits.files {
        let lines: Vec<&str> = file
            .lines(LineKind::Added)
            .map(|line| line.text.trim())
            .collect();
        if let Some(path) = &file.new_path {
            steps.add_edit(Edit {
                turn,
                after,
                file: git::resolve_links(Path::new(path)),
                lines: lines.join("\n"),
            });
        }
    }
}

impl Turn {
    /// The caller ends it.
    fn running_command<'a>(&mut self, steps: &'a mut Steps) -> Option<&'a mut Command> {
        std::mem::take(&mut self.may_have_running_command).then(|| steps.running(self.id))?
    }
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            by_conversation: LruCache::new(MAX_TURNS),
            last_id: 0,
            steps: Steps::default(),
        }
    }
}

impl Turns {
    /// Taking the turn is what makes a second stop silent.
    fn end(&mut self, conversation: &str, now: SystemTime) -> Option<Turn> {
        let mut turn = self.by_conversation.pop(conversation)?;
        if let Some(command) = turn.running_command(&mut self.steps) {
            command.ended = Some(now);
        }
        Some(turn)
    }
}

impl Watched {
    /// There is nothing to look at where nothing could be found.
    async fn repo(&self, checker: &Checker) -> Option<Repo> {
        let repo = checker.repos.find(self.target.clone()).await.ok()?;
        let catalog = repo.store.catalog();
        let has_triggers = catalog.active().iter().any(|rule| rule.doc.has_triggers());
        (repo.config().check.before_stop && has_triggers).then_some(repo)
    }

    async fn look_soon(self: Arc<Self>, checker: Arc<Checker>) {
        if self.has_look_waiting.swap(true, Ordering::SeqCst) {
            return;
        }
        let mut watch = self.watch.lock().await;
        self.has_look_waiting.store(false, Ordering::SeqCst);
        if let Some(repo) = self.repo(&checker).await
            && let Err(why) = watch.look(&repo.store.catalog()).await
        {
            tracing::warn!(
                "a step will not be checked, because git cannot read the checkout ({why:?})"
            );
        }
    }

    async fn findings(
        &self,
        checker: &Checker,
        turn: TurnId,
    ) -> Result<Option<(Repo, Findings)>, Unreadable> {
        let mut watch = self.watch.lock().await;
        let Some(repo) = self.repo(checker).await else {
            return Ok(None);
        };
        let catalog = repo.store.catalog();
        let diff = watch.look(&catalog).await?;
        let findings = block_in_place(|| {
            let mut trips = catalog.index().tripped(&diff);
            let turns = checker.turns.lock();
            trips.retain(|trip| {
                let is_at_fault =
                    |text: &str| trip.doc.triggers.iter().any(|each| each.matches(text));
                let mut origins = watch.origins(trip).iter();
                origins.all(|origin| turns.steps.wrote(turn, &self.root, origin, is_at_fault))
            });
            let dismissals = repo.store.read(catches::Dismissals::read);
            Findings::of(&catalog, trips, &dismissals.unwrap_or_default())
        });
        Ok(Some((repo, findings)))
    }
}
