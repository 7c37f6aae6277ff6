//! Noticing hand edits of rules.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::{sync::mpsc, time::sleep};

use crate::{
    Daemon,
    model::rule,
    os::{blocking, files::real_or_given},
};

/// Editors save in several steps.
const SETTLE: Duration = Duration::from_millis(40);
const POLL: Duration = Duration::from_millis(500);

/// Begins watching at once, so that no store opened later misses an edit, and follows in a task.
pub fn start(daemon: Arc<Daemon>) {
    let (sender, mut changes) = mpsc::unbounded_channel();
    let repos = real_or_given(&daemon.home.root().join("repos"));
    let watcher = watch(&repos, sender)
        .inspect_err(|error| tracing::warn!("polling for hand edits: {error}"))
        .ok();
    tokio::spawn(async move {
        loop {
            let mut touched = BTreeSet::new();
            if watcher.is_some() {
                let Some(first) = changes.recv().await else {
                    return;
                };
                sleep(SETTLE).await;
                touched.extend(
                    std::iter::once(first).chain(std::iter::from_fn(|| changes.try_recv().ok())),
                );
            } else {
                sleep(POLL).await;
                touched.insert(repos.clone());
            }
            let (daemon, repos) = (Arc::clone(&daemon), repos.clone());
            let _ = blocking(move || {
                for store in daemon.repos.open_stores() {
                    let directory = store
                        .directory()
                        .and_then(Path::file_name)
                        .map(|name| repos.join(name));
                    if directory.is_some_and(|directory| {
                        touched.iter().any(|path| directory.starts_with(path))
                    }) {
                        store
                            .rescan()
                            .unwrap_or_else(|error| tracing::warn!("{error}"));
                    }
                }
                Ok(())
            })
            .await;
        }
    });
}

/// Sends the directory of each repository whose rules were touched, or `repos` when that is unknown.
fn watch(
    repos: &Path,
    sender: mpsc::UnboundedSender<PathBuf>,
) -> notify::Result<RecommendedWatcher> {
    let everything = repos.to_owned();
    let report = move |event: notify::Result<Event>| match event {
        Ok(event) if !event.need_rescan() => {
            let folders = event.paths.iter().filter_map(|path| {
                path.ancestors()
                    .take(2)
                    .find(|path| path.ends_with(rule::FOLDER))
            });
            folders
                .filter_map(Path::parent)
                .for_each(|directory| drop(sender.send(directory.to_owned())));
        }
        _ => drop(sender.send(everything.clone())),
    };
    // Without the mask, our own reads would wake the watcher.
    let mut watcher = RecommendedWatcher::new(
        report,
        notify::Config::default().with_event_kinds(EventKindMask::CORE),
    )?;
    watcher.watch(repos, RecursiveMode::Recursive)?;
    Ok(watcher)
}
