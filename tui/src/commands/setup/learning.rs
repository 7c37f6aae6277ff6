//! Says what learning from the reviews would take, and then does it or says how to do it later.

use proto::{
    Result,
    calls::{PreviewDistill, SetupAnswers, Target},
    vocabulary::LlmMode,
};

use crate::{
    commands::distill,
    present::{self, count},
    session::Session,
    term::prompt::explain,
};

const THROUGH_THE_AGENT: &str = "\
    in Claude Code, type /mcp__repo-knowledge__learn. Tell any other agent to learn this \
    repository's conventions with the distill_reviews tool.";

/// How much a provider would have to read.
pub struct Workload {
    pub threads: usize,
    calls: usize,
}

impl Workload {
    pub fn of(session: &Session, target: &Target, mode: LlmMode) -> Result<Self> {
        let input = PreviewDistill {
            limit: None,
            mode: Some(mode),
        };
        let preview = session.call(target, input)?;
        Ok(Self {
            threads: preview.calls.iter().map(|call| call.thread_ids.len()).sum(),
            calls: preview.calls.len() + preview.estimated_write_up_calls as usize,
        })
    }

    pub fn describe(&self) -> String {
        if self.calls == 0 {
            return "No review thread waits to be read.".to_owned();
        }
        format!(
            "Reading {} takes about {}. `repo-knowledge distill --dry-run` prints what would be sent.",
            count(self.threads, "review thread"),
            count(self.calls, "call"),
        )
    }
}

/// Learns with the provider, if there is consent to one. Returns how many rules that proposed.
pub fn run(session: &Session, target: &Target, answers: &SetupAnswers) -> Result<u32> {
    if !answers.provider {
        if answers.host_assisted {
            explain(&format!("To learn through your agent: {THROUGH_THE_AGENT}"));
        } else {
            explain(&format!(
                "To learn with a model later, run `repo-knowledge setup` again and allow a provider, \
                 or allow your agent's model and ask it: {THROUGH_THE_AGENT}"
            ));
        }
        return Ok(0);
    }
    let workload = Workload::of(session, target, answers.mode)?;
    if workload.calls == 0 {
        return Ok(0);
    }
    eprintln!(
        "\nLearning from {} in about {}. Ctrl-C keeps what is done.",
        count(workload.threads, "review thread"),
        count(workload.calls, "call")
    );
    let distilled = distill::with_progress(session, target, None)?;
    eprintln!("{}", present::distill::summary(&distilled));
    if distilled.error.is_some() {
        eprintln!("`repo-knowledge distill` goes on from here.");
    }
    Ok(distilled.created_rules)
}
