//! The full-screen review console.
//!
//! A key or a click changes the state (`keys`, `mouse`, `input`, `state`) and may ask for an effect.
//! Only `runtime` and `effects` reach the terminal and the daemon, so all the rest, `draw` included,
//! is tested without either.

mod draft;
mod draw;
mod effects;
mod external;
mod form;
mod input;
mod keys;
mod mouse;
mod order;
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
