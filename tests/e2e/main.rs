//! End-to-end tests through the real programs, each in a home of its own with stand-ins for all
//! else.

// A failed `unwrap` in a test's helper is that test's failure.
#![allow(clippy::unwrap_used)]

mod adoption;
mod agents;
mod arrival;
mod budget;
mod check;
mod commands;
mod connect;
mod connections;
mod consent;
mod console;
#[cfg(debug_assertions)]
mod credentials;
mod daemon;
mod diffs;
mod export;
mod files;
#[cfg(debug_assertions)]
mod going_on;
mod hidden_text;
// Only a debug build lets the tests lengthen the timeout of a hook.
#[cfg(debug_assertions)]
mod hooks;
mod host_distillation;
mod import;
mod kills;
mod layers;
mod learning;
mod local_models;
mod machines;
mod manual;
mod mcp;
mod provider_clients;
mod providers;
mod released;
mod report;
mod resolution;
mod restore;
mod reviews;
mod schedule;
mod service;
mod shared;
mod story;
mod suggestions;
mod support;
mod sync;
mod team;
mod transcripts;
