//! Our GraphQL queries, the shapes of their answers, and how those become our own types.

use proto::{
    RepoName, Time,
    calls::{Actor, PullRequestState},
    ids::{CommentId, PullRequestId, RepoId, ThreadId},
    vocabulary::{ActorKind, Association, Source, Trust},
};
use rk_core::{
    learning::conversation,
    model::thread::{Comment, PullRequest, Thread},
    text::unify_line_ends,
};
use serde::Deserialize;

macro_rules! query {
    ($($file:literal),+) => { concat!($(include_str!(concat!("queries/", $file, ".graphql"))),+) };
}

pub const FIND_REPOSITORY: &str = query!("find_repository");
pub const FIND_PULL_REQUEST: &str = query!("find_pull_request");
pub const LIST_PULL_REQUESTS: &str = query!("list_pull_requests");
pub const READ_PULL_REQUESTS: &str = query!(
    "read_pull_requests",
    "fragment_threads",
    "fragment_comments",
    "fragment_conversation",
    "fragment_reviews",
    "fragment_author"
);
pub const MORE_THREADS: &str = query!(
    "more_threads",
    "fragment_threads",
    "fragment_comments",
    "fragment_author"
);
pub const MORE_COMMENTS: &str = query!("more_comments", "fragment_comments", "fragment_author");
pub const MORE_REVIEWS: &str = query!("more_reviews", "fragment_reviews", "fragment_author");
pub const MORE_CONVERSATION: &str = query!(
    "more_conversation",
    "fragment_conversation",
    "fragment_author"
);
pub const VIEWER: &str = "query Viewer { viewer { login } }";

/// A field of GitHub's schema.
#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub of_type: String,
}

impl Field {
    /// Returns `query` without this field, if the query can do without it. A query says so by
    /// asking for the field in an inline fragment of its own.
    pub fn remove_from(&self, query: &str) -> Option<String> {
        let fragment = format!("... on {} {{ {} }}", self.of_type, self.name);
        query
            .contains(&fragment)
            .then(|| query.replace(&fragment, ""))
    }
}

#[derive(Deserialize)]
pub struct FoundRepository {
    pub repository: Identity,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub id: RepoId,
    pub name_with_owner: RepoName,
}

#[derive(Deserialize)]
pub struct One<T> {
    pub node: T,
}

#[derive(Deserialize)]
pub struct Many<T> {
    pub nodes: Vec<T>,
}

#[derive(Deserialize)]
pub struct More<T> {
    pub page: Page<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FoundPullRequest {
    pub name_with_owner: RepoName,
    pub pull_request: Listed,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub name_with_owner: RepoName,
    pub pull_requests: Page<Listed>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub id: PullRequestId,
    pub number: u32,
    pub updated_at: Time,
}

/// A null among the nodes fails to parse, which keeps a partial read from passing as a whole one.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub total_count: u32,
    pub page_info: PageInfo,
    pub nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageInfo {
    pub has_next_page: bool,
    pub end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullRequestNode {
    pub id: PullRequestId,
    number: u32,
    title: String,
    state: String,
    closed_at: Option<Time>,
    updated_at: Time,
    author: Option<Author>,
    pub review_threads: Page<ThreadNode>,
    pub reviews: Page<CommentNode>,
    /// The conversation tab.
    pub comments: Page<CommentNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadNode {
    pub id: ThreadId,
    path: Option<String>,
    is_resolved: bool,
    #[serde(default)]
    is_outdated: bool,
    pub comments: Page<CommentNode>,
}

/// A review comment, a review, or a comment in the conversation tab.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommentNode {
    id: CommentId,
    body: String,
    diff_hunk: Option<String>,
    url: String,
    created_at: Time,
    updated_at: Time,
    #[serde(default)]
    state: String,
    #[serde(default)]
    is_minimized: bool,
    /// Only a review says this.
    #[serde(default)]
    author_can_push_to_repository: bool,
    author_association: String,
    author: Option<Author>,
}

#[derive(Deserialize)]
struct Author {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
    id: Option<String>,
}

impl PullRequestNode {
    pub fn is_whole(&self) -> bool {
        !self.reviews.page_info.has_next_page
            && !self.comments.page_info.has_next_page
            && !self.review_threads.page_info.has_next_page
            && self
                .review_threads
                .nodes
                .iter()
                .all(|thread| !thread.comments.page_info.has_next_page)
    }

    /// Unsubmitted drafts are the viewer's private notes, and are dropped here.
    pub fn into_parts(self, observed_at: &Time) -> (PullRequest, Vec<Thread>) {
        let reviews = self.reviews.nodes.iter();
        let pushers: Vec<String> = reviews
            .filter(|review| review.author_can_push_to_repository)
            .filter_map(|review| review.author.as_ref()?.id.clone())
            .collect();
        let submitted = |nodes: Vec<CommentNode>| {
            let nodes = nodes.into_iter().filter(|node| node.state != "PENDING");
            nodes.map(|node| node.into_comment(&pushers)).collect()
        };
        let thread = |id, comments| {
            let mut thread = Thread {
                id,
                pr_number: self.number,
                path: None,
                is_resolved: false,
                is_outdated: false,
                comments,
                observed_at: observed_at.clone(),
            };
            thread.sort_comments();
            thread
        };
        let inline = self.review_threads.nodes.into_iter().map(|node| Thread {
            path: node.path,
            is_resolved: node.is_resolved,
            is_outdated: node.is_outdated,
            ..thread(node.id, submitted(node.comments.nodes))
        });
        let reviews = self
            .reviews
            .nodes
            .into_iter()
            .map(|review| thread(ThreadId::of_review(&review.id), submitted(vec![review])));
        let author = self.author.map(|author| author.login);
        let requests = conversation::requests(submitted(self.comments.nodes), author.as_deref())
            .into_iter()
            .map(|comments| thread(ThreadId::of_conversation(&comments[0].id), comments));
        let threads = inline
            .chain(reviews)
            .chain(requests)
            .filter(|thread| !thread.comments.is_empty())
            .collect();
        let pull_request = PullRequest {
            id: self.id,
            number: self.number,
            title: self.title,
            author,
            state: self
                .state
                .to_lowercase()
                .parse()
                .unwrap_or(PullRequestState::Unknown),
            closed_at: self.closed_at,
            updated_at: Some(self.updated_at),
        };
        (pull_request, threads)
    }
}

impl CommentNode {
    /// `pushers` are the ids of those who are known to have write access.
    fn into_comment(self, pushers: &[String]) -> Comment {
        let actor_kind = match self.author.as_ref().map(|author| author.kind.as_str()) {
            Some("User") => ActorKind::User,
            Some("Bot") => ActorKind::Bot,
            _ => ActorKind::Unknown,
        };
        let (login, actor_id) = self.author.map(|author| (author.login, author.id)).unzip();
        let actor_id = actor_id.flatten();
        // An association that GitHub invents later makes an outsider, not a colleague.
        let mut association = self.author_association.parse().unwrap_or(Association::None);
        // GitHub hides a private membership from a token outside the organisation, but not access.
        if !association.is_maintainer() && actor_id.as_ref().is_some_and(|id| pushers.contains(id))
        {
            association = Association::Collaborator;
        }
        Comment {
            id: self.id,
            body: unify_line_ends(&self.body),
            diff_hunk: self
                .diff_hunk
                .as_deref()
                .filter(|hunk| !hunk.is_empty())
                .map(unify_line_ends),
            url: self.url,
            created_at: self.created_at,
            updated_at: self.updated_at,
            actor: Actor {
                actor_id,
                actor_kind,
                author_association: Some(association),
                login,
                provider: Source::Other,
                trust: Trust::Unknown,
            },
            is_hidden: self.is_minimized,
        }
    }
}
