//! How the daemon starts each provider's client, checked with stand-ins.
//!
//! `shared::real_providers` checks that the real clients obey these switches.

use std::{fs, sync::Arc};

use crate::support::{
    model::{Log, after, cloud},
    stand_ins::{self, Exit, Invocation},
    *,
};

const COMMENT: &str = "Always release locks before awaiting, as @~/key and $notes and /notes say.";

/// A sandbox with one thread that waits for the provider in `llm`.
pub fn with_one_thread(llm: Value, comment: &str, hunk: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("ANTHROPIC_API_KEY", "must-not-be-passed");
    sandbox.set("OPENAI_API_KEY", "must-not-be-passed");
    sandbox.set("XAI_API_KEY", "must-not-be-passed");
    sandbox.configure(json!({"llm": llm}));
    let comments = [("reviewer", comment), ("author", "Done.")];
    let mut github = sandbox.github();
    let thread = github.thread(1, "src/a.rs", &comments);
    thread["comments"][0]["diffHunk"] = json!(hunk);
    drop(github);
    sandbox.ok(&["sync"]);
    sandbox
}

/// The first call that `distill --dry-run` shows.
pub fn previewed_call(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["distill", "--dry-run"])["calls"][0].take()
}

/// A survey's answer that finds nothing, so that no further call follows.
pub fn good_answer() -> Value {
    json!({"conventions": [], "withdrawn": []})
}

/// The error of a `distill`, or null.
pub fn error_of_distill(sandbox: &Sandbox) -> Value {
    sandbox.run(&["distill"]).json()["error"].take()
}

/// A stand-in for a client, with what it was asked.
struct Client {
    login_checks: Log<Invocation>,
    calls: Log<Call>,
}

#[derive(Clone)]
struct Call {
    invocation: Invocation,
    system: String,
    input: String,
    files_in_working_directory: usize,
}

impl Client {
    /// Installs `program`, which answers the question about its login with `login`.
    fn install(sandbox: &Sandbox, program: &'static str, login: Exit, answer: Value) -> Self {
        let client = Self {
            login_checks: Log::default(),
            calls: Log::default(),
        };
        let login_checks = Arc::clone(&client.login_checks);
        let calls = Arc::clone(&client.calls);
        let path = sandbox.root.join("bin").join(program);
        stand_ins::install(&path, move |invocation| match invocation.args[0].as_str() {
            "auth" | "login" | "models" => {
                login_checks.lock().unwrap().push(invocation);
                login.clone()
            }
            "features" => Exit::failure(2, "unrecognized subcommand"),
            _ => {
                calls.lock().unwrap().push(Call::of(program, &invocation));
                reply(program, &invocation, &answer)
            }
        });
        client
    }
}

impl Call {
    fn of(program: &str, invocation: &Invocation) -> Self {
        let system = match program {
            "claude" => after(invocation, "--system-prompt").to_owned(),
            "grok" => after(invocation, "--system-prompt-override").to_owned(),
            _ => {
                let mut arguments = invocation.args.iter();
                let path = arguments.find_map(|word| word.strip_prefix("model_instructions_file="));
                fs::read_to_string(path.unwrap()).unwrap()
            }
        };
        let input = match program {
            "grok" => fs::read_to_string(after(invocation, "--prompt-file")).unwrap(),
            _ => invocation.stdin.clone(),
        };
        Self {
            invocation: invocation.clone(),
            system,
            input,
            files_in_working_directory: fs::read_dir(&invocation.cwd).unwrap().count(),
        }
    }

    #[track_caller]
    fn assert_flags(&self, flags: &[&str]) {
        for flag in flags {
            assert!(self.invocation.args.contains(&flag.to_string()), "{flag}");
        }
    }

    #[track_caller]
    fn assert_option(&self, option: &str, values: &[&str]) {
        for value in values {
            let mut pairs = self.invocation.args.windows(2);
            assert!(
                pairs.any(|pair| pair == [option, value]),
                "{option} {value}"
            );
        }
    }

    #[track_caller]
    fn assert_variable(&self, name: &str, value: &str) {
        let actual = self.invocation.env.get(name).map(String::as_str);
        assert_eq!(actual, Some(value), "{name}");
    }
}

fn reply(program: &str, invocation: &Invocation, answer: &Value) -> Exit {
    match program {
        "claude" => Exit::ok(json!({"structured_output": answer})),
        "grok" => Exit::ok(json!({"structuredOutput": answer})),
        _ => {
            let path = after(invocation, "--output-last-message");
            fs::write(path, answer.to_string()).unwrap();
            Exit::ok("")
        }
    }
}

fn subscription(program: &str) -> Exit {
    match program {
        "claude" => Exit::ok(json!({
            "loggedIn": true,
            "authMethod": "claude.ai",
            "apiProvider": "firstParty",
            "subscriptionType": "max",
        })),
        "codex" => Exit::failure(0, "Logged in using ChatGPT"),
        _ => Exit::ok("You are logged in with grok.com."),
    }
}

fn sandbox_for(program: &str) -> Sandbox {
    let mode = match program {
        "claude" => "anthropic",
        "codex" => "openai",
        _ => "xai",
    };
    with_one_thread(cloud(mode), COMMENT, "+lock();")
}

/// Distils through `program`, checks what holds for every client, and returns the first call.
fn first_call(program: &'static str) -> Call {
    let sandbox = sandbox_for(program);
    let preview = previewed_call(&sandbox);
    let client = Client::install(&sandbox, program, subscription(program), good_answer());
    assert_eq!(error_of_distill(&sandbox), Value::Null);

    let call = client.calls.lock().unwrap()[0].clone();
    assert_eq!(call.system, text(&preview["system"]));
    assert_eq!(call.input, text(&preview["input"]));
    assert_eq!(call.files_in_working_directory, 0);
    assert!(!call.invocation.cwd.exists());
    call.assert_option("--model", &["a-model"]);
    let user = nix::unistd::User::from_uid(nix::unistd::geteuid());
    if let Some(user) = user.unwrap() {
        call.assert_variable("USER", &user.name);
        call.assert_variable("LOGNAME", &user.name);
    }
    for (name, value) in &call.invocation.env {
        assert_ne!(value, "must-not-be-passed", "{name}");
    }
    call
}

#[test]
fn claude_runs_without_tools_mentions_or_commands() {
    let call = first_call("claude");
    assert_says(&call.input, r"\u0040~/key and $notes and /notes");
    call.assert_flags(&[
        "--safe-mode",
        "--disable-slash-commands",
        "--strict-mcp-config",
        "--no-session-persistence",
    ]);
    call.assert_option("--tools", &[""]);
    call.assert_option("--max-turns", &["1"]);
    call.assert_option("--permission-mode", &["dontAsk"]);
    call.assert_variable("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1");
    call.assert_variable("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
}

#[test]
fn codex_runs_without_a_shell_skills_or_subagents() {
    let call = first_call("codex");
    assert_says(&call.input, r"\u0040~/key and \u0024notes and /notes");
    call.assert_flags(&["--ephemeral", "--ignore-user-config", "--ignore-rules"]);
    call.assert_option("--sandbox", &["read-only"]);
    call.assert_option(
        "--disable",
        &[
            "apps",
            "browser_use",
            "browser_use_external",
            "browser_use_full_cdp_access",
            "code_mode_host",
            "computer_use",
            "hooks",
            "image_generation",
            "memories",
            "multi_agent",
            "multi_agent_v2",
            "plugins",
            "shell_tool",
            "skill_search",
            "unified_exec",
            "view_image",
            "workspace_dependencies",
        ],
    );
    call.assert_option(
        "--config",
        &[
            r#"approval_policy="never""#,
            r#"shell_environment_policy.inherit="none""#,
            r#"web_search="disabled""#,
            "agents.enabled=false",
            "skills.include_instructions=false",
            "project_doc_max_bytes=0",
        ],
    );
}

#[test]
fn grok_runs_without_file_tools_subagents_or_the_users_settings() {
    let call = first_call("grok");
    assert_says(&call.input, r"\u0040~/key and $notes and \u002fnotes");
    call.assert_flags(&[
        "--oauth",
        "--verbatim",
        "--no-subagents",
        "--no-memory",
        "--disable-web-search",
    ]);
    call.assert_option("--tools", &["todo_write"]);
    call.assert_option("--disallowed-tools", &["Agent,search_tool,use_tool"]);
    call.assert_option(
        "--deny",
        &[
            "Bash", "Edit", "Grep", "MCPTool", "Read", "WebFetch", "Write",
        ],
    );
    call.assert_option("--permission-mode", &["dontAsk"]);
    call.assert_variable("GROK_DISABLE_API_KEY_AUTH", "1");
    call.assert_variable("GROK_MANAGED_MCPS_ENABLED", "0");
    for agent in ["CLAUDE", "CODEX", "CURSOR"] {
        for part in ["AGENTS", "HOOKS", "MCPS", "RULES", "SKILLS"] {
            call.assert_variable(&format!("GROK_{agent}_{part}_ENABLED"), "0");
        }
    }
    assert_says(
        &call.invocation.env["GROK_HOME"],
        "repo-knowledge-provider-",
    );
}

#[test]
fn an_api_key_is_refused_before_any_call_and_the_refusal_is_not_remembered() {
    let claude_key =
        json!({"loggedIn": true, "authMethod": "api_key", "apiProvider": "firstParty"});
    for (program, api_key) in [
        ("claude", Exit::ok(claude_key)),
        ("codex", Exit::failure(0, "API key configured - sk-***")),
        ("grok", Exit::ok("You are using XAI_API_KEY.")),
    ] {
        let sandbox = sandbox_for(program);
        let answer = good_answer();
        let refused = Client::install(&sandbox, program, api_key, answer.clone());
        assert_eq!(error_of_distill(&sandbox)["code"], "AUTHENTICATION_MISSING");
        sandbox.run(&["eval"]);
        assert_eq!(refused.calls.lock().unwrap().len(), 0, "{program}");
        let sent = sandbox.ok(&["ctl", "transmissions"]);
        assert_eq!(sent["transmissions"], json!([]), "{program}");

        Client::install(&sandbox, program, subscription(program), answer);
        assert_eq!(error_of_distill(&sandbox), Value::Null, "{program}");
    }
}

#[test]
fn the_login_is_checked_once_for_all_the_calls_of_a_run() {
    let sandbox = sandbox_for("claude");
    // An answer off the schema is asked for again, which makes a run of several calls.
    let client = Client::install(&sandbox, "claude", subscription("claude"), json!({}));
    let error = error_of_distill(&sandbox);
    assert_eq!(error["code"], "PROVIDER_RESPONSE_INVALID");
    assert!(client.calls.lock().unwrap().len() > 1);
    assert_eq!(client.login_checks.lock().unwrap().len(), 1);
}

#[test]
fn with_no_model_named_each_client_takes_its_default() {
    for (program, mode) in [
        ("claude", "anthropic"),
        ("codex", "openai"),
        ("grok", "xai"),
    ] {
        let llm = json!({"mode": mode, "allowCloudTransmission": true});
        let sandbox = with_one_thread(llm, COMMENT, "+lock();");
        let client = Client::install(&sandbox, program, subscription(program), good_answer());
        assert_eq!(error_of_distill(&sandbox), Value::Null);
        assert_eq!(
            sandbox.check("config.provider_transmission")["status"],
            "pass"
        );
        assert_says(
            text(&sandbox.run(&["eval"]).json()["recipient"]),
            "its default model",
        );
        let call = client.calls.lock().unwrap()[0].clone();
        assert!(!call.invocation.args.contains(&"--model".to_owned()));
    }
}

#[test]
fn the_schema_is_sent_as_its_file_has_it() {
    let file = include_str!("../../core/src/learning/prompts/survey.schema.json");
    first_call("claude").assert_option("--json-schema", &[file.trim_end()]);
}
