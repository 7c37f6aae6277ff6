//! What the agents' tools have lately done, and so whose a line is. Nothing here does any I/O.
//!
//! A line is a turn's own if one of its edits spelled it out, or if it appeared while a shell command
//! of that turn, and of no other, was running in the checkout. Every other line is nobody's: one that
//! is missed costs less than an agent that is sent to change other people's code.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

/// The oldest steps are forgotten beyond this.
const MAX_BYTES: usize = 8 << 20;
/// A command whose end is never reported, as when its agent is closed, has ended after this long.
const LONGEST_COMMAND: Duration = Duration::from_mins(10);

/// Stands for one conversation from one stop to the next.
pub type TurnId = u64;

/// How a line first came into a checkout.
#[derive(Debug, Clone)]
pub struct Origin {
    pub file: PathBuf,
    /// Without its indentation.
    pub text: String,
    /// When the file had last been written as the line was first seen.
    pub written: SystemTime,
    /// Whether the line is known to have been neither in the file nor in git before.
    pub is_fresh: bool,
}

/// The lines that a tool says it writes into one file.
pub struct Edit {
    pub turn: TurnId,
    /// The edit was made after this.
    pub after: SystemTime,
    pub file: PathBuf,
    /// The first and the last may be only a part of their line.
    pub lines: String,
}

/// A shell command that may write any file of some checkouts.
pub struct Command {
    pub turn: TurnId,
    pub checkouts: Vec<PathBuf>,
    pub began: SystemTime,
    pub ended: Option<SystemTime>,
    /// Whether what appeared meanwhile is the agent's writing.
    pub is_author: bool,
}

enum Step {
    Edit(Edit),
    Command(Command),
}

/// The steps of all conversations, oldest first.
#[derive(Default)]
pub struct Steps {
    steps: VecDeque<Step>,
    bytes: usize,
}

impl Steps {
    pub fn add_edit(&mut self, edit: Edit) {
        self.add(Step::Edit(edit));
    }

    pub fn add_command(&mut self, command: Command) {
        self.add(Step::Command(command));
    }

    fn add(&mut self, step: Step) {
        self.bytes += step.bytes();
        self.steps.push_back(step);
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.steps.pop_front()
        {
            self.bytes -= oldest.bytes();
        }
    }

    /// The turn's last command, if it has not ended.
    pub fn running(&mut self, turn: TurnId) -> Option<&mut Command> {
        let last = self.steps.iter_mut().rev().find_map(|step| match step {
            Step::Command(command) if command.turn == turn => Some(command),
            _ => None,
        });
        last.filter(|command| command.ended.is_none())
    }

    /// Whether `turn` wrote the line. A part of it is enough if that part `is_at_fault`.
    pub fn wrote(
        &self,
        turn: TurnId,
        checkout: &Path,
        line: &Origin,
        is_at_fault: impl Fn(&str) -> bool,
    ) -> bool {
        let is_spelled =
            |text: &str| text == line.text || (line.text.contains(text) && is_at_fault(text));
        let mut was_running = false;
        let mut may_be_anothers = false;
        for step in &self.steps {
            match step {
                Step::Edit(edit)
                    if edit.file == line.file
                        && edit.after <= line.written
                        && edit.lines.lines().any(is_spelled) =>
                {
                    if edit.turn == turn {
                        return true;
                    }
                    may_be_anothers = true;
                }
                Step::Command(command) if command.was_running(checkout, line.written) => {
                    was_running = true;
                    may_be_anothers |= command.turn != turn || !command.is_author;
                }
                _ => {}
            }
        }
        line.is_fresh && was_running && !may_be_anothers
    }
}

impl Step {
    /// Roughly, with its paths.
    fn bytes(&self) -> usize {
        match self {
            Self::Edit(edit) => 500 + edit.lines.len(),
            Self::Command(_) => 500,
        }
    }
}

impl Command {
    fn was_running(&self, checkout: &Path, time: SystemTime) -> bool {
        let ended = self.ended.unwrap_or(self.began + LONGEST_COMMAND);
        (self.began..=ended).contains(&time) && self.checkouts.iter().any(|root| root == checkout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(second)
    }

    fn command(turn: TurnId, checkout: &str, began: u64, ended: Option<u64>) -> Step {
        Step::Command(Command {
            turn,
            checkouts: vec![checkout.into()],
            began: at(began),
            ended: ended.map(at),
            is_author: true,
        })
    }

    fn edit(turn: TurnId, after: u64, lines: &str) -> Step {
        Step::Edit(Edit {
            turn,
            after: at(after),
            file: "/app/a.rs".into(),
            lines: lines.to_owned(),
        })
    }

    #[test]
    fn a_line_is_a_turns_own_only_if_nothing_else_explains_it() {
        let own = || command(1, "/app", 990, Some(1010));
        let line = Origin {
            file: "/app/a.rs".into(),
            text: "a.unwrap();".to_owned(),
            written: at(1000),
            is_fresh: true,
        };
        for (case, steps, expected) in [
            ("no step", vec![], false),
            ("own command", vec![own()], true),
            ("over before", vec![command(1, "/app", 1, Some(999))], false),
            ("elsewhere", vec![command(1, "/lib", 990, None)], false),
            (
                "two at once",
                vec![own(), command(2, "/app", 995, None)],
                false,
            ),
            (
                "one abandoned",
                vec![own(), command(2, "/app", 1, None)],
                true,
            ),
            (
                "another's edit",
                vec![own(), edit(2, 995, "a.unwrap();")],
                false,
            ),
            (
                "own edit",
                vec![
                    command(2, "/app", 995, None),
                    edit(1, 995, "x\na.unwrap();"),
                ],
                true,
            ),
            (
                "there before the edit",
                vec![edit(1, 1001, "a.unwrap();")],
                false,
            ),
            ("the faulty part", vec![edit(1, 995, ".unwrap()")], true),
            ("another part", vec![edit(1, 995, "a")], false),
        ] {
            let mut all = Steps::default();
            steps.into_iter().for_each(|step| all.add(step));
            let wrote = all.wrote(1, Path::new("/app"), &line, |text| text.contains("unwrap"));
            assert_eq!(wrote, expected, "{case}");
        }
    }
}
