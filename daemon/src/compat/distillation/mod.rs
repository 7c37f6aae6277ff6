//! `prepare_distillation` and `submit_distillation`: an agent distils one thread at a time.
//!
//! The agent leases a job, submits its candidates (extract), is shown the rules that resemble them,
//! and submits how they relate (finalize). This is repo-knowledge-mcp's protocol, kept for the
//! programs that speak it.

mod finalize;
mod prepare;
mod submit;

use proto::{
    Error, Result,
    calls::{CandidateMatches, Extraction, FinalizeHandle, MergeQuestion},
    catalogue::plain_schema,
    ids::Hex,
};
use rk_core::{
    model::job::{Handle, Job},
    text::{canonical, sorted_set},
};

pub use self::{prepare::prepare, submit::submit};
use crate::{
    adapters::os::random,
    learning::{commit::PromptIdentity, similar},
    repos::gate::Gate,
    store::Change,
};

const INSTRUCTIONS: [&str; 3] = [
    include_str!("prompts/extract.md"),
    include_str!("prompts/merge.md"),
    include_str!("prompts/host.md"),
];

fn prompt_identity() -> PromptIdentity {
    PromptIdentity {
        version: "lessons-v1",
        digest: canonical::digest(&INSTRUCTIONS),
        schema_version: "lessons-output-v1",
        schema_digest: canonical::digest(&plain_schema::<Extraction>()),
    }
}

/// For each of the job's candidates the rules that resemble it, then those that its thread has
/// supported before.
fn possible_matches(change: &Change, job: &Job) -> Result<Vec<CandidateMatches>> {
    let evidence = change.evidence_from(&job.thread_id)?;
    let earlier = sorted_set(
        evidence
            .into_iter()
            .map(|evidence| evidence.knowledge_id)
            .collect(),
    );
    let mut matches = Vec::new();
    for numbered in &job.candidates {
        let candidate = &numbered.candidate;
        matches.push(CandidateMatches {
            candidate_id: numbered.candidate_id.clone(),
            possible_matches: similar::offers(
                change.catalog,
                &candidate.rule,
                &candidate.detail,
                &earlier,
            ),
        });
    }
    Ok(matches)
}

/// Asks how a leased job's candidates relate to today's rules, under a new handle, and saves the
/// job.
fn ask_about_merges(change: &mut Change, gate: &Gate, job: &mut Job) -> Result<MergeQuestion> {
    let possible_matches = possible_matches(change, job)?;
    let match_set_digest = digest_of(&possible_matches);
    let finalize_token = random::new_token();
    let expires_at = job.lease.as_ref().map(|lease| lease.expires_at.clone());
    let (Some(handles), Some(expires_at)) = (job.handles_mut(), expires_at) else {
        return Err(Error::internal("the job is not leased to an agent"));
    };
    handles.push(Handle {
        token: Hex::of(&finalize_token),
        matches: match_set_digest.clone(),
    });
    gate.record(
        change,
        vec![job.thread_id.clone()],
        &(&job.candidates, &possible_matches),
    )?;
    change.put_job(job)?;
    Ok(MergeQuestion {
        candidate_set_sha256: canonical::hex(&job.candidates),
        match_set_digest,
        possible_matches,
        finalize_handle: FinalizeHandle {
            finalize_token,
            lease_generation: job.generation,
            expires_at,
        },
    })
}

/// The digest ignores the order of the matches, which shifts whenever any other rule is added.
fn digest_of(matches: &[CandidateMatches]) -> Hex {
    let mut pairs = Vec::new();
    for offer in matches {
        for rule in &offer.possible_matches {
            pairs.push((&offer.candidate_id, &rule.etag));
        }
    }
    canonical::hex(&sorted_set(pairs))
}
