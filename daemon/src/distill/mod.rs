//! From review threads to proposed rules, by the agent's model or by one that the daemon calls.

mod activation;
mod candidates;
mod commit;
pub mod evidence;
pub mod gate;
mod grounding;
pub mod host;
mod job;
mod prompt;
pub mod queue;
mod secrets;
pub mod twins;

pub use self::job::{Job, Receipt};
