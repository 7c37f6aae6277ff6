//! Ranking, suggestions and the number of model calls, on real reviews.

use std::{fs, path::Path, process::Command};

use super::{Sim, material};
use crate::support::{model, *};

#[test]
#[ignore = "needs Python and ../shared"]
fn the_rule_that_a_reviewer_invoked_is_among_the_first_five() {
    let sandbox = Sandbox::bare();
    let python = |script: &str, arguments: &[&str]| {
        let mut command = Command::new("python3");
        command
            .arg("-B")
            .arg(material(script))
            .args(arguments)
            .env("REPO_KNOWLEDGE_HOME", &sandbox.home);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    };
    let set = material("eval/retrieval");
    python(
        "tools/make_home.py",
        &[
            set.join("rules.jsonl").to_str().unwrap(),
            sandbox.home.to_str().unwrap(),
        ],
    );
    sandbox.ok(&["ctl", "pause"]);
    for (form, target) in [("diff", 0.807), ("task", 0.721), ("path", 0.625)] {
        let score: Value = serde_json::from_slice(&python(
            "tools/score_retrieval.py",
            &[set.to_str().unwrap(), "--form", form, "--", SHIM],
        ))
        .unwrap();
        println!("{score}");
        assert!(
            score["errors"] == 0 && score["recall@5"].as_f64() >= Some(target),
            "{score}"
        );
    }
}

#[test]
#[ignore = "needs Python and ../shared"]
fn the_agent_has_the_rule_that_a_reviewer_went_on_to_repeat() {
    for name in ["neovim", "bitcoin"] {
        let output = Command::new("python3")
            .arg("-B")
            .arg(material("tools/score_delivery.py"))
            .arg(material(&format!("eval/histories/{name}.json")))
            .env("RK_CLI", format!("'{CLI}'"))
            .env(
                "RK_SHIM",
                format!("env REPO_KNOWLEDGE_HOOK_TIMEOUT_MS=120000 '{SHIM}'"),
            )
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let score: Value = serde_json::from_slice(&output.stdout).unwrap();
        println!("{score}");
        assert_eq!(score["errors"], 0, "{score}");
        assert!(score["recall@5"].as_f64() >= Some(0.48), "{score}");
        assert!(score["hook"].as_f64() >= Some(0.90), "{score}");
        assert!(
            score["hook_characters"].as_u64().unwrap() <= 5000,
            "{score}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn most_of_the_first_twenty_suggestions_are_conventions() {
    let (sandbox, labelled) = (
        Sandbox::new(),
        fs::read_to_string(material("eval/extraction/dev.jsonl")).unwrap(),
    );
    let comments: Vec<Value> = labelled
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for (comment, number) in comments.iter().zip(1..) {
        let author = if comment["automated"] == true {
            "linter[bot]"
        } else {
            "reviewer"
        };
        sandbox
            .github()
            .thread(number, "src/file", &[(author, text(&comment["body"]))]);
    }
    sandbox.ok(&["sync"]);
    let suggestions = sandbox.ok(&["ctl", "suggestions"])["suggestions"].take();
    let is_convention = |suggestion: &&Value| {
        comments[suggestion["evidence"][0]["pr_number"].as_u64().unwrap() as usize - 1]["reusable"]
            == true
    };
    let right = items(&suggestions).iter().filter(is_convention).count();
    println!("{right} of the first 20 suggestions are conventions");
    assert!(
        right >= 13,
        "{:#?}",
        items(&suggestions)
            .iter()
            .map(|each| (is_convention(&each), text(&each["text"])))
            .collect::<Vec<_>>()
    );
}

/// Runs `history.py` on a history and returns what it prints.
fn history_tool(action: &str, history: &Path, configure: impl FnOnce(&mut Command)) -> Value {
    let mut command = Command::new("python3");
    command
        .arg("-B")
        .arg(material("tools/history.py"))
        .arg(action)
        .arg(history);
    configure(&mut command);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[ignore = "needs gh, Node, Python and ../shared"]
fn suggestions_from_half_a_history_cover_what_is_asked_again_later() {
    for (name, of_twenty, of_fifty) in [("neovim", 0.176, 0.31), ("bitcoin", 0.146, 0.231)] {
        let history = material(&format!("eval/histories/{name}.json"));
        let scratch = tempfile::tempdir().unwrap();
        let split = history_tool("split", &history, |command| {
            command.arg(scratch.path());
        });
        let sim = Sim::start(&[
            "--data",
            scratch.path().join("early.json").to_str().unwrap(),
        ]);
        let sandbox = sim.sandbox(text(&split["repo"]));
        sandbox.ok(&["sync", "--since", "2000-01-01"]);

        let listed = scratch.path().join("suggestions.json");
        let suggestions = sandbox.ok(&["ctl", "suggestions", "--limit", "50"]);
        fs::write(&listed, suggestions.to_string()).unwrap();
        let score = history_tool("score", &history, |command| {
            command.stdin(fs::File::open(&listed).unwrap());
        });
        println!("{score}");
        assert!(score["covers@20"].as_f64() >= Some(of_twenty), "{score}");
        assert!(score["covers@50"].as_f64() >= Some(of_fifty), "{score}");
    }
}

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn five_threads_cost_at_most_one_call() {
    let sim = Sim::start(&["--data", "tokio"]);
    let sandbox = sim.sandbox("tokio-rs/tokio");
    sandbox.configure(json!({"defaultRepo": "tokio-rs/tokio", "llm": model::cloud("anthropic")}));
    model::claude(&sandbox, |_, _| None);
    sandbox.ok(&["sync"]);
    let done = sandbox.ok(&["distill"]);
    println!("{done}");
    assert!(
        done["distilled"].as_u64() >= Some(130.max(5 * done["model_calls"].as_u64().unwrap())),
        "{done}"
    );
}
