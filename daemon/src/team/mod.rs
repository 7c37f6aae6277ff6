//! Rules that a team shares as committed files. [`export`] plans what this home writes into a
//! checkout, [`follow`] reads what others have committed there, and [`merge`] brings that to the
//! inbox.

pub mod export;
pub mod follow;
mod merge;
