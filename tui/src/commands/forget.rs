//! `forget` deletes all that is stored about a repository.

use clap::Args;
use proto::{
    RepoName, Result,
    calls::{Forget, Locate, Located, Target},
};
use serde_json::json;

use crate::{
    present,
    session::Session,
    term::{self, prompt},
};

#[derive(Args)]
pub struct ForgetArgs {
    /// owner/name or URL
    repo: RepoName,
}

pub fn run(session: &Session, args: ForgetArgs) -> Result<()> {
    term::require_interactive("forget")?;
    let target = Target::named(args.repo);
    let located = session.call(&target, Locate {})?;
    term::print_line(&warning(&located))?;

    let repo = &located.repo;
    let confirmed = prompt::confirm_by_typing(&format!("forget {repo}"))?;
    let message = if confirmed {
        session.call(&target, Forget {})?;
        format!("Forgot {repo}.")
    } else {
        "Nothing was changed.".to_owned()
    };
    session.print(&json!({"confirmed": confirmed, "repo": repo}), |_| message)
}

fn warning(located: &Located) -> String {
    let repo = &located.repo;
    match &located.storage_path {
        Some(path) => format!(
            "This deletes the rules, reviews and outcomes of {repo} in\n{}\n\
             and any copy that a restore kept, stops following it, and withdraws its consent.\n\
             Only a `repo-knowledge backup` can bring them back.",
            present::path(path)
        ),
        None => format!("Nothing is stored for {repo}. This only takes it out of config.json."),
    }
}
