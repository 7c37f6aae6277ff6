//! Asks what may leave the machine. Each question defaults to the present answer, at first no.

use proto::{
    Result,
    calls::{Consent, SetupView},
    vocabulary::LlmMode,
};

use super::learning::Workload;
use crate::term::prompt::{explain, until_valid, yes_or_no};

const ABOUT_PROVIDER: &str = "\
    A model can read your reviews and propose the rules that reviewers keep repeating. It would be \
    sent your team's review comments, the commented lines of code, file paths, and your existing \
    rules: to Anthropic, OpenAI or xAI through the CLI that you are logged in to, or to a server \
    on this machine. Without one, you get suggestions and nothing is sent.";
const ABOUT_JEV: &str = "\
    Jev can decide which rules are duplicates. TypeSafe would be sent proposed and existing \
    rules, and no comments.";

const ABOUT_AGENT_MODEL: &str = "\
    Your coding agent's own model can do the same. It would be handed review comments, file paths \
    and logins when it asks for them, and they would go wherever that agent sends its \
    conversations.";

const LOCAL_ADDRESSES: [&str; 3] = ["http://127.", "http://localhost", "http://[::1]"];

/// What setup has found out by the time that it asks a person. A script is asked before the sync,
/// and has none.
pub struct Findings {
    /// The providers whose clients are logged in.
    pub logged_in: Vec<LlmMode>,
    pub workload: Workload,
}

pub fn ask(view: &SetupView, findings: Option<&Findings>) -> Result<Consent> {
    let mut consent = view.consent.clone();
    explain(ABOUT_PROVIDER);
    if let Some(findings) = findings {
        explain(&findings.describe());
    }
    if let Some(allowed) = view.policy {
        eprintln!(
            "For {}, repoPolicies in config.json says {allowed} to cloud providers, \
             and that stands.",
            view.repo
        );
    }
    consent.provider = yes_or_no("Send review text to a model provider?", consent.provider)?;
    if consent.provider {
        choose_model(&mut consent, findings)?;
        if view.has_jev_key || consent.jev {
            explain(ABOUT_JEV);
            consent.jev = yes_or_no("Use Jev for merge decisions?", consent.jev)?;
        }
    } else {
        consent.jev = false;
    }
    explain(ABOUT_AGENT_MODEL);
    consent.host_assisted = yes_or_no(
        "Hand review text to the connected agent's model?",
        consent.host_assisted,
    )?;
    if consent.host_assisted && findings.is_some() {
        let question = "Include the commented lines of code? They make better rules.";
        consent.include_diff_hunk = Some(yes_or_no(
            question,
            consent.include_diff_hunk == Some(true),
        )?);
    }
    Ok(consent)
}

impl Findings {
    fn describe(&self) -> String {
        let clients: Vec<_> = self
            .logged_in
            .iter()
            .filter_map(|mode| client_of(*mode))
            .map(|client| client.program)
            .collect();
        let login = match clients.as_slice() {
            [] => "Neither claude nor codex is logged in with a subscription.".to_owned(),
            [only] => format!("{only} is logged in with a subscription."),
            both => format!("{} are logged in with subscriptions.", both.join(" and ")),
        };
        format!("{login} {}", self.workload.describe())
    }
}

/// A client that setup looks for, with the model that it offers.
struct Client {
    program: &'static str,
    model: &'static str,
}

fn client_of(mode: LlmMode) -> Option<Client> {
    let (program, model) = match mode {
        LlmMode::Anthropic => ("claude", "sonnet"),
        LlmMode::OpenAi => ("codex", "gpt-5.5"),
        _ => return None,
    };
    Some(Client { program, model })
}

fn choose_model(consent: &mut Consent, findings: Option<&Findings>) -> Result<()> {
    let earlier_mode = match consent.mode {
        LlmMode::Disabled => None,
        mode => Some(mode),
    };
    let logged_in = findings.and_then(|findings| findings.logged_in.first().copied());
    consent.mode = until_valid(
        "Which provider (anthropic, openai, xai, local)?",
        earlier_mode.or(logged_in).map(Into::into),
        parse_provider,
    )?;
    // One provider's model is no default for another provider.
    if earlier_mode.is_some_and(|earlier| earlier != consent.mode) {
        consent.model = None;
    }
    let usual_model = client_of(consent.mode).map(|client| client.model);
    let model = until_valid(
        "Which model?",
        consent.model.as_deref().or(usual_model),
        parse_model,
    )?;
    consent.model = Some(model);
    if consent.mode == LlmMode::Local {
        consent.base_url = until_valid(
            "The server's address?",
            Some(&consent.base_url),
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

fn parse_model(typed: &str) -> Result<String, &'static str> {
    if typed.is_empty() {
        return Err("Please give the model's id.");
    }
    Ok(typed.to_owned())
}

fn parse_local_address(typed: &str) -> Result<String, &'static str> {
    if !LOCAL_ADDRESSES.iter().any(|start| typed.starts_with(start)) {
        return Err("Please give an http:// address on this machine.");
    }
    Ok(typed.to_owned())
}
