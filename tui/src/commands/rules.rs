//! Lists of rules: `rules` for those that an agent would get, `search`, and `list` for all.

use clap::Args;
use console::style;
use proto::{
    Error, Result,
    bounded::{Count, Text},
    calls::{
        Explanation, GetRules, ListKnowledge, Listing, ReadinessState, Reasoning, Rules,
        SearchKnowledge, SearchResults, ServedRule, ShowRules,
    },
    vocabulary::Status,
};

use super::args::{RepoArgs, RepoOptions, chosen_change, local_change, one_of, revision};
use crate::{
    present::count,
    sanitize::{indented, one_line},
    session::Session,
    term, wrapping,
};

#[derive(Args)]
pub struct RulesArgs {
    /// Files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<Text>,
    /// What you are about to do
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    /// For the staged changes
    #[arg(long, conflicts_with = "diff")]
    staged: bool,
    /// For all that has changed since REV, or a range such as main...HEAD
    #[arg(long, value_name = "REV", value_parser = revision)]
    diff: Option<String>,
    /// Say why each rule matched, and why a near miss did not
    #[arg(long)]
    explain: bool,
    /// At most this many rules [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<Count<100>>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn rules(session: &Session, args: RulesArgs) -> Result<()> {
    let mut question = GetRules::default();
    question.file_paths = args.paths;
    question.task = args.task;
    question.limit = args.limit;
    let request = ShowRules {
        question,
        change: chosen_change(args.staged, args.diff).map(local_change),
        explains: args.explain,
    };
    let shown = session.call(&args.repo.target(), request)?;
    if shown.changed_file_count == Some(0) {
        eprintln!("There are no such changes, so only rules for the whole repository are shown.");
    }
    let width = term::text_width();
    if args.explain {
        session.print(&shown, |shown| explanation(shown, width))
    } else {
        session.print(&shown.answer, |rules| checklist(rules, width))
    }
}

#[derive(Args)]
pub struct SearchArgs {
    /// Words to look for
    #[arg(required = true)]
    words: Vec<Text>,
    /// At most this many rules [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<Count<100>>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn search(session: &Session, args: SearchArgs) -> Result<()> {
    let words: Vec<String> = args.words.iter().map(Text::to_string).collect();
    let query = words.join(" ").parse().map_err(Error::internal)?;
    let mut input = SearchKnowledge::new(query);
    input.limit = args.limit;
    let results = session.call(&args.repo.target(), input)?;
    session.print(&results, search_results)
}

#[derive(Args)]
pub struct ListArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// Only rules with this status
    #[arg(long, value_parser = one_of::<Status>())]
    status: Option<Status>,
}

pub fn list(session: &Session, args: ListArgs) -> Result<()> {
    let input = ListKnowledge {
        status: args.status,
    };
    let listing = session.call(&args.repo.target(), input)?;
    session.print(&listing, describe_listing)
}

/// The rules that an agent would get, wrapped at `width`.
fn checklist(answer: &Rules, width: usize) -> String {
    checklist_with_reasons(answer, &[], width)
}

/// The checklist with the reasons for each rule, and then the rules that nearly matched.
fn explanation(explanation: &Explanation, width: usize) -> String {
    let mut text = checklist_with_reasons(&explanation.answer, &explanation.explanations, width);
    if !explanation.near_misses.is_empty() {
        text += &format!("\n{}\n", style("Not returned").bold());
    }
    for miss in &explanation.near_misses {
        text += &format!("    {}\n{}", one_line(&miss.rule), reasons(miss));
    }
    text
}

fn checklist_with_reasons(answer: &Rules, reasonings: &[Reasoning], width: usize) -> String {
    let mut text = String::new();
    for rule in &answer.rules {
        text += &format!(
            "{}\n    {} {}\n",
            wrapping::fill_indented(&one_line(&rule.rule), width, "[ ] ", "    "),
            style(rule.severity).bold(),
            style(&rule.id).dim()
        );
        text += &details(rule, width);
        if let Some(reasoning) = reasonings.iter().find(|reasoning| reasoning.id == rule.id) {
            text += &reasons(reasoning);
        }
    }
    if answer.rules.is_empty() {
        text += if answer.readiness.state == ReadinessState::Ready {
            "No rule applies. Give paths or a --task; --explain shows the near misses.\n"
        } else {
            "There is no active rule yet; see `repo-knowledge review`.\n"
        };
    }
    if answer.truncated {
        text += &format!(
            "{} more match ({} `must`); --limit shows them.\n",
            answer.matched_count - answer.rules.len(),
            answer.omitted_must_count
        );
    }
    if let Some(error) = &answer.readiness.sync_error {
        text += &format!("Sync is failing: {}", one_line(error));
    }
    text
}

/// What a person needs, besides the sentence, to act on a rule.
fn details(rule: &ServedRule, width: usize) -> String {
    const INDENT: &str = "    ";
    let mut lines = Vec::new();
    if let Some(line) = &rule.tripped_by {
        lines.push(format!("This added line may break it: {line}"));
    }
    if !rule.scope.is_empty() {
        let globs: Vec<&str> = rule.scope.iter().map(|glob| glob.as_str()).collect();
        lines.push(format!("For {}", globs.join(", ")));
    }
    lines.extend(rule.reason.clone());

    let mut text = String::new();
    for line in lines {
        text += &wrapping::fill_indented(&one_line(&line), width, INDENT, INDENT);
        text += "\n";
    }
    if let Some(example) = &rule.example {
        text += &indented(example, INDENT);
    }
    text
}

fn reasons(reasoning: &Reasoning) -> String {
    reasoning
        .why
        .iter()
        .map(|reason| format!("      {}\n", style(one_line(reason)).dim()))
        .collect()
}

fn search_results(found: &SearchResults) -> String {
    let mut text = String::new();
    for rule in &found.results {
        text += &format!(
            "{}  {:8}  {}\n",
            style(&rule.id).dim(),
            rule.severity,
            one_line(&rule.rule)
        );
    }
    text += &format!("{} found.", count(found.results.len(), "active rule"));
    text
}

/// A repository's rules, its pending revisions, and the files that could not be read.
fn describe_listing(listing: &Listing) -> String {
    let mut text = String::new();
    if listing.knowledge.is_empty() {
        text += &format!(
            "No such rules in {}. `repo-knowledge review` shows what could become one.\n",
            listing.repo
        );
    }
    for rule in &listing.knowledge {
        text += &format!(
            "{}  {:10} {:8}  {}\n",
            style(&rule.id).dim(),
            rule.status,
            rule.severity,
            one_line(&rule.rule)
        );
    }
    for proposal in &listing.revision_proposals {
        text += &format!(
            "{}  would revise {}\n",
            style(&proposal.proposal_id).dim(),
            proposal.knowledge_id
        );
    }
    for problem in &listing.problems {
        text += &format!(
            "{} {}\n",
            style("To correct:").yellow(),
            one_line(&problem.to_string())
        );
    }
    text
}
