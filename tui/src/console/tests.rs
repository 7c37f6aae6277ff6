//! The console's keys and screens, without a terminal or a daemon.

use proto::{
    Code, Time,
    calls::{Inbox, ItemKey, Judgement},
    ids::{Hex, KnowledgeId},
    vocabulary::{Category, Severity},
};
use ratatui::{
    Terminal,
    backend::TestBackend,
    crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind},
    style::Color,
};
use serde_json::{Value, json};

use super::{
    batch::{Batch, Choice},
    draft::Draft,
    draw::{self, Colours},
    input::Effect,
    state::{Overlay, State},
};

/// Each screen's name, and the keys that lead to it.
const SCREENS: [(&str, &str); 12] = [
    ("inbox", ""),
    ("help", "?"),
    ("page", "p "),
    ("form", "e\t\t"),
    ("new_rule", "n"),
    ("replace", "A"),
    ("threads", "zt"),
    ("whole_list", "zzS"),
    ("merge", "m"),
    ("rules", "2g"),
    ("status", "3"),
    ("search", "/number 1"),
];

const MARKDOWN: &str = "\
> Is *this* fine?

**No**, return a `Result<T>` as [the guide](https://example.com/guide) says.&#27;[2J

1. Not ~~here~~ there
   - [x] nested

```suggestion
a()?;
```

| Old | New |
| --- | --- |
| a | b |";

fn row(number: u128, kind: &str, title: &str) -> Value {
    json!({
        "key": {"rule": KnowledgeId::from(number)},
        "stamp": Hex::of(title),
        "kind": kind,
        "current": {
            "rule": title,
            "detail": "Panics lose work.",
            "category": "error-handling",
            "severity": "should",
            "scope": ["src/**"],
            "triggers": ["unwrap"],
            "related_ids": [],
        },
        "change": (number == 1).then(|| json!({"severity": "must"})),
        "score": 0,
        "evidence": [],
        "pull_requests": number % 5,
        "asked": Time::from_millis(0)..=Time::from_millis(number as i64),
        "asked_in": match number % 5 {
            0 => json!([]),
            1 => json!(["src/a.rs"]),
            _ => json!(["services/billing/invoices/", "web/"]),
        },
        "repeats": u8::from(kind == "active"),
        "doubts": if number == 1 { json!(["contradiction"]) } else { json!([]) },
    })
}

fn inbox(changes: u64, first_title: &str, candidates: u128) -> Inbox {
    let japanese = "日時は必ず UTC で保存してください 🙏 お願いします";
    let mut waiting = vec![
        row(1, "candidate", first_title),
        row(2, "suggestion", japanese),
    ];
    for number in 0..candidates {
        waiting.push(row(
            10 + number,
            "candidate",
            &format!("Rule number {number}"),
        ));
    }
    let inbox = json!({
        "repo": "acme/app",
        "version": {"daemon": 1, "changes": changes},
        "waiting": waiting,
        "settled": [row(3, "active", "Log failures."), row(4, "retired", "Use tabs.")],
    });
    serde_json::from_value(inbox).unwrap()
}

fn state() -> State {
    let mut state = State::new(inbox(1, "Return errors.", 12));
    let item = json!({
        "repo": "acme/app",
        "row": state.selected(),
        "warnings": [],
        "coverage": {"matching": 3, "files": 40},
        "code": [{"code": "Result", "then": 12, "now": 40, "was_reviewed": false}],
        "reach": {
            "repeats": {"first_pull_request": 3, "count": 2, "in_scope": 1},
            "own_hunks": 2,
            "other_hunks": 90,
            "triggers": [{
                "trigger": "unwrap",
                "own": [{"thread_id": "T", "pr_number": 7, "text": "a().unwrap();"}],
                "other_count": 1,
                "other_examples": [{"thread_id": "X", "pr_number": 9, "text": "unwrap_or(0)"}],
            }],
        },
        "threads": [{
            "thread_id": "T",
            "pr_number": 7,
            "path": "src/a.rs",
            "diff_hunk": "@@ -1 +1 @@\n-a()?;\n+a().unwrap();",
            "withdrawn": false,
            "comments": [{
                "login": "reviewer",
                "source": "human",
                "trust": "trusted",
                "cited": true,
                "body": "No \u{1b}[2J\u{202e}unwrap. 例外は握りつぶさずに呼び出し元へ返してください 👍",
            }],
        }, {
            "thread_id": "U",
            "pr_number": 3,
            "url": "https://example.com/3",
            "withdrawn": false,
            "comments": [{"source": "human", "trust": "unknown", "cited": true, "body": MARKDOWN}],
        }],
        "relatives": [{
            "id": KnowledgeId::from(3),
            "rule": "Log failures.",
            "status": "active",
            "contradicts": true,
        }],
        "outcomes": {"applied": 2},
        "history": [{"at": Time::from_millis(0), "action": "edited_by_hand", "status": "active"}],
    });
    state.item = Some(serde_json::from_value(item).unwrap());
    state
}

/// Presses each key, and returns the effect of the last.
fn press(state: &mut State, keys: &str) -> Option<Effect> {
    let mut effect = None;
    for key in keys.chars() {
        let code = match key {
            '\x1b' => KeyCode::Esc,
            '\t' => KeyCode::Tab,
            '\r' => KeyCode::Enter,
            _ => KeyCode::Char(key),
        };
        effect = state.press(KeyEvent::from(code));
    }
    effect
}

fn screen(state: &mut State, width: u16, height: u16, colours: Colours) -> TestBackend {
    let now = Time::from_millis(7_200_000);
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal
        .draw(|frame| draw::draw(frame, state, &now, colours))
        .unwrap();
    terminal.backend().clone()
}

fn lines(state: &mut State, width: u16, height: u16) -> Vec<String> {
    let screen = screen(state, width, height, Colours::On);
    let line = |y| {
        (0..width)
            .map(|x| screen.buffer()[(x, y)].symbol())
            .collect()
    };
    (0..height).map(line).collect()
}

/// Presses each key on a screen that is drawn in between, as it is for a person.
fn look_and_press(state: &mut State, keys: &str) -> Option<Effect> {
    let mut effect = None;
    for key in keys.chars() {
        lines(state, 80, 24);
        effect = press(state, &key.to_string());
    }
    effect
}

/// Uses the mouse on the first place of the screen that shows `text`.
fn point(state: &mut State, kind: MouseEventKind, text: &str) -> Option<Effect> {
    let lines = lines(state, 80, 24);
    let (row, column) = (0..)
        .zip(&lines)
        .find_map(|(row, line)| Some((row, line[..line.find(text)?].chars().count())))
        .unwrap_or_else(|| panic!("{text} is not in {lines:#?}"));
    state.use_mouse(MouseEvent {
        kind,
        row,
        column: column as u16,
        modifiers: KeyModifiers::NONE,
    })
}

fn click(state: &mut State, text: &str) -> Option<Effect> {
    point(state, MouseEventKind::Down(MouseButton::Left), text)
}

fn draft(state: &State) -> Draft {
    let Some(Overlay::Form(form)) = &state.overlay else {
        panic!("the form is not open");
    };
    form.draft()
}

#[test]
fn screens_at_80_by_24() {
    for (name, keys) in SCREENS {
        let mut state = state();
        press(&mut state, keys);
        insta::assert_snapshot!(name, screen(&mut state, 80, 24, Colours::On));
    }
}

#[test]
fn a_window_that_shrinks_and_grows_again_shows_what_it_did() {
    for (name, keys) in SCREENS {
        let mut state = state();
        press(&mut state, keys);
        let before = screen(&mut state, 80, 24, Colours::On);
        for (width, height) in [(0, 0), (1, 1), (3, 30), (200, 2)] {
            screen(&mut state, width, height, Colours::On);
        }
        assert_eq!(lines(&mut state, 12, 5)[0], " 1 Inbox 14 ", "{name}");
        let after = screen(&mut state, 80, 24, Colours::On);
        assert_eq!(after.to_string(), before.to_string(), "{name}");
    }
}

#[test]
fn no_color_leaves_no_colour() {
    let has_colour = |colours| {
        let screen = screen(&mut state(), 80, 24, colours);
        let mut cells = screen.buffer().content.iter();
        cells.any(|cell| cell.fg != Color::Reset || cell.bg != Color::Reset)
    };
    assert!(has_colour(Colours::On));
    assert!(!has_colour(Colours::Off));
}

#[test]
fn a_key_that_was_meant_for_the_old_text_decides_nothing() {
    let mut state = state();
    state.receive_update(inbox(2, "Something else.", 12));
    assert!(press(&mut state, "a").is_none());
    let Some(Effect::Decide(rows, Judgement::Approve)) = press(&mut state, "a") else {
        panic!("the second key did not approve");
    };
    assert_eq!(rows[0].current.rule.to_string(), "Something else.");
}

#[test]
fn a_plain_approval_shows_at_once_and_no_older_inbox_takes_it_back() {
    let mut state = State::new(inbox(1, "First.", 2));
    let at = Time::from_millis(0);
    let front = json!({
        "schema_version": 1, "id": KnowledgeId::from(10), "repo_id": "R", "revision": 2,
        "rule": "Rule number 0", "category": "other", "severity": "should", "scope": [],
        "status": "active", "created_at": at, "updated_at": at,
    });
    let judged = serde_json::from_value(json!({
        "document": {"path": "", "revision": 2, "etag": Hex::of(""), "frontmatter": front, "body": ""},
        "undo": [],
        "version": {"daemon": 1, "changes": 3},
    }));
    let judged = judged.unwrap();
    let [contradicting, suggestion, plain] = [0, 1, 2].map(|at| state.rows[at].clone());
    assert!(!state.settle(&contradicting, &judged) && !state.settle(&suggestion, &judged));

    state.select(&plain.key);
    assert!(state.settle(&plain, &judged));
    assert_eq!(&*state.selected().unwrap().current.rule, "Rule number 1");
    state.receive_update(inbox(2, "First.", 2));
    assert_eq!(state.visible_rows().len(), 3);
    state.receive_update(inbox(3, "First.", 5));
    assert_eq!(state.visible_rows().len(), 7);
}

#[test]
fn skipping_marking_and_searching_work_on_five_thousand_items() {
    let mut state = State::new(inbox(1, "First.", 5000));
    press(&mut state, "sG");
    assert_eq!(state.selected().unwrap().current.rule.to_string(), "First.");
    press(&mut state, "ff");
    assert_eq!(state.visible_rows().len(), 1);
    let Some(Effect::Decide(rows, Judgement::Reject)) = press(&mut state, "\x1bg  r") else {
        panic!("the marked rows were not rejected");
    };
    assert_eq!(rows.len(), 2);
    press(&mut state, "/NUMBER 4999");
    assert_eq!(state.visible_rows().len(), 1);
}

#[test]
fn an_unsaved_edit_takes_two_escapes() {
    let mut state = state();
    press(&mut state, "e!\x1b");
    assert!(state.overlay.is_some());
    press(&mut state, "\x1b");
    assert!(state.overlay.is_none());
}

#[test]
fn a_paste_is_text_with_its_tabs_and_never_a_command() {
    let mut state = state();
    state.paste("e");
    assert!(state.overlay.is_none());
    press(&mut state, "e");
    state.paste("\u{202e}\r\tgo");
    assert_eq!(draft(&state).rule, "Return errors.[invisible] \tgo");
}

#[test]
fn a_wide_window_has_the_list_beside_the_details() {
    insta::assert_snapshot!("wide", screen(&mut state(), 120, 40, Colours::On));
}

#[test]
fn the_list_fills_its_pane_down_to_the_last_item() {
    let mut state = State::new(inbox(1, "First.", 100));
    for keys in ["", "G", "zz"] {
        press(&mut state, keys);
        let lines = lines(&mut state, 120, 62);
        assert!(lines[58].contains("Rule number"), "{lines:#?}");
    }
}

#[test]
fn a_long_message_is_wrapped_with_its_hint() {
    let mut state = state();
    let message = "this word ".repeat(25);
    state.report(&Code::RequestInvalid.because(&message).hint("Try again."));
    let screen = lines(&mut state, 80, 24).join("\n");
    assert_eq!(screen.matches("word").count(), 25);
    assert!(screen.contains("Try again."));
}

#[test]
fn sorting_goes_through_the_orders_and_back() {
    let mut state = state();
    let mut first_titles = Vec::new();
    for _ in 0..5 {
        press(&mut state, "S");
        first_titles.push(state.selected().unwrap().current.rule.to_string());
    }
    assert_eq!(
        first_titles[..3],
        ["Rule number 4", "Rule number 11", "Return errors."]
    );
    assert!(first_titles[3].starts_with("日時"));
    assert_eq!(first_titles[4], "Return errors.");
}

#[test]
fn only_a_thread_in_view_is_removed() {
    for (keys, expected) in [
        ("zzx", None),
        ("zzxx", Some("T")),
        ("tx", Some("T")),
        ("ttx", Some("U")),
        ("ttttTx", Some("T")),
        ("JJJJJJJJJJJJx", Some("U")),
    ] {
        let removed = match look_and_press(&mut state(), keys) {
            Some(Effect::Decide(_, Judgement::RemoveThread(id))) => Some(id.to_string()),
            _ => None,
        };
        assert_eq!(removed.as_deref(), expected, "{keys}");
    }
}

#[test]
fn replacing_offers_only_active_rules() {
    let Some(Effect::Decide(_, Judgement::Replace(old))) = press(&mut state(), "A\r") else {
        panic!("nothing was replaced");
    };
    assert_eq!(old.key, ItemKey::Rule(KnowledgeId::from(3)));
    assert!(press(&mut state(), "Atabs\r").is_none());
}

#[test]
fn the_form_takes_choices_and_lines() {
    let mut state = state();
    press(&mut state, "e\rc\tss\t\r web \r\t\r== ");
    let draft = draft(&state);
    assert_eq!(draft.severity, Severity::Consider);
    assert_eq!(draft.category, Category::Style);
    assert_eq!(draft.scope, ["src/**", "web"]);
    assert_eq!(draft.triggers, ["unwrap", "== "]);
}

#[test]
fn the_mouse_selects_scrolls_and_presses_keys() {
    let mut state = state();
    point(&mut state, MouseEventKind::ScrollDown, "Approved after");
    assert_eq!((state.cursor, state.scroll), (0, 3));
    point(&mut state, MouseEventKind::ScrollDown, "Rule number 0");
    assert_eq!((state.cursor, state.scroll), (1, 0));
    click(&mut state, "Rule number 2");
    let Some(Effect::Decide(rows, Judgement::Reject)) = click(&mut state, "r reject") else {
        panic!("the click did not reject");
    };
    assert_eq!(rows[0].current.rule.to_string(), "Rule number 2");
    click(&mut state, "2 Rules");
    press(&mut state, "g");
    assert_eq!(
        state.selected().unwrap().current.rule.to_string(),
        "Log failures."
    );
}

#[test]
fn the_mouse_works_the_form_and_nothing_behind_it() {
    let mut state = state();
    press(&mut state, "e");
    for text in ["2 Rules", "consider", "perf", "errors."] {
        click(&mut state, text);
    }
    press(&mut state, "all ");
    let draft = draft(&state);
    assert_eq!(draft.rule, "Return all errors.");
    assert_eq!(
        (draft.severity, draft.category),
        (Severity::Consider, Category::Perf)
    );
    assert_eq!(
        state.selected().unwrap().current.rule.to_string(),
        "Return errors."
    );
}

#[test]
fn the_report_is_counted_anew_each_time_and_scrolls() {
    let mut state = state();
    press(&mut state, "4");
    state.impact = Some(Ok(crate::present::report::tests::sample()));
    insta::assert_snapshot!("report", screen(&mut state, 80, 24, Colours::On));
    press(&mut state, "G");
    let shows = |state: &mut State, text: &str| lines(state, 80, 24).concat().contains(text);
    assert!(shows(&mut state, "Unless they are new"));
    press(&mut state, "14");
    assert!(shows(&mut state, "Counting…"));
    state.impact = Some(Err(proto::Error::internal("it broke")));
    assert!(shows(&mut state, "it broke"));
}

fn batch(state: &State) -> &Batch {
    let Some(Overlay::Batch(batch)) = &state.overlay else {
        panic!("no page is open");
    };
    batch
}

fn approves(state: &mut State) -> bool {
    matches!(press(state, "a"), Some(Effect::ApproveBatch))
}

#[test]
fn what_is_doubtful_comes_first_and_is_on_no_page() {
    let mut inbox = inbox(1, "First.", 3);
    inbox.waiting.reverse();
    let mut state = State::new(inbox);
    assert_eq!(state.selected().unwrap().current.rule.to_string(), "First.");
    press(&mut state, "p");
    let entries = batch(&state).entries.iter();
    let titles: Vec<_> = entries.map(|it| it.row.current.rule.to_string()).collect();
    assert_eq!(titles, ["Rule number 2", "Rule number 1", "Rule number 0"]);
}

#[test]
fn small_areas_join_the_folder_around_them_and_large_ones_take_several_pages() {
    let mut state = State::new(inbox(1, "First.", 12));
    press(&mut state, "p");
    assert_eq!(
        (
            batch(&state).area.as_deref().unwrap(),
            batch(&state).entries.len()
        ),
        ("src/", 6)
    );
    let mut state = State::new(inbox(1, "First.", 5));
    press(&mut state, "p");
    assert_eq!(
        (
            batch(&state).area.as_deref().unwrap(),
            batch(&state).entries.len()
        ),
        ("", 5)
    );
    let mut state = State::new(inbox(1, "First.", 5000));
    press(&mut state, "ljjjjp");
    assert_eq!(
        batch(&state).area.as_deref().unwrap(),
        "services/billing/invoices/"
    );
    assert_eq!(batch(&state).entries.len(), 40);
}

#[test]
fn a_page_is_approved_only_after_each_line_was_shown() {
    for (width, height) in [(80, 24), (40, 8), (24, 5)] {
        let mut inbox = inbox(1, "First.", 5);
        let words: Vec<_> = (0..200).map(|number| format!("w{number}.")).collect();
        inbox.waiting[4].current.detail = words.join(" ");
        let mut state = State::new(inbox);
        // Neither keys on a screen that is too small nor a jump to the end count as reading.
        for key in "p\r\r\r\r\r\r\r\r\r".chars() {
            press(&mut state, &key.to_string());
            lines(&mut state, 10, 30);
        }
        press(&mut state, "G");
        let mut shown = lines(&mut state, width, height).concat();
        for _ in 0..100 {
            if approves(&mut state) {
                break;
            }
            press(&mut state, "\r");
            shown += &lines(&mut state, width, height).concat();
        }
        assert!(approves(&mut state), "{width}x{height}");
        assert!(words.iter().all(|word| shown.contains(word)), "{shown}");
        assert!((0..5).all(|number| shown.contains(&format!("number {number}"))));
    }
}

#[test]
fn a_rule_that_changes_or_becomes_doubtful_leaves_the_open_page_for_good() {
    let mut state = State::new(inbox(1, "First.", 3));
    look_and_press(&mut state, "pg");
    let mut newer = inbox(2, "First.", 4);
    newer.waiting[2].stamp = Hex::of("edited");
    newer.waiting[3]
        .doubts
        .push(proto::calls::Doubt::DroppedCode);
    state.receive_update(newer);
    assert!(
        lines(&mut state, 80, 24)
            .concat()
            .contains("has just changed")
    );
    look_and_press(&mut state, " j ");
    assert!(approves(&mut state));
    let chosen = batch(&state).with(Choice::Approve);
    let titles: Vec<_> = chosen.map(|it| it.row.current.rule.to_string()).collect();
    assert_eq!(titles, ["Rule number 2"]);
}

#[test]
fn marked_items_are_approved_only_after_each_was_shown_on_a_page() {
    let mut state = State::new(inbox(1, "First.", 40));
    assert!(look_and_press(&mut state, &format!("{}aaa", " ".repeat(30))).is_none());
    let mut shown = String::new();
    while batch(&state).first_unseen().is_some() {
        shown += &lines(&mut state, 80, 24).concat();
        press(&mut state, "\r");
    }
    let Some(Effect::Decide(rows, Judgement::Approve)) = press(&mut state, "a") else {
        panic!("the page was not approved");
    };
    assert_eq!((rows.len(), state.marked.len()), (30, 0));
    assert!(shown.contains("contradiction") && shown.contains("must · src/**"));
    assert!((0..28).all(|number| shown.contains(&format!("number {number} "))));
}
