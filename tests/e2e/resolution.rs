//! Finding the repository that a call means, and the files that its paths mean.

mod paths;
mod remotes;
mod roots;
mod unknown;

use std::path::{Path, PathBuf};

use crate::support::*;

/// What the tests' checkouts are clones of. The sandbox's default repository is another.
const LIB: &str = "acme/lib";

fn clone_of(sandbox: &Sandbox, folder: &str, repo: &str) -> PathBuf {
    let url = format!("https://github.com/{repo}.git");
    sandbox.checkout(folder, &url, &["src/a.rs"])
}

fn server_in(sandbox: &Sandbox, directory: &Path) -> std::process::Command {
    let mut command = sandbox.command(SHIM, &[]);
    command.current_dir(directory);
    command
}

#[track_caller]
fn repo_served(mcp: &mut Mcp, arguments: Value) -> String {
    text(&mcp.ok("get_rules", arguments)["repo"]).to_owned()
}

#[track_caller]
fn repo_in(sandbox: &Sandbox, directory: &Path) -> String {
    repo_served(&mut Mcp::connect(server_in(sandbox, directory)), json!({}))
}

/// The text of the error that says that the repository is unknown.
#[track_caller]
fn unknown(mcp: &mut Mcp, arguments: Value) -> String {
    let beginning = "REPOSITORY_UNRESOLVED: the repository is unknown: ";
    text(&mcp.fails("get_rules", arguments, beginning)["message"]).to_owned()
}

#[track_caller]
fn unknown_in(sandbox: &Sandbox, directory: &Path) -> String {
    unknown(&mut Mcp::connect(server_in(sandbox, directory)), json!({}))
}

#[test]
fn the_checkout_comes_before_the_default_repository() {
    let mut sandbox = Sandbox::new();
    let fork = sandbox.checkout("fork", "git@github.com:me/lib.git", &["src/a.rs"]);
    sandbox.git(
        &fork,
        &["remote", "add", "upstream", "https://github.com/acme/lib"],
    );
    sandbox.git(&fork, &["worktree", "add", "../linked"]);
    let enterprise = sandbox.checkout(
        "enterprise",
        "ssh://git@git.example.com:2222/team/tool.git",
        &[],
    );
    write(
        &sandbox.cwd.join(".config/gh/hosts.yml"),
        "git.example.com:\n  user: me\n",
    );
    let elsewhere = sandbox.checkout("elsewhere", "https://gitlab.example.com/team/tool", &[]);

    let places = [
        (sandbox.cwd.clone(), REPO),
        (fork.join("src"), "acme/lib"),
        (sandbox.root.join("linked"), "acme/lib"),
        (enterprise, "git.example.com/team/tool"),
    ];
    for (directory, expected) in places {
        sandbox.cwd = directory;
        assert_eq!(sandbox.ok(&["list"])["repo"], expected);
    }
    sandbox.cwd = elsewhere;
    assert_says(&sandbox.fails(&["list"], 1, "REPOSITORY_UNRESOLVED"), REPO);
    assert!(sandbox.github().requests.is_empty());
}

#[test]
fn a_workspace_must_be_one_that_the_user_named() {
    let sandbox = Sandbox::new();
    let mapped = clone_of(&sandbox, "mapped", REPO);
    let other = clone_of(&sandbox, "other", "x/y");
    sandbox.configure(json!({"workspaceMappings": {mapped.to_str().unwrap(): REPO}}));
    std::os::unix::fs::symlink(&other, mapped.join("out")).unwrap();
    let mut mcp = sandbox.mcp();
    sandbox.active_rule(&mut mcp, "A rule.", json!({}));
    let answer = mcp.ok(
        "get_rules",
        json!({"workspace_path": mapped.join("src"), "file_paths": [mapped.join("src/new.rs")]}),
    );
    assert_has(
        &answer["rules"],
        json!([{"match_reasons": [{"file_path": "src/new.rs"}]}]),
    );
    mcp.fails(
        "get_rules",
        json!({"workspace_path": mapped, "file_paths": [other.join("src/a.rs")]}),
        "INVALID_FILE_PATH",
    );
    for workspace in [
        other.clone(),
        mapped.join("out"),
        mapped.join("../other"),
        "mapped".into(),
    ] {
        mcp.fails(
            "get_rules",
            json!({"workspace_path": workspace}),
            "WORKSPACE_PATH_UNSAFE",
        );
    }
    mcp.fails(
        "get_rules",
        json!({"workspace_path": mapped.join("gone")}),
        "WORKSPACE_NOT_FOUND",
    );
    let mut served = Mcp::connect(sandbox.command(SHIM, &["--workspace", other.to_str().unwrap()]));
    assert_eq!(served.ok("get_rules", json!({}))["repo"], "x/y");
    assert_eq!(
        served.ok(
            "get_rules",
            json!({"repo": "https://github.com/ACME/app/pull/3"})
        )["repo"],
        REPO
    );
}

#[test]
fn a_mapping_covers_its_checkout_and_its_worktrees_but_no_checkout_nested_in_it() {
    let sandbox = Sandbox::new();
    let mirror = sandbox.checkout("mirror", "https://git.example.com/a/b", &["src/a.rs"]);
    sandbox.git(&mirror, &["worktree", "add", "../beside"]);
    sandbox.git(&mirror, &["worktree", "add", ".worktrees/inside"]);
    let vendored = clone_of(&sandbox, "mirror/vendor/y", "x/y");
    sandbox.git(&mirror, &["init", "scratch"]);
    let jujutsu = sandbox.root.join("jujutsu");
    write(&jujutsu.join(".jj/repo"), "");
    let folder = sandbox.root.join("folder");
    let in_folder = clone_of(&sandbox, "folder/y", "x/y");
    sandbox.git(&folder, &["init", "scratch"]);
    let mappings = [&mirror, &jujutsu, &folder].map(|key| (key.display().to_string(), json!(LIB)));
    sandbox.configure(json!({"workspaceMappings": serde_json::Map::from_iter(mappings)}));

    let places = [
        (mirror.join("src"), LIB),
        (sandbox.root.join("beside/src"), LIB),
        (mirror.join(".worktrees/inside"), LIB),
        (jujutsu, LIB),
        (folder.join("scratch"), LIB),
        (vendored, "x/y"),
        (in_folder, "x/y"),
    ];
    for (directory, expected) in places {
        assert_eq!(repo_in(&sandbox, &directory), expected, "{directory:?}");
    }
    assert_says(
        &unknown_in(&sandbox, &mirror.join("scratch")),
        "has no remote",
    );
}
