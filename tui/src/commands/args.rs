//! The arguments and value parsers that several commands share.

use std::{
    env, io,
    path::{self, Path, PathBuf},
    str::FromStr,
};

use clap::{
    Args,
    builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser},
};
use proto::{
    RepoName,
    bounded::Text,
    calls::{ChangeToCheck, LocalChange, Patch, Target},
    ids::{Glob, KnowledgeId},
    vocabulary::{Category, Severity},
};
use strum::{ParseError, VariantNames};

use super::short_id::ShortId;

/// The two options that choose a repository.
#[derive(Args, Default)]
pub struct RepoOptions {
    /// owner/name or URL [default: this checkout's]
    #[arg(long, conflicts_with = "workspace", display_order = 98)]
    pub repo: Option<RepoName>,
    /// The repository of this checkout
    #[arg(long, value_name = "PATH", value_parser = absolute_path, display_order = 99)]
    pub workspace: Option<PathBuf>,
}

impl RepoOptions {
    pub fn target(&self) -> Target {
        let mut target = Target::here();
        target.repo = self.repo.clone();
        target.workspace_path = self.workspace.clone();
        target
    }
}

/// A repository, chosen by a positional argument or by the options.
#[derive(Args)]
pub struct RepoArgs {
    /// owner/name or URL [default: this checkout's]
    #[arg(value_name = "REPO", conflicts_with_all = ["repo", "workspace"])]
    repository: Option<RepoName>,
    #[command(flatten)]
    options: RepoOptions,
}

impl RepoArgs {
    pub fn target(&self) -> Target {
        let mut target = self.options.target();
        if self.repository.is_some() {
            target.repo = self.repository.clone();
        }
        target
    }
}

/// One rule of a repository.
#[derive(Args)]
pub struct RuleArgs {
    /// The rule's id, or its first or last few characters
    pub id: ShortId<KnowledgeId>,
    #[command(flatten)]
    pub repo: RepoOptions,
}

/// The fields of a rule that a person can set.
#[derive(Args)]
pub struct RuleFields {
    /// The instruction, in one sentence
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub rule: Option<Text>,
    /// The explanation; replaces the whole body
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub detail: Option<Text>,
    /// What it is about
    #[arg(long, value_parser = one_of::<Category>())]
    pub category: Option<Category>,
    /// How much it matters
    #[arg(long, value_parser = one_of::<Severity>())]
    pub severity: Option<Severity>,
    /// A folder, file or glob that it applies to, from the root; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub scope: Vec<Glob>,
    /// A regular expression for an added line that probably breaks it; may be repeated
    #[arg(long = "trigger", value_name = "REGEX", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    pub triggers: Vec<String>,
}

impl From<RuleFields> for Patch {
    fn from(fields: RuleFields) -> Self {
        Self {
            rule: fields.rule,
            detail: fields.detail,
            category: fields.category,
            severity: fields.severity,
            triggers: (!fields.triggers.is_empty()).then_some(fields.triggers),
            scope: (!fields.scope.is_empty()).then_some(fields.scope),
        }
    }
}

/// Resolves a relative path here, because the daemon has another working directory.
pub fn absolute_path(text: &str) -> io::Result<PathBuf> {
    let absolute = path::absolute(text)?;
    if Path::new(text).is_absolute() {
        return Ok(absolute);
    }
    Ok(absolute.canonicalize().unwrap_or(absolute))
}

/// Parses one word of a closed set, and lets help and completions list the set.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse())
}

/// The change that `--staged` or `--diff` chooses, if one of them is given.
pub fn chosen_change(staged: bool, revision: Option<String>) -> Option<ChangeToCheck> {
    revision
        .map(ChangeToCheck::Since)
        .or(staged.then_some(ChangeToCheck::Staged))
}

/// In a git hook, that is the change which git is about to commit.
pub fn local_change(which: ChangeToCheck) -> LocalChange {
    let index_file = env::var_os("GIT_INDEX_FILE").filter(|file| !file.is_empty());
    LocalChange {
        which,
        index_file: index_file.map(PathBuf::from),
        files: Vec::new(),
    }
}

/// Refuses a revision that starts with `-`, which git would take for an option.
pub fn revision(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.starts_with('-') {
        return Err("expected a revision, such as main");
    }
    Ok(text.to_owned())
}
