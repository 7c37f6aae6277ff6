//! The questions about what may leave the machine. Each defaults to the present answer, at first No.

use proto::{
    Result,
    calls::{Consent, SetupView},
    vocabulary::LlmMode,
};

use crate::prompt::{say, until_valid, yes_or_no};

const PROVIDER: &str = "\
A model can turn review threads into proposed rules. It would be sent your team's review comments, their \
diff hunks, file paths and logins, and your existing rules: to Anthropic, OpenAI or xAI through the CLI that \
you are logged in to, or to a server on this machine. Without one, you get suggestions and nothing is sent.";

const JEV: &str = "Jev can decide which rules are duplicates. TypeSafe would be sent proposed and existing rules, and no comments.";

const HOST: &str = "\
Your coding agent's own model can distil too. It would be handed review comments, file paths and logins \
when it asks for them, and they would go wherever that agent sends its conversations.";

pub fn ask(view: &SetupView) -> Result<Consent> {
    let mut consent = view.consent.clone();
    say(PROVIDER);
    if let Some(allowed) = view.policy {
        eprintln!(
            "For {}, repoPolicies in config.json says {allowed} to cloud providers, and that stands.",
            view.repo
        );
    }
    consent.provider = yes_or_no("Send review text to a model provider?", consent.provider)?;
    if consent.provider {
        choose_model(&mut consent)?;
    }
    consent.jev &= consent.provider;
    if consent.provider && (view.has_jev_key || consent.jev) {
        say(JEV);
        consent.jev = yes_or_no("Use Jev for merge decisions?", consent.jev)?;
    }
    say(HOST);
    consent.host_assisted = yes_or_no(
        "Hand review text to the connected agent's model?",
        consent.host_assisted,
    )?;
    Ok(consent)
}

fn choose_model(consent: &mut Consent) -> Result<()> {
    let earlier = Some(consent.mode).filter(|mode| *mode != LlmMode::Disabled);
    consent.mode = until_valid(
        "Which provider (anthropic, openai, xai, local)?",
        earlier.map(Into::into),
        |typed| match typed.to_lowercase().as_str() {
            "anthropic" | "claude" => Ok(LlmMode::Anthropic),
            "openai" | "codex" => Ok(LlmMode::OpenAi),
            "xai" | "x.ai" | "grok" => Ok(LlmMode::Xai),
            "local" => Ok(LlmMode::Local),
            _ => Err("Please name one of the four.".to_owned()),
        },
    )?;
    let model = consent
        .model
        .as_deref()
        .filter(|_| earlier.is_none_or(|mode| mode == consent.mode));
    let not_empty = |typed: &str| {
        if typed.is_empty() {
            Err("Please give the model's id.".to_owned())
        } else {
            Ok(typed.to_owned())
        }
    };
    consent.model = Some(until_valid("Which model?", model, not_empty)?);
    if consent.mode == LlmMode::Local {
        consent.base_url =
            until_valid("The server's address?", Some(&consent.base_url), |typed| {
                let is_local = ["http://127.", "http://localhost", "http://[::1]"]
                    .iter()
                    .any(|start| typed.starts_with(start));
                if is_local {
                    Ok(typed.to_owned())
                } else {
                    Err("Please give an http:// address on this machine.".to_owned())
                }
            })?;
    }
    Ok(())
}
