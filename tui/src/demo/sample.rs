//! A made-up repository, and a stand-in for `gh` that serves it.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use proto::{Error, Result, calls::AddKnowledge};
use serde::Deserialize;
use serde_json::{Value, json};

pub const NAME: &str = "sample/shop";

const GH: &str = r#"#!/bin/sh
case "$(cat)" in
  *FindRepository*) answer=find ;;
  *ListPullRequests*) answer=list ;;
  *) answer=read ;;
esac
printf 'HTTP/1.1 200 OK\n\r\n'
cat "${0%/*}/$answer.json"
"#;

/// One pull request with one thread.
#[derive(Deserialize)]
pub struct Review {
    pub path: String,
    hunk: String,
    comment: String,
    reply: String,
    /// What a model would make of it, written out so that the demo needs none.
    pub lesson: Option<AddKnowledge>,
}

pub fn reviews() -> Result<Vec<Review>> {
    serde_json::from_str(include_str!("sample.json")).map_err(Error::internal)
}

pub fn install_gh(directory: &Path, reviews: &[Review]) -> Result<()> {
    let pull_requests: Vec<Value> = reviews.iter().zip(1..).map(pull_request).collect();
    let newest_first: Vec<_> = pull_requests.iter().rev().cloned().collect();
    let answers = [
        (
            "find",
            json!({"repository": {"id": "R_sample", "nameWithOwner": NAME}}),
        ),
        (
            "list",
            json!({"node": {"nameWithOwner": NAME, "pullRequests": page(newest_first)}}),
        ),
        ("read", json!({"nodes": pull_requests})),
    ];
    let install = || {
        fs::create_dir_all(directory)?;
        for (name, data) in answers {
            fs::write(
                directory.join(format!("{name}.json")),
                json!({"data": data}).to_string(),
            )?;
        }
        fs::write(directory.join("gh"), GH)?;
        fs::set_permissions(directory.join("gh"), fs::Permissions::from_mode(0o700))
    };
    install().map_err(Error::io("write into", directory))
}

fn pull_request((review, number): (&Review, u32)) -> Value {
    let at = |hour: u32| format!("2025-01-{number:02}T{hour:02}:00:00Z");
    let account =
        |login: &str| json!({"__typename": "User", "login": login, "id": format!("U_{login}")});
    let comment = |hour: u32, login: &str, body: &str| {
        json!({
            "id": format!("C_{number}_{hour}"), "body": body, "diffHunk": review.hunk, "createdAt": at(hour), "updatedAt": at(hour),
            "url": format!("https://example.com/{NAME}/pull/{number}"), "state": "SUBMITTED", "isMinimized": false,
            "authorAssociation": "MEMBER", "author": account(login),
        })
    };
    let comments = vec![
        comment(9, "sample-reviewer", &review.comment),
        comment(10, "sample-author", &review.reply),
    ];
    let thread = json!({"id": format!("T_{number}"), "path": review.path, "isResolved": true, "isOutdated": true, "comments": page(comments)});
    json!({
        "id": format!("PR_{number}"), "number": number, "title": "A sample change", "state": "MERGED", "closedAt": at(11),
        "updatedAt": at(11), "author": account("sample-author"), "reviewThreads": page(vec![thread]), "reviews": page(Vec::new()),
    })
}

fn page(nodes: Vec<Value>) -> Value {
    json!({"totalCount": nodes.len(), "pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes": nodes})
}
