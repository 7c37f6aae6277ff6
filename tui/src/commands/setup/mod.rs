//! `setup` guides a person through following a repository. Each step is stored as it ends, so
//! Ctrl-C is safe and a second run picks up where the first stopped.

mod consent;
mod first_sync;
mod reviewers;

use std::path::PathBuf;

use clap::Args;
use console::style;
use proto::{
    Code, RepoName, Result, Time,
    calls::{
        BeginSetup, Check, FindProviders, GetStats, Import, Report, Reviewer, SaveSetup,
        SetupAnswers, SetupPhase, SetupProgress, SetupView, SyncSummary, Target, Verdict,
    },
    vocabulary::LlmMode,
};
use serde_json::{Value, json};

use self::{
    consent::{Findings, Workload},
    first_sync::HistoryArgs,
};
use super::{
    args::absolute_path,
    committed,
    connect::{self, ChangeArgs},
    doctor,
    service::Manager,
};
use crate::{
    agents::{self, Goal},
    app::EntryPoints,
    present, programs,
    session::Session,
    term::{self, prompt},
};

/// This many rules can be read and approved in a few minutes.
const FIRST_RULES: u32 = 20;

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

/// One run of setup, with the answers so far.
struct Setup<'a> {
    session: &'a Session,
    entry_points: &'a EntryPoints,
    target: Target,
    view: SetupView,
    history: HistoryArgs,
    answers: SetupAnswers,
    initial_since: Option<Time>,
}

pub fn run(session: &Session, args: SetupArgs, entry_points: &EntryPoints) -> Result<()> {
    term::require_interactive("setup")?;
    term::exit_on_interrupt(
        "Stopped. What was saved stays; run `repo-knowledge setup` again to go on.",
    );
    let view = begin(session, &args)?;
    if view.repo.is_local() && !session.wants_json() {
        return run_without_github(session, &view);
    }
    view.repo.require_github()?;
    let target = Target::named(view.repo.clone());
    require_github(&doctor::diagnose(session, &target, entry_points)?)?;
    let title = format!("Setting up {}.", view.repo);
    eprintln!("{} gh can read it.", style(title).bold());

    let setup = Setup {
        session,
        entry_points,
        target,
        answers: view.answers.clone(),
        initial_since: args.history.start(&view),
        history: args.history,
        view,
    };
    if session.wants_json() {
        setup.run_for_script()
    } else {
        setup.run_for_person()
    }
}

/// There are no reviews to read, and so nothing to consent to.
fn run_without_github(session: &Session, view: &SetupView) -> Result<()> {
    prompt::explain(&format!(
        "This checkout has no remote on GitHub, so it has rules of its own, as {}, and no reviews \
         are read. If it is on GitHub after all, run `repo-knowledge setup OWNER/NAME`.",
        view.repo
    ));
    take_committed_rules(session, view)?;
    offer_agents()?;
    let title = style("Setup is complete.").bold();
    eprintln!("\n{title} `repo-knowledge add` writes a rule.");
    mention_import(session, view);
    Ok(())
}

fn in_workspace(view: &SetupView) -> Option<Target> {
    let mut target = Target::directory(view.workspace.clone()?);
    target.repo = Some(view.repo.clone());
    Some(target)
}

/// Says whether the checkout has any.
fn take_committed_rules(session: &Session, view: &SetupView) -> Result<bool> {
    let Some(target) = in_workspace(view) else {
        return Ok(false);
    };
    let input = Import {
        no_model: true,
        only_committed: true,
        ..Import::default()
    };
    let summary = session.call(&target, input)?;
    eprint!("{}", present::import::left_out(&summary));
    committed::offer(session, &target, &summary)?;
    Ok(!summary.committed.is_empty())
}

/// This is only a tip, so a checkout that cannot be read does not fail the setup.
fn mention_import(session: &Session, view: &SetupView) {
    let preview = Import {
        no_model: true,
        dry_run: true,
        ..Import::default()
    };
    let summary = in_workspace(view).and_then(|target| session.call(&target, preview).ok());
    if let Some(tip) = summary.as_ref().and_then(present::import::tip) {
        eprintln!("{tip}");
    }
}

impl Setup<'_> {
    /// The reviews are read first, so that the question of consent can say how much would be sent.
    fn run_for_person(mut self) -> Result<()> {
        let session = self.session;
        self.sync()?;
        let threads = self.count_threads()?;
        // Somebody has learned from the older reviews already.
        let has_committed_rules = take_committed_rules(session, &self.view)?;
        if !has_committed_rules && let Some(start) = self.history.offer_more(&self.view, threads)? {
            self.initial_since = Some(start.clone());
            first_sync::read_reviews(session, &self.target, Some(start))?;
            self.save(SetupPhase::Synced)?;
        }
        reviewers::choose_people(session, &self.target)?;
        reviewers::choose_bots(session, &self.target)?;

        // A consent that stands is asked about all the same, so that it can be withdrawn.
        let has_threads = self.count_threads()? > 0;
        if has_threads || self.answers.provider || self.answers.host_assisted {
            let findings = Findings {
                logged_in: session.call(&self.target, FindProviders {})?,
                workload: Workload::of(session, &self.target, LlmMode::Anthropic)?,
            };
            self.answers = consent::ask(&self.view, Some(&findings))?;
        }
        self.save(SetupPhase::TrustConfigured)?;
        offer_service(session)?;
        offer_agents()?;
        self.finish()?;

        // Learning takes minutes, so it comes when no other question is left.
        let created_rules = consent::learn(session, &self.target, &self.answers)?;
        let title = style("Setup is complete.").bold();
        eprintln!("\n{title} Run it again to change any answer.");
        mention_import(session, &self.view);
        let question = match created_rules {
            0 if has_committed_rules || !has_threads => return Ok(()),
            0 => "Open the review console and pick your first rules?".to_owned(),
            count => format!(
                "Open the review console on the {} that reviewers ask for most?",
                present::count(count.min(FIRST_RULES), "rule")
            ),
        };
        if prompt::yes_or_no(&question, true)? {
            crate::console::run(session, &self.target)?;
        }
        Ok(())
    }

    /// A script that drives `setup --json` answers a fixed list of questions in a fixed order.
    fn run_for_script(mut self) -> Result<()> {
        self.answers = consent::ask(&self.view, None)?;
        let summary = self.sync()?;
        let reviewers = reviewers::choose_people(self.session, &self.target)?;
        self.save(SetupPhase::TrustConfigured)?;
        let report = self.finish()?;
        term::print_json(&self.to_json(&summary, &reviewers, &report))
    }

    /// How many stored threads there are to learn from, or were.
    fn count_threads(&self) -> Result<usize> {
        let stats = self.session.call(&self.target, GetStats::default())?;
        Ok(stats.jobs.total as usize)
    }

    fn sync(&self) -> Result<SyncSummary> {
        self.save(SetupPhase::Configured)?;
        let since = self
            .history
            .sync_start(&self.view, self.initial_since.as_ref());
        let summary = first_sync::read_reviews(self.session, &self.target, since)?;
        self.save(SetupPhase::Synced)?;
        Ok(summary)
    }

    /// Marks setup as complete, and shows whatever `doctor` finds wrong with the result.
    fn finish(&self) -> Result<Report> {
        self.save(SetupPhase::Complete)?;
        let report = doctor::diagnose(self.session, &self.target, self.entry_points)?;
        for check in failures(&report) {
            eprint!("{}", doctor::describe_check(check));
        }
        Ok(report)
    }

    fn save(&self, phase: SetupPhase) -> Result<()> {
        let input = SaveSetup {
            workspace: self.view.workspace.clone(),
            answers: self.answers.clone(),
            progress: SetupProgress {
                phase,
                initial_since: self.initial_since.clone(),
            },
        };
        self.session.call(&self.target, input)?;
        Ok(())
    }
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

impl Setup<'_> {
    fn to_json(&self, summary: &SyncSummary, reviewers: &[Reviewer], report: &Report) -> Value {
        let home = self.session.home();
        let trusted: Vec<Value> = reviewers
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
                "summary": summary,
            },
            "transmission": {
                "provider": self.answers.provider,
                "host_assisted": self.answers.host_assisted,
                "merge_classifier": self.answers.jev,
            },
            "trust": {"candidates": reviewers.len(), "selected": trusted},
            "doctor": report.summary,
        })
    }
}

pub fn offer_service(session: &Session) -> Result<()> {
    let manager = Manager::NATIVE;
    let is_installed = manager.status(session.home())?.installed;
    prompt::explain(&format!(
        "The daemon syncs while an agent or a command keeps it running. \
         As a {manager} service it always does."
    ));
    let is_wanted = prompt::yes_or_no("Run it as a service?", is_installed)?;
    if is_wanted == is_installed {
        return Ok(());
    }
    let changed = if is_wanted {
        manager.install(session)
    } else {
        manager.uninstall()
    };
    if let Err(error) = changed {
        term::print_error(&error);
    }
    Ok(())
}

/// Asks about each agent that is installed.
pub fn offer_agents() -> Result<()> {
    for profile in agents::installed()? {
        let agent = profile.agent;
        let is_connected = profile.is_connected();
        let question = format!("\nConnect {agent}, so that it gets the rules without asking?");
        let goal = if prompt::yes_or_no(&question, is_connected)? {
            Goal::Connect
        } else if is_connected {
            Goal::Disconnect
        } else {
            continue;
        };
        match connect::run(goal, ChangeArgs::asking_about(agent)) {
            Ok(()) => {}
            Err(error) if error.code == Code::CliInputEnded => return Err(error),
            Err(error) => term::print_error(&error),
        }
    }
    Ok(())
}
