//! The one gate in front of every model. Review text for a model can only be had from a [`Pass`],
//! which exists only with consent, withholds untrusted authors, and refuses credentials.

use proto::{
    Code, Details, Error, Result, Time,
    calls::{
        Closed, Ending, Evidence, Excerpt, ExcerptComment, Finding, PossibleMatch,
        PullRequestState, Quote, QuotedEvidence, Route, Transmission,
    },
    ids::ThreadId,
};
use serde::Serialize;

use crate::{
    extract::secrets::{self, mask_emails},
    model::{
        config::{ClassifierMode, Config},
        consent::{self, Recipient},
        thread::Thread,
    },
    repos::Repo,
    store::{Entry, Ledger, LedgerChange},
    text::canonical,
};

/// A hunk ends at the commented line, and may begin thousands of lines earlier.
const HUNK_LINES: usize = 40;

pub struct Pass<'a> {
    repo: &'a Repo,
    route: Route,
}

/// The route by which the daemon may distil the repository with these names.
pub fn provider_route(config: &Config, names: &[proto::RepoName]) -> Result<Route, Closed> {
    consent::check(config, names, Recipient::Provider).map(|consent| consent.route())
}

/// [`provider_route`] as an error that says what to do.
pub fn open_route(repo: &Repo) -> Result<Route> {
    provider_route(repo.settings.for_consent()?, &repo.names).map_err(|closed| {
        let message = format!("no model may be called for {} ({closed})", repo.name);
        Code::TransmissionNotAllowed
            .because(message)
            .hint("`repo-knowledge setup` switches a route on.")
    })
}

impl<'a> Pass<'a> {
    /// For showing the user what consent would send. Sending takes a pass of its own.
    pub fn for_preview(repo: &'a Repo, route: Route) -> Self {
        Self { repo, route }
    }

    pub fn route(&self) -> Route {
        self.route
    }

    pub fn for_route(repo: &'a Repo, route: Route) -> Result<Self> {
        let config = repo.settings.for_consent()?;
        let (host, jev) = (&config.host_assisted_distillation, &config.merge_classifier);
        let is_allowed = match route {
            Route::HostAssisted => host.enabled && host.allow_review_content_transmission,
            Route::Jev => {
                let policy = config.policy(&repo.names, |policy| {
                    policy.allow_cloud_merge_classification
                });
                jev.mode == ClassifierMode::Jev && policy.unwrap_or(jev.allow_cloud_transmission)
            }
            _ => provider_route(config, &repo.names) == Ok(route),
        };
        if !is_allowed {
            let message = format!("the {route} route is not switched on for {}", repo.name);
            return Err(Code::TransmissionNotAllowed
                .because(message)
                .hint("The user can do that with `repo-knowledge setup`."));
        }
        Ok(Self { repo, route })
    }

    /// `None` if nothing in the thread may be shown. The error lists the credentials in it.
    pub fn excerpt(
        &self,
        ledger: Ledger,
        thread: &Thread,
    ) -> Result<Option<Result<Excerpt, Vec<Finding>>>> {
        let config = self.repo.config();
        let eligible = thread.eligible_comments(config);
        if eligible.is_empty() {
            return Ok(None);
        }
        let pull_request = ledger
            .pull_request(thread.pr_number)?
            .map(|stored| stored.pull_request);
        let ending = Ending {
            pull_request_state: pull_request
                .as_ref()
                .map_or(PullRequestState::Unknown, |found| found.state),
            pull_request_author: pull_request.and_then(|found| found.author),
            thread_resolved: thread.is_resolved,
            thread_outdated: thread.is_outdated,
            withheld_comments: thread.non_noise_comments().count() - eligible.len(),
        };
        let shows_hunks = self.route != Route::HostAssisted
            || config.host_assisted_distillation.include_diff_hunk;
        let mut comments: Vec<_> = eligible
            .into_iter()
            .map(|comment| ExcerptComment {
                id: comment.id,
                body: comment.body,
                created_at: comment.created_at,
                updated_at: comment.updated_at,
                diff_hunk: comment.diff_hunk.filter(|_| shows_hunks),
                actor: comment.actor,
            })
            .collect();
        if self.route != Route::HostAssisted {
            // Replies repeat the first comment's hunk.
            comments
                .iter_mut()
                .skip(1)
                .for_each(|reply| reply.diff_hunk = None);
        }
        let mut excerpt = Excerpt {
            comments,
            path: thread.path.clone(),
            ending,
        };
        // Before shortening, which could cut off the line that marks a private key.
        let findings = secrets::scan(&excerpt);
        for comment in &mut excerpt.comments {
            comment.body = mask_emails(&comment.body).into_owned();
            let hunk = comment.diff_hunk.as_deref().map(|hunk| {
                if self.route == Route::HostAssisted {
                    hunk
                } else {
                    end_of(hunk)
                }
            });
            comment.diff_hunk = hunk.map(|hunk| mask_emails(hunk).into_owned());
        }
        Ok(Some(if findings.is_empty() {
            Ok(excerpt)
        } else {
            Err(findings)
        }))
    }

    /// Adds the cited comments to evidence, where they may be shown.
    pub fn quote(&self, evidence: Vec<Evidence>) -> Result<Vec<QuotedEvidence>> {
        let quotes = |ledger: Ledger, evidence: &Evidence| {
            let eligible = ledger
                .thread(&evidence.thread_id)?
                .map(|thread| thread.eligible_comments(self.repo.config()))
                .unwrap_or_default();
            let cited = eligible.into_iter().filter(|comment| {
                evidence.comment_ids.contains(&comment.id)
                    && secrets::scan(&comment.body).is_empty()
            });
            let quotes: Vec<_> = cited
                .map(|comment| Quote {
                    body: mask_emails(&comment.body).into_owned(),
                    id: comment.id,
                    url: comment.url,
                })
                .collect();
            Ok::<_, Error>(Some(quotes).filter(|quotes| !quotes.is_empty()))
        };
        let quoted: Vec<QuotedEvidence> = self.repo.store.read(|ledger| {
            evidence
                .into_iter()
                .map(|evidence| {
                    Ok(QuotedEvidence {
                        comments: quotes(ledger, &evidence)?,
                        evidence,
                    })
                })
                .collect()
        })?;
        let (threads, texts): (Vec<_>, Vec<_>) = quoted
            .iter()
            .filter_map(|item| Some((item.evidence.thread_id.clone(), item.comments.as_ref()?)))
            .unzip();
        if !threads.is_empty() {
            let transmission = self.transmission(threads, canonical::json(&texts).len());
            self.repo
                .store
                .write_soon(move |ledger| ledger.add_transmission(&transmission));
        }
        Ok(quoted)
    }

    /// Checks a whole payload once more, and returns the record to store before it leaves.
    pub fn clear(
        &self,
        threads: Vec<ThreadId>,
        payload: &impl Serialize,
        bytes: usize,
    ) -> Result<Transmission> {
        refuse_credentials(payload).map(|()| self.transmission(threads, bytes))
    }

    /// [`Self::clear`] for an answer to an agent, recorded in the change that makes the answer.
    pub fn release(
        &self,
        ledger: &LedgerChange,
        threads: Vec<ThreadId>,
        payload: &impl Serialize,
    ) -> Result<()> {
        ledger.add_transmission(&self.clear(threads, payload, canonical::json(payload).len())?)
    }

    fn transmission(&self, thread_ids: Vec<ThreadId>, bytes: usize) -> Transmission {
        let config = self.repo.config();
        let model = match self.route {
            Route::HostAssisted => None,
            Route::Jev => Some(config.merge_classifier.model.clone()),
            _ => config.llm.model.as_deref().map(str::to_owned),
        };
        Transmission {
            at: Time::now(),
            route: self.route,
            model,
            thread_ids,
            bytes,
        }
    }
}

/// A rule as a model may see it; `None` if it holds a credential, which must not block other jobs.
pub fn offer(entry: &Entry) -> Option<PossibleMatch> {
    let (front, body) = (entry.file.front(), &entry.file.rule.body);
    let offered = PossibleMatch {
        knowledge_id: front.id.clone(),
        rule: mask_emails(&front.rule).into_owned(),
        detail: mask_emails(body).into_owned(),
        category: front.category,
        severity: front.severity,
        scope: front.scope.clone(),
        status: front.status,
        revision: front.revision.get(),
        etag: entry.file.etag.clone(),
    };
    secrets::scan(&offered).is_empty().then_some(offered)
}

pub fn refuse_credentials(payload: &impl Serialize) -> Result<()> {
    let findings = secrets::scan(payload);
    if findings.is_empty() {
        Ok(())
    } else {
        Err(sensitive(findings))
    }
}

pub fn sensitive(findings: Vec<Finding>) -> Error {
    let places: Vec<_> = findings
        .iter()
        .map(|finding| format!("{} at {}", finding.kind, finding.path))
        .collect();
    Code::SensitiveContentDetected
        .because(format!(
            "found what looks like a credential: {}",
            places.join(", ")
        ))
        .hint("Remove it from the text, and revoke it if it is real.")
        .details(Details::Sensitive { findings })
}

fn end_of(hunk: &str) -> &str {
    hunk.rmatch_indices('\n')
        .nth(HUNK_LINES - 1)
        .map_or(hunk, |(at, _)| &hunk[at + 1..])
}
