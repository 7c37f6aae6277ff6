//! What a key does to the state, and what it asks of the world outside.

use proto::{
    RepoName,
    calls::{ItemKey, Kind, Row, Ruling},
};
use ratatui::{
    crossterm::event::{KeyCode, KeyEvent, KeyModifiers},
    style::Style,
};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::{
    draft,
    keys::{self, Action},
    state::{Choice, Editor, Overlay, Picker, State, Tab},
};
use crate::terminal::one_line;

pub enum Effect {
    Judge(Vec<Row>, Ruling),
    /// Saves the open editor's text.
    Save,
    /// Hands the open editor's text to `$EDITOR`.
    EditOutside,
    Undo,
    Open(String),
    ListRepositories,
    Switch(RepoName),
    Quit,
    Interrupt,
}

impl Editor {
    pub fn set_text(&mut self, text: &str) {
        self.area = TextArea::from(text.lines());
        self.area.set_wrap_mode(WrapMode::WordOrGlyph);
        self.area.set_cursor_line_style(Style::new());
        self.area.move_cursor(CursorMove::End);
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }
}

impl State {
    pub fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        self.notice = None;
        let control = |letter| {
            key.modifiers.contains(KeyModifiers::CONTROL) && key.code == KeyCode::Char(letter)
        };
        match self.overlay.take() {
            Some(Overlay::Editor(mut editor)) => {
                let wants_out = key.code == KeyCode::Esc || control('c');
                if wants_out
                    && (editor.is_leaving || editor.text().trim_end() == editor.original.trim_end())
                {
                    return None;
                }
                editor.is_leaving = wants_out;
                if wants_out {
                    self.notice = Some(
                        "Your edit is not saved. ctrl-s saves it; esc again drops it.".to_owned(),
                    );
                } else if !control('s') {
                    editor.area.input(key);
                }
                self.overlay = Some(Overlay::Editor(editor));
                control('s').then_some(Effect::Save)
            }
            _ if control('c') => Some(Effect::Interrupt),
            Some(Overlay::Help) => None,
            Some(Overlay::Search) => self.search(key.code),
            Some(Overlay::Picker(picker)) => self.pick(picker, key.code),
            None => self.act(keys::action(key)?),
        }
    }

    /// Pasted text is only ever text: as keys, it would approve and reject at random.
    pub fn paste(&mut self, text: &str) {
        match &mut self.overlay {
            Some(Overlay::Editor(editor)) => {
                editor.area.insert_str(crate::terminal::harmless(
                    &text.replace("\r\n", "\n").replace('\r', "\n"),
                ));
            }
            Some(Overlay::Picker(picker)) => picker.query.push_str(&one_line(text)),
            Some(Overlay::Search) => {
                self.query.push_str(&one_line(text));
                self.arrange();
            }
            Some(Overlay::Help) | None => {}
        }
    }

    fn search(&mut self, key: KeyCode) -> Option<Effect> {
        type_into(&mut self.query, key);
        self.overlay = (!matches!(key, KeyCode::Enter | KeyCode::Esc)).then_some(Overlay::Search);
        self.cursor = 0;
        self.arrange();
        None
    }

    fn pick(&mut self, mut picker: Picker, key: KeyCode) -> Option<Effect> {
        match key {
            KeyCode::Esc => return None,
            KeyCode::Enter => {
                return picker.matching().nth(picker.cursor).map(|(_, choice)| {
                    match choice.clone() {
                        Choice::MergeTarget(row, target) => {
                            Effect::Judge(vec![*row], Ruling::MergeInto(target))
                        }
                        Choice::Repository(name) => Effect::Switch(name),
                    }
                });
            }
            KeyCode::Down => picker.cursor += 1,
            KeyCode::Up => picker.cursor = picker.cursor.saturating_sub(1),
            _ => type_into(&mut picker.query, key),
        }
        picker.cursor = picker
            .cursor
            .min(picker.matching().count().saturating_sub(1));
        self.overlay = Some(Overlay::Picker(picker));
        None
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Move(steps) => self.move_by(steps),
            Action::Scroll(lines) => self.scroll = self.scroll.saturating_add_signed(lines),
            Action::Show(tab) => self.show(tab),
            Action::NextTab => self.show([Tab::Rules, Tab::Status, Tab::Inbox][self.tab as usize]),
            Action::Approve => return self.judge(Ruling::Approve),
            Action::Reject => return self.judge(Ruling::Reject),
            Action::Skip => self.skip(),
            Action::Edit | Action::EditOutside => {
                let item = self.shown()?;
                let original = draft::text_of(item);
                let mut editor = Editor {
                    row: item.row.clone(),
                    original: original.clone(),
                    area: TextArea::default(),
                    is_leaving: false,
                };
                editor.set_text(&original);
                self.overlay = Some(Overlay::Editor(Box::new(editor)));
                return (action == Action::EditOutside).then_some(Effect::EditOutside);
            }
            Action::Merge => self.overlay = Some(Overlay::Picker(self.merge_targets()?)),
            Action::Open => match self
                .shown()?
                .threads
                .iter()
                .find_map(|thread| thread.url.clone())
            {
                Some(url) => return Some(Effect::Open(url)),
                None => self.notice = Some("No review comment stands behind this one.".to_owned()),
            },
            Action::Undo => return Some(Effect::Undo),
            Action::Mark => {
                let row = self.selected()?.clone();
                if self.marked.remove(&row.key).is_none() {
                    self.marked.insert(row.key.clone(), row);
                }
                self.move_by(1);
            }
            Action::Search => self.overlay = Some(Overlay::Search),
            Action::Filter => {
                self.filter = self
                    .all_rows()
                    .iter()
                    .map(|row| row.kind)
                    .filter(|kind| Some(*kind) > self.filter)
                    .min();
                self.cursor = 0;
                self.arrange();
            }
            Action::Repositories => return Some(Effect::ListRepositories),
            Action::Help => self.overlay = Some(Overlay::Help),
            Action::Back => self.show(self.tab),
            Action::Quit => return Some(Effect::Quit),
        }
        None
    }

    fn show(&mut self, tab: Tab) {
        let selected = self.selected().map(|row| row.key.clone());
        (
            self.tab,
            self.filter,
            self.cursor,
            self.scroll,
            self.is_unseen,
        ) = (tab, None, 0, 0, false);
        self.query.clear();
        self.marked.clear();
        self.arrange();
        selected.inspect(|key| self.select(key));
    }

    fn judge(&mut self, ruling: Ruling) -> Option<Effect> {
        if self.marked.is_empty() && std::mem::take(&mut self.is_unseen) {
            self.notice =
                Some("This item changed just now. Read it, then press the key again.".to_owned());
            return None;
        }
        Some(Effect::Judge(self.take_targets(), ruling))
    }

    /// The marked rows, or else the selected one.
    fn take_targets(&mut self) -> Vec<Row> {
        match self.marked.is_empty() {
            true => self.selected().cloned().into_iter().collect(),
            false => std::mem::take(&mut self.marked).into_values().collect(),
        }
    }

    fn skip(&mut self) {
        for row in self.take_targets() {
            self.skipped.retain(|key| *key != row.key);
            self.skipped.push(row.key);
        }
        (self.scroll, self.is_unseen) = (0, false);
        self.arrange();
    }

    /// Similar rules first, then all that are active or proposed.
    fn merge_targets(&self) -> Option<Picker> {
        let item = self.shown()?;
        let likeness = |id: &proto::ids::KnowledgeId| {
            item.relatives
                .iter()
                .position(|relative| relative.id == *id)
                .unwrap_or(usize::MAX)
        };
        let open = self.inbox.rules.iter().filter(|row| {
            matches!(row.kind, Kind::Active | Kind::Candidate) && row.key != item.row.key
        });
        let mut targets: Vec<_> = open
            .filter_map(|row| {
                if let ItemKey::Rule(id) = &row.key {
                    Some((id, row))
                } else {
                    None
                }
            })
            .collect();
        targets.sort_by_key(|(id, _)| likeness(id));
        let choice = |(id, row): (&proto::ids::KnowledgeId, &Row)| {
            (
                format!("{:10}{}", row.kind, one_line(&row.title)),
                Choice::MergeTarget(Box::new(item.row.clone()), id.clone()),
            )
        };
        Some(Picker {
            title: "Merge into",
            choices: targets.into_iter().map(choice).collect(),
            query: String::new(),
            cursor: 0,
        })
    }
}

fn type_into(text: &mut String, key: KeyCode) {
    match key {
        KeyCode::Char(typed) => text.push(typed),
        KeyCode::Backspace => drop(text.pop()),
        KeyCode::Esc => text.clear(),
        _ => {}
    }
}
