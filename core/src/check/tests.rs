use std::collections::BTreeSet;

use super::{
    answer,
    brief::{Brief, Case, MAX_CHANGE_BYTES, Reader, Rule},
    generated, moment,
};
use crate::{
    learning::testing::assert_schema_allows_example,
    ranking::{
        Question,
        testing::{Sample, index, number, rule},
    },
    text::diff,
};

fn file(path: &str, lines: &str) -> String {
    format!("diff --git a/{path} b/{path}\n@@ -10,9 +10,9 @@\n{lines}\n")
}

fn two_rules() -> [Sample; 2] {
    [
        rule("Do\nthis.").scope("src/**").asked_in(&[1, 2]),
        rule("Say that.").scope("docs/**"),
    ]
}

fn with_brief(
    rules: &[Sample],
    files: &[String],
    reader: Reader,
    bytes: usize,
    test: impl FnOnce(&Brief),
) {
    let index = index(rules);
    let mut ranked = index.rank(&Question::new(&[], None, None));
    ranked.sort_by_key(|ranked| number(ranked.doc));
    let rules = ranked.iter().map(|ranked| Rule {
        doc: ranked.doc,
        reason: Some("Ask ann@example.com."),
        url: Some("https://example.com/1"),
    });
    let diff = diff::parse(&files.concat());
    let paths: Vec<_> = diff.paths().map(str::to_owned).collect();
    let case = Case {
        paths: &paths,
        index: &index,
        rules: rules.collect(),
        diff: &diff,
        new_lines: &diff::keep_new_lines(diff.clone(), &diff::Diff::default()),
        unread_files: Vec::new(),
        is_dismissed: |_: &str, line: &diff::Line| line.text == "known",
        reader,
    };
    test(&case.brief(bytes));
}

#[test]
fn a_brief_has_every_file_that_may_be_sent_and_names_the_others() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let files = [
        file(
            "src/a.rs",
            " kept\n-gone\n-moved\n+new bob@example.com\n+known\n+  moved",
        ),
        file("src/key.rs", &format!("-{token}\n+new")),
        file("src/cut.rs", &format!("+{}", "word ".repeat(401))),
        file("src/long.rs", &"+line\n".repeat(MAX_CHANGE_BYTES / 10)),
        file("other.txt", "+# Rules"),
    ];
    with_brief(&two_rules(), &files, Reader::Person, 20_000, |brief| {
        let [part] = &brief.parts[..] else { panic!() };
        assert_eq!(
            part.prompt.data,
            "# Rules\n1. Do this. Ask [email]. (2 pull requests; only for src/**; https://example.com/1)\n\n# Change\n\
             Also changed, and not shown here (3): src/key.rs, src/cut.rs, src/long.rs\n\
             Not reviewed (3): src/key.rs, src/cut.rs, src/long.rs\n\
             \n## src/a.rs\n@@ line 10\n kept\n-gone\n-moved\n11+new [email]\n12+known  [dismissed]\n+  moved\n\
             \n## other.txt\n@@ line 10\n10+# Rules\n"
        );
        assert_eq!(brief.withheld_files, ["src/key.rs"]);
        assert_eq!(brief.oversized_files, ["src/cut.rs", "src/long.rs"]);
    });
}

#[test]
fn in_small_parts_every_rule_still_meets_every_line() {
    let rules =
        vec![rule("Keep the \"quoted\" words of a rule that is about as long as most are."); 150];
    let files = [
        file("a.go", &"+\t\tsay(\"設定\")\n".repeat(900)),
        file("b.go", "+b"),
    ];
    with_brief(&rules, &files, Reader::Person, 18_000, |brief| {
        let mut met = BTreeSet::new();
        for part in &brief.parts {
            let json = serde_json::json!([part.prompt.instructions, part.prompt.data]).to_string();
            assert!(json.len() <= 18_000, "{}", json.len());
            for line in part.prompt.data.lines().filter(|line| line.contains('+')) {
                met.extend(part.rules.iter().map(|doc| (line, number(doc))));
            }
        }
        assert_eq!(met.len(), 901 * 150);
        let is_open = |part: &&super::brief::Part| !part.prompt.data.contains("Leave out step 2");
        assert_eq!(brief.parts.iter().filter(is_open).count(), 4);
    });
}

#[test]
fn a_finding_needs_a_line_that_was_shown_and_cites_a_rule_only_in_its_scope() {
    let files = [file("src/a.rs", " kept\n+one"), file("docs/b.md", "+x\n+y")];
    with_brief(&two_rules(), &files, Reader::Daemon, 20_000, |brief| {
        let part = &brief.parts[0];
        for (entry, expected) in [
            (
                r#""path":"src/a.rs","line":11,"rule":1"#,
                Some((Some(0), "one")),
            ),
            (
                r#""path":"docs/b.md","line":"11","rule":"2""#,
                Some((Some(1), "y")),
            ),
            (
                r#""path":"docs/b.md","line":10,"rule":1"#,
                Some((None, "x")),
            ),
            (
                r#""path":"docs/b.md","line":10,"rule":3"#,
                Some((None, "x")),
            ),
            (
                r#""path":"src/a.rs","line":10,"rule":null"#,
                Some((None, "kept")),
            ),
            (r#""path":"src/a.rs","line":12"#, None),
            (r#""path":"src/a.rs","line":0"#, None),
            (r#""path":"src/b.rs","line":11"#, None),
        ] {
            let json =
                format!(r#"{{"findings":[{{{entry},"change":"Why.","confidence":"low"}}]}}"#);
            let found = answer::read(&json, part).unwrap().remove(0);
            assert_eq!(
                found.map(|it| (it.rule.map(number), &*it.line.text)),
                expected,
                "{entry}"
            );
        }
        assert!(answer::read(r#"{"findings":7}"#, part).is_err());

        let example = part.prompt.instructions.lines().last().unwrap();
        assert!(answer::read(example, part).unwrap()[0].is_some());
        assert_schema_allows_example(&part.prompt);
    });
}

#[test]
fn generated_files_are_told_by_their_names_and_their_first_lines() {
    for path in [
        "Cargo.lock",
        "web/package-lock.json",
        "pnpm-lock.yaml",
        "go.sum",
        "vendor/a/b.go",
        "a/node_modules/b.js",
        "a.min.js",
        "api/a.pb.go",
    ] {
        assert!(generated::by_path(path), "{path}");
    }
    for path in [
        "src/lock.rs",
        "src/vendor/invoice.rs",
        "clock.json",
        "docs/node_modules.md",
    ] {
        assert!(!generated::by_path(path), "{path}");
    }
    for (line, is_generated) in [
        ("// Code generated by stringer. DO NOT EDIT.", true),
        ("# This file is automatically @generated by Cargo.", true),
        (" * @generated", true),
        ("/* Do not edit: this file is generated. */", true),
        ("// <auto-generated>", true),
        ("// Skips files that are marked @generated.", false),
        (
            "// Ids are generated by the server; do not modify them here.",
            false,
        ),
        (
            r#"const HEADER = "// Code generated by us. DO NOT EDIT.""#,
            false,
        ),
    ] {
        assert_eq!(
            generated::by_head([line].into_iter()),
            is_generated,
            "{line}"
        );
    }
}

#[test]
fn a_review_is_due_when_one_or_a_pull_request_is_asked_for() {
    for (prompt, is_due) in [
        ("Please review my changes", true),
        ("review PR 12", true),
        ("/code-review", true),
        ("Review https://github.com/acme/app/pull/12", true),
        ("Fix it and open a draft PR.", true),
        ("この変更をレビューしてください", true),
        ("修正してPRを作って", true),
        ("Add a review form to the product page", false),
        ("Address the review comments", false),
        ("Make a preview of the changes", false),
        ("レビューの指摘を直して", false),
    ] {
        assert_eq!(moment::calls_for_review(prompt), is_due, "{prompt}");
    }
}
