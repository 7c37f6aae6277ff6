//! repo-knowledge for programs that embed it: the command line as a function, and a typed client.
//!
//! ```no_run
//! use repo_knowledge::{Client, GetRules, Home, Target};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let mut question = GetRules::default();
//! question.file_paths.push("src/main.rs".parse()?);
//! let answer = Client::new(Home::from_env()?).call(&Target::here(), question).await?;
//! for served in answer.rules {
//!     println!("{}: {}", served.severity, served.rule);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Later releases add fields to answers, so read them by name rather than destructuring them whole.

use std::{ffi::OsString, process::ExitCode};

pub use proto::{
    Client, Code, Error, Home, RepoName,
    calls::{
        Call, GetKnowledge, GetRules, KnowledgePage, Rules, SearchKnowledge, SearchResults, Target,
    },
};

/// Runs the `repo-knowledge` command line. `argv` begins with the program's name.
pub fn run(argv: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let entry_points = tui::EntryPoints {
        run_daemon: daemon::run,
        diagnose_alone: daemon::diagnose_alone,
        check_alone: daemon::check_alone,
        brief_alone: daemon::brief_alone,
        restore: daemon::restore,
        serve_mcp: shim::serve,
    };
    tui::run(argv.into_iter().map(Into::into).collect(), &entry_points)
}
