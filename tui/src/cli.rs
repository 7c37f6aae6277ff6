//! The command line's grammar. Help, man pages, completions and docs/commands.md grow from it.

use std::path::PathBuf;

use clap::{
    ArgGroup, Args, Parser, Subcommand,
    builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser},
};
use proto::{
    RepoName, Time,
    bounded::{Count, Text},
    calls::{Bucket, Launch, Patch, Target},
    ids::{Glob, KnowledgeId, ProposalId},
    vocabulary::{Agent, Category, Severity, Status},
};

use crate::{export::Format, service::Manager};

/// Turns a repository's pull-request reviews into approved rules for coding agents.
#[derive(Parser)]
#[command(
    name = "repo-knowledge",
    bin_name = "repo-knowledge",
    version,
    max_term_width = 110
)]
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
    /// Follow a repository: consent, first sync, trusted reviewers, agents (terminal only)
    Setup(SetupArgs),
    /// Open the console to approve, edit and retire rules (terminal only)
    Review(Selector),
    /// Register the MCP server and the hooks with an agent
    Connect(ConnectArgs),
    /// Undo `connect`
    Disconnect(ConnectArgs),
    /// Print the rules that an agent would get for files, a task or a change
    Rules(RulesArgs),
    /// Search the active rules
    Search {
        /// Words to look for
        #[arg(required = true)]
        words: Vec<Text>,
        /// At most this many rules [default: 20]
        #[arg(long, value_name = "N")]
        limit: Option<Count<100>>,
        #[command(flatten)]
        selector: Options,
    },
    /// Print one rule with its evidence and history
    Show(RuleArgs),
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
    /// Turn waiting threads into proposed rules with the configured model
    Distill {
        #[command(flatten)]
        selector: Selector,
        /// Only the N most promising threads
        #[arg(long, value_name = "N")]
        limit: Option<Count>,
        /// Print what would be sent, and to whom
        #[arg(long)]
        dry_run: bool,
    },
    /// Measure the configured model on a small built-in corpus
    Eval(Selector),
    /// Queue threads to be distilled again
    Redistill(RedistillArgs),
    /// Write the active rules in an agent's own format
    #[command(group(ArgGroup::new("what").required(true).args(["bootstrap", "format"])))]
    Export {
        #[command(flatten)]
        selector: Selector,
        /// Only a line that tells an agent to call get_rules
        #[arg(long)]
        bootstrap: bool,
        /// The agent's format
        #[arg(long)]
        format: Option<Format>,
        /// Write into this folder, such as .claude/rules, instead of to stdout
        #[arg(long, value_name = "FOLDER", requires = "format")]
        out: Option<PathBuf>,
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
    /// Reviewers' sentences that sound like conventions, best first
    Suggestions {
        #[command(flatten)]
        selector: Selector,
        /// At most this many [default: 20]
        #[arg(long, value_name = "N")]
        limit: Option<Count>,
    },
    /// What was sent to models: when, where to, which threads, how many bytes
    Transmissions {
        #[command(flatten)]
        selector: Selector,
        /// From this date or time on
        #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely)]
        since: Option<Time>,
    },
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
pub struct SetupArgs {
    /// owner/name or URL [default: this checkout's]
    #[arg(value_name = "REPO", conflicts_with = "repo")]
    pub repository: Option<RepoName>,
    /// The same, as an option
    #[arg(long)]
    pub repo: Option<RepoName>,
    /// Its checkout [default: the working directory's]
    #[arg(long, value_name = "PATH", value_parser = absolute_path)]
    pub workspace: Option<PathBuf>,
    /// Read pull requests updated after this date or time [default: 90 days ago]
    #[arg(long, value_name = "TIME", value_parser = Time::parse_loosely, conflicts_with = "all_history")]
    pub since: Option<Time>,
    /// Read every pull request
    #[arg(long)]
    pub all_history: bool,
}

#[derive(Args)]
pub struct ConnectArgs {
    /// [default: each one that is installed]
    #[arg(value_parser = word::<Agent>())]
    pub agent: Option<Agent>,
    /// Make the change without asking
    #[arg(long)]
    pub yes: bool,
    /// Only show the change
    #[arg(long, conflicts_with = "yes")]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct RulesArgs {
    /// Files or folders
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// What you are about to do
    #[arg(long, value_name = "TEXT")]
    pub task: Option<String>,
    /// For the staged changes
    #[arg(long, conflicts_with = "diff")]
    pub staged: bool,
    /// For what `git diff REV` shows
    #[arg(long, value_name = "REV", value_parser = revision)]
    pub diff: Option<String>,
    /// Say why each rule matched, and why a near miss did not
    #[arg(long)]
    pub explain: bool,
    /// At most this many rules [default: 20]
    #[arg(long, value_name = "N")]
    pub limit: Option<Count<100>>,
    #[command(flatten)]
    pub selector: Options,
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
    fn from(
        Fields {
            rule,
            detail,
            category,
            severity,
            scope,
        }: Fields,
    ) -> Self {
        Self {
            rule,
            detail,
            category,
            severity,
            scope: Some(scope).filter(|scope| !scope.is_empty()),
        }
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

/// git would take one that starts with `-` for an option.
fn revision(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.starts_with('-') {
        Err("expected a revision, such as main")
    } else {
        Ok(text.to_owned())
    }
}

fn absolute_path(text: &str) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(text)?;
    Ok(if PathBuf::from(text).is_relative() {
        path.canonicalize().unwrap_or(path)
    } else {
        path
    })
}

/// One word of a closed set, which help and completions then list.
fn word<W>() -> impl TypedValueParser<Value = W>
where
    W: strum::VariantNames
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(W::VARIANTS).try_map(|word| word.parse())
}
