//! What a checkout's instruction files say now, for the inbox to compare candidates with. This
//! needs no import, and a file is read again when it has changed.

use std::{path::PathBuf, sync::Arc, time::Duration};

use proto::{Result, Time};
use rk_core::{
    learning::import::{Selection, stated::Statements},
    model::kv::ImportedFiles,
    text::sorted_set,
};

use super::{project::Project, reading::Reading};
use crate::{
    adapters::os::{
        blocking,
        memo::{Memo, Slow, Watched},
    },
    repos::Repo,
};

#[derive(Default)]
pub struct Written {
    /// Listing a large checkout takes too long to do it for each key that is pressed in the console.
    /// So its stamp is the minute, for which a new instruction file in a subfolder may be missed.
    listings: Memo<PathBuf, i64, Arc<Slow<Listing>>>,
    /// The stamp has the files that the reading began with, and all that it led to.
    statements: Memo<PathBuf, (Vec<PathBuf>, Watched), Arc<Statements>>,
}

struct Listing {
    project: Project,
    instruction_files: Vec<PathBuf>,
}

impl Written {
    /// There are none if no checkout of `repo` is known, or while a large one is first listed.
    pub async fn statements(self: &Arc<Self>, repo: &Repo) -> Result<Arc<Statements>> {
        let store = Arc::clone(&repo.store);
        let imported: ImportedFiles =
            blocking(move || store.read(|ledger| ledger.singleton())).await?;
        let Some(root) = repo.checkout().await.or_else(|| imported.root.clone()) else {
            return Ok(Arc::default());
        };
        let minute = Time::now().millis() / 60_000;
        let store = Arc::clone(&repo.store);
        let announce = move || store.announce_change();
        let list = Listing::read(root.clone());
        let listing = self.listings.get_or_start(&root, minute, list, announce);
        let Some(listing) = listing.soon().await else {
            return Ok(Arc::default());
        };
        let written = Arc::clone(self);
        blocking(move || Ok(written.read(&listing, &imported))).await
    }

    fn read(&self, listing: &Listing, imported: &ImportedFiles) -> Arc<Statements> {
        let project = &listing.project;
        let root = &project.root;
        // The files at the top are looked for each time, so that a new AGENTS.md counts at once.
        let mut first_paths = project.instruction_files_at_top(root);
        first_paths.extend(listing.instruction_files.iter().cloned());
        first_paths.extend(imported.paths.iter().map(|path| root.join(path)));
        let first_paths = sorted_set(first_paths);
        let kept = self.statements.get(root, |(paths, watched)| {
            *paths == first_paths && watched.is_unchanged()
        });
        kept.unwrap_or_else(|| {
            let mut reading = Reading::default();
            reading.add(project, first_paths.clone(), root, Selection::Everything);
            let mut watched = Watched::at_most(Duration::from_hours(1));
            let statements = Arc::new(Statements::new(reading.statements()));
            reading.paths.into_iter().for_each(|path| watched.add(path));
            self.statements
                .keep(root, (first_paths, watched), statements)
        })
    }
}

impl Listing {
    async fn read(root: PathBuf) -> Option<Self> {
        let project = Project::list(root).await.ok()?;
        let listing = blocking(move || {
            Ok(Self {
                instruction_files: project.instruction_files(&project.root),
                project,
            })
        });
        listing.await.ok()
    }
}
