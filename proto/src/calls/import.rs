//! Reading the instruction files that a team has written for its agents.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Problem, Route, call};
use crate::{
    Error, RepoName,
    ids::{Glob, KnowledgeId},
    vocabulary::Severity,
};

call!(Import => ImportSummary, "ctl/import", repeatable: true);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Import {
    /// The absolute paths of files and folders. With none, the caller's checkout is searched.
    pub paths: Vec<PathBuf>,
    /// Whether prose and tables are proposed too, and not only list items.
    pub all: bool,
    /// Whether the files are read by their structure although a model may read them.
    #[serde(default)]
    pub no_model: bool,
    /// Whether the search of the checkout is for its committed rules alone.
    #[serde(default)]
    pub only_committed: bool,
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ImportSummary {
    pub repo: RepoName,
    pub dry_run: bool,
    /// The model that reads the checkout's files. A dry run asks none.
    pub model: Option<Route>,
    pub files: Vec<ImportedFile>,
    pub proposed: Vec<ImportedRule>,
    /// The existing rules for which a change is proposed.
    pub revisions: Vec<ImportedRule>,
    /// The rules that folders of committed rules hold, whether or not they are new here.
    pub committed: Vec<KnowledgeId>,
    /// The imported rules that their files no longer state.
    pub rechecks: Vec<ImportedRule>,
    /// How many list items, sentences and the like a model has yet to read.
    pub waiting_passages: usize,
    /// How many instructions were imported before, or are rules already.
    pub known: usize,
    /// What was left out on purpose, such as an instruction that holds a credential.
    pub skipped: Vec<Problem>,
    /// The files that could not be read.
    pub problems: Vec<Problem>,
    /// Why the provider did not read all passages.
    pub error: Option<Error>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ImportedFile {
    pub path: String,
    pub instructions: usize,
    /// The lines with prose, tables or code that were not read, and may hold more.
    pub unread_lines: Vec<usize>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ImportedRule {
    /// A dry run has none for a new rule.
    pub id: Option<KnowledgeId>,
    pub rule: String,
    pub severity: Severity,
    pub scope: Vec<Glob>,
    pub source: Place,
}

/// A line of an instruction file. The path is from the checkout's root, unless it lies outside.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

/// Where an imported rule came from. A rule's file holds this as `origin.imported_from`, so the
/// names are part of the storage format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImportSource {
    #[serde(flatten)]
    pub place: Place,
    /// The review threads that an export named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence_links: Vec<String>,
    /// How many pull requests were asked for it, if the export said so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_requests: Option<usize>,
    /// Whether git ignored the file, which may then be one person's own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub git_ignored: bool,
}

impl ImportSource {
    pub const KEY: &str = "imported_from";
}

impl fmt::Display for ImportSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.fmt(f)
    }
}

/// An instruction that says what a candidate says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StatedIn {
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
    /// In how many pull requests reviewers asked for it all the same.
    pub still_asked: u32,
}

impl fmt::Display for StatedIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.fmt(f)
    }
}
