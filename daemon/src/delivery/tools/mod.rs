//! What agents ask about rules, and what they may add to them.

pub mod change;
pub mod curate;
pub mod detail;
pub mod for_agent;
pub mod outcomes;
pub mod paths;
pub mod scopes;
pub mod serve;
pub mod show;
pub mod stats;

/// How many rules an answer has when the caller does not say.
const DEFAULT_LIMIT: usize = 20;
