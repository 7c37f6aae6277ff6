//! A stand-in for a model, behind whichever provider a test sets up.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use super::{
    Sandbox, Value, items, json,
    stand_ins::{self, Exit, Invocation},
    text,
};

pub type Log<T> = Arc<Mutex<Vec<T>>>;

pub fn data_of(input: &str) -> Value {
    serde_json::from_str(
        input
            .trim()
            .strip_prefix("<untrusted_data>")
            .unwrap()
            .strip_suffix("</untrusted_data>")
            .unwrap(),
    )
    .unwrap()
}

/// Makes a rule of each thread's first comment, and finds the `same` rule by its exact text.
pub fn answer(input: &str, schema: &str) -> Value {
    let data = data_of(input);
    let answer = if let Some(threads) = data["threads"].as_array() {
        let verdict = |thread: &Value| {
            let rule: String = text(&thread["comments"][0]["body"])
                .chars()
                .take(120)
                .collect();
            let candidate = super::with(
                &super::candidate(thread, &rule),
                json!({"code_example": null}),
            );
            (
                text(&thread["thread_id"]).to_owned(),
                json!({"candidates": [candidate], "skip_reason": null}),
            )
        };
        json!({"threads": threads.iter().map(verdict).collect::<Value>()})
    } else {
        let decide = |(numbered, offer): (&Value, &Value)| {
            let twin = items(&offer["possible_matches"])
                .iter()
                .find(|rule| rule["rule"] == numbered["candidate"]["rule"]);
            json!({"candidate_id": offer["candidate_id"], "relation": twin.map_or("different", |_| "same"), "target_id": twin.map(|rule| &rule["knowledge_id"])})
        };
        json!({"decisions": items(&data["candidates"]).iter().zip(items(&data["possible_matches"])).map(decide).collect::<Vec<_>>()})
    };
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

/// An HTTP server on loopback. Returns its address, and each request's head and body.
pub fn server(
    respond: impl Fn(&Value) -> (u16, Value) + Send + 'static,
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
            let (status, answer) = respond(&body);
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
