//! The MCP client's roots say where the user works.

use std::path::Path;

use super::{LIB, clone_of, repo_served, server_in, unknown};
use crate::support::*;

fn uri(folder: &Path) -> String {
    format!("file://{}", folder.display()).replace(' ', "%20")
}

#[test]
fn a_server_in_the_home_directory_follows_the_roots_as_they_change() {
    let sandbox = Sandbox::new();
    let lib = clone_of(&sandbox, "my lib", LIB);
    let other = clone_of(&sandbox, "other", "x/y");
    sandbox.git(&sandbox.root, &["init", "no-remote"]);
    let mut mcp = Mcp::connect_with_roots(sandbox.command(SHIM, &[]), Some(vec![uri(&lib)]));
    assert_eq!(
        repo_served(&mut mcp, json!({"file_paths": ["src/a.rs"]})),
        LIB
    );
    assert_eq!(
        mcp.ok("search_knowledge", json!({"query": "a"}))["repo"],
        LIB
    );
    assert_eq!(mcp.roots_requests, 1);

    mcp.change_roots(vec![uri(&other), "https://example.com/".to_owned()]);
    assert_eq!(repo_served(&mut mcp, json!({})), "x/y");

    mcp.change_roots(vec![uri(&lib), uri(&other)]);
    assert_says(&unknown(&mut mcp, json!({})), "acme/lib or x/y");
    assert_eq!(repo_served(&mut mcp, json!({"workspace_path": lib})), LIB);
    let by_path = json!({"file_paths": [other.join("src/a.rs")]});
    assert_eq!(repo_served(&mut mcp, by_path), "x/y");

    mcp.change_roots(vec![uri(&sandbox.root.join("no-remote"))]);
    assert_says(&unknown(&mut mcp, json!({})), "has no remote");

    mcp.change_roots(Vec::new());
    assert_eq!(repo_served(&mut mcp, json!({})), REPO);
}

#[test]
fn the_working_directory_picks_one_of_several_roots_unless_it_holds_dotfiles() {
    let sandbox = Sandbox::new();
    let home = clone_of(&sandbox, "user", "me/dotfiles");
    let lib = clone_of(&sandbox, "user/lib", LIB);
    let other = clone_of(&sandbox, "user/other", "x/y");
    let table = [
        (&lib, vec![uri(&other), uri(&lib)]),
        (&home, vec![uri(&lib)]),
    ];
    for (cwd, roots) in table {
        let mut mcp = Mcp::connect_with_roots(server_in(&sandbox, cwd), Some(roots));
        assert_eq!(repo_served(&mut mcp, json!({})), LIB, "{cwd:?}");
    }
}

#[test]
fn a_client_is_asked_only_if_it_declares_roots_and_need_not_answer() {
    let sandbox = Sandbox::new();
    let lib = clone_of(&sandbox, "lib", LIB);
    let without_roots = Mcp::connect(server_in(&sandbox, &lib));
    let silent = Mcp::connect_with_roots(server_in(&sandbox, &lib), None);
    for (mut mcp, requests) in [(without_roots, 0), (silent, 1)] {
        for _ in 0..2 {
            assert_eq!(repo_served(&mut mcp, json!({})), LIB);
        }
        assert_eq!(mcp.roots_requests, requests);
    }
}
