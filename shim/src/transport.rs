//! Messages on stdin and stdout. rmcp's own transport passes over a request that it cannot read,
//! and the client then waits until its timeout. This one answers every request that has an id.

use std::{io, mem};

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
use tokio::io::{AsyncBufReadExt, BufReader, Empty, empty};

use crate::json_text::well_formed;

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
        while self.input.read_until(b'\n', &mut self.line).await.ok()? > 0 {
            let line = well_formed(&mem::take(&mut self.line));
            let problem = match serde_json::from_str(&line) {
                Ok(message) => return Some(message),
                Err(problem) => problem,
            };
            if let Ok(AnyRequest { id, .. }) = serde_json::from_str(&line) {
                let message = format!("the request cannot be read: {problem}");
                let error = ErrorData::invalid_request(message, None);
                tokio::spawn(self.send(ServerJsonRpcMessage::error(error, Some(id))));
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
