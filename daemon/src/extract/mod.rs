//! Finding conventions in review text, and checking what a model says about it. Nothing here does
//! I/O or reads the clock.

pub mod chatter;
pub mod grounding;
pub mod secrets;
