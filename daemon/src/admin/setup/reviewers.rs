//! The people and the bots that have reviewed in a repository, and the user's trust in them.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use proto::{
    Result,
    calls::{
        Done, ListReviewBots, ListReviewers, Reviewer, Target, TrustReviewBots, TrustReviewers,
    },
    vocabulary::{ActorKind, Association, Source, Trust},
};
use rk_core::model::trust;

use crate::{
    adapters::os::blocking,
    learning::queue,
    repos::{Repo, Repos},
};

/// The authors of this kind who still have an account, with how often they commented on somebody
/// else's pull request, most first. Outsiders are among them, because that is how a colleague looks
/// whose membership GitHub hides.
fn of_kind(repo: &Repo, kind: ActorKind) -> Result<Vec<Reviewer>> {
    let mut seen = BTreeMap::new();
    repo.store.read(|ledger| {
        let authors = ledger.pull_request_authors()?;
        ledger.for_each_thread(|thread| {
            for comment in thread.non_noise_comments() {
                let actor = trust::label(&comment.actor, &repo.config().trust);
                let Some(login) = actor.login.filter(|_| actor.actor_kind == kind) else {
                    continue;
                };
                let is_review = authors.get(&thread.pr_number) != Some(&login);
                let key = (login.to_lowercase(), actor.actor_id.clone());
                let reviewer = seen.entry(key).or_insert(Reviewer {
                    login,
                    actor_id: actor.actor_id.unwrap_or_default(),
                    comments: 0,
                    is_trusted: actor.trust == Trust::Trusted,
                    is_outsider: false,
                });
                reviewer.comments += u32::from(is_review);
                reviewer.is_outsider |= kind == ActorKind::User
                    && actor
                        .author_association
                        .is_some_and(Association::is_outsider);
            }
            Ok(())
        })
    })?;
    let mut reviewers: Vec<_> = seen.into_values().collect();
    reviewers.retain(|reviewer| reviewer.comments > 0 || reviewer.is_trusted);
    reviewers.sort_by_key(|reviewer| Reverse(reviewer.comments));
    Ok(reviewers)
}

pub fn people(repo: &Repo, _: ListReviewers) -> Result<Vec<Reviewer>> {
    let mut people = of_kind(repo, ActorKind::User)?;
    people.retain(|person| !person.actor_id.is_empty());
    // A login that was seen with two ids has changed hands.
    let logins: Vec<_> = people
        .iter()
        .map(|person| person.login.to_lowercase())
        .collect();
    people.retain(|person| {
        logins
            .iter()
            .filter(|login| login.eq_ignore_ascii_case(&person.login))
            .count()
            == 1
    });
    Ok(people)
}

pub fn bots(repo: &Repo, _: ListReviewBots) -> Result<Vec<Reviewer>> {
    of_kind(repo, ActorKind::Bot)
}

pub async fn trust_people(
    repos: Arc<Repos>,
    target: Target,
    TrustReviewers(people): TrustReviewers,
) -> Result<Done> {
    let repo = repos.find(target).await?;
    blocking(move || {
        let mut policy = repo.config().trust.clone();
        for person in people {
            let is_theirs = |login: &str| {
                login
                    .trim_start_matches('@')
                    .eq_ignore_ascii_case(&person.login)
            };
            policy.trusted_logins.retain(|login| !is_theirs(login));
            policy.trusted_actor_ids.remove(&person.actor_id);
            if person.is_trusted {
                policy.trusted_logins.insert(person.login);
                policy.trusted_actor_ids.insert(person.actor_id);
            }
        }
        if policy.digest() == repo.config().trust.digest() {
            return Ok(Done {});
        }
        repos.config.edit(|file, _| {
            file.set(
                &["trust"],
                "trustedLogins",
                Vec::from_iter(policy.trusted_logins),
            );
            file.set(
                &["trust"],
                "trustedActorIds",
                Vec::from_iter(policy.trusted_actor_ids),
            );
        })?;
        queue_newly_eligible(&repos, &repo)
    })
    .await
}

pub async fn trust_bots(
    repos: Arc<Repos>,
    target: Target,
    TrustReviewBots(bots): TrustReviewBots,
) -> Result<Done> {
    let repo = repos.find(target).await?;
    blocking(move || {
        let listed = &repo.config().trust.ai_reviewers;
        repos.config.edit(|file, _| {
            for bot in &bots {
                let mut names = listed
                    .keys()
                    .filter(|name| trust::is_same_bot(&bot.login, name))
                    .peekable();
                if !bot.is_trusted {
                    for name in names {
                        file.remove(&["trust", "aiReviewers"], name);
                    }
                } else if names.peek().is_none() {
                    let name = format!("{}[bot]", bot.login.trim_end_matches("[bot]"));
                    file.set(
                        &["trust", "aiReviewers"],
                        &name,
                        source_of(&bot.login).to_string(),
                    );
                }
            }
        })?;
        queue_newly_eligible(&repos, &repo)
    })
    .await
}

/// The word by which evidence and `stats` name a bot.
fn source_of(login: &str) -> Source {
    match login.split(['-', '[']).next() {
        Some("devin") => Source::Devin,
        Some("greptile") => Source::Greptile,
        Some("cursor") => Source::Bugbot,
        _ => Source::Other,
    }
}

fn queue_newly_eligible(repos: &Repos, repo: &Repo) -> Result<Done> {
    let settings = repos.config.current();
    repo.store
        .write(|change| queue::follow_all(change, &settings.config))?;
    Ok(Done {})
}
