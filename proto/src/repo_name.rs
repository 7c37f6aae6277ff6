//! Repository names, as people and git remotes spell them.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use unicase::Ascii;

/// No host has this name, because it has no dot.
const LOCAL: &str = "local";

/// What may follow `owner/name/` in the URL of a page, on a host that may not be GitHub's.
const PAGES: [&str; 16] = [
    "actions",
    "blame",
    "blob",
    "branches",
    "commit",
    "commits",
    "compare",
    "discussions",
    "issues",
    "pull",
    "pulls",
    "releases",
    "settings",
    "tags",
    "tree",
    "wiki",
];

/// `owner/name`, or `host/owner/name` off github.com. Also parsed from the URL of a repository,
/// a pull request or a git remote. Equality ignores letter case, as GitHub does. A checkout that
/// is not on GitHub is `local:name`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct RepoName {
    host: String,
    owner: Ascii<String>,
    name: Ascii<String>,
}

impl RepoName {
    #[doc(hidden)]
    pub const GITHUB: &str = "github.com";

    #[doc(hidden)]
    pub const IF_ON_GITHUB: &str = "If it is on GitHub by now, keep its rules with `repo-knowledge \
        export --format rules --out .repo-knowledge/rules`, and run `repo-knowledge setup OWNER/NAME`.";

    /// The name for a checkout that is not on GitHub. `address` is its remote's, or else its path.
    #[doc(hidden)]
    pub fn local(address: &str) -> Self {
        let last = address.rsplit('/').next().unwrap_or_default();
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "-_".contains(*c);
        let mut name: String = last.chars().filter(is_plain).take(40).collect();
        name += &format!("-{:.8}", crate::sha256_hex(address));
        Self::local_named(name.trim_start_matches('-'))
    }

    fn local_named(name: &str) -> Self {
        Self {
            host: LOCAL.to_owned(),
            owner: Ascii::default(),
            name: Ascii::new(name.to_owned()),
        }
    }

    #[doc(hidden)]
    pub fn is_local(&self) -> bool {
        self.host == LOCAL
    }

    /// Refuses what needs GitHub for a repository that is not there.
    #[doc(hidden)]
    pub fn require_github(&self) -> crate::Result<()> {
        if !self.is_local() {
            return Ok(());
        }
        Err(crate::Code::RepositoryUnresolved
            .because(format!(
                "{self} is not on GitHub, so it has no pull requests to read"
            ))
            .hint(Self::IF_ON_GITHUB))
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same owner and name on another host.
    #[doc(hidden)]
    pub fn on_host(self, host: &str) -> Self {
        Self {
            host: host.to_owned(),
            ..self
        }
    }

    /// Whether the name of `host` alone says that it is GitHub or an Enterprise server.
    #[doc(hidden)]
    pub fn looks_like_github(host: &str) -> bool {
        host.contains("github") || host.ends_with(".ghe.com")
    }

    /// Reads a pull request's URL, or `owner/name#12`.
    #[doc(hidden)]
    pub fn with_pull_request(text: &str) -> Option<(Self, u32)> {
        let text = text.trim();
        let (repo, rest) = text
            .rsplit_once("/pull/")
            .or_else(|| text.rsplit_once('#'))?;
        let number = rest.split(['/', '#', '?']).next()?;
        Some((repo.parse().ok()?, number.parse().ok()?))
    }

    /// The repository at `path` on `host`. The path is `owner/name` and no more: on GitLab,
    /// `group/subgroup/one` and `group/subgroup/two` are different projects.
    #[doc(hidden)]
    pub fn from_remote(host: &str, path: &str) -> Option<Self> {
        let host = usual_spelling(host);
        let (owner, name) = path.trim_matches('/').split_once('/')?;
        let name = name.strip_suffix(".git").unwrap_or(name);
        if !(is_host(&host) && is_owner(owner) && is_name(name)) {
            return None;
        }
        Some(Self {
            host,
            owner: Ascii::new(owner.to_owned()),
            name: Ascii::new(name.to_owned()),
        })
    }

    fn parse(text: &str) -> Option<Self> {
        if let Some((LOCAL, name)) = text.split_once(':') {
            return is_name(name).then(|| Self::local_named(name));
        }
        let Some((authority, path)) = split_authority(text) else {
            if text.starts_with('/') {
                return None;
            }
            return Self::from_remote(Self::GITHUB, text);
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = path.split(['?', '#']).next()?.trim_matches('/');
        let segments: Vec<&str> = path.split('/').collect();
        if let [owner, name, page, ..] = segments[..]
            && (Self::looks_like_github(&usual_spelling(host)) || PAGES.contains(&page))
        {
            return Self::from_remote(host, &format!("{owner}/{name}"));
        }
        Self::from_remote(host, path)
    }
}

/// Splits `https://host/path`, `git@host:path` and `dotted.host/path` before the path.
fn split_authority(text: &str) -> Option<(&str, &str)> {
    if let Some((_scheme, rest)) = text.split_once("://") {
        return rest.split_once('/');
    }
    if let Some(parts) = text.split_once(':') {
        return Some(parts);
    }
    let (first, rest) = text.split_once('/')?;
    first.contains('.').then_some((first, rest))
}

/// Gives `github.com` for its subdomains, and for the usual ssh aliases of a second account, which
/// are `github.com-work` and `github-work`.
fn usual_spelling(host: &str) -> String {
    let host = host.to_ascii_lowercase();
    let is_alias =
        host.starts_with("github.com-") || (host.starts_with("github") && !host.contains('.'));
    if is_alias || host.ends_with(".github.com") {
        return RepoName::GITHUB.to_owned();
    }
    host
}

fn is_host(host: &str) -> bool {
    host.contains('.') && !host.starts_with(['-', '.']) && is_alphanumeric_or(host, ".-_")
}

/// Accounts that an enterprise manages have an underscore.
fn is_owner(owner: &str) -> bool {
    (1..=39).contains(&owner.len())
        && is_alphanumeric_or(owner, "-_")
        && !owner.starts_with(['-', '_'])
        && !owner.ends_with('-')
}

fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && is_alphanumeric_or(name, "._-")
        && !matches!(name, "." | "..")
}

fn is_alphanumeric_or(text: &str, others: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

impl FromStr for RepoName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text.trim())
            .ok_or_else(|| format!("`{text}` is not a repository; write owner/name or its URL"))
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_local() {
            return write!(f, "{LOCAL}:{}", self.name);
        }
        if self.host != Self::GITHUB {
            write!(f, "{}/", self.host)?;
        }
        write!(f, "{}/{}", self.owner, self.name)
    }
}

impl JsonSchema for RepoName {
    fn schema_name() -> Cow<'static, str> {
        "RepoName".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_names_the_same_repository() {
        let expected: RepoName = "acme/app.js".parse().unwrap();
        for spelling in [
            " Acme/App.JS ",
            "acme/app.js/",
            "github.com/acme/app.js",
            "https://www.github.com/acme/app.js.git",
            "https://user:secret@github.com/acme/app.js/pull/12/files#r3",
            "https://github.com/acme/app.js?tab=readme",
            "git@github.com:acme/app.js.git",
            "git@github.com-work:acme/app.js",
            "git@job.github.com:acme/app.js",
            "ssh://git@ssh.github.com:443/acme/app.js",
        ] {
            assert_eq!(spelling.parse().as_ref(), Ok(&expected), "{spelling}");
        }
    }

    #[test]
    fn an_enterprise_host_is_part_of_the_name() {
        let name: RepoName = "git@Git.Example.com:acme/app.git".parse().unwrap();
        assert_eq!(name.to_string(), "git.example.com/acme/app");
        assert_eq!(name.to_string().parse(), Ok(name.clone()));
        let page = "https://git.example.com/acme/app/pull/3/files";
        assert_eq!(page.parse(), Ok(name.clone()));
        assert_ne!(Ok(name), "acme/app".parse());
    }

    #[test]
    fn other_text_is_refused() {
        for text in [
            "",
            "acme",
            "a/b/c",
            "-a/b",
            "a/..",
            "a b/c",
            "../a/b",
            "/srv/git/app",
            "https://github.com/acme",
            "/acme/app",
            "gitlab.com/g/sub/one",
            "https://gitlab.com/g/sub/two.git",
            "git@gitlab.com:g/sub/two.git",
        ] {
            assert!(text.parse::<RepoName>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_pull_request_carries_its_number() {
        for text in ["https://github.com/acme/app/pull/12/files", "acme/app#12"] {
            assert_eq!(
                RepoName::with_pull_request(text),
                Some(("acme/app".parse().unwrap(), 12))
            );
        }
    }
}
