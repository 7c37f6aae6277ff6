//! Finds the characters that a reader cannot see, and tells those that writing needs from those
//! that could hide a message.
//!
//! A whole run of invisible characters is kept or replaced, and the choice depends only on the
//! visible characters of its line. Those never change, so a second pass makes the same choices.

use std::{borrow::Cow, cell::LazyCell, ops::Range};

const ZERO_WIDTH_SPACE: char = '\u{200b}';
const NON_JOINER: char = '\u{200c}';
const JOINER: char = '\u{200d}';
const LEFT_TO_RIGHT_MARK: char = '\u{200e}';
const RIGHT_TO_LEFT_MARK: char = '\u{200f}';
const ARABIC_LETTER_MARK: char = '\u{61c}';
const TEXT_STYLE: char = '\u{fe0e}';
const EMOJI_STYLE: char = '\u{fe0f}';
const KEYCAP: char = '\u{20e3}';
const BLACK_FLAG: char = '\u{1f3f4}';

/// The tag characters that turn a black flag into the flag of England, Scotland or Wales.
const SUBDIVISION_FLAGS: [&str; 3] = [
    "\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Like [`visible`](super::visible), but `write` chooses what stands in place of each run. It is
/// given the run and the output so far.
pub fn replace_invisible(text: &str, mut write: impl FnMut(&str, &mut String)) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return Cow::Borrowed(text);
    }
    let mut output = String::new();
    let mut copied = 0;
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        for run in hidden_runs(line.strip_suffix("\r\n").unwrap_or(line)) {
            output.push_str(&text[copied..line_start + run.start]);
            copied = line_start + run.end;
            write(&line[run], &mut output);
        }
        line_start += line.len();
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    output.push_str(&text[copied..]);
    Cow::Owned(output)
}

fn is_plain_ascii(text: &str) -> bool {
    text.bytes()
        .all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
}

/// The runs of invisible characters in `line` that its writing does not need.
fn hidden_runs(line: &str) -> Vec<Range<usize>> {
    let has_right_to_left = LazyCell::new(|| line.chars().any(is_right_to_left));
    let mut runs = Vec::new();
    let mut end = 0;
    while let Some(offset) = line[end..].find(is_invisible) {
        let start = end + offset;
        let rest = line[start..].trim_start_matches(is_invisible);
        end = line.len() - rest.len();
        let run = Run {
            before: line[..start].chars().next_back().unwrap_or(' '),
            text: &line[start..end],
            after: rest.chars().next().unwrap_or(' '),
        };
        let is_needed = run.shapes_neighbours() || (run.is_direction_mark() && *has_right_to_left);
        if !is_needed {
            runs.push(start..end);
        }
    }
    runs
}

/// Consecutive invisible characters and their visible neighbours. The edge of a line is a space.
struct Run<'a> {
    before: char,
    text: &'a str,
    after: char,
}

impl Run<'_> {
    /// Whether the run changes how the characters beside it are drawn.
    fn shapes_neighbours(&self) -> bool {
        let Self { before, after, .. } = *self;
        if before == BLACK_FLAG && SUBDIVISION_FLAGS.contains(&self.text) {
            return true;
        }
        let start: Vec<char> = self.text.chars().take(3).collect();
        match start[..] {
            [EMOJI_STYLE] if after == KEYCAP => matches!(before, '0'..='9' | '#' | '*'),
            [EMOJI_STYLE | TEXT_STYLE] => is_emoji(before),
            [JOINER] | [EMOJI_STYLE, JOINER] if is_emoji(before) && is_emoji(after) => true,
            [JOINER | NON_JOINER] => uses_joiners(before) || uses_joiners(after),
            [ZERO_WIDTH_SPACE] => has_no_spaces(before) && has_no_spaces(after),
            // Registered variant forms use only the first few selectors of each block.
            ['\u{fe00}'..='\u{fe02}' | '\u{e0100}'..='\u{e011f}'] => is_ideograph(before),
            ['\u{180b}'..='\u{180f}'] => is_mongolian(before),
            _ => false,
        }
    }

    /// Whether the run is one mark of direction that does not split a Latin word. Overrides,
    /// embeddings and isolates never count, because they can reorder a whole line.
    fn is_direction_mark(&self) -> bool {
        let splits_word = self.before.is_ascii_alphanumeric() && self.after.is_ascii_alphanumeric();
        let marks = [LEFT_TO_RIGHT_MARK, RIGHT_TO_LEFT_MARK, ARABIC_LETTER_MARK];
        self.text.strip_prefix(marks) == Some("") && !splits_word
    }
}

/// Controls other than newline and tab, Unicode's default-ignorable code points, the line and
/// paragraph separators, and the interlinear annotation marks.
pub(super) fn is_invisible(c: char) -> bool {
    // Most characters are these, and need not be compared with every range.
    if matches!(c, ' '..='~') {
        return false;
    }
    matches!(
        c,
        '\0'..='\u{8}'
            | '\u{b}'..='\u{1f}'
            | '\u{7f}'..='\u{9f}'
            | '\u{ad}'
            | '\u{34f}'
            | '\u{61c}'
            | '\u{115f}'..='\u{1160}'
            | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}'
            | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}'
    )
}

/// The blocks that hold emoji. Whole blocks are taken so that new emoji need no change here.
fn is_emoji(c: char) -> bool {
    matches!(
        c,
        '©' | '®' | '‼' | '⁉' | '™' | 'ℹ' | 'Ⓜ' | '⤴' | '⤵' | '〰' | '〽' | '㊗' | '㊙'
            | '\u{2190}'..='\u{21ff}'
            | '\u{2300}'..='\u{23ff}'
            | '\u{25a0}'..='\u{27bf}'
            | '\u{2b00}'..='\u{2bff}'
            | '\u{1f000}'..='\u{1faff}'
    )
}

fn is_ideograph(c: char) -> bool {
    matches!(
        c,
        '\u{3400}'..='\u{4dbf}'
            | '\u{4e00}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{3ffff}'
    )
}

/// Arabic, Syriac, the Indic scripts and the others whose spelling includes joiners.
fn uses_joiners(c: char) -> bool {
    matches!(c, '\u{600}'..='\u{dff}' | '\u{fb50}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        || has_no_spaces(c)
        || is_mongolian(c)
}

/// Thai, Lao, Tibetan, Myanmar and Khmer, where a zero-width space separates words.
fn has_no_spaces(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
}

fn is_mongolian(c: char) -> bool {
    matches!(c, '\u{1820}'..='\u{18aa}')
}

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && c.is_alphabetic()
}
