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

/// Returns the JSON with U+FFFD in place of each lone surrogate and each byte that is not UTF-8.
///
/// Agents that are written in JavaScript cut strings by UTF-16 units, which can leave half an emoji
/// in the JSON that they send. Such text is not Unicode, and serde refuses the whole message for it.
pub fn well_formed(json: &[u8]) -> String {
    const ESCAPE: usize = r"\u0000".len();
    let json = String::from_utf8_lossy(json);
    let mut rest = json.trim_start_matches('\u{feff}');
    let mut result = String::with_capacity(rest.len());
    while let Some(start) = rest.find('\\') {
        result.push_str(&rest[..start]);
        rest = &rest[start..];
        let length = match (code_unit(rest), rest.get(ESCAPE..).and_then(code_unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE,
            (Some(0xD800..=0xDFFF), _) => {
                result.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[ESCAPE..];
                continue;
            }
            // The second of two backslashes starts no escape.
            _ if rest.starts_with(r"\\") => 2,
            _ => 1,
        };
        result.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    result + rest
}

/// The value of the `\uXXXX` at the start of `text`.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_not_unicode_is_replaced() {
        for (json, expected) in [
            (&br#""a \ud83d""#[..], "a \u{fffd}"),
            (br#""\ude00\ud83d\n""#, "\u{fffd}\u{fffd}\n"),
            (br#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
            (br#""\\ud83d \u00e9""#, r"\ud83d é"),
            (b"\"caf\xe9\"", "caf\u{fffd}"),
        ] {
            let read: String = serde_json::from_str(&well_formed(json)).unwrap();
            assert_eq!(read, expected);
        }
    }
}
