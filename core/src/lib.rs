//! What repo-knowledge works out from plain values. Nothing here uses the disk, the network, the
//! environment, the clock or randomness.

pub mod check;
pub mod compat;
pub mod export;
pub mod learning;
pub mod model;
pub mod ranking;
pub mod report;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod text;
