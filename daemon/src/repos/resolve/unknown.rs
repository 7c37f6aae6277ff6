//! The error that says why the repository is unknown, and what to do about it.

use proto::{Code, Details, Error, RepoName};

use super::decide::Unknown;
use crate::adapters::git::Unreadable;

const OWN_RULES: &str = "`repo-knowledge add` and `import` give it rules of its own.";
const MAP_IT: &str = "If it is on GitHub, run `repo-knowledge setup OWNER/NAME` there to map it.";

impl Unknown {
    /// `followed` are offered as the repositories to name instead.
    pub fn into_error(self, followed: Vec<RepoName>) -> Error {
        let message = format!("the repository is unknown: {}", self.reason());
        let remedy = self.remedy();
        let candidates = match self {
            Self::SeveralRoots(repos) if !repos.is_empty() => repos,
            _ => followed,
        };
        let candidates: Vec<String> = candidates.iter().map(RepoName::to_string).collect();
        let hint = if candidates.is_empty() {
            format!("{remedy} Or name the repository, as owner/name.")
        } else {
            let examples = candidates.join(" or ");
            format!("{remedy} Or name the repository, such as {examples}.")
        };
        Code::RepositoryUnresolved
            .because(message)
            .hint(hint)
            .details(Details::Resolution { candidates })
    }

    fn reason(&self) -> String {
        match self {
            Self::NoCheckout => "none was named, and this is no checkout".to_owned(),
            Self::NotOnGitHub { root, remotes, .. } if remotes.is_empty() => {
                format!("the checkout at {} has no remote", root.display())
            }
            Self::NotOnGitHub { root, remotes, .. } => format!(
                "no remote of the checkout at {} is a GitHub repository: {}",
                root.display(),
                remotes.join(", ")
            ),
            Self::SeveralRoots(_) => "several checkouts are open in the client".to_owned(),
            Self::Unreadable { root, why } => {
                format!("git cannot read the checkout at {}: {why}", root.display())
            }
        }
    }

    fn remedy(&self) -> String {
        match self {
            Self::NoCheckout => "Work in its checkout, or give a file's absolute path.".to_owned(),
            Self::NotOnGitHub { remotes, .. } if remotes.is_empty() => {
                format!("{OWN_RULES} {MAP_IT}")
            }
            Self::NotOnGitHub { .. } => format!(
                "{OWN_RULES} {MAP_IT} An ssh alias needs its HostName in ~/.ssh/config, and an Enterprise host \
                 needs `gh auth login --hostname HOST`."
            ),
            Self::SeveralRoots(_) => "Give absolute file_paths, or a workspace_path.".to_owned(),
            Self::Unreadable {
                why: Unreadable::NotGit { .. },
                ..
            } => MAP_IT.to_owned(),
            Self::Unreadable { why, .. } => why
                .remedy()
                .unwrap_or_else(|| "See what `git remote -v` says there.".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_macos_protects_is_named_as_the_cause() {
        let remedy = |complaint: &str| {
            let why = Unreadable::GitFailed(complaint.to_owned());
            let root = "/Users/ann/Documents/app".into();
            Unknown::Unreadable { root, why }.remedy()
        };
        let denied = "fatal: Unable to read current working directory: Operation not permitted";
        assert!(remedy(denied).contains("Privacy & Security"));
        assert!(remedy("fatal: bad config line 1").contains("git remote -v"));
    }
}
