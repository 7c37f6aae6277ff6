//! Canonical JSON (RFC 8785), the digests made from it, and fresh identifiers.

use parking_lot::Mutex;
use proto::ids::{Digest, Hex};
use serde::Serialize;

pub fn json(value: &impl Serialize) -> String {
    // Fails only for maps with keys that are not strings and for NaN, which none of our types hold.
    serde_json_canonicalizer::to_string(value).expect("the value is plain JSON")
}

pub fn digest(value: &impl Serialize) -> Digest {
    Digest::of(json(value))
}

pub fn hex(value: &impl Serialize) -> Hex {
    Hex::of(json(value))
}

/// A ULID; ids made later sort later.
pub fn new_id<Id: From<u128>>() -> Id {
    static GENERATOR: Mutex<ulid::Generator> = Mutex::new(ulid::Generator::new());
    let id = GENERATOR
        .lock()
        .generate()
        .unwrap_or_else(|overflow| overflow.commit_overflow_increment());
    u128::from(id).into()
}

/// A secret with 160 random bits.
pub fn new_token() -> String {
    format!(
        "{:020x}{:020x}",
        ulid::Ulid::generate().random(),
        ulid::Ulid::generate().random()
    )
}
