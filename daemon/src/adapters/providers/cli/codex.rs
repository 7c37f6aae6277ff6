//! Codex, as `codex exec`.

use std::fs;

use proto::Time;
use serde::Deserialize;
use tokio::process::Command;

use super::{CALL_LIMITS, Cli, Scratch, model_option, reset_time, says_any};
use crate::adapters::{
    os::process::{Limits, Output},
    providers::{Answer, EscapedPrompt, Failure},
};

const UNWANTED_FEATURES: [&str; 23] = [
    "apps",
    "browser_use",
    "browser_use_external",
    "browser_use_full_cdp_access",
    "code_mode_host",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "skill_mcp_dependency_install",
    "skill_search",
    "sleep_tool",
    "tool_suggest",
    // With this on, a call without a network would last until our deadline.
    "unbounded_connection_retries",
    "unified_exec",
    "view_image",
    "workspace_dependencies",
];

const SETTINGS: [&str; 7] = [
    r#"approval_policy="never""#,
    r#"shell_environment_policy.inherit="none""#,
    r#"web_search="disabled""#,
    // Disabling `multi_agent` no longer removes the subagent tools.
    "agents.enabled=false",
    "skills.include_instructions=false",
    "skills.bundled.enabled=false",
    "project_doc_max_bytes=0",
];

/// The lines of `codex exec --json` that report a failure. In this format it echoes no input.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Complaint },
    #[serde(rename = "error")]
    Error(Complaint),
}

#[derive(Deserialize)]
struct Complaint {
    message: String,
}

pub async fn has_subscription(scratch: &Scratch) -> Result<bool, Failure> {
    let mut command = command(scratch);
    command.args(["login", "status"]);
    let output = Cli::Codex.run(command, "", Limits::QUICK).await?;
    let status = output.text() + &output.stderr;
    Ok(output.succeeded() && says_any(&status, &["logged in using chatgpt"]))
}

/// The unwanted features that this version has. It refuses to start if told to disable any other.
pub async fn features_to_disable(scratch: &Scratch) -> Vec<&'static str> {
    let mut command = command(scratch);
    command.args(["features", "list"]);
    match Cli::Codex.run(command, "", Limits::QUICK).await {
        Ok(output) if output.succeeded() => unwanted_features_in(&output.text()),
        _ => UNWANTED_FEATURES.to_vec(),
    }
}

pub async fn ask(
    scratch: &Scratch,
    features_to_disable: &[&str],
    model: Option<&str>,
    prompt: &EscapedPrompt,
) -> Result<Answer, Failure> {
    let instructions = scratch.write("instructions.md", &prompt.system)?;
    let schema = scratch.write("output-schema.json", &prompt.schema)?;
    let answer = scratch.files().join("last-message.json");

    let mut command = command(scratch);
    command.args(["exec", "--json", "--ephemeral", "--skip-git-repo-check"]);
    command.args(["--ignore-user-config", "--ignore-rules"]);
    for feature in features_to_disable {
        command.args(["--disable", feature]);
    }
    for setting in SETTINGS {
        command.args(["--config", setting]);
    }
    // Our instructions take the place of Codex's own long prompt about coding.
    let instructions = format!("model_instructions_file={}", instructions.display());
    command.args(["--config", &instructions]);
    command.args(["--sandbox", "read-only"]);
    command.args(model_option(model));
    command.arg("--cd").arg(scratch.working_directory());
    command.arg("--output-schema").arg(schema);
    command.arg("--output-last-message").arg(&answer);
    command.arg("-");

    let output = Cli::Codex.run(command, &prompt.input, CALL_LIMITS).await?;
    if !output.succeeded() {
        return Err(read_failure(&output, &prompt.input, &Time::now()));
    }
    match fs::read_to_string(answer) {
        Ok(json) => Ok(Answer { json, model: None }),
        Err(_) => Err(Cli::Codex.off_schema()),
    }
}

fn command(scratch: &Scratch) -> Command {
    Cli::Codex.command(scratch, &["CODEX_HOME"])
}

/// A listing that cannot be read leaves nothing out, so that no feature stays on by mistake.
fn unwanted_features_in(listing: &str) -> Vec<&'static str> {
    let listed: Vec<&str> = listing.split_whitespace().collect();
    let mut features = UNWANTED_FEATURES.to_vec();
    if listed.contains(&"shell_tool") {
        features.retain(|feature| listed.contains(feature));
    }
    features
}

fn read_failure(output: &Output, input: &str, now: &Time) -> Failure {
    let stdout = output.text();
    let mut latest_first = stdout.lines().rev();
    let Some(event) = latest_first.find_map(|line| serde_json::from_str(line).ok()) else {
        return Cli::Codex.read_stderr(output, input);
    };
    let (Event::TurnFailed { error } | Event::Error(error)) = event;
    let says = |phrases| says_any(&error.message, phrases);

    let is_about_the_model = says(&["model"]);
    if says(&[
        "usage limit",
        "status: 429",
        "out of credits",
        "quota exceeded",
    ]) {
        Failure::usage_limit(Cli::Codex, reset_time::read(&error.message, now))
    } else if says(&["context window"]) {
        Failure::question_too_long()
    } else if says(&["max_output_tokens"]) {
        Failure::answer_too_long()
    } else if says(&["status 404"])
        || (is_about_the_model && says(&["does not exist", "model is not supported", "not found"]))
    {
        Cli::Codex.unknown_model()
    } else {
        Cli::Codex.read_complaint(&error.message, output)
    }
}

#[cfg(test)]
mod tests {
    use proto::Code::*;
    use serde_json::json;

    use super::*;
    use crate::adapters::providers::cli::tests::output;

    fn read(message: &str) -> Failure {
        let events = [
            json!({"type": "error", "message": "Reconnecting... 1/5 (401 Unauthorized)"}),
            json!({"type": "item.completed", "item": {"text": "You hit your usage limit."}}),
            json!({"type": "turn.failed", "error": {"message": message}}),
        ];
        let stdout = events.map(|event| event.to_string()).join("\n");
        let now = "2026-12-25T17:00:00Z".parse().unwrap();
        read_failure(&output(1, &stdout), "", &now)
    }

    #[test]
    fn a_failure_is_read_for_what_it_is() {
        for (message, expected) in [
            (
                "unexpected status 401 Unauthorized: {}",
                AuthenticationMissing,
            ),
            ("Please log out and sign in again.", AuthenticationMissing),
            ("You’ve hit your usage limit.", ProviderUsageLimit),
            (
                "exceeded retry limit, last status: 429 Too Many Requests",
                ProviderUsageLimit,
            ),
            ("The model `x` does not exist", InvalidConfiguration),
            (
                "The 'x' model is not supported when using Codex",
                InvalidConfiguration,
            ),
            (
                "Codex ran out of room in the model's context window.",
                ProviderResponseTruncated,
            ),
            (
                "stream disconnected before completion",
                ProviderRequestFailed,
            ),
        ] {
            assert_eq!(read(message).error().code, expected, "{message}");
        }
    }

    #[test]
    fn a_usage_limit_says_until_when() {
        let failure = read("You’ve hit your usage limit. Upgrade or try again at 8:20 PM.");
        let Failure::UsageLimit { until, .. } = failure else {
            panic!("not a usage limit");
        };
        assert_eq!(until.unwrap().as_str(), "2026-12-25T20:21:00.000Z");
    }

    #[test]
    fn only_features_that_this_version_has_are_disabled() {
        let listing = "apps  stable  true\nfast_mode  stable  true\nshell_tool  stable  true\n";
        assert_eq!(unwanted_features_in(listing), ["apps", "shell_tool"]);
    }

    #[test]
    fn a_listing_that_cannot_be_read_leaves_no_feature_on() {
        assert_eq!(unwanted_features_in(r#"{"apps":true}"#), UNWANTED_FEATURES);
    }
}
