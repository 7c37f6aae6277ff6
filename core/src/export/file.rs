//! One committed rule: optional front matter, its sentence, and then its reason and example.
//!
//! People write these files too. What they leave out has a default, and what cannot mean what they
//! intended is an error, because a check that silently does less is worse than one that fails.

use std::path::Path;

use proto::{
    ids::{Glob, KnowledgeId},
    text::visible_json,
    vocabulary::{Category, Severity},
};
use serde::Deserialize;
use serde_with::{DefaultOnNull, OneOrMany, serde_as};
use unicode_normalization::UnicodeNormalization;

use super::{SharedRule, escape::as_inert_markdown};
use crate::{
    learning::import::{joined, location},
    model::{frontmatter, scope, trigger::Trigger, written_scope},
    text::{self, ParseError, sorted_set},
};

/// The second line of an exported file begins so, which is how its folder is found.
pub const ID_LINE: &str = "id: kn_";

const KEYS: [&str; 7] = [
    "id",
    "severity",
    "category",
    "scope",
    "triggers",
    "links",
    "pull_requests",
];
const MAX_NAME_BYTES: usize = 60;

#[serde_as]
#[derive(Default, Deserialize)]
#[serde(default)]
struct Front {
    id: Option<KnowledgeId>,
    severity: Option<Severity>,
    category: Option<Category>,
    scope: Vec<Glob>,
    #[serde_as(as = "DefaultOnNull<OneOrMany<_>>")]
    triggers: Vec<String>,
    #[serde_as(as = "DefaultOnNull<OneOrMany<_>>")]
    links: Vec<String>,
    pull_requests: usize,
}

pub fn is_exported(text: &str) -> bool {
    let second_line = text.lines().nth(1);
    second_line.is_some_and(|line| line.starts_with(ID_LINE))
}

/// Whether a file at this path within a folder of rules is a rule. Editors and file managers leave
/// hidden files, and Notepad adds `.txt`.
pub fn is_rule_name(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_hidden = path
        .split('/')
        .any(|part| part.starts_with(['.', '~', '#']));
    let is_text = location::is_markdown(&name) || name.ends_with(".txt");
    is_text && !is_hidden && !name.starts_with("readme.")
}

/// The first words of `sentence`, in any script, as a file's name without its extension.
pub fn stem_for(sentence: &str) -> String {
    let sentence: String = sentence.to_lowercase().nfkc().collect();
    let words = sentence.split(|c: char| !c.is_alphanumeric());
    let mut stem = String::new();
    for word in words.filter(|word| !word.is_empty()) {
        if stem.is_empty() {
            stem += &word[..word.floor_char_boundary(MAX_NAME_BYTES)];
        } else if stem.len() + word.len() < MAX_NAME_BYTES {
            stem += &format!("-{word}");
        } else {
            break;
        }
    }
    if stem.is_empty() || stem == "readme" {
        stem += "rule";
    }
    stem
}

pub fn render(rule: &SharedRule) -> String {
    let mut text = format!(
        "---\nid: {}\nseverity: {}\ncategory: {}\n",
        rule.id, rule.severity, rule.category
    );
    let scope = Vec::from_iter(rule.scope.iter().map(Glob::to_string));
    for (key, values) in [
        ("scope", &scope),
        ("triggers", &rule.triggers),
        ("links", &rule.links),
    ] {
        if !values.is_empty() {
            text += &format!("{key}:\n");
            text.extend(values.iter().map(|it| format!("  - {}\n", quoted(it))));
        }
    }
    if rule.pull_requests > rule.links.len() {
        text += &format!("pull_requests: {}\n", rule.pull_requests);
    }
    // A sentence may begin with a comment, as in "# type: ignore needs a reason", or with a fence.
    let is_ambiguous = as_heading(&rule.sentence).is_some()
        || ["```", "~~~"]
            .iter()
            .any(|it| rule.sentence.starts_with(it));
    let heading = if is_ambiguous { "# " } else { "" };
    let sentence = as_inert_markdown(&format!("{heading}{}", rule.sentence));
    let body = format!("{sentence}\n\n{}", as_inert_markdown(&rule.detail));
    format!("{text}---\n\n{}\n", body.trim_end())
}

/// Single quotes leave a regular expression as a person would type it.
fn quoted(value: &str) -> String {
    let json = serde_json::Value::from(value).to_string();
    let visible = visible_json(&json);
    if visible != json || value.contains(char::is_control) {
        return visible.into_owned();
    }
    format!("'{}'", value.replace('\'', "''"))
}

/// A rule without an id gets one from its file's name, so that a new wording is the same rule.
pub fn parse(path: &str, bytes: &[u8]) -> Result<SharedRule, ParseError> {
    let text = text::decode(bytes)?;
    let starts = |marker| prose_lines(&text).find(|(line, _)| line.starts_with(marker));
    if let (Some((_, line)), Some(_)) = (starts("<<<<<<< "), starts(">>>>>>> ")) {
        return Err(ParseError::at(line, "a merge conflict is left here"));
    }
    let (yaml, body) = frontmatter::split(&text)?.unwrap_or((String::new(), &text));
    let front: Front = frontmatter::parse_keys(&yaml, &KEYS)?;
    let at = |key, message| frontmatter::error_at(&yaml, key, message);
    scope::check(&front.scope).map_err(|error| at("scope", error.message))?;
    if let Some(mistake) = front.scope.iter().find_map(written_scope::mistake) {
        return Err(at("scope", format!("the scope {mistake}")));
    }
    for source in &front.triggers {
        if let Some(mistake) = Trigger::stored(source).mistake() {
            return Err(at("triggers", mistake.message.clone()));
        }
    }

    for (line, number) in prose_lines(body).filter(|_| yaml.is_empty()) {
        if let Some(key) = KEYS.iter().find(|key| is_field(line, key)) {
            let message = format!("put `{key}` and the other keys first, between two `---` lines");
            return Err(ParseError::at(number, message));
        }
    }
    let body = body.replace("&lt;!--", "<!--");
    let (sentence, detail) = sentence_and_detail(&body);
    let rule = SharedRule {
        id: front.id.unwrap_or_else(|| id_for(path)),
        sentence: joined(sentence.lines()),
        detail: detail.trim_start_matches('\n').trim_end().to_owned(),
        severity: front.severity.unwrap_or(Severity::Should),
        category: front.category.unwrap_or(Category::Other),
        scope: sorted_set(front.scope),
        triggers: front.triggers,
        pull_requests: front.pull_requests.max(front.links.len()),
        links: front.links,
        is_partial: false,
    };
    match rule.draft() {
        Some(_) if !rule.sentence.is_empty() => Ok(rule),
        _ => Err(ParseError::at(1, "a rule needs a sentence")),
    }
}

/// The lines that are in no block of code, with their numbers.
fn prose_lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let mut is_code = false;
    text.lines().zip(1..).filter(move |(line, _)| {
        is_code ^= line.starts_with("```");
        !is_code
    })
}

/// The sentence is a heading, or else the first paragraph.
fn sentence_and_detail(body: &str) -> (&str, &str) {
    let body = body.trim_start();
    if let Some(heading) = as_heading(body) {
        return heading.split_once('\n').unwrap_or((heading, ""));
    }
    let lines = body.split_inclusive('\n').enumerate();
    let paragraph = lines.take_while(|(position, line)| {
        *position == 0 || !(line.trim().is_empty() || line.starts_with("```"))
    });
    body.split_at(paragraph.map(|(_, line)| line.len()).sum())
}

fn as_heading(text: &str) -> Option<&str> {
    text.trim_start_matches('#').strip_prefix(' ')
}

/// Whether `line` was meant for the front matter. A sentence may begin with "Scope:" too, but it
/// goes on in words.
fn is_field(line: &str, key: &str) -> bool {
    let value = line.strip_prefix(key).and_then(|it| it.strip_prefix(':'));
    value
        .map(str::trim)
        .is_some_and(|value| !value.contains(' ') || value.starts_with(['[', '\'', '"']))
}

fn id_for(path: &str) -> KnowledgeId {
    let stem = Path::new(path).file_stem().unwrap_or_default();
    let hash = proto::sha256(text::composed(&stem.to_string_lossy()));
    u128::from_be_bytes(hash.as_chunks().0[0]).into()
}
