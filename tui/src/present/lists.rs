//! Lists of rules: those that apply, those that were found, and all of a repository's.

use console::style;
use proto::calls::{
    Explanation, Listing, ReadinessState, Reasoning, Rules, SearchResults, ServedRule,
};

use super::count;
use crate::{
    sanitize::{indented, one_line},
    wrapping,
};

/// The rules that an agent would get, wrapped at `width`.
pub fn checklist(answer: &Rules, width: usize) -> String {
    checklist_with_reasons(answer, &[], width)
}

/// The checklist with the reasons for each rule, and then the rules that nearly matched.
pub fn explanation(explanation: &Explanation, width: usize) -> String {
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

pub fn search_results(found: &SearchResults) -> String {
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
pub fn listing(listing: &Listing) -> String {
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
