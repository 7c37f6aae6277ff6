//! One rule as Markdown: YAML frontmatter between `---` lines, then the body.

use proto::{
    Time,
    bounded::Count,
    calls::{Frontmatter, Origin, OtherKeys, RuleDocument, RuleDraft},
    ids::{Hex, KnowledgeId, RepoId},
    vocabulary::Status,
};

use super::frontmatter;
use crate::text::{self, ParseError, sorted_set};

/// The folder of a store that holds the rule files.
pub const FOLDER: &str = "knowledge";
/// The last line of an accepted suggestion's body begins so.
pub const SUGGESTION_ORIGIN: &str = "Asked for in review of #";
pub const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    pub front: Frontmatter,
    pub body: String,
}

/// A rule as it stands on disk.
#[derive(Debug)]
pub struct RuleFile {
    pub rule: Rule,
    pub file_name: String,
    pub etag: Hex,
    /// The frontmatter as it is written, with a person's comments.
    yaml: String,
    has_crlf: bool,
}

impl Rule {
    pub fn proposed(
        id: KnowledgeId,
        draft: RuleDraft,
        origin: Origin,
        repo_id: RepoId,
        now: &Time,
    ) -> Self {
        let front = Frontmatter {
            rule: draft.rule,
            status: Status::Proposed,
            severity: draft.severity,
            category: draft.category,
            scope: sorted_set(draft.scope),
            triggers: draft.triggers,
            id,
            repo_id,
            schema_version: Count::clamped(1),
            revision: Count::clamped(1),
            created_at: now.clone(),
            updated_at: now.clone(),
            related_ids: Some(sorted_set(draft.related_ids)),
            origin: Some(origin),
            activation: None,
            other: OtherKeys::default(),
        };
        Self {
            front,
            body: draft.detail,
        }
    }

    /// Whether this is still a reviewer's own sentence, as accepting a suggestion writes it.
    pub fn is_accepted_suggestion(&self) -> bool {
        let last_line = self.body.trim_end().lines().last();
        last_line.is_some_and(|line| line.contains(SUGGESTION_ORIGIN))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        Self::parse_with_yaml(bytes).map(|(rule, _)| rule)
    }

    fn parse_with_yaml(bytes: &[u8]) -> Result<(Self, String), ParseError> {
        let text = text::decode(bytes)?;
        let Some((yaml, body)) = frontmatter::split(&text)? else {
            let line = text.lines().position(|line| !line.trim().is_empty());
            return Err(ParseError::at(
                line.unwrap_or(0) + 1,
                "a rule starts with a `---` line; keep other notes outside this folder",
            ));
        };
        let rule = Self {
            front: frontmatter::parse(&yaml)?,
            body: body.to_owned(),
        };
        Ok((rule, yaml.trim_start_matches('\n').to_owned()))
    }

    /// The text of the rule's file. It keeps the comments and layout of the file that it replaces.
    pub fn render(&self, replaced: Option<&RuleFile>) -> proto::Result<String> {
        let yaml = match replaced {
            Some(file) => frontmatter::rewrite(&file.yaml, file.front(), &self.front)?,
            None => frontmatter::render(&self.front)?,
        };
        let text = format!("---\n{yaml}---\n{}", text::unify_line_ends(&self.body));
        if replaced.is_some_and(|file| file.has_crlf) {
            return Ok(text.replace('\n', "\r\n"));
        }
        Ok(text)
    }
}

impl RuleFile {
    pub fn parse(file_name: String, bytes: &[u8]) -> Result<Self, ParseError> {
        let (rule, yaml) = Rule::parse_with_yaml(bytes)?;
        let first_line = bytes.split(|byte| *byte == b'\n').next();
        Ok(Self {
            rule,
            file_name,
            etag: Hex::of(bytes),
            yaml,
            has_crlf: first_line.is_some_and(|line| line.contains(&b'\r')),
        })
    }

    /// A rule that is in no store, and so is never rewritten.
    pub fn unstored(file_name: String, rule: Rule) -> Self {
        Self {
            rule,
            etag: Hex::of(&file_name),
            file_name,
            yaml: String::new(),
            has_crlf: false,
        }
    }

    pub fn id(&self) -> &KnowledgeId {
        &self.rule.front.id
    }

    pub fn front(&self) -> &Frontmatter {
        &self.rule.front
    }

    pub fn status(&self) -> Status {
        self.rule.front.status
    }

    pub fn document(&self) -> RuleDocument {
        RuleDocument {
            path: format!("{}/{}", FOLDER, self.file_name),
            revision: self.rule.front.revision.get(),
            etag: self.etag.clone(),
            frontmatter: self.rule.front.clone(),
            body: self.rule.body.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proto::ids::Glob;

    use super::*;
    use crate::testing::seeded;

    const SAMPLE: &str = "---
schema_version: 1
id: kn_01ARZ3NDEKTSV4RRFFQ69G5FAV
repo_id: R_1
revision: 2
rule: Return errors with context.
category: error-handling
severity: must
scope:
  - src/**
status: active
created_at: 2026-01-01T00:00:00.000Z
updated_at: 2026-01-02T00:00:00.000Z
---
Why.
";

    fn parse(text: &str) -> Result<Rule, ParseError> {
        Rule::parse(text.as_bytes())
    }

    #[test]
    fn what_reads_the_same_gives_the_same() {
        for saved in [
            format!("\u{feff}\n{}", SAMPLE.replace('\n', "\r\n")),
            SAMPLE.replace('\n', "\r"),
            SAMPLE.replace("---\n", "---  \n"),
            SAMPLE.replace("status: active", "Status: Active  # by me"),
            SAMPLE.replace("error-handling", "Error handling"),
            SAMPLE.replace("revision: 2", "revision: \"2\""),
            SAMPLE.replace("scope:\n  - src/**", "scope: src/**"),
            SAMPLE.replace("  - src", "\t- src"),
            SAMPLE.replace("  - src", "\u{3000}- src"),
            SAMPLE.replace("severity: must", "severity:\u{3000}ｍｕｓｔ"),
            SAMPLE.replace("2026-01-02T00:00:00.000Z", "2026-01-02"),
        ] {
            assert_eq!(parse(&saved), parse(SAMPLE), "{saved}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (old, new, line, expected) in [
            (
                "status: active",
                "status: actve",
                11,
                "did you mean `active`?",
            ),
            ("status: active", "staus: active", 11, "`status` is missing"),
            (
                "status: active",
                "status: active\nstatus: stale",
                12,
                "twice",
            ),
            ("src/**", "**/*.rs", 10, "quotes"),
            ("scope:\n  - src/**", "scope: a/**, b/**", 9, "list"),
            ("scope:\n  - src/**", "scope:", 9, "[]"),
            ("Return errors", "Never use #[allow]", 6, "quotes"),
            ("---\nWhy.", "", 1, "no closing"),
            (
                "revision: 2",
                &format!("revision: 2\nx: {}{}", "[".repeat(99), "]".repeat(99)),
                6,
                "nested",
            ),
        ] {
            let error = parse(&SAMPLE.replace(old, new)).unwrap_err();
            assert_eq!(error.line, Some(line), "{new}: {error:?}");
            assert!(error.message.contains(expected), "{new}: {error:?}");
        }
    }

    #[test]
    fn unknown_keys_survive_a_rewrite() {
        let rule = parse(&SAMPLE.replace(
            "status:",
            "owner: {team: no, since: 2020-01-01, n: [1, '2']}\nstatus:",
        ))
        .unwrap();
        let rewritten = parse(&rule.render(None).unwrap()).unwrap();
        let owner = &serde_json::to_value(&rewritten.front).unwrap()["owner"];
        assert_eq!(
            *owner,
            serde_json::json!({"team": "no", "since": "2020-01-01", "n": [1, "2"]})
        );
    }

    const COMMENTED: &str = "---
# Agreed in March.
Status: Proposed   # until Ann is back
rule: 'Return errors # with context.'
scope: # not tests
- \"src/**\" # the library
# Tools too.
- 'tools/**' # since May

triggers: [
  # Not expect.
  'unwrap', # or panic
]
activation:
    pinned: true # by me
    origin: automatic # for now
note: |
  # no comment
category: Error handling
severity: must
schema_version: 1
id: kn_01ARZ3NDEKTSV4RRFFQ69G5FAV
repo_id: R_1
revision: \"2\"
created_at: 2026-01-01
updated_at: 2026-01-02
# The end.
---
Why.
";

    fn rewritten(text: &str, change: impl Fn(&mut Frontmatter)) -> String {
        let file = RuleFile::parse(String::new(), text.as_bytes()).unwrap();
        let mut rule = file.rule.clone();
        change(&mut rule.front);
        let text = rule.render(Some(&file)).unwrap();
        assert_eq!(parse(&text), Ok(rule), "{text}");
        text
    }

    fn globs(globs: &[&str]) -> Vec<Glob> {
        globs.iter().map(|glob| glob.parse().unwrap()).collect()
    }

    #[test]
    fn a_rewrite_changes_only_the_lines_of_what_changed() {
        type Change = fn(&mut Frontmatter);
        let table: [(Change, &str, &str); 7] = [
            (|_| {}, "", ""),
            (
                |front| front.status = Status::Active,
                "Status: Proposed",
                "status: active",
            ),
            (
                |front| front.activation.as_mut().unwrap().origin = proto::calls::Activator::Human,
                "automatic",
                "human",
            ),
            (
                |front| front.scope = globs(&["a/b", "tools/**"]),
                "- \"src/**\" # the library\n",
                "# the library\n- a/b\n",
            ),
            (
                |front| front.scope.clear(),
                "scope: # not tests\n- \"src/**\" # the library\n# Tools too.\n- 'tools/**' # since May\n",
                "# the library\n# Tools too.\n# since May\nscope: [] # not tests\n",
            ),
            (
                |front| front.triggers.clear(),
                "triggers: [\n  # Not expect.\n  'unwrap', # or panic\n]\n",
                "# Not expect.\n# or panic\n",
            ),
            (
                |front| front.related_ids = Some(Vec::new()),
                "# The end.",
                "related_ids: []\n# The end.",
            ),
        ];
        for (change, old, new) in table {
            let expected = COMMENTED.replacen(old, new, 1);
            assert_eq!(rewritten(COMMENTED, change), expected);
            let windows = |text: &str| text.replace('\n', "\r\n");
            assert_eq!(rewritten(&windows(COMMENTED), change), windows(&expected));
        }
    }

    #[test]
    fn comments_survive_in_a_repaired_file_and_in_any_layout() {
        let front = serde_json::to_string(&parse(SAMPLE).unwrap().front).unwrap();
        for text in [
            SAMPLE.replace("  - src/**", "\t- src/** # mine"),
            SAMPLE.replace("scope:\n  - src/**", "scope:\n  [src/**] # mine"),
            format!("---\n{front} # mine\n---\n"),
        ] {
            let text = rewritten(&text, |front| front.scope = globs(&["src/**", "a/b"]));
            assert_eq!(text.matches("# mine").count(), 1, "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_comes_back_as_written(title in r#"([ -~\n\t\r\x00\x1b\u{85}\u{a0}\u{2028}\u{3000}\u{feff}あ]|---|: | #){1,30}"#, body in "([ -~\n]|---\n){0,30}") {
            let mut rule = parse(SAMPLE).unwrap();
            rule.front.rule = title.parse().unwrap();
            rule.body = body;
            prop_assert_eq!(parse(&rule.render(None).unwrap()), Ok(rule));
        }

        #[test]
        fn a_mangled_file_is_read_or_refused_with_a_line(at in 0..SAMPLE.len(), junk in prop::collection::vec(any::<u8>(), 1..8)) {
            let mangled = [&SAMPLE.as_bytes()[..at], &junk, &SAMPLE.as_bytes()[at..]].concat();
            prop_assert!(Rule::parse(&mangled).err().is_none_or(|error| error.line.is_some()));
        }
    }
}
