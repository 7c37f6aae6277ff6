//! Prepares other people's text for a terminal, so that all of it is seen and none of it acts.

use proto::text::visible;

/// Text for an editor: invisible characters are marked, lines end in `\n`, and tabs stay.
pub fn editable(text: &str) -> String {
    visible(text).replace("\r\n", "\n")
}

/// Text for display. Tabs become spaces, because their width cannot be known when wrapping.
pub fn multiline(text: &str) -> String {
    editable(text).replace('\t', "    ")
}

/// Text for display on a single line.
pub fn one_line(text: &str) -> String {
    multiline(text.trim()).replace('\n', " ")
}

/// Text for display with `prefix` before each line and a newline after it.
pub fn indented(text: &str, prefix: &str) -> String {
    multiline(text.trim_end())
        .lines()
        .map(|line| format!("{prefix}{line}\n"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_marked_and_other_text_is_left_alone() {
        let text = "\x1b[2Ja\u{202e}\r\n\t検証 👩‍💻";
        assert_eq!(editable(text), "[invisible][2Ja[invisible]\n\t検証 👩‍💻");
        assert_eq!(multiline(text), "[invisible][2Ja[invisible]\n    検証 👩‍💻");
        assert_eq!(one_line(text), "[invisible][2Ja[invisible]     検証 👩‍💻");
    }
}
