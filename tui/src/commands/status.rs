//! `status`, and the lines that end some commands: what waits, and what to run next.

use console::style;
use proto::{
    Client, Code, Home, RepoName, Result, Time,
    calls::{DaemonStatus, GetInbox, GetStatus, Kind, Locate, RepoStatus, Route, Target},
    vocabulary::{JobState, Status, Tally, tally},
};

use crate::{
    agents,
    present::{self, count},
    session::Session,
    term, wrapping,
};

/// Unlike `ctl status`, this starts the daemon, because a person wants to know more than that it
/// is not running.
pub fn status(session: &Session) -> Result<()> {
    let status = session.call(&Target::default(), GetStatus {})?;
    session.print(&status, |status| {
        present::status::summary(status, &Time::now())
    })?;
    if !session.wants_json() {
        print_advice(session, None)?;
    }
    Ok(())
}

/// A daemon that has just started reads all of a repository's threads to find its suggestions.
const MAX_INBOXES_READ: usize = 3;

/// Asking for help neither makes a home nor fails.
pub fn print_after_help() -> Result<()> {
    let print = || {
        let home = Home::from_env()?;
        if !home.root().exists() {
            let demo = "Nothing is set up yet. `repo-knowledge demo` shows what it does.";
            return term::print_line(&format!("\n{demo}\n{}", Step::set_up().line()));
        }
        print_advice(&Session::new(Client::new(home))?, None)
    };
    print().or_else(|error| {
        term::print_error(&error);
        term::print_line(&Step::diagnose().line())
    })
}

/// Speaks of one repository, or else of all, and first of the one that the person works in.
pub fn print_advice(session: &Session, only: Option<&Target>) -> Result<()> {
    let daemon = session.call(&Target::default(), GetStatus {})?;
    let here = locate(session, &Target::here());
    let mut repos: Vec<&RepoStatus> = daemon.repos.iter().collect();
    if let Some(target) = only {
        let name = locate(session, target);
        repos.retain(|repo| Some(&repo.repo) == name.as_ref());
    }
    repos.sort_by_key(|repo| Some(&repo.repo) != here.as_ref());
    let mut backlogs = Vec::new();
    for status in repos {
        let inbox = if backlogs.len() < MAX_INBOXES_READ {
            read_inbox(session, status)
        } else {
            rules_awaiting_review(status)
        };
        backlogs.push(Backlog { status, inbox });
    }
    let situation = Situation {
        daemon: &daemon,
        backlogs,
        here,
        has_agent: agents::connected().next().is_some(),
    };
    term::print_line(&format!("\n{}", advice(&situation, term::text_width())))
}

fn locate(session: &Session, target: &Target) -> Option<RepoName> {
    let located = session.call(target, Locate {}).ok()?;
    Some(located.repo)
}

/// A store that cannot be read has an empty inbox here, and its status has the error.
fn read_inbox(session: &Session, status: &RepoStatus) -> Tally<Kind> {
    let target = Target::named(status.repo.clone());
    let input = GetInbox { with_rules: false };
    let inbox = session.call_with_progress(&target, input, async |_, progress| {
        progress.set_message(format!("Looking at what waits in {}", status.repo));
    });
    let items = inbox.map(|inbox| inbox.waiting).unwrap_or_default();
    tally(items.iter().map(|item| (item.kind, 1)))
}

/// The part of the inbox that the status already tells.
fn rules_awaiting_review(status: &RepoStatus) -> Tally<Kind> {
    let awaiting = status
        .rules
        .iter()
        .filter(|(status, _)| status.awaits_review());
    tally(awaiting.map(|(&status, &number)| (status.into(), number)))
}

struct Situation<'a> {
    daemon: &'a DaemonStatus,
    /// The repositories to speak of. The first that has something to do gives the next command.
    backlogs: Vec<Backlog<'a>>,
    /// The repository that a command without a name would mean.
    here: Option<RepoName>,
    has_agent: bool,
}

struct Backlog<'a> {
    status: &'a RepoStatus,
    inbox: Tally<Kind>,
}

/// A command, and what running it is good for.
struct Step {
    purpose: String,
    command: String,
}

impl Step {
    fn new(purpose: impl Into<String>, command: impl Into<String>) -> Self {
        Self {
            purpose: purpose.into(),
            command: command.into(),
        }
    }

    fn set_up() -> Self {
        Self::new("in a checkout, to read its reviews", "setup")
    }

    fn diagnose() -> Self {
        Self::new("to see what is wrong", "doctor")
    }

    /// The command comes last, so that it is easy to copy.
    fn line(&self) -> String {
        let command = style(format!("repo-knowledge {}", self.command)).bold();
        format!("Next, {}: {command}", self.purpose)
    }
}

/// A sentence for each repository in which something waits, and then the next command.
fn advice(situation: &Situation, width: usize) -> String {
    let mut lines = Vec::new();
    for backlog in &situation.backlogs {
        let waiting = backlog.waiting();
        if !waiting.is_empty() {
            let (repo, waiting) = (&backlog.status.repo, waiting.join(", "));
            let sentence = format!("Waiting in {repo}: {waiting}.");
            lines.push(wrapping::fill(&sentence, width));
        }
    }
    if situation.daemon.config_error.is_some() {
        lines.push("config.json cannot be used as it is.".to_owned());
    } else if situation.backlogs.is_empty() {
        lines.push("No repository is set up yet.".to_owned());
    } else if lines.is_empty() {
        lines.push("The inbox is empty.".to_owned());
    }
    lines.push(situation.next_step().line());
    lines.join("\n")
}

impl Situation<'_> {
    fn next_step(&self) -> Step {
        if self.daemon.config_error.is_some() {
            return Step::diagnose();
        }
        let Some(first) = self.backlogs.first() else {
            return Step::set_up();
        };
        let mut backlogs = self.backlogs.iter();
        if let Some(step) = backlogs.find_map(|backlog| self.step_for(backlog)) {
            step
        } else if self.daemon.paused {
            Step::new("to take background work up again", "ctl resume")
        } else if self.is_in_new_checkout() {
            Step::new("to read this checkout's reviews too", "setup")
        } else if first.status.repo.is_local() {
            Step::new("to hold a change against the rules", "check")
        } else if first.has_active_rules() {
            self.step_in(first, "to see whether the rules help", "report")
        } else {
            self.step_in(first, "to read older reviews", "setup --all-history")
        }
    }

    fn is_in_new_checkout(&self) -> bool {
        let Some(here) = self.here.as_ref().filter(|here| !here.is_local()) else {
            return false;
        };
        self.daemon.repos.iter().all(|known| known.repo != *here)
    }

    /// What a person alone can do comes before what only adds to the inbox. Suggestions come late,
    /// because a model does better and because they never run out.
    fn step_for(&self, backlog: &Backlog) -> Option<Step> {
        let status = backlog.status;
        let step = |purpose, command| Some(self.step_in(backlog, purpose, command));
        if backlog.has_decisions() {
            return step("to decide on them", "review");
        }
        match &status.last_error {
            Some(error) if error.code == Code::SyncPartialFailure => {
                return step("to read what failed", "sync");
            }
            Some(_) => return step("to see what is wrong", "doctor"),
            None if !status.problems.is_empty() => {
                return step("to see what was set aside", "doctor");
            }
            None if status.last_sync.is_none() && !status.repo.is_local() => {
                return step("to read the reviews", "sync");
            }
            None => {}
        }
        if backlog.has_active_rules() && !self.reaches_agent(backlog) {
            return Some(Step::new("to give your agents the rules", "connect"));
        }
        if let Some(step) = self.learning_step(backlog) {
            Some(step)
        } else if backlog.inbox[&Kind::Suggestion] > 0 {
            step("to look through the suggestions", "review")
        } else if backlog.unread_threads() > 0 {
            step("to choose a model that learns from them", "setup")
        } else if backlog.failed_threads() > 0 {
            step("to try them again", "redistill --failed")
        } else {
            None
        }
    }

    /// How the unread threads get to the model that may read them, if there is one.
    fn learning_step(&self, backlog: &Backlog) -> Option<Step> {
        if backlog.unread_threads() == 0 {
            return None;
        }
        let step = |purpose, command| self.step_in(backlog, purpose, command);
        Some(match backlog.status.learns_through? {
            Route::HostAssisted if self.reaches_agent(backlog) => {
                step("ask your agent to run distill_reviews, and then", "review")
            }
            Route::HostAssisted => Step::new("to let your agent learn from them", "connect"),
            _ if self.daemon.model.parked.is_some() => {
                step("to see why the model does not answer", "doctor")
            }
            _ => step("to learn rules from them", "distill"),
        })
    }

    /// A delivery shows an agent that was connected in a project's own settings.
    fn reaches_agent(&self, backlog: &Backlog) -> bool {
        self.has_agent || !backlog.status.deliveries.is_empty()
    }

    /// The command names the repository unless it would mean that one anyway.
    fn step_in(&self, backlog: &Backlog, purpose: &str, command: &str) -> Step {
        let repo = &backlog.status.repo;
        if self.here.as_ref() == Some(repo) {
            Step::new(purpose, command)
        } else if command.starts_with("setup") {
            // With a name, `setup` would map the person's present checkout to that repository.
            Step::new(format!("in a checkout of {repo}, {purpose}"), command)
        } else {
            Step::new(purpose, format!("{command} {repo}"))
        }
    }
}

impl Backlog<'_> {
    /// Gives "3 proposed rules" and so on.
    fn waiting(&self) -> Vec<String> {
        let amounts = [
            (self.inbox[&Kind::Recheck], "rule", " to recheck"),
            (self.inbox[&Kind::Candidate], "proposed rule", ""),
            (self.inbox[&Kind::Revision], "revision", ""),
            (self.inbox[&Kind::Stale], "stale rule", ""),
            (self.inbox[&Kind::Suggestion], "suggestion", ""),
            (self.unread_threads(), "thread", " to learn from"),
            (self.failed_threads(), "thread", " that a model failed on"),
        ];
        let mut phrases = Vec::new();
        for (number, noun, rest) in amounts {
            if number > 0 {
                phrases.push(format!("{}{rest}", count(number, noun)));
            }
        }
        phrases
    }

    fn has_decisions(&self) -> bool {
        let mut kinds = self.inbox.iter();
        kinds.any(|(kind, number)| *kind != Kind::Suggestion && *number > 0)
    }

    fn has_active_rules(&self) -> bool {
        self.status.rules.get(&Status::Active) > Some(&0)
    }

    fn unread_threads(&self) -> u64 {
        self.jobs(JobState::is_unfinished)
    }

    fn failed_threads(&self) -> u64 {
        self.jobs(|state| state == JobState::Failed)
    }

    fn jobs(&self, is_counted: fn(JobState) -> bool) -> u64 {
        let counted = self.status.queue.iter();
        let counted = counted.filter(|(state, _)| is_counted(**state));
        counted.map(|(_, number)| number).sum()
    }
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::tally;
    use serde_json::{Value, json};

    use super::*;

    /// The command for a repository that was synced and has a rule, but for `changes`.
    fn command(changes: Value, inbox: &[Kind], has_agent: bool) -> String {
        let mut status = json!({
            "repo": "acme/app", "last_sync": "2026-01-01T00:00:00.000Z", "rules": {"active": 1},
            "queue": {}, "model_calls_today": 0, "deliveries": {}, "problems": [],
        });
        for (key, value) in changes.as_object().unwrap() {
            status[key] = value.clone();
        }
        let status: RepoStatus = serde_json::from_value(status).unwrap();
        let situation = Situation {
            daemon: &DaemonStatus {
                repos: vec![status.clone()],
                ..DaemonStatus::default()
            },
            backlogs: vec![Backlog {
                status: &status,
                inbox: tally(inbox.iter().map(|kind| (*kind, 1))),
            }],
            here: Some(status.repo.clone()),
            has_agent,
        };
        situation.next_step().command
    }

    #[test]
    fn the_next_command_is_the_one_that_moves_things_on() {
        let error = |code| json!({"last_error": {"code": code, "message": ""}});
        let unread =
            |route: Option<&str>| json!({"queue": {"pending": 2}, "learns_through": route});
        for (changes, inbox, expected) in [
            (json!({}), &[][..], "report"),
            (json!({"rules": {}}), &[], "setup --all-history"),
            (json!({"last_sync": null}), &[], "sync"),
            (error("GH_NOT_LOGGED_IN"), &[Kind::Suggestion], "doctor"),
            (error("GH_NOT_LOGGED_IN"), &[Kind::Candidate], "review"),
            (error("SYNC_PARTIAL_FAILURE"), &[], "sync"),
            (unread(Some("claude")), &[Kind::Suggestion], "distill"),
            (unread(Some("claude")), &[Kind::Recheck], "review"),
            (unread(None), &[Kind::Suggestion], "review"),
            (unread(None), &[], "setup"),
            (unread(Some("host-assisted")), &[], "review"),
            (json!({"queue": {"failed": 1}}), &[], "redistill --failed"),
        ] {
            assert_eq!(command(changes.clone(), inbox, true), expected, "{changes}");
        }
        assert_eq!(command(json!({}), &[Kind::Suggestion], false), "connect");
    }
}
