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

use std::{path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use proto::calls::Target;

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

    /// The root of the checkout in which the caller works.
    fn checkout_of(&self, target: &Target) -> Option<PathBuf> {
        let directory = target.workspace().or(target.cwd.as_deref())?;
        let checkouts = self.repos.checkouts();
        let location = checkouts.locate(directory);
        let root = &location.checkout.as_ref()?.root;
        // A checkout of dotfiles holds every folder of the user's, and all would count as new files.
        if *root != location.directory && checkouts.is_home(root) {
            return None;
        }
        Some(root.clone())
    }
}
