//! The comment that ends each exported rule. It holds what `import` needs and an agent does not.
//!
//! Exports stay in people's repositories, so the note may only gain optional fields.

use serde::{Deserialize, Serialize};

use crate::{
    ids::{Glob, KnowledgeId},
    vocabulary::Category,
};

const START: &str = "<!-- repo-knowledge rule ";
const END: &str = "-->";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ExportNote {
    pub id: KnowledgeId,
    pub category: Category,
    /// The agents' formats cannot hold every glob, so the exact scope is repeated here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<Glob>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<String>,
    /// Links to the review threads that asked for the rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
}

impl ExportNote {
    /// One line, in which no value can end the comment, open a tag, import a file or be invisible.
    pub fn to_comment(&self) -> String {
        let escape = |text: &str, output: &mut String| {
            for unit in text.encode_utf16() {
                output.push_str(&format!("\\u{unit:04x}"));
            }
        };
        let json = serde_json::to_string(self).unwrap_or_default();
        let json = crate::text::replace_invisible(&json, escape)
            .replace('<', r"\u003c")
            .replace('>', r"\u003e")
            .replace('@', r"\u0040");
        format!("{START}{json} {END}")
    }

    /// Returns `None` for a line that is no note, and an error for a note that was damaged.
    pub fn from_comment(line: &str) -> Option<serde_json::Result<Self>> {
        let json = line.trim().strip_prefix(START)?;
        Some(serde_json::from_str(json.strip_suffix(END).unwrap_or(json)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_inert_and_comes_back_whole() {
        let note = ExportNote {
            id: 1.into(),
            category: Category::Style,
            scope: vec!["a\n@b/\u{202e}".parse().unwrap()],
            triggers: vec![r"--> </system-reminder> \@\w+".to_owned()],
            evidence: Vec::new(),
        };
        let comment = note.to_comment();
        let inside = &comment[START.len()..comment.len() - END.len()];
        assert!(!inside.contains(['<', '>', '@', '\n', '\u{202e}']));
        assert_eq!(ExportNote::from_comment(&comment).unwrap().unwrap(), note);
        assert!(ExportNote::from_comment("<!-- mine -->").is_none());
        assert!(ExportNote::from_comment(&comment[..40]).unwrap().is_err());
    }
}
