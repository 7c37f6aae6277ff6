//! An MCP client that holds every answer to the tool's published output schema.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use super::{Value, items, json, text, with};

pub struct Mcp {
    pub child: Child,
    output: BufReader<ChildStdout>,
    next_id: u64,
    pub tools: Vec<Value>,
    validators: HashMap<String, jsonschema::Validator>,
    capabilities: Value,
    /// The URIs that `roots/list` is answered with. With `None` it gets no answer.
    roots: Option<Vec<String>>,
    /// How often the server has sent `roots/list`.
    pub roots_requests: usize,
}

/// A candidate that cites the first comment of a leased job.
pub fn candidate(job: &Value, rule: &str) -> Value {
    json!({
        "rule": rule, "detail": "Reviewers ask for it.", "category": "error-handling", "severity": "should",
        "scope": ["**/*.rs"], "confidence": 0.9, "evidence_comment_ids": [job["comments"][0]["id"]],
    })
}

impl Mcp {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
            next_id: 0,
            tools: Vec::new(),
            validators: HashMap::new(),
            capabilities: json!({}),
            roots: None,
            roots_requests: 0,
        }
    }

    pub fn connect(command: Command) -> Self {
        Self::spawn(command).opened()
    }

    /// A client that declares roots, and answers with these URIs or, given `None`, never.
    pub fn connect_with_roots(command: Command, roots: Option<Vec<String>>) -> Self {
        let mut mcp = Self::spawn(command);
        mcp.capabilities = json!({"roots": {"listChanged": true}});
        mcp.roots = roots;
        mcp.opened()
    }

    fn opened(mut self) -> Self {
        self.initialize("2025-11-25");
        self.tools = items(&self.request("tools/list", json!({}))["result"]["tools"]).clone();
        self
    }

    pub fn change_roots(&mut self, roots: Vec<String>) {
        self.roots = Some(roots);
        self.send(r#"{"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}"#);
    }

    pub fn initialize(&mut self, version: &str) -> Value {
        let opening = self.request(
            "initialize",
            json!({
                "protocolVersion": version,
                "capabilities": self.capabilities,
                "clientInfo": {"name": "test", "version": "1"},
            }),
        );
        self.send(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        opening["result"].clone()
    }

    pub fn send(&mut self, line: &str) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }

    /// The whole response. Any line that is not JSON fails the test.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.request_as_written(method, &params.to_string())
    }

    /// For parameters that a `Value` cannot hold.
    pub fn request_as_written(&mut self, method: &str, params: &str) -> Value {
        self.next_id += 1;
        let id = self.next_id;
        self.send(&format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));
        loop {
            let message = self.next_message();
            if message["method"] == "roots/list" {
                self.answer_roots(&message["id"]);
            } else if message["id"] == self.next_id {
                return message;
            }
        }
    }

    pub fn next_message(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn answer_roots(&mut self, id: &Value) {
        self.roots_requests += 1;
        if let Some(uris) = &self.roots {
            let roots: Vec<Value> = uris.iter().map(|uri| json!({"uri": uri})).collect();
            self.send(&json!({"jsonrpc": "2.0", "id": id, "result": {"roots": roots}}).to_string());
        }
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result =
            self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"]
                .take();
        if let Some(structured) = result.get("structuredContent") {
            let schema = &self
                .tools
                .iter()
                .find(|listed| listed["name"] == tool)
                .unwrap()["outputSchema"];
            let validator = self
                .validators
                .entry(tool.to_owned())
                .or_insert_with(|| jsonschema::validator_for(schema).unwrap());
            validator
                .validate(structured)
                .unwrap_or_else(|error| panic!("{tool} broke its schema: {error}"));
            assert_eq!(
                serde_json::from_str::<Value>(text(&result["content"][0]["text"])).unwrap(),
                *structured
            );
        }
        result
    }

    /// The answer, out of its envelope if it has one.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert_ne!(result["isError"], true, "{tool}: {result}");
        result["structuredContent"]
            .get("result")
            .unwrap_or(&result["structuredContent"])
            .clone()
    }

    /// A write tool's `error`; for other failures, the text as `message`.
    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, beginning: &str) -> Value {
        let result = self.call(tool, arguments);
        let error = result
            .pointer("/structuredContent/error")
            .cloned()
            .unwrap_or_else(|| json!({"message": result["content"][0]["text"]}));
        assert_eq!(result["isError"], true, "{tool}: {result}");
        let message = text(&error["message"]);
        assert!(message.starts_with(beginning), "{tool}: {result}");
        error
    }

    pub fn rules_for(&mut self, path: &str) -> Vec<String> {
        super::column(
            &self.ok("get_rules", json!({"file_paths": [path]}))["rules"],
            "rule",
        )
        .into_iter()
        .map(str::to_owned)
        .collect()
    }

    pub fn propose(&mut self, rule: &str, changes: Value) -> String {
        let usual = json!({"rule": rule, "detail": "Because.", "category": "style", "severity": "should", "scope": ["src/**"]});
        text(&self.ok("add_knowledge", with(&usual, changes))["id"]).to_owned()
    }

    #[track_caller]
    pub fn lease(&mut self) -> Value {
        items(&self.ok("prepare_distillation", json!({}))["jobs"])[0].clone()
    }

    fn submission(job: &Value, phase: &str) -> Value {
        json!({
            "phase": phase, "request_schema_version": 1, "submission_id": fastrand::u64(..).to_string(),
            "job_id": job["job_id"], "lease_token": job["lease_token"], "lease_generation": job["lease_generation"],
        })
    }

    pub fn extraction(job: &Value, candidates: Value) -> Value {
        let skip_reason = items(&candidates).is_empty().then_some("pr_specific");
        with(
            &Self::submission(job, "extract"),
            json!({"thread_fingerprint": job["thread_fingerprint"], "candidates": candidates, "skip_reason": skip_reason}),
        )
    }

    /// Every candidate of `question` gets `relation`, to `target`.
    pub fn finalization(
        job: &Value,
        question: &Value,
        relation: &str,
        target: Option<&str>,
    ) -> Value {
        let decide = |each: &Value| json!({"candidate_id": each["candidate_id"], "relation": relation, "target_id": target});
        let fields = json!({
            "finalize_token": question["finalize_handle"]["finalize_token"], "candidate_set_sha256": question["candidate_set_sha256"],
            "decisions": items(&question["possible_matches"]).iter().map(decide).collect::<Vec<_>>(),
        });
        with(&Self::submission(job, "finalize"), fields)
    }

    /// Both phases for the next job, with one candidate: a new rule, or the `same` as another.
    #[track_caller]
    pub fn distil(&mut self, rule: &str, changes: Value, same_as: Option<&str>) -> Value {
        let job = self.lease();
        let question = self.ok(
            "submit_distillation",
            Self::extraction(&job, json!([with(&candidate(&job, rule), changes)])),
        );
        self.ok(
            "submit_distillation",
            Self::finalization(
                &job,
                &question,
                if same_as.is_some() {
                    "same"
                } else {
                    "different"
                },
                same_as,
            ),
        )
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
