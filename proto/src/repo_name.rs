//! Repository names, as people and git remotes spell them.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// `owner/name`, or `host/owner/name` off github.com. Also parsed from the URL of a repository,
/// a pull request or a git remote. Equality ignores letter case, as GitHub does.
#[derive(Debug, Clone, SerializeDisplay, DeserializeFromStr)]
pub struct RepoName {
    host: String,
    owner: String,
    name: String,
}

impl RepoName {
    #[doc(hidden)]
    pub const GITHUB: &str = "github.com";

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

    /// Reads a pull request's URL, or `owner/name#12`.
    #[doc(hidden)]
    pub fn with_pull_request(text: &str) -> Option<(Self, u32)> {
        let (repo, rest) = text
            .trim()
            .rsplit_once("/pull/")
            .or_else(|| text.trim().rsplit_once('#'))?;
        Some((
            repo.parse().ok()?,
            rest.split(['/', '#', '?']).next()?.parse().ok()?,
        ))
    }

    fn parse(text: &str) -> Option<Self> {
        let (host, path) = match split_host(text) {
            Some((host, path)) => (host, path.split(['?', '#']).next()?),
            None => (Self::GITHUB.to_owned(), text),
        };
        let mut segments = path.trim_end_matches('/').split('/');
        let (owner, name) = (segments.next()?, segments.next()?);
        let is_url = path.len() < text.len();
        let name = name.strip_suffix(".git").unwrap_or(name);
        let consists_of = |text: &str, others: &str| {
            text.chars()
                .all(|c| c.is_ascii_alphanumeric() || others.contains(c))
        };
        // Accounts that an enterprise manages have an underscore.
        let valid = (is_url || segments.next().is_none())
            && !host.is_empty()
            && !host.starts_with('-')
            && consists_of(&host, ".-_")
            && (1..=39).contains(&owner.len())
            && consists_of(owner, "-_")
            && !owner.starts_with(['-', '_'])
            && !owner.ends_with('-')
            && (1..=100).contains(&name.len())
            && consists_of(name, "._-")
            && !matches!(name, "." | "..");
        valid.then(|| Self {
            host,
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }
}

/// Splits `https://host/path`, `git@host:path` and `dotted.host/path`.
fn split_host(text: &str) -> Option<(String, &str)> {
    let (authority, path) = match text.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => text.split_once(':').or_else(|| {
            text.split_once('/')
                .filter(|(first, _)| first.contains('.'))
        })?,
    };
    let host = authority
        .rsplit('@')
        .next()?
        .split(':')
        .next()?
        .to_ascii_lowercase();
    // `github.com-work` and `github-work` are the usual SSH aliases for a second account.
    let is_alias =
        host.starts_with("github.com-") || (host.starts_with("github") && !host.contains('.'));
    let is_github = is_alias || matches!(host.as_str(), "www.github.com" | "ssh.github.com");
    let host = if is_github {
        RepoName::GITHUB.to_owned()
    } else {
        host
    };
    host.contains('.')
        .then_some((host, path.trim_start_matches('/')))
        .filter(|(host, _)| !host.starts_with('.'))
}

impl FromStr for RepoName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text.trim())
            .ok_or_else(|| format!("`{text}` is not a repository; write owner/name or its URL"))
    }
}

impl PartialEq for RepoName {
    fn eq(&self, other: &Self) -> bool {
        self.host == other.host
            && self.owner.eq_ignore_ascii_case(&other.owner)
            && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl Eq for RepoName {}

impl std::hash::Hash for RepoName {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.host.hash(state);
        self.owner.to_ascii_lowercase().hash(state);
        self.name.to_ascii_lowercase().hash(state);
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
