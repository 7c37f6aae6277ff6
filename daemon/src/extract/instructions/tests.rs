use proptest::prelude::*;
use proto::vocabulary::{Category, Severity};

use super::{
    Document, Selection, essence,
    location::{self, Location},
    stated::{Statement, Statements},
};
use crate::testing::seeded;

const CHECKOUT: [&str; 5] = [
    "api/db/a.sql",
    "api/main.go",
    "build.sh",
    "web/a.ts",
    "web/ui/b.tsx",
];

fn read_as(path: &str, text: &str, selection: Selection) -> Document {
    let location = Location {
        path,
        folder: location::folder_of(path).unwrap_or_default(),
        inherited_scope: None,
        files: &CHECKOUT.map(str::to_owned),
    };
    super::read(text, &location, selection)
}

fn read(text: &str) -> Document {
    read_as("AGENTS.md", text, Selection::Instructions)
}

#[track_caller]
fn check(table: &[(&str, &[&str])]) {
    let mut wrong = Vec::new();
    for (text, expected) in table {
        let instructions = read(text).instructions.into_iter();
        let sentences: Vec<String> = instructions.map(|found| found.sentence).collect();
        if sentences != *expected {
            wrong.push(format!("{text:?}\n  gives {sentences:?}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn scope_of(path: &str, text: &str) -> String {
    let document = read_as(path, text, Selection::Instructions);
    let globs = document.instructions[0]
        .scope
        .iter()
        .map(|glob| glob.as_str());
    globs.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_list_item_is_an_instruction_unless_it_describes() {
    check(&[
        (
            "-\u{a0}Use\u{a0}tabs\n-\u{3000}UTC を使う",
            &["Use tabs", "UTC を使う"],
        ),
        (
            "- Use tabs.\n* Wrap at\n  80 columns.",
            &["Use tabs.", "Wrap at 80 columns."],
        ),
        (
            "1. **Never** log `a_b`.\n2. [ ] Add a test",
            &["Never log `a_b`.", "Add a test"],
        ),
        (
            "## Style\n- Tabs for indentation",
            &["Style: Tabs for indentation"],
        ),
        (
            "## Jobs\n- Retry each job once\n- Queues: one for each tenant",
            &["Retry each job once", "Queues: one for each tenant"],
        ),
        (
            "## Billing\n- Invoices are sent monthly\n- Three plans exist",
            &[],
        ),
        (
            "## Layout\n- `web/`: the site\n- Never edit `gen/`.",
            &["Never edit `gen/`."],
        ),
        (
            "## Commands\n- Run the tests: `make test`\n- Run `make fmt` before committing",
            &["Run `make fmt` before committing"],
        ),
        (
            "## Rules\n- [Guide](docs/guide.md)\n- `db.rs` - the pool",
            &[],
        ),
        (
            "- ~~Use Yarn.~~ Use pnpm. <!-- since May -->",
            &["Use pnpm."],
        ),
        (
            "- Keep __init__ empty in src/**/a and b/**/c.",
            &["Keep __init__ empty in src/**/a and b/**/c."],
        ),
        (
            "- Return Vec<T> as [agreed](docs/adr.md).",
            &["Return Vec<T> as agreed (docs/adr.md)."],
        ),
    ]);
}

#[test]
fn an_item_keeps_the_words_above_it_that_give_its_meaning() {
    check(&[
        (
            "The following are forbidden.\n- Use `eval`",
            &["The following are forbidden: Use `eval`"],
        ),
        (
            "## What we don't want\n- Use globals",
            &["What we don't want: Use globals"],
        ),
        (
            "## ❌ State\n- Use globals\n- Always inject",
            &["Avoid: Use globals", "Always inject"],
        ),
        ("### Bad\n- Use globals", &["Bad: Use globals"]),
        ("Never:\n• Use globals", &["Never: Use globals"]),
        (
            "## Don't\n- Commit to main\n- Never force a push",
            &["Don't: Commit to main", "Never force a push"],
        ),
        (
            "**Things to avoid**\n\n- `any`",
            &["Things to avoid: `any`"],
        ),
        (
            "## Anti-patterns\n### State\n- Use globals",
            &["Anti-patterns: Use globals"],
        ),
        (
            "You must never:\n- skip a hook",
            &["You must never: skip a hook"],
        ),
        (
            "Do not do any of this in a handler:\n- Open a file\n- Run a query",
            &[
                "Do not do any of this in a handler: Open a file",
                "Do not do any of this in a handler: Run a query",
            ],
        ),
        (
            "- ✅ Use `Cents`\n- ❌ Use floats\n- ❌ Don't round",
            &["Use `Cents`", "Avoid: Use floats", "Don't round"],
        ),
        (
            "When you add a route:\n- Write a test",
            &["When you add a route: Write a test"],
        ),
        (
            "In tests, follow these rules:\n- No sleeping",
            &["In tests: No sleeping"],
        ),
        ("Please follow these guidelines:\n- Use tabs", &["Use tabs"]),
        (
            "- **Naming**\n  - Files: kebab-case\n  - Short and plain",
            &["Files: kebab-case", "Naming: Short and plain"],
        ),
    ]);
}

#[test]
fn the_parts_of_one_instruction_stay_together() {
    check(&[
        (
            "Before committing, run:\n```sh\nmake fmt\n```",
            &["Before committing, run: `make fmt`"],
        ),
        (
            "- Use the pool.\n  - Keep it small.\n  - Never nest transactions.",
            &["Use the pool.", "Never nest transactions."],
        ),
        (
            "- Name it well.\n  - Some examples:\n    - ❌ `x`",
            &["Name it well."],
        ),
        (
            "Sort the imports in this order:\n1. std\n2. ours",
            &["Sort the imports in this order: std; ours"],
        ),
        (
            "Before a release:\n1. Bump the version.\n2. Tag it.",
            &["Before a release: Bump the version; Tag it"],
        ),
        (
            "- Use the pool.\n  - It limits connections.\n- Use UTC.",
            &["Use the pool.", "Use UTC."],
        ),
        (
            "- Use UTC.\n- *Rationale*: we must span zones.",
            &["Use UTC."],
        ),
        (
            "### Never block the loop\n\nIt stalls each request.",
            &["Never block the loop"],
        ),
    ]);
}

#[test]
fn prose_gives_its_instructions_and_nothing_else() {
    check(&[
        (
            "This file guides agents. You are an expert who must help.",
            &[],
        ),
        (
            "The app sells tickets. It has two parts.\n\nSee `docs/`.",
            &[],
        ),
        (
            "Use UTC. Zones differ. Handlers must be\nidempotent.",
            &["Use UTC.", "Handlers must be idempotent."],
        ),
        (
            "Go here. `gen/` is generated. Never edit it.",
            &["`gen/` is generated. Never edit it."],
        ),
        (
            "Use named exports\nPrefer early returns",
            &["Use named exports", "Prefer early returns"],
        ),
        (
            "> [!IMPORTANT]\n> Never skip the hooks.",
            &["Never skip the hooks."],
        ),
        (
            "<rules>\n  - Use tabs.\n  - Avoid `any`.\n</rules>",
            &["Use tabs.", "Avoid `any`."],
        ),
        (
            "<!-- Never do this.\n\n- Use spaces. -->\n- Use tabs.",
            &["Use tabs."],
        ),
        ("```md\n- Never read this.\n```", &[]),
        (
            "---\n\nUse tabs.\n\n---\nUse UTC.",
            &["Use tabs.", "Use UTC."],
        ),
    ]);
}

#[test]
fn a_table_of_conventions_gives_one_for_each_row() {
    check(&[
        (
            "| Use | Instead of | Why |\n|-|-|-|\n| `log` | `print` | Levels |",
            &["Use: `log`; Instead of: `print`"],
        ),
        (
            "## Naming\n| Kind | Case |\n|-|-|\n| Types | PascalCase |",
            &["Types: PascalCase"],
        ),
        (
            "## Tasks\n| Command | Does |\n|-|-|\n| `make` | Build the app |",
            &[],
        ),
    ]);
}

#[test]
fn japanese_is_read_like_english() {
    check(&[
        (
            "## 概要\n- 予約を管理するアプリです。\n- 本番の鍵は必ず隠す。",
            &["本番の鍵は必ず隠す。"],
        ),
        (
            "## 規約\n・日時は UTC で\n保存する\n・金額には整数を使う",
            &["日時は UTC で保存する", "金額には整数を使う"],
        ),
        (
            "## 禁止事項\n- main への直接 push\n- `any` は使わない",
            &["禁止事項: main への直接 push", "`any` は使わない"],
        ),
        (
            "型を付けてください。読みやすいからです。例外は握りつぶさないこと。",
            &["型を付けてください。", "例外は握りつぶさないこと。"],
        ),
        (
            "API を変える場合：\n- 仕様書も更新する",
            &["API を変える場合: 仕様書も更新する"],
        ),
    ]);
}

#[test]
fn reasons_examples_and_the_source_are_the_detail() {
    let text = "---\ndescription: a: b\n---\n# Guide\n## Errors\n\nThis text is much older.\nNever panic in a handler. It ends the \
        server.\n\nExample:\n\n```go title\nreturn err\n```\n\nWe like Go.\n\n```\nother\n```";
    let document = read(text);
    let [found] = &document.instructions[..] else {
        panic!("{document:?}");
    };
    assert_eq!(
        found.detail,
        "This text is much older. It ends the server.\n\nExample:\n\n```go\nreturn err\n```\n\n\
         From AGENTS.md, under \"Guide > Errors\"."
    );
    assert_eq!(
        (found.line, found.severity, found.category),
        (8, Severity::Must, Category::ErrorHandling)
    );
    assert_eq!(document.descriptions, 1);
    let everything = read_as("AGENTS.md", text, Selection::Everything);
    assert_eq!(everything.instructions.len(), 2);
}

#[test]
fn each_tools_front_matter_gives_the_scope() {
    for (front_matter, expected) in [
        (
            "paths:\n  - \"web/**/*.{ts,tsx}\" # ours\n  - api/**",
            "api/** web/**/*.{ts,tsx}",
        ),
        (
            "paths: web/**/*.{ts, tsx}, api/*.go",
            "api/*.go web/**/*.{ts,tsx}",
        ),
        ("paths:\n- \"app/\\\\[id\\\\]/*\"", r"app/\[id\]/*"),
        (
            "description: Use: always\nglobs: **/*.ts,**/*.[ch]\nalwaysApply: false",
            "**/*.[ch] **/*.ts",
        ),
        ("globs: [\"a/*\", 'b/*']", "a/* b/*"),
        ("globs: [\n  \"a/*\",\n  \"b/*\"\n]", "a/* b/*"),
        ("globs: *.tsx, *.sh", "**/*.tsx *.sh"),
        ("globs: /web/ui, ./docs/", "docs/** web/ui/**"),
        ("globs: web/**\nalwaysApply: true", ""),
        ("description:\nglobs:\nalwaysApply: false", ""),
        (
            "applyTo: '**.go, api/**'\nexcludeAgent: [\"x\"]",
            "**/*.go api/**",
        ),
        ("applyTo: \"**\"", ""),
    ] {
        let text = format!("---\n{front_matter}\n---\n- Use tabs.");
        assert_eq!(
            scope_of(".cursor/rules/a.mdc", &text),
            expected,
            "{front_matter}"
        );
    }
    let negated = read("---\nglobs: web/**, !web/ui/**\n---\n- Use tabs.");
    assert_eq!(negated.skipped[0].line, Some(2));
}

#[test]
fn the_place_of_a_file_and_its_headings_give_the_scope() {
    for (path, text, expected) in [
        (".claude/CLAUDE.md", "Use tabs.", ""),
        (".github/copilot-instructions.md", "Use tabs.", ""),
        ("web/ui/AGENTS.md", "Use tabs.", "web/ui/**"),
        (
            "web/.cursor/rules/x/a.mdc",
            "---\nglobs: ui/*\n---\nUse tabs.",
            "web/ui/*",
        ),
        (
            "AGENTS.md",
            "## Site (`web/`)\n### More\nUse tabs.",
            "web/**",
        ),
        ("AGENTS.md", "## Site (`web/`)\n## CI/CD\nUse tabs.", ""),
        ("AGENTS.md", "In `*.sql` files:\n- Use tabs.", "**/*.sql"),
        ("AGENTS.md", "## Code outside `web/`\nUse tabs.", ""),
    ] {
        assert_eq!(scope_of(path, text), expected, "{path}: {text}");
    }
    for other in [
        "docs/agents.md",
        "MY_AGENTS.md",
        ".cursor/rules/a.png",
        "vendor/x/AGENTS.md",
    ] {
        assert!(!location::is_instruction_file(other), "{other}");
    }
}

#[test]
fn only_a_markdown_file_outside_code_is_an_include() {
    let text = "@AGENTS.md\n\n詳細は@docs/a_b.mdを参照。See @../c.md.\n\n\
        `@d.md`, me@e.md, @types/node, @.env\n\n```\n@f.md\n```";
    let document = read(text);
    let includes = document.includes.iter();
    let found: Vec<_> = includes.map(|found| (&*found.path, found.line)).collect();
    assert_eq!(
        found,
        [("AGENTS.md", 1), ("docs/a_b.md", 3), ("../c.md", 3)]
    );
}

#[test]
fn an_exported_item_is_taken_as_it_stands() {
    let document = read(
        "* **consider**: Money is\n  kept in *cents*.\n  Floats round.\n\n  - Never this.\n\n  \
         <!-- repo-knowledge rule {\"id\":\"kn_00000000000000000000000001\",\"category\":\"perf\",\
         \"scope\":[\"a/**\"],\"triggers\":[\"f64\",\"(\"],\"later\":1} -->",
    );
    let [found] = &document.instructions[..] else {
        panic!("{document:?}");
    };
    assert_eq!(found.sentence, "Money is kept in *cents*.");
    assert_eq!(found.detail, "Floats round.\n\n- Never this.");
    assert_eq!(
        (found.severity, found.category),
        (Severity::Consider, Category::Perf)
    );
    assert_eq!(found.triggers(), ["f64"]);
    assert_eq!(document.skipped[0].line, Some(7));
}

#[test]
fn an_essence_ignores_layout_but_not_operators() {
    assert_eq!(essence("Use  `ＵＴＣ`."), "useutc");
    assert_ne!(essence("Use `==`."), essence("Use `===`."));
}

#[test]
fn a_candidate_is_stated_only_by_an_instruction_that_agrees_with_it() {
    let text = "- Never call `unwrap` in request handlers.\n- Prefer tabs over spaces.\n\
        - 日時は UTC で保存する。\n\nIn `web/`:\n- Use named exports.";
    let all = read(text)
        .instructions
        .into_iter()
        .map(|instruction| Statement {
            path: "AGENTS.md".to_owned(),
            instruction,
        });
    let statements = Statements::new(all.collect());
    for (candidate, path, line) in [
        (
            "Do not unwrap in handlers; return the error.",
            "a.rs",
            Some(1),
        ),
        ("Call `unwrap` in request handlers.", "a.rs", None),
        ("Log each request.", "a.rs", None),
        ("Indent with tabs, not spaces.", "a.rs", Some(2)),
        ("Prefer spaces over tabs.", "a.rs", None),
        ("日時は必ず UTC で保存してください。", "a.rs", Some(3)),
        ("日時は UTC で保存しないでください。", "a.rs", None),
        ("Always use named exports.", "web/a.ts", Some(6)),
        ("Always use named exports.", "cli/a.ts", None),
    ] {
        let found = statements.stating(candidate, &[path.to_owned()]);
        assert_eq!(
            found.map(|found| found.instruction.line),
            line,
            "{candidate}"
        );
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    for opening in ["> ", "- ", "<a>\n"] {
        let text = format!("{}x\n\nUse tabs.", opening.repeat(5_000));
        let last = read(&text).instructions.pop().unwrap();
        assert_eq!(last.sentence, "Use tabs.");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_whole_sentences_on_its_own_lines(
        text in r"(\n|\n\n|- |  |1\. |# |> |\*\*|`|```|\||\|-\||:|\. |。|<a>|<!--|-->|---|\[|\]\(a\)|❌|✅|・|Never|Use it|must|例|globs: ){0,40}"
    ) {
        for found in read_as("AGENTS.md", &text, Selection::Everything).instructions {
            prop_assert!(found.sentence.contains(char::is_alphabetic), "{found:?}");
            prop_assert!(!found.sentence.contains('\n'), "{found:?}");
            prop_assert!((1..=text.lines().count()).contains(&found.line), "{found:?}");
        }
    }
}
