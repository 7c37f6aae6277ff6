//! Marks exported text, so that a later export replaces only what nobody has edited.
//!
//! A seal is a comment after the text with a hash of the text's fingerprint. In a file that people
//! write too, another comment marks where the text begins. Agents load both, so they are short.

use std::ops::Range;

use proto::{ids::KnowledgeId, sha256_hex};

use super::{Item, fingerprint::fingerprint};

/// The first word of both comments.
pub const MARKER_NAME: &str = "repo-knowledge";

const SECTION_START: &str = "<!-- repo-knowledge: generated from here to its seal -->";
const SEAL_START: &str = "<!-- repo-knowledge seal ";
const BYTE_ORDER_MARK: char = '\u{feff}';
const HASH_DIGITS: usize = 12;
const TAG_LENGTH: usize = 5;

/// The text that an export would replace was edited by hand.
#[derive(Debug)]
pub struct Edited;

/// What a seal says besides its hash.
#[derive(Debug, Default)]
pub struct Seal {
    /// One for each item. They tell a colleague's wording of our rule from another rule.
    pub tags: Vec<String>,
    pub top: Option<usize>,
}

/// Exported text that still says what was sealed.
pub struct Sealed<'a> {
    text: &'a str,
    pub seal: Seal,
    /// Its lines in the document, with both comments, counted from 0.
    pub lines: Range<usize>,
}

/// The end of an id, which is its random part.
pub fn tag_of(id: &KnowledgeId) -> &str {
    &id.as_str()[id.as_str().len() - TAG_LENGTH..]
}

/// The id for a rule of which only the tag is known.
pub fn id_for(tag: &str) -> Option<KnowledgeId> {
    format!("kn_{tag:0>26}").parse().ok()
}

impl Seal {
    pub fn below(&self, text: &str) -> String {
        let mut words = vec![self.tags.concat()];
        words.extend(self.top.map(|top| format!("top={top}")));
        words.push(hash(text));
        format!("{text}{SEAL_START}{} -->\n", words.join(" ").trim_start())
    }

    /// Returns `document` with `text` sealed in place of the earlier export, or else at its end.
    pub fn in_section(&self, document: &str, text: &str) -> String {
        let newline = if document.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let section = self.below(&format!("{SECTION_START}\n{text}"));
        let section = section.replace('\n', newline);
        if let Ok(Some(earlier)) = find_section(document) {
            let (before, after) = (&document[..earlier.start], &document[earlier.end..]);
            return format!("{before}{section}{after}");
        }
        let gap = match document.chars().next_back() {
            None => 0,
            Some('\n') => 1,
            Some(_) => 2,
        };
        format!("{document}{}{section}", newline.repeat(gap))
    }
}

impl<'a> Sealed<'a> {
    /// The exported section of `document`, or all of an exported file. Its lines end in LF.
    pub fn find(document: &'a str) -> Result<Option<Self>, Edited> {
        let document = document.trim_start_matches(BYTE_ORDER_MARK);
        let range = match find_section(document)? {
            Some(section) => section,
            None if is_in(document) => 0..document.len(),
            None => return Ok(None),
        };
        let whole = document[range.clone()].trim_end();
        let (text, seal) = whole.rsplit_once(SEAL_START).ok_or(Edited)?;
        let seal = seal.strip_suffix(&format!("{} -->", hash(text)));
        let seal = seal.filter(|seal| !seal.contains('\n')).ok_or(Edited)?;

        // Version 1.1 has the repository's name there.
        let is_tags = |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let mut words = seal.split_whitespace();
        let tags = words.clone().find(is_tags).unwrap_or_default().as_bytes();
        let tags = tags.chunks(TAG_LENGTH).map(String::from_utf8_lossy);
        let first_line = document[..range.start].lines().count();
        Ok(Some(Self {
            text,
            seal: Seal {
                tags: tags.map(String::from).collect(),
                top: words.find_map(|word| word.strip_prefix("top=")?.parse().ok()),
            },
            lines: first_line..first_line + whole.lines().count(),
        }))
    }

    /// Its front matter and its title.
    pub fn head(&self) -> &'a str {
        let title = find_line(self.text, "# ");
        &self.text[..title.map_or(0, |line| line.end)]
    }

    pub fn items(&self) -> Vec<Item> {
        let mut items = Item::all_in(self.text);
        for (item, tag) in items.iter_mut().zip(&self.seal.tags) {
            item.tag.clone_from(tag);
        }
        for item in &mut items {
            item.lines = item.lines.start + self.lines.start..item.lines.end + self.lines.start;
        }
        items
    }
}

/// Whether `document` holds exported text, edited or not.
pub fn is_in(document: &str) -> bool {
    find_line(document, SEAL_START).is_some() || find_line(document, SECTION_START).is_some()
}

/// Where the exported section of `document` is, with its seal.
fn find_section(document: &str) -> Result<Option<Range<usize>>, Edited> {
    let Some(Range { start, .. }) = find_line(document, SECTION_START) else {
        return Ok(None);
    };
    let seal = find_line(&document[start..], SEAL_START).ok_or(Edited)?;
    Ok(Some(start..start + seal.end))
}

fn hash(text: &str) -> String {
    sha256_hex(fingerprint(text))[..HASH_DIGITS].to_owned()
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
        let document = Seal::default().below(TEXT);
        assert!(document.contains(old), "{old:?}");
        Sealed::find(&document.replace(old, new).replace("\r\n", "\n")).is_ok()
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
        let first = Seal::default().in_section("# Mine\r\n", "- Old.\n") + "After.\r\n";
        let second = Seal::default().in_section(&first, "- New.\n");
        let expected = Seal::default().in_section("# Mine\r\n", "- New.\n") + "After.\r\n";
        assert_eq!(second, expected);
        assert_eq!(second.matches('\n').count(), second.matches("\r\n").count());

        assert!(Sealed::find(&first.replace(SEAL_START, "")).is_err());
    }
}
