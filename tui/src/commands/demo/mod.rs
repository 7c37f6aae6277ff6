//! `demo` takes a sample repository through the real daemon and store, in a home that is thrown
//! away afterwards.

mod agent;
mod sample;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use console::style;
use proto::{
    Client, Error, Home, Result,
    calls::{GetRules, Locate, Reindex, RuleView, RunSync, ShowRule, Target},
};

use self::sample::Review;
use crate::{
    present::{self, count},
    sanitize,
    session::Session,
    term::{self, prompt},
};

const CONFIG: &str = r#"{
  "hostAssistedDistillation": {"enabled": true, "allowReviewContentTransmission": true},
  "trust": {"trustedLogins": ["sample-reviewer"]}
}"#;

const EDITED_FILE: &str = "src/orders/refund.rs";

pub fn run() -> Result<()> {
    let scratch = tempfile::Builder::new()
        .prefix("repo-knowledge-demo-")
        .tempdir()
        .map_err(Error::io("write into", &env::temp_dir()))?;
    let reviews = sample::reviews()?;
    let target = Target::named(sample::NAME.parse().map_err(Error::internal)?);
    let session = open_scratch_home(scratch.path(), &reviews)?;
    // The daemon is stopped even if the tour fails.
    let toured = tour(&session, &target, &reviews);
    session.stop_daemon()?;
    toured?;
    term::print_line(
        "The sample's home is gone again. \
         For your own repository, run `repo-knowledge setup` in its checkout.",
    )
}

/// Makes a home in `scratch` whose daemon finds the sample's stand-in before any real `gh`.
fn open_scratch_home(scratch: &Path, reviews: &[Review]) -> Result<Session> {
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

fn tour(session: &Session, target: &Target, reviews: &[Review]) -> Result<()> {
    let synced = session.call(
        target,
        RunSync {
            since: None,
            wait: true,
        },
    )?;
    term::print_line(&format!(
        "Synced {} of {}, a built-in sample. Nothing leaves this machine.\n",
        count(synced.discovered, "pull request"),
        sample::NAME
    ))?;

    let Some(first_rule) = agent::distill(session, target, reviews)?.into_iter().next() else {
        return Err(Error::internal("the sample gave no rule"));
    };
    let view = session.call(target, ShowRule::Rule(first_rule))?;
    let threads: String = view.threads.iter().map(present::rule::thread).collect();
    print_step("1. A reviewer corrects a pull request", &threads)?;
    print_step(
        "2. The comment becomes a proposed rule (written in advance: the demo calls no model)",
        &describe_rule(&view),
    )?;

    let mut request = GetRules::default();
    request
        .file_paths
        .push(EDITED_FILE.parse().map_err(Error::internal)?);
    let served_before = session.call(target, request.clone())?.rules;
    approve_by_editing(session, target, &view)?;
    let approval = format!(
        "Until then get_rules returns {}. The demo approves for you, by editing the rule's file.",
        count(served_before.len(), "rule")
    );
    print_step("3. A person approves it", &approval)?;

    let served = session.call(target, request)?.rules;
    let json = serde_json::to_string_pretty(&served).map_err(Error::internal)?;
    print_step(
        &format!("4. An agent about to edit {EDITED_FILE} calls get_rules"),
        &json,
    )?;

    if term::is_interactive()
        && prompt::yes_or_no("Open the review console on the rest of the sample?", true)?
    {
        crate::console::run(session, target)?;
    }
    Ok(())
}

fn print_step(title: &str, body: &str) -> Result<()> {
    let body: String = body.lines().map(|line| format!("   {line}\n")).collect();
    term::print_line(&format!("{}\n{body}", style(title).bold()))
}

fn describe_rule(view: &RuleView) -> String {
    let rule = &view.document.frontmatter;
    format!(
        "{}\n{}{} · {} · {}",
        rule.rule,
        sanitize::indented(&view.document.body, ""),
        rule.status,
        rule.severity,
        present::scope(&rule.scope)
    )
}

/// The calls that approve a rule need a terminal, which the demo may not have. Editing the rule's
/// file needs none.
fn approve_by_editing(session: &Session, target: &Target, view: &RuleView) -> Result<()> {
    let storage = session.call(target, Locate {})?.storage_path;
    let path = storage.unwrap_or_default().join(&view.document.path);
    let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
    let approved = text.replacen("status: proposed", "status: active", 1);
    fs::write(&path, approved).map_err(Error::io("write", &path))?;
    session.call(target, Reindex {})?;
    Ok(())
}
