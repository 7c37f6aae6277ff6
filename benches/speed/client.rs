//! The least MCP client that can time a server.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use crate::world::timed;

pub struct Client {
    pub server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Client {
    pub fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut client = Self {
            input: server.stdin.take().unwrap(),
            output: BufReader::new(server.stdout.take().unwrap()),
            server,
        };
        client.request("initialize", &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "speed", "version": "1"}}));
        let ready = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
        writeln!(client.input, "{ready}").unwrap();
        client
    }

    /// From writing the request to having read the answer's line.
    pub fn request(&mut self, method: &str, params: &Value) -> (Duration, Value) {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = format!("{request}\n");
        let mut line = String::new();
        let (took, _) = timed(|| {
            self.input.write_all(request.as_bytes()).unwrap();
            self.output.read_line(&mut line).unwrap()
        });
        let result = serde_json::from_str::<Value>(&line).unwrap()["result"].take();
        assert!(result.is_object() && result["isError"] != true, "{line}");
        (took, result)
    }

    /// The answer comes out of its envelope, if it has one.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> (Duration, Value) {
        let call = json!({"name": tool, "arguments": arguments});
        let (took, mut result) = self.request("tools/call", &call);
        let mut answer = result["structuredContent"].take();
        (
            took,
            answer.get_mut("result").map(Value::take).unwrap_or(answer),
        )
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
