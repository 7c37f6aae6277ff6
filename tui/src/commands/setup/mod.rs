//! `setup` guides a person through following a repository. Each step is stored as it ends, so
//! Ctrl-C is safe and a second run picks up where the first stopped.

mod consent;
mod first_sync;
mod integrations;
mod reviewers;

use std::path::PathBuf;

use clap::Args;
use console::style;
use proto::{
    Code, Home, RepoName, Result, Time,
    calls::{
        BeginSetup, Check, Consent, Report, Reviewer, SaveSetup, SetupPhase, SetupProgress,
        SetupView, SyncSummary, Target, Verdict,
    },
};
use serde_json::{Value, json};

use self::first_sync::HistoryArgs;
use super::{args::absolute_path, doctor};
use crate::{
    entry_points::EntryPoints,
    present, programs,
    session::Session,
    term::{self, prompt},
};

#[derive(Args)]
pub struct SetupArgs {
    /// owner/name or URL [default: this checkout's]
    #[arg(value_name = "REPO", conflicts_with = "repo")]
    repository: Option<RepoName>,
    /// The same, as an option
    #[arg(long)]
    repo: Option<RepoName>,
    /// Its checkout [default: the working directory's]
    #[arg(long, value_name = "PATH", value_parser = absolute_path)]
    workspace: Option<PathBuf>,
    #[command(flatten)]
    history: HistoryArgs,
}

/// What was chosen and found during a run.
struct Outcome {
    view: SetupView,
    consent: Consent,
    initial_since: Option<Time>,
    summary: SyncSummary,
    reviewers: Vec<Reviewer>,
    report: Report,
}

pub fn run(session: &Session, args: SetupArgs, entry_points: &EntryPoints) -> Result<()> {
    term::require_interactive("setup")?;
    term::exit_on_interrupt(
        "Stopped. What was saved stays; run `repo-knowledge setup` again to go on.",
    );
    let view = begin(session, &args)?;
    let target = Target::named(view.repo.clone());
    require_github(&doctor::diagnose(session, &target, entry_points)?)?;
    let title = format!("Setting up {}.", view.repo);
    eprintln!("{} gh can read it.", style(title).bold());

    let consent = consent::ask(&view)?;
    let initial_since = args.history.start(&view);
    let save = |phase| {
        let input = SaveSetup {
            workspace: view.workspace.clone(),
            consent: consent.clone(),
            progress: SetupProgress {
                phase,
                initial_since: initial_since.clone(),
            },
        };
        session.call(&target, input)
    };
    save(SetupPhase::Configured)?;
    let since = args.history.sync_start(&view, initial_since.as_ref());
    let summary = first_sync::run(session, &target, since)?;
    save(SetupPhase::Synced)?;
    let reviewers = reviewers::choose(session, &target)?;
    save(SetupPhase::TrustConfigured)?;
    // A script that drives `setup --json` answers a fixed list of questions, so it gets no others.
    if !session.wants_json() {
        integrations::offer_service(session)?;
        integrations::offer_agents()?;
    }
    save(SetupPhase::Complete)?;

    let report = doctor::diagnose(session, &target, entry_points)?;
    for check in failures(&report) {
        eprint!("{}", present::doctor::check(check));
    }
    if session.wants_json() {
        let outcome = Outcome {
            view,
            consent,
            initial_since,
            summary,
            reviewers,
            report,
        };
        return term::print_json(&outcome.to_json(session.home()));
    }
    let title = style("Setup is complete.").bold();
    eprintln!("\n{title} Run it again to change any answer.");
    if prompt::yes_or_no("Open the review console and pick your first rules?", true)? {
        crate::console::run(session, &target)?;
    }
    Ok(())
}

fn begin(session: &Session, args: &SetupArgs) -> Result<SetupView> {
    let mut target = Target::here();
    target.repo = args.repository.clone().or(args.repo.clone());
    // The person vouches for this checkout here, so it need not be one that is known already.
    target.server_workspace = args.workspace.clone();
    session.call(
        &target,
        BeginSetup {
            tools: programs::tools(),
        },
    )
}

fn require_github(report: &Report) -> Result<()> {
    match failures(report).find(|check| check.id.starts_with("github.")) {
        Some(check) => Err(Code::SetupDoctorFailed
            .because(check.message.clone())
            .hint(check.remedy.clone().unwrap_or_default())),
        None => Ok(()),
    }
}

fn failures(report: &Report) -> impl Iterator<Item = &Check> {
    report
        .checks
        .iter()
        .filter(|check| check.status == Verdict::Fail)
}

impl Outcome {
    fn to_json(&self, home: &Home) -> Value {
        let trusted: Vec<Value> = self
            .reviewers
            .iter()
            .filter(|reviewer| reviewer.is_trusted)
            .map(|reviewer| json!({"actor_id": reviewer.actor_id, "login": reviewer.login}))
            .collect();
        let mode = match self.initial_since {
            Some(_) => "since",
            None => "all-history",
        };
        json!({
            "config_path": home.config(),
            "state_path": self.view.state_path,
            "storage_root": home.root(),
            "resumed": self.view.earlier.is_some(),
            "repository": {
                "id": self.view.repo_id,
                "name": self.view.repo,
                "storage_path": self.view.storage_path,
                "workspace_path": self.view.workspace,
            },
            "initial_sync": {
                "scope": {"mode": mode, "since": self.initial_since},
                "summary": self.summary,
            },
            "transmission": {
                "provider": self.consent.provider,
                "host_assisted": self.consent.host_assisted,
                "merge_classifier": self.consent.jev,
            },
            "trust": {"candidates": self.reviewers.len(), "selected": trusted},
            "doctor": self.report.summary,
        })
    }
}
