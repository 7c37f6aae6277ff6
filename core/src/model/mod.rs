//! The product's own types, and the rules that hold for them. Nothing here does I/O or reads the
//! clock.

pub mod config;
pub mod consent;
pub mod convention;
pub mod example;
pub mod frontmatter;
pub mod gist;
pub mod import;
pub mod job;
pub mod kv;
pub mod named_code;
pub mod noise;
pub mod outcome;
pub mod quality;
pub mod rule;
pub mod scope;
pub mod stored;
pub mod sync_record;
pub mod thread;
mod transition;
pub mod trigger;
pub mod trust;
pub mod waiting;
pub mod written_scope;
mod yaml_edit;

pub use self::transition::{check_merge_target, check_patch, patched, transition};
