//! What the mouse does. Drawing notes what it put where, and an event is looked up in that.

use proto::vocabulary::{Category, Severity};
use ratatui::{
    crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind},
    layout::{Position, Rect},
};

use super::{
    draft::Field,
    input::Effect,
    state::{Overlay, State, Tab},
};

const LINES_PER_WHEEL_STEP: i16 = 3;

/// Something on the screen that answers to the mouse.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spot {
    Tab(Tab),
    /// A position among the visible rows.
    Row(usize),
    Thread(usize),
    /// A hint that stands for this key.
    Key(KeyEvent),
    Field(Field),
    Severity(Severity),
    Category(Category),
    /// A position among the picker's matching entries, or the rules of a page.
    Entry(usize),
}

#[derive(Default)]
pub struct Spots(Vec<(Rect, Spot)>);

impl Spots {
    pub fn add(&mut self, area: Rect, spot: Spot) {
        self.0.push((area, spot));
    }

    /// What was drawn last lies on top.
    fn at(&self, position: Position) -> Option<(Rect, Spot)> {
        let found = self.0.iter().rfind(|(area, _)| area.contains(position));
        found.copied()
    }
}

impl State {
    pub fn use_mouse(&mut self, event: MouseEvent) -> Option<Effect> {
        let position = Position::new(event.column, event.row);
        let found = self.spots.at(position);
        match event.kind {
            MouseEventKind::Down(MouseButton::Left) => return self.click(found, position),
            MouseEventKind::ScrollDown => self.turn_wheel(found, 1),
            MouseEventKind::ScrollUp => self.turn_wheel(found, -1),
            _ => {}
        }
        None
    }

    fn click(&mut self, found: Option<(Rect, Spot)>, position: Position) -> Option<Effect> {
        if let Some((_, Spot::Key(key))) = found {
            return self.press(key);
        }
        self.notice = None;
        if matches!(self.overlay, Some(Overlay::Help { .. } | Overlay::Search)) {
            self.overlay = None;
            return None;
        }
        let (area, spot) = found?;
        match (&mut self.overlay, spot) {
            (None, Spot::Tab(tab)) => self.show_tab(tab),
            (None, Spot::Row(row)) => self.move_cursor(row as isize - self.cursor as isize),
            (None, Spot::Thread(thread)) => self.thread.position = thread,
            (Some(Overlay::Form(form)), spot) => {
                form.is_leaving = false;
                match spot {
                    Spot::Field(field) => {
                        form.point_at(field, position.y - area.y, position.x - area.x);
                    }
                    Spot::Severity(word) => (form.focus, form.severity) = (Field::Severity, word),
                    Spot::Category(word) => (form.focus, form.category) = (Field::Category, word),
                    _ => {}
                }
            }
            (Some(Overlay::Batch(batch)), Spot::Entry(entry)) => {
                batch.cursor = entry;
                batch.toggle();
            }
            // The first click shows an entry in full, and only the second chooses it.
            (Some(Overlay::Picker(picker)), Spot::Entry(entry)) if entry != picker.cursor => {
                picker.cursor = entry;
            }
            (Some(Overlay::Picker(_)), Spot::Entry(_)) => return self.press(KeyCode::Enter.into()),
            _ => {}
        }
        None
    }

    fn turn_wheel(&mut self, found: Option<(Rect, Spot)>, step: i16) {
        match (&mut self.overlay, found) {
            (Some(Overlay::Picker(picker)), _) => picker.move_cursor(step.into()),
            (Some(Overlay::Help { scroll }), _) => *scroll = scroll.saturating_add_signed(step),
            (None, Some((_, Spot::Row(_)))) => self.move_cursor(step.into()),
            _ => self.scroll_by(step * LINES_PER_WHEEL_STEP),
        }
    }
}
