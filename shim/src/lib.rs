//! What agents run: an MCP server on stdio, and their hooks.
//!
//! The shim translates. It works out what an agent's event means, which files it touches and which
//! folders the client has open, and it words the answer in that agent's format. The daemon decides
//! which repository that is and which rules apply.

mod agents;
mod arguments;
mod ask;
mod cli;
mod event;
mod forward;
mod hook;
mod json_text;
mod mcp;
mod mentions;
mod patch;
mod payload;
mod provider;
mod result_size;
mod roots;
mod shell;
mod tool_input;
mod transport;
mod turn;

pub use crate::{cli::run, mcp::serve};
