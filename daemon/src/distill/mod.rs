//! Distillation: from review threads to proposed rules.
//!
//! The history is read in batches, as [`crate::extract::learning`] describes. [`batch`] plans the
//! next one from the ledger alone, and stores each answer in one transaction. So a run keeps no
//! state, can stop anywhere, and can be taken up by another route:
//!
//! - [`Distiller`] puts the batches to the daemon's own provider, on request or in the background.
//! - [`agent`] hands them to the connected agent through `distill_reviews`.
//!
//! [`host`] is the older protocol for agents, which takes one thread at a time. All three create
//! rules through [`commit`]. [`queue`] decides when a thread needs a job, and
//! [`crate::model::job`] shows a job's states.

pub mod activation;
pub mod agent;
mod batch;
mod caller;
mod commit;
mod distiller;
pub mod evidence;
pub mod exclusion;
pub mod host;
mod jev;
pub mod preview;
pub mod quality;
pub mod queue;
mod run;
pub mod similar;

pub use self::{
    batch::{Budget, write_up::count_failed as count_failed_write_ups},
    caller::Priority,
    distiller::Distiller,
};
