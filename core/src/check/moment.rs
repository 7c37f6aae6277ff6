//! Whether a prompt asks for a review, or for a pull request to be opened.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

static ASKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u:\breview ((this|that|the|my|our|your|these|current|open) )*(#?\d|https:|(pr|pull request|branch|diff|change|commit|patch)(e?s)?\b)",
        r"|\b(open|create|make|submit|raise|send) ((a|an|the|new|draft) )*(pr|pull request)\b|\b(do|run) a code review\b)",
        r"|^/(code-)?review|レビュー(して|をして|を?お願い)|(pr|プルリク\p{Katakana}*) ?を?(作|出|開)",
    ))
});

pub fn calls_for_review(prompt: &str) -> bool {
    // Most prompts need not wait for the pattern to be compiled.
    let prompt = prompt.to_lowercase();
    let hints = [
        "review",
        " pr",
        "pull request",
        "レビュー",
        "prを",
        "pr を",
        "プルリク",
    ];
    hints.iter().any(|hint| prompt.contains(hint)) && ASKS.is_match(&prompt)
}
