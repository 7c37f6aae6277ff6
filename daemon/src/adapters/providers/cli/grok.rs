//! Grok Build, in its headless mode. This follows its manual and source; no test runs the program.

use std::{collections::BTreeMap, env, path::PathBuf};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use tokio::process::Command;

use super::{CALL_LIMITS, Cli, Scratch, model_option, says_any};
use crate::adapters::{
    os::process::{self, Limits, Output},
    providers::{Answer, EscapedPrompt, Failure},
};

/// Grok takes an empty list of tools for no limit at all, so it gets one that touches nothing.
const ONLY_TOOL: &str = "todo_write";
/// Subagents, and the two tools for MCP servers, which outlast any list of allowed tools.
const REMOVED_TOOLS: &str = "Agent,search_tool,use_tool";
/// These hold even if a version does not know [`ONLY_TOOL`] and so keeps all of its tools.
const DENIED_ACTIONS: [&str; 7] = [
    "Bash", "Edit", "Grep", "MCPTool", "Read", "WebFetch", "Write",
];

/// What `grok --output-format json` prints.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    r#type: Option<String>,
    /// The client's complaint, if the type is `error`.
    #[serde(default)]
    message: String,
    structured_output: Option<Box<RawValue>>,
    structured_output_error: Option<IgnoredAny>,
    text: Option<String>,
    stop_reason: Option<String>,
    #[serde(default)]
    model_usage: BTreeMap<String, IgnoredAny>,
}

pub async fn has_subscription(scratch: &Scratch) -> Result<bool, Failure> {
    let mut command = command(scratch);
    command.arg("models");
    let output = Cli::Grok.run(command, "", Limits::QUICK).await?;
    let status = output.text() + &output.stderr;
    let subscriptions = ["logged in with grok.com", "logged in with x.ai"];
    Ok(output.succeeded() && says_any(&status, &subscriptions))
}

pub async fn ask(
    scratch: &Scratch,
    model: Option<&str>,
    prompt: &EscapedPrompt,
) -> Result<Answer, Failure> {
    let mut command = command(scratch);
    command
        .args(["--oauth", "--prompt-file"])
        .arg(scratch.write("prompt.txt", &prompt.input)?)
        .args(["--output-format", "json"])
        .args(["--json-schema", &prompt.schema])
        .args(model_option(model))
        .args(["--system-prompt-override", &prompt.system])
        .args(["--tools", ONLY_TOOL])
        .args(["--disallowed-tools", REMOVED_TOOLS])
        .args(["--max-turns", "1"])
        .args(["--permission-mode", "dontAsk"])
        .args(["--no-plan", "--no-subagents", "--no-memory"])
        .args(["--disable-web-search", "--verbatim", "--cwd"])
        .arg(scratch.working_directory());
    for action in DENIED_ACTIONS {
        command.args(["--deny", action]);
    }
    isolate(&mut command, scratch);
    let output = Cli::Grok.run(command, "", CALL_LIMITS).await?;
    read_output(&output, &prompt.input)
}

fn command(scratch: &Scratch) -> Command {
    let mut command = Cli::Grok.command(scratch, &["GROK_HOME", "GROK_AUTH_PATH"]);
    command.env("GROK_DISABLE_API_KEY_AUTH", "1");
    command
}

/// Gives Grok a home without the user's rules, hooks and servers. Only the login is the user's.
fn isolate(command: &mut Command, scratch: &Scratch) {
    command
        .env("GROK_AUTH_PATH", login_file())
        .env("GROK_HOME", scratch.files())
        .env("GROK_DISABLE_AUTOUPDATER", "1")
        .env("GROK_MANAGED_MCPS_ENABLED", "0");
    for agent in ["CLAUDE", "CODEX", "CURSOR"] {
        for part in ["AGENTS", "HOOKS", "MCPS", "RULES", "SKILLS"] {
            command.env(format!("GROK_{agent}_{part}_ENABLED"), "0");
        }
    }
}

fn login_file() -> PathBuf {
    if let Some((_, file)) = process::variables(["GROK_AUTH_PATH"]).pop() {
        return file.into();
    }
    let home = match process::variables(["GROK_HOME"]).pop() {
        Some((_, home)) => home.into(),
        None => env::home_dir().unwrap_or_default().join(".grok"),
    };
    home.join("auth.json")
}

fn read_output(output: &Output, input: &str) -> Result<Answer, Failure> {
    let Ok(report) = serde_json::from_slice::<Report>(&output.stdout) else {
        if output.succeeded() {
            return Err(Failure::invalid_answer("grok did not print JSON"));
        }
        return Err(Cli::Grok.read_stderr(output, input));
    };
    if report.r#type.as_deref() == Some("error") {
        return Err(read_complaint(&report.message, output));
    }
    match report.stop_reason.as_deref() {
        Some("max_tokens") => return Err(Failure::answer_too_long()),
        Some("max_turn_requests" | "refusal" | "cancelled") => return Err(Cli::Grok.off_schema()),
        _ => {}
    }
    if report.structured_output_error.is_some() {
        return Err(Cli::Grok.off_schema());
    }
    if !output.succeeded() {
        return Err(Cli::Grok.read_stderr(output, input));
    }
    let json = match report.structured_output {
        Some(json) => json.get().to_owned(),
        None => report.text.unwrap_or_default(),
    };
    let model = report.model_usage.into_keys().next();
    Ok(Answer { json, model })
}

fn read_complaint(complaint: &str, output: &Output) -> Failure {
    if says_any(complaint, &["rate limit", "usage limit"]) {
        Failure::usage_limit(Cli::Grok, None)
    } else if says_any(complaint, &["couldn't set model"]) {
        Cli::Grok.unknown_model()
    } else {
        Cli::Grok.read_complaint(complaint, output)
    }
}

#[cfg(test)]
mod tests {
    use proto::Code::*;
    use serde_json::json;

    use super::*;
    use crate::adapters::providers::cli::tests::output;

    #[test]
    fn a_failure_is_read_for_what_it_is() {
        let error = |message| json!({"type": "error", "message": message});
        for (report, expected) in [
            (error("Not signed in."), AuthenticationMissing),
            (
                error("You’ve hit the rate limit for your plan."),
                ProviderUsageLimit,
            ),
            (error("Couldn't set model 'x'"), InvalidConfiguration),
            (error("Couldn't start session"), ProviderRequestFailed),
            (
                json!({"stopReason": "max_tokens"}),
                ProviderResponseTruncated,
            ),
            (
                json!({"stopReason": "max_turn_requests"}),
                ProviderResponseInvalid,
            ),
            (
                json!({"structuredOutputError": "no match"}),
                ProviderResponseInvalid,
            ),
            (
                json!({"text": "Mind the rate limit."}),
                ProviderRequestFailed,
            ),
        ] {
            let failure = read_output(&output(1, &report.to_string()), "").unwrap_err();
            assert_eq!(failure.error().code, expected, "{report}");
        }
    }
}
