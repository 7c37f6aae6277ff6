//! What a key does to the state, and which effect it asks the runtime for.

use std::mem;

use proto::{
    RepoName,
    calls::{Judgement, Kind, Row, ThreadView},
};
use ratatui::crossterm::event::{KeyCode, KeyEvent};

use super::{
    form::{Form, neighbour},
    keys::{self, Action, PAGE_LINES, is_control},
    picker::{Choice, Picker},
    state::{Overlay, State, Tab, Zoom},
};
use crate::sanitize::one_line;

/// Something that the state cannot do by itself.
pub enum Effect {
    Decide(Vec<Row>, Judgement),
    RemoveThread(Box<Row>, ThreadView),
    /// Saves the open form.
    SaveForm,
    /// Hands the open form's text to `$EDITOR`.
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
            Some(Overlay::Form(form)) => self.press_in_form(form, key),
            _ if is_control(key, 'c') => Some(Effect::Interrupt),
            Some(Overlay::Help { scroll }) => {
                if let Some(Action::Move(step @ (-1 | 1))) = keys::action(key) {
                    let scroll = scroll.saturating_add_signed(step as i16);
                    self.overlay = Some(Overlay::Help { scroll });
                }
                None
            }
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
            Some(Overlay::Form(form)) => form.paste(text),
            Some(Overlay::Picker(picker)) => {
                picker.query += &one_line(text);
                picker.cursor = 0;
            }
            Some(Overlay::Search) => {
                self.query += &one_line(text);
                self.update_visible_rows();
            }
            Some(Overlay::Help { .. }) | None => {}
        }
    }

    fn press_in_form(&mut self, mut form: Box<Form>, key: KeyEvent) -> Option<Effect> {
        let asks_to_leave = key.code == KeyCode::Esc || is_control(key, 'c');
        if asks_to_leave && (form.is_leaving || !form.is_changed()) {
            return None;
        }
        form.is_leaving = asks_to_leave;
        let mut effect = None;
        match key.code {
            _ if asks_to_leave => {
                self.notify("Your edit is not saved. ctrl-s saves it; esc again drops it.");
            }
            _ if is_control(key, 's') => effect = Some(Effect::SaveForm),
            KeyCode::PageDown => form.scroll = form.scroll.saturating_add_signed(PAGE_LINES),
            KeyCode::PageUp => form.scroll = form.scroll.saturating_add_signed(-PAGE_LINES),
            _ => form.press(key),
        }
        self.overlay = Some(Overlay::Form(form));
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
        self.show_first_row();
    }

    fn press_in_picker(&mut self, mut picker: Picker, key: KeyCode) -> Option<Effect> {
        match key {
            KeyCode::Esc => return None,
            KeyCode::Enter => return picker.chosen().map(effect_of_choice),
            KeyCode::Down => picker.move_cursor(1),
            KeyCode::Up => picker.move_cursor(-1),
            _ => {
                type_into(&mut picker.query, key);
                picker.cursor = 0;
            }
        }
        self.overlay = Some(Overlay::Picker(picker));
        None
    }

    /// An action that needs the selected item does nothing until that has been fetched.
    fn act(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Move(steps) if self.tab == Tab::Report => {
                self.scroll_by(steps.clamp(i16::MIN.into(), i16::MAX.into()) as i16);
            }
            Action::Move(steps) => self.move_cursor(steps),
            Action::Scroll(lines) => self.scroll_by(lines),
            Action::ShowTab(tab) => self.show_tab(tab),
            Action::NextTab => self.show_tab(self.tab.next()),
            Action::Approve => return self.decide(Judgement::Approve),
            Action::Replace => self.offer_replacement(),
            Action::Reject => return self.decide(Judgement::Reject),
            Action::Skip => self.skip(),
            Action::Edit => self.open_form(Form::for_item(self.selected_item()?)),
            Action::EditExternally => {
                self.open_form(Form::for_item(self.selected_item()?));
                return Some(Effect::EditExternally);
            }
            Action::NewRule => self.open_form(Form::for_new_rule()),
            Action::Merge => {
                let picker = Picker::of_merge_targets(self.selected_item()?, &self.inbox.rules);
                self.open_picker(picker, "There is no other rule to merge it into.");
            }
            Action::NextThread => self.show_next_thread(),
            Action::PreviousThread => self.show_previous_thread(),
            Action::RemoveThread => return self.remove_thread(),
            Action::OpenThread => return self.open_thread(),
            Action::Undo => return Some(Effect::Undo),
            Action::Mark => self.toggle_mark(),
            Action::Search => self.overlay = Some(Overlay::Search),
            Action::Filter => self.cycle_filter(),
            Action::Sort => {
                self.order = neighbour(self.order, 1);
                self.show_first_row();
                self.notify(&format!("Sorted by {}.", self.order));
            }
            Action::Zoom => self.zoom = neighbour(self.zoom, 1),
            Action::Repositories => return Some(Effect::ListRepositories),
            Action::Help => self.overlay = Some(Overlay::Help { scroll: 0 }),
            Action::Clear => {
                self.zoom = Zoom::Off;
                self.show_tab(self.tab);
            }
            Action::Quit => return Some(Effect::Quit),
        }
        None
    }

    /// Shows all of a tab's rows, unmarked. The selection stays on its item if the tab has it.
    pub fn show_tab(&mut self, tab: Tab) {
        let selected = self.selected().map(|row| row.key.clone());
        self.tab = tab;
        self.impact = None;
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

    fn show_first_row(&mut self) {
        self.cursor = 0;
        self.reset_details();
        self.update_visible_rows();
    }

    fn decide(&mut self, decision: Judgement) -> Option<Effect> {
        if self.marked.is_empty() && self.refuse_if_unseen() {
            return None;
        }
        Some(Effect::Decide(self.take_marked_or_selected(), decision))
    }

    /// Refuses one key that may have been meant for what was shown a moment before.
    fn refuse_if_unseen(&mut self) -> bool {
        let was_unseen = mem::take(&mut self.is_selection_unseen);
        if was_unseen {
            self.notify("This item changed just now. Read it, then press the key again.");
        }
        was_unseen
    }

    fn offer_replacement(&mut self) {
        if self.refuse_if_unseen() {
            return;
        }
        let Some(item) = self.selected_item() else {
            return;
        };
        if matches!(item.row.kind, Kind::Active | Kind::Recheck | Kind::Revision) {
            self.notify("Only a rule that is not in force yet can replace another.");
            return;
        }
        let picker = Picker::of_replaceable_rules(item, &self.inbox.rules);
        self.open_picker(
            picker,
            "There is no active rule to replace. a approves this one.",
        );
    }

    fn open_picker(&mut self, picker: Picker, if_empty: &str) {
        if picker.chosen().is_some() {
            self.overlay = Some(Overlay::Picker(picker));
        } else {
            self.notify(if_empty);
        }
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

    fn open_form(&mut self, form: Form) {
        self.overlay = Some(Overlay::Form(Box::new(form)));
    }

    fn show_next_thread(&mut self) {
        if self.selected_thread().is_none() {
            return;
        }
        if self.thread.is_reached {
            self.thread.position += 1;
        }
        self.scroll_to_thread();
    }

    /// Before the first thread comes the rule itself.
    fn show_previous_thread(&mut self) {
        if self.thread.position == 0 {
            self.scroll = 0;
        } else {
            self.thread.position -= 1;
            self.scroll_to_thread();
        }
    }

    fn scroll_to_thread(&mut self) {
        self.thread.is_wanted = true;
        if self.zoom == Zoom::List {
            self.zoom = Zoom::Off;
        }
    }

    /// Says so if the item has no thread.
    fn selected_thread(&mut self) -> Option<ThreadView> {
        let threads = &self.selected_item()?.threads;
        let thread = threads
            .get(self.thread.position)
            .or(threads.last())
            .cloned();
        if thread.is_none() {
            self.notify("No review thread stands behind this one.");
        }
        thread
    }

    fn remove_thread(&mut self) -> Option<Effect> {
        let thread = self.selected_thread()?;
        if self.refuse_if_unseen() {
            return None;
        }
        if !self.thread.is_in_view {
            self.scroll_to_thread();
            self.notify("x again removes the thread marked ▶, and t goes to the next one.");
            return None;
        }
        let row = self.selected()?.clone();
        Some(Effect::RemoveThread(Box::new(row), thread))
    }

    fn open_thread(&mut self) -> Option<Effect> {
        let url = self.selected_thread()?.url;
        if url.is_none() {
            self.notify("This thread has no address any more.");
        }
        url.map(Effect::OpenUrl)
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
        self.show_first_row();
    }
}

fn effect_of_choice(choice: Choice) -> Effect {
    match choice {
        Choice::Decide(row, judgement) => Effect::Decide(vec![*row], judgement),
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
