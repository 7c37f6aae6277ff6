//! The daemon: all of repo-knowledge's state, and all of its decisions.

mod adapters;
mod admin;
mod app;
mod check;
mod compat;
mod delivery;
mod inbox;
mod learning;
mod report;
mod repos;
mod store;
mod team;

pub use crate::{
    admin::doctor::diagnose_alone,
    app::{restore, run},
    check::alone::{brief_alone, check_alone},
};
