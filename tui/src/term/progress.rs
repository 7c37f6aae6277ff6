//! A spinner on stderr that becomes a bar once the amount of work is known.

use indicatif::{ProgressBar, ProgressStyle};

const BAR_TEMPLATE: &str = "{spinner} [{bar:30}] {pos}/{len} {msg}, {eta} left";

/// Dropping it clears its line.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start() -> Self {
        Self(ProgressBar::new_spinner())
    }

    /// Nothing is drawn when stderr is not a terminal.
    pub fn is_shown(&self) -> bool {
        !self.0.is_hidden()
    }

    pub fn tick(&self) {
        self.0.tick();
    }

    pub fn set_message(&self, message: impl Into<String>) {
        self.0.set_message(message.into());
    }

    /// Shows that `done` of `total` are finished. `unit` names them, in the plural.
    pub fn set_position(&self, done: u32, total: u32, unit: &'static str) {
        let Self(bar) = self;
        if bar.length().is_none() {
            let style = ProgressStyle::with_template(BAR_TEMPLATE)
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            bar.set_style(style.progress_chars("=> "));
            bar.set_message(unit);
            bar.reset_eta();
        }
        bar.set_length(total.into());
        bar.set_position(done.into());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
