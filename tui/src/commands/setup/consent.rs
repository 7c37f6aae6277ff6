//! Asks what may leave the machine of one repository, and then learns by the route that was
//! allowed. Each question defaults to the present answer, at first no.

use proto::{
    Result,
    calls::{PreviewDistill, SetupAnswers, SetupView, Target},
    vocabulary::LlmMode,
};

use crate::{
    commands::distill,
    present::count,
    session::Session,
    term::prompt::{explain, until_valid, yes_or_no},
};

const ABOUT_PROVIDER: &str = "\
    A model can read your reviews and propose the rules that reviewers keep repeating. It would be \
    sent your team's review comments, the commented lines of code, file paths, your existing \
    rules, and any instruction files that you import: to Anthropic, OpenAI or xAI through the CLI \
    that you are logged in to, or to a server on this machine. Without one, you get suggestions and nothing is sent.";
const ABOUT_JEV: &str = "\
    Jev can decide which rules are duplicates. TypeSafe would be sent proposed and existing \
    rules, and no comments.";

const ABOUT_AGENT_MODEL: &str = "\
    Your coding agent's own model can do the same. It would be handed review comments, file paths, \
    logins and imported instruction files when it asks for them, and they would go wherever that \
    agent sends its conversations.";

const LOCAL_ADDRESSES: [&str; 3] = ["http://127.", "http://localhost", "http://[::1]"];

/// What setup has found out by the time that it asks a person. A script is asked before the sync,
/// and has none.
pub struct Findings {
    /// The providers whose clients are logged in.
    pub logged_in: Vec<LlmMode>,
    pub workload: Workload,
}

pub fn ask(view: &SetupView, findings: Option<&Findings>) -> Result<SetupAnswers> {
    let mut answers = view.answers.clone();
    explain(ABOUT_PROVIDER);
    if let Some(findings) = findings {
        explain(&findings.describe());
    }
    if view.is_denied {
        eprintln!(
            "config.json keeps all of {} on this machine. A yes changes that.",
            view.repo
        );
    }
    eprintln!("Your answers are for {} alone.", view.repo);
    answers.provider = yes_or_no("Send review text to a model provider?", answers.provider)?;
    if answers.provider {
        if !view.shares_provider_with.is_empty() {
            let others: Vec<_> = view
                .shares_provider_with
                .iter()
                .map(ToString::to_string)
                .collect();
            explain(&format!(
                "The provider and model that you choose also read {}.",
                others.join(", ")
            ));
        }
        choose_model(&mut answers, findings)?;
        if view.has_jev_key || answers.jev {
            explain(ABOUT_JEV);
            answers.jev = yes_or_no("Use Jev for merge decisions?", answers.jev)?;
        }
    } else {
        answers.jev = false;
    }
    explain(ABOUT_AGENT_MODEL);
    answers.host_assisted = yes_or_no(
        "Hand review text to the connected agent's model?",
        answers.host_assisted,
    )?;
    let was_included = answers.include_diff_hunk.take() == Some(true);
    if answers.host_assisted && findings.is_some() {
        let question = "Include the commented lines of code? They make better rules.";
        answers.include_diff_hunk = Some(yes_or_no(question, was_included)?);
    }
    Ok(answers)
}

impl Findings {
    fn describe(&self) -> String {
        let clients: Vec<_> = self
            .logged_in
            .iter()
            .filter_map(|mode| client_of(*mode))
            .collect();
        let login = match clients.as_slice() {
            [] => "Neither claude nor codex is logged in with a subscription.".to_owned(),
            [only] => format!("{only} is logged in with a subscription."),
            both => format!("{} are logged in with subscriptions.", both.join(" and ")),
        };
        format!("{login} {}", self.workload.describe())
    }
}

/// The clients that setup looks for.
fn client_of(mode: LlmMode) -> Option<&'static str> {
    match mode {
        LlmMode::Anthropic => Some("claude"),
        LlmMode::OpenAi => Some("codex"),
        _ => None,
    }
}

fn choose_model(answers: &mut SetupAnswers, findings: Option<&Findings>) -> Result<()> {
    let earlier_mode = match answers.mode {
        LlmMode::Disabled => None,
        mode => Some(mode),
    };
    let logged_in = findings.and_then(|findings| findings.logged_in.first().copied());
    answers.mode = until_valid(
        "Which provider (anthropic, openai, xai, local)?",
        earlier_mode.or(logged_in).map(Into::into),
        parse_provider,
    )?;
    // One provider's model is no default for another provider.
    if earlier_mode.is_some_and(|earlier| earlier != answers.mode) {
        answers.model = None;
    }
    answers.model = ask_model(answers.mode, answers.model.as_deref())?;
    if answers.mode == LlmMode::Local {
        answers.base_url = until_valid(
            "The server's address?",
            Some(&answers.base_url),
            parse_local_address,
        )?;
    }
    Ok(())
}

fn parse_provider(typed: &str) -> Result<LlmMode, &'static str> {
    match typed.to_lowercase().as_str() {
        "anthropic" | "claude" => Ok(LlmMode::Anthropic),
        "openai" | "codex" => Ok(LlmMode::OpenAi),
        "xai" | "x.ai" | "grok" => Ok(LlmMode::Xai),
        "local" => Ok(LlmMode::Local),
        _ => Err("Please name one of the four."),
    }
}

/// Models are retired within months, so only an alias is offered, or the client's own choice.
fn ask_model(mode: LlmMode, earlier: Option<&str>) -> Result<Option<String>> {
    const CLIENTS_CHOICE: &str = "default";
    let usual = match mode {
        LlmMode::Anthropic => Some("sonnet"),
        LlmMode::OpenAi => Some(CLIENTS_CHOICE),
        _ => None,
    };
    until_valid("Which model?", earlier.or(usual), |typed| match typed {
        "" => Err("Please give the model's id."),
        CLIENTS_CHOICE if mode == LlmMode::OpenAi => Ok(None),
        model => Ok(Some(model.to_owned())),
    })
}

fn parse_local_address(typed: &str) -> Result<String, &'static str> {
    if !LOCAL_ADDRESSES.iter().any(|start| typed.starts_with(start)) {
        return Err("Please give an http:// address on this machine.");
    }
    Ok(typed.to_owned())
}

const THROUGH_THE_AGENT: &str = "\
    in Claude Code, type /mcp__repo-knowledge__learn. Tell any other agent to learn this \
    repository's conventions with the distill_reviews tool.";

/// How much a provider would have to read.
pub struct Workload {
    threads: usize,
    calls: usize,
}

impl Workload {
    pub fn of(session: &Session, target: &Target, mode: LlmMode) -> Result<Self> {
        let input = PreviewDistill {
            limit: None,
            mode: Some(mode),
        };
        let preview = session.call(target, input)?;
        Ok(Self {
            threads: preview.calls.iter().map(|call| call.thread_ids.len()).sum(),
            calls: preview.calls.len() + preview.estimated_write_up_calls as usize,
        })
    }

    pub fn describe(&self) -> String {
        if self.calls == 0 {
            return "No review thread waits to be read.".to_owned();
        }
        format!(
            "Reading {} takes about {}. `repo-knowledge distill --dry-run` prints what would be sent.",
            count(self.threads, "review thread"),
            count(self.calls, "call"),
        )
    }
}

/// Learns with the provider, if there is consent to one. Returns how many rules that proposed.
pub fn learn(session: &Session, target: &Target, answers: &SetupAnswers) -> Result<u32> {
    if !answers.provider {
        if answers.host_assisted {
            explain(&format!("To learn through your agent: {THROUGH_THE_AGENT}"));
        } else {
            explain(&format!(
                "To learn with a model later, run `repo-knowledge setup` again and allow a provider, \
                 or allow your agent's model and ask it: {THROUGH_THE_AGENT}"
            ));
        }
        return Ok(0);
    }
    let workload = Workload::of(session, target, answers.mode)?;
    if workload.calls == 0 {
        return Ok(0);
    }
    eprintln!(
        "\nLearning from {} in about {}. Ctrl-C keeps what is done.",
        count(workload.threads, "review thread"),
        count(workload.calls, "call")
    );
    let distilled = distill::distill_with_progress(session, target, None)?;
    eprintln!("{}", distill::describe_distilled(&distilled));
    if distilled.error.is_some() {
        eprintln!("`repo-knowledge distill` goes on from here.");
    }
    Ok(distilled.created_rules)
}
