//! The decision, as tables.

use std::{collections::HashMap, sync::Arc};

use proto::RepoName;

use super::decide::{Facts, Known, Place, Unknown, decide};
use crate::adapters::git::{Remotes, Unreadable};

const DEFAULT: &str = "acme/default";

fn repo(name: &str) -> RepoName {
    name.parse().unwrap()
}

/// `remotes` reads like `origin=me/app upstream*=acme/app`, where a star marks the default of `gh`.
fn remotes(remotes: &str) -> Arc<Remotes> {
    let mut listing = String::new();
    let mut choices = String::new();
    for remote in remotes.split_whitespace() {
        let (marked, target) = remote.split_once('=').unwrap();
        let name = marked.trim_end_matches('*');
        let target = repo(target);
        let url = format!(
            "https://{}/{}/{}",
            target.host(),
            target.owner(),
            target.name()
        );
        listing += &format!("{name}\t{url} (fetch)\n");
        if marked.ends_with('*') {
            choices += &format!("remote.{name}.gh-resolved base\n");
        }
    }
    Arc::new(Remotes::parse(&listing, &choices, &HashMap::new()))
}

fn place(remotes: Result<Arc<Remotes>, Unreadable>, folder_mapping: Option<&str>) -> Place {
    Place::Checkout {
        clone: "/work/app".into(),
        root: "/checkout".into(),
        remotes,
        folder_mapping: folder_mapping.map(repo),
    }
}

fn checkout(listed: &str) -> Place {
    place(Ok(remotes(listed)), None)
}

fn clone_of(name: &str) -> Place {
    checkout(&format!("origin={name}"))
}

fn unreadable() -> Place {
    place(Err(Unreadable::GitMissing), None)
}

/// The repository, or the kind of reason why it is unknown.
fn outcome(facts: Facts) -> String {
    let synced = repo("acme/synced");
    let known = Known {
        followed: ["acme/followed", "me/followed", DEFAULT].map(repo).into(),
        synced: vec![&synced],
        is_login_host: |host| host == "git.example.com",
    };
    let facts = Facts {
        default_repo: Some(repo(DEFAULT)),
        ..facts
    };
    match decide(&facts, &known) {
        Ok(repo) => repo.to_string(),
        Err(Unknown::NoCheckout) => "no checkout".to_owned(),
        Err(Unknown::Unreadable { .. }) => "unreadable".to_owned(),
        Err(Unknown::NotOnGitHub { remotes, .. }) if remotes.is_empty() => "no remote".to_owned(),
        Err(Unknown::NotOnGitHub { .. }) => "not on GitHub".to_owned(),
        Err(Unknown::SeveralRoots(_)) => "several roots".to_owned(),
    }
}

fn outcome_in(cwd: Place) -> String {
    outcome(Facts {
        cwd,
        ..Facts::default()
    })
}

#[test]
fn one_of_a_checkouts_remotes_is_chosen() {
    let table = [
        (
            "a=x/a origin=x/origin github=x/github upstream=x/upstream",
            "x/upstream",
        ),
        ("a=x/a origin=x/origin github=x/github", "x/github"),
        ("a=x/a origin=x/origin", "x/origin"),
        ("a=x/a b=x/b", "x/a"),
        ("origin*=x/origin upstream=acme/followed", "x/origin"),
        ("origin=acme/followed upstream=x/upstream", "acme/followed"),
        ("origin=acme/synced upstream=x/upstream", "acme/synced"),
        ("origin=acme/synced other=acme/followed", "acme/followed"),
        ("origin=me/followed upstream=acme/followed", "me/followed"),
        ("origin=x/origin upstream=gitlab.com/x/upstream", "x/origin"),
        (
            "origin=git.example.com/x/origin",
            "git.example.com/x/origin",
        ),
        ("origin=gitlab.com/acme/default", "not on GitHub"),
        ("", "no remote"),
    ];
    for (remotes, expected) in table {
        assert_eq!(outcome_in(checkout(remotes)), expected, "{remotes}");
    }
}

#[test]
fn a_mapped_folder_covers_its_checkouts_unless_they_may_be_another_repositorys() {
    let table = [
        (Ok(remotes("")), "acme/followed"),
        (Ok(remotes("origin=gitlab.com/x/mirror")), "acme/followed"),
        (Ok(remotes("origin=ann/followed")), "acme/followed"),
        (Ok(remotes("origin*=ann/followed")), "ann/followed"),
        (Ok(remotes("origin=me/followed")), "me/followed"),
        (Ok(remotes("origin=x/library")), "x/library"),
        (Err(Unreadable::NotGit { marker: ".jj" }), "unreadable"),
    ];
    for (remotes, expected) in table {
        let cwd = place(remotes, Some("acme/followed"));
        assert_eq!(outcome_in(cwd.clone()), expected, "{cwd:?}");
    }
}

#[test]
#[rustfmt::skip]
fn the_strongest_fact_decides() {
    let none = Facts::default;
    let (a, b, c) = (|| clone_of("x/a"), || clone_of("x/b"), || clone_of("x/c"));
    let of_a = || Some(remotes("origin=x/a"));
    let server_repo = || Some(repo("x/server"));
    let table = [
        // The default is for callers that are in no checkout at all.
        (none(), DEFAULT),
        (Facts { roots: vec![Place::Plain], ..none() }, DEFAULT),
        (Facts { workspace: Some(Place::Plain), ..none() }, DEFAULT),
        (Facts { is_hook: true, ..none() }, "no checkout"),
        (Facts { cwd: unreadable(), ..none() }, "unreadable"),
        (Facts { file: unreadable(), ..none() }, "unreadable"),
        (Facts { roots: vec![unreadable()], ..none() }, "unreadable"),
        (Facts { workspace: Some(unreadable()), ..none() }, "unreadable"),
        (Facts { workspace: Some(Place::Plain), file: a(), ..none() }, "x/a"),
        // What the user or the call named comes first.
        (Facts { workspace_path_remotes: of_a(), server_repo: server_repo(), ..none() }, "x/a"),
        (Facts { server_repo: server_repo(), server_workspace_remotes: of_a(), ..none() }, "x/server"),
        (Facts { server_workspace_remotes: of_a(), file: b(), ..none() }, "x/a"),
        (Facts { workspace: Some(Place::Mapped(repo("x/a"))), file: b(), ..none() }, "x/a"),
        // Then come the file, the roots and the working directory.
        (Facts { file: a(), roots: vec![b()], cwd: c(), ..none() }, "x/a"),
        (Facts { file: unreadable(), cwd: c(), ..none() }, "unreadable"),
        (Facts { roots: vec![b()], cwd: c(), ..none() }, "x/b"),
        (Facts { roots: vec![Place::Plain], cwd: c(), ..none() }, "x/c"),
        (Facts { file: a(), has_relative_paths: true, cwd: c(), ..none() }, "x/c"),
        (Facts { file: a(), has_relative_paths: true, ..none() }, "x/a"),
        // A checkout of dotfiles comes last.
        (Facts { file: a(), has_relative_paths: true, cwd: c(), cwd_is_home: true, ..none() }, "x/a"),
        (Facts { roots: vec![b()], cwd: c(), cwd_is_home: true, ..none() }, "x/b"),
        (Facts { cwd: c(), cwd_is_home: true, ..none() }, "x/c"),
        // Several roots must agree, or the working directory must pick one.
        (Facts { roots: vec![a(), Place::Plain, a()], ..none() }, "x/a"),
        (Facts { roots: vec![a(), b()], ..none() }, "several roots"),
        (Facts { roots: vec![a(), unreadable()], ..none() }, "several roots"),
        (Facts { roots: vec![a(), b()], cwd: b(), cwd_is_in_a_root: true, ..none() }, "x/b"),
    ];
    for (facts, expected) in table {
        let described = format!("{facts:?}");
        assert_eq!(outcome(facts), expected, "{described}");
    }
}
