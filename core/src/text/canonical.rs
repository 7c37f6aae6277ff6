//! Canonical JSON (RFC 8785) and the digests made from it.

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
