//! What waits for a person, and in which order.

pub mod demand;
