//! Puts the waiting passages to a model, batch by batch. They wait in the ledger, so the provider
//! and the connected agent take them up alike, and a failure loses nothing.

use proto::{Result, ids::KnowledgeId};
use rk_core::{
    learning::{
        InvalidAnswer, Prompt, excerpt,
        import::by_model::{self, Excerpt},
        known::{self, Known},
    },
    model::{
        consent::Recipient,
        import::{ImportBatch, ModelReading, Passage, WaitingFile},
    },
    text::{canonical, sorted_set},
};

use super::{
    plan::{self, Step},
    project::Project,
    save,
};
use crate::{
    adapters::{
        os::blocking,
        providers::{self, Failure},
    },
    learning::{Budget, caller::Caller},
    repos::{Repo, gate::CallError},
};

/// What the ids of these batches begin with.
pub const BATCH_PREFIX: &str = "import-";
/// An answer is longer than the text that it is about, so the text gets this part of a budget.
const PARTS_OF_BUDGET: usize = 6;
/// An answer that finds no rule in this many numbered lines is not believed.
const SIZEABLE_BATCH: usize = 10;

pub struct Planned {
    pub batch_id: String,
    pub prompt: Prompt,
    /// The files whose text is in the prompt.
    pub files: Vec<String>,
}

/// Ends the wait of the files that have been deleted, or that git now ignores.
pub fn drop_unshared(repo: &Repo, project: &Project) -> Result<()> {
    let is_shared = |file: &WaitingFile| project.shares(&project.root.join(&file.path));
    let reading: ModelReading = repo.store.read(|ledger| ledger.singleton())?;
    if !reading.waiting.iter().all(is_shared) {
        repo.store.write_ledger(|ledger| {
            ledger.update_singleton(|reading: &mut ModelReading| {
                reading.waiting.retain(is_shared);
                reading.open = None;
            })
        })?;
    }
    Ok(())
}

/// Plans the next batch, and makes it the open one.
pub fn next(repo: &Repo, budget: Budget) -> Result<Option<Planned>> {
    let reading: ModelReading = repo.store.read(|ledger| ledger.singleton())?;
    let bytes = budget.bytes / PARTS_OF_BUDGET;
    let excerpt = Excerpt::of(&reading.waiting, bytes);
    if excerpt.lines.is_empty() {
        return Ok(None);
    }
    let files = sorted_set(excerpt.lines.iter().map(|line| line.path.clone()).collect());
    let known = known_rules(repo, &files, &excerpt.text, 2 * bytes);
    let prompt = excerpt.prompt(&Vec::from_iter(known.iter().map(|rule| rule.text.as_str())));
    let batch_id = format!(
        "{BATCH_PREFIX}{:.12}",
        canonical::hex(&prompt.data).as_str()
    );
    let batch = ImportBatch {
        id: batch_id.clone(),
        known: known.into_iter().map(|rule| rule.id).collect(),
        lines: excerpt.lines,
    };
    repo.store.write_ledger(|ledger| {
        ledger.update_singleton(|reading: &mut ModelReading| reading.open = Some(batch))
    })?;
    Ok(Some(Planned {
        batch_id,
        prompt,
        files,
    }))
}

/// Rules of any status. Those that came from these `files` are the likeliest twins.
fn known_rules(repo: &Repo, files: &[String], text: &str, bytes: usize) -> Vec<Known> {
    let (mut all, mut from_files) = (Vec::new(), Vec::new());
    for (number, entry) in repo.store.catalog().entries().iter().enumerate() {
        let front = entry.file.front();
        let sentence = excerpt::of_text(&front.rule).filter(|_| !front.is_personal());
        all.extend(sentence.map(|sentence| Known::new(number, front.id.clone(), &sentence, 0)));
        if front
            .imported_from()
            .is_some_and(|source| files.contains(&source.place.path))
        {
            from_files.push(front.id.clone());
        }
    }
    known::select(all, &from_files, text, bytes)
}

#[derive(Default)]
pub struct Stored {
    /// Each with the id of the rule that it made.
    pub steps: Vec<(Step, Option<KnowledgeId>)>,
    pub problems: Vec<InvalidAnswer>,
    /// How many passages no longer wait although they were not read. The next import has them again.
    pub unread: usize,
}

/// Stores the answer to the open batch, unless nothing in it can be used. If only some entries
/// cannot, the passages that no other entry names go on waiting.
pub fn store(repo: &Repo, batch_id: &str, answer: &str) -> Result<Result<Stored, InvalidAnswer>> {
    repo.store.write(|change| {
        let mut stored = Stored::default();
        let mut reading: ModelReading = change.singleton()?;
        let Some(batch) = reading.open.take_if(|batch| batch.id == batch_id) else {
            stored
                .problems
                .push("that batch is not open, so the answer was not used".into());
            return Ok(Ok(stored));
        };
        let mut statements = Vec::new();
        for entry in by_model::read(answer, &batch).unwrap_or_else(|reason| vec![Err(reason)]) {
            match entry {
                Ok(statement) => statements.push(statement),
                Err(reason) => stored.problems.push(reason),
            }
        }
        if statements.is_empty() && !stored.problems.is_empty() {
            return Ok(Err(stored.problems.remove(0)));
        }

        if statements.is_empty() && batch.lines.len() >= SIZEABLE_BATCH {
            stored.unread = reading.set_aside(&batch);
            stored.problems.push(
                "no rule was found in these passages, so they do not count as read; tell the user \
                 to run `repo-knowledge import` again, or with --no-model"
                    .into(),
            );
            change.put_singleton(&reading)?;
            return Ok(Ok(stored));
        }

        let is_settled = |passage: &&Passage| {
            let mut ties = statements
                .iter()
                .flat_map(|found| &found.instruction.by_model);
            stored.problems.is_empty() || ties.any(|tie| tie.passages.contains(&passage.key))
        };
        let passages = batch.lines.iter().flat_map(|line| &line.passages);
        reading
            .read
            .extend(passages.filter(is_settled).map(Passage::mark));
        reading.forget_what_was_read();
        change.put_singleton(&reading)?;
        for step in plan::steps(statements, change.catalog, change.ledger())? {
            let id = save::step(change, repo, &step)?;
            stored.steps.push((step, id));
        }
        Ok(Ok(stored))
    })
}

/// Asks the provider until nothing waits, and hands each stored answer to `count`.
pub async fn ask_provider(mut caller: Caller, mut count: impl FnMut(Stored)) -> Result<()> {
    let gate = caller.gate(Recipient::Provider).await?;
    let mut budget = Budget::of_provider(gate.route(), gate.repo().config());
    loop {
        let repo = gate.repo().clone();
        let Some(planned) = blocking(move || next(&repo, budget)).await? else {
            return Ok(());
        };
        let halved = Budget::clamped(budget.bytes / 2);
        let answer = match caller.ask_about_files(planned.files, &planned.prompt).await {
            Err(CallError::Failed(Failure::QuestionTooLong(_) | Failure::AnswerTooLong(_)))
                if halved != budget =>
            {
                budget = halved;
                continue;
            }
            answer => answer?,
        };
        let repo = gate.repo().clone();
        let stored = blocking(move || store(&repo, &planned.batch_id, &answer.json)).await?;
        count(stored.map_err(|reason| providers::invalid(reason.to_string()))?);
    }
}
