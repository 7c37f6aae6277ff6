//! Checking a change against the rules.
//!
//! Git gives the change, [`earlier`] takes out the lines that are not really new, and the index
//! says which of the rest trip a trigger. [`command`] does that for a person, and can have a model
//! [`judge`] the change too. [`turn`] does it for an agent that is about to stop.

mod catches;
pub mod command;
mod earlier;
mod findings;
mod judge;
mod message;
pub mod turn;

use std::sync::Arc;

use parking_lot::Mutex;

use self::turn::Turns;
use crate::{repos::Repos, state::StateFile};

pub struct Checker {
    repos: Arc<Repos>,
    state: Arc<StateFile>,
    turns: Mutex<Turns>,
}

impl Checker {
    pub fn new(repos: Arc<Repos>, state: Arc<StateFile>) -> Self {
        Self {
            repos,
            state,
            turns: Mutex::default(),
        }
    }
}
