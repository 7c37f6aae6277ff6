//! From review threads to proposed rules, by the agent's model or by one that the daemon calls.

pub mod activation;
mod caller;
mod candidates;
mod chatter;
mod commit;
pub mod evidence;
pub mod gate;
mod grounding;
pub mod host;
mod job;
mod prompt;
pub mod quality;
mod questions;
pub mod queue;
mod secrets;
pub mod twins;
pub mod workers;

pub use self::{
    commit::Contradiction,
    job::{Job, Receipt},
};
