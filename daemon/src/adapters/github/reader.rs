//! Whole pull requests out of pages, with retries, and smaller pages when GitHub struggles.

use std::time::Duration;

use proto::{
    Code, Error, RepoName, Result, Time,
    ids::{PullRequestId, RepoId},
};
use rk_core::model::thread::{PullRequest, Thread};
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::json;
use tokio::time::sleep;

use super::{
    GitHub, Urgency,
    fault::{Cause, Failure},
    sizes::Sizes,
    wire::{
        self, FoundPullRequest, FoundRepository, Listing, Many, More, One, Page, PullRequestNode,
    },
};

const THREADS_IN_BATCH: u32 = 20;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const RETRIES: u32 = 5;
/// Somebody who is offline should hear of it soon, so these are fewer.
const RECONNECTS: u32 = 4;
/// Each request that gets no answer costs half a minute, so only so many are waited for.
const MAX_TIMEOUTS: u32 = 3;
/// A batch gets few retries, because splitting it is a retry too.
const BATCH_RETRIES: u32 = 1;

/// One pull request, read whole and without an error.
pub struct Fetched {
    pub pull_request: PullRequest,
    pub threads: Vec<Thread>,
    pub began_at: Time,
    pub is_small: bool,
}

pub struct Reader<'a> {
    github: &'a GitHub,
    host: String,
    urgency: &'a Urgency,
}

impl<'a> Reader<'a> {
    pub fn new(github: &'a GitHub, host: &str, urgency: &'a Urgency) -> Self {
        Self {
            github,
            host: host.to_owned(),
            urgency,
        }
    }

    /// How many pull requests to pass to [`Self::read`].
    pub fn batch_size(&self) -> u32 {
        self.sizes(|sizes| sizes.batch)
    }

    pub async fn check_access(&self) -> Result<(), Failure> {
        self.retry::<IgnoredAny>(wire::VIEWER, &json!({}), 1)
            .await?;
        Ok(())
    }

    pub async fn find_repository(&self, name: &RepoName) -> Result<(RepoId, RepoName), Failure> {
        let variables = json!({"owner": name.owner(), "name": name.name()});
        let found: FoundRepository = self
            .ask(wire::FIND_REPOSITORY, variables)
            .await
            .map_err(|failure| failure.or_missing(no_repository(name)))?;
        Ok((
            RepoId::on_host(&self.host, &found.repository.id),
            found.repository.name_with_owner.on_host(&self.host),
        ))
    }

    pub async fn find_pull_request(
        &self,
        id: &RepoId,
        name: &RepoName,
        number: u32,
    ) -> Result<FoundPullRequest, Failure> {
        let variables = json!({"repository": id.node(&self.host), "number": number});
        let found: One<_> = self
            .ask(wire::FIND_PULL_REQUEST, variables)
            .await
            .map_err(|failure| failure.or_missing(no_pull_request(name, number)))?;
        Ok(found.node)
    }

    /// One page of pull requests, most recently updated first. It asks by id, because a name can
    /// pass to another repository.
    pub async fn list(
        &self,
        id: &RepoId,
        name: &RepoName,
        after: Option<&str>,
    ) -> Result<Listing, Failure> {
        let repository = id.node(&self.host).to_owned();
        let variables = |size| json!({"repository": repository, "size": size, "after": after});
        let found: One<_> = self
            .ask_for_page(wire::LIST_PULL_REQUESTS, variables)
            .await
            .map_err(|failure| failure.or_missing(no_repository(name)))?;
        Ok(found.node)
    }

    /// Reads the first few of `ids`, at least one, and returns an outcome for each of those.
    /// The outer error is one that no other pull request would escape.
    pub async fn read(
        &self,
        ids: &[PullRequestId],
    ) -> Result<Vec<Result<Fetched, Failure>>, Failure> {
        let mut ids = &ids[..ids.len().min(self.batch_size() as usize)];
        let mut was_too_heavy = false;
        loop {
            let began_at = Time::now();
            let variables = |size: u32| json!({"ids": ids, "threads": size.min(THREADS_IN_BATCH), "size": size});
            let answer: Result<Many<PullRequestNode>, _> = match ids.len() {
                0 => return Ok(Vec::new()),
                1 => self.ask_for_page(wire::READ_PULL_REQUESTS, variables).await,
                _ => {
                    let variables = variables(self.sizes(|sizes| sizes.page));
                    self.retry(wire::READ_PULL_REQUESTS, &variables, BATCH_RETRIES)
                        .await
                }
            };
            match answer {
                Ok(many) if many.nodes.iter().map(|node| &node.id).eq(ids) => {
                    if was_too_heavy {
                        self.sizes(|sizes| sizes.shrink_batch(ids.len() as u32));
                    }
                    let mut outcomes = Vec::new();
                    for node in many.nodes {
                        outcomes.push(match self.complete(node, &began_at).await {
                            Err(failure) if failure.cause.is_fatal() => return Err(failure),
                            // What is gone is a part of it, such as a thread.
                            Err(failure) if failure.cause == Cause::NotFound => Err(changed()),
                            outcome => outcome,
                        });
                    }
                    return Ok(outcomes);
                }
                Ok(_) => {
                    return Err(Code::GithubResponseInvalid
                        .because("GitHub answered with other pull requests than were asked for")
                        .into());
                }
                Err(failure) if failure.cause.is_fatal() => return Err(failure),
                Err(failure) if ids.len() == 1 => {
                    let gone = Code::PullRequestNotFound.because("it no longer exists");
                    return Ok(vec![Err(failure.or_missing(gone))]);
                }
                // Halving finds both the size that GitHub can bear and the one pull request that
                // fails.
                Err(failure) => {
                    ids = &ids[..ids.len() / 2];
                    was_too_heavy |= matches!(failure.cause, Cause::TooHeavy | Cause::TimedOut);
                }
            }
        }
    }

    async fn complete(
        &self,
        mut node: PullRequestNode,
        began_at: &Time,
    ) -> Result<Fetched, Failure> {
        let is_small = node.is_whole();
        self.read_remaining_pages(
            wire::MORE_THREADS,
            node.id.as_str(),
            &mut node.review_threads,
        )
        .await?;
        self.read_remaining_pages(wire::MORE_REVIEWS, node.id.as_str(), &mut node.reviews)
            .await?;
        self.read_remaining_pages(
            wire::MORE_CONVERSATION,
            node.id.as_str(),
            &mut node.comments,
        )
        .await?;
        for thread in &mut node.review_threads.nodes {
            self.read_remaining_pages(
                wire::MORE_COMMENTS,
                thread.id.as_str(),
                &mut thread.comments,
            )
            .await?;
        }
        let (pull_request, threads) = node.into_parts(began_at);
        Ok(Fetched {
            pull_request,
            threads,
            began_at: began_at.clone(),
            is_small,
        })
    }

    /// Appends every further page. If the list changes meanwhile, what is missing from it proves
    /// nothing.
    async fn read_remaining_pages<T: DeserializeOwned>(
        &self,
        query: &str,
        id: &str,
        list: &mut Page<T>,
    ) -> Result<(), Failure> {
        while list.page_info.has_next_page {
            let after = list.page_info.end_cursor.take();
            let more: One<More<T>> = self
                .ask_for_page(
                    query,
                    |size| json!({"id": id, "size": size, "after": after}),
                )
                .await?;
            let page = more.node.page;
            if page.total_count != list.total_count
                || after.is_none()
                || page.page_info.end_cursor == after
            {
                return Err(changed());
            }
            list.nodes.extend(page.nodes);
            list.page_info = page.page_info;
        }
        Ok(())
    }

    /// Asks with the page size that `variables` is given, halving it until GitHub can answer.
    async fn ask_for_page<T: DeserializeOwned, V: Serialize>(
        &self,
        query: &str,
        variables: impl Fn(u32) -> V,
    ) -> Result<T, Failure> {
        let page = self.sizes(|sizes| sizes.page);
        let (answer, size) = self.ask_smaller(query, page, variables).await?;
        if size < page {
            self.sizes(|sizes| sizes.shrink_page(size));
        }
        Ok(answer)
    }

    /// Asks a question that has no size.
    async fn ask<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: impl Serialize,
    ) -> Result<T, Failure> {
        let (answer, _) = self.ask_smaller(query, 1, |_| &variables).await?;
        Ok(answer)
    }

    /// Returns the answer, and the size at which it came. An outage looks like a timeout, so there
    /// are pauses, and the smallest size is retried too.
    async fn ask_smaller<T: DeserializeOwned, V: Serialize>(
        &self,
        query: &str,
        mut size: u32,
        variables: impl Fn(u32) -> V,
    ) -> Result<(T, u32), Failure> {
        let mut failures = 0;
        let mut timeouts = 0;
        loop {
            let may_retry = size > 1 || failures < RETRIES;
            let result = self.retry(query, &variables(size), RETRIES).await;
            match result.as_ref().map_err(|failure| &failure.cause) {
                Err(Cause::TooHeavy) if may_retry => {}
                Err(Cause::TimedOut) if may_retry && timeouts + 1 < MAX_TIMEOUTS => timeouts += 1,
                _ => return result.map(|answer| (answer, size)),
            }
            pause_after(failures).await;
            failures += 1;
            size = (size / 2).max(1);
        }
    }

    /// Sends the same request again after a fault that may pass.
    async fn retry<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: &impl Serialize,
        retries: u32,
    ) -> Result<T, Failure> {
        let mut failures = 0;
        loop {
            let request = self
                .github
                .query(&self.host, self.urgency, query, variables);
            match request.await {
                Ok(answer) => {
                    self.sizes(Sizes::note_success);
                    return Ok(answer);
                }
                Err(failure) if failure.cause == Cause::Transient && failures < retries => {}
                Err(failure) if failure.cause == Cause::Unreachable && failures < RECONNECTS => {}
                Err(failure) => return Err(failure),
            }
            pause_after(failures).await;
            failures += 1;
        }
    }

    fn sizes<T>(&self, work: impl FnOnce(&mut Sizes) -> T) -> T {
        self.github
            .with_host(&self.host, |host| work(&mut host.sizes))
    }
}

async fn pause_after(failures: u32) {
    if failures < RETRIES {
        sleep(FIRST_PAUSE * (1 << failures)).await;
    }
}

fn changed() -> Failure {
    let error = Code::PullRequestChanged.because("it changed while it was being read");
    Cause::Rejected.with(error.hint("Try again."))
}

fn no_repository(name: &RepoName) -> Error {
    let cause = format!("{name} does not exist, or the account that gh uses has no access to it");
    Code::RepositoryNotFound.because(cause).hint(
        "Check the name and `gh auth status`. If it was deleted and created anew, run \
         `repo-knowledge forget` on it first.",
    )
}

fn no_pull_request(name: &RepoName, number: u32) -> Error {
    Code::PullRequestNotFound
        .because(format!("{name} has no pull request #{number}"))
        .hint("Check the number.")
}
