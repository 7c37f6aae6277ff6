//! How large a tool result each client passes whole to its model. Only `distill_reviews` comes near
//! these limits, and a batch that is cut would lose threads without anybody noticing.

use proto::catalogue::JsonObject;
use rmcp::model::CallToolResult;

/// The limit of a client that takes less than the daemon's default.
#[derive(Debug, Clone, Copy)]
pub struct ResultSize {
    characters: u32,
    /// Whether the client shows its model both the text and the structure, which say the same.
    shows_both_copies: bool,
}

/// Each client by the start of the name that it gives when it connects.
const CLIENTS: [(&str, ResultSize); 3] = [
    // Codex cuts the middle out of anything over 10,000 tokens, counting four bytes to each.
    (
        "codex",
        ResultSize {
            characters: 36_000,
            shows_both_copies: true,
        },
    ),
    // Copilot CLI moves anything over 20 KiB into a file.
    (
        "copilot",
        ResultSize {
            characters: 19_000,
            shows_both_copies: true,
        },
    ),
    // Gemini CLI cuts the middle out of anything over 40,000 characters.
    (
        "gemini",
        ResultSize {
            characters: 39_000,
            shows_both_copies: false,
        },
    ),
];

impl ResultSize {
    pub fn of_client(name: &str) -> Option<Self> {
        let (_, size) = CLIENTS.iter().find(|(start, _)| name.starts_with(start))?;
        Some(*size)
    }

    /// Asks for a batch that fits, unless the model has chosen a size.
    pub fn limit(self, arguments: &mut JsonObject) {
        let size = arguments
            .entry("max_characters")
            .or_insert(serde_json::Value::Null);
        if size.is_null() {
            *size = self.characters.into();
        }
    }

    /// Leaves out the second copy, which would halve the room for the batch.
    pub fn trim(self, result: &mut CallToolResult) {
        if self.shows_both_copies {
            result.structured_content = None;
        }
    }

    /// A tool that promises a structure must always send one.
    pub fn sends_structure(self) -> bool {
        !self.shows_both_copies
    }
}
