//! What serves only the protocol of repo-knowledge-mcp.

pub mod candidates;
