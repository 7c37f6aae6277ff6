//! What the main commands print for a person at a terminal.

use insta::assert_snapshot;

use crate::support::*;

/// A repository with an active rule that came from a review, and a proposed rule.
struct Scene {
    sandbox: Sandbox,
    active: String,
    proposed: String,
}

impl Scene {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let comments = [("reviewer", "We never unwrap.\r\nReturn the error.")];
        sandbox.github().thread(1, "src/a.rs", &comments);
        sandbox.ok(&["sync"]);
        let mut mcp = sandbox.mcp();
        let active = mcp.distil_new("Return errors instead of unwrapping.");
        sandbox.confirm(&["approve", &active]);
        let proposed = mcp.propose(
            "Name tests after behaviour.",
            json!({"scope": ["tests/**"]}),
        );
        Self {
            sandbox,
            active,
            proposed,
        }
    }

    /// Runs the commands in turn. `ACTIVE` and `PROPOSED` stand for the rules' ids, both in the
    /// commands and in the transcript.
    fn run(&self, commands: &[&str]) -> String {
        let commands: Vec<String> = commands
            .iter()
            .map(|line| {
                line.replace("ACTIVE", &self.active)
                    .replace("PROPOSED", &self.proposed)
            })
            .collect();
        transcript(&self.sandbox, &commands)
            .replace(&self.active, "ACTIVE")
            .replace(&self.proposed, "PROPOSED")
    }
}

/// Each command with what it left on the screen. A command's `< text` is typed to confirm it.
fn transcript(sandbox: &Sandbox, commands: &[impl AsRef<str>]) -> String {
    let mut transcript = String::new();
    for line in commands {
        let line = line.as_ref();
        let (command, typed) = line.split_once(" < ").unwrap_or((line, ""));
        let args: Vec<&str> = command.split(' ').collect();
        let mut pty = Pty::spawn(&sandbox.command(CLI, &args), 60, 400);
        if !typed.is_empty() {
            pty.wait_for("to confirm");
            pty.send(&format!("{typed}\r"));
        }
        let code = pty.finish();
        transcript += &format!("$ repo-knowledge {command}\n");
        for line in pty.screen().trim_end().lines() {
            transcript += line.trim_end();
            transcript += "\n";
        }
        if code != 0 {
            transcript += &format!("[exit {code}]\n");
        }
    }
    transcript.replace(sandbox.root.to_str().unwrap(), "$ROOT")
}

/// Replaces the text between `before` and the end of its line, which differs from run to run.
fn redact(transcript: &str, before: &str) -> String {
    let mut redacted = String::new();
    for line in transcript.lines() {
        redacted += &match line.split_once(before) {
            Some((start, _)) => format!("{start}{before}…\n"),
            None => format!("{line}\n"),
        };
    }
    redacted
}

#[test]
fn finding_rules() {
    let transcript = Scene::new().run(&[
        "list",
        "list --status stale",
        "search unwrap",
        "rules src/a.rs",
        "rules src/a.rs --explain",
        "rules docs/a.md",
    ]);
    assert_snapshot!(transcript);
}

#[test]
fn looking_at_a_repository() {
    let scene = Scene::new();
    let mut transcript = scene.run(&["show ACTIVE", "stats", "status"]);
    for before_varying in [", updated ", "Running    version ", "Synced     "] {
        transcript = redact(&transcript, before_varying);
    }
    for time in column(&scene.sandbox.ok(&["show", &scene.active])["history"], "at") {
        let (day, _) = time.split_once('T').unwrap();
        transcript = transcript.replace(day, "DAY");
    }
    assert_snapshot!(transcript);
}

#[test]
fn deciding() {
    let transcript = Scene::new().run(&[
        "approve PROPOSED < yes",
        "edit PROPOSED --severity must --scope e2e/** < edit PROPOSED",
        "reject PROPOSED < reject PROPOSED",
        "approve PROPOSED",
    ]);
    assert_snapshot!(transcript);
}

#[test]
fn syncing_and_upkeep() {
    let sandbox = Sandbox::new();
    sandbox
        .github()
        .thread(1, "src/a.rs", &[("reviewer", "We never unwrap.")]);
    let commands = [
        "sync",
        "ingest 1",
        "rules src/a.rs",
        "distill",
        "redistill --failed",
        "reindex",
        "reconcile --write-derived-metadata",
        "export --format agents-md --out .",
        "service status",
    ];
    assert_snapshot!(transcript(&sandbox, &commands));
}

#[test]
fn mistakes() {
    let commands = [
        "lisst",
        "list --statu active",
        "list --status open",
        "ingest",
        "ingest seven",
        "ctl",
        "connect",
    ];
    assert_snapshot!(transcript(&Sandbox::bare(), &commands));
}
