//! Turns the rows of a table into sentences.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    outline::Text,
    passage::{self, Sentence},
    wording::{self, Force, Tone},
};
use crate::text::pattern;

const MAX_HEAD_CHARACTERS: usize = 40;

/// The head of a column that says what to do or not to do with the things in it.
static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(do|don['’]?t|do not|use|use instead|instead( of)?|not|avoid|prefer(red)?|good|bad|wrong|right|(in)?correct|never|always|forbidden|ok|ng|良い例?|悪い例?|非?推奨|禁止)( this)?\W*$|^[✅❌]",
    )
});
static REASON: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(why|reasons?|rationale|examples?|notes?|理由|例|備考)$"));

pub struct Row {
    pub sentence: Sentence,
    /// The cells that give a reason or an example.
    pub reason: String,
}

/// What the head of a table says of its rows.
pub fn tone(rows: &[Vec<Text>]) -> Tone {
    let names_rules =
        |head: &Text| VERDICT.is_match(&head.text) || wording::tone(&head.text) == Tone::Rules;
    if rows.iter().take(1).flatten().any(names_rules) {
        Tone::Rules
    } else {
        Tone::Neutral
    }
}

pub fn rows(rows: &[Vec<Text>]) -> Vec<Row> {
    let Some((head, body)) = rows.split_first() else {
        return Vec::new();
    };
    let head: Vec<String> = head
        .iter()
        .map(|cell| format!("{:.MAX_HEAD_CHARACTERS$}", passage::one_line(cell)))
        .collect();
    body.iter().filter_map(|cells| row(&head, cells)).collect()
}

fn row(head: &[String], cells: &[Text]) -> Option<Row> {
    let named_cells = head.iter().zip(cells.iter().map(passage::one_line));
    let (reasons, statement): (Vec<_>, Vec<_>) = named_cells
        .filter(|(name, cell)| cell.contains(|c| !"-–— ".contains(c)) && *name != "#")
        .partition(|(name, _)| REASON.is_match(name));
    let with_names = |cells: &[(&String, String)]| {
        let parts: Vec<_> = cells
            .iter()
            .map(|(name, cell)| format!("{name}: {cell}"))
            .collect();
        parts.join("; ")
    };
    let has_verdict = statement.iter().any(|(name, _)| VERDICT.is_match(name));
    let text = match &statement[..] {
        [] => return None,
        [(_, only)] if !has_verdict => only.clone(),
        [(_, subject), (_, value)] if !has_verdict => format!("{subject}: {value}"),
        _ => with_names(&statement),
    };
    let forces = statement.iter().map(|(_, cell)| wording::force(cell));
    // A cell that begins with a verb mostly says what a command or an option does.
    let force = forces.max().filter(|force| *force == Force::Firm);
    Some(Row {
        sentence: Sentence {
            text,
            line: cells.first()?.line,
            force: force.unwrap_or(Force::None),
            has_bullet: false,
        },
        reason: with_names(&reasons),
    })
}
