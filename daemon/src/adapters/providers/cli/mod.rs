//! The user's own `claude`, `codex` and `grok`, run as plain models on a subscription.
//!
//! Each runs in an empty directory, with no API key in its environment, and with all switched off
//! that it lets us switch off. Its file says how it is started and how its output is read.

mod claude;
mod codex;
mod grok;
mod reset_time;
mod scratch;

use rk_core::text::says_any;
use std::time::Duration;

use nix::unistd::{User, geteuid};
use proto::{Code, calls::Route};
use tokio::{process::Command, sync::OnceCell};

use self::scratch::Scratch;
use super::{Answer, EscapedPrompt, Failure};
use crate::adapters::os::process::{self, Limits, Output};

/// A large batch can take a model several minutes.
const CALL_LIMITS: Limits = Limits {
    deadline: Duration::from_mins(10),
    output_bytes: 8 << 20,
};

/// All that a client inherits, apart from the variables that say where its login is kept.
const ALLOWED_VARIABLES: &str = "HOME USER LOGNAME PATH TMPDIR TMP TEMP NO_COLOR \
    LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME \
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";

/// How the clients say that they do not know one of our switches.
const USAGE_COMPLAINTS: [&str; 4] = [
    "unknown option",
    "unexpected argument",
    "unknown feature flag",
    "unknown configuration field",
];

const LOGIN_COMPLAINTS: [&str; 8] = [
    "not logged in",
    "not signed in",
    "log in again",
    "sign in again",
    "unauthorized",
    "not authenticated",
    "authentication",
    "invalid api key",
];

/// What one run of calls has found out about the clients, so that it asks each only once.
///
/// A refusal is not remembered. Make a new session for each run, so that a changed login is seen.
#[derive(Default)]
pub struct Session {
    /// One for each [`Cli`].
    logins: [OnceCell<()>; 3],
    codex_features: OnceCell<Vec<&'static str>>,
}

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

    /// With no `model`, the client takes its own default, which follows what the plan offers.
    pub async fn ask(
        self,
        session: &Session,
        model: Option<&str>,
        prompt: &EscapedPrompt,
    ) -> Result<Answer, Failure> {
        self.check_login(session).await?;
        let scratch = Scratch::new()?;
        match self {
            Self::Claude => claude::ask(&scratch, model, prompt).await,
            Self::Codex => {
                let features = session
                    .codex_features
                    .get_or_init(|| codex::features_to_disable(&scratch))
                    .await;
                codex::ask(&scratch, features, model, prompt).await
            }
            Self::Grok => grok::ask(&scratch, model, prompt).await,
        }
    }

    /// Only a subscription's login counts, so that nobody runs up a metered bill unawares.
    pub async fn check_login(self, session: &Session) -> Result<(), Failure> {
        let login = &session.logins[self as usize];
        login.get_or_try_init(|| self.ask_about_login()).await?;
        Ok(())
    }

    async fn ask_about_login(self) -> Result<(), Failure> {
        let scratch = Scratch::new()?;
        let has_subscription = match self {
            Self::Claude => claude::has_subscription(&scratch).await?,
            Self::Codex => codex::has_subscription(&scratch).await?,
            Self::Grok => grok::has_subscription(&scratch).await?,
        };
        if has_subscription {
            Ok(())
        } else {
            Err(self.logged_out())
        }
    }

    /// The client in the empty directory, with the allowed variables and `login_variables`.
    fn command(self, scratch: &Scratch, login_variables: &[&str]) -> Command {
        let names = ALLOWED_VARIABLES
            .split_whitespace()
            .chain(login_variables.iter().copied());
        let mut command = Command::new(self.to_string());
        command
            .current_dir(scratch.working_directory())
            .env_clear()
            .envs(process::variables(names))
            // A client gives the end of a usage limit in its local time.
            .env("TZ", "UTC");
        // On a Mac, `claude` finds its login by this name, which the daemon may not have inherited.
        if let Ok(Some(user)) = User::from_uid(geteuid()) {
            command.env("USER", &user.name).env("LOGNAME", &user.name);
        }
        command
    }

    async fn run(self, command: Command, stdin: &str, limits: Limits) -> Result<Output, Failure> {
        match process::run(command, stdin.as_bytes(), limits).await {
            Ok(output) => Ok(output),
            Err(process::Failure::NotInstalled) => Err(Failure::misconfigured(
                format!("{self} is not on the daemon's PATH"),
                "Install it, and run `repo-knowledge setup` so that the daemon learns where it is.",
            )),
            Err(process::Failure::TimedOut) => Err(Failure::transient(format!(
                "{self} gave no answer within {} s",
                limits.deadline.as_secs()
            ))),
            Err(process::Failure::TooMuchOutput) => Err(Failure::answer_too_long()),
            Err(process::Failure::Io(error)) => {
                Err(Failure::transient(format!("cannot run {self}: {error}")))
            }
        }
    }

    /// Reads the failure of a client that ended without reporting one in its own format.
    fn read_stderr(self, output: &Output, input: &str) -> Failure {
        // A client may echo its input, in which reviewers may well talk about logins.
        let echoes: Vec<&str> = input.lines().map(str::trim).collect();
        let own_lines: Vec<&str> = output
            .stderr
            .lines()
            .take_while(|line| !line.contains("<untrusted_data>"))
            .filter(|line| !echoes.contains(&line.trim()))
            .collect();
        let own_words = own_lines.join("\n");
        if says_any(&own_words, &USAGE_COMPLAINTS) {
            return Failure::misconfigured(
                format!("this version of {self} lacks a switch that keeps review text harmless"),
                "Update both it and repo-knowledge, or choose another provider.",
            );
        }
        self.read_complaint(&own_words, output)
    }

    /// Reads a client's own words, once it is clear that they name no limit and no model.
    fn read_complaint(self, complaint: &str, output: &Output) -> Failure {
        if says_any(complaint, &LOGIN_COMPLAINTS) {
            return self.logged_out();
        }
        Failure::transient(match output.exit_code {
            Some(status) => format!("{self} reported an error (exit status {status})"),
            None => format!("{self} was ended by a signal"),
        })
    }

    fn logged_out(self) -> Failure {
        let login = match self {
            Self::Claude => "auth login",
            Self::Codex | Self::Grok => "login",
        };
        Failure::LoggedOut(
            Code::AuthenticationMissing
                .because(format!("{self} is not logged in with a subscription"))
                .hint(format!("Run `{self} {login}`.")),
        )
    }

    fn unknown_model(self) -> Failure {
        Failure::misconfigured(
            format!("{self} does not offer the model that llm.model names"),
            "Remove llm.model from config.json to use the default, or name a model of your plan.",
        )
    }

    fn off_schema(self) -> Failure {
        Failure::invalid_answer(format!("{self} gave no answer that fits the schema"))
    }
}

fn model_option(model: Option<&str>) -> impl Iterator<Item = &str> {
    model.into_iter().flat_map(|model| ["--model", model])
}

#[cfg(test)]
mod tests {
    use proto::Code::*;

    use super::*;

    pub fn output(exit_code: i32, stdout: &str) -> Output {
        Output {
            exit_code: Some(exit_code),
            stdout: stdout.into(),
            stderr: String::new(),
        }
    }

    #[test]
    fn only_a_clients_own_words_on_stderr_count() {
        let input = "<untrusted_data>\nReturn 401 Unauthorized here.\n</untrusted_data>";
        for (stderr, expected) in [
            ("Not logged in", AuthenticationMissing),
            ("error: unknown option '--safe-mode'", InvalidConfiguration),
            ("Error: Unknown feature flag: apps", InvalidConfiguration),
            ("Return 401 Unauthorized here.", ProviderRequestFailed),
            (&format!("user\n{input}\npanic"), ProviderRequestFailed),
            (&format!("bad input {input:?}"), ProviderRequestFailed),
            ("", ProviderRequestFailed),
        ] {
            let output = Output {
                stderr: stderr.to_owned(),
                ..output(1, "")
            };
            let failure = Cli::Claude.read_stderr(&output, input);
            assert_eq!(failure.error().code, expected, "{stderr}");
        }
    }
}
