//! The report in words. It is written once, as [`Block`]s, which [`plain`] lays out for a terminal
//! and [`markdown`] for pasting.

pub mod markdown;
pub mod plain;
#[cfg(test)]
pub mod tests;

use proto::{
    calls::{Advice, Fates, ImpactReport, InboxReplay, Month, Period, Replay, RuleReport, Symptom},
    ids::KnowledgeId,
};

use super::count;

/// The chart shows no more than the last year.
const CHART_MONTHS: usize = 12;
const CHART_LEGEND: &str = "Repeats by month: █ the hook would have had the rule, ░ it would not.";

/// Only the sentences of rules are other people's text, and each layout makes them safe its way.
enum Block<'a> {
    Heading(&'static str),
    Text(String),
    /// A limit of what was just said.
    Note(String),
    /// Numbers, each with the words that follow it.
    Figures(Vec<(u32, String)>),
    Chart(&'a [Month]),
    /// Each row has a cell for each column, and then a rule's sentence.
    Table {
        columns: &'static [&'static str],
        rows: Vec<(Vec<String>, &'a str)>,
    },
    List(Vec<Listed<'a>>),
}

struct Listed<'a> {
    id: &'a KnowledgeId,
    sentence: &'a str,
    /// This is Markdown that reads well as it is.
    remark: Option<String>,
}

/// No list of rules is longer than `max_rules`.
fn blocks(report: &ImpactReport, max_rules: usize) -> Vec<Block<'_>> {
    let mut blocks = vec![Block::Heading("Replay")];
    blocks.extend(replay(&report.replay));
    blocks.extend(inbox(&report.inbox, max_rules));
    blocks.push(Block::Heading("Since approval"));
    blocks.extend(since_approval(report, max_rules));
    blocks.push(Block::Heading("What to do"));
    blocks.extend(advice(report, max_rules));
    blocks
}

fn replay(replay: &Replay) -> Vec<Block<'_>> {
    let total = &replay.total;
    let (Some(first), Some(last)) = (replay.months.first(), replay.months.last()) else {
        let text = "No review thread is stored yet. `repo-knowledge sync` reads them.";
        return vec![Block::Text(text.to_owned())];
    };
    let period = if first.month == last.month {
        format!("in {}", first.month)
    } else {
        format!("from {} to {}", first.month, last.month)
    };
    let among = replay
        .rules_per_delivery
        .filter(|rules| *rules > 1)
        .map(|rules| format!(", among about {rules} rules"));
    let mut blocks = vec![
        Block::Text(format!(
            "Of {} in {} {period}:",
            count(total.threads, "review thread"),
            count(total.pull_requests, "pull request"),
        )),
        Block::Figures(vec![
            (
                total.repeats,
                format!(
                    "repeated what another pull request had been asked{}",
                    share(total.repeats, total.threads)
                ),
            ),
            (
                total.had_rule,
                "of those came after two others had been asked, when it could be a rule".to_owned(),
            ),
            (
                total.delivered,
                format!(
                    "of those would have had it from the hook{}",
                    among.unwrap_or_default()
                ),
            ),
        ]),
    ];
    if total.repeats > 0 {
        blocks.push(Block::Note(method(replay)));
    }
    if total.unread_threads > 0 {
        blocks.push(Block::Note(format!(
            "A model has yet to read {} of the threads, so there may be more repeats. \
             `repo-knowledge distill` has it read them.",
            total.unread_threads
        )));
    }
    if total.repeats > 0 {
        let skipped = replay.months.len().saturating_sub(CHART_MONTHS);
        blocks.push(Block::Chart(&replay.months[skipped..]));
    }
    blocks
}

/// Gives " (12%)". It rounds down, and a share of a few threads is not worth stating.
fn share(part: u32, whole: u32) -> String {
    if whole < 100 || part * 100 < whole {
        return String::new();
    }
    format!(" ({}%)", part * 100 / whole)
}

fn method(replay: &Replay) -> String {
    let grouping = match replay.repeats_by_wording {
        0 => "The grouping of the threads is a model's".to_owned(),
        all if all == replay.total.repeats => {
            "The threads are grouped by shared words, without a model".to_owned()
        }
        some => format!("The grouping of the threads is a model's ({some} by shared words)"),
    };
    format!("{grouping}, and may be wrong. Each thread is judged only by what came before it.")
}

fn inbox(inbox: &InboxReplay, max_rules: usize) -> Vec<Block<'_>> {
    if inbox.repeats == 0 {
        return Vec::new();
    }
    let subject = match inbox.items.len() {
        1 => "The first item of the inbox was".to_owned(),
        items => format!("The first {items} items of the inbox were"),
    };
    let mut blocks = vec![
        Block::Heading("Waiting for approval"),
        Block::Text(format!(
            "{subject} asked for again in {}.",
            count(inbox.repeats, "later thread")
        )),
    ];
    let rows = inbox.items.iter().take(max_rules);
    blocks.push(Block::Table {
        columns: &["Again"],
        rows: rows
            .map(|item| (vec![item.repeats.to_string()], item.text.as_str()))
            .collect(),
    });
    blocks.extend(omitted(inbox.items.len(), max_rules));
    blocks
}

fn since_approval(report: &ImpactReport, max_rules: usize) -> Vec<Block<'_>> {
    if report.rules.is_empty() {
        return vec![Block::Text("No rule is active yet.".to_owned())];
    }
    let sum = |of: fn(&RuleReport) -> u64| report.rules.iter().map(of).sum::<u64>();
    let mut blocks = vec![Block::Text(format!(
        "{}: given to agents {}, {} caught. {}",
        count(report.rules.len(), "active rule"),
        count(sum(|rule| rule.deliveries), "time"),
        count(sum(|rule| rule.lines_caught), "line"),
        comparison(report)
    ))];
    let Fates {
        mended,
        dismissed,
        left,
    } = report.findings;
    if mended + dismissed + left > 0 {
        blocks.push(Block::Text(format!(
            "Findings of checks: {mended} mended, {dismissed} dismissed, {left} left."
        )));
    }
    blocks.push(Block::Table {
        columns: &["Given", "Caught", "Before", "After"],
        rows: report.rules.iter().take(max_rules).map(row).collect(),
    });
    blocks.extend(omitted(report.rules.len(), max_rules));
    blocks.push(Block::Note(
        "Before and after: in how many of 100 reviewed pull requests it was asked for again, with \
         the two counts. Before leaves out the first request, and tends to be low."
            .to_owned(),
    ));
    blocks
}

fn comparison(report: &ImpactReport) -> String {
    let needed = report.min_pull_requests;
    let Some(overall) = report.overall else {
        let so_far = report.rules.iter().map(|rule| rule.after.pull_requests);
        let so_far = so_far.max().unwrap_or(0);
        if so_far >= needed {
            return format!("Fewer than {needed} pull requests came before, too few to compare.");
        }
        let and_read = match report.replay.total.unread_threads {
            0 => "",
            _ => " and read by a model",
        };
        return format!(
            "It is too early to compare: {so_far} of the {needed} pull requests that it takes \
             have been reviewed{and_read} since."
        );
    };
    format!(
        "For the {} that can be compared, 100 pull requests drew {:.1} repeats before approval \
         and {:.1} after. The rules may not be the cause.",
        count(overall.rules, "rule"),
        overall.before_per_100,
        overall.after_per_100
    )
}

fn row(rule: &RuleReport) -> (Vec<String>, &str) {
    let cells = vec![
        rule.deliveries.to_string(),
        rule.lines_caught.to_string(),
        rate(&rule.before).unwrap_or_else(|| "too few".to_owned()),
        rate(&rule.after).unwrap_or_else(|| "too early".to_owned()),
    ];
    (cells, &rule.rule)
}

fn rate(period: &Period) -> Option<String> {
    let rate = period.repeats_per_100?;
    Some(format!(
        "{rate:.1} ({}/{})",
        period.repeats, period.pull_requests
    ))
}

fn omitted(all: usize, shown: usize) -> Option<Block<'static>> {
    (all > shown).then(|| Block::Note(format!("And {} more.", all - shown)))
}

/// One line for each month, of at most `width` columns unless that leaves no room for a bar.
fn chart(months: &[Month], width: usize) -> Vec<String> {
    let most = months.iter().map(|month| month.counts.repeats).max();
    let most = most.unwrap_or(0).max(1) as usize;
    let digits = most.to_string().len();
    let label = |Month { counts, .. }: &Month| {
        let threads = count(counts.threads, "thread");
        let label = format!("{:digits$} of {threads}", counts.repeats);
        match counts.unread_threads {
            0 => label,
            unread => format!("{label}, {unread} unread"),
        }
    };
    let longest_label = months.iter().map(|month| label(month).len()).max();
    let beside_the_bar = "2026-01".len() + 2 + longest_label.unwrap_or(0);
    // A repeat is at most two cells wide, so that a few of them do not look like many.
    let room = width.saturating_sub(beside_the_bar).clamp(1, 2 * most);

    let mut lines = Vec::new();
    for month in months {
        let length = (month.counts.repeats as usize * room).div_ceil(most);
        let delivered = month.counts.delivered as usize * room / most;
        let bar = "█".repeat(delivered) + &"░".repeat(length.saturating_sub(delivered));
        lines.push(format!("{} {bar:room$} {}", month.month, label(month)));
    }
    lines
}

fn advice(report: &ImpactReport, max_rules: usize) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    if !report.inbox.items.is_empty() {
        let text = "Decide what waits in the inbox: `repo-knowledge review`.";
        blocks.push(Block::Text(text.to_owned()));
    }
    let has_deliveries = report.rules.iter().any(|rule| rule.deliveries > 0);
    // The daemon has put the symptoms of one kind together.
    let is_same_kind = |a: &Advice, b: &Advice| remedy(&a.symptom) == remedy(&b.symptom);
    for group in report.advice.chunk_by(is_same_kind) {
        let symptom = &group[0].symptom;
        if *symptom == Symptom::NeverDelivered && !has_deliveries {
            let text = "No hook has delivered a rule yet. `repo-knowledge connect` adds the hooks, \
                        and `repo-knowledge doctor` tries them.";
            blocks.push(Block::Text(text.to_owned()));
            continue;
        }
        blocks.push(Block::Text(remedy(symptom).to_owned()));
        let shown = group.iter().take(max_rules);
        blocks.push(Block::List(shown.map(listed).collect()));
        blocks.extend(omitted(group.len(), max_rules));
    }
    if blocks.is_empty() {
        blocks.push(Block::Text("Nothing stands out.".to_owned()));
    }
    if !report.is_checkout_searched && !report.rules.is_empty() {
        let text = "No checkout could be searched for the identifiers that the rules name.";
        blocks.push(Block::Note(text.to_owned()));
    }
    blocks
}

fn remedy(symptom: &Symptom) -> &'static str {
    match symptom {
        Symptom::StillRepeated { .. } => {
            "Reviewers still ask for these. Check their wording and scope, or add a trigger:"
        }
        Symptom::NamesGone { .. } => {
            "These name code that has left the default branch. Edit or retire them:"
        }
        Symptom::NeverDelivered => {
            "No hook has delivered these. Unless they are new, check their scope:"
        }
    }
}

fn listed(advice: &Advice) -> Listed<'_> {
    let remark = match &advice.symptom {
        Symptom::StillRepeated { repeats } => Some(format!(
            "asked in {} since",
            count(*repeats, "pull request")
        )),
        Symptom::NamesGone { names } => Some(format!("gone: `{}`", names.join("`, `"))),
        Symptom::NeverDelivered => None,
    };
    Listed {
        id: &advice.id,
        sentence: &advice.rule,
        remark,
    }
}
