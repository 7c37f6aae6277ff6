//! Keeps a tool's result within what the client passes whole to its model. Only `distill_reviews`
//! comes near those limits, and a batch that is cut would lose threads without anybody noticing.

use proto::{agents::ResultSize, catalogue::JsonObject, vocabulary::Agent};

/// A client gives a name such as `codex-mcp-client` when it connects.
pub fn of_client(name: &str) -> Option<ResultSize> {
    let agent: Agent = name
        .split(|c: char| !c.is_alphabetic())
        .next()?
        .parse()
        .ok()?;
    agent.facts().result_size
}

/// Asks for a batch that fits, unless the model has chosen a size.
pub fn limit(size: ResultSize, arguments: &mut JsonObject) {
    let asked = arguments
        .entry("max_characters")
        .or_insert(serde_json::Value::Null);
    if asked.is_null() {
        *asked = size.characters.into();
    }
}
