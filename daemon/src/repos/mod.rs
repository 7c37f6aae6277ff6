//! The repositories of a home: finding the one that a call means, and opening its store once.

pub mod gate;
mod register;
pub mod registry;
mod resolve;
pub mod tree;
pub mod watch;

use crate::adapters::github::GitHub;
use std::{
    collections::HashMap,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use proto::{Error, Home, RepoName, Result, calls::Target, ids::RepoId};
use rk_core::model::{config::Config, sync_record::SyncRecord};

pub use self::{
    registry::Registry,
    resolve::{Outside, Resolver, Workspace},
};
use crate::{
    adapters::{
        config_file::{ConfigFile, Settings},
        git::{Checkout, Checkouts},
        os::{
            blocking,
            files::{self, Stamp},
            memo::Memo,
        },
        state::StateFile,
    },
    store::{Change, Store},
};

/// Everything that a call about one repository works with.
#[derive(Clone)]
pub struct Repo {
    pub name: RepoName,
    /// Present and former names. Consent follows all of them.
    pub names: Vec<RepoName>,
    pub store: Arc<Store>,
    pub settings: Settings,
    /// Where the call's absolute paths may lie.
    pub workspace: Workspace,
    target: Arc<Target>,
    resolver: Resolver,
}

impl Repo {
    pub fn config(&self) -> &Config {
        &self.settings.config
    }

    /// Whether the repository has a store on disk.
    pub fn is_registered(&self) -> bool {
        self.store.directory().is_some()
    }

    pub fn sync_record(&self) -> Result<SyncRecord> {
        self.store.read(|ledger| ledger.singleton())
    }

    /// The root of a checkout of the repository. The caller's own comes first, because its branch
    /// may have folders that others lack.
    pub async fn checkout(&self) -> Option<PathBuf> {
        let target = &self.target;
        let mut folders: Vec<&Path> = target.workspace().into_iter().collect();
        folders.extend(target.cwd.as_deref());
        folders.extend(target.roots.iter().map(PathBuf::as_path));
        folders.extend(self.mapped_workspaces().map(PathBuf::as_path));
        for folder in folders {
            if let Some(checkout) = self.resolver.checkouts.around(folder)
                && let Ok(name) = self
                    .resolver
                    .resolve_or_local(&Target::directory(folder.into()))
                    .await
                && self.names.contains(&name)
            {
                return Some(checkout.root);
            }
        }
        None
    }

    /// The directories that the configuration maps to this repository.
    pub fn mapped_workspaces(&self) -> impl Iterator<Item = &PathBuf> {
        self.config()
            .workspace_mappings
            .iter()
            .filter(|(_, name)| self.names.contains(name))
            .map(|(root, _)| &root.0)
    }
}

/// Beyond this many stores in memory, those that nobody uses and nothing was written to are
/// dropped.
const KEPT_UNREGISTERED: usize = 16;

/// The place of one repository's open store.
#[derive(Default)]
struct Slot {
    /// This is held while the store is opened or removed, so that adoption runs once however many
    /// calls arrive.
    changing: Mutex<()>,
    store: Mutex<Option<Arc<Store>>>,
}

impl Slot {
    fn store(&self) -> Option<Arc<Store>> {
        self.store.lock().clone()
    }

    /// The caller holds `changing`. The next call opens whatever is on disk by then.
    fn close_if_replaced(&self) {
        let Some(store) = self.store().filter(|store| store.was_replaced()) else {
            return;
        };
        let directory = store.directory().unwrap_or(Path::new("")).display();
        tracing::warn!("the ledger in {directory} was replaced or deleted by another program");
        self.store.lock().take();
        store.close();
    }
}

/// What to do about repo-knowledge-mcp, which may have written this home, and may still be running.
pub struct Predecessor {
    /// Reads its logs in a store's folder into a new ledger.
    pub adopt: fn(&Path, &mut Change, &Config) -> Result<()>,
    /// Returns when it holds none of these locks.
    pub wait_for_writer: fn(&[PathBuf]) -> Result<()>,
}

/// Finds repositories, and owns their open stores and the files of the home. Only registering one
/// uses the network.
pub struct Repos {
    predecessor: Predecessor,
    pub home: Home,
    pub config: ConfigFile,
    pub state: Arc<StateFile>,
    pub github: GitHub,
    /// The folder that holds the stores. It is kept open so that no other can get its inode.
    folder: File,
    registry: Memo<(), Option<Stamp>, Arc<Registry>>,
    /// This is held while the registry is rewritten, which reads must not wait for.
    registering: Mutex<()>,
    slots: Mutex<HashMap<RepoId, Arc<Slot>>>,
    /// The stores in memory of repositories that were never synced.
    unregistered: Mutex<HashMap<RepoName, Arc<Store>>>,
    pub checkouts: Checkouts,
    pub trees: tree::Trees,
}

impl Repos {
    pub fn new(home: Home, state: Arc<StateFile>, predecessor: Predecessor) -> Result<Self> {
        let config = ConfigFile::open(home.config())?;
        let path = folder(&home);
        files::private_directory(&path)?;
        // A `forget` that was cut short may have left this behind.
        let _ = fs::remove_dir_all(trash(&home));
        Ok(Self {
            config,
            github: GitHub::new(Arc::clone(&state)),
            state,
            predecessor,
            folder: File::open(&path).map_err(Error::io("open", &path))?,
            home,
            registry: Memo::default(),
            registering: Mutex::default(),
            slots: Mutex::default(),
            unregistered: Mutex::default(),
            trees: tree::Trees::default(),
            checkouts: Checkouts::default(),
        })
    }

    /// Whether the folder of all stores is another than at the start, so that no hand edit would be
    /// noticed any more.
    pub fn folder_was_replaced(&self) -> bool {
        !files::is_at(&self.folder, &folder(&self.home))
    }

    pub fn settings(&self) -> Settings {
        self.config.current()
    }

    pub fn registry(&self) -> Result<Arc<Registry>> {
        let path = self.home.registry();
        let read = |_: &_| Registry::read(&path).map(Arc::new);
        self.registry.get_or_make(&(), Stamp::read(&path), read)
    }

    /// The repositories that have a store or that the configuration follows, sorted by name.
    pub fn known_names(&self) -> Result<Vec<RepoName>> {
        let registry = self.registry()?;
        let mut names = self.config.current().config.followed_repos();
        names.retain(|name| registry.find(name).is_none());
        for entry in registry.repositories.values() {
            names.push(entry.current_name.clone());
        }
        names.sort_by_key(RepoName::to_string);
        Ok(names)
    }

    pub fn resolver(&self, settings: &Settings) -> Result<Resolver> {
        Ok(Resolver {
            config: Arc::clone(&settings.config),
            registry: self.registry()?,
            checkouts: self.checkouts.clone(),
        })
    }

    /// The checkout in which the caller works, whichever repository that is of.
    pub fn callers_checkout(&self, target: &Target) -> Option<Checkout> {
        self.checkouts
            .around(target.workspace().or(target.cwd.as_deref())?)
    }

    /// A repository that was never synced gets a store in memory, and nothing appears on disk.
    pub async fn find(&self, target: Target) -> Result<Repo> {
        let settings = self.config.current();
        let resolver = self.resolver(&settings)?;
        let asked = resolver.resolve(&target).await?;
        self.find_named(asked, target, resolver, settings).await
    }

    /// Also finds a checkout that is not on GitHub and has no rules yet.
    pub async fn find_or_local(&self, target: Target) -> Result<Repo> {
        let settings = self.config.current();
        let resolver = self.resolver(&settings)?;
        let asked = resolver.resolve_or_local(&target).await?;
        self.find_named(asked, target, resolver, settings).await
    }

    async fn find_named(
        &self,
        asked: RepoName,
        target: Target,
        resolver: Resolver,
        settings: Settings,
    ) -> Result<Repo> {
        let (name, names, store) = match resolver.registry.find(&asked) {
            Some((id, entry)) => (
                entry.current_name.clone(),
                entry.names(),
                self.open(id, &settings).await?,
            ),
            None => (
                asked.clone(),
                vec![asked.clone()],
                self.unregistered_store(&asked).await?,
            ),
        };
        let workspace = resolver.workspace(&target, &names).await?;
        Ok(Repo {
            workspace,
            name,
            names,
            store,
            settings,
            target: Arc::new(target),
            resolver,
        })
    }

    async fn unregistered_store(&self, name: &RepoName) -> Result<Arc<Store>> {
        if let Some(store) = self.unregistered.lock().get(name) {
            return Ok(Arc::clone(store));
        }
        let new = Arc::new(blocking(Store::in_memory).await?);
        let mut stores = self.unregistered.lock();
        if stores.len() >= KEPT_UNREGISTERED {
            stores.retain(|_, store| Arc::strong_count(store) > 1 || *store.version().borrow() > 0);
        }
        Ok(Arc::clone(stores.entry(name.clone()).or_insert(new)))
    }

    /// The store of a registered repository, which is opened, and adopted, on first use.
    pub async fn open(&self, id: &RepoId, settings: &Settings) -> Result<Arc<Store>> {
        let slot = self.slot(id);
        if let Some(store) = slot.store().filter(|store| !store.was_replaced()) {
            return Ok(store);
        }
        let id = id.clone();
        let directory = registry::directory(&self.home, &id);
        let config = Arc::clone(&settings.config);
        let adopt = self.predecessor.adopt;
        blocking(move || {
            let _changing = slot.changing.lock();
            slot.close_if_replaced();
            if let Some(store) = slot.store() {
                return Ok(store);
            }
            let store = Store::open(&directory, id, |change| adopt(&directory, change, &config))?;
            let store = Arc::new(store);
            *slot.store.lock() = Some(Arc::clone(&store));
            Ok(store)
        })
        .await
    }

    fn slot(&self, id: &RepoId) -> Arc<Slot> {
        Arc::clone(self.slots.lock().entry(id.clone()).or_default())
    }

    /// The open stores on disk. This waits for one that is being opened, so that an edit made
    /// meanwhile still reaches it. A store that another program has replaced is closed instead.
    pub fn open_stores(&self) -> Vec<Arc<Store>> {
        let slots: Vec<Arc<Slot>> = self.slots.lock().values().cloned().collect();
        let mut stores = Vec::new();
        for slot in slots {
            let _changing = slot.changing.lock();
            slot.close_if_replaced();
            stores.extend(slot.store());
        }
        stores
    }

    /// Closes a repository's store, and lets no call open it until `work` is done.
    pub fn while_closed(&self, id: &RepoId, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let slot = self.slot(id);
        let _changing = slot.changing.lock();
        let store = slot.store.lock().take();
        if let Some(store) = store {
            store.close();
        }
        work()
    }

    /// Deletes a repository's store. It goes in one rename, so a crash leaves it whole or gone.
    pub fn remove(&self, id: &RepoId) -> Result<()> {
        self.while_closed(id, || {
            let directory = registry::directory(&self.home, id);
            let trash = trash(&self.home);
            let _ = fs::remove_dir_all(&trash);
            if directory.exists() {
                fs::rename(&directory, &trash).map_err(Error::io("remove", &directory))?;
                fs::remove_dir_all(&trash).map_err(Error::io("remove", &trash))?;
            }
            self.edit_registry(|registry| {
                registry.repositories.remove(id);
            })
        })
    }

    fn edit_registry(&self, edit: impl FnOnce(&mut Registry)) -> Result<()> {
        let _only_one = self.registering.lock();
        let before = self.registry()?;
        let mut after = Registry::clone(&before);
        edit(&mut after);
        if after == *before {
            return Ok(());
        }
        (self.predecessor.wait_for_writer)(&[self.home.root().join(".registry.lock")])?;
        after.write(&self.home.registry())
    }
}

fn folder(home: &Home) -> PathBuf {
    home.root().join(registry::STORES)
}

fn trash(home: &Home) -> PathBuf {
    folder(home).join(".forgotten")
}
