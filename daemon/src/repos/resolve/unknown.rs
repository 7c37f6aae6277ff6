//! The error that says why the repository is unknown, and what to do about it.

use proto::{Code, Details, Error, RepoName};

use super::decide::Unknown;
use crate::adapters::git::Unreadable;

const MAP_IT: &str = "Run `repo-knowledge setup OWNER/NAME` there to map it.";
/// How git reports a folder that macOS protects.
const NOT_PERMITTED: &str = "Operation not permitted";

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
            Self::NoRemote { root } => format!("the checkout at {} has no remote", root.display()),
            Self::NotOnGitHub { root, remotes } => format!(
                "no remote of the checkout at {} is a GitHub repository: {}",
                root.display(),
                remotes.join(", ")
            ),
            Self::SeveralRoots(_) => "several checkouts are open in the client".to_owned(),
            Self::Unreadable { root, why } => {
                let root = root.display();
                match why {
                    Unreadable::NotGit { marker } => {
                        format!("the checkout at {root} has {marker} and no .git")
                    }
                    Unreadable::GitMissing => {
                        format!("git was not found, so the checkout at {root} cannot be read")
                    }
                    Unreadable::GitTimedOut => format!("git took too long to read {root}"),
                    Unreadable::DubiousOwnership { .. } => {
                        format!("git refuses the checkout at {root} for its dubious ownership")
                    }
                    Unreadable::NotFetched | Unreadable::TooMuchOutput => {
                        format!("git cannot read {root}")
                    }
                    Unreadable::GitFailed(complaint) => {
                        format!("git cannot read the checkout at {root} ({complaint})")
                    }
                }
            }
        }
    }

    fn remedy(&self) -> String {
        match self {
            Self::NoCheckout => "Work in its checkout, or give a file's absolute path.".to_owned(),
            Self::NoRemote { .. } => MAP_IT.to_owned(),
            Self::NotOnGitHub { .. } => format!(
                "{MAP_IT} An ssh alias needs its HostName in ~/.ssh/config, and an Enterprise host \
                 needs `gh auth login --hostname HOST`."
            ),
            Self::SeveralRoots(_) => "Give absolute file_paths, or a workspace_path.".to_owned(),
            Self::Unreadable { why, .. } => match why {
                Unreadable::NotGit { .. } => MAP_IT.to_owned(),
                Unreadable::GitMissing => {
                    "Install git, and run `repo-knowledge setup`, which records where it is."
                        .to_owned()
                }
                Unreadable::DubiousOwnership { remedy } => {
                    format!("If you trust its owner, run `{remedy}`.")
                }
                Unreadable::GitFailed(complaint) if complaint.contains(NOT_PERMITTED) => {
                    "On a Mac, a service may not read Documents, Desktop or Downloads, although \
                     your terminal may. Allow repo-knowledge under Privacy & Security > Files & \
                     Folders in System Settings, or move the checkout."
                        .to_owned()
                }
                Unreadable::GitTimedOut
                | Unreadable::NotFetched
                | Unreadable::TooMuchOutput
                | Unreadable::GitFailed(_) => "See what `git remote -v` says there.".to_owned(),
            },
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
