//! From reviews to proposed rules. [`sync`] stores the threads, and a model distils them. Without a
//! model, [`suggestions`] offers reviewers' own sentences. [`import`] reads the team's own files.
//!
//! The history is read in batches, as [`rk_core::learning`] describes. [`batch`] plans the
//! next one from the ledger alone, and stores each answer in one transaction. So a run keeps no
//! state, can stop anywhere, and can be taken up by another route:
//!
//! - [`Distiller`] puts the batches to the daemon's own provider, on request or in the background.
//! - [`agent`] hands them to the connected agent through `distill_reviews`.
//!
//! Both create rules through [`commit`]. [`queue`] decides when a thread needs a job, and
//! [`rk_core::model::job`] shows a job's states.

pub mod activation;
pub mod agent;
mod batch;
mod caller;
pub mod commit;
mod distiller;
pub mod import;
mod jev;
pub mod preview;
pub mod quality;
pub mod queue;
mod run;
pub mod similar;
pub mod suggestions;
pub mod sync;

pub use self::{
    batch::{Budget, write_up::count_failed as count_failed_write_ups},
    caller::Priority,
    distiller::Distiller,
};
