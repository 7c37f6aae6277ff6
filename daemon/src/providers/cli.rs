//! The logged-in `claude`, `codex` and `grok` CLIs: without tools, in an empty directory, and with
//! no API key in their environment.

use std::{collections::BTreeMap, env, fs, io::Write, path::Path, time::Duration};

use proto::{Code, Error, PROVIDER_DIRECTORY_PREFIX, Result, calls::Route};
use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;

use super::{Answer, Question, failed, invalid, truncated};
use crate::os::{
    files,
    process::{self, Failure, Limits, Output},
};

const LIMITS: Limits = Limits {
    deadline: Duration::from_secs(120),
    output_bytes: 8 << 20,
};

const ALLOWED_VARIABLES: &str = "HOME PATH TMPDIR TMP TEMP NO_COLOR LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE \
    LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy \
    all_proxy no_proxy";

const CODEX_FEATURES_OFF: &str = "apps browser_use browser_use_external browser_use_full_cdp_access code_mode_host \
    computer_use hooks image_generation multi_agent plugins shell_tool skill_search unified_exec view_image \
    workspace_dependencies";

const LOGIN_COMPLAINTS: [&str; 9] = [
    "not logged in",
    "log in",
    "login",
    "sign in",
    "logged out",
    "unauthorized",
    "unauthenticated",
    "authentication",
    "invalid api key",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Cli {
    Claude,
    Codex,
    Grok,
}

impl Cli {
    pub fn of(route: Route) -> Option<Self> {
        match route {
            Route::Claude => Some(Self::Claude),
            Route::Codex => Some(Self::Codex),
            Route::Grok => Some(Self::Grok),
            Route::HostAssisted | Route::Local | Route::Jev => None,
        }
    }

    pub fn company(self) -> &'static str {
        match self {
            Self::Claude => "Anthropic",
            Self::Codex => "OpenAI",
            Self::Grok => "xAI",
        }
    }

    pub async fn ask(self, model: &str, question: &Question) -> Result<Answer> {
        let scratch = tempfile::Builder::new()
            .prefix(PROVIDER_DIRECTORY_PREFIX)
            .tempdir()
            .map_err(Error::io("write into", &env::temp_dir()))?;
        let directory = scratch.path();
        files::private_directory(directory)?;
        let mut command = self.command();
        command.current_dir(directory);
        let stdin = self.prepare(&mut command, directory, model, question)?;
        let output = self.run(command, stdin, LIMITS).await?;
        if !output.succeeded() {
            return Err(self.explain_failure(&output));
        }
        match self {
            Self::Codex => {
                let json = fs::read_to_string(directory.join("last-message.json"))
                    .ok()
                    .filter(|text| !text.trim().is_empty());
                Ok(Answer {
                    json: json.ok_or_else(|| invalid("codex wrote no answer"))?,
                    model: None,
                })
            }
            Self::Claude | Self::Grok => self.read_envelope(&output),
        }
    }

    /// Only a subscription's login counts, so that nobody runs up a metered bill unawares.
    pub async fn check_login(self) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct ClaudeLogin {
            logged_in: bool,
            auth_method: String,
            api_provider: String,
            subscription_type: String,
        }
        let mut command = self.command();
        match self {
            Self::Claude => command.args(["auth", "status", "--json"]),
            Self::Codex => command.args(["login", "status"]),
            Self::Grok => command
                .arg("models")
                .envs(process::variables(["GROK_HOME", "GROK_AUTH_PATH"]))
                .env("GROK_DISABLE_API_KEY_AUTH", "1"),
        };
        let output = self.run(command, "", Limits::QUICK).await?;
        let said = (output.text() + &output.stderr).to_lowercase();
        let is_logged_in = match self {
            Self::Claude => {
                serde_json::from_slice(&output.stdout).is_ok_and(|login: ClaudeLogin| {
                    login.logged_in
                        && (&*login.auth_method, &*login.api_provider)
                            == ("claude.ai", "firstParty")
                        && !matches!(&*login.subscription_type, "" | "free")
                })
            }
            Self::Codex => said.contains("logged in using chatgpt"),
            Self::Grok => {
                said.contains("logged in with grok.com") || said.contains("logged in with x.ai")
            }
        };
        if output.succeeded() && is_logged_in {
            Ok(())
        } else {
            Err(self.logged_out())
        }
    }

    fn command(self) -> Command {
        let own = match self {
            Self::Claude => Some("CLAUDE_CONFIG_DIR"),
            Self::Codex => Some("CODEX_HOME"),
            Self::Grok => None,
        };
        let mut command = Command::new(self.to_string());
        command.env_clear().envs(process::variables(
            ALLOWED_VARIABLES.split_whitespace().chain(own),
        ));
        command
    }

    /// Adds the arguments and files of one call, and returns its standard input.
    fn prepare<'a>(
        self,
        command: &mut Command,
        directory: &Path,
        model: &str,
        question: &'a Question,
    ) -> Result<&'a str> {
        let Question {
            system,
            input,
            schema,
        } = question;
        let file = |name: &str, content: &str| {
            let path = directory.join(name);
            let written = files::private_options()
                .write(true)
                .create_new(true)
                .open(&path)
                .and_then(|mut file| file.write_all(content.as_bytes()));
            written.map_err(Error::io("write", &path)).map(|()| path)
        };
        let words = str::split_whitespace;
        let structured = [
            "--output-format",
            "json",
            "--json-schema",
            schema,
            "--model",
            model,
        ];
        let one_turn = [
            "--tools",
            "",
            "--max-turns",
            "1",
            "--permission-mode",
            "dontAsk",
        ];
        match self {
            Self::Claude => {
                command
                    .arg("--print")
                    .args(structured)
                    .args(["--system-prompt", system])
                    .args(one_turn);
                command.args(words("--no-session-persistence --safe-mode"));
            }
            Self::Codex => {
                file("AGENTS.md", system)?;
                command.args(words(
                    "exec --ephemeral --ignore-user-config --ignore-rules --strict-config --skip-git-repo-check",
                ));
                command.args(words(CODEX_FEATURES_OFF).flat_map(|feature| ["--disable", feature]));
                let settings = [
                    r#"approval_policy="never""#,
                    r#"shell_environment_policy.inherit="none""#,
                    r#"web_search="disabled""#,
                ];
                command.args(
                    settings
                        .into_iter()
                        .flat_map(|setting| ["--config", setting]),
                );
                command
                    .args(words("--sandbox read-only --cd"))
                    .arg(directory)
                    .args(["--model", model]);
                command
                    .arg("--output-schema")
                    .arg(file("output-schema.json", schema)?);
                command
                    .arg("--output-last-message")
                    .arg(directory.join("last-message.json"))
                    .arg("-");
            }
            Self::Grok => {
                command
                    .args(["--oauth", "--prompt-file"])
                    .arg(file("prompt.txt", input)?);
                command
                    .args(structured)
                    .args(["--system-prompt-override", system])
                    .args(one_turn);
                command
                    .args(words("--no-plan --no-subagents --no-memory --disable-web-search --verbatim --cwd"))
                    .arg(directory);
                isolate_grok(command, directory);
                return Ok("");
            }
        }
        Ok(input)
    }

    async fn run(self, command: Command, stdin: &str, limits: Limits) -> Result<Output> {
        process::run(command, stdin.as_bytes(), limits).await.map_err(|failure| match failure {
            Failure::NotInstalled => Code::InvalidConfiguration
                .because(format!("{self} is not on the daemon's PATH"))
                .hint("Install it, and run `repo-knowledge setup` so that the daemon learns where it is."),
            Failure::TimedOut => failed(format!("{self} gave no answer within {} s", limits.deadline.as_secs())),
            Failure::TooMuchOutput => truncated(),
            Failure::Io(error) => failed(format!("cannot run {self}: {error}")),
        })
    }

    fn explain_failure(self, output: &Output) -> Error {
        // Some CLIs echo their input, in which reviewers may well talk about logins.
        let said = (output.text() + "\n" + &output.stderr).to_lowercase();
        let mut own_words = said
            .lines()
            .filter(|line| !line.contains("\"body\"") && !line.contains("\"rule\""));
        match own_words.any(|line| {
            LOGIN_COMPLAINTS
                .iter()
                .any(|complaint| line.contains(complaint))
        }) {
            true => self.logged_out(),
            false => failed(format!(
                "{self} reported an error (exit status {})",
                output.exit_code.unwrap_or(-1)
            )),
        }
    }

    fn logged_out(self) -> Error {
        let command = if self == Self::Claude {
            "auth login"
        } else {
            "login"
        };
        Code::AuthenticationMissing
            .because(format!("{self} is not logged in with a subscription"))
            .hint(format!("Run `{self} {command}`."))
    }

    fn read_envelope(self, output: &Output) -> Result<Answer> {
        #[derive(Deserialize)]
        struct Envelope {
            #[serde(alias = "structuredOutput")]
            structured_output: Option<Value>,
            #[serde(alias = "text")]
            result: Option<String>,
            #[serde(default)]
            is_error: bool,
            subtype: Option<String>,
            #[serde(alias = "stopReason")]
            stop_reason: Option<String>,
            #[serde(default, rename = "modelUsage")]
            usage: BTreeMap<String, Value>,
        }
        let envelope: Envelope = serde_json::from_slice(&output.stdout)
            .map_err(|_| invalid(format!("{self} did not print JSON")))?;
        if matches!(
            envelope.stop_reason.as_deref(),
            Some("max_tokens" | "max_turns")
        ) {
            return Err(truncated());
        }
        if envelope.is_error || envelope.subtype.is_some_and(|subtype| subtype != "success") {
            return Err(self.explain_failure(output));
        }
        let json = match envelope.structured_output {
            Some(Value::String(text)) => text,
            Some(value) => value.to_string(),
            None => envelope
                .result
                .ok_or_else(|| invalid(format!("{self} printed no answer")))?,
        };
        let model = envelope
            .usage
            .into_iter()
            .find_map(|(name, usage)| match self {
                Self::Claude => usage["canonicalModel"].as_str().map(str::to_owned),
                _ => Some(name),
            });
        Ok(Answer { json, model })
    }
}

/// An empty home, so that it loads nobody's rules, hooks or servers; only the login is the user's.
fn isolate_grok(command: &mut Command, directory: &Path) {
    let inherited = |name| {
        process::variables([name])
            .pop()
            .map(|(_, value)| std::path::PathBuf::from(value))
    };
    let home = inherited("GROK_HOME")
        .or_else(|| Some(env::home_dir()?.join(".grok")))
        .unwrap_or_default();
    command
        .env(
            "GROK_AUTH_PATH",
            inherited("GROK_AUTH_PATH").unwrap_or_else(|| home.join("auth.json")),
        )
        .env("GROK_HOME", directory);
    command.envs([
        ("GROK_DISABLE_API_KEY_AUTH", "1"),
        ("GROK_DISABLE_AUTOUPDATER", "1"),
        ("GROK_MANAGED_MCPS_ENABLED", "0"),
    ]);
    for agent in ["CLAUDE", "CODEX", "CURSOR"] {
        command.envs(
            ["AGENTS", "HOOKS", "MCPS", "RULES", "SKILLS"]
                .map(|part| (format!("GROK_{agent}_{part}_ENABLED"), "0")),
        );
    }
}
