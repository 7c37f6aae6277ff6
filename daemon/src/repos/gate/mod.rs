//! The one way by which review text, or the user's change, leaves for a model.
//!
//! A [`Gate`] opens only with the user's [`Consent`]. Whatever passes it has no credential, and
//! is recorded in the ledger before it is sent or returned.

mod quotes;

use proto::{
    Code, Details, Error, Result, Time,
    calls::{Closed, Finding, Route, Transmission},
    ids::ThreadId,
};
use rk_core::{
    learning::{Prompt, excerpt::Hunks},
    model::{
        config::Config,
        consent::{self, Consent, Recipient},
    },
    text::{canonical, secrets},
};
use serde::Serialize;

use super::Repo;
use crate::{
    adapters::{
        os::blocking,
        providers::{self, Answer, EscapedPrompt, Failure, Session, jev},
    },
    store::LedgerChange,
};

/// Why a call gave no answer.
#[derive(Debug)]
pub enum CallError {
    /// The call was not made, for a reason on our side.
    NotSent(Error),
    Failed(Failure),
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::NotSent(error)
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::NotSent(error) => error,
            CallError::Failed(failure) => failure.into(),
        }
    }
}

/// The route to one recipient for one repository, under the configuration that `repo` was found
/// with. Open a new one for each call, so that withdrawn consent stops the very next.
pub struct Gate {
    repo: Repo,
    consent: Consent,
    instruction_files: Vec<String>,
}

/// Why `recipient` may not get the repository's text, if that is so. A configuration that cannot be
/// read is an error, because the broken edit may have been meant to withdraw consent.
pub fn why_closed(repo: &Repo, recipient: Recipient) -> Result<Option<Closed>> {
    let config = repo.settings.for_consent()?;
    Ok(consent::check(config, &repo.names, recipient).err())
}

/// The route by which the repository's threads reach a model, if any does.
pub fn learning_route(repo: &Repo) -> Option<Route> {
    let config = repo.settings.for_consent().ok()?;
    let allowed = |recipient| consent::check(config, &repo.names, recipient).ok();
    let consent = allowed(Recipient::Provider).or_else(|| allowed(Recipient::Agent))?;
    Some(consent.route())
}

impl Gate {
    pub fn open(repo: &Repo, recipient: Recipient) -> Result<Self> {
        match consent::check(repo.settings.for_consent()?, &repo.names, recipient) {
            Ok(consent) => Ok(Self {
                repo: repo.clone(),
                consent,
                instruction_files: Vec::new(),
            }),
            Err(closed) if recipient == Recipient::Judge => Err(change_not_allowed(repo, closed)),
            Err(closed) => Err(Code::TransmissionNotAllowed
                .because(format!(
                    "no model may be sent the reviews of {} by this route ({closed})",
                    repo.name
                ))
                .hint(format!(
                    "The user can switch a route on with `repo-knowledge setup {}`.",
                    repo.name
                ))),
        }
    }

    /// Has the record of what is sent name these files.
    pub fn about_files(self, instruction_files: Vec<String>) -> Self {
        Self {
            instruction_files,
            ..self
        }
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    pub fn route(&self) -> Route {
        self.consent.route()
    }

    /// The hunks that this route may see, when it would like the `wanted` ones.
    pub fn hunks(&self, wanted: Hunks) -> Hunks {
        if self.route() == Route::HostAssisted
            && !consent::includes_hunks(self.repo.config(), &self.repo.names)
        {
            Hunks::None
        } else {
            wanted
        }
    }

    /// Records a payload for the connected agent, in the change that precedes the answer to it.
    pub fn record(
        &self,
        ledger: &LedgerChange,
        threads: Vec<ThreadId>,
        payload: &impl Serialize,
    ) -> Result<()> {
        refuse_credentials(payload)?;
        ledger.add_transmission(&self.transmission(threads, canonical::json(payload).len()))
    }

    /// Fails if the provider could not be asked, so that no call is counted or recorded in vain.
    pub async fn check_login(&self, session: &Session) -> Result<(), CallError> {
        let checked = providers::check_ready(session, &self.consent, &self.repo.config().llm).await;
        checked.map_err(CallError::Failed)
    }

    pub async fn ask(
        &self,
        session: &Session,
        threads: Vec<ThreadId>,
        prompt: &Prompt,
    ) -> Result<Answer, CallError> {
        self.send(session, self.transmission(threads, 0), prompt)
            .await
    }

    /// Asks about the changes to `changed_files`. The gate must have been opened for the judge.
    pub async fn ask_about_change(
        &self,
        session: &Session,
        changed_files: Vec<String>,
        prompt: &Prompt,
    ) -> Result<Answer, CallError> {
        let transmission = Transmission {
            changed_files,
            ..self.transmission(Vec::new(), 0)
        };
        self.send(session, transmission, prompt).await
    }

    /// Fills in the size of `transmission`, which depends on the route's escapes.
    async fn send(
        &self,
        session: &Session,
        mut transmission: Transmission,
        prompt: &Prompt,
    ) -> Result<Answer, CallError> {
        transmission.bytes = EscapedPrompt::new(prompt, self.route()).bytes();
        self.record_now(transmission).await?;
        let answer = providers::ask(session, &self.consent, &self.repo.config().llm, prompt).await;
        answer.map_err(CallError::Failed)
    }

    pub async fn ask_jev(
        &self,
        key: &str,
        threads: Vec<ThreadId>,
        request: &jev::Request,
    ) -> Result<Vec<jev::Classification>, CallError> {
        refuse_credentials(request)?;
        self.record_now(self.transmission(threads, canonical::json(request).len()))
            .await?;
        request
            .send(&self.consent, key)
            .await
            .map_err(CallError::Failed)
    }

    async fn record_now(&self, transmission: Transmission) -> Result<()> {
        let store = self.repo.store.clone();
        blocking(move || store.write_ledger(|ledger| ledger.add_transmission(&transmission))).await
    }

    fn transmission(&self, thread_ids: Vec<ThreadId>, bytes: usize) -> Transmission {
        let config = self.repo.config();
        let model = match self.route() {
            Route::HostAssisted => None,
            Route::Jev => Some(config.merge_classifier.model.clone()),
            _ => config.llm.model.as_deref().map(str::to_owned),
        };
        Transmission {
            at: Time::now(),
            route: self.route(),
            model,
            thread_ids,
            changed_files: Vec::new(),
            instruction_files: self.instruction_files.clone(),
            bytes,
        }
    }
}

fn change_not_allowed(repo: &Repo, closed: Closed) -> Error {
    let name = &repo.name;
    let consent =
        format!("`allowDiffTransmission` to true under `repoPolicies.\"{name}\"` in config.json.");
    let hint = match closed {
        Closed::ModeDisabled | Closed::CloudTransmissionDisabled => {
            format!(
                "It takes a person to choose a model with `repo-knowledge setup`, and to set {consent}"
            )
        }
        Closed::DiffTransmissionDisabled => format!("A person can consent by setting {consent}"),
        Closed::RepositoryPolicyDenied => "repoPolicies in config.json forbids it.".to_owned(),
    };
    Code::TransmissionNotAllowed
        .because(format!(
            "no model may be sent your change to {name} ({closed})"
        ))
        .hint(hint)
}

/// Asks about the built-in corpus of `eval`. That is no repository's text, so no ledger records it.
pub async fn ask_about_corpus(
    session: &Session,
    consent: &Consent,
    config: &Config,
    prompt: &Prompt,
) -> Result<Answer, Failure> {
    providers::ask(session, consent, &config.llm, prompt).await
}

pub fn refuse_credentials(payload: &impl Serialize) -> Result<()> {
    let findings = secrets::scan(payload);
    if findings.is_empty() {
        Ok(())
    } else {
        Err(credentials_found(findings))
    }
}

pub fn credentials_found(findings: Vec<Finding>) -> Error {
    let places: Vec<_> = findings
        .iter()
        .map(|finding| format!("{} at {}", finding.kind, finding.path))
        .collect();
    Code::SensitiveContentDetected
        .because(format!(
            "found what looks like a credential: {}",
            places.join(", ")
        ))
        .hint("Remove it from the text, and revoke it if it is real.")
        .details(Details::Sensitive { findings })
}
