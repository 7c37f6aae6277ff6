//! Giving approved rules to an agent: through its hooks, and when it asks with a tool.

pub mod hooks;
pub mod tools;
