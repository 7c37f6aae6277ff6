//! Guided setup. Every step is stored as it ends, so Ctrl-C is safe and a second run picks up.

mod consent;

use std::{thread, time::Duration};

use console::{Term, style};
use dialoguer::MultiSelect;
use proto::{
    Code, Error, Result, Time,
    calls::{
        BeginSetup, Check, ListReviewers, Reviewer, RunSync, SaveSetup, SetupPhase, SetupProgress,
        SetupView, SyncSummary, Target, TrustReviewers, Verdict,
    },
};
use serde_json::json;

use crate::{
    Roles,
    cli::SetupArgs,
    commands::{doctor, sync},
    connect, programs,
    prompt::{say, yes_or_no},
    service::{self, Manager},
    session::{Session, print_json},
    terminal::{self, count, one_line},
};

const USUAL_HISTORY: Duration = Duration::from_hours(90 * 24);

pub fn run(session: &Session, args: SetupArgs, roles: &Roles) -> Result<()> {
    terminal::require("setup")?;
    exit_on_interrupt();
    let mut target = Target::here();
    (target.repo, target.server_workspace) = (
        args.repository.clone().or(args.repo.clone()),
        args.workspace.clone(),
    );
    let view = session.call(
        &target,
        BeginSetup {
            tools: programs::tools(),
        },
    )?;
    let target = Target::named(view.repo.clone());
    let failures = |checks: Vec<Check>| {
        checks
            .into_iter()
            .filter(|check| check.status == Verdict::Fail)
    };
    if let Some(check) = failures(doctor::diagnose(session, &target, roles)?.checks)
        .find(|check| check.id.starts_with("github."))
    {
        return Err(Code::SetupDoctorFailed
            .because(check.message)
            .hint(check.remedy.unwrap_or_default()));
    }
    eprintln!(
        "{} gh can read it.",
        style(format!("Setting up {}.", view.repo)).bold()
    );

    let (consent, initial_since) = (consent::ask(&view)?, history(&args, &view));
    let save = |phase| {
        let progress = SetupProgress {
            phase,
            initial_since: initial_since.clone(),
        };
        session.call(
            &target,
            SaveSetup {
                workspace: view.workspace.clone(),
                consent: consent.clone(),
                progress,
            },
        )
    };
    save(SetupPhase::Configured)?;
    let summary = first_sync(session, &target, &args, &view, initial_since.as_ref())?;
    save(SetupPhase::Synced)?;
    let reviewers = choose_reviewers(session, &target)?;
    save(SetupPhase::TrustConfigured)?;
    // A script's answers are to the questions that it knows.
    if !session.wants_json {
        offer_service(session)?;
        connect::offer(session.client.home())?;
    }
    save(SetupPhase::Complete)?;

    let report = doctor::diagnose(session, &target, roles)?;
    failures(report.checks).for_each(|check| eprint!("{}", doctor::describe_check(&check)));
    if !session.wants_json {
        eprintln!(
            "\n{} Run it again to change any answer.",
            style("Setup is complete.").bold()
        );
        return if yes_or_no("Open the review console and pick your first rules?", true)? {
            crate::console::run(session, target)
        } else {
            Ok(())
        };
    }
    let selected = reviewers
        .iter()
        .filter(|reviewer| reviewer.is_trusted)
        .map(|reviewer| json!({"actor_id": reviewer.actor_id, "login": reviewer.login}));
    let home = session.client.home();
    print_json(&json!({
        "config_path": home.config(), "state_path": view.state_path, "storage_root": home.root(), "resumed": view.earlier.is_some(),
        "repository": {"id": view.repo_id, "name": view.repo, "storage_path": view.storage_path, "workspace_path": view.workspace},
        "initial_sync": {"scope": {"mode": if initial_since.is_some() { "since" } else { "all-history" }, "since": initial_since}, "summary": summary},
        "transmission": {"provider": consent.provider, "host_assisted": consent.host_assisted, "merge_classifier": consent.jev},
        "trust": {"candidates": reviewers.len(), "selected": selected.collect::<Vec<_>>()},
        "doctor": report.summary,
    }))
}

fn exit_on_interrupt() {
    let (ready, is_ready) = std::sync::mpsc::channel();
    thread::spawn(move || -> std::io::Result<()> {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(async {
                let mut interrupt =
                    tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())?;
                let _ = ready.send(());
                interrupt.recv().await;
                let _ = Term::stderr().show_cursor();
                eprintln!(
                    "\nStopped. What was saved stays; run `repo-knowledge setup` again to go on."
                );
                std::process::exit(130)
            })
    });
    let _ = is_ready.recv();
}

/// From when to read; `None` for all history.
fn history(args: &SetupArgs, view: &SetupView) -> Option<Time> {
    match (&args.since, &view.earlier) {
        _ if args.all_history => None,
        (Some(since), _) => Some(since.clone()),
        (None, Some(earlier)) => earlier.initial_since.clone(),
        (None, None) => Some(Time::now().minus(USUAL_HISTORY)),
    }
}

fn first_sync(
    session: &Session,
    target: &Target,
    args: &SetupArgs,
    view: &SetupView,
    since: Option<&Time>,
) -> Result<SyncSummary> {
    let is_widened = (args.all_history || args.since.is_some())
        && view
            .earlier
            .as_ref()
            .is_none_or(|earlier| earlier.initial_since.as_ref() != since);
    let since = match &view.synced_to {
        None => since.cloned(),
        Some(checkpoint) => Some(since.cloned().unwrap_or_else(|| Time::from_millis(0)))
            .filter(|since| is_widened && since.millis() < checkpoint.millis()),
    };
    let input = RunSync { since, wait: true };
    eprintln!("\nReading reviews from GitHub…");
    let summary = if session.wants_json {
        session.call(target, input)?
    } else {
        sync::with_progress(session, target, input)?
    };
    match (summary.partial_failure(), &summary.next_cursor) {
        (Some(error), _) if session.wants_json || summary.failed == summary.discovered => {
            return Err(Code::SetupSyncFailed
                .because(error.message)
                .hint("Run setup again; it keeps what it has read."));
        }
        (_, None) => eprintln!(
            "No pull request was updated in that time. `repo-knowledge setup --all-history` looks further back."
        ),
        _ => eprintln!("{}", sync::describe(&summary).trim_end()),
    }
    Ok(summary)
}

fn choose_reviewers(session: &Session, target: &Target) -> Result<Vec<Reviewer>> {
    let mut reviewers = session.call(target, ListReviewers {})?;
    if reviewers.is_empty() {
        return Ok(reviewers);
    }
    say("All of the team's comments count. Those of reviewers whom you trust are suggested first.");
    let rows = reviewers.iter().map(|reviewer| {
        (
            format!(
                "{:24} {}",
                one_line(&reviewer.login),
                count(reviewer.comments, "comment")
            ),
            reviewer.is_trusted,
        )
    });
    let list = MultiSelect::new()
        .with_prompt("Whom do you trust? (space selects, enter goes on)")
        .items_checked(rows)
        .max_length(12)
        .report(false);
    let chosen = list
        .interact_opt()
        .map_err(|dialoguer::Error::IO(error)| match error.kind() {
            std::io::ErrorKind::Interrupted => Code::CliInterrupted.because("setup was stopped"),
            _ => Error::io("read", "the terminal".as_ref())(error),
        })?;
    if let Some(chosen) = chosen {
        reviewers
            .iter_mut()
            .enumerate()
            .for_each(|(index, reviewer)| reviewer.is_trusted = chosen.contains(&index));
        session.call(target, TrustReviewers(reviewers.clone()))?;
    }
    eprintln!(
        "{} trusted.",
        count(
            reviewers
                .iter()
                .filter(|reviewer| reviewer.is_trusted)
                .count(),
            "reviewer"
        )
    );
    Ok(reviewers)
}

fn offer_service(session: &Session) -> Result<()> {
    let manager = Manager::NATIVE;
    let is_installed = service::status(manager, session.client.home())?.installed;
    say(&format!(
        "The daemon syncs while an agent or a command keeps it running. As a {manager} service it always does."
    ));
    let changed = match yes_or_no("Run it as a service?", is_installed)? {
        true if !is_installed => service::install(session, manager),
        false if is_installed => service::uninstall(manager),
        _ => return Ok(()),
    };
    if let Err(error) = changed {
        eprintln!("{}", one_line(&error.to_string()));
    }
    Ok(())
}
