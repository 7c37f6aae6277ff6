//! Checking a change against the rules.
//!
//! [`command`] names the new lines that trip a trigger for a person, and a model can [`review`] the
//! change too. [`alone`] does both for a folder of rules, with no daemon.
//! [`turn`] tries the triggers for an agent that is about to stop: a [`watch`] sees when such
//! lines appear in a checkout, and the conversations' [`steps`] tell who wrote them.

pub mod alone;
pub mod command;
pub mod dismissal;
mod findings;
mod message;
pub mod review;
mod steps;
pub mod turn;
mod watch;

use std::sync::Arc;

use parking_lot::Mutex;

use self::turn::Turns;
use crate::repos::Repos;

pub struct Checker {
    repos: Arc<Repos>,
    turns: Mutex<Turns>,
}

impl Checker {
    pub fn new(repos: Arc<Repos>) -> Self {
        Self {
            repos,
            turns: Mutex::default(),
        }
    }
}
