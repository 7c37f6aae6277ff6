//! What git says about the checkouts on this machine. Nothing here writes or uses the network.

mod cache;
mod change;
mod command;
pub mod default_branch;
mod history;
mod location;
mod remotes;
mod ssh;

use std::{
    env,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use self::{
    cache::{Cache, Watched},
    ssh::SshHosts,
};
pub use self::{
    change::Worktree,
    command::Unreadable,
    history::Mark,
    location::{Checkout, CheckoutKind, Location, resolve_links},
    remotes::{Remote, Remotes},
};
use super::os::files::real_or_given;

/// Bounds how long a change that no watched file shows, such as a new `url.insteadOf`, is missed.
const CACHE_LIFETIME: Duration = Duration::from_secs(30);

/// The tracked and the new files of the checkout at `root`, or `None` if git cannot list them.
pub async fn working_files(root: &Path) -> Option<Vec<String>> {
    let arguments = [
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ];
    let listing = command::git(root, &arguments).await.ok()?;
    Some(listing.split_terminator('\0').map(str::to_owned).collect())
}

/// The text of a file in the commit that is checked out at `root`.
pub async fn committed_text(root: &Path, path: &str) -> Option<String> {
    let object = format!("HEAD:{path}");
    command::git(root, &["cat-file", "blob", &object])
        .await
        .ok()
}

/// Finds checkouts and reads their remotes. Clones share one cache.
#[derive(Clone, Default)]
pub struct Checkouts(Arc<Caches>);

#[derive(Default)]
struct Caches {
    locations: Cache<PathBuf, Arc<Location>>,
    remotes: Cache<PathBuf, Result<Arc<Remotes>, Unreadable>>,
    ssh_hosts: SshHosts,
    home: OnceLock<Option<PathBuf>>,
}

impl Checkouts {
    /// Where `directory`, which need not exist, really is, and the checkout around it.
    ///
    /// A repeated question costs one `stat` for each folder up to the checkout's root.
    pub fn locate(&self, directory: &Path) -> Arc<Location> {
        if let Some(location) = self.0.locations.get(directory) {
            return location;
        }
        let mut watched = Watched::default();
        let location = Arc::new(Location::find(directory, &mut watched));
        self.0.locations.insert(
            directory.to_owned(),
            Arc::clone(&location),
            watched,
            CACHE_LIFETIME,
        );
        location
    }

    /// The remotes of `checkout`. A repeated question costs one `stat`.
    pub async fn remotes(&self, checkout: &Checkout) -> Result<Arc<Remotes>, Unreadable> {
        if let Some(remotes) = self.0.remotes.get(&checkout.root) {
            return remotes;
        }
        // A task outlives a hook that gives up, so the next hook finds the answer in the cache.
        let task = tokio::spawn(self.clone().read_remotes(checkout.clone()));
        task.await
            .unwrap_or_else(|error| Err(Unreadable::GitFailed(error.to_string())))
    }

    async fn read_remotes(self, checkout: Checkout) -> Result<Arc<Remotes>, Unreadable> {
        let mut watched = Watched::default();
        let remotes = match &checkout.kind {
            CheckoutKind::Git { common_dir, .. } => {
                watched.add(common_dir.join("config"));
                Remotes::read(&checkout.root, &self.0.ssh_hosts).await
            }
            CheckoutKind::Other { marker } => return Err(Unreadable::NotGit { marker }),
        };
        // Whoever follows an error's advice expects the next call to work.
        let may_be_kept = matches!(remotes, Ok(_) | Err(Unreadable::GitTimedOut));
        let remotes = remotes.map(Arc::new);
        if may_be_kept {
            if let Ok(remotes) = &remotes
                && remotes.asked_ssh
                && let Some(config) = ssh::user_config()
            {
                watched.add(config);
            }
            self.0
                .remotes
                .insert(checkout.root, remotes.clone(), watched, CACHE_LIFETIME);
        }
        remotes
    }

    /// Whether the only checkout around a folder is the home directory, which holds every folder.
    pub fn is_only_in_dotfiles(&self, location: &Location) -> bool {
        let checkout = location.checkout.as_ref();
        checkout.is_some_and(|found| found.root != location.directory && self.is_home(&found.root))
    }

    /// Whether `directory`, with its links resolved, is the user's home directory.
    pub fn is_home(&self, directory: &Path) -> bool {
        let home = self
            .0
            .home
            .get_or_init(|| env::home_dir().map(|home| real_or_given(&home)));
        home.as_deref() == Some(directory)
    }
}
