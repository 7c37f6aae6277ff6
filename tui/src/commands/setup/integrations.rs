//! Offers the system service and the agents. Both are optional, so a failure is reported and setup
//! goes on.

use proto::{Code, Result};

use crate::{
    agents::{self, Goal},
    commands::connect::{self, ChangeArgs},
    service::Manager,
    session::Session,
    term::{self, prompt},
};

pub fn offer_service(session: &Session) -> Result<()> {
    let manager = Manager::NATIVE;
    let is_installed = manager.status(session.home())?.installed;
    prompt::explain(&format!(
        "The daemon syncs while an agent or a command keeps it running. \
         As a {manager} service it always does."
    ));
    let is_wanted = prompt::yes_or_no("Run it as a service?", is_installed)?;
    if is_wanted == is_installed {
        return Ok(());
    }
    let changed = if is_wanted {
        manager.install(session)
    } else {
        manager.uninstall()
    };
    if let Err(error) = changed {
        term::print_error(&error);
    }
    Ok(())
}

/// Asks about each agent that is installed.
pub fn offer_agents() -> Result<()> {
    for profile in agents::installed()? {
        let agent = profile.agent;
        let is_connected = profile.is_connected()?;
        let question = format!("\nConnect {agent}, so that it gets the rules without asking?");
        let goal = if prompt::yes_or_no(&question, is_connected)? {
            Goal::Connect
        } else if is_connected {
            Goal::Disconnect
        } else {
            continue;
        };
        match connect::run(goal, ChangeArgs::asking_about(agent)) {
            Ok(()) => {}
            Err(error) if error.code == Code::CliInputEnded => return Err(error),
            Err(error) => term::print_error(&error),
        }
    }
    Ok(())
}
