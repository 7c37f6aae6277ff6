//! Finding the repository that a call means, and the files that its paths mean.

use crate::support::*;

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
    let (mapped, other) = (
        sandbox.checkout("mapped", "https://github.com/acme/app", &["src/a.rs"]),
        sandbox.checkout("other", "git@github.com:x/y", &[]),
    );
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
        json!({"file_paths": [other.join("src/a.rs")]}),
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
