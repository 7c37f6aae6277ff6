//! Messages on stdin and stdout. rmcp's own transport passes over a request that it cannot read,
//! and the client then waits until its timeout. This one says what is wrong.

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
const MAX_LINE_BYTES: u64 = 4 * MAX_REQUEST_BYTES as u64;

pub struct Stdio {
    input: BufReader<StdioReader>,
    /// rmcp cancels a read whenever it has something to send, so half a line must outlive the read.
    line: Vec<u8>,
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
            output: AsyncRwTransport::new(empty(), output),
        }
    }

    fn refuse(&mut self, id: Option<RequestId>, problem: impl Display) {
        let message = format!("the request cannot be read: {problem}");
        let error = ErrorData::invalid_request(message, None);
        tokio::spawn(self.send(ServerJsonRpcMessage::error(error, id)));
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
        loop {
            let room = MAX_LINE_BYTES - self.line.len() as u64;
            let mut input = (&mut self.input).take(room);
            input.read_until(b'\n', &mut self.line).await.ok()?;
            let line = mem::take(&mut self.line);
            if line.is_empty() {
                return None;
            }
            // The rest of such a line is no JSON, and is passed over.
            if line.len() as u64 == MAX_LINE_BYTES {
                self.refuse(None, proto::Error::request_too_large());
                continue;
            }
            let line = well_formed(&line);
            let problem = match serde_json::from_str(&line) {
                Ok(message) => return Some(message),
                Err(problem) => problem,
            };
            if let Ok(AnyRequest { id, .. }) = serde_json::from_str(&line) {
                self.refuse(Some(id), problem);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
