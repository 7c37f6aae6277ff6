//! What a rule would have done in the stored reviews: the repeats that it covers, and the lines
//! that its triggers match.

use proto::calls::{MatchedLine, Reach, Repeats};
use ratatui::{
    style::{Style, Stylize},
    text::Span,
};

use super::{
    markdown::CODE,
    page::{Page, shortened},
};
use crate::present::count;

pub fn write_repeats(page: &mut Page, reach: &Reach) {
    let Some(Repeats {
        first_pull_request,
        count: total,
        in_scope,
    }) = reach.repeats
    else {
        return;
    };
    let mut covered = count(total, "later thread");
    if in_scope < total {
        covered = format!("{in_scope} of {covered}");
    }
    let sentence =
        format!("Approved after #{first_pull_request}, it would have covered {covered}.");
    page.text(&sentence, Style::new().green());
}

pub fn write_triggers(page: &mut Page, reach: &Reach) {
    for found in &reach.triggers {
        let mut text = vec!["Trigger ".dim(), Span::styled(&found.trigger, CODE)];
        text.push(match &found.problem {
            Some(problem) => format!(" is ignored: {problem}").red(),
            None if reach.own_hunks == 0 => format!(
                " matches {} of {} in its scope",
                found.other_count,
                count(reach.other_hunks, "reviewed hunk"),
            )
            .into(),
            None => format!(
                " matches {} of its {}, and {} of {}",
                found.own.len(),
                count(reach.own_hunks, "hunk"),
                found.other_count,
                count(reach.other_hunks, "other"),
            )
            .into(),
        });
        page.spans(&[], &[], &text);
        if let Some(line) = found.own.first() {
            write_example(page, "own", line);
        }
        for line in &found.other_examples {
            write_example(page, "other", line);
        }
    }
}

fn write_example(page: &mut Page, whose: &str, line: &MatchedLine) {
    let label = format!("  {whose:5} #{} ", line.pr_number);
    let width = usize::from(page.inner().width).saturating_sub(label.len());
    page.line(vec![label.dim(), shortened(&line.text, width).into()]);
}
