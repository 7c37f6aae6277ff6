//! The review threads behind an item, and which of them the keys apply to.

use std::ops::Range;

use proto::{
    calls::{CommentView, Reach, ThreadView},
    vocabulary::{Source, Trust},
};
use ratatui::{
    style::{Style, Stylize},
    text::Span,
};

use super::{markdown, page::Page};
use crate::{
    console::{
        mouse::Spot,
        state::{State, Zoom},
    },
    present,
};

const HUNK_LINES: usize = 4;
const HUNK_LINES_WHEN_ZOOMED: usize = 15;

/// Adds the threads, and returns the lines that each takes.
pub fn write(
    page: &mut Page,
    threads: &[ThreadView],
    reach: &Reach,
    zoom: Zoom,
) -> Vec<Range<u16>> {
    let hunk_lines = match zoom {
        Zoom::Details => HUNK_LINES_WHEN_ZOOMED,
        Zoom::Off | Zoom::List => HUNK_LINES,
    };
    let mut ranges = Vec::new();
    for (thread, number) in threads.iter().zip(1..) {
        page.gap();
        let start = page.height();
        let title = present::rule::thread_title(thread).bold();
        let position = format!("  {number}/{}", threads.len()).dim();
        page.hanging("▷ ".dim(), &[title, position]);
        // The request comes first, then the code that it is about, and then the replies.
        let mut comments = thread.comments.iter();
        if let Some(request) = comments.next() {
            write_comment(page, request);
        }
        if let Some(hunk) = &thread.diff_hunk {
            let matched: Vec<_> = reach
                .triggers
                .iter()
                .flat_map(|trigger| &trigger.own)
                .filter(|line| line.thread_id == thread.thread_id)
                .map(|line| line.text.as_str())
                .collect();
            write_hunk(page, hunk, hunk_lines, &matched);
        }
        for reply in comments {
            write_comment(page, reply);
        }
        ranges.push(start..page.height());
    }
    ranges
}

/// The margin keeps a comment from passing for a line of the console's own.
fn write_comment(page: &mut Page, comment: &CommentView) {
    let mut author = vec![present::rule::author(comment).magenta()];
    if comment.source != Source::Human {
        author.push(format!(" · bot ({})", comment.source).dim());
    }
    if comment.trust != Trust::Trusted {
        author.push(format!(" · trust: {}", comment.trust).dim());
    }
    page.spans(&[], &[], &author);
    let style = if comment.cited {
        Style::new()
    } else {
        Style::new().dim()
    };
    markdown::write(page, "│ ".dim(), &comment.body, style);
}

/// Only the end is shown, because a hunk ends at the commented line. It reaches back as far as a
/// line that a trigger has `matched`.
fn write_hunk(page: &mut Page, hunk: &str, length: usize, matched: &[&str]) {
    let lines: Vec<_> = hunk
        .lines()
        .filter(|line| !line.starts_with("@@"))
        .collect();
    let is_matched = |line: &str| {
        line.strip_prefix('+')
            .is_some_and(|added| matched.contains(&added))
    };
    let first = lines.len().saturating_sub(length);
    let last_match = lines.iter().rposition(|line| is_matched(line));
    let shown = &lines[first.min(last_match.unwrap_or(first))..];
    let code: Vec<_> = shown
        .iter()
        .map(|line| line.strip_prefix(['+', '-', ' ']).unwrap_or(line))
        .collect();
    for (line, code) in shown.iter().zip(textwrap::dedent(&code.join("\n")).lines()) {
        let (sign, style) = match line.chars().next() {
            Some('+') if is_matched(line) => ("+»", Style::new().green().bold()),
            Some('+') => ("+ ", Style::new().green()),
            Some('-') => ("- ", Style::new().red()),
            _ => ("  ", Style::new().dim()),
        };
        page.hanging(Span::styled(sign, style), &[Span::styled(code, style)]);
    }
}

/// Scrolls to the selected thread if a key asked for that. Otherwise the selection follows the
/// scrolling, so that a key never applies to a thread that is out of view.
pub fn select(page: &mut Page, ranges: &[Range<u16>], state: &mut State) {
    let cursor = &mut state.thread;
    cursor.position = cursor.position.min(ranges.len().saturating_sub(1));
    if let Some(range) = ranges.get(cursor.position)
        && cursor.is_wanted
    {
        state.scroll = range.start;
    }
    state.scroll = state.scroll.min(page.max_scroll());
    let in_view = page.place(ranges, state.scroll, &mut state.spots, Spot::Thread);
    if let (Some(&first), Some(&last)) = (in_view.first(), in_view.last()) {
        cursor.position = cursor.position.clamp(first, last);
    }
    cursor.is_wanted = false;
    cursor.is_in_view = !in_view.is_empty();
    if let Some(range) = ranges.get(cursor.position) {
        cursor.is_reached = state.scroll >= range.start.min(page.max_scroll());
        page.replace_prefix(range.start, "▶ ".cyan());
    }
}
