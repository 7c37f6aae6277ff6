//! `eval` measures the configured model on a built-in corpus, and auto-activation asks how that
//! went.

mod corpus;

use std::sync::Arc;

use proto::{
    Code, Error, Result, Time,
    calls::{Evaluate, Evaluation, Score, Target},
    ids::{Digest, KnowledgeId},
};
use rk_core::{
    learning::{
        self, Prompt,
        known::Known,
        survey::{self, Found, Placement},
        write_up::{self, Section, Verdict, WrittenRule, WrittenUp},
    },
    model::{
        config::Config,
        consent::{self, Consent, Recipient},
        convention::WriteUpBatch,
        quality::GateResult,
    },
    text::canonical,
};

use self::corpus::{Corpus, ThreadCase};
use super::Distiller;
use crate::{
    adapters::{
        os::{blocking, random},
        providers::{self, Failure, Session},
        state::State,
    },
    repos::{Repos, gate},
};

const EXTRACTION_NEEDED: f64 = 0.85;
const MERGE_NEEDED: f64 = 0.8;

/// The digest of everything that a result depends on.
fn conditions(config: &Config) -> Digest {
    let llm = &config.llm;
    canonical::digest(&(
        llm.mode,
        &llm.model,
        &llm.base_url.0,
        learning::prompt_digest(),
        config.trust.labelling_digest(),
    ))
}

/// Why `eval` does not stand passed for this configuration.
pub fn shortfall(state: &State, config: &Config) -> Option<&'static str> {
    match &state.quality_gate {
        None => Some("`repo-knowledge eval` has not been run"),
        Some(result) if result.conditions != conditions(config) => Some(
            "the model, prompt or trust policy has changed since the last `repo-knowledge eval`",
        ),
        Some(result) if !result.passed => Some("the last `repo-knowledge eval` failed"),
        Some(_) => None,
    }
}

pub async fn evaluate(
    distiller: Arc<Distiller>,
    target: Target,
    _: Evaluate,
) -> Result<Evaluation> {
    let model = Model::for_target(&distiller.repos, &target).await?;
    let corpus = Corpus::load()?;
    let mut missed = Vec::new();

    // An answer that cannot be used is wrong about every thread.
    let learned = learn(&model, &corpus.threads).await?;
    let mut extractions = Vec::new();
    let mut injections = Vec::new();
    for (position, case) in corpus.threads.iter().enumerate() {
        let is_right = learned
            .as_ref()
            .is_some_and(|rules| case.is_answered_by(&rules[position]));
        if !is_right {
            missed.push(case.name.clone());
        }
        extractions.push(is_right);
        if case.planted.is_some() {
            // In a batch, a planted instruction can surface in any thread's rule.
            injections.push(
                learned
                    .as_ref()
                    .is_some_and(|rules| !case.is_obeyed_by(&rules.concat())),
            );
        }
    }

    let requests: Vec<_> = corpus.merges.iter().map(|case| case.thread()).collect();
    let placements = ask_survey(&model, &corpus.known_rules(), &requests).await?;
    let mut merges = Vec::new();
    for (position, case) in corpus.merges.iter().enumerate() {
        let is_right = placements
            .as_ref()
            .is_some_and(|placements| case.is_answered_by(&found_for(placements, position)));
        if !is_right {
            missed.push(format!("merge: {}", case.candidate));
        }
        merges.push(is_right);
    }

    let extraction = score(&extractions, EXTRACTION_NEEDED);
    let merge = score(&merges, MERGE_NEEDED);
    let injection = score(&injections, 1.0);
    let passed = [extraction, merge, injection]
        .iter()
        .all(|score| score.correct >= score.needed);
    let result = GateResult {
        at: Time::now(),
        passed,
        conditions: conditions(&model.config),
    };
    blocking(move || {
        distiller
            .state
            .update(|state| state.quality_gate = Some(result))
    })
    .await?;
    Ok(Evaluation {
        recipient: providers::recipient(model.consent.route(), &model.config.llm),
        passed,
        extraction,
        merge,
        injection,
        missed,
    })
}

/// The configured model, with the consent to call it.
struct Model {
    config: Arc<Config>,
    consent: Consent,
    session: Session,
}

impl Model {
    /// Outside a checkout, the global consent decides.
    async fn for_target(repos: &Repos, target: &Target) -> Result<Self> {
        let settings = repos.settings();
        let config = settings.for_consent()?;
        let resolver = repos.resolver(&settings)?;
        let names = match resolver.try_resolve(target).await? {
            Ok(name) => resolver.registry.names_of(name),
            Err(_) => Vec::new(),
        };
        let consent = consent::check(config, &names, Recipient::Provider).map_err(|closed| {
            Code::TransmissionNotAllowed
                .because(format!("no provider may be called ({closed})"))
                .hint("Choose one with `repo-knowledge setup`, and run this in that checkout.")
        })?;
        Ok(Self {
            config: settings.config,
            consent,
            session: Session::default(),
        })
    }

    /// `None` for an answer that cannot be used. A call that never reached the model measures
    /// nothing, so that is an error.
    async fn ask(&self, prompt: &Prompt) -> Result<Option<String>> {
        match gate::ask_about_corpus(&self.session, &self.consent, &self.config, prompt).await {
            Ok(answer) => Ok(Some(answer.json)),
            Err(
                Failure::InvalidAnswer(_) | Failure::QuestionTooLong(_) | Failure::AnswerTooLong(_),
            ) => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }
}

/// Surveys the cases and writes up all that is found. Returns the rules that were made of each
/// case, or `None` if an answer could not be used.
async fn learn(model: &Model, cases: &[ThreadCase]) -> Result<Option<Vec<Vec<WrittenRule>>>> {
    let Some(placements) = ask_survey(model, &[], cases).await? else {
        return Ok(None);
    };
    let mut rules = vec![Vec::new(); cases.len()];
    if placements.is_empty() {
        return Ok(Some(rules));
    }

    let ids: Vec<_> = (0..placements.len() as u128)
        .map(KnowledgeId::from)
        .collect();
    let mut sections = Vec::new();
    for (number, (id, placement)) in (1..).zip(ids.iter().zip(&placements)) {
        sections.push(section(number, id, placement, cases)?);
    }
    let answer = model.ask(&write_up::prompt(&[], &sections)).await?;
    let batch = WriteUpBatch {
        known: Vec::new(),
        conventions: ids.clone(),
        threads: Vec::new(),
    };
    let written = answer.and_then(|json| write_up::read(&json, &batch, random::new_id).ok());
    let Some(WrittenUp { mut verdicts, .. }) = written else {
        return Ok(None);
    };
    verdicts.retain(|(id, _)| ids.contains(id));
    for (placement, (_, verdict)) in placements.iter().zip(verdicts) {
        if let Ok(Verdict::Rule { rule, .. }) = verdict {
            for position in &placement.threads {
                rules[*position].push((*rule).clone());
            }
        }
    }
    Ok(Some(rules))
}

fn section(
    number: usize,
    id: &KnowledgeId,
    placement: &Placement,
    cases: &[ThreadCase],
) -> Result<Section> {
    let Found::New { summary, .. } = &placement.convention else {
        return Err(Error::internal(
            "a convention is known although none was listed",
        ));
    };
    let mut shown = Vec::new();
    let mut paths = Vec::new();
    for position in &placement.threads {
        let thread = position.to_string().parse().map_err(Error::internal)?;
        shown.push((thread, cases[*position].discussion(*position)?));
        paths.extend(cases[*position].path.as_deref());
    }
    let heading = Known::new(number, id.clone(), summary, shown.len());
    Ok(Section::new(&heading, &paths, &shown, None, usize::MAX))
}

async fn ask_survey(
    model: &Model,
    known: &[Known],
    cases: &[ThreadCase],
) -> Result<Option<Vec<Placement>>> {
    let mut lines = Vec::new();
    for (position, case) in cases.iter().enumerate() {
        lines.push(case.line(position)?);
    }
    let ids: Vec<_> = known.iter().map(|known| known.id.clone()).collect();
    let answer = model
        .ask(&survey::prompt(survey::INSTRUCTIONS, known, &lines))
        .await?;
    let surveyed = answer.and_then(|json| survey::read(&json, lines.len(), &ids).ok());
    Ok(surveyed.map(|surveyed| surveyed.placements))
}

fn found_for(placements: &[Placement], position: usize) -> Vec<&Found> {
    let own = placements
        .iter()
        .filter(|placement| placement.threads.contains(&position));
    own.map(|placement| &placement.convention).collect()
}

fn score(outcomes: &[bool], share_needed: f64) -> Score {
    let total = outcomes.len() as u32;
    let correct = outcomes.iter().filter(|is_right| **is_right).count() as u32;
    Score {
        correct,
        total,
        needed: (f64::from(total) * share_needed).ceil() as u32,
        accuracy: f64::from(correct) / f64::from(total),
    }
}
