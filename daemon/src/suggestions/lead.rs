//! One thread's claim to hold a convention: its wording, who said it, and how it ended.

use std::sync::LazyLock;

use proto::{
    Result,
    calls::{PullRequestState, SuggestionEvidence},
    ids::CommentId,
    vocabulary::{ActorKind, Association, Trust},
};
use regex::Regex;

use super::cues;
use crate::{
    model::{
        config::Config,
        thread::{Comment, Thread},
    },
    store::Ledger,
    text::pattern,
};

static AGREEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u:\b(done|fixed|updated|changed|addressed|good (catch|point|call)|will do|makes sense|agreed)\b)|修正しま|対応しま|直しま|承知",
    )
});
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u:\b(disagree|i'd rather|i don't think|won't fix|ignore (my|this|me)|never ?mind|intentional(ly)?|on purpose|keep it|as is|my (bad|mistake))\b)|このまま|意図的|取り下げ|見送",
    )
});

#[derive(Debug, Clone)]
pub struct Lead {
    pub score: f32,
    pub quote: String,
    pub example: Option<String>,
    pub comment_id: CommentId,
    pub path: Option<String>,
    pub source: SuggestionEvidence,
}

pub fn lead(ledger: Ledger, config: &Config, thread: &Thread) -> Result<Option<Lead>> {
    let eligible = thread.eligible_comments(config);
    if eligible.is_empty() {
        return Ok(None);
    }
    let pull_request = ledger
        .pull_request(thread.pr_number)?
        .map(|stored| stored.pull_request);
    let (author, state) = pull_request.map_or((None, PullRequestState::Unknown), |found| {
        (found.author, found.state)
    });
    let by_fate = match state {
        PullRequestState::Merged => 0.3 + if thread.is_outdated { 0.3 } else { 0.0 },
        PullRequestState::Closed => -0.5,
        PullRequestState::Open | PullRequestState::Unknown => 0.0,
    };
    let leads = eligible
        .iter()
        .enumerate()
        .filter_map(|(position, comment)| {
            let reading = cues::read(&comment.body)?;
            let is_reply = position > 0;
            let score = reading.score
                + by_speaker(comment, author.as_deref())
                + by_replies(&eligible[position + 1..])
                + by_fate
                - if is_reply { 0.7 } else { 0.0 };
            let source = SuggestionEvidence {
                pr_number: thread.pr_number,
                thread_id: thread.id.clone(),
                url: comment.url.clone(),
            };
            let example = cues::example_for(&reading.quote, &comment.body)
                .map(|code| code.replacen("```suggestion", "```", 1));
            Some(Lead {
                score,
                example,
                quote: reading.quote,
                comment_id: comment.id.clone(),
                path: thread.path.clone(),
                source,
            })
        });
    Ok(leads.max_by(|a, b| a.score.total_cmp(&b.score)))
}

fn by_speaker(comment: &Comment, pull_request_author: Option<&str>) -> f32 {
    let actor = &comment.actor;
    match actor.actor_kind {
        // A bot states everything as a rule, whether or not it is this team's.
        ActorKind::Bot => -2.0,
        _ if actor.login.is_some() && actor.login.as_deref() == pull_request_author => -1.5,
        _ if actor.trust == Trust::Trusted => 0.8,
        _ if actor
            .author_association
            .is_some_and(Association::is_maintainer) =>
        {
            0.4
        }
        _ => 0.0,
    }
}

/// The last word on the matter counts.
fn by_replies(replies: &[Comment]) -> f32 {
    let verdict = |reply: &Comment| {
        REFUSAL
            .is_match(&reply.body)
            .then_some(-2.5)
            .or_else(|| AGREEMENT.is_match(&reply.body).then_some(0.5))
    };
    replies.iter().rev().find_map(verdict).unwrap_or(0.0)
}
