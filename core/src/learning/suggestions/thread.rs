//! Scores a thread's quotes by their wording, who said them, and how the thread ended.

use proto::{
    calls::{PullRequestState, SuggestionEvidence},
    ids::{CommentId, ThreadId},
    vocabulary::{ActorKind, Association, Trust},
};

use super::{
    quote::{self, Quote},
    replies::{Outcome, Reply},
};
use crate::{
    learning::conversation,
    model::{
        config::Config,
        thread::{Comment, PullRequest, Thread},
    },
    text::{markdown, secrets},
};

/// A quote that scores less is not worth a person's time.
const MIN_SCORE: f32 = 1.5;
/// With this score, a refused request follows all the others, however often it was made.
const REFUSED_SCORE: f32 = -MIN_SCORE;
/// A reply more often argues about the case at hand than states a rule.
const REPLY_PENALTY: f32 = 0.7;

/// A sentence that may be a convention, and where it was said.
#[derive(Debug, Clone)]
pub struct ScoredQuote {
    pub quote: Quote,
    pub score: f32,
    pub comment_id: CommentId,
    pub path: Option<String>,
    pub source: SuggestionEvidence,
}

/// The quotes of one thread, best first. There is at least one.
#[derive(Debug)]
pub struct ThreadQuotes(Vec<ScoredQuote>);

impl ThreadQuotes {
    /// Returns `None` when nothing in the thread sounds like a convention.
    pub fn of(
        thread: &Thread,
        pull_request: Option<&PullRequest>,
        config: &Config,
    ) -> Option<Self> {
        let comments = thread.eligible_comments(config);
        let parsed: Vec<_> = comments
            .iter()
            .map(|comment| {
                markdown::blocks_by(comment.actor.actor_kind, &secrets::mask(&comment.body))
            })
            .collect();
        let replies: Vec<Reply> = parsed.iter().map(|blocks| Reply::of(blocks)).collect();

        let mut scored = Vec::new();
        for (position, comment) in comments.iter().enumerate() {
            let mut outcome = Outcome::Unanswered;
            for (later, reply) in comments.iter().zip(&replies).skip(position + 1) {
                outcome = if later.actor.login == comment.actor.login {
                    outcome.after_own(*reply)
                } else {
                    outcome.after_other(*reply)
                };
            }
            let outcome_bonus = match outcome {
                Outcome::Accepted => 0.5,
                Outcome::Unanswered => 0.0,
                Outcome::Refused => -2.5,
                Outcome::Withdrawn => continue,
            };
            let bonus = outcome_bonus
                + speaker_bonus(comment, pull_request)
                + pr_state_bonus(thread, pull_request)
                - if position > 0 { REPLY_PENALTY } else { 0.0 };
            for quote in quote::quotes(&parsed[position]) {
                let score = quote.cue_score + bonus;
                if score < MIN_SCORE {
                    continue;
                }
                scored.push(ScoredQuote {
                    score: if outcome == Outcome::Refused {
                        REFUSED_SCORE
                    } else {
                        score
                    },
                    quote,
                    comment_id: comment.id.clone(),
                    path: thread.path.clone(),
                    source: SuggestionEvidence {
                        pr_number: thread.pr_number,
                        thread_id: thread.id.clone(),
                        url: comment.url.clone(),
                    },
                });
            }
        }
        scored.sort_by(|a, b| b.score.total_cmp(&a.score));
        (!scored.is_empty()).then_some(Self(scored))
    }

    pub fn best(&self) -> &ScoredQuote {
        &self.0[0]
    }

    pub fn all(&self) -> &[ScoredQuote] {
        &self.0
    }

    pub fn thread_id(&self) -> &ThreadId {
        &self.best().source.thread_id
    }
}

fn speaker_bonus(comment: &Comment, pull_request: Option<&PullRequest>) -> f32 {
    let actor = &comment.actor;
    let author = pull_request.and_then(|pull_request| pull_request.author.as_ref());
    if actor.actor_kind == ActorKind::Bot {
        // A bot states everything as a rule, whether or not it is this team's.
        -2.0
    } else if author.is_some()
        && actor.login.as_ref() == author
        && !conversation::instructs_agent(&comment.body)
    {
        -1.5
    } else if actor.trust == Trust::Trusted {
        0.8
    } else if actor
        .author_association
        .is_some_and(Association::is_maintainer)
    {
        0.4
    } else {
        0.0
    }
}

fn pr_state_bonus(thread: &Thread, pull_request: Option<&PullRequest>) -> f32 {
    match pull_request.map(|pull_request| pull_request.state) {
        // The commented lines changed before the merge, so the request was probably met.
        Some(PullRequestState::Merged) if thread.is_outdated => 0.6,
        Some(PullRequestState::Merged) => 0.3,
        Some(PullRequestState::Closed) => -0.5,
        Some(PullRequestState::Open | PullRequestState::Unknown) | None => 0.0,
    }
}

#[cfg(test)]
pub mod tests {
    use std::cmp::Ordering::{Equal, Greater, Less};

    use proto::Time;

    use super::*;
    use crate::testing::{actor, comment};

    const REQUEST: (&str, &str) = ("ann", "Our convention is that we always name the query.");

    /// The quotes of a thread in a pull request of its own. Each comment is a login and a body.
    pub fn quotes_of(number: u32, comments: &[(&str, &str)]) -> Option<ThreadQuotes> {
        let comments = comments.iter().map(|(login, body)| Comment {
            actor: actor(login, ActorKind::User, Association::Member),
            ..comment("c", body)
        });
        let thread = Thread {
            id: format!("T{number}").parse().unwrap(),
            pr_number: number,
            path: Some("src/a.rs".to_owned()),
            is_resolved: false,
            is_outdated: false,
            comments: comments.collect(),
            observed_at: Time::from_millis(0),
        };
        ThreadQuotes::of(&thread, None, &Config::default())
    }

    fn score_after(replies: &[(&str, &str)]) -> Option<f32> {
        Some(quotes_of(1, &[&[REQUEST], replies].concat())?.best().score)
    }

    #[test]
    fn a_request_rises_when_it_is_accepted_and_falls_when_it_is_refused() {
        let unanswered = score_after(&[]).unwrap();
        for (replies, expected) in [
            (&[("bob", "Done.")][..], Greater),
            (&[("bob", "My bad, sorry.")], Greater),
            (
                &[
                    ("bob", "I disagree."),
                    ("ann", "It helps."),
                    ("bob", "Fair enough."),
                ],
                Greater,
            ),
            (&[("bob", "> on purpose\n\nFixed.")], Greater),
            (&[("bob", "Where?")], Equal),
            (&[("ann", "I don't think it is hard.")], Equal),
            (&[("bob", "False positive: the driver adds it.")], Less),
            (&[("bob", "No, that is done by the driver.")], Less),
            (
                &[
                    ("bob", "I’d rather not."),
                    ("ann", "It is done that way below."),
                ],
                Less,
            ),
            (&[("bob", "意図的です。")], Less),
        ] {
            let score = score_after(replies).unwrap();
            assert_eq!(score.total_cmp(&unanswered), expected, "{replies:?}");
        }
    }

    #[test]
    fn a_refusal_in_the_words_of_an_agreement_is_a_refusal() {
        for reply in [
            "Declined. Nothing changed.",
            "Nothing was changed.",
            "Not fixed, the driver adds it.",
            "I haven’t updated this.",
            "Rejected: it is done by the driver.",
            "No changes made; already addressed upstream.",
            "却下します。何も変更していません。",
            "修正しません。",
            "承知しましたが、今回は対応いたしません。",
        ] {
            assert_eq!(
                score_after(&[("bob", reply)]),
                Some(REFUSED_SCORE),
                "{reply}"
            );
        }
        for reply in [
            "Not sure how I missed it. Fixed.",
            "不要な行を消して修正しました。",
        ] {
            assert!(score_after(&[("bob", reply)]) > score_after(&[]), "{reply}");
        }
    }

    #[test]
    fn a_request_that_its_reviewer_withdrew_is_not_quoted() {
        for replies in [
            &[("ann", "Never mind, it is there.")][..],
            &[
                ("bob", "I disagree."),
                ("ann", "My mistake, ignore me."),
                ("bob", "Done."),
            ],
            &[("bob", "It is intentional."), ("ann", "Ah, makes sense.")],
        ] {
            assert_eq!(score_after(replies), None, "{replies:?}");
        }
    }
}
