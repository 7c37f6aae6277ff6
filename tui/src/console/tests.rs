use proto::{
    Time,
    calls::{Inbox, Ruling},
    ids::{Hex, KnowledgeId},
};
use ratatui::{
    Terminal,
    backend::TestBackend,
    crossterm::event::{KeyCode, KeyEvent},
    style::Color,
};
use serde_json::{Value, json};

use super::{draw, input::Effect, state::State};

fn row(number: u128, kind: &str, title: &str) -> Value {
    json!({
        "key": {"rule": KnowledgeId::from(number)}, "stamp": Hex::of(title), "kind": kind, "title": title, "severity": "should",
        "counts": {"evidence_count": number % 3, "applied_count": 0, "violation_count": 0}, "repeats": u8::from(kind == "active"),
    })
}

fn inbox(changes: u64, first_title: &str, more: u128) -> Inbox {
    let mut waiting = vec![
        row(1, "revision", first_title),
        row(
            2,
            "suggestion",
            "日時は必ず UTC で保存してください 🙏 お願いします",
        ),
    ];
    waiting.extend(
        (0..more).map(|number| row(10 + number, "candidate", &format!("Rule number {number}"))),
    );
    let rules = [
        row(3, "active", "Log failures."),
        row(4, "retired", "Use tabs."),
    ];
    serde_json::from_value(
        json!({"repo": "acme/app", "version": {"daemon": 1, "changes": changes}, "waiting": waiting, "rules": rules}),
    )
    .unwrap()
}

fn state() -> State {
    let mut state = State::new(inbox(1, "Return errors.", 12));
    let comment = json!({"login": "reviewer", "source": "human", "trust": "trusted", "cited": true, "body": "No \u{1b}[2J\u{202e}unwrap. 例外は握りつぶさずに呼び出し元へ返してください 👍"});
    let item = json!({
        "row": state.selected(), "change": {"severity": "must"}, "warnings": [], "coverage": {"matching": 3, "files": 40},
        "current": {"rule": "Return errors.", "detail": "Panics lose work.", "category": "error-handling", "severity": "should", "scope": ["src/**"]},
        "threads": [{"thread_id": "T", "pr_number": 7, "path": "src/a.rs", "diff_hunk": "@@ -1 +1 @@\n-a()?;\n+a().unwrap();", "withdrawn": false, "comments": [comment]}],
        "relatives": [{"id": KnowledgeId::from(3), "rule": "Log failures.", "status": "active", "contradicts": true}],
        "outcomes": {"applied": 2}, "history": [{"at": Time::from_millis(0), "action": "edited_by_hand", "status": "active"}],
    });
    state.item = Some(serde_json::from_value(item).unwrap());
    state
}

fn press(state: &mut State, keys: &str) -> Option<Effect> {
    keys.chars()
        .map(|key| {
            state.press(KeyEvent::from(if key == '\x1b' {
                KeyCode::Esc
            } else {
                KeyCode::Char(key)
            }))
        })
        .last()?
}

fn screen(state: &mut State, (width, height): (u16, u16), is_colourless: bool) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal
        .draw(|frame| draw::draw(frame, state, &Time::from_millis(7_200_000), is_colourless))
        .unwrap();
    terminal.backend().clone()
}

#[test]
fn screens_at_80_by_24() {
    for (name, keys) in [
        ("inbox", ""),
        ("help", "?"),
        ("editor", "e"),
        ("merge", "m"),
        ("rules", "2"),
        ("search", "/number 1"),
    ] {
        let mut state = state();
        press(&mut state, keys);
        insta::assert_snapshot!(name, screen(&mut state, (80, 24), false));
        for tiny in [(1, 1), (12, 5)] {
            assert_eq!(screen(&mut state, tiny, false).buffer().area.width, tiny.0);
        }
    }
}

#[test]
fn no_color_leaves_no_colour() {
    let has_colour = |is_colourless| {
        screen(&mut state(), (80, 24), is_colourless)
            .buffer()
            .content
            .iter()
            .any(|cell| (cell.fg, cell.bg) != (Color::Reset, Color::Reset))
    };
    assert!(has_colour(false) && !has_colour(true));
}

#[test]
fn a_key_that_was_meant_for_the_old_text_decides_nothing() {
    let mut state = state();
    state.follow(inbox(2, "Something else.", 12));
    assert!(press(&mut state, "a").is_none());
    assert!(
        matches!(press(&mut state, "a"), Some(Effect::Judge(rows, Ruling::Approve)) if rows[0].title == "Something else.")
    );
}

#[test]
fn skipping_marking_and_searching_work_on_five_thousand_items() {
    let mut state = State::new(inbox(1, "First.", 5000));
    press(&mut state, "sG");
    assert_eq!(state.selected().unwrap().title, "First.");
    press(&mut state, "ff");
    assert_eq!(state.rows().len(), 1);
    assert!(
        matches!(press(&mut state, "\x1bg  r"), Some(Effect::Judge(rows, Ruling::Reject)) if rows.len() == 2)
    );
    press(&mut state, "/NUMBER 4999");
    assert_eq!(state.rows().len(), 1);
}

#[test]
fn an_unsaved_edit_takes_two_escapes_and_a_paste_is_never_a_command() {
    let mut state = state();
    state.paste("aaaa");
    press(&mut state, "e!\x1b");
    assert!(state.overlay.is_some());
    press(&mut state, "\x1b");
    assert!(state.overlay.is_none());
}
