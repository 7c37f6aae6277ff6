//! The default repository is never served in anything that looks like a checkout.

use std::{fs, io::Write, path::Path, process::Stdio};

use super::{LIB, clone_of, repo_in, repo_served, server_in, unknown, unknown_in};
use crate::support::*;

#[test]
fn a_checkout_that_names_no_github_repository_says_why() {
    let sandbox = Sandbox::new();
    let root = &sandbox.root;
    sandbox.git(root, &["init", "no-remote"]);
    sandbox.checkout("gitlab", "https://me:secret@gitlab.com/acme/app", &[]);
    sandbox.checkout("subgroup", "git@gitlab.com:acme/app/one.git", &[]);
    sandbox.checkout("local", "../acme/app", &[]);
    for marker in ["jj", "hg", "sl", "svn"] {
        fs::create_dir_all(root.join(format!("{marker}/.{marker}"))).unwrap();
    }
    write(&root.join("garbled/.git"), "nonsense");
    write(
        &root.join("orphan/.git"),
        "gitdir: ../gone/.git/worktrees/orphan\n",
    );
    // Left to itself, git would answer for the checkout around this one.
    let outer = clone_of(&sandbox, "outer", REPO);
    fs::create_dir_all(outer.join("emptied/.git")).unwrap();

    let table = [
        ("no-remote", "has no remote"),
        ("gitlab", "origin (gitlab.com)"),
        ("subgroup", "origin (gitlab.com)"),
        ("local", "origin (a local path)"),
        ("jj", "has .jj and no .git"),
        ("hg", "has .hg and no .git"),
        ("sl", "has .sl and no .git"),
        ("svn", "has .svn and no .git"),
        ("garbled", "git cannot read"),
        ("orphan", "git cannot read"),
        ("outer/emptied", "git cannot read"),
    ];
    let mut in_home = sandbox.mcp();
    for (folder, reason) in table {
        let source = root.join(folder).join("src");
        fs::create_dir(&source).unwrap();
        let error = unknown_in(&sandbox, &source);
        assert_says(&error, reason);
        assert!(!error.contains("secret"), "{error}");
        let by_path = json!({"file_paths": [source.join("new/a.rs")]});
        assert_eq!(unknown(&mut in_home, by_path), error);
    }
}

#[test]
fn dubious_ownership_is_left_to_gits_own_remedy() {
    let mut sandbox = Sandbox::new();
    let checkout = clone_of(&sandbox, "lib", LIB);
    sandbox.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    let folder = checkout.to_str().unwrap();
    let remedy = ["config", "--global", "--add", "safe.directory", folder];
    let error = unknown_in(&sandbox, &checkout);
    assert_says(&error, &format!("`git {}`", remedy.join(" ")));

    sandbox.git(&sandbox.cwd, &remedy);
    assert_eq!(repo_in(&sandbox, &checkout), LIB);
}

#[test]
fn without_git_only_a_name_says_which_repository_a_checkout_is() {
    let sandbox = Sandbox::new();
    let checkout = clone_of(&sandbox, "lib", LIB);
    fs::remove_file(sandbox.root.join("bin/git")).unwrap();
    let mut mcp = Mcp::connect(server_in(&sandbox, &checkout));
    assert_says(&unknown(&mut mcp, json!({})), "git was not found");
    let named = json!({"repo": LIB, "file_paths": [checkout.join("src/a.rs")]});
    assert_eq!(repo_served(&mut mcp, named), LIB);
}

#[test]
fn the_default_ends_as_soon_as_a_folder_becomes_a_checkout() {
    let sandbox = Sandbox::new();
    let folder = sandbox.root.join("notes/drafts");
    fs::create_dir_all(&folder).unwrap();
    let mut mcp = Mcp::connect(server_in(&sandbox, &folder));
    assert_eq!(repo_served(&mut mcp, json!({})), REPO);
    fs::create_dir(sandbox.root.join("notes/.jj")).unwrap();
    assert_says(&unknown(&mut mcp, json!({})), ".jj");
}

fn hook_for_a_prompt(sandbox: &Sandbox, cwd: &Path) -> String {
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "cwd": cwd, "prompt": "Log the tokens"});
    let mut hook = sandbox
        .command(SHIM, &["hook", "claude"])
        .env("REPO_KNOWLEDGE_HOOK_TIMEOUT_MS", "60000")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    write!(hook.stdin.take().unwrap(), "{event}").unwrap();
    String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn a_hook_never_uses_the_default() {
    let sandbox = Sandbox::new();
    sandbox.active_rule(&mut sandbox.mcp(), "Never log tokens.", json!({}));
    let checkout = clone_of(&sandbox, "app", REPO);
    assert_says(&hook_for_a_prompt(&sandbox, &checkout), "Never log tokens.");
    assert_eq!(hook_for_a_prompt(&sandbox, &sandbox.cwd), "");
}
