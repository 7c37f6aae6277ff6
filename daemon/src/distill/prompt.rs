//! What models are told.

use proto::{calls::Extraction, catalogue::plain_schema, ids::Digest};
use schemars::Schema;

use crate::text::canonical;

pub const SCHEMA_VERSION: &str = "lessons-output-v1";

pub const EXTRACT: &str = include_str!("prompts/extract.md");
pub const MERGE: &str = include_str!("prompts/merge.md");
pub const BATCH: &str = include_str!("prompts/batch.md");
pub const HOST: &str = include_str!("prompts/host.md");

pub fn digest() -> Digest {
    canonical::digest(&[EXTRACT, BATCH, MERGE])
}

pub fn extraction_schema() -> Schema {
    plain_schema::<Extraction>()
}

pub fn schema_digest() -> Digest {
    canonical::digest(&extraction_schema())
}
