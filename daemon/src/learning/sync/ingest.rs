//! Storing one pull request that was read whole, and what follows for jobs and evidence.

use std::collections::HashMap;

use proto::{
    Result,
    calls::{BotWarning, Ingested, WarningCode},
    vocabulary::{ActorKind, Trust},
};
use rk_core::model::{
    config::Config,
    thread::{StoredPullRequest, Thread},
    trust,
};

use crate::{
    adapters::{github::Fetched, os::random},
    learning::queue,
    store::{Change, evidence},
};

pub fn store(change: &mut Change, config: &Config, read: Fetched) -> Result<Ingested> {
    let Fetched {
        pull_request,
        mut threads,
        began_at,
        is_small,
    } = read;
    let before = change.pull_request(pull_request.number)?;
    let mut stored: HashMap<_, _> = change
        .threads_of(pull_request.number)?
        .into_iter()
        .map(|thread| (thread.id.clone(), thread))
        .collect();
    // An `ingest` and a sync can overlap, and the older read must not undo the newer.
    let is_overtaken = before
        .as_ref()
        .is_some_and(|before| began_at < before.read_at && before.read_at <= change.now);
    if is_overtaken {
        threads = stored.values().cloned().collect();
    }
    let mut result = Ingested {
        repo_id: change.repo_id.clone(),
        snapshot_id: random::new_id(),
        new_threads: 0,
        changed_threads: 0,
        removed_threads: 0,
        unchanged: 0,
        jobs_created: 0,
        distilled: 0,
        pending: 0,
        warnings: Vec::new(),
    };

    for mut thread in threads {
        for comment in &mut thread.comments {
            comment.actor = trust::label(&comment.actor, &config.trust);
        }
        let earlier = stored.remove(&thread.id);
        let is_unchanged = earlier
            .as_ref()
            .is_some_and(|earlier| says_the_same(earlier, &thread));
        match &earlier {
            None => result.new_threads += 1,
            Some(_) if !is_unchanged => result.changed_threads += 1,
            Some(earlier) => {
                result.unchanged += 1;
                thread.observed_at = earlier.observed_at.clone();
            }
        }
        if earlier.as_ref() != Some(&thread) {
            change.put_thread(&thread)?;
        }
        result.jobs_created += u32::from(queue::follow(change, config, &thread)?);
        if earlier.is_some() && !is_unchanged {
            evidence::follow(change, &thread)?;
        }
        warn_of_unknown_bots(&thread, config, &mut result.warnings);
    }
    for gone in stored.into_keys() {
        change.remove_thread(&gone)?;
        queue::retire(change, &gone)?;
        evidence::withdraw(change, &gone, |_| true)?;
        result.removed_threads += 1;
    }

    result.pending = result.jobs_created;
    let changes = result.new_threads + result.changed_threads + result.removed_threads;
    if changes == 0
        && let Some(before) = before
    {
        result.snapshot_id = before.snapshot_id;
    }
    if !is_overtaken {
        let snapshot_id = result.snapshot_id.clone();
        change.put_pull_request(&StoredPullRequest {
            pull_request,
            snapshot_id,
            read_at: began_at,
            is_small,
        })?;
    }
    Ok(result)
}

fn says_the_same(earlier: &Thread, later: &Thread) -> bool {
    (earlier.is_resolved, earlier.is_outdated) == (later.is_resolved, later.is_outdated)
        && (earlier.comments == later.comments && earlier.path == later.path
            || earlier.content_fingerprint() == later.content_fingerprint())
}

fn warn_of_unknown_bots(thread: &Thread, config: &Config, warnings: &mut Vec<BotWarning>) {
    for comment in thread.non_noise_comments() {
        let actor = &comment.actor;
        if actor.actor_kind != ActorKind::Bot
            || actor.trust == Trust::Trusted
            || trust::is_excluded(actor, config)
        {
            continue;
        }
        let known = warnings.iter().position(|warning| {
            (&warning.actor_id, &warning.login) == (&actor.actor_id, &actor.login)
        });
        let warning = match known {
            Some(index) => &mut warnings[index],
            None => warnings.push_mut(BotWarning {
                code: WarningCode::UnknownBotRawOnly,
                config_path: "trust.aiReviewers".to_owned(),
                actor_id: actor.actor_id.clone(),
                login: actor.login.clone(),
                comment_ids: Vec::new(),
                thread_ids: Vec::new(),
            }),
        };
        warning.comment_ids.push(comment.id.clone());
        if !warning.thread_ids.contains(&thread.id) {
            warning.thread_ids.push(thread.id.clone());
        }
    }
}
