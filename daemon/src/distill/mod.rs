//! From review threads to proposed rules, by the agent's model or by one that the daemon calls.

pub mod activation;
mod caller;
mod candidates;
mod commit;
pub mod evidence;
pub mod host;
mod prompt;
pub mod quality;
mod questions;
pub mod queue;
pub mod twins;
pub mod workers;

pub use self::workers::Distiller;
