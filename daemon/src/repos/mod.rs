//! The repositories of a home: finding the one that a call means, and opening its store once.

pub mod registry;
mod resolve;
pub mod tree;
pub mod watch;

use std::{collections::HashMap, fs, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use proto::{Error, Home, RepoName, Result, calls::Target, ids::RepoId};

pub use self::{registry::Registry, resolve::Resolver};
use crate::{
    config_file::{ConfigFile, Settings},
    git::checkout::Checkouts,
    legacy,
    model::config::Config,
    os::{
        blocking,
        files::{self, Stamp},
    },
    store::Store,
};

/// Everything that a call about one repository works with.
#[derive(Clone)]
pub struct Repo {
    pub name: RepoName,
    /// Present and former names. Consent follows all of them.
    pub names: Vec<RepoName>,
    pub store: Arc<Store>,
    pub settings: Settings,
    /// Where the caller is, for making sense of absolute paths.
    pub target: Target,
    /// How syncs went, if there is no ledger to say so.
    pub unstored_syncs: Option<crate::model::sync_record::SyncRecord>,
}

impl Repo {
    pub fn config(&self) -> &Config {
        &self.settings.config
    }

    pub fn is_registered(&self) -> bool {
        self.store.directory().is_some()
    }

    pub fn sync_record(&self) -> Result<crate::model::sync_record::SyncRecord> {
        self.unstored_syncs
            .clone()
            .map_or_else(|| self.store.read(|ledger| ledger.singleton()), Ok)
    }

    pub fn mapped_workspaces(&self) -> impl Iterator<Item = &PathBuf> {
        self.config()
            .workspace_mappings
            .iter()
            .filter(|(_, name)| self.names.contains(name))
            .map(|(root, _)| &root.0)
    }
}

/// Held while its store is opened, so that adoption runs once however many calls arrive.
type Slot = Arc<Mutex<Option<Arc<Store>>>>;

pub struct Repos {
    config: Arc<ConfigFile>,
    home: Home,
    registry: Mutex<(Option<Stamp>, Arc<Registry>)>,
    /// Held while the registry is rewritten, which reads must not wait for.
    registering: Mutex<()>,
    slots: Mutex<HashMap<RepoId, Slot>>,
    blank: Arc<Store>,
    pub checkouts: Checkouts,
    pub trees: tree::Trees,
}

impl Repos {
    pub fn new(home: Home, config: Arc<ConfigFile>) -> Result<Self> {
        files::private_directory(&home.root().join("repos"))?;
        // What a `forget` that was cut short left behind.
        let _ = fs::remove_dir_all(trash(&home));
        Ok(Self {
            config,
            home,
            registry: Mutex::default(),
            registering: Mutex::default(),
            slots: Mutex::default(),
            blank: Arc::new(Store::blank()?),
            checkouts: Checkouts::default(),
            trees: tree::Trees::default(),
        })
    }

    pub fn registry(&self) -> Result<Arc<Registry>> {
        let path = self.home.registry();
        let mut loaded = self.registry.lock();
        let stamp = Stamp::read(&path);
        if loaded.0 != stamp {
            *loaded = (stamp, Arc::new(Registry::read(&path)?));
        }
        Ok(Arc::clone(&loaded.1))
    }

    pub async fn resolve(&self, target: &Target, config: &Config) -> Result<RepoName> {
        Resolver {
            config,
            registry: &*self.registry()?,
            checkouts: &self.checkouts,
        }
        .resolve(target)
        .await
    }

    /// A repository that was never synced gets the blank store, and nothing appears on disk.
    pub async fn find(&self, target: Target) -> Result<Repo> {
        let settings = self.config.current();
        let asked = self.resolve(&target, &settings.config).await?;
        let (name, names, store) = match self.registry()?.find(&asked) {
            Some((id, entry)) => (
                entry.current_name.clone(),
                entry.names(),
                self.open(id, &settings).await?,
            ),
            None => (asked.clone(), vec![asked], Arc::clone(&self.blank)),
        };
        Ok(Repo {
            name,
            names,
            store,
            settings,
            target,
            unstored_syncs: None,
        })
    }

    pub async fn open(&self, id: &RepoId, settings: &Settings) -> Result<Arc<Store>> {
        let slot = self.slot(id);
        if let Some(store) = slot.try_lock().and_then(|store| store.clone()) {
            return Ok(store);
        }
        let (id, directory, config) = (
            id.clone(),
            registry::directory(&self.home, id),
            Arc::clone(&settings.config),
        );
        blocking(move || {
            let mut slot = slot.lock();
            if let Some(store) = &*slot {
                return Ok(Arc::clone(store));
            }
            let store = Store::open(&directory, id, |change| {
                legacy::adopt(&directory, change, &config)
            })?;
            Ok(Arc::clone(slot.insert(Arc::new(store))))
        })
        .await
    }

    fn slot(&self, id: &RepoId) -> Slot {
        Arc::clone(self.slots.lock().entry(id.clone()).or_default())
    }

    /// Waits for a store that is being opened, so that an edit made meanwhile still reaches it.
    pub fn open_stores(&self) -> Vec<Arc<Store>> {
        let slots: Vec<Slot> = self.slots.lock().values().cloned().collect();
        slots
            .iter()
            .filter_map(|slot| slot.lock().clone())
            .collect()
    }

    /// Records what GitHub says a name means.
    pub fn register(&self, id: &RepoId, current: &RepoName, asked: &RepoName) -> Result<()> {
        self.edit_registry(|registry| registry.register(id, current, asked))
    }

    /// Deletes a repository's store. It goes in one rename, so a crash leaves it whole or gone.
    pub fn remove(&self, id: &RepoId) -> Result<()> {
        let slot = self.slot(id);
        let mut slot = slot.lock();
        if let Some(store) = slot.take() {
            store.close();
        }
        let (directory, trash) = (registry::directory(&self.home, id), trash(&self.home));
        let _ = fs::remove_dir_all(&trash);
        if directory.exists() {
            fs::rename(&directory, &trash).map_err(Error::io("remove", &directory))?;
            fs::remove_dir_all(&trash).map_err(Error::io("remove", &trash))?;
        }
        self.edit_registry(|registry| drop(registry.repositories.remove(id)))
    }

    fn edit_registry(&self, edit: impl FnOnce(&mut Registry)) -> Result<()> {
        let _only_one = self.registering.lock();
        let before = self.registry()?;
        let mut after = Registry::clone(&before);
        edit(&mut after);
        if after == *before {
            return Ok(());
        }
        legacy::wait_for_writer(&[self.home.root().join(".registry.lock")])?;
        after.write(&self.home.registry())
    }
}

fn trash(home: &Home) -> PathBuf {
    home.root().join("repos/.forgotten")
}
