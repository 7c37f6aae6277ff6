//! Breaks text into lines, without splitting a name, a command or a path that fits on one.

use textwrap::{Options, WordSeparator, WordSplitter, core::display_width};

pub fn fill(text: &str, width: usize) -> String {
    textwrap::fill(text, options(text, width))
}

pub fn fill_indented(text: &str, width: usize, first_indent: &str, indent: &str) -> String {
    let options = options(text, width)
        .initial_indent(first_indent)
        .subsequent_indent(indent);
    textwrap::fill(text, options)
}

pub fn options(text: &str, width: usize) -> Options<'static> {
    let options = Options::new(width.max(1)).word_splitter(WordSplitter::NoHyphenation);
    // Unicode's rules break at a slash too, but Japanese and Chinese have no spaces and need them.
    let has_wide_characters = display_width(text) > text.chars().count();
    if has_wide_characters {
        options
    } else {
        options.word_separator(WordSeparator::AsciiSpace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_ends_between_words_or_between_japanese_characters() {
        for (text, width, lines) in [
            ("Run repo-knowledge", 15, "Run\nrepo-knowledge"),
            ("See src/store/mod.rs", 16, "See\nsrc/store/mod.rs"),
            ("A 規約を守ること", 10, "A 規約を守\nること"),
        ] {
            assert_eq!(fill(text, width), lines);
        }
    }
}
