//! Pure functions from rules and a question to an order. Nothing here reads a file or the clock.

mod index;
pub mod rank;

pub use self::index::{Query, TfIdfIndex};
