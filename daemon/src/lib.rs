//! The daemon: all of repo-knowledge's state, and all of its decisions.

mod api;
mod app;
mod check;
mod config_file;
mod delivery;
mod distill;
mod doctor;
mod extract;
mod gate;
mod git;
mod github;
mod impact;
mod import;
mod legacy;
mod lifecycle;
mod maintenance;
mod model;
mod os;
mod providers;
mod ranking;
mod report;
mod repos;
mod review;
mod rules;
mod schedule;
mod setup;
mod state;
mod status;
mod store;
mod suggestions;
mod sync;
#[cfg(test)]
mod testing;
mod text;

pub use crate::{
    app::{restore, run},
    doctor::diagnose_alone,
};
