//! The path instructions in CodeRabbit's settings. Each is a piece of Markdown with a glob.

use serde::Deserialize;

use super::{Document, location::Location, outline, reader, with_plain_bullets};
use crate::text::ParseError;

#[derive(Default, Deserialize)]
struct Settings {
    reviews: Option<Reviews>,
}

#[derive(Deserialize)]
struct Reviews {
    path_instructions: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    path: String,
    instructions: String,
}

/// The document's text holds the instructions alone, each on the line that it has in `yaml`.
pub fn read(yaml: &str, location: &Location) -> Result<Document, ParseError> {
    let settings: Option<Settings> = serde_saphyr::from_str(yaml).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line() as usize);
        ParseError::at(line, "CodeRabbit's path instructions cannot be read here")
    })?;
    let reviews = settings.unwrap_or_default().reviews;
    let entries = reviews.and_then(|reviews| reviews.path_instructions);

    let mut document = Document::default();
    let written: Vec<&str> = yaml.lines().collect();
    let mut lines: Vec<String> = Vec::new();
    for entry in entries.unwrap_or_default() {
        let markdown = with_plain_bullets(entry.instructions.trim());
        // YAML may fold and quote a text, so only its first words are sure to stand in the file.
        let first_line = entry.instructions.trim().lines().next().unwrap_or_default();
        let first_words = format!("{first_line:.20}");
        let mut rest = written.iter().skip(lines.len());
        let gap = rest.position(|line| line.contains(&first_words));
        lines.resize(lines.len() + gap.unwrap_or(0), String::new());

        let line = lines.len() + 1;
        let scope = location.scope_of(&[(entry.path, line)], &mut document.skipped);
        let nodes = outline::of(&markdown, line).nodes;
        reader::read(&nodes, scope, location, &mut document);
        lines.extend(markdown.lines().map(str::to_owned));
    }
    document.text = lines.join("\n");
    Ok(document)
}
