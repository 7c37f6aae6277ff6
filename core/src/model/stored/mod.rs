//! The JSON that is kept on disk.
//!
//! Many records are types of `proto::calls` too, so a change to one of those may be a change of the
//! storage format. The snapshots in this module's tests pin every record, and show it.

#[cfg(test)]
mod tests;

use serde::{Serialize, de::DeserializeOwned};

pub trait Record: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Record for T {}

/// Returns `None` for JSON that is not a `T`. The cause is dropped, because serde's message can
/// quote review text.
pub fn from_json<T: Record>(json: &[u8]) -> Option<T> {
    serde_json::from_slice(json).ok()
}
