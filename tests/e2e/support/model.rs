//! A stand-in for a model, behind whichever provider a test sets up.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use super::{
    Sandbox, Value, json,
    stand_ins::{self, Exit, Invocation},
};

pub type Log<T> = Arc<Mutex<Vec<T>>>;

/// A prompt's data, read as a model would read it.
#[derive(Debug, Default)]
pub struct Batch {
    /// The known conventions and the conventions to write up, by their numbers.
    pub known: Vec<(u64, String)>,
    pub to_write_up: Vec<(u64, String)>,
    /// Each thread's number, with what its reviewer asked.
    pub threads: Vec<(u64, String)>,
}

impl Batch {
    pub fn of(data: &str) -> Self {
        let numbered = |line: &str, separator| {
            let (number, rest) = line.split_once(separator)?;
            Some((number.parse().ok()?, rest.to_owned()))
        };
        let mut batch = Self::default();
        let mut section = "";
        for line in data.lines() {
            match (section, line) {
                (_, "# Known conventions" | "# Threads" | "# To write up") => section = line,
                ("# Known conventions", _) => batch.known.extend(numbered(line, ". ")),
                ("# Threads", _) => {
                    batch.threads.extend(
                        numbered(line, " ").map(|(number, digest)| (number, request_in(&digest))),
                    );
                }
                _ => batch.to_write_up.extend(
                    line.strip_prefix("## ")
                        .and_then(|line| numbered(line, ". ")),
                ),
            }
        }
        batch
    }

    /// Takes each request for a particular convention, and two with the same words for the same one.
    /// A request that begins with "Only here" is none.
    pub fn answer(&self) -> Value {
        if !self.to_write_up.is_empty() {
            let rules = self
                .to_write_up
                .iter()
                .map(|(number, text)| rule(*number, text));
            return json!({"rules": rules.collect::<Vec<_>>()});
        }
        let mut requests: Vec<(&String, Vec<u64>)> = Vec::new();
        for (number, request) in self
            .threads
            .iter()
            .filter(|(_, request)| !request.starts_with("Only here"))
        {
            match requests.iter_mut().find(|(other, _)| *other == request) {
                Some((_, threads)) => threads.push(*number),
                None => requests.push((request, vec![*number])),
            }
        }
        let conventions = requests.iter().map(|(request, threads)| {
            let known = self.known.iter().find(|(_, text)| text == *request).map(|(number, _)| number);
            json!({"known": known, "summary": request, "threads": threads, "particular": true, "reverses": null})
        });
        json!({"conventions": conventions.collect::<Vec<_>>(), "withdrawn": []})
    }
}

fn request_in(digest: &str) -> String {
    let mut request = digest
        .split_once(" R: ")
        .or(digest.split_once(" B: "))
        .map_or(digest, |(_, request)| request);
    for end in [" A: ", " [", " (counted for"] {
        request = request.split(end).next().unwrap();
    }
    request
        .chars()
        .take(100)
        .collect::<String>()
        .trim()
        .to_owned()
}

/// A write-up's entry for a rule.
pub fn rule(number: u64, text: &str) -> Value {
    json!({
        "number": number, "threads": [], "verdict": "rule", "same_as": null, "rule": text, "reason": "Reviewers ask for it.", "particular": true,
        "severity": "should", "category": "style", "scope": ["src/**/*.rs"], "triggers": [], "example": null, "contradicts": null,
    })
}

/// [`Batch::answer`] to a provider's input, checked against the schema that came with it.
pub fn answer(input: &str, schema: &str) -> Value {
    if input.contains("# Existing rules\n") {
        return json!({"rules": []});
    }
    let answer = Batch::of(input).answer();
    assert!(
        jsonschema::is_valid(&serde_json::from_str(schema).unwrap(), &answer),
        "the schema forbids {answer}"
    );
    answer
}

pub fn after<'a>(call: &'a Invocation, option: &str) -> &'a str {
    &call.args[call
        .args
        .iter()
        .position(|argument| argument == option)
        .unwrap()
        + 1]
}

pub fn cloud(mode: &str) -> Value {
    json!({"mode": mode, "model": "a-model", "allowCloudTransmission": true})
}

/// A logged-in `claude`. `spoil` may change its answer, or fail instead.
pub fn claude(
    sandbox: &Sandbox,
    spoil: impl Fn(&Invocation, &mut Value) -> Option<Exit> + Send + Sync + 'static,
) -> Log<Invocation> {
    let log = Log::default();
    let calls = Arc::clone(&log);
    stand_ins::install(&sandbox.root.join("bin/claude"), move |call| {
        if call.args[0] == "auth" {
            return Exit::ok(
                json!({"loggedIn": true, "authMethod": "claude.ai", "apiProvider": "firstParty", "subscriptionType": "max"}),
            );
        }
        calls.lock().unwrap().push(call.clone());
        let mut answer = answer(&call.stdin, after(&call, "--json-schema"));
        spoil(&call, &mut answer).unwrap_or_else(|| {
            Exit::ok(json!({"subtype": "success", "structured_output": answer, "modelUsage": {"x": {"canonicalModel": "a-model-1"}}}))
        })
    });
    log
}

/// An HTTP server on loopback, which responds to a route and a body. Returns its address, and each
/// request's head and body.
pub fn server(
    respond: impl Fn(&str, &Value) -> (u16, Value) + Send + 'static,
) -> (String, Log<(String, Value)>) {
    let (listener, log) = (TcpListener::bind("127.0.0.1:0").unwrap(), Log::default());
    let (address, requests) = (
        format!("http://{}", listener.local_addr().unwrap()),
        Arc::clone(&log),
    );
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut request = BufReader::new(&stream);
            let head = (&mut request)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .join("\n")
                .to_lowercase();
            let mut body = vec![
                0;
                head.lines()
                    .find_map(|line| line.strip_prefix("content-length: "))
                    .map_or(0, |length| length.parse().unwrap())
            ];
            request.read_exact(&mut body).unwrap();
            let body = serde_json::from_slice(&body).unwrap_or_default();
            let (status, answer) = respond(head.split(' ').nth(1).unwrap(), &body);
            requests.lock().unwrap().push((head, body));
            write!(
                &stream,
                "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{answer}",
                answer.to_string().len()
            )
            .unwrap();
        }
    });
    (address, log)
}
