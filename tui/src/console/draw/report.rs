//! The report tab. Unlike the command, it lists every rule.

use proto::calls::ImpactReport;
use ratatui::{
    style::{Style, Stylize},
    text::{Line, Span},
};

use super::page::Page;
use crate::present::report::plain::{self, Emphasis};

pub fn write(page: &mut Page, report: Option<&proto::Result<ImpactReport>>) {
    match report {
        None => page.text("Counting…", Style::new()),
        Some(Ok(report)) => {
            let width = page.inner().width.into();
            for (text, emphasis) in plain::lines(report, width, usize::MAX) {
                page.line(styled(text, emphasis));
            }
        }
        Some(Err(error)) => {
            page.text(&error.to_string(), Style::new().red());
            page.text("4 tries again.", Style::new());
        }
    }
}

fn styled(text: String, emphasis: Emphasis) -> Line<'static> {
    let span = Span::raw(text);
    Line::from(match emphasis {
        Emphasis::Strong => span.bold().underlined(),
        Emphasis::Plain => span,
        Emphasis::Faint => span.dim(),
    })
}
