//! The least MCP client that can time a server.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::Result;

pub struct Client {
    pub server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Client {
    pub fn start(mut command: Command) -> Result<Self> {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (input, output) = server
            .stdin
            .take()
            .zip(server.stdout.take())
            .ok_or("no pipes")?;
        let mut client = Self {
            server,
            input,
            output: BufReader::new(output),
        };
        client.request("initialize", &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "speed", "version": "1"}}))?;
        writeln!(
            client.input,
            r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#
        )?;
        Ok(client)
    }

    /// From writing the request to having read the answer's line.
    pub fn request(&mut self, method: &str, params: &Value) -> Result<(Duration, Value)> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = format!("{request}\n");
        let mut line = String::new();
        let began = Instant::now();
        self.input.write_all(request.as_bytes())?;
        self.output.read_line(&mut line)?;
        let took = began.elapsed();
        let mut response: Value = serde_json::from_str(&line)?;
        match response["result"].take() {
            result if result.is_object() && result["isError"] != true => Ok((took, result)),
            _ => Err(format!("{method} failed: {line}").into()),
        }
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<(Duration, Value)> {
        self.request("tools/call", &json!({"name": tool, "arguments": arguments}))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
