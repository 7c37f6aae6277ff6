//! The JSON that is kept on disk, declared apart from the JSON that is sent over the socket.
//!
//! The daemon works with many types of `proto::calls`, but it never stores one through that type's
//! own `Serialize`. [`forms`] declares a stored form for each with serde's `remote` attribute. A
//! new or renamed field of the wire type is then a compile error there, and a changed serde
//! attribute of the wire type has no effect on storage. Ids, times and enum words are shared with
//! the wire, and the snapshots in this module's tests pin them.

mod forms;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeAs, SerializeAs};

/// A type that has a stored form.
pub trait Record: Sized {
    fn store<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;
    fn load<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;
}

/// Selects the stored form for a field, as in `#[serde(with = "As::<Vec<Stored>>")]`.
pub struct Stored;

impl<T: Record> SerializeAs<T> for Stored {
    fn serialize_as<S: Serializer>(record: &T, serializer: S) -> Result<S::Ok, S::Error> {
        record.store(serializer)
    }
}

impl<'de, T: Record> DeserializeAs<'de, T> for Stored {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        T::load(deserializer)
    }
}

/// Serializes the record that it borrows in the stored form.
pub struct StoredForm<'a, T>(pub &'a T);

impl<T: Record> Serialize for StoredForm<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.store(serializer)
    }
}

/// A record that was deserialized from its stored form.
pub struct Loaded<T>(pub T);

impl<'de, T: Record> Deserialize<'de> for Loaded<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::load(deserializer).map(Self)
    }
}

/// Returns `None` for JSON that is not a `T`. The cause is dropped, because serde's message can
/// quote review text.
pub fn from_json<T: Record>(json: &[u8]) -> Option<T> {
    let Loaded(record) = serde_json::from_slice(json).ok()?;
    Some(record)
}
