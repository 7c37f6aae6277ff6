//! The console's keys and screens, without a terminal or a daemon.

use proto::{
    Time,
    calls::{Inbox, Judgement},
    ids::{Hex, KnowledgeId},
};
use ratatui::{
    Terminal,
    backend::TestBackend,
    crossterm::event::{KeyCode, KeyEvent},
    style::Color,
};
use serde_json::{Value, json};

use super::{
    draw::{self, Colours},
    input::Effect,
    state::{Overlay, State},
};

/// Each screen's name, and the keys that lead to it.
const SCREENS: [(&str, &str); 7] = [
    ("inbox", ""),
    ("help", "?"),
    ("editor", "e"),
    ("merge", "m"),
    ("rules", "2"),
    ("status", "3"),
    ("search", "/number 1"),
];

fn row(number: u128, kind: &str, title: &str) -> Value {
    json!({
        "key": {"rule": KnowledgeId::from(number)},
        "stamp": Hex::of(title),
        "kind": kind,
        "title": title,
        "severity": "should",
        "counts": {"evidence_count": number % 3, "applied_count": 0, "violation_count": 0},
        "repeats": u8::from(kind == "active"),
    })
}

fn inbox(changes: u64, first_title: &str, candidates: u128) -> Inbox {
    let japanese = "日時は必ず UTC で保存してください 🙏 お願いします";
    let mut waiting = vec![
        row(1, "revision", first_title),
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
        "rules": [row(3, "active", "Log failures."), row(4, "retired", "Use tabs.")],
    });
    serde_json::from_value(inbox).unwrap()
}

fn state() -> State {
    let mut state = State::new(inbox(1, "Return errors.", 12));
    let item = json!({
        "row": state.selected(),
        "change": {"severity": "must"},
        "warnings": [],
        "coverage": {"matching": 3, "files": 40},
        "current": {
            "rule": "Return errors.",
            "detail": "Panics lose work.",
            "category": "error-handling",
            "severity": "should",
            "scope": ["src/**"],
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

fn first_line(screen: &TestBackend) -> String {
    let buffer = screen.buffer();
    (0..buffer.area.width)
        .map(|x| buffer[(x, 0)].symbol())
        .collect()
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
        let small = screen(&mut state, 12, 5, Colours::On);
        assert_eq!(first_line(&small), " 1 Inbox 14 ", "{name}");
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
    assert_eq!(rows[0].title, "Something else.");
}

#[test]
fn skipping_marking_and_searching_work_on_five_thousand_items() {
    let mut state = State::new(inbox(1, "First.", 5000));
    press(&mut state, "sG");
    assert_eq!(state.selected().unwrap().title, "First.");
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
    let Some(Overlay::Editor(editor)) = &state.overlay else {
        panic!("the editor is not open");
    };
    assert_eq!(
        editor.area.lines()[..2],
        ["rule: Return errors.[invisible]", "\tgo"]
    );
}
