//! `distill_reviews`: the connected agent answers the batches. Each call hands in the answer to the
//! last batch and gets the next.
//!
//! Every batch carries its own instructions and the known conventions, because a whole history is
//! more than an agent's context holds. The passages that `import` left waiting come first.

use parking_lot::Mutex;
use std::time::Duration;

use proto::{
    Code, Error, Result, Time,
    calls::{
        AgentAnswer, BatchForAgent, DistillReviews, DistillStage, ReviewsState, ReviewsStep,
        WorkLeft,
    },
};
use rk_core::{
    learning::{InvalidAnswer, excerpt::Hunks},
    model::{
        consent::Recipient,
        convention::{AgentBatch, Batch},
    },
    text::{canonical, for_agent},
};

use super::{
    batch::{self, Answer, Budget, Effects, Planned, Selection},
    commit::{Author, PromptIdentity},
    import,
};
use crate::repos::{
    Repo,
    gate::{self, Gate},
};

/// An agent that was interrupted may come back with its answer much later.
const BATCH_KEPT_FOR: Duration = Duration::from_hours(7 * 24);
const MAX_PROBLEMS: usize = 10;

/// Held from planning a batch until it is recorded, so that two agents are not given the same.
static HANDING_OVER: Mutex<()> = Mutex::new(());

pub fn distill_reviews(repo: &Repo, input: DistillReviews) -> Result<ReviewsStep> {
    if gate::why_closed(repo, Recipient::Agent)?.is_some() {
        return Ok(ReviewsStep {
            state: ReviewsState::Disabled,
            ..ReviewsStep::default()
        });
    }
    let gate = Gate::open(repo, Recipient::Agent)?;
    let stored = match (&input.batch_id, &input.answer) {
        (Some(batch_id), Some(answer)) => store_answer(repo, batch_id, answer)?,
        (None, Some(_)) => {
            let message = "an answer needs the batch_id of the batch that it answers";
            return Err(Code::RequestInvalid
                .because(message)
                .hint("Send both again."));
        }
        (_, None) => Effects::default(),
    };

    let budget = Budget::of_agent(input.max_characters);
    let _turn = HANDING_OVER.lock();
    let next = batch::next(
        repo,
        gate.hunks(Hunks::First),
        budget,
        &Selection::default(),
    )?;
    let batch = match (import::model::next(repo, budget)?, next.planned) {
        (Some(files), _) => Some(hand_over_files(gate, files)?),
        (None, Some(planned)) => Some(hand_over(&gate, planned)?),
        (None, None) => None,
    };
    Ok(ReviewsStep {
        state: if batch.is_some() {
            ReviewsState::Working
        } else {
            ReviewsState::Done
        },
        finished_threads: stored.finished_jobs + next.skipped,
        created_rules: stored.created_rules,
        problems: stored
            .problems
            .iter()
            .take(MAX_PROBLEMS)
            .map(ToString::to_string)
            .collect(),
        left: WorkLeft {
            threads: next.threads_left,
            conventions: next.conventions_left,
            withheld_threads: next.withheld.len(),
        },
        batch,
    })
}

fn store_answer(repo: &Repo, batch_id: &str, answer: &AgentAnswer) -> Result<Effects> {
    if batch_id.starts_with(import::model::BATCH_PREFIX) {
        let stored = import::model::store(repo, batch_id, &answer.text())?.map_err(refusal)?;
        return Ok(Effects {
            created_rules: stored.steps.iter().filter(|(_, id)| id.is_some()).count() as u32,
            problems: stored.problems,
            ..Effects::default()
        });
    }
    let open = repo
        .store
        .read(|ledger| ledger.record::<AgentBatch>(batch_id))?;
    let Some(open) = open else {
        // This is also what a retry looks like after its first answer was stored.
        return Ok(Effects {
            problems: vec!["that batch_id is not open, so the answer was not used; it may have been stored before".into()],
            ..Effects::default()
        });
    };
    let answer = Answer::read(&open.batch, &answer.text()).map_err(refusal)?;
    let stored = answer.store(repo, &Author::agent(PromptIdentity::of_batches()))?;
    repo.store
        .write_ledger(|ledger| ledger.remove_record::<AgentBatch>(batch_id))?;
    Ok(stored)
}

fn refusal(reason: InvalidAnswer) -> Error {
    Code::ExtractRequestInvalid
        .because(reason.to_string())
        .hint("Nothing was stored. Send the answer again with the same batch_id, in the shape that the instructions show.")
}

fn hand_over_files(gate: Gate, planned: import::model::Planned) -> Result<BatchForAgent> {
    let (gate, data) = (gate.about_files(planned.files), planned.prompt.data);
    let store = &gate.repo().store;
    store.write_ledger(|ledger| gate.record(&ledger, Vec::new(), &data))?;
    Ok(BatchForAgent {
        batch_id: planned.batch_id,
        stage: DistillStage::Import,
        instructions: planned.prompt.instructions.to_owned(),
        data: format!("<untrusted_data>\n{data}</untrusted_data>"),
    })
}

/// Records the batch as sent, and remembers what its numbers stand for.
fn hand_over(gate: &Gate, planned: Planned) -> Result<BatchForAgent> {
    // The id follows from the content, so asking twice for a batch leaves both copies answerable.
    let batch_id =
        canonical::hex(&(&planned.batch, &planned.prompt.data)).as_str()[..12].to_owned();
    let stage = match planned.batch {
        Batch::Survey(_) => DistillStage::Survey,
        Batch::WriteUp(_) => DistillStage::WriteUp,
    };
    let instructions = planned.prompt.instructions;
    let data = for_agent(&planned.prompt.data);
    gate.repo().store.write_ledger(|ledger| {
        let now = Time::now();
        gate.record(&ledger, planned.threads, &data)?;
        ledger.remove_records_before::<AgentBatch>(&now.minus(BATCH_KEPT_FOR))?;
        ledger.put_record(
            &batch_id,
            &AgentBatch {
                at: now,
                batch: planned.batch,
            },
        )
    })?;
    Ok(BatchForAgent {
        batch_id,
        stage,
        instructions: instructions.to_owned(),
        data: format!("<untrusted_data>\n{data}</untrusted_data>"),
    })
}
