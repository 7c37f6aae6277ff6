//! Marks exported text, so that a later export replaces only what nobody has edited.
//!
//! A seal is a comment after the text with a hash of the text's fingerprint. In `AGENTS.md`, which
//! people write too, another comment marks where the text begins.

use std::ops::Range;

use proto::sha256_hex;

use super::fingerprint::fingerprint;

/// The first word of both comments.
pub const MARKER_NAME: &str = "repo-knowledge";

const SECTION_START: &str = "<!-- repo-knowledge: generated from here to its seal -->";
const SEAL_START: &str = "<!-- repo-knowledge seal ";
const BYTE_ORDER_MARK: char = '\u{feff}';
const HASH_DIGITS: usize = 12;

/// The text that an export would replace was edited by hand.
#[derive(Debug, PartialEq)]
pub struct Edited;

/// Returns `text` with its seal.
pub fn sealed(text: &str) -> String {
    format!("{text}{SEAL_START}{}\n", seal_end(text))
}

/// Returns the text above the seal that ends `document`, if it still says what was sealed.
pub fn unsealed(document: &str) -> Result<String, Edited> {
    let document = document
        .trim_start_matches(BYTE_ORDER_MARK)
        .replace("\r\n", "\n");
    let (text, seal) = document.trim_end().rsplit_once(SEAL_START).ok_or(Edited)?;
    // Only the hash counts. A repository's name before it would not survive a rename.
    if seal.contains('\n') || !seal.ends_with(&seal_end(text)) {
        return Err(Edited);
    }
    Ok(text.to_owned())
}

/// Whether `document` holds exported text, edited or not.
pub fn is_in(document: &str) -> bool {
    find_line(document, SEAL_START).is_some() || find_line(document, SECTION_START).is_some()
}

/// Where the exported section of `document` is, with its seal.
pub fn find_section(document: &str) -> Result<Option<Range<usize>>, Edited> {
    let Some(Range { start, .. }) = find_line(document, SECTION_START) else {
        return Ok(None);
    };
    let seal = find_line(&document[start..], SEAL_START).ok_or(Edited)?;
    Ok(Some(start..start + seal.end))
}

/// Returns `document` with `section` sealed in place of the earlier export, or else at its end.
pub fn with_section(document: &str, section: &str) -> Result<String, Edited> {
    let newline = if document.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let section = sealed(&format!("{SECTION_START}\n{section}")).replace('\n', newline);

    let Some(earlier) = find_section(document)? else {
        let gap = match document.chars().next_back() {
            None => 0,
            Some('\n') => 1,
            Some(_) => 2,
        };
        return Ok(format!("{document}{}{section}", newline.repeat(gap)));
    };
    let (before, after) = (&document[..earlier.start], &document[earlier.end..]);
    Ok(format!("{before}{section}{after}"))
}

fn seal_end(text: &str) -> String {
    format!("{} -->", &sha256_hex(fingerprint(text))[..HASH_DIGITS])
}

/// The first line that begins with `prefix`, with its line end.
fn find_line(text: &str, prefix: &str) -> Option<Range<usize>> {
    let mut start = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
    for line in text[start..].split_inclusive('\n') {
        if line.trim_start().starts_with(prefix) {
            return Some(start..start + line.len());
        }
        start += line.len();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "---\npaths:\n  - \"src/*\"\n---\n# Title\n\n\
        - **must**: Use *one* lock for a_b.\n  See [this](https://example.com/a).\n\n  \
        ```make\n  all:\n  \tgo build\n  ```\n- **should**: Log it.\n";

    fn is_intact_after(old: &str, new: &str) -> bool {
        let document = sealed(TEXT);
        assert!(document.contains(old), "{old:?}");
        unsealed(&document.replace(old, new)).is_ok()
    }

    #[test]
    fn a_formatter_leaves_the_seal_intact() {
        for (old, new) in [
            ("\n", "\r\n"),
            ("\n<!--", "\n\n<!--"),
            ("---\n#", "---\n\n#"),
            ("\n- **", "\n\n* **"),
            (" lock ", "\n  lock\n  "),
            (".\n  See", ". See"),
            ("*one*", "_one_"),
            ("a_b", r"a\_b"),
            ("```", "~~~"),
            ("\"", "'"),
            ("seal ", "seal acme/app "),
        ] {
            assert!(is_intact_after(old, new), "{old:?} to {new:?}");
        }
    }

    #[test]
    fn a_hand_edit_breaks_the_seal() {
        for (old, new) in [
            ("one", "no"),
            ("src/*", "src/**"),
            ("Log it.", "~~Log it.~~"),
            ("Log it.", "Log it.\n- Mine."),
            ("Log it.", "Log it. <!-- mine -->"),
            ("example.com/a", "example.com/b"),
            ("\tgo", "go"),
            ("-->\n", "-->\nMine.\n"),
        ] {
            assert!(!is_intact_after(old, new), "{old:?} to {new:?}");
        }
    }

    #[test]
    fn a_section_is_replaced_between_what_people_wrote() {
        let first = with_section("# Mine\r\n", "- Old.\n").unwrap() + "After.\r\n";
        let second = with_section(&first, "- New.\n").unwrap();
        let expected = with_section("# Mine\r\n", "- New.\n").unwrap() + "After.\r\n";
        assert_eq!(second, expected);
        assert_eq!(second.matches('\n').count(), second.matches("\r\n").count());

        assert_eq!(find_section(&first.replace(SEAL_START, "")), Err(Edited));
    }
}
