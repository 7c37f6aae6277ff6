//! `demo` takes a sample repository through the real daemon and store, in a home that is thrown
//! away afterwards.

mod sample;

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use console::style;
use proto::{
    Client, Error, Home, Result, Time,
    calls::{
        ChangeToCheck, CheckChange, Deliver, GetInbox, ItemView, LocalChange, Locate, Reindex,
        RuleDocument, RunSync, Target,
    },
    diff::Diff,
    vocabulary::Agent,
};

use self::sample::{Review, Topic};
use crate::{
    present,
    sanitize::one_line,
    session::Session,
    term::{self, prompt},
    wrapping,
};

const CONFIG: &str = r#"{
  "hostAssistedDistillation": {"enabled": true, "allowReviewContentTransmission": true,
    "includeDiffHunk": true},
  "trust": {"trustedLogins": ["sample-reviewer"]}
}"#;

const INDENT: &str = "   ";

pub fn run() -> Result<()> {
    let scratch = tempfile::Builder::new()
        .prefix("repo-knowledge-demo-")
        .tempdir()
        .map_err(Error::io("write into", &env::temp_dir()))?;
    let topics = sample::topics()?;
    let reviews = sample::reviews(&topics);
    let root = scratch.path().join("shop");
    sample::create(&root, &reviews)?;
    let mut target = Target::directory(root);
    target.repo = Some(sample::NAME.parse().map_err(Error::internal)?);
    let session = open_scratch_home(scratch.path(), &reviews)?;
    // The daemon is stopped even if the tour fails.
    let toured = tour(&session, &target, &topics);
    session.stop_daemon()?;
    toured?;
    term::print_line(
        "For what no pattern can tell, ask your agent to review its change.\n\
         For your own repository, run `repo-knowledge setup` in its checkout.",
    )
}

/// Makes a home in `scratch` whose daemon finds the sample's stand-in before any real `gh`.
fn open_scratch_home(scratch: &Path, reviews: &[&Review]) -> Result<Session> {
    let home = Home::at(scratch.join("home"))?;
    fs::create_dir(home.root()).map_err(Error::io("create", home.root()))?;
    fs::write(home.config(), CONFIG).map_err(Error::io("write", &home.config()))?;

    let stand_ins = scratch.join("bin");
    sample::install_gh(&stand_ins, reviews).map_err(Error::io("write into", &stand_ins))?;
    let mut directories = vec![stand_ins, PathBuf::from("/usr/bin"), PathBuf::from("/bin")];
    directories.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let search_path = env::join_paths(directories).map_err(Error::internal)?;
    Session::new(Client::new(home).with_search_path(search_path))
}

/// All that the tour prints must fit on a screen of 80 by 24, with the shell's prompts.
fn tour(session: &Session, target: &Target, topics: &[Topic]) -> Result<()> {
    let sync = RunSync {
        since: None,
        wait: true,
    };
    session.call(target, sync)?;
    sample::learn(session, target, topics)?;
    let (view, rule) = most_asked_for(session, target)?;
    print_step(
        "1. In a made-up repository, reviewers ask for one thing again and again",
        &describe_requests(&view),
    )?;

    approve_by_editing(session, target, &rule)?;
    let deliver = Deliver {
        agent: Agent::Claude,
        conversation: None,
        file_paths: vec![sample::CHANGED_FILE.parse().map_err(Error::internal)?],
        prompt: None,
        edits: Diff::default(),
        prepares_commit: false,
        nears_review: false,
        own_checkout: None,
        deadline: Time::now().plus(Duration::from_mins(1)),
    };
    print_step(
        "2. It becomes a rule, which the demo approves. A hook tells it to an agent",
        &session.call(target, deliver)?.context.unwrap_or_default(),
    )?;

    let check = CheckChange {
        change: LocalChange::from(ChangeToCheck::Uncommitted),
        asks_model: false,
        dismiss: Vec::new(),
    };
    let checked = session.call(target, check)?;
    let report = present::check::report(&checked, step_width());
    print_step(
        "3. If a line breaks it all the same, `check` names it, here or in your CI",
        &report,
    )?;

    if term::is_interactive()
        && prompt::yes_or_no("Open the review console on the rest of the sample?", true)?
    {
        crate::console::run(session, target)?;
    }
    Ok(())
}

fn most_asked_for(session: &Session, target: &Target) -> Result<(ItemView, RuleDocument)> {
    let inbox = session.call(target, GetInbox { with_rules: false })?;
    let Some(first) = inbox.waiting.first() else {
        return Err(Error::internal("the sample gave no rule"));
    };
    super::decide::fetch(session, target, first.key.clone())
}

fn describe_requests(rule: &ItemView) -> String {
    let mut threads: Vec<_> = rule.threads.iter().collect();
    threads.sort_by_key(|thread| thread.pr_number);
    let mut text = String::new();
    for thread in threads {
        if let Some(request) = thread.comments.first() {
            let place = present::rule::thread_title(thread);
            text += &format!("{:27}{}\n", style(place).dim(), one_line(&request.body));
        }
    }
    text
}

fn print_step(title: &str, body: &str) -> Result<()> {
    let title = wrapping::fill(title, term::text_width());
    let mut text = format!("{}\n", style(title).bold());
    for line in wrapping::fill(body, step_width()).lines() {
        if !line.is_empty() {
            text += &format!("{INDENT}{line}\n");
        }
    }
    term::print_line(&text)
}

fn step_width() -> usize {
    term::text_width().saturating_sub(INDENT.len())
}

/// The calls that approve a rule need a terminal, which the demo may not have. Editing the rule's
/// file needs none.
fn approve_by_editing(session: &Session, target: &Target, rule: &RuleDocument) -> Result<()> {
    let storage = session.call(target, Locate {})?.storage_path;
    let path = storage.unwrap_or_default().join(&rule.path);
    let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
    let approved = text.replacen("status: proposed", "status: active", 1);
    fs::write(&path, approved).map_err(Error::io("write", &path))?;
    session.call(target, Reindex {})?;
    Ok(())
}
