//! Pure functions from rules and a question to an order. Nothing here reads a file or the clock.

pub mod glob;
mod index;
pub mod rank;
pub mod terms;

pub use self::{
    index::{Index, Query},
    terms::Bag,
};
