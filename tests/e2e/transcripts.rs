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
        let active = sandbox.learn("Return errors instead of unwrapping.");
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
        let args: Vec<&str> = command.split_whitespace().collect();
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

/// What a command prints after its last blank line.
fn ending(sandbox: &Sandbox, command: &str) -> String {
    let transcript = transcript(sandbox, &[command]);
    let (_, ending) = transcript.rsplit_once("\n\n").expect(&transcript);
    let line = format!("$ repo-knowledge {command}");
    format!("{}\n…\n{ending}", line.trim_end())
}

#[test]
fn what_comes_next() {
    let mut sandbox = Sandbox::bare();
    let mut transcript = ending(&sandbox, "");
    assert!(!sandbox.home.exists());
    transcript += &ending(&sandbox, "status");

    sandbox
        .configure(json!({"defaultRepo": null, "repos": [REPO], "hostAssistedDistillation": {}}));
    transcript += &ending(&sandbox, "status");
    sandbox.cwd = sandbox.checkout("app", "git@github.com:acme/app.git", &["src/a.rs"]);
    let comments = [("reviewer", "We never unwrap in library code.")];
    sandbox.github().thread(1, "src/a.rs", &comments);
    transcript += &ending(&sandbox, "sync");

    sandbox.configure(json!({}));
    let id = sandbox.learn("Return errors.");
    transcript += &ending(&sandbox, "");
    sandbox.confirm(&["approve", &id]);
    transcript += &ending(&sandbox, "status");
    sandbox.run(&["connect", "claude", "--yes"]);
    transcript += &ending(&sandbox, "sync");

    write(&sandbox.home.join("config.json"), "{");
    sandbox.ok(&["ctl", "stop"]);
    let broken = ending(&sandbox, "");
    assert!(broken.ends_with("repo-knowledge doctor\n"), "{broken}");
    assert_snapshot!(transcript);
}

#[test]
fn the_next_command_names_a_repository_that_is_not_the_present_one() {
    let mut sandbox = Scene::new().sandbox;
    sandbox.cwd = sandbox.checkout("other", "git@github.com:acme/other.git", &[]);
    for command in ["status", "sync acme/app"] {
        let ending = ending(&sandbox, command);
        assert!(ending.ends_with(" review acme/app\n"), "{ending}");
    }
    sandbox.configure(json!({"repos": ["acme/a", "acme/ab", "acme/ac"]}));
    sandbox.ok(&["ctl", "stop"]);
    let ending = ending(&sandbox, "status");
    assert_says(&ending, "Waiting in acme/app: 1 proposed rule.");
}

#[test]
fn doctor_shows_what_is_wrong_and_counts_the_rest() {
    let sandbox = Scene::new().sandbox;
    let total = items(&sandbox.ok(&["doctor"])["checks"]).len();
    assert_eq!(
        transcript(&sandbox, &["doctor"]),
        format!("$ repo-knowledge doctor\nAll {total} checks passed. --all lists them.\n")
    );
    let all = transcript(&sandbox, &["doctor --all"]);
    assert_eq!(all.matches("\nok   ").count(), total, "{all}");

    sandbox.ok(&["ctl", "stop"]);
    std::fs::remove_file(sandbox.root.join("bin/gh")).unwrap();
    let shown = transcript(&sandbox, &["doctor"]);
    let passed = &sandbox.run(&["doctor"]).json()["summary"]["pass"];
    assert_snapshot!(shown.replace(&format!("{passed} checks"), "N checks"));
}

#[test]
fn short_ids_and_retiring() {
    let scene = Scene::new();
    let (active, proposed) = (&scene.active[21..], &scene.proposed[21..].to_lowercase());
    let start = &scene.active[..7];
    let transcript = scene.run(&[
        &format!("retire {proposed}"),
        &format!("reject {active}"),
        &format!("show {start}"),
        "show ZZZZZZZZ",
        "show kn_0",
        &format!("retire {active} < retire {active}"),
        "rules src/a.rs",
    ]);
    let transcript = transcript
        .replace(active, "END-OF-ACTIVE")
        .replace(proposed, "end-of-proposed")
        .replace(start, "START");
    assert_snapshot!(transcript);
}

#[test]
fn scopes() {
    let mut scene = Scene::new();
    let origin = "git@github.com:acme/app.git";
    let checkout = scene.sandbox.checkout("app", origin, &["src/db/a.rs"]);
    write(&checkout.join("Uncommitted/b.rs"), "");
    scene.sandbox.cwd = checkout.join("src");
    let add = "add --active --rule Short. --detail Why. --category style --severity must";
    let transcript = scene.run(&[
        "edit PROPOSED --scope src/*.{rs,md",
        &format!("{add} --scope /src"),
        &format!("{add} --scope db --scope scr/ < no"),
        "edit PROPOSED --scope src/db --scope Uncommitted < edit PROPOSED",
    ]);
    assert_snapshot!(transcript);
    scene.sandbox.confirm(&["approve", &scene.proposed]);
    let served = scene.sandbox.mcp().rules_for("src/db/deep/new.md");
    assert_eq!(served, ["Name tests after behaviour."]);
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
