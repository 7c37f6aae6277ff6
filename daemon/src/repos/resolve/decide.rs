//! The decision of which repository a call is about, from facts that are already gathered.
//!
//! The first of these that has an answer wins:
//!
//! 1. The remotes of the call's `workspace_path`, the server's `--repo`, and the remotes of its
//!    `--workspace`. A repository that the call names outright never gets here.
//! 2. The place of that workspace, if there is one.
//! 3. Otherwise the place of the call's absolute path, of the client's roots, or of the working
//!    directory.
//! 4. `defaultRepo`.
//!
//! A place in a checkout always has an answer, even if it is that the repository is unknown. That
//! is what keeps `defaultRepo` out of checkouts.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::RepoName;

use crate::adapters::git::{Remote, Remotes, Unreadable};

/// What is known about a directory.
#[derive(Debug, Clone, Default)]
pub enum Place {
    /// It lies in no checkout and no mapped folder.
    #[default]
    Plain,
    /// `workspaceMappings` has it, or a folder around it, with no checkout's root in between.
    Mapped(RepoName),
    Checkout {
        root: PathBuf,
        /// The root of its main worktree.
        clone: PathBuf,
        remotes: Result<Arc<Remotes>, Unreadable>,
        /// The repository of a mapped folder of checkouts that this one lies in.
        folder_mapping: Option<RepoName>,
    },
}

/// Everything that the decision rests on.
#[derive(Debug, Default)]
pub struct Facts {
    pub workspace_path_remotes: Option<Arc<Remotes>>,
    pub server_repo: Option<RepoName>,
    pub server_workspace_remotes: Option<Arc<Remotes>>,
    /// The place of `workspace_path`, or else of the server's `--workspace`.
    pub workspace: Option<Place>,
    /// The place of the call's first absolute path.
    pub file: Place,
    pub has_relative_paths: bool,
    pub roots: Vec<Place>,
    pub cwd: Place,
    pub cwd_is_in_a_root: bool,
    pub cwd_is_home: bool,
    pub default_repo: Option<RepoName>,
    pub is_hook: bool,
}

/// The repositories and hosts that the user has to do with.
pub struct Known<'a> {
    pub followed: Vec<RepoName>,
    /// Every name, present or former, of the repositories that have a store.
    pub synced: Vec<&'a RepoName>,
    /// Whether `gh` is set up for a host.
    pub is_login_host: fn(&str) -> bool,
}

/// Why the repository is unknown.
#[derive(Debug, PartialEq, Eq)]
pub enum Unknown {
    NoCheckout,
    Unreadable {
        root: PathBuf,
        why: Unreadable,
    },
    /// `remotes` holds each remote's name with its host, and may be empty. Rules that are written
    /// for the checkout would be stored as those of `local`.
    NotOnGitHub {
        root: PathBuf,
        remotes: Vec<String>,
        local: RepoName,
    },
    /// The client's roots are not all one repository's. This holds those that could be told.
    SeveralRoots(Vec<RepoName>),
}

/// `None` is a place that says nothing, so that the next one is asked.
type Answer = Option<Result<RepoName, Unknown>>;

pub fn decide(facts: &Facts, known: &Known) -> Result<RepoName, Unknown> {
    let by_remotes = |remotes: &Option<Arc<Remotes>>| known.choose(remotes.as_deref()?);
    let named = by_remotes(&facts.workspace_path_remotes)
        .or_else(|| facts.server_repo.clone())
        .or_else(|| by_remotes(&facts.server_workspace_remotes));
    if let Some(repo) = named {
        return Ok(repo);
    }
    if let Some(answer) = by_places(facts, known) {
        return answer;
    }
    match &facts.default_repo {
        // Nobody asked a hook for rules, so it must not guess whose they are.
        Some(repo) if !facts.is_hook => Ok(repo.clone()),
        _ => Err(Unknown::NoCheckout),
    }
}

fn by_places(facts: &Facts, known: &Known) -> Answer {
    let by_file = || known.identify(&facts.file);
    let by_roots = || by_roots(&facts.roots, known);
    let by_cwd = || known.identify(&facts.cwd);
    if let Some(workspace) = &facts.workspace {
        return known.identify(workspace).or_else(by_file);
    }
    // Editors start servers in the home directory, which may be a checkout of dotfiles.
    if facts.cwd_is_home {
        return by_file().or_else(by_roots).or_else(by_cwd);
    }
    let by_session = || {
        if facts.cwd_is_in_a_root {
            by_cwd().or_else(by_roots)
        } else {
            by_roots().or_else(by_cwd)
        }
    };
    // Relative paths are the session's own, so an absolute one beside them must not move the call.
    if facts.has_relative_paths {
        by_session().or_else(by_file)
    } else {
        by_file().or_else(by_session)
    }
}

fn by_roots(roots: &[Place], known: &Known) -> Answer {
    let mut answers = Vec::new();
    for answer in roots.iter().filter_map(|root| known.identify(root)) {
        if !answers.contains(&answer) {
            answers.push(answer);
        }
    }
    if answers.len() > 1 {
        let repos = answers.into_iter().flatten().collect();
        return Some(Err(Unknown::SeveralRoots(repos)));
    }
    answers.pop()
}

impl Known<'_> {
    /// The repository of one place.
    pub fn identify(&self, place: &Place) -> Answer {
        match place {
            Place::Plain => None,
            Place::Mapped(repo) => Some(Ok(repo.clone())),
            Place::Checkout {
                root,
                clone,
                remotes,
                folder_mapping,
            } => Some(match remotes {
                Ok(remotes) => match self.choose_in_folder(remotes, folder_mapping.as_ref()) {
                    Some(repo) if self.has(&repo) => Ok(repo),
                    on_github => self.choose_local(on_github, root, clone, remotes),
                },
                Err(why) => Err(Unknown::Unreadable {
                    root: root.clone(),
                    why: why.clone(),
                }),
            }),
        }
    }

    /// Rules that were written for a checkout stay its own when it gains a remote, until that is a
    /// repository which the user has set up.
    fn choose_local(
        &self,
        on_github: Option<RepoName>,
        root: &Path,
        clone: &Path,
        remotes: &Remotes,
    ) -> Result<RepoName, Unknown> {
        let by_path = RepoName::local(&clone.to_string_lossy());
        let local = remotes
            .address
            .as_deref()
            .map_or(by_path.clone(), RepoName::local);
        let stored = [&local, &by_path].into_iter().find(|name| self.has(name));
        stored.cloned().or(on_github).ok_or_else(|| {
            let named = remotes.named.iter();
            let named = named.map(|remote| format!("{} ({})", remote.name, remote.repo.host()));
            Unknown::NotOnGitHub {
                root: root.to_owned(),
                remotes: remotes.others.iter().cloned().chain(named).collect(),
                local,
            }
        })
    }

    /// A mapped folder covers the checkouts in it, unless they are plainly another repository's.
    fn choose_in_folder(&self, remotes: &Remotes, mapped: Option<&RepoName>) -> Option<RepoName> {
        let Some(own) = self.choose(remotes) else {
            return mapped.cloned();
        };
        if let Some(mapped) = mapped {
            let is_fork = own.name().eq_ignore_ascii_case(mapped.name());
            if is_fork && !self.has(&own) && remotes.gh_default.is_none() {
                return Some(mapped.clone());
            }
        }
        Some(own)
    }

    /// The repository among a checkout's remotes whose reviews apply to it.
    pub fn choose(&self, remotes: &Remotes) -> Option<RepoName> {
        if let Some(repo) = &remotes.gh_default
            && self.is_github(repo.host())
        {
            return Some(repo.clone());
        }
        // Whoever follows both a fork and its parent has reviews of their own in the fork.
        let own_first = sorted(remotes, &["origin", "upstream", "github"]);
        let as_gh_does = sorted(remotes, &["upstream", "github", "origin"]);
        let followed = own_first.iter().find(|repo| self.followed.contains(repo));
        let chosen = followed
            .or_else(|| own_first.iter().find(|repo| self.synced.contains(repo)))
            .or_else(|| as_gh_does.iter().find(|repo| self.is_github(repo.host())))?;
        Some(RepoName::clone(chosen))
    }

    fn has(&self, repo: &RepoName) -> bool {
        self.followed.contains(repo) || self.synced.contains(&repo)
    }

    fn is_github(&self, host: &str) -> bool {
        RepoName::looks_like_github(host)
            || self.followed.iter().any(|repo| repo.host() == host)
            || self.synced.iter().any(|repo| repo.host() == host)
            || (self.is_login_host)(host)
    }
}

/// The remotes' repositories, with those of the `preferred` remotes first.
fn sorted<'a>(remotes: &'a Remotes, preferred: &[&str]) -> Vec<&'a RepoName> {
    let mut named: Vec<&Remote> = remotes.named.iter().collect();
    named.sort_by_key(|remote| {
        let position = preferred.iter().position(|name| *name == remote.name);
        position.unwrap_or(preferred.len())
    });
    named.into_iter().map(|remote| &remote.repo).collect()
}
