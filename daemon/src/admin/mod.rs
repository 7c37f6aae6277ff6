//! Looking after an installation: setting it up, examining it, and backing it up.

pub mod doctor;
pub mod maintenance;
pub mod setup;
