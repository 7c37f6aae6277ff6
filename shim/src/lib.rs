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
mod hook;
mod mcp;
mod mentions;
mod roots;
mod shell;
#[cfg(test)]
mod testing;
mod tool_input;
mod transport;

pub use crate::{cli::run, mcp::serve};

/// Whether the daemon started the agent that runs us, as a model provider. Such an agent may load
/// the user's hooks and servers, and must not call back into the daemon.
fn is_inside_provider() -> bool {
    let cwd = std::env::current_dir().unwrap_or_default();
    let mut parts = cwd.iter().map(|part| part.to_string_lossy());
    parts.any(|part| part.starts_with(proto::PROVIDER_DIRECTORY_PREFIX))
}
