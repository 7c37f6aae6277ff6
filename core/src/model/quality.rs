//! What is remembered of the last `eval`.

use proto::{Time, ids::Digest};
use serde::{Deserialize, Serialize};

/// How the configured model did on the built-in corpus.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateResult {
    pub at: Time,
    pub passed: bool,
    /// The digest of everything that the result depends on.
    pub conditions: Digest,
}
