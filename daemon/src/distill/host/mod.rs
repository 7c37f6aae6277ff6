//! Distillation by the connected agent's own model.

mod prepare;
mod submit;

use proto::{
    Result,
    calls::{FinalizeHandle, MergeQuestion},
    ids::Hex,
};

pub use self::{prepare::prepare, submit::submit};
use super::twins;
use crate::{
    gate::Pass,
    model::job::{Handle, Holder, Job},
    os::random,
    store::Change,
    text::canonical,
};

/// Asks how a leased job's candidates relate to today's rules, under a new handle, and saves the job.
fn ask_about_merges(change: &Change, pass: &Pass, job: &mut Job) -> Result<MergeQuestion> {
    let possible_matches = twins::possible_matches(
        change.catalog,
        change.ledger(),
        &job.thread_id,
        &job.candidates,
    )?;
    let (finalize_token, match_set_digest) = (random::new_token(), digest_of(&possible_matches));
    let Some(crate::model::job::Lease {
        holder: Holder::Host { handles, .. },
        expires_at,
    }) = &mut job.lease
    else {
        return Err(proto::Error::internal("the job is not leased to an agent"));
    };
    handles.push(Handle {
        token: Hex::of(&finalize_token),
        matches: match_set_digest.clone(),
    });
    let finalize_handle = FinalizeHandle {
        finalize_token,
        lease_generation: job.generation,
        expires_at: expires_at.clone(),
    };
    pass.release(
        change,
        vec![job.thread_id.clone()],
        &(&job.candidates, &possible_matches),
    )?;
    change.put_job(job)?;
    Ok(MergeQuestion {
        candidate_set_sha256: canonical::hex(&job.candidates),
        match_set_digest,
        possible_matches,
        finalize_handle,
    })
}

/// Blind to order, which shifts whenever any other rule is added.
fn digest_of(matches: &[proto::calls::CandidateMatches]) -> Hex {
    let pairs = matches.iter().flat_map(|each| {
        each.possible_matches
            .iter()
            .map(|rule| (&each.candidate_id, &rule.etag))
    });
    canonical::hex(&crate::text::sorted_set(pairs.collect()))
}
