//! The status tab.

use proto::{Time, calls::DaemonStatus};
use ratatui::style::{Style, Stylize};

use super::page::Page;
use crate::present::status::{self, LABEL_WIDTH, StatusRow};

pub fn write(page: &mut Page, status: &DaemonStatus, now: &Time) {
    for row in status::rows(status, now) {
        match row {
            StatusRow::Heading(text) => {
                page.gap();
                page.line(text.bold());
            }
            StatusRow::Fact { label, text } => {
                page.labelled(label, LABEL_WIDTH, &text, Style::new())
            }
            StatusRow::Problem { label, text } => {
                page.labelled(label, LABEL_WIDTH, &text, Style::new().red());
            }
        }
    }
}
