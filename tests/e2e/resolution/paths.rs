//! An absolute path says which checkout is meant, and never gets the rules of another.

use std::{os::unix::fs::symlink, path::Path};

use super::{LIB, clone_of, repo_served, server_in};
use crate::support::*;

/// A sandbox whose default repository has one rule, for `src/**`.
fn with_a_rule() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.active_rule(&mut sandbox.mcp(), "A rule.", json!({}));
    sandbox
}

/// The paths that the rule matched, from the repository's root.
#[track_caller]
fn matched(mcp: &mut Mcp, arguments: Value) -> Vec<String> {
    let answer = mcp.ok("get_rules", arguments);
    let paths = column(&answer["rules"][0]["match_reasons"], "file_path");
    paths.into_iter().map(str::to_owned).collect()
}

fn asking_about(file: &Path) -> Value {
    json!({"file_paths": [file]})
}

#[test]
fn a_server_in_the_home_directory_follows_the_path() {
    let sandbox = with_a_rule();
    let app = clone_of(&sandbox, "user/app", REPO);
    let lib = clone_of(&sandbox, "user/lib", LIB);
    symlink(lib.join("src"), sandbox.cwd.join("link")).unwrap();
    let mut mcp = sandbox.mcp();

    for is_dotfiles_checkout in [false, true] {
        if is_dotfiles_checkout {
            sandbox.git(&sandbox.cwd, &["init"]);
            let url = "https://github.com/me/dotfiles";
            sandbox.git(&sandbox.cwd, &["remote", "add", "origin", url]);
            assert_eq!(repo_served(&mut mcp, json!({})), "me/dotfiles");
        }
        for file in [lib.join("new/a.rs"), sandbox.cwd.join("link/a.rs")] {
            assert_eq!(repo_served(&mut mcp, asking_about(&file)), LIB);
        }
        let mixed = json!({"file_paths": ["src/a.rs", app.join("src/b.rs")]});
        assert_eq!(matched(&mut mcp, mixed), ["src/a.rs", "src/b.rs"]);
        let named = json!({"repo": REPO, "file_paths": [app.join("src/a.rs")]});
        assert_eq!(matched(&mut mcp, named), ["src/a.rs"]);
        let misnamed = json!({"repo": REPO, "file_paths": [lib.join("src/a.rs")]});
        mcp.fails("get_rules", misnamed, "INVALID_FILE_PATH");
    }
}

#[test]
fn a_mapped_folder_in_a_checkout_of_dotfiles_is_its_own_root() {
    let sandbox = with_a_rule();
    let folder = clone_of(&sandbox, "user", "me/dotfiles").join("app");
    write(&folder.join("src/a.rs"), "");
    sandbox.configure(json!({"workspaceMappings": {folder.to_str().unwrap(): REPO}}));
    let arguments = asking_about(&folder.join("src/a.rs"));
    assert_eq!(matched(&mut sandbox.mcp(), arguments), ["src/a.rs"]);
}

#[test]
fn linked_worktrees_are_part_of_the_servers_checkout() {
    let sandbox = with_a_rule();
    let main = clone_of(&sandbox, "main", REPO);
    sandbox.git(&main, &["worktree", "add", "../beside"]);
    sandbox.git(&main, &["worktree", "add", ".worktrees/inside"]);
    let beside = sandbox.root.join("beside/src/a.rs");
    let all = [
        &beside,
        &main.join(".worktrees/inside/src/b.rs"),
        &main.join("src/c.rs"),
    ];

    let workspace = ["--workspace", main.to_str().unwrap()];
    for server in [
        server_in(&sandbox, &main),
        sandbox.command(SHIM, &workspace),
    ] {
        let mut mcp = Mcp::connect(server);
        assert_eq!(matched(&mut mcp, asking_about(&beside)), ["src/a.rs"]);
        assert_eq!(
            matched(&mut mcp, json!({"file_paths": all})),
            ["src/a.rs", "src/b.rs", "src/c.rs"]
        );
    }
}

#[test]
fn paths_in_two_repositories_are_refused() {
    let sandbox = with_a_rule();
    let app = clone_of(&sandbox, "app", REPO);
    let own = app.join("src/a.rs");
    let beside = clone_of(&sandbox, "lib", LIB).join("src/a.rs");
    let nested = clone_of(&sandbox, "app/src/lib", LIB).join("src/a.rs");
    let mut mcp = Mcp::connect(server_in(&sandbox, &app));
    for paths in [
        json!([own, beside]),
        json!([beside, own]),
        json!([own, nested]),
        json!(["src/a.rs", beside]),
    ] {
        let error = mcp.fails(
            "get_rules",
            json!({"file_paths": paths}),
            "INVALID_FILE_PATH",
        );
        assert_says(text(&error["message"]), "lies in another checkout");
    }
    assert_eq!(repo_served(&mut mcp, asking_about(&nested)), LIB);
}

#[test]
fn a_submodules_file_also_has_a_path_in_the_checkout_around_it() {
    let mut sandbox = with_a_rule();
    // `git submodule` is a script that needs more programs than the sandbox has.
    let path = format!("{}:/usr/bin:/bin", sandbox.env["PATH"]);
    sandbox.set("PATH", path);
    let app = clone_of(&sandbox, "app", REPO);
    let lib = clone_of(&sandbox, "lib", LIB);
    let add = ["submodule", "add", lib.to_str().unwrap(), "src/lib"];
    sandbox.git(
        &app,
        &[&["-c", "protocol.file.allow=always"], &add[..]].concat(),
    );
    let mut mcp = Mcp::connect(server_in(&sandbox, &app));
    let paths = [app.join("src/a.rs"), app.join("src/lib/b.rs")];
    assert_eq!(
        matched(&mut mcp, json!({"file_paths": paths})),
        ["src/a.rs", "src/lib/b.rs"]
    );
}
