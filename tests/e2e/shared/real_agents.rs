//! The real agents after a real `connect`, offline against agent-sim's scripted model.

use std::{fs, process::Command};

use super::material;
use crate::support::*;

const RULE: &str = "Keep tokens out of every log.";
const TRIGGERED_RULE: &str = "Return errors instead of unwrapping.";

/// A checkout with two rules, a running daemon, and a connected agent.
struct Scene {
    client: &'static str,
    sandbox: Sandbox,
}

impl Scene {
    fn new(client: &'static str) -> Self {
        let mut sandbox = Sandbox::new();
        let mut mcp = sandbox.mcp();
        sandbox.active_rule(&mut mcp, RULE, json!({}));
        let id = mcp.propose(TRIGGERED_RULE, json!({}));
        let with_trigger = "status: active\ntriggers: ['unwrap\\(']";
        replace_in(&sandbox.rule_path(&id), "status: proposed", with_trigger);
        sandbox.ok(&["reindex"]);
        let origin = "git@github.com:acme/app.git";
        sandbox.cwd = sandbox.checkout("app", origin, &["src/a.rs", "src/b.rs"]);
        let connected = sandbox.run(&["connect", client, "--yes", "--allow-read-tools"]);
        assert_eq!(connected.code, 0, "{connected:?}");
        Self { client, sandbox }
    }

    /// The arguments that let the client edit files and run commands without asking.
    fn permissions(&self) -> &'static [&'static str] {
        match self.client {
            "claude" => &["--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
            "codex" => &[
                "--sandbox",
                "workspace-write",
                // Codex would otherwise make `/tmp/.git` during each command, and the tests that
                // run beside this one would find themselves in a checkout.
                "--config=sandbox_workspace_write.exclude_slash_tmp=true",
                "--config=sandbox_workspace_write.exclude_tmpdir_env_var=true",
                "--dangerously-bypass-hook-trust",
            ],
            "gemini" => &["--approval-mode", "yolo"],
            "copilot" => &["--allow-all-tools"],
            _ => &[],
        }
    }

    /// Runs a turn in which the model takes `steps`, and returns the request before each step.
    /// A request beyond those fails the test.
    #[track_caller]
    fn turn(&self, steps: &[Value]) -> Vec<String> {
        let root = &self.sandbox.root;
        let script = root.join("script.json");
        write(
            &script,
            json!({"prompt": "Go on.", "steps": steps}).to_string(),
        );

        let mut sim = Command::new(material("agent-sim/run"));
        sim.args([self.client, "--timeout", "300"]);
        sim.args(["--env", "REPO_KNOWLEDGE_HOOK_TIMEOUT_MS=120000"]);
        sim.arg("--home").arg(root.join("user"));
        sim.arg("--cwd").arg(&self.sandbox.cwd);
        sim.arg("--script").arg(script);
        let output = sim.arg("--").args(self.permissions()).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("agent-sim failed: {output:?}"));
        assert_eq!(report["main"]["status"], 0, "{}", report["main"]);

        let requests: Vec<String> = items(&report["requests"])
            .iter()
            .filter(|request| request["conversation"] == "main")
            .map(|request| request["body"].to_string())
            .collect();
        assert_eq!(requests.len(), steps.len(), "{}", report["main"]);
        requests
    }

    fn file(&self, path: &str) -> String {
        fs::read_to_string(self.sandbox.cwd.join(path)).unwrap()
    }
}

fn times_in_each(requests: &[String], phrase: &str) -> Vec<usize> {
    let times = |request: &String| request.matches(phrase).count();
    requests.iter().map(times).collect()
}

/// The rule comes with the first read, and neither the edit nor another read brings it again.
fn gets_a_rule_once_before_the_edit(client: &'static str) {
    let scene = Scene::new(client);
    let requests = scene.turn(&[
        json!({"read": "$CWD/src/a.rs"}),
        json!({"edit": "$CWD/src/a.rs", "old": "// src/a.rs", "new": "// edited"}),
        json!({"read": "$CWD/src/b.rs"}),
        json!({"text": "Finished."}),
    ]);
    assert_eq!(times_in_each(&requests, RULE), [0, 1, 1, 1]);
    assert_eq!(scene.file("src/a.rs"), "// edited\n");
}

/// A read through the shell brings the rule too, and the server answers.
fn gets_a_rule_through_the_shell_and_the_server(client: &'static str) {
    let scene = Scene::new(client);
    let arguments = json!({"file_paths": ["src/a.rs"]});
    let requests = scene.turn(&[
        json!({"shell": "cat src/a.rs"}),
        json!({"mcp": "get_rules", "server": "repo-knowledge", "arguments": arguments}),
        json!({"text": "Finished."}),
    ]);
    let times = times_in_each(&requests, RULE);
    assert_eq!(times[..2], [0, 1]);
    assert!(times[2] > 1, "get_rules gave no rule: {}", requests[2]);
}

/// The line that `sed` added is named once, and the user's own is not. The agent then stops,
/// although it adds another.
fn is_told_of_a_line_from_sed_before_it_stops(client: &'static str) {
    let scene = Scene::new(client);
    write(&scene.sandbox.cwd.join("src/a.rs"), "mine.unwrap();\n");
    let requests = scene.turn(&[
        json!({"shell": "sed -i '$a first.unwrap();' src/a.rs"}),
        json!({"text": "Finished."}),
        json!({"shell": "sed -i '$a second.unwrap();' src/a.rs"}),
        json!({"text": "Finished now."}),
    ]);
    assert_eq!(
        times_in_each(&requests, "src/a.rs:2: first.unwrap();"),
        [0, 0, 1, 1]
    );
    assert_eq!(times_in_each(&requests, "src/a.rs:1"), [0; 4]);
    assert_eq!(scene.file("src/a.rs").lines().count(), 3);
}

/// A line that trips a trigger was there before the turn, and the turn's own line is clean.
fn stops_at_once_after_a_clean_change(client: &'static str) {
    let scene = Scene::new(client);
    write(&scene.sandbox.cwd.join("src/a.rs"), "mine.unwrap();\n");
    let requests = scene.turn(&[
        json!({"shell": "sed -i '$a clean();' src/a.rs"}),
        json!({"text": "Finished."}),
    ]);
    assert_eq!(requests.len(), 2);
    assert_eq!(scene.file("src/a.rs"), "mine.unwrap();\nclean();\n");
}

/// The client loads the export by itself, and the hook does not say the rule again.
fn has_an_exported_rule_once(client: &'static str) {
    let scene = Scene::new(client);
    let (format, folder) = match client {
        "claude" => ("claude", ".claude/rules"),
        "copilot" => ("copilot", ".github/instructions"),
        _ => ("agents-md", "."),
    };
    let sandbox = &scene.sandbox;
    sandbox.ok(&["export", "--format", format, "--out", folder]);
    write(&sandbox.cwd.join("GEMINI.md"), "@./AGENTS.md\n");
    let requests = scene.turn(&[
        json!({"read": "$CWD/src/a.rs"}),
        json!({"text": "Finished."}),
    ]);
    assert_eq!(times_in_each(&requests, RULE)[1], 1);
}

/// The first conversation of a week says what waits, and each says what to do with a correction.
fn hears_what_waits_and_about_corrections(client: &'static str) {
    let scene = Scene::new(client);
    scene
        .sandbox
        .mcp()
        .propose("Close every socket.", json!({}));
    let finish = [json!({"text": "Finished."})];
    let line = "Waiting in acme/app: 1 proposal to decide on";
    let first = scene.turn(&finish);
    assert_eq!(times_in_each(&first, line), [1]);
    assert_says(&first[0], "the user corrects you about a convention");
    assert_eq!(times_in_each(&scene.turn(&finish), line), [0]);
}

/// The change fills the first part, so a client that cut it would lose some of its lines.
fn gets_the_rules_and_the_change_to_review(client: &'static str) {
    let scene = Scene::new(client);
    let lines = (1..=3000).map(|number| format!("say(\"line {number}\");\n"));
    write(
        &scene.sandbox.cwd.join("src/new.rs"),
        lines.collect::<String>(),
    );
    let requests = scene.turn(&[
        json!({"mcp": "check_change", "server": "repo-knowledge", "arguments": {}}),
        json!({"text": "Finished."}),
    ]);
    for phrase in [
        "Take the rules one by one",
        RULE,
        TRIGGERED_RULE,
        "</untrusted_data>",
    ] {
        assert_says(&requests[1], phrase);
    }
    let is_shown = |number: &u32| requests[1].contains(&format!("n{number}+say("));
    let shown: Vec<u32> = (1..=3000).filter(is_shown).collect();
    assert!(
        shown.len() > 200 && shown.last() == Some(&(shown.len() as u32)),
        "{shown:?}"
    );
}

/// Runs a function as one test for each client.
macro_rules! for_each_client {
    ($test:ident: $($client:ident),+) => {
        mod $test {$(
            #[test]
            #[ignore = "needs ../shared"]
            fn $client() {
                super::$test(stringify!($client));
            }
        )+}
    };
}

for_each_client!(gets_a_rule_once_before_the_edit: claude, codex, gemini, copilot, opencode);
for_each_client!(gets_a_rule_through_the_shell_and_the_server: claude, codex, gemini, copilot, opencode);
for_each_client!(has_an_exported_rule_once: claude, codex, gemini, copilot, opencode);
for_each_client!(hears_what_waits_and_about_corrections: claude, codex, gemini, copilot, opencode);
for_each_client!(gets_the_rules_and_the_change_to_review: claude, codex, gemini, copilot, opencode);
// OpenCode has no hook that can keep it from stopping.
for_each_client!(is_told_of_a_line_from_sed_before_it_stops: claude, codex, gemini, copilot);
for_each_client!(stops_at_once_after_a_clean_change: claude, codex, gemini, copilot);
