//! The layers of each crate. A module may import only from the rows below its own.

mod check;
mod paths;

use std::{fmt::Write, fs, path::Path};

use self::check::Layers;

const DAEMON: Layers = Layers {
    name: "daemon",
    rows: &[
        &["text", "os"],
        &["model"],
        &["ranking"],
        &["extract"],
        &["impact", "config_file", "state", "lifecycle"],
        &["store", "github", "providers", "git"],
        &["legacy"],
        &["repos"],
        &["gate"],
        &["rules", "suggestions"],
        &["distill"],
        &["sync", "import", "delivery", "check"],
        &["schedule", "review", "setup", "maintenance"],
        &["status", "doctor", "report"],
        &["api"],
        &["app"],
    ],
    pure: &["text", "model", "ranking", "extract", "impact"],
    confined: &[
        ("rusqlite", "store"),
        ("axum", "api"),
        ("crate::providers::ask", "gate"),
    ],
};

const TUI: Layers = Layers {
    name: "tui",
    rows: &[
        &[
            "sanitize",
            "entry_points",
            "line_diff",
            "programs",
            "user_files",
            "wrapping",
        ],
        &["present", "rule_files", "term"],
        &["session"],
        &["console", "agents", "service"],
        &["commands"],
        &["app"],
    ],
    pure: &["sanitize", "line_diff", "wrapping"],
    confined: &[("ratatui", "console")],
};

const SHIM: Layers = Layers {
    name: "shim",
    rows: &[
        &[
            "arguments",
            "event",
            "json_text",
            "mentions",
            "provider",
            "result_size",
            "roots",
        ],
        &["patch", "shell", "forward", "transport", "turn"],
        &["tool_input"],
        &["payload", "ask"],
        &["agents"],
        &["hook", "mcp"],
        &["cli"],
    ],
    pure: &[],
    confined: &[],
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn every_crate_keeps_to_its_layers() {
    let mut violations = Vec::new();
    for layers in [DAEMON, TUI, SHIM] {
        let directory = Path::new(ROOT).join(layers.name).join("src");
        let mut sources = Vec::new();
        for entry in walkdir::WalkDir::new(&directory).sort_by_file_name() {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let file = path.strip_prefix(&directory).unwrap().display().to_string();
                sources.push((file, fs::read_to_string(&path).unwrap()));
            }
        }
        assert!(!sources.is_empty(), "{} has no sources", layers.name);
        for violation in layers.violations(&sources) {
            violations.push(format!("{}/src/{violation}", layers.name));
        }
    }
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

#[test]
fn the_architecture_page_shows_these_layers() {
    const START: &str = "<!-- Generated: UPDATE=1 cargo test --test e2e layers -->\n";
    const END: &str = "<!-- End of the generated layers -->\n";
    let mut table = "\n| Row | `daemon` | `tui` | `shim` |\n| --- | --- | --- | --- |\n".to_owned();
    for row in (0..DAEMON.rows.len()).rev() {
        let cells = [DAEMON, TUI, SHIM].map(|layers| layers.describe_row(row));
        writeln!(table, "| {row} | {} |", cells.join(" | ")).unwrap();
    }
    let path = Path::new(ROOT).join("docs/architecture.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(START).expect(START);
    let (_, after) = rest.split_once(END).expect(END);
    let current = format!("{before}{START}{table}\n{END}{after}");
    if std::env::var_os("UPDATE").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert!(page == current, "the table is out of date: {START}");
    }
}

/// The violations of one made-up file of the daemon.
fn violations_of(file: &str, source: &str) -> Vec<String> {
    DAEMON.violations(&[(file.to_owned(), source.to_owned())])
}

#[test]
fn each_kind_of_violation_is_named_with_its_line() {
    let cases = [
        (
            "store/a.rs",
            "\nuse crate::sync::A;",
            "a.rs:2: `sync` is not below",
        ),
        (
            "store/a.rs",
            "use crate::{model, git::{A, B}};",
            "`git` is not below",
        ),
        (
            "store/a.rs",
            "fn f() { vec![crate::api::A]; }",
            "`api` is not below",
        ),
        ("store/a.rs", "use crate::*;", "through the crate's root"),
        ("store/a.rs", "use crate::run;", "through the crate's root"),
        ("novel.rs", "", "`novel` is in no row"),
        ("store/mod.rs", "use super::sync;", "`super` leaves"),
        ("store/a.rs", "use super::super::sync;", "`super` leaves"),
        (
            "lib.rs",
            "mod api; struct Daemon;",
            "only `mod` and `pub use`",
        ),
        ("model/a.rs", "use std::{fmt, fs};", "`std::fs` is impure"),
        (
            "model/a.rs",
            "fn f() { Time::now(); }",
            "`Time::now` is impure",
        ),
        (
            "model/a.rs",
            "fn f() { std::env::var(A); }",
            "`std::env` is impure",
        ),
        (
            "model/a.rs",
            "fn f() { fastrand::u8(..); }",
            "`fastrand` is impure",
        ),
        (
            "model/a.rs",
            "fn f() { path.exists(); }",
            "`.exists` is impure",
        ),
        (
            "model/a.rs",
            "use crate::os::files;",
            "`crate::os` is impure",
        ),
        ("sync/a.rs", "use rusqlite::Row;", "belongs in `store`"),
        (
            "sync/a.rs",
            "use crate::providers::{ask as a};",
            "belongs in `gate`",
        ),
        (
            "sync/a.rs",
            "use crate::providers; fn f() { providers::ask(); }",
            "in `gate`",
        ),
        (
            "text/a.rs",
            "#[cfg(test)] use a::b; use tokio::c;",
            "`tokio` is impure",
        ),
    ];
    for (file, source, expected) in cases {
        let violations = violations_of(file, source);
        let is_named = violations.iter().any(|line| line.contains(expected));
        assert!(is_named, "{source}: {violations:?}");
    }
}

#[test]
fn downward_imports_comments_and_tests_are_allowed() {
    let cases = [
        (
            "store/a.rs",
            "use crate::{model::A, store::B}; use super::C;",
        ),
        ("store/mod.rs", "pub(crate) mod inner { use super::A; }"),
        (
            "model/a.rs",
            "/// See [`crate::api`].\nconst A: &str = \"std::fs\";",
        ),
        ("model/a.rs", "#[cfg(test)] mod tests { use crate::store; }"),
        ("lib.rs", "//! Doc.\nmod api; pub use crate::{app::run};"),
    ];
    for (file, source) in cases {
        assert_eq!(violations_of(file, source), [""; 0], "{source}");
    }
}

#[test]
fn a_file_is_exempt_only_if_it_is_declared_for_tests() {
    for (declaration, expected) in [("#[cfg(test)] mod tests;", 0), ("mod tests;", 1)] {
        let sources = [
            ("text/a.rs".to_owned(), declaration.to_owned()),
            ("text/a/tests.rs".to_owned(), "use std::fs;".to_owned()),
        ];
        assert_eq!(DAEMON.violations(&sources).len(), expected, "{declaration}");
    }
}
