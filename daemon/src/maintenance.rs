//! Looking after stores: `reindex`, `reconcile`, `backup` and `forget`.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Code, Error, Home, Result,
    calls::{
        Action, BackedUp, Backup, Evidence, Forget, Forgotten, Locate, Located, Reconcile,
        Reconciled, Reindex, Reindexed, Target,
    },
    vocabulary::EvidenceStatus,
};
use serde_json::json;

use crate::{
    config_file::ConfigFile,
    distill::Distiller,
    model::rule::Rule,
    os::{
        blocking,
        files::{self, real_or_given},
        random,
    },
    repos::{Repo, Repos, registry},
    state::StateFile,
    store::{Entry, Ledger, Store, ledger},
    sync::Syncer,
};

const REPRESENTATIVE_EVIDENCE: usize = 3;

/// What `locate`, `forget` and `backup` work with.
pub struct Maintenance {
    pub home: Home,
    pub config: Arc<ConfigFile>,
    pub state: Arc<StateFile>,
    pub repos: Arc<Repos>,
    pub syncer: Arc<Syncer>,
    pub distiller: Arc<Distiller>,
}

pub fn reindex(repo: &Repo, _: Reindex) -> Result<Reindexed> {
    repo.store.rebuild()?;
    repo.store.read(|ledger| {
        Ok(Reindexed {
            repo: repo.name.clone(),
            knowledge: repo.store.catalog().entries().len() as u64,
            evidence: ledger.all_evidence()?.len() as u64,
            jobs: ledger.jobs_by_state()?.values().sum(),
            submissions: ledger.receipt_count()?,
        })
    })
}

pub fn reconcile(repo: &Repo, _: Reconcile) -> Result<Reconciled> {
    // Every rule may be rewritten, so every file is read first.
    repo.store.rescan()?;
    repo.store.write(|change| {
        let (entries, mut written) = (change.catalog.entries(), 0);
        for entry in entries {
            if let Some(rule) = with_fresh_counters(entry, change.ledger())? {
                change.save_rule(rule, Action::Reconciled)?;
                written += 1;
            }
        }
        let transaction_id = (written > 0).then(random::new_id);
        Ok(Reconciled {
            repo: repo.name.clone(),
            written,
            unchanged: entries.len() as u32 - written,
            transaction_id,
        })
    })
}

/// The rule with its counters copied into the frontmatter, unless they are there already.
pub fn with_fresh_counters(entry: &Entry, ledger: Ledger) -> Result<Option<Rule>> {
    let summary = |evidence: &Evidence| {
        let mut summary = json!({
            "evidence_id": evidence.evidence_id, "pr": evidence.pr_number, "source": evidence.originator.provider,
            "thread_id": evidence.thread_id, "path": evidence.path, "url": evidence.url,
        });
        summary
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        summary
    };
    let evidence = ledger.evidence_for(entry.file.id())?;
    let active = evidence
        .iter()
        .filter(|evidence| evidence.status == EvidenceStatus::Active);
    let mut rule = entry.file.rule.clone();
    let keys = &mut rule.front.other;
    let changed = [
        keys.set("evidence_count", entry.counts.evidence_count),
        keys.set("applied_count", entry.counts.applied_count),
        keys.set("violation_count", entry.counts.violation_count),
        keys.set("sources", &entry.sources),
        keys.set(
            "representative_evidence",
            active
                .take(REPRESENTATIVE_EVIDENCE)
                .map(summary)
                .collect::<Vec<_>>(),
        ),
    ];
    Ok(changed.contains(&true).then_some(rule))
}

pub async fn locate(maintenance: Arc<Maintenance>, target: Target, _: Locate) -> Result<Located> {
    let asked = maintenance
        .repos
        .resolve(&target, &maintenance.config.current().config)
        .await?;
    Ok(match maintenance.repos.registry()?.find(&asked) {
        Some((id, entry)) => Located {
            repo: entry.current_name.clone(),
            storage_path: Some(registry::directory(&maintenance.home, id)),
        },
        None => Located {
            repo: asked,
            storage_path: None,
        },
    })
}

/// Does not open the store, so that a damaged one can be forgotten too.
pub async fn forget(maintenance: Arc<Maintenance>, target: Target, _: Forget) -> Result<Forgotten> {
    let asked = maintenance
        .repos
        .resolve(&target, &maintenance.config.current().config)
        .await?;
    blocking(move || {
        let registry = maintenance.repos.registry()?;
        let found = registry.find(&asked);
        let names = found.map_or_else(|| vec![asked.clone()], |(id, _)| registry.own_names(id));
        // First, or the schedule would bring it straight back.
        maintenance.config.edit(|file| file.unfollow(&names))?;
        maintenance
            .state
            .update(|state| state.cancel_deferred_syncs(&names))?;
        maintenance.syncer.stop(&names);
        if let Some((id, _)) = found {
            maintenance.distiller.stop(id);
        }
        found
            .map(|(id, _)| maintenance.repos.remove(id))
            .transpose()?;
        tracing::info!("forgot {asked}");
        Ok(Forgotten {
            repo: found.map_or(asked.clone(), |(_, entry)| entry.current_name.clone()),
        })
    })
    .await
}

pub async fn backup(maintenance: Arc<Maintenance>, _: Target, input: Backup) -> Result<BackedUp> {
    let (destination, root) = (input.destination, maintenance.home.root().to_owned());
    let parent = check_destination(&destination, &root)?;
    let registry = maintenance.repos.registry()?;
    let mut stores = Vec::new();
    for id in registry.repositories.keys() {
        stores.push(
            maintenance
                .repos
                .open(id, &maintenance.config.current())
                .await?,
        );
    }
    blocking(move || {
        // Built beside its place and renamed, so that half a backup never looks like a whole one.
        fs::create_dir_all(&parent).map_err(Error::io("create", &parent))?;
        let draft = tempfile::Builder::new()
            .prefix(".backup-")
            .tempdir_in(&parent)
            .map_err(Error::io("write into", &parent))?;
        files::private_directory(draft.path())?;
        let copy = |path: &Path| copy_into(draft.path(), &root, path);
        [
            maintenance.home.config(),
            root.join(crate::state::FILE_NAME),
        ]
        .iter()
        .filter(|path| path.exists())
        .try_for_each(|path| copy(path))?;
        registry.write(&draft.path().join("repositories.json"))?;
        stores
            .iter()
            .try_for_each(|store| copy_store(store, draft.path(), &root))?;
        let files = files::walk(draft.path())?.len();
        fs::rename(draft.path(), &destination).map_err(Error::io("create", &destination))?;
        files::sync_directory(&parent)?;
        Ok(BackedUp {
            path: destination,
            repositories: stores.len(),
            files,
        })
    })
    .await
}

fn check_destination(destination: &Path, home: &Path) -> Result<PathBuf> {
    let refuse = |why: &str| {
        Err(Code::CliArgumentInvalid
            .because(format!("{} {why}", destination.display()))
            .hint("Name a new directory."))
    };
    let Some(parent) = destination.parent().filter(|_| destination.is_absolute()) else {
        return refuse("is not an absolute path");
    };
    let is_vacant = destination.symlink_metadata().is_err()
        || fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_none());
    if destination
        .ancestors()
        .any(|ancestor| real_or_given(ancestor) == real_or_given(home))
    {
        refuse("is inside the home")
    } else if is_vacant {
        Ok(parent.to_owned())
    } else {
        refuse("already exists and is not an empty directory")
    }
}

fn copy_store(store: &Store, draft: &Path, home: &Path) -> Result<()> {
    let Some(directory) = store.directory() else {
        return Ok(());
    };
    store.frozen(|ledger| {
        let is_ledger = |path: &Path| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(ledger::FILE_NAME))
        };
        let is_lock = |path: &Path| {
            path.extension()
                .is_some_and(|extension| extension == "lock")
        };
        files::walk(directory)?
            .iter()
            .filter(|path| !is_ledger(path) && !is_lock(path))
            .try_for_each(|path| copy_into(draft, home, path))?;
        let copy = place_in(draft, home, &directory.join(ledger::FILE_NAME))?;
        ledger.copy_to(&copy)?;
        files::restrict(&copy, files::FILE_MODE)?;
        fs::File::open(&copy)
            .and_then(|file| file.sync_all())
            .map_err(Error::io("flush", &copy))
    })
}

fn copy_into(draft: &Path, home: &Path, path: &Path) -> Result<()> {
    let copy = place_in(draft, home, path)?;
    fs::copy(path, &copy)
        .and_then(|_| fs::File::open(&copy)?.sync_all())
        .map_err(Error::io("copy", path))?;
    files::restrict(&copy, files::FILE_MODE)
}

/// Where `path` of the home goes in the backup, with its directory made.
fn place_in(draft: &Path, home: &Path, path: &Path) -> Result<PathBuf> {
    let place = draft.join(path.strip_prefix(home).map_err(Error::internal)?);
    files::private_directory(place.parent().unwrap_or(draft)).map(|()| place)
}
