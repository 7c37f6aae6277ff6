//! Reads the instruction files that teams write for their agents, without a model.
//!
//! A file's [`location`] and its [`front_matter`] give its scope. Its Markdown becomes an
//! [`outline`], which the [`reader`] walks, asking [`wording`] and [`shape`] which passages say
//! what to do. Items of our own export are [`exported`] rules already. Last, [`stated`] finds the
//! instruction that says what a candidate says.

mod context;
mod exported;
mod front_matter;
pub mod location;
mod outline;
mod passage;
mod reader;
mod shape;
pub mod stated;
mod table;
#[cfg(test)]
mod tests;
mod wording;

use proto::{
    export::ExportNote,
    ids::Glob,
    vocabulary::{Category, Severity},
};

use self::location::Location;
use crate::text::{ParseError, terms};

/// One thing that a file tells an agent to do.
#[derive(Debug, Clone, PartialEq)]
pub struct Instruction {
    pub sentence: String,
    /// Its reasons, its examples and its place in the file, as Markdown.
    pub detail: String,
    pub severity: Severity,
    pub category: Category,
    pub scope: Vec<Glob>,
    pub line: usize,
    /// Only a rule from our own export has this.
    pub note: Option<ExportNote>,
}

impl Instruction {
    pub fn triggers(&self) -> &[String] {
        self.note.as_ref().map_or(&[], |note| &note.triggers)
    }
}

#[derive(Debug, Default)]
pub struct Document {
    pub instructions: Vec<Instruction>,
    /// How many passages were taken for description.
    pub descriptions: usize,
    /// The files that it pulls in with `@path`.
    pub includes: Vec<Include>,
    /// The scope of the file as a whole.
    pub scope: Vec<Glob>,
    /// What was left out, and why.
    pub skipped: Vec<ParseError>,
}

#[derive(Debug, PartialEq)]
pub struct Include {
    pub path: String,
    pub line: usize,
}

/// Which passages become instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    Instructions,
    Everything,
}

/// Reads a file whose lines end in LF.
pub fn read(text: &str, location: &Location, selection: Selection) -> Document {
    // Pasted text has no-break spaces, and a Japanese keyboard puts a wide one after a bullet.
    // Markdown sees no list in either.
    let text = text.replace('\u{a0}', " ").replace("-\u{3000}", "- ");
    let (front_matter, body) = front_matter::split(&text);
    let outline = outline::of(&body);
    let mut skipped = Vec::new();
    let mut document = Document {
        scope: location.scope_of(&front_matter.globs, &mut skipped),
        includes: outline.includes,
        skipped,
        ..Document::default()
    };
    reader::read(&outline.nodes, location, selection, &mut document);
    document
}

/// What is left of a sentence when case, width, spacing and Markdown's marks are taken away. Two
/// sentences with the same essence are the same instruction.
///
/// The ledger holds hashes of this, so a change here makes the next import propose rules again.
pub fn essence(sentence: &str) -> String {
    let sentence = terms::normalized(sentence).replace("&lt;", "<");
    let mut essence = sentence.to_lowercase();
    essence.retain(|c| !c.is_whitespace() && !"`*_\\\"'’“”.,;:。、".contains(c));
    essence
}
