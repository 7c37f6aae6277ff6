//! A made-up repository, with stand-ins for `gh` and for the model, and a checkout in which an
//! agent has just made a change.

use std::{env, fs, io, os::unix::fs::PermissionsExt, path::Path, process::Command};

use proto::{
    Code, Error, Result,
    calls::{BatchForAgent, DistillReviews, DistillStage, Target},
    vocabulary::{Category, Severity},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::session::Session;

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
        "comments": page(Vec::new()),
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

pub const CHANGED_FILE: &str = "src/orders/refund.rs";
const ADDED_LINE: &str = "    pub amount: f64,";

pub fn create(root: &Path, reviews: &[&Review]) -> Result<()> {
    // Only the names of these files matter, since the console counts the files in a scope.
    for review in reviews {
        write(&root.join(&review.path), "")?;
    }
    let changed_file = root.join(CHANGED_FILE);
    let start = "pub struct Refund {\n    pub order: OrderId,";
    write(&changed_file, &format!("{start}\n}}\n"))?;

    let remote = format!("https://github.com/{}", NAME);
    git(root, &["init", "--initial-branch=main"])?;
    git(root, &["remote", "add", "origin", &remote])?;
    git(root, &["add", "."])?;
    git(root, &["commit", "--message=Start"])?;
    write(&changed_file, &format!("{start}\n{ADDED_LINE}\n}}\n"))
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    fs::write(path, text).map_err(Error::io("write", path))
}

/// Runs git without the user's settings, which may sign commits or run hooks.
fn git(root: &Path, arguments: &[&str]) -> Result<()> {
    let output = Command::new("git")
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .args([
            "-c",
            "user.name=Sample",
            "-c",
            "user.email=sample@example.com",
        ])
        .args(arguments)
        .current_dir(root)
        .output();
    let complaint = match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Code::CliOperationFailed
        .because(format!(
            "git could not make the sample's checkout: {complaint}"
        ))
        .hint("Install git 2.28 or later."))
}

/// Answers batch after batch, as an agent does through `distill_reviews`.
pub fn learn(session: &Session, target: &Target, topics: &[Topic]) -> Result<()> {
    let mut step = session.call(target, DistillReviews::default())?;
    while let Some(batch) = step.batch {
        let answer = match batch.stage {
            DistillStage::Survey => survey(&batch, topics),
            DistillStage::WriteUp | DistillStage::Import => write_up(&batch, topics),
        };
        let call = DistillReviews {
            batch_id: Some(batch.batch_id),
            answer: Some(serde_json::from_value(answer).map_err(Error::internal)?),
            max_characters: None,
        };
        step = session.call(target, call)?;
    }
    Ok(())
}

/// A thread's line starts with its number and its pull request, as in `3 #12`.
fn survey(batch: &BatchForAgent, topics: &[Topic]) -> Value {
    let mut conventions = Vec::new();
    for topic in topics {
        let Some(lesson) = &topic.lesson else {
            continue;
        };
        let threads: Vec<u32> = topic
            .reviews
            .iter()
            .filter_map(|review| number_before(batch, &format!(" #{} ", review.number)))
            .collect();
        conventions.push(json!({"summary": lesson.rule, "threads": threads}));
    }
    json!({"conventions": conventions})
}

/// A convention's heading has its number and the survey's summary, as in `## 2. Keep money…`.
fn write_up(batch: &BatchForAgent, topics: &[Topic]) -> Value {
    let mut rules = Vec::new();
    for lesson in topics.iter().filter_map(|topic| topic.lesson.as_ref()) {
        if let Some(number) = number_before(batch, &format!(". {}", lesson.rule)) {
            let mut entry = json!(lesson);
            entry["number"] = number.into();
            entry["verdict"] = "rule".into();
            entry["particular"] = true.into();
            rules.push(entry);
        }
    }
    json!({"rules": rules})
}

fn number_before(batch: &BatchForAgent, text: &str) -> Option<u32> {
    batch.data.lines().find_map(|line| {
        let (number, _) = line.trim_start_matches("## ").split_once(text)?;
        number.parse().ok()
    })
}
