//! `status` shows what the daemon has done and will do, and what waits for a person.

use proto::{
    Result, Time,
    calls::{GetStatus, Target},
};

use super::next;
use crate::{present, session::Session};

/// Unlike `ctl status`, this starts the daemon, because a person wants to know more than that it
/// is not running.
pub fn run(session: &Session) -> Result<()> {
    let status = session.call(&Target::default(), GetStatus {})?;
    session.print(&status, |status| {
        present::status::summary(status, &Time::now())
    })?;
    if !session.wants_json() {
        next::print_for_all(session, &status)?;
    }
    Ok(())
}
