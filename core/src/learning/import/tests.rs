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
    super::read(text, &location, selection).unwrap()
}

fn read(text: &str) -> Document {
    read_as("AGENTS.md", text, Selection::ListItems)
}

#[track_caller]
fn check(selection: Selection, table: &[(&str, &[&str])]) {
    let mut wrong = Vec::new();
    for (text, expected) in table {
        let instructions = read_as("AGENTS.md", text, selection)
            .instructions
            .into_iter();
        let sentences: Vec<String> = instructions.map(|found| found.rule()).collect();
        if sentences != *expected {
            wrong.push(format!("{text:?}\n  gives {sentences:?}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn scope_of(path: &str, text: &str) -> String {
    let document = read_as(path, text, Selection::Everything);
    let globs = document.instructions[0]
        .scope
        .iter()
        .map(|glob| glob.as_str());
    globs.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_list_item_is_an_instruction_in_any_language() {
    check(
        Selection::ListItems,
        &[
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
                "# Guide\n## Style\n- Tabs for indentation\n- Wrap lines.",
                &["Style: Tabs for indentation", "Wrap lines."],
            ),
            (
                "## Regeln\n- Zeiten stehen in UTC.",
                &["Zeiten stehen in UTC."],
            ),
            (
                "## 規約\n・日時は UTC で\n保存する\n・金額には整数を使う。",
                &["規約: 日時は UTC で保存する", "金額には整数を使う。"],
            ),
            (
                "- `gen/` is generated. Never edit it.",
                &["`gen/` is generated. Never edit it."],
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
            (
                "<rules>\n  - Use tabs.\n  - Avoid `any`.\n</rules>",
                &["Use tabs.", "Avoid `any`."],
            ),
            (
                "<!-- Never do this.\n\n- Use spaces. -->\n- Use tabs.",
                &["Use tabs."],
            ),
        ],
    );
}

#[test]
fn a_heading_never_reverses_an_item_and_is_never_lost_from_one_that_needs_it() {
    check(
        Selection::ListItems,
        &[
            (
                "## Don't\n- Commit to main\n- Never force a push",
                &["Don't: Commit to main", "Never force a push"],
            ),
            ("# Don'ts\n- Commit to main.", &["Don'ts: Commit to main."]),
            (
                "## Don't\n- Skip a test that does not pass",
                &["Skip a test that does not pass (listed under \"Don't\")"],
            ),
            (
                "## Anti-Patterns\n- Dates are text (not numbers)\n- Use globals\n- Avoid sleeps",
                &[
                    "Dates are text (not numbers) (listed under \"Anti-Patterns\")",
                    "Use globals (listed under \"Anti-Patterns\")",
                    "Avoid sleeps",
                ],
            ),
            (
                "## Don't\n### Do instead\n- Inject it",
                &["Inject it (listed under \"Don't > Do instead\")"],
            ),
            ("## Don't\n## Do\n- Inject it.", &["Inject it."]),
            (
                "These are banned.\n- Use `eval`.",
                &["Use `eval`. (listed under \"These are banned\")"],
            ),
            (
                "## ❌ State\n- Use globals\n- ✅ Inject",
                &["Use globals (listed under \"❌ State\")", "✅ Inject"],
            ),
            (
                "## Mistakes\n- Never closing files",
                &["Never closing files (listed under \"Mistakes\")"],
            ),
            (
                "## Don't\n- Always retry",
                &["Always retry (listed under \"Don't\")"],
            ),
            ("- ❌ Use floats", &["❌ Use floats"]),
            ("Never:\n• Use globals", &["Never: Use globals"]),
            (
                "- Things to avoid\n  - Use globals",
                &["Things to avoid: Use globals"],
            ),
            (
                "**Things to avoid**\n\n- `any`",
                &["Things to avoid: `any`"],
            ),
            (
                "## Verboten\n- Globale Variablen nutzen.",
                &["Globale Variablen nutzen. (listed under \"Verboten\")"],
            ),
            (
                "## 禁止事項\n- main への直接 push\n- `any` は使わない",
                &[
                    "禁止事項: main への直接 push",
                    "`any` は使わない (listed under \"禁止事項\")",
                ],
            ),
        ],
    );
}

#[test]
fn an_item_stays_with_its_lead_in_and_its_parts() {
    check(
        Selection::ListItems,
        &[
            (
                "When you add a route:\n- Write a test for each of its errors.\n- List it.",
                &[
                    "When you add a route: Write a test for each of its errors.",
                    "When you add a route: List it.",
                ],
            ),
            (
                "API を変える場合：\n- 仕様書も更新する",
                &["API を変える場合: 仕様書も更新する"],
            ),
            (
                "- **Naming**\n  - Files in kebab-case",
                &["Naming: Files in kebab-case"],
            ),
            (
                "- Before committing, run:\n  ```sh\n  make fmt\n  ```",
                &["Before committing, run: `make fmt`"],
            ),
            (
                "Sort imports in this order:\n1. std\n2. ours",
                &["Sort imports in this order: std; ours"],
            ),
            (
                "Use one of these:\n- `Cents`\n- `Yen`",
                &["Use one of these: `Cents`; `Yen`"],
            ),
            (
                "- Use the pool.\n  - It limits connections.",
                &["Use the pool."],
            ),
        ],
    );
}

#[test]
fn what_is_no_list_item_is_named_and_proposed_only_on_request() {
    let text = "Use UTC. Handlers must be\nidempotent. Retry them.\n\n### Never block the loop\n\n## Layout\n\
        - `web/`: the site\n- Build: `make`\n- [Guide](docs/guide.md)\n\n\
        | Use | Instead of |\n|-|-|\n| `log` | `print` |\n\n```md\n- Never read this.\n```";
    let document = read(text);
    assert_eq!(document.instructions, []);
    assert_eq!(document.unread_lines, [1, 2, 4, 7, 8, 9, 13, 15]);
    assert_eq!(
        read_as("AGENTS.md", text, Selection::Everything).unread_lines,
        [15]
    );
    check(
        Selection::Everything,
        &[
            (
                text,
                &[
                    "Use UTC.",
                    "Handlers must be idempotent.",
                    "Retry them.",
                    "Never block the loop",
                    "Layout: `web/`: the site",
                    "Layout: Build: `make`",
                    "Layout: Guide (docs/guide.md)",
                    "Layout: Use: `log`; Instead of: `print`",
                ],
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
                "---\n\nUse tabs.\n\n---\nUse UTC.",
                &["Use tabs.", "Use UTC."],
            ),
            (
                "- Use the pool.\n  - Keep it small.",
                &["Use the pool.", "Keep it small."],
            ),
        ],
    );
}

#[test]
fn yaml_and_json_are_told_from_prose() {
    for (text, expected) in [
        ("rules:\n  - name: a\n    check: Never log", true),
        ("style:\n  indent: tabs", true),
        ("{\"rules\": [\"Never log\"]} // mine", true),
        (
            "Never:\n- Log tokens\n- Naming: short\n\nStyle: tabs",
            false,
        ),
        ("# Rules\n- Use tabs.", false),
    ] {
        assert_eq!(super::is_data(text), expected, "{text}");
    }
}

#[test]
fn reasons_examples_and_the_source_are_the_body() {
    let reason = format!("It {}ends the server.", "really ".repeat(30));
    let document = read(&format!(
        "---\ndescription: a: b\n---\n# Guide\n## Errors\n\n\
         - Never panic in a handler. {reason}\n\n  ```go title\n  return err\n  ```"
    ));
    let [found] = &document.instructions[..] else {
        panic!("{document:?}");
    };
    assert_eq!(found.rule(), "Never panic in a handler.");
    assert_eq!(
        found.body(),
        format!("{reason}\n\n```go\nreturn err\n```\n\nFrom AGENTS.md, under \"Errors\".")
    );
    assert_eq!(
        (found.line, found.severity, found.category),
        (7, Severity::Must, Category::ErrorHandling)
    );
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
fn a_rule_that_is_loaded_on_request_keeps_its_condition() {
    let (cursor, copilot) = (
        ".cursor/rules/logos.mdc",
        ".github/instructions/a.instructions.md",
    );
    for (path, front_matter, condition) in [
        (
            cursor,
            "description: Adding a logo\nglobs:\nalwaysApply: false",
            " (applies to: Adding a logo)",
        ),
        (
            cursor,
            "description: >\n  ロゴを\n  追加するとき。",
            " (applies to: ロゴを 追加するとき)",
        ),
        (
            cursor,
            "description:\nalwaysApply: false",
            " (applies to: logos)",
        ),
        (
            copilot,
            "description: 'Adding a logo'",
            " (applies to: Adding a logo)",
        ),
        (cursor, "description: Logos\nalwaysApply: true", ""),
        (cursor, "description: Logos\nglobs: web/**", ""),
        (".claude/rules/logos.md", "description: Logos", ""),
    ] {
        let text = format!("---\n{front_matter}\n---\n- Use SVG.");
        let found = read_as(path, &text, Selection::ListItems).instructions;
        assert_eq!(found[0].rule(), format!("Use SVG.{condition}"));
    }
}

#[test]
fn each_sentence_of_coderabbits_path_instructions_has_its_scope_and_line() {
    let yaml = "language: ja\nreviews:\n  path_instructions:\n    - path: api/**\n      instructions: |\n        \
        Keep old columns.\n\n        - Use UTC.\n    - instructions: \"Use alt texts.\"\n      path: '**/*'\n";
    let found = read_as(".coderabbit.yaml", yaml, Selection::ListItems).instructions;
    let found = found
        .iter()
        .map(|found| (found.rule(), found.line, found.scope.len()));
    assert_eq!(
        format!("{:?}", Vec::from_iter(found)),
        r#"[("Keep old columns.", 6, 1), ("Use UTC.", 8, 1), ("Use alt texts.", 9, 0)]"#
    );
    for other in [
        "",
        "# nothing",
        "language: ja",
        "reviews:\n  path_instructions:",
    ] {
        assert!(
            read_as(".coderabbit.yml", other, Selection::ListItems)
                .instructions
                .is_empty()
        );
    }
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
        ("AGENTS.md", "Take the tokens from `web/`:\n- Use tabs.", ""),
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
fn an_essence_ignores_layout_and_nothing_that_a_rule_may_be_about() {
    assert_eq!(essence("**Use**  `ＵＴＣ`."), essence("use UTC"));
    for (a, b) in [
        ("`==`", "`===`"),
        ("user_id", "userId"),
        ("`_id`", "`id`"),
        ("camelCase", "CamelCase"),
        ("`a = b`", "`a=b`"),
        ("'a'", "\"a\""),
        ("1.5", "15"),
        ("`*.ts`", "`.ts`"),
    ] {
        assert_ne!(
            essence(&format!("Use {a}, not {b}.")),
            essence(&format!("Use {b}, not {a}."))
        );
    }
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
        ("Always use named exports.", "web/a.ts", Some(5)),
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
        let last = read(&text).prose.pop().unwrap();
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
