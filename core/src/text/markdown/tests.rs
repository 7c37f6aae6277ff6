use super::*;

fn cleaned(comment: &str) -> String {
    super::cleaned(ActorKind::User, comment)
}

fn check(cases: &[(&str, &str)]) {
    for (comment, expected) in cases {
        assert_eq!(cleaned(comment), *expected, "{comment}");
    }
}

#[test]
fn each_kind_of_block_is_told_apart() {
    let comment = "# Title\n> asked\n\nOne\nline.\n- a\n  - b\n\n> [!IMPORTANT]\n> Mine.\n\n\
        ~~~rust,ignore\nlet a;\n~~~\n\n    indented\n\n```suggestion\nb()\n```\n```suggestion\n```";
    let prose = |text: &str| Block::Prose(text.to_owned());
    let code = |language: &str, text: &str| Block::Code {
        language: language.to_owned(),
        text: text.to_owned(),
    };
    assert_eq!(
        blocks(comment),
        [
            prose("Title"),
            Block::Quote("asked".to_owned()),
            prose("One line."),
            prose("a"),
            prose("b"),
            prose("Mine."),
            code("rust", "let a;"),
            code("", "indented"),
            Block::Suggestion("b()".to_owned()),
            Block::Suggestion(String::new()),
        ]
    );
}

#[test]
fn cleaned_text_is_markdown_again() {
    check(&[
        ("> Why?\r\n\r\nFor speed.", "> Why?\n\nFor speed."),
        ("~~~md\n```\na\n```\n~~~", "````md\n```\na\n```\n````"),
        ("Quote with `` ` `` here.", "Quote with `` ` `` here."),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a | b\n1 | 2"),
        ("\\> 3 is too many.", "\\> 3 is too many."),
    ]);
}

#[test]
fn decoration_goes() {
    check(&[
        ("**Never** _ever_ use `a*b*c`.", "Never ever use `a*b*c`."),
        ("~~Use tabs.~~ Use spaces.", "Use spaces."),
        ("See [the guide](https://a.example/b).", "See the guide."),
        (
            "**<sub>![P2 Badge](https://a.example/p2)</sub>  Close it**",
            "Close it",
        ),
        (
            "<img alt=\"P1\" src=\"p1.svg\"> Close it<!-- id: 1 -->",
            "Close it",
        ),
        (
            "<p>Use <code>a &lt; b</code>.</p><p>Then stop.</p>",
            "Use `a < b`.\nThen stop.",
        ),
        ("<!-- START\n\na.rs\n\nEND -->\nKept.", "Kept."),
    ]);
}

#[test]
fn folded_text_goes_however_it_nests() {
    check(&[
        (
            "A\n<details>\n\n<details>\n\nb\n\n</details>\n\nc\n\n</details>\n\nD",
            "A\nD",
        ),
        (
            "A\n\n<details open><summary>Log</summary>\n\nb\n\n```\nc\n```",
            "A",
        ),
        (
            "<details>\n\n```\n</details>\n```\n\nb\n</details>\n\nC",
            "C",
        ),
        ("</details>\n\nA", "A"),
        ("Use `<details>` here.", "Use `<details>` here."),
    ]);
}

#[test]
fn a_bots_folded_findings_stay_and_its_other_folds_go() {
    let fold = |title: &str, inside: &str| {
        format!(
            "<details>\n<summary>{title}</summary><blockquote>\n\n{inside}\n\n</blockquote></details>\n\n"
        )
    };
    let finding = format!(
        "Close it.\n\n```\nlog\n```\n\n{}Or leak.",
        fold("🤖 Prompt for AI Agents", "Do it.")
    );
    let by_file = fold(
        "🧹 Nitpick comments (1)",
        &fold("about/tips.rs (1)", &finding),
    );
    let run = fold(
        "📜 Review details",
        &format!("{}Chill.", fold("Odd", "a.rs")),
    );
    let alert = format!(
        "> [!CAUTION]\n> {}",
        fold("指摘", "Close it.").replace('\n', "\n> ")
    );
    let overview = format!(
        "## Pull request overview\n\nIt adds.\n\n{}{}",
        fold("Show a summary per file", "It adds more."),
        fold("Comments suppressed (1)", "Close it.")
    );
    for (comment, expected) in [
        (
            format!(
                "{run}{by_file}{}",
                fold("🔇 Additional comments (1)", "LGTM")
            ),
            "🧹 Nitpick comments (1)\nabout/tips.rs (1)\nClose it.\nOr leak.",
        ),
        (alert, "指摘\nClose it."),
        (overview, "Comments suppressed (1)\nClose it."),
        (
            "<details>\n\nClose it.\n\n</details>".to_owned(),
            "Close it.",
        ),
    ] {
        assert_eq!(super::cleaned(ActorKind::Bot, &comment), expected);
    }
}

#[test]
fn code_typed_without_backticks_survives() {
    for comment in [
        "Return Vec<T>, Option<B> or Box<Details>.",
        "Use HashMap<String, Vec<u8>> or Result<(), Error>.",
        "Include <algorithm> and <span>, not <sys/types.h>.",
        "<algorithm>",
        "Render <Button kind=\"a\">b</Button> in a <div>.",
        "Define __init__ when a < b && c > d.",
        "note::add is the one to call.",
    ] {
        assert_eq!(cleaned(comment), comment);
    }
}

#[test]
fn labels_and_severity_lines_go() {
    check(&[
        ("**nit:** Sort these.", "Sort these."),
        ("[nitpick] Sort these.", "Sort these."),
        ("**issue (bug_risk)**: Close it.", "Close it."),
        (
            "### Bug: Leaked socket\n\n**High Severity**",
            "Leaked socket",
        ),
        (
            "_⚠️ Potential issue_ | _🟠 Major_ | _⚡ Quick win_\n\n**Close it.**",
            "Close it.",
        ),
        (
            "**Suggestion:** Close it. [possible issue, importance: 7]",
            "Close it.",
        ),
        ("Major versions are pinned.", "Major versions are pinned."),
        ("Windows: use wide strings.", "Windows: use wide strings."),
    ]);
}

#[test]
fn bots_boilerplate_goes() {
    for boilerplate in [
        "Useful? React with 👍 / 👎.",
        "<sub>Was this report helpful? Give feedback by reacting with 👍 or 👎</sub>",
        "[Fix in Editor](https://a.example/1) • [Fix in Web](https://a.example/2)",
        "<div><a href=\"https://a.example\"><picture><img src=\"a.png\"></picture></a>&nbsp;</div>",
        "**Actionable comments posted: 2**",
        "Copilot reviewed 3 out of 4 changed files in this pull request.",
        "## Pull request overview\n\nIt always adds.\n\n### Changes\n\n- One",
        "#### 🤖 Prompt for AI Agents\n```\nClose it in a.rs\n```",
    ] {
        assert_eq!(cleaned(&format!("Close it.\n\n{boilerplate}")), "Close it.");
    }
    check(&[
        (
            "## Walkthrough\nIt adds.\n## Findings\nClose it.",
            "Findings\nClose it.",
        ),
        ("Is this useful? I doubt it.", "Is this useful? I doubt it."),
    ]);
}

#[test]
fn long_links_keep_where_they_lead() {
    let long = "0123456789".repeat(7);
    for (link, expected) in [
        (
            "https://github.com/a/b/issues/7".to_owned(),
            "https://github.com/a/b/issues/7",
        ),
        (
            format!("https://github.com/a/b/pull/7/files#diff-{long}"),
            "a/b#7",
        ),
        (
            format!("https://github.com/a/b/blob/{long}/doc/style.md#L3"),
            "doc/style.md",
        ),
        (
            format!("https://a.example/open?data={long}"),
            "https://a.example/open",
        ),
        (
            format!("https://a.example/{long}/guide"),
            "https://a.example/…/guide",
        ),
    ] {
        assert_eq!(cleaned(&format!("See {link}.")), format!("See {expected}."));
    }
}

/// No clock is needed: at this size, reading the rest again for each piece would never finish.
#[test]
fn a_comment_of_unclosed_markup_is_read_to_its_end() {
    for piece in [
        "a. ", "<b ", "[a](", "*a ", "<i>", "nit: ", "http://", "a\n", "a <!-- ",
    ] {
        let comment = format!("` {}end", piece.repeat(100_000));
        assert!(cleaned(&comment).ends_with("end"), "{piece}");
    }
}

#[test]
fn html_becomes_text_and_markdown_stays() {
    for (comment, expected) in [
        (
            "**Use** <code>Vec</code>, a Vec<T>",
            "**Use** `Vec`, a Vec<T>",
        ),
        ("`<b>x</b>` <!-- id: 1 -->", "`<b>x</b>` "),
        (
            "No.\n\n<details>\n\nA prompt.\n\n</details>\n\nYes.",
            "No.\n\n\n\n*(folded details)*\n\n\n\nYes.",
        ),
    ] {
        assert_eq!(without_html(comment), expected);
    }
}
