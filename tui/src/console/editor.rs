//! The built-in editor for one item.

use proto::calls::{ItemView, Patch, Row};
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::draft;

pub struct Editor {
    /// The version of the item that the edit applies to.
    pub row: Row,
    /// The text that editing began with.
    pub original: String,
    pub area: TextArea<'static>,
    /// Whether the last key asked to leave, so that asking again drops the edit.
    pub is_leaving: bool,
}

impl Editor {
    pub fn new(item: &ItemView) -> Self {
        let original = draft::text_of(item);
        Self {
            row: item.row.clone(),
            area: text_area(&original),
            original,
            is_leaving: false,
        }
    }

    pub fn set_text(&mut self, text: &str) {
        self.area = text_area(text);
    }

    pub fn is_changed(&self) -> bool {
        self.text().trim_end() != self.original.trim_end()
    }

    /// The fields that were changed, or a sentence that says what is wrong with the text.
    pub fn patch(&self) -> Result<Patch, String> {
        draft::patch_between(&self.original, &self.text())
    }

    fn text(&self) -> String {
        self.area.lines().join("\n")
    }
}

fn text_area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::from(text.lines());
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.set_cursor_line_style(Style::new());
    area.move_cursor(CursorMove::End);
    area
}
