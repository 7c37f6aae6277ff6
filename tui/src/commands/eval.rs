//! `eval` measures the configured model on the built-in corpus.

use std::process::ExitCode;

use proto::{Result, calls::Evaluate};

use super::args::RepoArgs;
use crate::{present, session::Session};

pub fn run(session: &Session, args: RepoArgs) -> Result<ExitCode> {
    let evaluation =
        session.call_with_progress(&args.target(), Evaluate {}, async |_, progress| {
            progress.set_message("Asking the model about the built-in corpus");
        })?;
    session.print(&evaluation, present::distill::evaluation)?;
    if evaluation.passed {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}
