use proptest::prelude::*;
use proto::{
    calls::ExportPlan,
    export::Format,
    vocabulary::{Severity, Status},
};

use super::{
    Item, SharedRule, file,
    folder::Folder,
    list::{Documents, Export},
};
use crate::{testing, text::ParseError};

fn parse(text: &str) -> Result<SharedRule, ParseError> {
    file::parse("rule.md", text.as_bytes())
}

fn rule(number: u128, text: &str) -> SharedRule {
    SharedRule {
        id: number.into(),
        ..parse(text).unwrap()
    }
}

/// The first is the most requested.
fn active(rules: impl IntoIterator<Item = SharedRule>) -> Vec<SharedRule> {
    let rules = rules.into_iter().zip((1..1000).rev());
    rules
        .map(|(rule, pull_requests)| SharedRule {
            pull_requests,
            ..rule
        })
        .collect()
}

fn export(
    format: Format,
    documents: &Documents,
    active: &[SharedRule],
    top: Option<usize>,
) -> ExportPlan {
    let export = Export {
        format,
        documents,

        active,
        top,
        keeps_top: false,
    };
    let earlier = || Ok(active.to_vec());
    export.plan(earlier).unwrap()
}

fn written(plan: ExportPlan) -> Documents {
    let files = plan.files.into_iter();
    files.map(|(name, text)| (name, text.unwrap())).collect()
}

fn learned(count: u128) -> Vec<SharedRule> {
    let reason = "Callers cannot tell which query failed otherwise. ".repeat(4);
    active((0..count).map(|number| {
        let scope = number % 7;
        let text = format!("---\nscope: [pkg{scope}/**]\n---\nWrap the errors of store number {number} with the query's name.\n\n{reason}");
        rule(number, &text)
    }))
}

#[test]
fn a_file_as_people_write_it_is_the_same_rule() {
    for text in [
        "Never unwrap.",
        "\u{feff}\r\n# Never unwrap.\r\n",
        "Never\nunwrap.\n\n",
        "---\n---\nNever unwrap.",
        "---\nseverity：Should\nscope: []\ntriggers:\n---\n\n## Never unwrap.",
    ] {
        assert_eq!(parse(text), parse("Never unwrap.\n"), "{text:?}");
    }
    let full = parse(
        "---\nseverity: MUST\nscope: src\ntriggers: 'a\\('\n---\n日時は\n協定世界時。\n```\nx\n```",
    )
    .unwrap();
    assert_eq!(
        (&*full.sentence, &*full.detail),
        ("日時は協定世界時。", "```\nx\n```")
    );
    assert_eq!(
        (full.severity, full.triggers),
        (Severity::Must, vec![r"a\(".to_owned()])
    );
}

#[test]
fn a_mistake_in_a_file_is_named_with_its_line() {
    for (text, line, cause) in [
        ("", 1, "needs a sentence"),
        ("---\nseverity: must\n---\n", 1, "needs a sentence"),
        ("---\nseverity: must\nUse UTC.", 1, "no closing"),
        ("severity: must\n---\nUse UTC.", 1, "between two `---`"),
        (
            "---\n\ntrigger: a\n---\nUse UTC.",
            3,
            "`trigger` is not one of",
        ),
        (
            "---\nseverity: mast\n---\nUse UTC.",
            2,
            "did you mean `must`",
        ),
        (
            "---\ntriggers: ['(']\n---\nUse UTC.",
            2,
            "not a valid regular expression",
        ),
        ("---\nscope: ['src/{a']\n---\nUse UTC.", 2, "the scope"),
        (
            "Use UTC.\n<<<<<<< HEAD\n=======\n>>>>>>> b\n",
            2,
            "merge conflict",
        ),
        (
            "# UTC\n---\nseverity: must\n---\nUse it.",
            3,
            "between two `---`",
        ),
    ] {
        let error = parse(text).unwrap_err();
        assert_eq!(error.line, Some(line), "{error:?}");
        assert!(error.message.contains(cause), "{error:?}");
    }
}

#[test]
fn a_copy_that_kept_its_id_is_no_silent_loss() {
    let text = file::render(&rule(1, "Use UTC."));
    let files = ["a.md", "b.md"].map(|name| (name.to_owned(), Ok(text.clone().into_bytes())));
    let folder = Folder::parse(files);
    assert_eq!((folder.rules.len(), folder.problems.len()), (0, 2));
}

#[test]
fn a_file_is_named_after_its_sentence_and_never_after_another_file() {
    let sentences = [
        "Use `UTC`, always!",
        "use utc always",
        "日時は ＵＴＣ で。",
        "../..",
        "README",
        &"あ".repeat(99),
    ];
    let rules = active(
        (0..)
            .zip(sentences)
            .map(|(number, text)| rule(number, text)),
    );
    let plan = Folder::default().plan(&rules, |id| Ok(id.clone()), |_| Ok(Vec::new()));
    let long = format!("{}.md", "あ".repeat(20));
    let expected = [
        "readmerule.md",
        "rule.md",
        "use-utc-always-2.md",
        "use-utc-always.md",
        &long,
        "日時は-utc-で.md",
    ];
    assert_eq!(Vec::from_iter(plan.unwrap().files.keys()), expected);
}

proptest! {
    #![proptest_config(testing::seeded())]

    #[test]
    fn any_rule_is_recognised_in_its_export(
        sentence in "[a-zあ#*<>!`@:'\"-][a-zあ #*<>!`@:'\"-]{0,30}[a-z]",
        detail in "([a-z`<!@ \n]|\n---\n|\n```\n){0,30}",
        trigger in r#"[a-z'" #:\t]{1,9}"#,
    ) {
        let rule = SharedRule {
            sentence,
            detail: detail.trim().to_owned(),
            triggers: vec![trigger],
            ..rule(1, "Use UTC.")
        };
        let text = file::render(&rule);
        let read = parse(&text).unwrap();
        prop_assert!(file::is_exported(&text));
        prop_assert!(read.says_the_same_as(&rule), "{read:?}");

        let rules = active([rule.clone(), SharedRule { id: 2.into(), ..parse("Next.").unwrap() }]);
        for format in [Format::AgentsMd, Format::Cursor, Format::ReviewMd] {
            let documents = written(export(format, &Documents::new(), &rules, None));
            let again = export(format, &documents, &rules, None);
            prop_assert!(again.kept == 0 && again.files.values().all(Option::is_none), "{documents:?}");
        }
    }
}

#[test]
fn a_list_that_would_be_cut_loses_details_before_rules() {
    let own_text = format!("# Ours\n\n{}\n", "x".repeat(10_000));
    for (format, name, limit) in [
        (Format::AgentsMd, "AGENTS.md", 32 << 10),
        (Format::Bugbot, "BUGBOT.md", 30_000),
    ] {
        let documents = Documents::from([(name.to_owned(), own_text.clone())]);
        let some = export(format, &documents, &learned(120), None);
        assert!(
            some.left_out.is_empty() && (1..120).contains(&some.shortened),
            "{some:?}"
        );

        let rules = learned(400);
        let many = export(format, &documents, &rules, None);
        assert_eq!(many.rules + many.left_out.len(), 400);
        assert_eq!(many.left_out[0], rules[many.rules].sentence);
        let documents = written(many);
        assert!(
            (limit - 300..=limit).contains(&documents[name].len()),
            "{}",
            documents[name].len()
        );
        assert_eq!(export(format, &documents, &rules, None).files[name], None);
    }
}

#[test]
fn a_list_is_in_the_order_of_demand_and_has_little_bookkeeping() {
    let rules = learned(60);
    for format in [
        Format::AgentsMd,
        Format::Claude,
        Format::Cursor,
        Format::Copilot,
        Format::ReviewMd,
    ] {
        let text: String = written(export(format, &Documents::new(), &rules, None))
            .into_values()
            .collect();
        let comments = text.lines().filter(|line| line.starts_with("<!--"));
        assert!(
            10 * comments.map(str::len).sum::<usize>() < text.len(),
            "{text}"
        );
    }
    let top = written(export(Format::AgentsMd, &Documents::new(), &rules, Some(9)));
    let items = Item::all_in(&top["AGENTS.md"]);
    let sentences = items.iter().flat_map(|item| item.text.lines().next());
    assert!(sentences.eq(rules[..9].iter().map(|it| &it.sentence)));
}

#[test]
fn a_colleagues_rule_keeps_its_place_and_their_wording_of_ours_stands() {
    let theirs = active([
        rule(1, "One."),
        rule(2, "Two, reworded."),
        rule(3, "Three."),
    ]);
    let documents = written(export(Format::AgentsMd, &Documents::new(), &theirs, None));
    let ours = active([rule(1, "One."), rule(2, "Two."), rule(4, "Four.")]);
    let both = written(export(Format::AgentsMd, &documents, &ours, None));
    let texts = Item::all_in(&both["AGENTS.md"])
        .into_iter()
        .map(|item| item.text);
    assert_eq!(
        Vec::from_iter(texts),
        ["One.", "Two, reworded.", "Three.", "Four."]
    );
}

#[test]
fn what_a_reviewer_wrote_is_in_no_committed_rule() {
    let mut accepted = testing::numbered_rule(1, Status::Active);
    accepted.body = "As I told @bob.\n\nAsked for in review of #7, #9.\n".to_owned();
    assert_eq!(SharedRule::of(&accepted).detail, "");
    accepted.body += "\nMy own note.\n";
    assert_eq!(SharedRule::of(&accepted).detail, "My own note.");
}
