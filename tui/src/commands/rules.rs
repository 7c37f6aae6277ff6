//! `rules`, `search` and `show`: what an agent would get.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
    process::Command,
};

use console::style;
use proto::{
    Code, Error, Result,
    bounded::{Count, Text},
    calls::{ExplainRules, GetRules, Reasoning, Rules, SearchKnowledge, ShowRule, Target},
};

use super::{decide, list::tally};
use crate::{
    cli::{RuleArgs, RulesArgs},
    session::Session,
    terminal::{self, count, one_line},
};

const MAX_DIFF_BYTES: usize = 1 << 20;

pub fn rules(session: &Session, args: RulesArgs) -> Result<()> {
    let (target, mut question) = (args.selector.target(), GetRules::default());
    let mut paths: Vec<String> = args
        .paths
        .iter()
        .map(|path| from_the_root(path))
        .collect::<Result<Vec<_>>>()?
        .concat();
    if let Some(range) = args.diff.as_deref().or(args.staged.then_some("--cached")) {
        let diff = |options: &[&str]| {
            git(&[
                &["diff", "--no-color", "--no-ext-diff", "--no-relative"],
                options,
                &[range, "--"],
            ]
            .concat())
        };
        paths.extend(
            diff(&["--name-only", "-z"])?
                .split_terminator('\0')
                .map(str::to_owned),
        );
        if paths.is_empty() {
            eprintln!(
                "There are no such changes, so only rules for the whole repository are shown."
            );
        }
        question.diff = Some(diff(&[])?)
            .map(|diff| diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)].to_owned());
    }
    question.file_paths = paths.iter().filter_map(|path| path.parse().ok()).collect();
    (question.task, question.limit) = (args.task, args.limit);
    if !args.explain {
        return session.print(&session.call(&target, question)?, |answer| {
            describe(answer, &[])
        });
    }
    session.print(
        &session.call(&target, ExplainRules(question))?,
        |explained| {
            let mut text = describe(&explained.answer, &explained.explanations);
            if !explained.near_misses.is_empty() {
                let _ = writeln!(text, "\n{}", style("Not returned").bold());
            }
            for miss in &explained.near_misses {
                let _ = write!(text, "    {}\n{}", one_line(&miss.rule), reasons(miss));
            }
            text
        },
    )
}

/// People type paths from where they stand, and a folder means its files.
fn from_the_root(path: &Path) -> Result<Vec<String>> {
    let given = path.to_string_lossy();
    let Ok(prefix) = git(&["rev-parse", "--show-prefix"]) else {
        return Ok(vec![given.into_owned()]);
    };
    if path.is_dir() {
        return Ok(git(&["ls-files", "-z", "--full-name", "--", &given])?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect());
    }
    let mut joined = PathBuf::from(prefix.trim_end_matches('\n'));
    for part in path.components() {
        if part != std::path::Component::ParentDir || !joined.pop() {
            joined.push(part);
        }
    }
    Ok(vec![joined.to_string_lossy().into_owned()])
}

fn git(arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .map_err(Error::io("run", "git".as_ref()))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr)
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned();
        return Err(Code::CliOperationFailed
            .because(format!("git said: {complaint}"))
            .hint("Run it in a checkout, with a revision that exists."));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn describe(answer: &Rules, explanations: &[Reasoning]) -> String {
    let mut text = String::new();
    for rule in &answer.rules {
        let _ = writeln!(
            text,
            "{}",
            terminal::wrapped(&format!("[ ] {}", one_line(&rule.rule)), "    ")
        );
        let _ = writeln!(
            text,
            "    {} {}",
            style(rule.severity).bold(),
            style(&rule.id).dim()
        );
        text.extend(
            explanations
                .iter()
                .filter(|reasoning| reasoning.id == rule.id)
                .map(reasons),
        );
    }
    if answer.rules.is_empty() {
        let is_ready = answer.readiness.state == proto::calls::ReadinessState::Ready;
        let _ = writeln!(
            text,
            "{}",
            if is_ready {
                "No rule applies. Give paths or a --task; --explain shows the near misses."
            } else {
                "There is no active rule yet; see `repo-knowledge review`."
            }
        );
    }
    if answer.truncated {
        let _ = writeln!(
            text,
            "{} more match ({} `must`); --limit shows them.",
            answer.matched_count - answer.rules.len(),
            answer.omitted_must_count
        );
    }
    text + &answer
        .readiness
        .sync_error
        .as_deref()
        .map(|error| format!("Sync is failing: {}", one_line(error)))
        .unwrap_or_default()
}

fn reasons(reasoning: &Reasoning) -> String {
    reasoning
        .why
        .iter()
        .map(|why| format!("      {}\n", style(one_line(why)).dim()))
        .collect()
}

pub fn search(
    session: &Session,
    target: &Target,
    words: &[Text],
    limit: Option<Count<100>>,
) -> Result<()> {
    let query = words
        .iter()
        .map(|word| &**word)
        .collect::<Vec<_>>()
        .join(" ");
    let mut input = SearchKnowledge::new(query.parse().map_err(Error::internal)?);
    input.limit = limit;
    session.print(&session.call(target, input)?, |found| {
        let rows = found.results.iter().map(|rule| {
            format!(
                "{}  {:8}  {}\n",
                style(&rule.id).dim(),
                rule.severity,
                one_line(&rule.rule)
            )
        });
        rows.collect::<String>() + &format!("{} found.", count(found.results.len(), "active rule"))
    })
}

pub fn show(session: &Session, which: RuleArgs) -> Result<()> {
    session.print(
        &session.call(&which.selector.target(), ShowRule::Rule(which.id))?,
        |view| {
            let history: String = view
                .history
                .iter()
                .map(|entry| format!("  {} {}\n", entry.at.day(), entry.action).replace('_', " "))
                .collect();
            format!(
                "{}\nOutcomes: {}\nHistory:\n{history}",
                decide::describe(view),
                tally(&view.outcomes)
            )
        },
    )
}
