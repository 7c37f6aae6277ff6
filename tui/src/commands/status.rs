//! `status` shows what the daemon has done and will do.

use proto::{
    Result, Time,
    calls::{GetStatus, Target},
};

use crate::{present, session::Session};

/// Unlike `ctl status`, this starts the daemon, because a person wants to know more than that it
/// is not running.
pub fn run(session: &Session) -> Result<()> {
    let status = session.call(&Target::default(), GetStatus {})?;
    session.print(&status, |status| {
        present::status::summary(status, &Time::now())
    })
}
