//! What a key does to the state, and which effect it asks the runtime for.

use std::mem;

use proto::{
    RepoName,
    calls::{Judgement, Kind, Row, ThreadView},
};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{
    batch::{Batch, Choice},
    form::{Form, neighbour},
    picker::Picker,
    state::{Overlay, State, Tab, Zoom},
};
use crate::sanitize::one_line;

const PAGE_LINES: i16 = 10;

/// Something that the state cannot do by itself.
#[derive(Clone)]
pub enum Effect {
    Decide(Vec<Row>, Judgement),
    /// Approves the chosen rules of the open page.
    ApproveBatch,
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
                let scroll = match key.code {
                    KeyCode::Char('j') | KeyCode::Down => scroll.saturating_add(1),
                    KeyCode::Char('k') | KeyCode::Up => scroll.saturating_sub(1),
                    _ => return None,
                };
                self.overlay = Some(Overlay::Help { scroll });
                None
            }
            Some(Overlay::Search) => {
                self.press_in_search(key.code);
                None
            }
            Some(Overlay::Picker(picker)) => self.press_in_picker(picker, key.code),
            Some(Overlay::Batch(batch)) => self.press_in_batch(batch, key),
            None if !(key.modifiers - KeyModifiers::SHIFT).is_empty() => None,
            None => self.press_in_view(key.code),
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
            Some(Overlay::Help { .. } | Overlay::Batch(_)) | None => {}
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
            KeyCode::Enter => return picker.chosen(),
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

    fn press_in_batch(&mut self, mut batch: Batch, key: KeyEvent) -> Option<Effect> {
        use KeyCode::Char;
        let mut effect = None;
        match key.code {
            _ if !(key.modifiers - KeyModifiers::SHIFT).is_empty() => {}
            KeyCode::Esc | Char('q') => return None,
            Char('j') | KeyCode::Down => batch.move_cursor(1),
            Char('k') | KeyCode::Up => batch.move_cursor(-1),
            Char('G') | KeyCode::End => batch.move_cursor(isize::MAX),
            Char('g') | KeyCode::Home => batch.move_cursor(isize::MIN),
            Char('J') | KeyCode::PageDown => batch.turn(1),
            Char('K') | KeyCode::PageUp => batch.turn(-1),
            KeyCode::Enter => batch.read_on(),
            Char(' ') => batch.toggle(),
            Char('a') if batch.first_unseen().is_some() => {
                self.notify("You have not seen all of this page yet. enter shows the rest.");
            }
            Char('a') if batch.area.is_none() => {
                self.marked.clear();
                let rows = batch.with(Choice::Approve).map(|it| it.row.clone());
                return Some(Effect::Decide(rows.collect(), Judgement::Approve));
            }
            Char('a') => effect = Some(Effect::ApproveBatch),
            _ => {}
        }
        self.overlay = Some(Overlay::Batch(batch));
        effect
    }

    /// Opens the page of the selected rule, or else the first page.
    fn open_batch(&mut self) {
        let rows = self.routine_rows();
        let selected = self.selected().map(|row| &row.key);
        let wanted = rows.iter().position(|row| Some(&row.key) == selected);
        self.overlay = Batch::around(&rows, wanted.unwrap_or(0)).map(Overlay::Batch);
        if self.overlay.is_none() {
            self.notify(
                "Pages are for the inbox's candidates that raise no doubt and were not skipped.",
            );
        }
    }

    /// Marking takes no reading, so the marked items are approved only from a page.
    fn open_marked(&mut self) {
        let mut batch = Batch::of(self.marked.values(), None);
        batch.compare_with(&self.rows);
        self.overlay = Some(Overlay::Batch(batch));
        self.notify("Read what you marked. Then a approves it.");
    }

    /// What was left out goes to the end of the inbox, to be judged by itself.
    pub fn close_approved_batch(&mut self) {
        if let Some(Overlay::Batch(batch)) = self.overlay.take() {
            let left_out = batch.with(Choice::LeaveOut);
            self.skipped.extend(left_out.map(|it| it.row.key.clone()));
        }
        self.show_first_row();
    }

    /// A key that needs the selected item does nothing until that has been fetched.
    fn press_in_view(&mut self, key: KeyCode) -> Option<Effect> {
        use KeyCode::Char;
        match key {
            Char('j') | KeyCode::Down => self.move_by(1),
            Char('k') | KeyCode::Up => self.move_by(-1),
            Char('l') | KeyCode::Right => self.move_by(10),
            Char('h') | KeyCode::Left => self.move_by(-10),
            Char('G') | KeyCode::End => self.move_by(i16::MAX),
            Char('g') | KeyCode::Home => self.move_by(i16::MIN),
            Char('J') => self.scroll_by(3),
            Char('K') => self.scroll_by(-3),
            KeyCode::PageDown => self.scroll_by(PAGE_LINES),
            KeyCode::PageUp => self.scroll_by(-PAGE_LINES),
            Char('1') => self.show_tab(Tab::Inbox),
            Char('2') => self.show_tab(Tab::Rules),
            Char('3') => self.show_tab(Tab::Status),
            Char('4') => self.show_tab(Tab::Report),
            KeyCode::Tab => self.show_tab(neighbour(self.tab, 1)),
            Char('a') if !self.marked.is_empty() => self.open_marked(),
            Char('a') => return self.decide(Judgement::Approve),
            Char('A') => self.offer_replacement(),
            Char('p') => self.open_batch(),
            Char('r') => return self.decide(Judgement::Reject),
            Char('s') => self.skip(),
            Char('e') => self.open_form(Form::new(Some(self.selected()?.clone()))),
            Char('E') => {
                self.open_form(Form::new(Some(self.selected()?.clone())));
                return Some(Effect::EditExternally);
            }
            Char('n') => self.open_form(Form::new(None)),
            Char('m') => {
                let picker = Picker::of_merge_targets(self.selected_item()?, &self.rows);
                self.open_picker(picker, "There is no other rule to merge it into.");
            }
            Char('t') => self.show_next_thread(),
            Char('T') => self.show_previous_thread(),
            Char('x') => return self.remove_thread(),
            Char('o') => return self.open_thread(),
            Char('u') => return Some(Effect::Undo),
            Char(' ') => self.toggle_mark(),
            Char('/') => self.overlay = Some(Overlay::Search),
            Char('f') => self.cycle_filter(),
            Char('S') => {
                self.order = neighbour(self.order, 1);
                self.show_first_row();
                self.notify(&format!("Sorted by {}.", self.order));
            }
            Char('z') => self.zoom = neighbour(self.zoom, 1),
            Char('R') => return Some(Effect::ListRepositories),
            Char('?') => self.overlay = Some(Overlay::Help { scroll: 0 }),
            KeyCode::Esc => {
                self.zoom = Zoom::Off;
                self.show_tab(self.tab);
            }
            Char('q') => return Some(Effect::Quit),
            _ => {}
        }
        None
    }

    fn move_by(&mut self, steps: i16) {
        match self.tab {
            Tab::Inbox | Tab::Rules => self.move_cursor(steps.into()),
            Tab::Status | Tab::Report => self.scroll_by(steps),
        }
    }

    /// Shows all of a tab's rows, unmarked. The selection stays on its item if the tab has it.
    pub fn show_tab(&mut self, tab: Tab) {
        let selected = self.selected().map(|row| row.key.clone());
        self.tab = tab;
        self.impact = None;
        self.filter = None;
        self.query.clear();
        self.marked.clear();
        self.show_first_row();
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
        let picker = Picker::of_replaceable_rules(item, &self.rows);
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
        let removal = Judgement::RemoveThread(thread.thread_id);
        Some(Effect::Decide(vec![self.selected()?.clone()], removal))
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
        let kinds = self.all_rows().map(|row| row.kind);
        self.filter = kinds
            .filter(|&kind| self.filter.is_none_or(|current| kind > current))
            .min();
        self.show_first_row();
    }
}

fn is_control(key: KeyEvent, letter: char) -> bool {
    key.modifiers.contains(KeyModifiers::CONTROL) && key.code == KeyCode::Char(letter)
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
