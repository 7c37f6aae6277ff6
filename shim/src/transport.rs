//! Messages on stdin and stdout. rmcp's own transport passes over a request that it cannot read,
//! and the client then waits until its timeout. This one answers every request that has an id.

use std::{fmt::Display, io, mem};

use proto::MAX_REQUEST_BYTES;
use rmcp::{
    ErrorData, RoleServer,
    model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::{
        Transport,
        async_rw::AsyncRwTransport,
        io::{StdioReader, StdioWriter, stdio_pipes},
    },
};
use serde::{Deserialize, de::IgnoredAny};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty, empty};

use crate::json_text::well_formed;

/// A line is kept whole up to here. That is more than a call may hold, so that a call which is
/// somewhat too large gets the tool's own error.
const MAX_LINE_BYTES: usize = 4 * MAX_REQUEST_BYTES;
/// Of a longer line, this much of each end is kept, because one of them has the request's id.
const KEPT_END_BYTES: usize = 64 << 10;

pub struct Stdio {
    input: BufReader<StdioReader>,
    /// rmcp cancels a read whenever it has something to send, so half a line must outlive the read.
    line: Vec<u8>,
    is_too_long: bool,
    output: AsyncRwTransport<RoleServer, Empty, StdioWriter>,
}

/// What makes a message a request, whatever else is wrong with it.
#[derive(Deserialize)]
struct AnyRequest {
    id: RequestId,
    #[serde(rename = "method")]
    _method: IgnoredAny,
}

impl Stdio {
    pub fn open() -> Self {
        let (input, output) = stdio_pipes();
        Self {
            input: BufReader::new(input),
            line: Vec::new(),
            is_too_long: false,
            output: AsyncRwTransport::new(empty(), output),
        }
    }

    fn refuse(&mut self, id: RequestId, problem: impl Display) {
        let message = format!("the request cannot be read: {problem}");
        let error = ErrorData::invalid_request(message, None);
        tokio::spawn(self.send(ServerJsonRpcMessage::error(error, Some(id))));
    }

    /// Reads up to the end of a line, and returns false at the end of the input.
    async fn fill_line(&mut self) -> io::Result<bool> {
        while !self.line.ends_with(b"\n") {
            let mut part = (&mut self.input).take(KEPT_END_BYTES as u64);
            if part.read_until(b'\n', &mut self.line).await? == 0 {
                break;
            }
            if self.line.len() > MAX_LINE_BYTES {
                self.is_too_long = true;
            }
            if self.is_too_long && self.line.len() > 2 * KEPT_END_BYTES {
                let last_part = self.line.len() - KEPT_END_BYTES;
                self.line.drain(KEPT_END_BYTES..last_part);
            }
        }
        Ok(!self.line.is_empty())
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.fill_line().await.ok()? {
            let line = well_formed(&mem::take(&mut self.line));
            if mem::take(&mut self.is_too_long) {
                if let Some(id) = id_at_either_end(&line) {
                    self.refuse(id, proto::Error::request_too_large());
                }
                continue;
            }
            let problem = match serde_json::from_str(&line) {
                Ok(message) => return Some(message),
                Err(problem) => problem,
            };
            if let Ok(AnyRequest { id, .. }) = serde_json::from_str(&line) {
                self.refuse(id, problem);
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}

/// The id of a request whose middle is missing. Clients write it before the parameters or last.
fn id_at_either_end(line: &str) -> Option<RequestId> {
    // Within a string the quotes would be escaped, so this can only be a key.
    const KEY: &str = "\"id\":";
    let (before_params, _) = line.split_once("\"params\":")?;
    let (_, value) = before_params
        .split_once(KEY)
        .or_else(|| line.rsplit_once(KEY))?;
    RequestId::deserialize(&mut serde_json::Deserializer::from_str(value)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_found_wherever_the_line_was_cut() {
        for line in [
            r#"{"id": 7, "method": "m", "params": {"id": "kn_1", "diff": "a\u00"}}"#,
            r#"{"method":"m","params":{"id":"kn_1","paths":["a\","b"]},"jsonrpc":"2.0","id":7}"#,
        ] {
            assert_eq!(id_at_either_end(line), Some(RequestId::Number(7)), "{line}");
        }
    }
}
