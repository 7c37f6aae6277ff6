//! What people run: the command line, guided setup and the review console.
//!
//! `app` parses a command line and `commands` carries it out, with `console` and `agents`
//! for the larger jobs. `session` calls the daemon. The rest are small tools.

mod agents;
mod app;
mod commands;
mod console;
mod present;
mod programs;
mod sanitize;
mod session;
mod term;
mod user_files;
mod wrapping;

pub use app::{EntryPoints, run};
