//! Remotes are read as `gh` reads them.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use super::{LIB, clone_of, repo_in, unknown_in};
use crate::support::{stand_ins::Exit, *};

/// Installs an `ssh` that knows a few aliases, and returns the arguments of each of its runs.
fn install_ssh(sandbox: &Sandbox) -> Arc<Mutex<Vec<Vec<String>>>> {
    let runs = Arc::new(Mutex::new(Vec::new()));
    let recorded = Arc::clone(&runs);
    stand_ins::install(&sandbox.root.join("bin/ssh"), move |invocation| {
        recorded.lock().unwrap().push(invocation.args.clone());
        let host = match invocation.args.last().unwrap().as_str() {
            "job" | "job.github.com" => "github.com",
            "github-lab" => "gitlab.com",
            "broken" => return Exit::failure(255, "Bad configuration option"),
            other => other,
        };
        Exit::ok(format!("user git\nhostname {host}\nport 22\n"))
    });
    runs
}

#[test]
fn an_ssh_alias_stands_for_its_host_and_is_looked_up_once() {
    let sandbox = Sandbox::new();
    let runs = install_ssh(&sandbox);
    let urls = [
        "git@job:acme/lib.git",
        "ssh://job/acme/lib",
        "git@job.github.com:acme/lib.git",
        "git@github.com:acme/lib.git",
    ];
    for (number, url) in urls.into_iter().enumerate() {
        let checkout = sandbox.checkout(&format!("clone{number}"), url, &[]);
        assert_eq!(repo_in(&sandbox, &checkout), LIB, "{url}");
    }
    let lookup = |alias| ["-G", "-o", "CanonicalizeHostname=no", "--", alias];
    assert_eq!(
        *runs.lock().unwrap(),
        [lookup("job"), lookup("job.github.com")]
    );
}

#[test]
fn an_alias_of_another_host_leaves_the_repository_unknown() {
    let sandbox = Sandbox::new();
    install_ssh(&sandbox);
    let table = [
        ("github-lab", "origin (gitlab.com)"),
        ("broken", "origin (broken)"),
        ("unheard-of", "origin (unheard-of)"),
    ];
    for (alias, reason) in table {
        let checkout = sandbox.checkout(alias, &format!("git@{alias}:acme/app"), &[]);
        assert_says(&unknown_in(&sandbox, &checkout), reason);
    }
}

#[test]
fn a_host_that_is_no_plain_name_never_reaches_ssh() {
    let sandbox = Sandbox::new();
    let runs = install_ssh(&sandbox);
    for (number, host) in ["-v", "two words", "a$b"].into_iter().enumerate() {
        let url = format!("ssh://{host}/acme/app");
        let checkout = sandbox.checkout(&format!("clone{number}"), &url, &[]);
        assert_says(
            &unknown_in(&sandbox, &checkout),
            "no remote of the checkout",
        );
    }
    assert_eq!(runs.lock().unwrap().len(), 0);
}

#[test]
fn setup_maps_a_checkout_unless_it_is_another_repositorys_or_holds_dotfiles() {
    let mut sandbox = Sandbox::bare();
    install_ssh(&sandbox);
    let dotfiles = clone_of(&sandbox, "user", "me/dotfiles");
    let aliased = sandbox.checkout("aliased", "git@job.github.com:acme/app.git", &[]);
    let jujutsu = sandbox.root.join("jujutsu");
    write(&jujutsu.join(".jj/repo"), "");
    for directory in [&dotfiles, &aliased, &jujutsu] {
        sandbox.cwd = directory.clone();
        let mut pty = sandbox.pty(&["setup", REPO, "--json"]);
        for question in ["model provider?", "agent's model?"] {
            pty.wait_for(question);
            pty.send("\r");
        }
        assert_eq!(pty.finish(), 0, "{}", pty.screen());
    }
    let config = fs::read(sandbox.home.join("config.json")).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&config).unwrap()["workspaceMappings"],
        json!({aliased.to_str().unwrap(): REPO, jujutsu.to_str().unwrap(): REPO})
    );

    sandbox.cwd = sandbox.checkout("other", "git@job:acme/lib.git", &[]);
    sandbox
        .pty(&["setup", REPO])
        .wait_for("SETUP_REPOSITORY_MISMATCH");
}

#[test]
fn a_url_is_rewritten_as_git_would() {
    let sandbox = Sandbox::new();
    write(
        &sandbox.cwd.join(".gitconfig"),
        "[url \"https://github.com/\"]\ninsteadOf = hub:\n",
    );
    let checkout = sandbox.checkout("lib", "hub:acme/lib", &[]);
    assert_eq!(repo_in(&sandbox, &checkout), LIB);
}

#[test]
fn the_default_of_gh_comes_first_and_counts_at_once() {
    let sandbox = Sandbox::new();
    let checkout = clone_of(&sandbox, "lib", LIB);
    let steps = [
        (
            ["remote.github.url", "https://github.com/x/github"],
            "x/github",
        ),
        (
            ["remote.upstream.url", "https://github.com/x/parent"],
            "x/parent",
        ),
        (["remote.followed.url", "https://github.com/acme/app"], REPO),
        (["remote.origin.gh-resolved", "base"], LIB),
        (["remote.origin.gh-resolved", "x/chosen"], "x/chosen"),
    ];
    for ([key, value], expected) in steps {
        sandbox.git(&checkout, &["config", key, value]);
        assert_eq!(repo_in(&sandbox, &checkout), expected, "{key}");
    }
}
