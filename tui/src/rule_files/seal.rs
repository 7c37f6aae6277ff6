//! Marks exported text, so that a later export replaces only what nobody has edited.
//!
//! A seal is a comment after the text with the repository's name and a hash of the text's
//! fingerprint. In `AGENTS.md`, which people write too, another comment marks where the text
//! begins.

use std::ops::Range;

use proto::{RepoName, sha256_hex};

use super::fingerprint::fingerprint;

/// The first word of both comments.
pub const MARKER_NAME: &str = "repo-knowledge";

const SECTION_START: &str = "<!-- repo-knowledge: generated from here to its seal -->";
const SEAL_START: &str = "<!-- repo-knowledge seal ";
const BYTE_ORDER_MARK: char = '\u{feff}';
const HASH_DIGITS: usize = 12;

/// The text that an export would replace was edited by hand, or is another repository's.
#[derive(Debug, PartialEq)]
pub struct Edited;

/// Returns `text` with its seal.
pub fn sealed(text: &str, repo: &RepoName) -> String {
    format!("{text}{}\n", seal_line(&fingerprint(text), repo))
}

/// Whether `document` ends in a seal for `repo`, and still says what it said when it was sealed.
pub fn is_intact(document: &str, repo: &RepoName) -> bool {
    let document = document
        .trim_start_matches(BYTE_ORDER_MARK)
        .replace("\r\n", "\n");
    let Some(at) = document.rfind(SEAL_START) else {
        return false;
    };
    let (text, seal) = document.trim_end().split_at_checked(at).unwrap_or_default();
    // Version 1.0 hashed the exact text.
    seal == seal_line(&fingerprint(text), repo) || seal == seal_line(text, repo)
}

/// Whether `document` holds exported text, edited or not.
pub fn is_in(document: &str) -> bool {
    seal_of(document).is_some() || find_line(document, SECTION_START).is_some()
}

/// Whether two intact documents hold the same export, however they are formatted.
pub fn is_same(a: &str, b: &str) -> bool {
    seal_of(a) == seal_of(b)
}

fn seal_of(document: &str) -> Option<&str> {
    find_line(document, SEAL_START).map(|line| document[line].trim())
}

/// Returns `document` with `section` sealed in place of the earlier export, or else at its end.
pub fn with_section(document: &str, section: &str, repo: &RepoName) -> Result<String, Edited> {
    let newline = if document.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let section = sealed(&format!("{SECTION_START}\n{section}"), repo).replace('\n', newline);

    let Some(start) = find_line(document, SECTION_START) else {
        let gap = match document.chars().next_back() {
            None => 0,
            Some('\n') => 1,
            Some(_) => 2,
        };
        return Ok(format!("{document}{}{section}", newline.repeat(gap)));
    };
    let (before, rest) = document.split_at(start.start);
    let seal = find_line(rest, SEAL_START).ok_or(Edited)?;
    let (earlier, after) = rest.split_at(seal.end);
    if !is_intact(earlier, repo) {
        return Err(Edited);
    }
    Ok(format!("{before}{section}{after}"))
}

fn seal_line(content: &str, repo: &RepoName) -> String {
    let hash = sha256_hex(content);
    format!("{SEAL_START}{repo} {} -->", &hash[..HASH_DIGITS])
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

    fn repo() -> RepoName {
        "acme/app".parse().unwrap()
    }

    fn is_intact_after(old: &str, new: &str) -> bool {
        let document = sealed(TEXT, &repo());
        assert!(document.contains(old), "{old:?}");
        is_intact(&document.replace(old, new), &repo())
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
            ("acme/app", "acme/other"),
        ] {
            assert!(!is_intact_after(old, new), "{old:?} to {new:?}");
        }
    }

    #[test]
    fn a_section_is_replaced_between_what_people_wrote() {
        let first = with_section("# Mine\r\n", "- Old.\n", &repo()).unwrap() + "After.\r\n";
        let second = with_section(&first, "- New.\n", &repo()).unwrap();
        let expected = with_section("# Mine\r\n", "- New.\n", &repo()).unwrap() + "After.\r\n";
        assert_eq!(second, expected);
        assert_eq!(second.matches('\n').count(), second.matches("\r\n").count());

        for damaged in [first.replace("Old", "Mine"), first.replace(SEAL_START, "")] {
            assert_eq!(with_section(&damaged, "- New.\n", &repo()), Err(Edited));
        }
    }
}
