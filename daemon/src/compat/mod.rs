//! What serves only the protocol and the files of repo-knowledge-mcp, which this tool replaces.

pub mod adoption;
pub mod derived;
pub mod distillation;
