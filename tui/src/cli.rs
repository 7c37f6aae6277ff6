//! The command line's grammar. Help, man pages, completions and docs/commands.md grow from it.

use std::path::PathBuf;

use clap::{
    ArgGroup, Args, Parser, Subcommand,
    builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser},
};
use proto::{
    RepoName, Time,
    bounded::Text,
    calls::{Bucket, Launch, Patch, Target},
    ids::{Glob, KnowledgeId, ProposalId},
    vocabulary::{Category, Severity, Status},
};

use crate::service::Manager;

/// Turns a repository's pull-request reviews into approved rules for coding agents.
#[derive(Parser)]
#[command(name = "repo-knowledge", bin_name = "repo-knowledge", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print JSON even on a terminal
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Try it on a built-in sample, in a throwaway home, without gh or an account
    Demo,
    /// Show what the daemon has done and will do
    Status,
    /// Read new and changed reviews from GitHub
    Sync(SyncArgs),
    /// Read one pull request's reviews
    #[command(allow_missing_positional = true)]
    Ingest {
        #[command(flatten)]
        selector: Selector,
        /// Its number or URL
        pr: String,
    },
    /// List rules and pending revisions
    List {
        #[command(flatten)]
        selector: Selector,
        /// Only rules with this status
        #[arg(long, value_parser = word::<Status>())]
        status: Option<Status>,
    },
    /// Count rules, evidence, outcomes and jobs
    Stats {
        #[command(flatten)]
        selector: Selector,
        /// `day` needs --since and --until
        #[arg(long, value_parser = word::<Bucket>(), default_value = "total")]
        bucket: Bucket,
        /// From this date or time on
        #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
        since: Option<Time>,
        /// Before this date or time
        #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
        until: Option<Time>,
    },
    /// Make a proposed or stale rule active (terminal only)
    Approve(RuleArgs),
    /// Reject a proposed or stale rule (terminal only)
    Reject(RuleArgs),
    /// Change a rule's fields (terminal only)
    #[command(group(ArgGroup::new("change").required(true).multiple(true).args(["rule", "detail", "category", "severity", "scope"])))]
    Edit {
        #[command(flatten)]
        which: RuleArgs,
        #[command(flatten)]
        fields: Fields,
    },
    /// Apply a pending revision to its rule (terminal only)
    ApproveRevision {
        /// The proposal's id
        id: ProposalId,
        #[command(flatten)]
        selector: Options,
    },
    /// Write an active rule yourself (terminal only)
    Add {
        /// Confirms that the rule is served at once
        #[arg(long, required = true, requires_all = ["rule", "detail", "category", "severity"])]
        active: bool,
        #[command(flatten)]
        fields: Fields,
        /// A rule that it relates to; may be repeated
        #[arg(long = "related-id", value_name = "ID")]
        related_ids: Vec<KnowledgeId>,
        #[command(flatten)]
        selector: Options,
    },
    /// Queue threads to be distilled again
    Redistill(RedistillArgs),
    /// Print a line that tells an agent to ask for rules
    Export {
        #[command(flatten)]
        selector: Selector,
        /// The line for AGENTS.md or CLAUDE.md
        #[arg(long, required = true)]
        bootstrap: bool,
    },
    /// Check the installation, changing nothing
    Doctor(Selector),
    /// Print the end of the daemon's log
    Logs {
        /// How many lines
        #[arg(long, value_name = "N", default_value_t = 50)]
        lines: usize,
        /// Keep printing new lines
        #[arg(long)]
        follow: bool,
    },
    /// Keep the daemon running under systemd or launchd
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Write a consistent copy of the home, which opens as a home
    Backup {
        /// A new directory [default: repo-knowledge-backup-TIME beside the home]
        destination: Option<PathBuf>,
    },
    /// Delete all that is stored about a repository (terminal only)
    Forget {
        /// owner/name or URL
        repo: RepoName,
    },
    /// Rebuild the search index from the rule files and the ledger
    Reindex(Selector),
    /// Copy evidence and outcome counts into the rule files
    Reconcile {
        #[command(flatten)]
        selector: Selector,
        /// Confirms that rule files are rewritten
        #[arg(long, required = true)]
        write_derived_metadata: bool,
    },
    /// Speak MCP on stdio, as repo-knowledge-shim does
    Serve(Options),
    /// For scripts: always one JSON document, never a prompt
    #[command(subcommand)]
    Ctl(CtlCommand),
    /// Run the daemon itself
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Print a completion script
    Completions {
        /// The shell to print it for
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for every command
    Man {
        /// Write the pages into this directory
        directory: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub enum CtlCommand {
    /// Sync, or join the sync that is running
    Sync {
        #[command(flatten)]
        sync: SyncArgs,
        /// Answer at once and let it run
        #[arg(long)]
        no_wait: bool,
    },
    /// The daemon's state; starts no daemon
    Status,
    /// Stop the daemon and wait for its exit
    Stop,
    /// Stop background work, but not reads
    Pause,
    /// Take background work up again
    Resume,
}

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Run in the foreground until stopped
    Run {
        /// Who started it, which decides when it exits
        #[arg(long, value_parser = word::<Launch>(), default_value = "foreground", hide = true)]
        launch: Launch,
    },
}

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Write the service's files and start it
    Install {
        /// Only show the files
        #[arg(long)]
        print: bool,
        /// The service manager [default: this system's]
        #[arg(long)]
        manager: Option<Manager>,
    },
    /// Stop the service and remove its files
    Uninstall,
    /// Say whether it is installed and running
    Status,
}

#[derive(Args)]
pub struct SyncArgs {
    #[command(flatten)]
    pub selector: Selector,
    /// Read all pull requests updated after this date or time
    #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
    pub since: Option<Time>,
}

#[derive(Args)]
pub struct RuleArgs {
    /// The rule's id
    pub id: KnowledgeId,
    #[command(flatten)]
    pub selector: Options,
}

#[derive(Args)]
pub struct Fields {
    /// The instruction, in one sentence
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub rule: Option<Text>,
    /// The explanation; replaces the whole body
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub detail: Option<Text>,
    /// What it is about
    #[arg(long, value_parser = word::<Category>())]
    pub category: Option<Category>,
    /// How much it matters
    #[arg(long, value_parser = word::<Severity>())]
    pub severity: Option<Severity>,
    /// The files it applies to; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub scope: Vec<Glob>,
}

impl From<Fields> for Patch {
    fn from(Fields { rule, detail, category, severity, scope }: Fields) -> Self {
        Self { rule, detail, category, severity, scope: Some(scope).filter(|scope| !scope.is_empty()) }
    }
}

#[derive(Args)]
#[command(group(ArgGroup::new("threads").required(true).args(["all", "author", "prompt_version", "failed", "outdated"])))]
pub struct RedistillArgs {
    #[command(flatten)]
    pub selector: Selector,
    /// Every thread
    #[arg(long)]
    pub all: bool,
    /// Threads with a comment by this account
    #[arg(long, value_name = "LOGIN", value_parser = NonEmptyStringValueParser::new())]
    pub author: Option<String>,
    /// Threads behind rules that this prompt version wrote
    #[arg(long, value_name = "VERSION", value_parser = NonEmptyStringValueParser::new())]
    pub prompt_version: Option<String>,
    /// Threads whose job failed
    #[arg(long)]
    pub failed: bool,
    /// Threads distilled under another prompt or other trust settings
    #[arg(long)]
    pub outdated: bool,
}

/// The two options that choose a repository.
#[derive(Args, Clone)]
pub struct Options {
    /// owner/name or URL [default: this checkout's]
    #[arg(long, conflicts_with = "workspace", display_order = 98)]
    pub repo: Option<RepoName>,
    /// The repository of this checkout
    #[arg(long, value_name = "PATH", value_parser = absolute_path, display_order = 99)]
    pub workspace: Option<PathBuf>,
}

#[derive(Args, Clone)]
pub struct Selector {
    /// owner/name or URL [default: this checkout's]
    #[arg(value_name = "REPO", conflicts_with_all = ["repo", "workspace"])]
    pub repository: Option<RepoName>,
    #[command(flatten)]
    pub options: Options,
}

impl Options {
    pub fn target(&self) -> Target {
        let mut target = Target::here();
        (target.repo, target.workspace_path) = (self.repo.clone(), self.workspace.clone());
        target
    }
}

impl Selector {
    pub fn target(&self) -> Target {
        let mut target = self.options.target();
        target.repo = target.repo.or_else(|| self.repository.clone());
        target
    }
}

fn absolute_path(text: &str) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(text)?;
    Ok(if PathBuf::from(text).is_relative() { path.canonicalize().unwrap_or(path) } else { path })
}

/// One word of a closed set, which help and completions then list.
fn word<W>() -> impl TypedValueParser<Value = W>
where
    W: strum::VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(W::VARIANTS).try_map(|word| word.parse())
}
