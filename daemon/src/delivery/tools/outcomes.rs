//! `record_outcome`: how a rule fared in real work, recorded once however often it is sent.

use proto::{
    Code, Error, Result,
    calls::{OutcomeContext, OutcomeRecorded, RecordOutcome},
    ids::{EventId, KnowledgeId, RepoId},
    vocabulary::{Outcome, Status},
};
use rk_core::{
    model::outcome::RecordedOutcome,
    text::{canonical, terms},
};

use super::paths;
use crate::repos::Repo;

const MAX_KEY_LENGTH: usize = 256;
const MAX_PATHS: usize = 50;

pub fn record(repo: &Repo, input: RecordOutcome) -> Result<OutcomeRecorded> {
    let event_id = match (&input.event_key, input.event_id) {
        (Some(key), None) => id_from_key(key, &input.knowledge_id, repo.store.repo_id())?,
        (None, Some(id)) => id,
        _ => return Err(invalid("give exactly one of event_key and event_id")),
    };
    let outcome = RecordedOutcome {
        knowledge_id: input.knowledge_id,
        outcome: input.outcome,
        at: input.at,
        context: Some(normalized(repo, input.context)?),
        note: Some(input.note.to_string()),
    };
    repo.store.write(|change| {
        let earlier = change.outcome(&event_id)?;
        match &earlier {
            Some(earlier) if *earlier == outcome => {}
            Some(_) => {
                return Err(Code::IdempotencyConflict
                    .because(format!("{event_id} was recorded with other content"))
                    .hint(
                        "Repeat the first call exactly, or use a new event_key for a new result.",
                    ));
            }
            None if change.existing_rule(&outcome.knowledge_id)?.status() != Status::Active => {
                let message = format!("{} is not active", outcome.knowledge_id);
                return Err(Code::KnowledgeNotActive
                    .because(message)
                    .hint("Record outcomes only for rules from get_rules."));
            }
            None => change.put_outcome(&event_id, &outcome)?,
        }
        let totals = change.outcomes_of(&outcome.knowledge_id)?;
        let total = |outcome| totals.get(&outcome).map_or(0, |count| *count as u32);
        Ok(OutcomeRecorded {
            event_id: event_id.clone(),
            knowledge_id: outcome.knowledge_id.clone(),
            outcome: outcome.outcome,
            replayed: earlier.is_some(),
            applied_count: total(Outcome::Applied),
            violation_count: total(Outcome::Violated),
        })
    })
}

/// The key is not stored, so a retry across an adoption needs repo-knowledge-mcp's exact
/// derivation.
fn id_from_key(key: &str, rule: &KnowledgeId, repo_id: &RepoId) -> Result<EventId> {
    let key = terms::normalized(key);
    let key = key.trim();
    if !(1..=MAX_KEY_LENGTH).contains(&key.encode_utf16().count()) {
        return Err(invalid("event_key must have 1 to 256 characters"));
    }
    let identity = serde_json::json!({"event_key": key, "knowledge_id": rule, "repo_id": repo_id, "schema_version": 1});
    let hash = proto::sha256(canonical::json(&identity));
    let mut first_half = [0; 16];
    first_half.copy_from_slice(&hash[..16]);
    Ok(u128::from_be_bytes(first_half).into())
}

fn normalized(repo: &Repo, mut context: OutcomeContext) -> Result<OutcomeContext> {
    if context == OutcomeContext::default() {
        return Err(invalid(
            "context needs one of task_id, pr_number and file_paths",
        ));
    }
    if let Some(given) = &mut context.file_paths {
        if !(1..=MAX_PATHS).contains(&given.len()) {
            return Err(invalid("context.file_paths must have 1 to 50 paths"));
        }
        let paths = paths::normalize(repo, given.iter().map(|path| &**path))
            .map_err(|error| invalid(&error.message))?;
        *given = paths
            .into_iter()
            .map(TryInto::try_into)
            .collect::<Result<_, String>>()
            .map_err(|why| invalid(&why))?;
    }
    Ok(context)
}

fn invalid(message: &str) -> Error {
    Code::RecordOutcomeRequestInvalid
        .because(message)
        .hint("Correct the call; nothing was recorded.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gives_the_id_that_repo_knowledge_mcp_gave() {
        let rule = "kn_01ARZ3NDEKTSV4RRFFQ69G5FAV".parse().unwrap();
        for key in ["task-1", " ｔａｓｋ-１ "] {
            let id = id_from_key(key, &rule, &"R_1".parse().unwrap()).unwrap();
            assert_eq!(id.as_str(), "evt_3V3WF7HJDZF9HT8KMPN31YYG75");
        }
    }
}
