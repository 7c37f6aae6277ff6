//! A made-up repository, and a stand-in for `gh` that serves it.

use std::{fs, io, os::unix::fs::PermissionsExt, path::Path};

use proto::{
    Error, Result,
    vocabulary::{Category, Severity},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const NAME: &str = "sample/shop";

/// The script picks one of three prepared answers by the name of the query on its stdin.
const GH_SCRIPT: &str = r#"#!/bin/sh
case "$(cat)" in
  *FindRepository*) answer=find ;;
  *ListPullRequests*) answer=list ;;
  *) answer=read ;;
esac
printf 'HTTP/1.1 200 OK\n\r\n'
cat "${0%/*}/$answer.json"
"#;

/// Reviews that ask for the same thing.
#[derive(Deserialize)]
pub struct Topic {
    pub lesson: Option<Lesson>,
    pub reviews: Vec<Review>,
}

/// The rule that a model would make of a topic, written out so that the demo needs no model.
#[derive(Serialize, Deserialize)]
pub struct Lesson {
    pub rule: String,
    reason: String,
    severity: Severity,
    category: Category,
    scope: Vec<String>,
    triggers: Vec<String>,
}

/// One pull request with one thread.
#[derive(Deserialize)]
pub struct Review {
    pub number: u32,
    day: String,
    pub path: String,
    hunk: String,
    comment: String,
    reply: String,
}

pub fn topics() -> Result<Vec<Topic>> {
    serde_json::from_str(include_str!("sample.json")).map_err(Error::internal)
}

/// Returns the reviews of all topics, oldest first.
pub fn reviews(topics: &[Topic]) -> Vec<&Review> {
    let mut reviews: Vec<_> = topics.iter().flat_map(|topic| &topic.reviews).collect();
    reviews.sort_by_key(|review| review.number);
    reviews
}

/// Writes the stand-in and its answers into `directory`.
pub fn install_gh(directory: &Path, reviews: &[&Review]) -> io::Result<()> {
    let pull_requests: Vec<Value> = reviews.iter().copied().map(pull_request).collect();
    let newest_first = page(pull_requests.iter().rev().cloned().collect());
    let find = json!({"repository": {"id": "R_sample", "nameWithOwner": NAME}});
    let list = json!({"node": {"nameWithOwner": NAME, "pullRequests": newest_first}});
    let read = json!({"nodes": pull_requests});

    fs::create_dir_all(directory)?;
    for (name, data) in [
        ("find.json", find),
        ("list.json", list),
        ("read.json", read),
    ] {
        fs::write(directory.join(name), json!({"data": data}).to_string())?;
    }
    let script = directory.join("gh");
    fs::write(&script, GH_SCRIPT)?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700))
}

fn pull_request(review: &Review) -> Value {
    let number = review.number;
    let at = |hour: u32| format!("{}T{hour:02}:00:00Z", review.day);
    let comment = |hour: u32, login: &str, body: &str| {
        json!({
            "id": format!("C_{number}_{hour}"),
            "body": body,
            "diffHunk": review.hunk,
            "createdAt": at(hour),
            "updatedAt": at(hour),
            "url": format!("https://example.com/{NAME}/pull/{number}"),
            "state": "SUBMITTED",
            "isMinimized": false,
            "authorAssociation": "MEMBER",
            "author": account(login),
        })
    };
    let comments = vec![
        comment(9, "sample-reviewer", &review.comment),
        comment(10, "sample-author", &review.reply),
    ];
    let thread = json!({
        "id": format!("T_{number}"),
        "path": review.path,
        "isResolved": true,
        "isOutdated": true,
        "comments": page(comments),
    });
    json!({
        "id": format!("PR_{number}"),
        "number": number,
        "title": "A sample change",
        "state": "MERGED",
        "closedAt": at(11),
        "updatedAt": at(11),
        "author": account("sample-author"),
        "reviewThreads": page(vec![thread]),
        "reviews": page(Vec::new()),
    })
}

fn account(login: &str) -> Value {
    json!({"__typename": "User", "login": login, "id": format!("U_{login}")})
}

/// A GraphQL connection that has only this page.
fn page(nodes: Vec<Value>) -> Value {
    json!({
        "totalCount": nodes.len(),
        "pageInfo": {"hasNextPage": false, "endCursor": null},
        "nodes": nodes,
    })
}
