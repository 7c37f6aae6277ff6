//! Rules as they are committed to a repository.
//!
//! A team's own copy is a [`folder`] with one [`file`] for each [`SharedRule`]. Agents and review
//! bots get a [`list`] of [`Item`]s in their own format, which a [`seal`] tells from what people
//! wrote around it.
//!
//! Several people export into one checkout. So a home changes only what it finds in a wording that
//! it has had itself, and keeps the rest as it stands.
//!
//! A rule's text comes from reviews, so it must stay text: `escape` keeps it from importing a file
//! or imitating a marker, and `globs` keeps its scope from breaking the front matter.

mod escape;
pub mod file;
mod fingerprint;
pub mod folder;
mod globs;
mod item;
pub mod layout;
pub mod list;
mod rule;
pub mod seal;
#[cfg(test)]
mod tests;

pub use self::{
    item::{Item, Note},
    rule::SharedRule,
};
