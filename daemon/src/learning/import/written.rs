//! What a checkout's instruction files say now, for the inbox to compare candidates with. This
//! needs no import, and a file is read again when it has changed.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proto::{RepoName, Result, calls::Target};
use rk_core::{
    learning::import::{Selection, stated::Statements},
    model::kv::ImportedFiles,
    text::sorted_set,
};

use super::{project::Project, reading::Reading};
use crate::{
    adapters::os::{background::Background, blocking, files::Stamp},
    repos::{Repo, Repos},
};

/// Bounds how long a new instruction file in a subfolder is missed. Listing a large checkout takes
/// too long to do it for each key that is pressed in the console.
const LISTING_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Written {
    listings: Background<Listing>,
    by_repo: Mutex<HashMap<RepoName, Arc<Cached>>>,
}

struct Listing {
    project: Project,
    /// The instruction files among the project's files.
    listed_paths: Vec<PathBuf>,
    listed_at: Instant,
}

struct Cached {
    listing: Arc<Listing>,
    /// These two are what `statements` was read from.
    first_paths: Vec<PathBuf>,
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    statements: Arc<Statements>,
}

impl Written {
    /// There are none if no checkout of `repo` is known, or while a large one is first listed.
    pub async fn statements(
        &self,
        repos: &Repos,
        repo: &Repo,
        target: &Target,
    ) -> Result<Arc<Statements>> {
        let store = Arc::clone(&repo.store);
        let imported: ImportedFiles =
            blocking(move || store.read(|ledger| ledger.singleton())).await?;
        let last = self.by_repo.lock().get(&repo.name).cloned();
        let found = repos.checkout_of(repo, target).await;
        let root = found.or_else(|| imported.root.clone());
        let Some(root) = root else {
            return Ok(Arc::default());
        };
        let list = Listing::read(root.clone(), self.listings.last(&root));
        let store = Arc::clone(&repo.store);
        let announce = move || store.announce_change();
        let Some(listing) = self.listings.get(&root, list, announce).await else {
            return Ok(Arc::default());
        };
        let cached = last.filter(|last| Arc::ptr_eq(&last.listing, &listing));
        let current = blocking(move || {
            let first_paths = listing.first_paths(&imported);
            Ok(match cached {
                Some(cached) if cached.is_current(&first_paths) => cached,
                _ => Arc::new(Cached::read(listing, first_paths)),
            })
        })
        .await?;
        let statements = Arc::clone(&current.statements);
        self.by_repo.lock().insert(repo.name.clone(), current);
        Ok(statements)
    }
}

impl Listing {
    /// Returns `last` if that is recent.
    async fn read(root: PathBuf, last: Option<Arc<Self>>) -> Option<Arc<Self>> {
        if let Some(last) = last.filter(|last| last.listed_at.elapsed() < LISTING_LIFETIME) {
            return Some(last);
        }
        let project = Project::list(root).await.ok()?;
        let listing = blocking(move || {
            Ok(Self {
                listed_paths: project.instruction_files(&project.root),
                project,
                listed_at: Instant::now(),
            })
        });
        listing.await.ok().map(Arc::new)
    }

    /// The files at the top are looked for each time, so that a new AGENTS.md counts at once.
    fn first_paths(&self, imported: &ImportedFiles) -> Vec<PathBuf> {
        let root = &self.project.root;
        let mut paths = self.project.instruction_files_at_top(root);
        paths.extend(self.listed_paths.iter().cloned());
        paths.extend(imported.paths.iter().map(|path| root.join(path)));
        sorted_set(paths)
    }
}

impl Cached {
    fn read(listing: Arc<Listing>, first_paths: Vec<PathBuf>) -> Self {
        let project = &listing.project;
        let mut reading = Reading::default();
        let selection = Selection::Everything;
        reading.add(project, first_paths.clone(), &project.root, selection);
        let stamps = reading.paths.into_iter().map(|path| {
            let stamp = Stamp::followed(&path);
            (path, stamp)
        });
        Self {
            stamps: stamps.collect(),
            statements: Arc::new(Statements::new(reading.statements)),
            listing,
            first_paths,
        }
    }

    fn is_current(&self, first_paths: &[PathBuf]) -> bool {
        let mut stamps = self.stamps.iter();
        self.first_paths == first_paths && stamps.all(|(path, was)| Stamp::followed(path) == *was)
    }
}
