//! Turns the daemon's answers into text for people. Nothing here reads or prints anything, and
//! all text from outside is sanitized on its way through.

pub mod backup;
pub mod check;
pub mod distill;
pub mod doctor;
pub mod import;
pub mod lists;
pub mod next;
mod phrases;
pub mod report;
pub mod rule;
pub mod stats;
pub mod status;
pub mod sync;

pub use self::phrases::{count, path, relative_time, scope, tally, words};
