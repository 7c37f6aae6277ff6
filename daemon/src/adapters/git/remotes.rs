//! The repositories that a checkout's remotes name, read as `gh` reads them.

use std::{collections::HashMap, path::Path};

use gix_url::Scheme;
use proto::RepoName;

use super::{
    command::{Unreadable, git},
    ssh::SshHosts,
};

/// Each alias may cost a run of ssh, and a checkout can list any number of them.
const MAX_SSH_HOSTS: usize = 8;

#[derive(Debug, Default)]
pub struct Remotes {
    /// In git's order. A remote is here twice if both its ssh host and the real one may be meant.
    pub named: Vec<Remote>,
    /// The remotes, with their hosts, whose address is not that of a repository like GitHub's.
    pub others: Vec<String>,
    /// The host and path of `origin`, or else of the first remote, if that is on another machine.
    pub address: Option<String>,
    /// What `gh repo set-default` chose.
    pub gh_default: Option<RepoName>,
}

#[derive(Debug)]
pub struct Remote {
    /// Such as `origin`.
    pub name: String,
    pub repo: RepoName,
}

impl Remotes {
    pub(super) async fn read(root: &Path, ssh: &SshHosts) -> Result<Self, Unreadable> {
        // Unlike the configuration itself, `git remote` applies `url.<base>.insteadOf`.
        let (listing, choices) = tokio::join!(
            git(root, &["remote", "-v"]),
            git(
                root,
                &["config", "--get-regexp", r"^remote\..*\.gh-resolved$"]
            ),
        );
        let listing = listing?;
        let mut real_hosts = HashMap::new();
        for (_, url) in entries(&listing) {
            if let Some(address) = Address::parse(url)
                && address.is_ssh
                && address.host != RepoName::GITHUB
                && !real_hosts.contains_key(&address.host)
                && real_hosts.len() < MAX_SSH_HOSTS
            {
                let real = ssh.host_name(&address.host).await;
                real_hosts.insert(address.host, real);
            }
        }
        // `git config` fails when nothing matches.
        let choices = choices.unwrap_or_default();
        Ok(Self::parse(&listing, &choices, &real_hosts))
    }

    /// Reads `git remote -v` and the `gh-resolved` settings, given the hosts behind ssh aliases.
    pub fn parse(
        listing: &str,
        choices: &str,
        real_hosts: &HashMap<String, Option<String>>,
    ) -> Self {
        let mut remotes = Self::default();
        for (name, url) in entries(listing) {
            // The address for pushing comes second, and counts only if the first names nothing.
            if remotes.repo_of(name).is_some() {
                continue;
            }
            let address = Address::parse(url);
            let repos = match &address {
                Some(address) => address.repos(real_hosts),
                None => Vec::new(),
            };
            if repos.is_empty() {
                let host = address
                    .as_ref()
                    .map_or("a local path", |address| &address.host);
                remotes.others.push(format!("{name} ({host})"));
            }
            for repo in repos {
                let name = name.to_owned();
                remotes.named.push(Remote { name, repo });
            }
        }
        let main = entries(listing).min_by_key(|(name, _)| *name != "origin");
        remotes.address = main.and_then(|(_, url)| Address::parse(url)).map(|it| {
            let path = it.path.trim_end_matches('/').trim_end_matches(".git");
            format!("{}/{path}", it.host).to_lowercase()
        });
        remotes.others.dedup();
        remotes.gh_default = choices.lines().find_map(|line| remotes.chosen_by(line));
        remotes
    }

    /// Every repository that the checkout is tied to.
    pub fn repos(&self) -> impl Iterator<Item = &RepoName> {
        let named = self.named.iter().map(|remote| &remote.repo);
        named.chain(&self.gh_default)
    }

    fn repo_of(&self, name: &str) -> Option<&RepoName> {
        let remote = self.named.iter().find(|remote| remote.name == name)?;
        Some(&remote.repo)
    }

    /// The value is `base` for the remote's own repository, or another `owner/name` on its host.
    fn chosen_by(&self, setting: &str) -> Option<RepoName> {
        let (key, value) = setting.split_once(' ')?;
        let name = key.strip_prefix("remote.")?.strip_suffix(".gh-resolved")?;
        let repo = self.repo_of(name)?;
        if value == "base" {
            return Some(repo.clone());
        }
        Some(value.parse::<RepoName>().ok()?.on_host(repo.host()))
    }
}

/// Each remote's name with its address. A line is `origin<TAB>URL (fetch)`.
fn entries(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.lines().filter_map(|line| {
        let (name, rest) = line.split_once('\t')?;
        Some((name, rest.rsplit_once(" (")?.0))
    })
}

/// A remote on another machine, without the user, the password and the port.
struct Address {
    host: String,
    path: String,
    is_ssh: bool,
}

impl Address {
    /// A local path is none.
    fn parse(url: &str) -> Option<Self> {
        let url = gix_url::Url::try_from(url).ok()?;
        Some(Self {
            host: url
                .host()
                .filter(|_| url.scheme != Scheme::File)?
                .to_owned(),
            path: url.path.to_string().trim_start_matches('/').to_owned(),
            is_ssh: url.scheme == Scheme::Ssh,
        })
    }

    /// What this address may mean, the likelier first.
    fn repos(&self, real_hosts: &HashMap<String, Option<String>>) -> Vec<RepoName> {
        let written = RepoName::from_remote(&self.host, &self.path);
        let real_host = match real_hosts.get(&self.host) {
            Some(Some(real)) if self.is_ssh && !real.eq_ignore_ascii_case(&self.host) => real,
            _ => return Vec::from_iter(written),
        };
        let mut repos = Vec::from_iter(RepoName::from_remote(real_host, &self.path));
        // ssh may reach an Enterprise server by its IP address, while `gh` knows it as written.
        if let Some(written) = written
            && written.host().eq_ignore_ascii_case(&self.host)
        {
            repos.push(written);
        }
        repos
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repos_of(url: &str) -> Vec<String> {
        let real_hosts = [
            ("job", "github.com"),
            ("tunnel", "ssh.github.com"),
            ("github-lab", "gitlab.com"),
            ("github-work", "github-work"),
            ("git.example.com", "10.0.0.5"),
        ];
        let real_hosts = real_hosts.map(|(alias, host)| (alias.to_owned(), Some(host.to_owned())));
        let listing = format!("origin\t{url} (fetch) [blob:none]\norigin\t{url} (push)\n");
        let remotes = Remotes::parse(&listing, "", &real_hosts.into());
        let named = remotes.named.iter();
        named.map(|remote| remote.repo.to_string()).collect()
    }

    #[test]
    fn an_address_names_its_repository() {
        let table: [(&str, &[&str]); 15] = [
            ("https://me:secret@github.com/acme/app.git", &["acme/app"]),
            ("git@github.com:acme/app", &["acme/app"]),
            ("git@job:acme/app.git", &["acme/app"]),
            ("job:acme/app.git", &["acme/app"]),
            ("ssh://git@tunnel:443/acme/app", &["acme/app"]),
            ("git+ssh://job/acme/app", &["acme/app"]),
            ("git@github-work:acme/app", &["acme/app"]),
            ("git@github-lab:acme/app", &["gitlab.com/acme/app"]),
            (
                "git@git.example.com:acme/app",
                &["10.0.0.5/acme/app", "git.example.com/acme/app"],
            ),
            ("https://job/acme/app", &[]),
            ("git@unheard-of:acme/app", &[]),
            ("https://gitlab.com/group/sub/tree", &[]),
            ("acme/app", &[]),
            ("../github.com:acme/app", &[]),
            ("file:///github.com/acme/app", &[]),
        ];
        for (url, expected) in table {
            assert_eq!(repos_of(url), expected, "{url}");
        }
    }

    #[test]
    fn the_default_of_gh_is_a_remote_or_another_repository_on_its_host() {
        let listing = "my.fork\thttps://git.example.com/me/app (fetch)\n";
        let table = [
            (
                "remote.my.fork.gh-resolved base",
                Some("git.example.com/me/app"),
            ),
            (
                "remote.my.fork.gh-resolved acme/app",
                Some("git.example.com/acme/app"),
            ),
            ("remote.my.fork.gh-resolved nonsense", None),
            ("remote.gone.gh-resolved base", None),
        ];
        for (setting, expected) in table {
            let chosen = Remotes::parse(listing, setting, &HashMap::new()).gh_default;
            let chosen = chosen.map(|repo| repo.to_string());
            assert_eq!(chosen.as_deref(), expected, "{setting}");
        }
    }
}
