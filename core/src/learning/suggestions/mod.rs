//! Finds the team's own sentences that sound like conventions, without a model.
//!
//! A comment is split into [`sentences`], and each is weighed by its [`cues`]. A sentence that can
//! stand alone becomes a [`quote`], with its reason and example. The [`thread`] adds who said it
//! and what the [`replies`] made of it. Last, threads that say the same thing form a [`cluster`].

mod cluster;
mod cues;
mod quote;
mod replies;
pub mod sentences;
mod thread;

pub use self::{
    cluster::{Cluster, clusters},
    thread::{ScoredQuote, ThreadQuotes},
};
