//! Finding conventions in review text, and checking what a model says about it. Nothing here does
//! I/O or reads the clock.

pub mod candidates;
pub mod chatter;
pub mod demand;
pub mod excerpt;
pub mod grounding;
pub mod instructions;
pub mod learning;
pub mod revision;

pub mod suggest;
