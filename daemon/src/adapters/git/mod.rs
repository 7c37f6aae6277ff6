//! What git says about the checkouts on this machine. Nothing here writes or uses the network.

mod change;
mod command;
pub mod default_branch;
mod generated;
mod history;
mod location;
mod remotes;
pub mod rule_folders;
mod ssh;

use std::{
    env,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use self::ssh::SshHosts;
pub use self::{
    change::Worktree,
    command::Unreadable,
    generated::Generated,
    history::Mark,
    location::{Checkout, CheckoutKind, Location, resolve_links},
    remotes::{Remote, Remotes},
};
use super::os::{
    files::real_or_given,
    memo::{Memo, Watched},
};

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

/// The local branches that are not checked out at `root`.
pub async fn other_branches(root: &Path) -> Vec<String> {
    let arguments = ["for-each-ref", "--format=%(HEAD)%(refname)", "refs/heads"];
    let listing = command::git(root, &arguments).await.unwrap_or_default();
    let others = listing.lines().filter_map(|line| line.strip_prefix(' '));
    others.map(str::to_owned).collect()
}

pub async fn committed_text(root: &Path, revision: &str, path: &str) -> Option<String> {
    let object = format!("{revision}:{path}");
    command::git(root, &["cat-file", "blob", &object])
        .await
        .ok()
}

/// Finds checkouts and reads their remotes. Clones share one cache.
#[derive(Clone, Default)]
pub struct Checkouts(Arc<Caches>);

#[derive(Default)]
struct Caches {
    locations: Memo<PathBuf, Watched, Arc<Location>, 2048>,
    remotes: Memo<PathBuf, Watched, Result<Arc<Remotes>, Unreadable>, 256>,
    ssh_hosts: SshHosts,
    home: OnceLock<Option<PathBuf>>,
}

impl Checkouts {
    /// Where `directory`, which need not exist, really is, and the checkout around it.
    ///
    /// A repeated question costs one `stat` for each folder up to the checkout's root.
    pub fn locate(&self, directory: &Path) -> Arc<Location> {
        let directory = directory.to_owned();
        if let Some(location) = self.0.locations.get(&directory, Watched::is_unchanged) {
            return location;
        }
        let mut watched = Watched::at_most(CACHE_LIFETIME);
        let location = Arc::new(Location::find(&directory, &mut watched));
        self.0.locations.keep(&directory, watched, location)
    }

    /// The checkout that holds `folder`. One of dotfiles holds every folder of the user's, and
    /// counts only for the home directory itself.
    pub fn around(&self, folder: &Path) -> Option<Checkout> {
        let location = self.locate(folder);
        let checkout = location.checkout.clone()?;
        (checkout.root == location.directory || !self.is_home(&checkout.root)).then_some(checkout)
    }

    /// The remotes of `checkout`. A repeated question costs two `stat`s.
    pub async fn remotes(&self, checkout: &Checkout) -> Result<Arc<Remotes>, Unreadable> {
        if let Some(remotes) = self.0.remotes.get(&checkout.root, Watched::is_unchanged) {
            return remotes;
        }
        // A task outlives a hook that gives up, so the next hook finds the answer in the cache.
        let task = tokio::spawn(self.clone().read_remotes(checkout.clone()));
        task.await
            .unwrap_or_else(|error| Err(Unreadable::GitFailed(error.to_string())))
    }

    async fn read_remotes(self, checkout: Checkout) -> Result<Arc<Remotes>, Unreadable> {
        let mut watched = Watched::at_most(CACHE_LIFETIME);
        match &checkout.kind {
            CheckoutKind::Git { common_dir, .. } => watched.add(common_dir.join("config")),
            CheckoutKind::Other { marker } => return Err(Unreadable::NotGit { marker }),
        }
        watched.add(ssh::user_config());
        match Remotes::read(&checkout.root, &self.0.ssh_hosts).await {
            // Whoever follows an error's advice expects the next call to work.
            Err(why) if why != Unreadable::GitTimedOut => Err(why),
            remotes => self
                .0
                .remotes
                .keep(&checkout.root, watched, remotes.map(Arc::new)),
        }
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
