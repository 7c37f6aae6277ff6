//! What a person is shown about rules, and what they decide.

pub mod decide;
pub mod view;
