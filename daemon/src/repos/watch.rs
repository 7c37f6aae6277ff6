//! Noticing hand edits of rules.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rk_core::model::rule;
use tokio::{sync::mpsc, time::sleep};

use super::Repos;
use crate::{
    adapters::os::{blocking, files::real_or_given},
    store::Store,
};

/// Editors save in several steps, so a rescan waits this long after the first one.
const SETTLE: Duration = Duration::from_millis(40);
const POLL: Duration = Duration::from_millis(500);

/// Begins watching before it returns, so that no store opened later misses an edit.
pub fn start(repos: Arc<Repos>) {
    let root = real_or_given(&super::folder(&repos.home));
    let (sender, mut edits) = mpsc::unbounded_channel();
    match watch(&root, sender) {
        Ok(watcher) => tokio::spawn(async move {
            let _watcher = watcher;
            while let Some(first) = edits.recv().await {
                sleep(SETTLE).await;
                let mut edited = BTreeSet::from([first]);
                while let Ok(next) = edits.try_recv() {
                    edited.insert(next);
                }
                rescan(&repos, &root, edited).await;
            }
        }),
        Err(error) => tokio::spawn(async move {
            tracing::warn!("polling for hand edits: {error}");
            loop {
                sleep(POLL).await;
                rescan(&repos, &root, BTreeSet::from([root.clone()])).await;
            }
        }),
    };
}

/// Lets each open store take in those of the `edited` paths that concern it.
async fn rescan(repos: &Arc<Repos>, root: &Path, edited: BTreeSet<PathBuf>) {
    let repos = Arc::clone(repos);
    let root = root.to_owned();
    let rescanned = blocking(move || {
        for store in repos.open_stores() {
            let Some(name) = store.directory().and_then(Path::file_name) else {
                continue;
            };
            let folder = root.join(name).join(rule::FOLDER);
            if let Err(error) = rescan_store(&store, &folder, &edited) {
                tracing::warn!("{error}");
            }
        }
        Ok(())
    });
    if let Err(error) = rescanned.await {
        tracing::warn!("{error}");
    }
}

fn rescan_store(store: &Store, folder: &Path, edited: &BTreeSet<PathBuf>) -> proto::Result<()> {
    if edited.iter().any(|path| folder.starts_with(path)) {
        return store.rescan();
    }
    let names: Vec<String> = edited
        .iter()
        .filter_map(|path| Some(path.strip_prefix(folder).ok()?.to_str()?.to_owned()))
        .collect();
    if names.is_empty() {
        return Ok(());
    }
    store.rescan_files(names)
}

/// Sends the path of each rule file or folder of rules that was edited, or `root` when that is
/// unknown.
fn watch(
    root: &Path,
    sender: mpsc::UnboundedSender<PathBuf>,
) -> notify::Result<RecommendedWatcher> {
    let everything = root.to_owned();
    let report = move |event: notify::Result<Event>| match event {
        Ok(event) if !event.need_rescan() => {
            for path in event.paths.into_iter().filter(|path| concerns_rules(path)) {
                let _ = sender.send(path);
            }
        }
        _ => {
            let _ = sender.send(everything.clone());
        }
    };
    // Without the mask, our own reads would wake the watcher.
    let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(report, config)?;
    watcher.watch(root, RecursiveMode::Recursive)?;
    Ok(watcher)
}

/// Whether `path` is a folder of rules or a file in one.
fn concerns_rules(path: &Path) -> bool {
    path.ancestors()
        .take(2)
        .any(|path| path.ends_with(rule::FOLDER))
}
