//! What a person is shown about rules, and what they decide.

mod apply;
mod concerns;
pub mod decide;
pub mod inbox;
mod item;
pub mod judge;
#[cfg(test)]
mod tests;
pub mod undo;
pub mod view;

use std::sync::Arc;

use crate::{repos::Repos, suggestions::Suggester};

/// What the console's calls work with.
pub struct Reviewer {
    pub repos: Arc<Repos>,
    pub suggester: Arc<Suggester>,
}
