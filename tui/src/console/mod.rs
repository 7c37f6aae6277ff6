//! The full-screen review console.
//!
//! A key becomes an action (`keys`), which changes the state (`input`, `state`) and may ask for an
//! effect. Only `runtime` carries effects out, so all the rest, `draw` included, is tested without
//! a terminal or a daemon.

mod draft;
mod draw;
mod editor;
mod external;
mod input;
mod keys;
mod picker;
mod runtime;
mod screen;
mod state;
#[cfg(test)]
mod tests;
mod updates;

use proto::{Result, calls::Target};

use self::{runtime::Console, screen::Screen};
use crate::{session::Session, term};

/// Shows the console for `target` until the person leaves it.
pub fn run(session: &Session, target: &Target) -> Result<()> {
    term::require_interactive("review")?;
    let mut console = Console::open(session, target)?;
    console.run(&mut Screen::enter()?)
}
