//! The form, and beside it what the edit would cover and the threads that asked for the rule.

use proto::calls::{Reach, Trial};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Borders, Padding},
};
use strum::VariantArray;

use super::{
    details,
    page::{self, Page, dim_block},
    threads,
};
use crate::{
    console::{
        draft::Field,
        form::Form,
        mouse::{Spot, Spots},
        state::{Overlay, State, Zoom},
    },
    present::count,
};

const LABEL_WIDTH: u16 = 10;

pub fn draw(frame: &mut Frame, state: &mut State, area: Rect) {
    let [left, right] =
        Layout::horizontal([Constraint::Percentage(55), Constraint::Fill(1)]).areas(area);
    let Some(Overlay::Form(form)) = &mut state.overlay else {
        return;
    };
    draw_fields(frame, form, &mut state.spots, left);

    let mut page = Page::new(right, Borders::TOP | Borders::LEFT);
    page.scroll_hint = " PgDn scrolls ↓ ";
    let reach = write_trial(&mut page, form);
    let edited = form.row.as_ref().map(|row| &row.key);
    if let Some(item) = &state.item
        && edited == Some(&item.row.key)
    {
        threads::write(&mut page, &item.threads, &reach, Zoom::Off);
    }
    page.draw(frame, &mut form.scroll);
}

fn write_trial(page: &mut Page, form: &Form) -> Reach {
    match &form.trial {
        Some(Ok(Trial { scope, reach })) => {
            for warning in &scope.warnings {
                page.warning(warning);
            }
            details::write_repeats(page, reach);
            details::write_triggers(page, reach);
            reach.clone()
        }
        Some(Err(problem)) => {
            page.warning(problem);
            Reach::default()
        }
        None => Reach::default(),
    }
}

fn draw_fields(frame: &mut Frame, form: &mut Form, spots: &mut Spots, area: Rect) {
    let title = match form.row {
        Some(_) => " Edit ",
        None => " New rule ",
    };
    let block = dim_block(Borders::TOP)
        .title(title)
        .padding(Padding::right(1));
    let inner = block.inner(area);
    frame.render_widget(block, area);

    // A field of choices needs the height that its words take at this width.
    let words_area = Rect {
        width: inner.width.saturating_sub(LABEL_WIDTH),
        ..inner
    };
    let severities = choices(form.severity, Spot::Severity, words_area.width);
    let categories = choices(form.category, Spot::Category, words_area.width);
    let heights = Field::VARIANTS.iter().map(|&field| match field {
        Field::Severity => Constraint::Length(rows_of(&severities)),
        Field::Category => Constraint::Length(rows_of(&categories)),
        Field::Reason => Constraint::Min(2),
        _ => Constraint::Length(1 + text_height(form, field, inner)),
    });
    let spacing = u16::from(inner.height > 26);
    let areas = Layout::vertical(heights).spacing(spacing).split(inner);
    for (&field, &area) in Field::VARIANTS.iter().zip(areas.iter()) {
        frame.render_widget(label(form, field), area);
        spots.add(area, Spot::Field(field));
        match field {
            Field::Severity => draw_choices(frame, &severities, spots, area),
            Field::Category => draw_choices(frame, &categories, spots, area),
            _ => draw_text(frame, form, field, spots, area),
        }
    }
}

fn label(form: &Form, field: Field) -> Line<'static> {
    let mut line = if field == form.focus {
        Line::from(format!("▌{field}").cyan().bold())
    } else {
        Line::from(format!(" {field}").bold())
    };
    if field == Field::Scope {
        line.push_span(format!("    {}", scope_summary(form)));
    }
    line
}

fn scope_summary(form: &Form) -> String {
    match &form.trial {
        None => String::new(),
        Some(Err(_)) => "cannot be used".to_owned(),
        Some(Ok(trial)) if trial.scope.scope.is_empty() => "the whole repository".to_owned(),
        Some(Ok(trial)) => match trial.scope.coverage {
            Some(coverage) => format!("{} of {}", coverage.matching, count(coverage.files, "file")),
            None => "no checkout to count files in".to_owned(),
        },
    }
}

/// A field grows with its text, up to a quarter of the form. The text area wraps a little earlier
/// than a page does, so its width is understated here.
fn text_height(form: &mut Form, field: Field, form_area: Rect) -> u16 {
    let width = usize::from(form_area.width.saturating_sub(4));
    let lines = form.text_area(field).map_or(&[][..], |area| area.lines());
    let wrapped: usize = lines
        .iter()
        .map(|line| page::wrap(&[line.as_str().into()], width).len())
        .sum();
    wrapped.min(usize::from(form_area.height / 4)).max(1) as u16
}

fn draw_text(frame: &mut Frame, form: &mut Form, field: Field, spots: &mut Spots, area: Rect) {
    let [_, below_label] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let [_, text_area] =
        Layout::horizontal([Constraint::Length(1), Constraint::Fill(1)]).areas(below_label);
    let cursor = if field == form.focus {
        Style::new().reversed()
    } else {
        Style::new()
    };
    if let Some(text) = form.text_area(field)
        && !text_area.is_empty()
    {
        text.set_cursor_style(cursor);
        frame.render_widget(&*text, text_area);
        spots.add(text_area, Spot::Field(field));
    }
}

/// One word of a field of choices, at its place to the right of the label.
struct Choice {
    row: u16,
    column: u16,
    word: Span<'static>,
    spot: Spot,
}

fn choices<T>(chosen: T, spot: fn(T) -> Spot, width: u16) -> Vec<Choice>
where
    T: VariantArray + PartialEq + Copy + ToString,
{
    let mut placed = Vec::new();
    let (mut row, mut column) = (0, 0);
    for &variant in T::VARIANTS {
        let name = variant.to_string();
        let word = if variant == chosen {
            format!("[{name}]").bold().cyan()
        } else {
            format!(" {name} ").dim()
        };
        let length = word.width() as u16;
        if column > 0 && column + length > width {
            (row, column) = (row + 1, 0);
        }
        placed.push(Choice {
            row,
            column,
            word,
            spot: spot(variant),
        });
        column += length;
    }
    placed
}

fn rows_of(choices: &[Choice]) -> u16 {
    choices.last().map_or(1, |last| last.row + 1)
}

fn draw_choices(frame: &mut Frame, choices: &[Choice], spots: &mut Spots, area: Rect) {
    for choice in choices {
        let (x, y) = (area.x + LABEL_WIDTH + choice.column, area.y + choice.row);
        let place = Rect::new(x, y, choice.word.width() as u16, 1).intersection(area);
        frame.render_widget(&choice.word, place);
        spots.add(place, choice.spot);
    }
}
