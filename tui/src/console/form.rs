//! The form in which a rule is edited or written.

use proto::{
    calls::{Row, Trial},
    vocabulary::{Category, Severity},
};
use ratatui::{
    crossterm::event::{KeyCode, KeyEvent},
    style::Style,
};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};
use strum::VariantArray;

use super::draft::{Draft, Field};
use crate::sanitize;

pub struct Form {
    /// The version of the item that the edit applies to. A new rule has none.
    pub row: Option<Row>,
    /// What editing began with.
    pub original: Draft,
    pub focus: Field,
    pub severity: Severity,
    pub category: Category,
    rule: TextArea<'static>,
    scope: TextArea<'static>,
    triggers: TextArea<'static>,
    reason: TextArea<'static>,
    /// What the daemon made of the scope and the triggers of `tried`, or what is wrong with them.
    pub trial: Option<Result<Trial, String>>,
    tried: Option<Draft>,
    /// How many lines of the threads beside it are scrolled out of view.
    pub scroll: u16,
    /// Whether the last key asked to leave, so that asking again drops the edit.
    pub is_leaving: bool,
}

impl Form {
    pub fn new(row: Option<Row>) -> Self {
        let draft = row.as_ref().map_or_else(Draft::blank, Draft::of);
        Self::of(row, draft)
    }

    fn of(row: Option<Row>, draft: Draft) -> Self {
        // A reason can be longer than its field, and is read from its start.
        let mut reason = text_area(&draft.reason, "Why it holds");
        reason.move_cursor(CursorMove::Head);
        Self {
            row,
            focus: Field::Rule,
            severity: draft.severity,
            category: draft.category,
            rule: text_area(&draft.rule, "One instruction"),
            scope: text_area(&draft.scope.join("\n"), "A glob or folder on each line"),
            triggers: text_area(&draft.triggers.join("\n"), "A regex on each line"),
            reason,
            original: draft,
            trial: None,
            tried: None,
            scroll: 0,
            is_leaving: false,
        }
    }

    /// The same edit, with `draft` in the fields.
    pub fn filled_with(self, draft: Draft) -> Self {
        Self {
            original: self.original,
            ..Self::of(self.row, draft)
        }
    }

    pub fn draft(&self) -> Draft {
        let filled_lines = |area: &TextArea| {
            let mut lines = area.lines().to_vec();
            lines.retain(|line| !line.trim().is_empty());
            lines
        };
        let globs = filled_lines(&self.scope);
        Draft {
            rule: self.rule.lines().join(" ").trim().to_owned(),
            severity: self.severity,
            category: self.category,
            scope: globs.iter().map(|glob| glob.trim().to_owned()).collect(),
            triggers: filled_lines(&self.triggers),
            reason: self.reason.lines().join("\n").trim().to_owned(),
        }
    }

    pub fn is_changed(&self) -> bool {
        self.draft() != self.original
    }

    /// The draft, if its scope or its triggers have changed since the last call.
    pub fn untried_draft(&mut self) -> Option<Draft> {
        let draft = self.draft();
        let tried = self.tried.replace(draft.clone());
        let is_same =
            tried.is_some_and(|it| it.scope == draft.scope && it.triggers == draft.triggers);
        (!is_same).then_some(draft)
    }

    /// A field that offers choices has no text.
    pub fn text_area(&mut self, field: Field) -> Option<&mut TextArea<'static>> {
        match field {
            Field::Rule => Some(&mut self.rule),
            Field::Scope => Some(&mut self.scope),
            Field::Triggers => Some(&mut self.triggers),
            Field::Reason => Some(&mut self.reason),
            Field::Severity | Field::Category => None,
        }
    }

    pub fn press(&mut self, key: KeyEvent) {
        let is_one_line = matches!(self.focus, Field::Rule | Field::Severity | Field::Category);
        match (key.code, self.focus) {
            (KeyCode::Tab, _) => self.move_focus(1),
            (KeyCode::BackTab, _) => self.move_focus(-1),
            (KeyCode::Enter, _) if is_one_line => self.move_focus(1),
            (KeyCode::Down, _) => self.move_line(key, 1),
            (KeyCode::Up, _) => self.move_line(key, -1),
            (code, Field::Severity) => self.severity = choose(self.severity, code),
            (code, Field::Category) => self.category = choose(self.category, code),
            (_, field) => {
                if let Some(area) = self.text_area(field) {
                    area.input(key);
                }
            }
        }
    }

    pub fn paste(&mut self, text: &str) {
        // Terminals send a pasted line end as a carriage return.
        let mut text = sanitize::editable(&text.replace("\r\n", "\n").replace('\r', "\n"));
        if self.focus == Field::Rule {
            text = text.replace('\n', " ");
        }
        if let Some(area) = self.text_area(self.focus) {
            area.insert_str(text);
        }
    }

    /// Focuses a field, with its cursor at a row and a column of what is drawn of it.
    pub fn point_at(&mut self, field: Field, row: u16, column: u16) {
        self.focus = field;
        if let Some(area) = self.text_area(field) {
            let (hidden_rows, _) = area.scroll_offset();
            let place = area.screen_to_data(usize::from(row + hidden_rows), column.into());
            area.move_cursor(CursorMove::Jump(place.0 as u16, place.1 as u16));
        }
    }

    /// Moves within the field, and past its first or last line to the neighbouring field.
    fn move_line(&mut self, key: KeyEvent, step: isize) {
        if let Some(area) = self.text_area(self.focus) {
            let before = area.cursor();
            area.input(key);
            if area.cursor() != before {
                return;
            }
        }
        self.move_focus(step);
    }

    fn move_focus(&mut self, step: isize) {
        self.focus = neighbour(self.focus, step);
    }
}

/// The arrows step through the words, and a letter goes to the next word that begins with it.
fn choose<T: VariantArray + PartialEq + Copy + Into<&'static str>>(current: T, key: KeyCode) -> T {
    match key {
        KeyCode::Right | KeyCode::Char(' ') => neighbour(current, 1),
        KeyCode::Left => neighbour(current, -1),
        KeyCode::Char(letter) => (1..T::VARIANTS.len() as isize)
            .map(|step| neighbour(current, step))
            .find(|&word| word.into().starts_with(letter))
            .unwrap_or(current),
        _ => current,
    }
}

/// The variant `step` places on. After the last comes the first.
pub fn neighbour<T: VariantArray + PartialEq + Copy>(current: T, step: isize) -> T {
    let all = T::VARIANTS;
    let position = all.iter().position(|&other| other == current).unwrap_or(0);
    all[(position as isize + step).rem_euclid(all.len() as isize) as usize]
}

fn text_area(text: &str, placeholder: &str) -> TextArea<'static> {
    let mut area = TextArea::from(text.lines());
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.set_cursor_line_style(Style::new());
    area.set_placeholder_text(placeholder);
    area.set_placeholder_style(Style::new().dim());
    area.move_cursor(CursorMove::End);
    area
}
