//! What a key does to the state, and which effect it asks the runtime for.

use std::mem;

use proto::{
    RepoName,
    calls::{Judgement, Row},
};
use ratatui::crossterm::event::{KeyCode, KeyEvent};

use super::{
    editor::Editor,
    keys::{self, Action, is_control},
    picker::{Choice, Picker},
    state::{Overlay, State, Tab},
};
use crate::sanitize::{self, one_line};

/// Something that the state cannot do by itself.
pub enum Effect {
    Decide(Vec<Row>, Judgement),
    /// Saves the open editor's text.
    SaveEdit,
    /// Hands the open editor's text to `$EDITOR`.
    EditExternally,
    Undo,
    OpenUrl(String),
    ListRepositories,
    SwitchRepository(RepoName),
    Quit,
    Interrupt,
}

impl State {
    /// The overlay is taken out here, so it closes unless its handler puts it back.
    pub fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        self.notice = None;
        match self.overlay.take() {
            Some(Overlay::Editor(editor)) => self.press_in_editor(editor, key),
            _ if is_control(key, 'c') => Some(Effect::Interrupt),
            Some(Overlay::Help) => None,
            Some(Overlay::Search) => {
                self.press_in_search(key.code);
                None
            }
            Some(Overlay::Picker(picker)) => self.press_in_picker(picker, key.code),
            None => self.act(keys::action(key)?),
        }
    }

    /// Pasted text is only ever text. Taken as keys, it would approve and reject at random.
    pub fn paste(&mut self, text: &str) {
        match &mut self.overlay {
            Some(Overlay::Editor(editor)) => {
                // Terminals send a pasted line end as a carriage return.
                let text = text.replace("\r\n", "\n").replace('\r', "\n");
                editor.area.insert_str(sanitize::editable(&text));
            }
            Some(Overlay::Picker(picker)) => picker.query += &one_line(text),
            Some(Overlay::Search) => {
                self.query += &one_line(text);
                self.update_visible_rows();
            }
            Some(Overlay::Help) | None => {}
        }
    }

    fn press_in_editor(&mut self, mut editor: Box<Editor>, key: KeyEvent) -> Option<Effect> {
        let asks_to_leave = key.code == KeyCode::Esc || is_control(key, 'c');
        if asks_to_leave && (editor.is_leaving || !editor.is_changed()) {
            return None;
        }
        editor.is_leaving = asks_to_leave;
        let mut effect = None;
        if asks_to_leave {
            self.notify("Your edit is not saved. ctrl-s saves it; esc again drops it.");
        } else if is_control(key, 's') {
            effect = Some(Effect::SaveEdit);
        } else {
            editor.area.input(key);
        }
        self.overlay = Some(Overlay::Editor(editor));
        effect
    }

    fn press_in_search(&mut self, key: KeyCode) {
        match key {
            KeyCode::Enter => {}
            KeyCode::Esc => self.query.clear(),
            _ => {
                type_into(&mut self.query, key);
                self.overlay = Some(Overlay::Search);
            }
        }
        self.cursor = 0;
        self.update_visible_rows();
    }

    fn press_in_picker(&mut self, mut picker: Picker, key: KeyCode) -> Option<Effect> {
        match key {
            KeyCode::Esc => return None,
            KeyCode::Enter => return picker.chosen().map(effect_of_choice),
            KeyCode::Down => picker.cursor += 1,
            KeyCode::Up => picker.cursor = picker.cursor.saturating_sub(1),
            _ => type_into(&mut picker.query, key),
        }
        let last = picker.matching().count().saturating_sub(1);
        picker.cursor = picker.cursor.min(last);
        self.overlay = Some(Overlay::Picker(picker));
        None
    }

    /// An action that needs the selected item does nothing until that has been fetched.
    fn act(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Move(steps) => self.move_cursor(steps),
            Action::Scroll(lines) => self.scroll = self.scroll.saturating_add_signed(lines),
            Action::ShowTab(tab) => self.show_tab(tab),
            Action::NextTab => self.show_tab(self.tab.next()),
            Action::Approve => return self.decide(Judgement::Approve),
            Action::Reject => return self.decide(Judgement::Reject),
            Action::Skip => self.skip(),
            Action::Edit => self.overlay = Some(self.editor_overlay()?),
            Action::EditExternally => {
                self.overlay = Some(self.editor_overlay()?);
                return Some(Effect::EditExternally);
            }
            Action::Merge => {
                let picker = Picker::of_merge_targets(self.selected_item()?, &self.inbox.rules);
                self.overlay = Some(Overlay::Picker(picker));
            }
            Action::OpenThread => return self.open_thread(),
            Action::Undo => return Some(Effect::Undo),
            Action::Mark => self.toggle_mark(),
            Action::Search => self.overlay = Some(Overlay::Search),
            Action::Filter => self.cycle_filter(),
            Action::Repositories => return Some(Effect::ListRepositories),
            Action::Help => self.overlay = Some(Overlay::Help),
            Action::Clear => self.show_tab(self.tab),
            Action::Quit => return Some(Effect::Quit),
        }
        None
    }

    /// Shows all of a tab's rows, unmarked. The selection stays on its item if the tab has it.
    fn show_tab(&mut self, tab: Tab) {
        let selected = self.selected().map(|row| row.key.clone());
        self.tab = tab;
        self.cursor = 0;
        self.filter = None;
        self.query.clear();
        self.marked.clear();
        self.reset_details();
        self.update_visible_rows();
        if let Some(key) = selected {
            self.select(&key);
        }
    }

    fn decide(&mut self, decision: Judgement) -> Option<Effect> {
        if self.marked.is_empty() && self.is_selection_unseen {
            self.is_selection_unseen = false;
            self.notify("This item changed just now. Read it, then press the key again.");
            return None;
        }
        Some(Effect::Decide(self.take_marked_or_selected(), decision))
    }

    fn take_marked_or_selected(&mut self) -> Vec<Row> {
        if self.marked.is_empty() {
            return self.selected().cloned().into_iter().collect();
        }
        mem::take(&mut self.marked).into_values().collect()
    }

    fn skip(&mut self) {
        for row in self.take_marked_or_selected() {
            self.skipped.retain(|key| *key != row.key);
            self.skipped.push(row.key);
        }
        self.reset_details();
        self.update_visible_rows();
    }

    fn editor_overlay(&self) -> Option<Overlay> {
        let editor = Editor::new(self.selected_item()?);
        Some(Overlay::Editor(Box::new(editor)))
    }

    fn open_thread(&mut self) -> Option<Effect> {
        let threads = &self.selected_item()?.threads;
        let Some(url) = threads.iter().find_map(|thread| thread.url.clone()) else {
            self.notify("No review comment stands behind this one.");
            return None;
        };
        Some(Effect::OpenUrl(url))
    }

    fn toggle_mark(&mut self) {
        let Some(row) = self.selected().cloned() else {
            return;
        };
        if self.marked.remove(&row.key).is_none() {
            self.marked.insert(row.key.clone(), row);
        }
        self.move_cursor(1);
    }

    /// Goes to the next kind that the tab has, and after the last one to no filter.
    fn cycle_filter(&mut self) {
        let kinds = self.all_rows().iter().map(|row| row.kind);
        self.filter = kinds
            .filter(|&kind| self.filter.is_none_or(|current| kind > current))
            .min();
        self.cursor = 0;
        self.update_visible_rows();
    }
}

fn effect_of_choice(choice: Choice) -> Effect {
    match choice {
        Choice::Merge { source, target } => {
            Effect::Decide(vec![*source], Judgement::MergeInto(target))
        }
        Choice::Repository(name) => Effect::SwitchRepository(name),
    }
}

fn type_into(text: &mut String, key: KeyCode) {
    match key {
        KeyCode::Char(typed) => text.push(typed),
        KeyCode::Backspace => {
            text.pop();
        }
        _ => {}
    }
}
