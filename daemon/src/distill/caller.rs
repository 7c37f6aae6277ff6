//! Calling models on a repository's behalf: through the gate, within the budget, one call at a time.

use std::sync::Arc;

use proto::{
    Code, RepoName, Result,
    calls::{
        CandidateMatches, Extraction, MergeDecision, NumberedCandidate, Relation, Route, Target,
    },
    ids::ThreadId,
};
use serde::Serialize;

use super::questions::{self, AskedThread};
use crate::{
    distill::Distiller,
    gate::{self, Pass},
    os::blocking,
    providers::{self, Question, jev},
    repos::Repo,
};

/// One thread's candidates, each with its possible matches.
pub struct MergeCase {
    pub thread_id: ThreadId,
    pub candidates: Vec<NumberedCandidate>,
    pub matches: Vec<CandidateMatches>,
}

pub struct Caller {
    pub distiller: Arc<Distiller>,
    name: RepoName,
    session: providers::Session,
    /// Whether nobody asked for these calls, so that they count against the daily limit.
    is_background: bool,
    pub calls: u32,
    /// The model that last answered, if it said.
    pub model: Option<String>,
}

impl Caller {
    pub fn new(distiller: Arc<Distiller>, name: RepoName, is_background: bool) -> Self {
        Self {
            distiller,
            name,
            session: providers::Session::default(),
            is_background,
            calls: 0,
            model: None,
        }
    }

    /// Looked up anew each time, so that withdrawn consent stops the very next call.
    pub async fn repo(&self) -> Result<Repo> {
        self.distiller
            .repos
            .find(Target::named(self.name.clone()))
            .await
    }

    pub async fn extract(&mut self, threads: &[AskedThread]) -> Result<Vec<Result<Extraction>>> {
        let ids = threads
            .iter()
            .map(|thread| thread.thread_id.clone())
            .collect();
        let json = self
            .ask(ids, &threads, &questions::extraction(threads))
            .await?;
        Ok(questions::read_extractions(&json, threads))
    }

    /// Decisions for the candidates of all `cases`, unchecked. Those without matches cost nothing.
    pub async fn decide_merges(&mut self, cases: &[MergeCase]) -> Result<Vec<MergeDecision>> {
        let (mut decisions, mut open, mut threads) = (Vec::new(), Vec::new(), Vec::new());
        for case in cases {
            let by_jev = self.ask_jev(case).await?;
            for (candidate, offer) in case.candidates.iter().zip(&case.matches) {
                match by_jev
                    .iter()
                    .find(|decision| decision.candidate_id == offer.candidate_id)
                {
                    Some(decision) => decisions.push(decision.clone()),
                    None if offer.possible_matches.is_empty() => decisions.push(different(offer)),
                    None => {
                        open.push((candidate, offer));
                        threads.push(case.thread_id.clone());
                    }
                }
            }
        }
        if !open.is_empty() {
            threads.dedup();
            let (candidates, matches): (Vec<_>, Vec<_>) = open.iter().copied().unzip();
            let json = self
                .ask(threads, &open, &questions::merge(&candidates, &matches))
                .await?;
            decisions.extend(questions::read_decisions(&json)?);
        }
        Ok(decisions)
    }

    /// The decisions that Jev is sure enough of; none if it is off or fails, and the provider decides.
    async fn ask_jev(&mut self, case: &MergeCase) -> Result<Vec<MergeDecision>> {
        let repo = self.repo().await?;
        if Pass::for_route(&repo, Route::Jev).is_err()
            || case
                .matches
                .iter()
                .all(|offer| offer.possible_matches.is_empty())
        {
            return Ok(Vec::new());
        }
        let Some(key) = jev::key().await else {
            return Ok(Vec::new());
        };
        let settings = &repo.config().merge_classifier;
        let request = jev::Request::new(&settings.model, &case.candidates, &case.matches);
        self.release(
            &repo,
            Route::Jev,
            vec![case.thread_id.clone()],
            &request,
            crate::text::canonical::json(&request).len(),
        )
        .await?;
        let answers = request
            .send(&key)
            .await
            .inspect_err(|failure| tracing::warn!("{}", failure.error().message))
            .unwrap_or_default();
        let sure = answers.into_iter().filter(|answer| {
            answer.decision.relation != Relation::Same
                || answer.confidence >= settings.minimum_same_confidence
        });
        Ok(sure.map(|answer| answer.decision).collect())
    }

    async fn ask(
        &mut self,
        threads: Vec<ThreadId>,
        data: &impl Serialize,
        question: &Question,
    ) -> Result<String> {
        let distiller = Arc::clone(&self.distiller);
        let _turn = distiller.turn().await;
        let repo = self.repo().await?;
        let (route, llm) = (gate::open_route(&repo)?, &repo.config().llm);
        providers::check_login(&self.session, route, llm).await?;
        let count = threads.len();
        self.release(
            &repo,
            route,
            threads,
            data,
            question.for_route(route).bytes(),
        )
        .await?;
        let answer = providers::ask(&self.session, route, llm, question).await;
        match &answer {
            Ok(_) => tracing::info!("{}: {route} answered about {count} threads", repo.name),
            Err(failure) => tracing::warn!("{}: {}", repo.name, failure.error().message),
        }
        let answer = answer?;
        self.model = answer.model.or(self.model.take());
        Ok(answer.json)
    }

    async fn release(
        &mut self,
        repo: &Repo,
        route: Route,
        threads: Vec<ThreadId>,
        data: &impl Serialize,
        bytes: usize,
    ) -> Result<()> {
        let transmission = Pass::for_route(repo, route)?.clear(threads, data, bytes)?;
        let (distiller, repo, is_background) = (
            Arc::clone(&self.distiller),
            repo.clone(),
            self.is_background,
        );
        blocking(move || {
            let limit = repo.config().llm.daily_call_limit;
            if is_background
                && !distiller
                    .state
                    .update(|state| !state.paused && state.background_calls.take_one_of(limit))?
            {
                return Err(Code::TransmissionNotAllowed
                    .because("background calls are paused, or used up for today"));
            }
            repo.store
                .write_ledger(|change| change.add_transmission(&transmission))
        })
        .await?;
        self.calls += 1;
        Ok(())
    }
}

pub fn different(offer: &CandidateMatches) -> MergeDecision {
    MergeDecision {
        candidate_id: offer.candidate_id.clone(),
        relation: Relation::Different,
        target_id: None,
    }
}
