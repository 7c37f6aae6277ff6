//! What a person is shown about rules, and what they decide.

mod concerns;
pub mod decide;
pub mod inbox;
mod item;
pub mod judge;
pub mod view;
