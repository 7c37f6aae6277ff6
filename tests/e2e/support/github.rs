//! A fake GitHub behind a fake `gh`. It knows our queries by name and pages like the real one.

use std::collections::VecDeque;

use super::{
    Value, items, json,
    stand_ins::{Exit, Invocation},
    text, with,
};

pub struct GitHub {
    pub id: &'static str,
    pub name: String,
    pub former_names: Vec<String>,
    pub pull_requests: Vec<Value>,
    /// Answers to give before any real one.
    pub faults: VecDeque<Exit>,
    /// A pull request that cannot be read.
    pub broken: Option<u64>,
    /// A type and a field that the schema lacks.
    pub unknown_field: Option<(&'static str, &'static str)>,
    /// A field that the token may not read.
    pub forbidden_field: Option<&'static str>,
    pub requests: Vec<Invocation>,
    next_id: u32,
}

pub fn days_ago(days: i64) -> String {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - days * 86_400)
        .unwrap()
        .to_string()
}

pub fn http(status: u16, headers: &str, body: impl ToString) -> Exit {
    Exit {
        code: i32::from(status != 200),
        ..Exit::ok(format!(
            "HTTP/2.0 {status} X\n{headers}\r\n{}",
            body.to_string()
        ))
    }
}

impl GitHub {
    pub fn new(name: &str) -> Self {
        let (former_names, pull_requests, faults, requests) = Default::default();
        Self {
            id: "R_1",
            name: name.to_owned(),
            former_names,
            pull_requests,
            faults,
            broken: None,
            unknown_field: None,
            forbidden_field: None,
            requests,
            next_id: 0,
        }
    }

    /// `x[bot]` is a bot, `ghost` a deleted account, `outsider` just that, and anybody else a member.
    pub fn comment(&mut self, author: &str, body: &str) -> Value {
        self.next_id += 1;
        let (login, kind) = author
            .strip_suffix("[bot]")
            .map_or((author, "User"), |login| (login, "Bot"));
        json!({
            "id": format!("C_{:04}", self.next_id), "body": body, "diffHunk": "@@ -1 +1 @@\n+let value = load(path).unwrap();",
            "url": format!("https://github.com/{}/pull/0#discussion_r{}", self.name, self.next_id),
            "createdAt": "2025-01-01T00:00:00Z", "updatedAt": "2025-01-01T00:00:00Z", "state": "SUBMITTED", "isMinimized": false,
            "authorAssociation": if kind == "Bot" || login == "outsider" { "NONE" } else { "MEMBER" },
            "author": (login != "ghost").then(|| json!({"__typename": kind, "login": login, "id": format!("U_{login}")})),
        })
    }

    /// Creates it if need be: merged, and last updated long ago, later for a higher number.
    pub fn pr(&mut self, number: u64) -> &mut Value {
        if self.pull_requests.iter().all(|pr| pr["number"] != number) {
            let at = jiff::Timestamp::from_second(1_735_689_600 + number as i64 * 60)
                .unwrap()
                .to_string();
            self.pull_requests.push(json!({
                "id": format!("PR_{number}"), "number": number, "title": "A change", "state": "MERGED", "closedAt": at, "updatedAt": at,
                "author": {"__typename": "User", "login": "author", "id": "U_author"}, "threads": [], "reviews": [], "comments": [],
            }));
        }
        self.pull_requests
            .iter_mut()
            .find(|pr| pr["number"] == number)
            .unwrap()
    }

    pub fn thread(&mut self, number: u64, path: &str, comments: &[(&str, &str)]) -> &mut Value {
        let comments: Vec<_> = comments
            .iter()
            .map(|(author, body)| self.comment(author, body))
            .collect();
        let thread = json!({"id": format!("T_{}", self.next_id), "path": path, "isResolved": true, "isOutdated": false, "comments": comments});
        self.pr(number)["threads"]
            .as_array_mut()
            .unwrap()
            .push_mut(thread)
    }

    pub fn review(&mut self, number: u64, author: &str, body: &str) -> &mut Value {
        let review = with(&self.comment(author, body), json!({"diffHunk": null}));
        self.pr(number)["reviews"]
            .as_array_mut()
            .unwrap()
            .push_mut(review)
    }

    /// Adds a comment to the conversation tab.
    pub fn converse(&mut self, number: u64, author: &str, body: &str) {
        let comment = with(&self.comment(author, body), json!({"diffHunk": null}));
        self.pr(number)["comments"]
            .as_array_mut()
            .unwrap()
            .push(comment);
    }

    pub fn answer(&mut self, invocation: Invocation) -> Exit {
        if invocation.args[0] != "api" {
            return Exit::ok("gh version 0 (a stand-in)");
        }
        // A daemon that was killed may not have written its request.
        let Ok(request) = serde_json::from_str::<Value>(&invocation.stdin) else {
            return Exit::failure(1, "EOF");
        };
        self.requests.push(invocation);
        if let Some((of_type, field)) = self.unknown_field {
            let query = text(&request["query"]);
            let is_asked = query.contains(&format!("on {of_type} {{ {field} }}"))
                || query.contains(&format!("{field}("));
            if is_asked {
                let message = format!("Field '{field}' doesn't exist on type '{of_type}'");
                return http(200, "", json!({"errors": [{"message": message}]}));
            }
        }
        if let Some(field) = self.forbidden_field
            && text(&request["query"]).contains(field)
        {
            let error = json!({"type": "FORBIDDEN", "message": "No.", "path": ["nodes", 0, field]});
            return http(200, "", json!({"errors": [error]}));
        }
        self.faults.pop_front().unwrap_or_else(|| {
            let operation = text(&request["query"]).split([' ', '(']).nth(1).unwrap();
            match self.resolve(operation, &request["variables"]) {
                Ok(data) => http(200, "", json!({"data": data})),
                Err(kind) => http(
                    200,
                    "",
                    json!({"data": null, "errors": [{"type": kind, "message": "It went wrong."}]}),
                ),
            }
        })
    }

    fn resolve(&self, operation: &str, variables: &Value) -> Result<Value, &'static str> {
        let page = |list: &[Value], size: &Value, after: &Value| {
            let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
            let end = list.len().min(start + size.as_u64().unwrap() as usize);
            json!({"totalCount": list.len(), "nodes": list[start..end], "pageInfo": {"hasNextPage": end < list.len(), "endCursor": end.to_string()}})
        };
        let (size, after, start) = (&variables["size"], &variables["after"], &Value::Null);
        let threads = |pr: &Value| -> Vec<Value> {
            items(&pr["threads"])
                .iter()
                .map(|thread| {
                    with(
                        thread,
                        json!({"comments": page(items(&thread["comments"]), size, start)}),
                    )
                })
                .collect()
        };
        let find = |key: &str, value: &Value| {
            self.pull_requests
                .iter()
                .find(|pr| pr[key] == *value)
                .ok_or("NOT_FOUND")
        };
        let listed = |pr: &Value| json!({"id": pr["id"], "number": pr["number"], "updatedAt": pr["updatedAt"]});
        Ok(match operation {
            "Viewer" => json!({"viewer": {"login": "me"}}),
            "FindRepository" => {
                let asked = format!("{}/{}", text(&variables["owner"]), text(&variables["name"]));
                self.former_names
                    .iter()
                    .chain([&self.name])
                    .find(|name| name.eq_ignore_ascii_case(&asked))
                    .ok_or("NOT_FOUND")?;
                json!({"repository": {"id": self.id, "nameWithOwner": self.name}})
            }
            "FindPullRequest" => {
                json!({"node": {"nameWithOwner": self.name, "pullRequest": listed(find("number", &variables["number"])?)}})
            }
            "ListPullRequests" => {
                let mut all: Vec<_> = self.pull_requests.iter().map(listed).collect();
                all.sort_by(|a, b| text(&b["updatedAt"]).cmp(text(&a["updatedAt"])));
                json!({"node": {"nameWithOwner": self.name, "pullRequests": page(&all, size, after)}})
            }
            "ReadPullRequests" => {
                let read = |id| match find("id", id)? {
                    pr if pr["number"].as_u64() == self.broken => Err("INTERNAL"),
                    pr => Ok(with(
                        pr,
                        json!({"reviewThreads": page(&threads(pr), &variables["threads"], start), "reviews": page(items(&pr["reviews"]), size, start),
                               "comments": page(items(&pr["comments"]), size, start)}),
                    )),
                };
                json!({"nodes": items(&variables["ids"]).iter().map(read).collect::<Result<Vec<_>, _>>()?})
            }
            "MoreThreads" => {
                json!({"node": {"page": page(&threads(find("id", &variables["id"])?), size, after)}})
            }
            "MoreReviews" => {
                json!({"node": {"page": page(items(&find("id", &variables["id"])?["reviews"]), size, after)}})
            }
            "MoreConversation" => {
                json!({"node": {"page": page(items(&find("id", &variables["id"])?["comments"]), size, after)}})
            }
            "MoreComments" => {
                let thread = self
                    .pull_requests
                    .iter()
                    .flat_map(|pr| items(&pr["threads"]))
                    .find(|thread| thread["id"] == variables["id"]);
                json!({"node": {"page": page(items(&thread.ok_or("NOT_FOUND")?["comments"]), size, after)}})
            }
            unknown => panic!("the fake GitHub does not know {unknown}"),
        })
    }
}
