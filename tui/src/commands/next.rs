//! Ends a command's output with what waits for a person, and the command to run next.

use proto::{
    Client, Home, RepoName, Result,
    calls::{DaemonStatus, GetInbox, GetStatus, Kind, Locate, RepoStatus, Target},
    vocabulary::{Tally, tally},
};

use crate::{
    agents,
    present::next::{self, Backlog, Situation},
    session::Session,
    term,
};

/// A daemon that has just started reads all of a repository's threads to find its suggestions.
const MAX_INBOXES_READ: usize = 3;

/// Asking for help neither makes a home nor fails.
pub fn print_after_help() -> Result<()> {
    let print_advice = || {
        let home = Home::from_env()?;
        if !home.root().exists() {
            return term::print_line(&format!("\n{}", next::first_advice()));
        }
        let session = Session::new(Client::new(home))?;
        print_for_all(&session, &session.call(&Target::default(), GetStatus {})?)
    };
    print_advice().or_else(|error| {
        term::print_error(&error);
        term::print_line(&next::advice_after_error())
    })
}

/// Speaks of every repository, and first of the one that the person works in.
pub fn print_for_all(session: &Session, status: &DaemonStatus) -> Result<()> {
    let here = locate(session, &Target::here());
    let mut repos: Vec<&RepoStatus> = status.repos.iter().collect();
    repos.sort_by_key(|repo| Some(&repo.repo) != here.as_ref());
    print(session, status, &repos, here)
}

pub fn print_for_one(session: &Session, target: &Target) -> Result<()> {
    let status = session.call(&Target::default(), GetStatus {})?;
    let name = locate(session, target);
    let mut repos: Vec<&RepoStatus> = status.repos.iter().collect();
    repos.retain(|repo| Some(&repo.repo) == name.as_ref());
    print(session, &status, &repos, locate(session, &Target::here()))
}

fn print(
    session: &Session,
    daemon: &DaemonStatus,
    repos: &[&RepoStatus],
    here: Option<RepoName>,
) -> Result<()> {
    let mut backlogs = Vec::new();
    for &status in repos {
        let inbox = if backlogs.len() < MAX_INBOXES_READ {
            read_inbox(session, status)
        } else {
            rules_awaiting_review(status)
        };
        backlogs.push(Backlog { status, inbox });
    }
    let situation = Situation {
        daemon,
        backlogs,
        here,
        has_agent: agents::is_any_connected(),
    };
    let text = next::advice(&situation, term::text_width());
    term::print_line(&format!("\n{text}"))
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
