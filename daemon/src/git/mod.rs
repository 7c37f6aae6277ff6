//! What git says about checkouts on this machine.

pub mod checkout;
