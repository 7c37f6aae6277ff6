//! The everyday cases in which review text or a repository's rules could end up in the wrong place.

use std::process::Command;

use super::material;
use crate::support::*;

/// Each is the beginning of the names of one or more cases.
const CASES: [&str; 7] = [
    "ssh_alias",
    "set_default",
    "default_repo",
    "server_in_home",
    "worktree",
    "invisible",
    "export",
];

#[test]
#[ignore = "needs ../shared, gh and ssh"]
fn the_ordinary_cases_of_leaks_hold() {
    let output = Command::new("/usr/bin/python3")
        .arg(material("cases/ordinary.py"))
        .args(CASES)
        .env("RK_CLI", format!("'{CLI}'"))
        .env("RK_SHIM", format!("'{SHIM}'"))
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}{complaints}");
    for case in CASES {
        assert_says(&report, &format!("holds {case}"));
    }
}
