//! Claude Code, as `claude --print`.

use std::collections::BTreeMap;

use proto::Time;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::process::Command;

use super::{CALL_LIMITS, Cli, Scratch, model_option, reset_time, says_any};
use crate::adapters::{
    os::process::{Limits, Output},
    providers::{Answer, EscapedPrompt, Failure},
};

/// These are variables, which a version that lacks one ignores.
const SWITCHES: [(&str, &str); 3] = [
    ("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1"),
    // This also stops mentions of agents, and keywords such as "ultrathink".
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    // By default a 401 or a 429 is retried for minutes.
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
];

/// What `claude auth status` prints for a login that has a subscription.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Login {
    logged_in: bool,
    auth_method: String,
    api_provider: String,
    subscription_type: String,
}

/// What `claude --print` prints at its end.
#[derive(Deserialize)]
struct Report {
    structured_output: Option<Box<RawValue>>,
    /// The model's text or, after an error, the client's complaint.
    result: Option<String>,
    #[serde(default)]
    is_error: bool,
    subtype: Option<String>,
    api_error_status: Option<u16>,
    stop_reason: Option<String>,
    terminal_reason: Option<String>,
    #[serde(default, rename = "modelUsage")]
    model_usage: BTreeMap<String, ModelUsage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModelUsage {
    canonical_model: Option<String>,
}

pub async fn has_subscription(scratch: &Scratch) -> Result<bool, Failure> {
    let mut command = command(scratch);
    command.args(["auth", "status", "--json"]);
    let output = Cli::Claude.run(command, "", Limits::QUICK).await?;
    Ok(output.succeeded() && shows_subscription(&output.stdout))
}

pub async fn ask(
    scratch: &Scratch,
    model: Option<&str>,
    prompt: &EscapedPrompt,
) -> Result<Answer, Failure> {
    let mut command = command(scratch);
    command
        .arg("--print")
        .args(["--output-format", "json"])
        .args(["--json-schema", &prompt.schema])
        .args(model_option(model))
        .args(["--system-prompt", &prompt.system])
        .args(["--tools", ""])
        .args(["--max-turns", "1"])
        .args(["--permission-mode", "dontAsk"])
        .arg("--no-session-persistence")
        .arg("--safe-mode")
        .arg("--disable-slash-commands")
        .arg("--strict-mcp-config")
        .envs(SWITCHES);
    let output = Cli::Claude.run(command, &prompt.input, CALL_LIMITS).await?;
    read_output(&output, &prompt.input, &Time::now())
}

fn command(scratch: &Scratch) -> Command {
    Cli::Claude.command(scratch, &["CLAUDE_CONFIG_DIR"])
}

fn shows_subscription(status: &[u8]) -> bool {
    let Ok(login) = serde_json::from_slice::<Login>(status) else {
        return false;
    };
    login.logged_in
        && login.auth_method == "claude.ai"
        && login.api_provider == "firstParty"
        && !matches!(login.subscription_type.as_str(), "" | "free")
}

fn read_output(output: &Output, input: &str, now: &Time) -> Result<Answer, Failure> {
    let Some(report) = parse_report(&output.stdout) else {
        if output.succeeded() {
            return Err(Failure::invalid_answer("claude did not print JSON"));
        }
        return Err(Cli::Claude.read_stderr(output, input));
    };
    if report.stop_reason.as_deref() == Some("max_tokens") {
        return Err(Failure::answer_too_long());
    }
    let subtype = report.subtype.as_deref().unwrap_or("success");
    if report.is_error || subtype != "success" || !output.succeeded() {
        return Err(read_failure(&report, output, now));
    }
    let json = match report.structured_output {
        Some(json) => json.get().to_owned(),
        None => report.result.unwrap_or_default(),
    };
    let mut models = report.model_usage.into_values();
    let model = models.find_map(|usage| usage.canonical_model);
    Ok(Answer { json, model })
}

/// With `verbose` in the user's settings, the report is the last of a list of messages.
fn parse_report(stdout: &[u8]) -> Option<Report> {
    match serde_json::from_slice::<Vec<&RawValue>>(stdout) {
        Ok(messages) => serde_json::from_str(messages.last()?.get()).ok(),
        Err(_) => serde_json::from_slice(stdout).ok(),
    }
}

fn read_failure(report: &Report, output: &Output, now: &Time) -> Failure {
    // The answer is a tool call, so prose or a refused call uses up the only turn.
    if let Some("error_max_turns" | "error_max_structured_output_retries") =
        report.subtype.as_deref()
    {
        return Cli::Claude.off_schema();
    }
    if report.terminal_reason.as_deref() == Some("prompt_too_long") {
        return Failure::question_too_long();
    }
    let complaint = match &report.result {
        Some(result) if report.is_error => result,
        _ => "",
    };
    // The wording of a limit changes from plan to plan, so the status decides where there is one.
    match report.api_error_status {
        Some(401) => Cli::Claude.logged_out(),
        Some(404) => Cli::Claude.unknown_model(),
        Some(413) => Failure::question_too_long(),
        Some(429) => Failure::usage_limit(Cli::Claude, reset_time::read(complaint, now)),
        Some(403) if says_any(complaint, &["/login", "authenticat"]) => Cli::Claude.logged_out(),
        Some(status) => Failure::transient(format!("claude's server answered {status}")),
        None if says_any(complaint, &["output token maximum"]) => Failure::answer_too_long(),
        None if says_any(complaint, &["run /login"]) => Cli::Claude.logged_out(),
        None => Cli::Claude.read_complaint(complaint, output),
    }
}

#[cfg(test)]
mod tests {
    use proto::Code::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::adapters::providers::cli::tests::output;

    fn read(exit_code: i32, report: &Value) -> Result<Answer, Failure> {
        let now = "2026-12-25T17:00:00Z".parse().unwrap();
        read_output(&output(exit_code, &report.to_string()), "", &now)
    }

    fn api_error(status: Option<u16>, result: &str) -> Value {
        json!({
            "is_error": true,
            "subtype": "success",
            "api_error_status": status,
            "result": result,
        })
    }

    #[test]
    fn a_failure_is_read_for_what_it_is() {
        for (report, expected) in [
            (
                api_error(None, "Not logged in · Please run /login"),
                AuthenticationMissing,
            ),
            (
                api_error(Some(401), "Invalid API key"),
                AuthenticationMissing,
            ),
            (
                api_error(Some(429), "You're out of extra usage"),
                ProviderUsageLimit,
            ),
            (
                api_error(Some(404), "There's an issue with the model"),
                InvalidConfiguration,
            ),
            (api_error(Some(529), "Overloaded"), ProviderRequestFailed),
            (
                api_error(Some(400), "Bad text: not logged in"),
                ProviderRequestFailed,
            ),
            (api_error(None, "Connection error"), ProviderRequestFailed),
            (
                json!({"is_error": true, "subtype": "error_max_turns", "result": "Not logged in"}),
                ProviderResponseInvalid,
            ),
            (
                json!({"is_error": true, "terminal_reason": "prompt_too_long"}),
                ProviderResponseTruncated,
            ),
            (
                json!({"stop_reason": "max_tokens"}),
                ProviderResponseTruncated,
            ),
            (
                json!({"result": "Return 401 Unauthorized."}),
                ProviderRequestFailed,
            ),
        ] {
            let failure = read(1, &report).unwrap_err();
            assert_eq!(failure.error().code, expected, "{report}");
        }
    }

    #[test]
    fn a_usage_limit_says_until_when() {
        let report = api_error(Some(429), "You've hit your limit · resets 10pm (UTC)");
        let Err(Failure::UsageLimit { until, .. }) = read(1, &report) else {
            panic!("not a usage limit");
        };
        assert_eq!(until.unwrap().as_str(), "2026-12-25T22:01:00.000Z");
    }

    #[test]
    fn the_answer_is_found_with_and_without_the_verbose_setting() {
        let report = json!({
            "structured_output": {"a": 1},
            "modelUsage": {"alias": {"canonicalModel": "a-model"}},
        });
        let expected = Answer {
            json: r#"{"a":1}"#.to_owned(),
            model: Some("a-model".to_owned()),
        };
        assert_eq!(read(0, &report).unwrap(), expected);
        assert_eq!(
            read(0, &json!([{"subtype": "init"}, report])).unwrap(),
            expected
        );
    }

    #[test]
    fn only_a_paid_subscription_counts_as_a_login() {
        for (method, provider, plan, expected) in [
            ("claude.ai", "firstParty", Some("max"), true),
            ("claude.ai", "firstParty", Some("free"), false),
            ("claude.ai", "firstParty", None, false),
            ("claude.ai", "bedrock", Some("max"), false),
            ("api_key", "firstParty", Some("max"), false),
        ] {
            let status = json!({
                "loggedIn": true,
                "authMethod": method,
                "apiProvider": provider,
                "subscriptionType": plan,
            });
            let shown = shows_subscription(status.to_string().as_bytes());
            assert_eq!(shown, expected, "{status}");
        }
    }
}
