//! The YAML of a rule file: forgiving where a person's meaning is plain, exact about the rest.

use proto::{
    Error, Time,
    calls::Frontmatter,
    vocabulary::{Category, Severity, Status},
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_saphyr::{DefaultMessageFormatter, MessageFormatter, budget::BudgetBreach};
use strum::VariantNames;
use unicode_normalization::UnicodeNormalization;

use super::{scope, yaml_edit};
use crate::text::{self, ParseError};

const MAX_DEPTH: usize = 32;
const REQUIRED: [&str; 11] = [
    "rule",
    "status",
    "severity",
    "category",
    "scope",
    "id",
    "repo_id",
    "schema_version",
    "revision",
    "created_at",
    "updated_at",
];
const WIDE_SPACES: [char; 2] = ['\u{a0}', '\u{3000}'];

/// The YAML and the body of `text`, if it has front matter. Blank lines stand in for the opening,
/// which keeps YAML's line numbers equal to the file's.
pub fn split(text: &str) -> Result<Option<(String, &str)>, ParseError> {
    let (first, mut rest) = text.trim_start().split_once('\n').unwrap_or((text, ""));
    if first.trim() != "---" {
        return Ok(None);
    }
    let opening = text[..text.len() - rest.len()].lines().count();
    let mut yaml = "\n".repeat(opening);
    for line in rest.split_inclusive('\n') {
        rest = &rest[line.len()..];
        if matches!(line.trim_end(), "---" | "...") {
            return Ok(Some((yaml, rest)));
        }
        yaml.push_str(line);
    }
    Err(ParseError::at(
        opening,
        "the frontmatter that starts here has no closing `---` line",
    ))
}

/// Front matter that has some of the `known` keys, and no other.
pub fn parse_keys<T: DeserializeOwned>(yaml: &str, known: &[&str]) -> Result<T, ParseError> {
    let mut keys = Map::new();
    if !yaml.trim().is_empty() {
        let written = read(yaml).or_else(|error| read(&with_plain_spacing(yaml)).or(Err(error)));
        for (key, value) in written? {
            let name = key.to_lowercase();
            let value = if known.contains(&name.as_str()) {
                tidy(&name, value).map_err(|cause| format!("`{key}`: {cause}"))
            } else {
                Err(format!("`{key}` is not one of `{}`", known.join("`, `")))
            };
            keys.insert(
                name,
                value.map_err(|message| error_at(yaml, &key, message))?,
            );
        }
    }
    deserialize(yaml, keys)
}

fn deserialize<T: DeserializeOwned>(yaml: &str, keys: Map<String, Value>) -> Result<T, ParseError> {
    serde_path_to_error::deserialize(Value::Object(keys)).map_err(|error| {
        let path = error.path().to_string();
        let key = path.split(['.', '[']).next().unwrap_or_default();
        error_at(yaml, key, format!("`{path}`: {}", error.inner()))
    })
}

pub fn parse(yaml: &str) -> Result<Frontmatter, ParseError> {
    let error = match parse_as_written(yaml) {
        Ok(front) => return Ok(front),
        Err(error) => error,
    };
    // Repairs come second, so that they can never change what valid YAML means.
    parse_as_written(&with_plain_spacing(yaml)).or(Err(error))
}

fn parse_as_written(yaml: &str) -> Result<Frontmatter, ParseError> {
    interpret(yaml, read(yaml)?)
}

/// A key that was probably meant to be `triggers`. It would pass for one of the person's own.
pub fn misspelt_triggers(front: &Frontmatter) -> Option<&str> {
    let is_near = |key: &&str| strsim::damerau_levenshtein(&key.to_lowercase(), "triggers") <= 2;
    front.other.keys().find(is_near)
}

pub fn render(front: &Frontmatter) -> proto::Result<String> {
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    serde_saphyr::to_string_with_options(front, options).map_err(Error::internal)
}

/// Renders `front` in place of `written`, which says `before`. The person's comments stay, and so
/// do their order and spelling of all that has not changed.
pub fn rewrite(written: &str, before: &Frontmatter, front: &Frontmatter) -> proto::Result<String> {
    let (old, new) = (render(before)?, render(front)?);
    if written == old {
        return Ok(new);
    }
    let written = match parse_as_written(written) {
        Ok(_) => written.to_owned(),
        Err(_) => with_plain_spacing(written),
    };
    let merged = yaml_edit::merge(&written, &old, &new);
    if parse_as_written(&merged).is_ok_and(|parsed| parsed == *front) {
        return Ok(merged);
    }
    Ok(yaml_edit::below_comments(&written, &new))
}

fn read(yaml: &str) -> Result<Map<String, Value>, ParseError> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, max_aliases: 0 },
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| explain_syntax(yaml, &error))
}

fn explain_syntax(yaml: &str, error: &serde_saphyr::Error) -> ParseError {
    let line = error
        .location()
        .map_or(1, |location| location.line() as usize)
        .max(1);
    let text = yaml.lines().nth(line - 1).unwrap_or_default();
    let may_need_quotes = text.contains(['*', '`', '@']) || text.matches(": ").count() > 1;
    let error = error.original_error();
    let cause = DefaultMessageFormatter
        .format_message(error)
        .replace(char::is_control, " ");
    let message = match error {
        serde_saphyr::Error::DuplicateMappingKey { .. } => {
            "this key stands twice; keep one".to_owned()
        }
        serde_saphyr::Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => {
            format!("values are nested more than {MAX_DEPTH} deep")
        }
        _ if may_need_quotes => format!(
            "{cause}; put quotes around a value that starts with *, ` or @, or holds a colon"
        ),
        _ => cause,
    };
    ParseError::at(line, message)
}

/// Repairs tabs and wide spaces in indentation, and a wide or missing space after a known key.
fn with_plain_spacing(yaml: &str) -> String {
    let repair = |line: &str| {
        let rest = line.trim_start_matches([' ', '\t', WIDE_SPACES[0], WIDE_SPACES[1]]);
        let indent: String = line[..line.len() - rest.len()]
            .chars()
            .map(|c| {
                if c == '\t' || c == '\u{3000}' {
                    "  "
                } else {
                    " "
                }
            })
            .collect();
        match rest.split_once([':', '：']) {
            Some((key, value)) if indent.is_empty() && REQUIRED.contains(&key) => {
                format!("{key}: {}", value.trim_start_matches(WIDE_SPACES))
            }
            _ => indent + rest,
        }
    };
    yaml.split_inclusive('\n').map(repair).collect()
}

fn interpret(yaml: &str, mut keys: Map<String, Value>) -> Result<Frontmatter, ParseError> {
    for key in REQUIRED {
        let value = take_required(yaml, &mut keys, key)?;
        let value =
            tidy(key, value).map_err(|cause| error_at(yaml, key, format!("`{key}`: {cause}")))?;
        keys.insert(key.to_owned(), value);
    }
    if line_of(yaml, "rule").is_some_and(|(line, _)| is_cut_by_comment(line)) {
        let message = "`rule`: YAML drops all that follows ` #`; put quotes around the text";
        return Err(error_at(yaml, "rule", message));
    }
    let front: Frontmatter = deserialize(yaml, keys)?;
    scope::check(&front.scope).map_err(|error| error_at(yaml, "scope", error.message))?;
    Ok(front)
}

/// Removes `key` in whatever letter case it is written, and returns its value.
fn take_required(
    yaml: &str,
    keys: &mut Map<String, Value>,
    key: &str,
) -> Result<Value, ParseError> {
    let exact = keys.remove(key);
    let other_case = keys
        .keys()
        .find(|other| other.eq_ignore_ascii_case(key))
        .cloned();
    let value = match (exact, other_case) {
        (Some(_), Some(other)) => {
            let message = format!("`{key}` stands twice, once as `{other}`");
            return Err(error_at(yaml, &other, message));
        }
        (None, Some(other)) => keys.remove(&other),
        (exact, None) => exact,
    };
    if let Some(value) = value {
        return Ok(value);
    }
    let unknown = keys
        .keys()
        .map(String::as_str)
        .filter(|other| !REQUIRED.contains(other));
    Err(match text::nearest(key, unknown) {
        Some(typo) => error_at(
            yaml,
            typo,
            format!("`{key}` is missing; is `{typo}` meant to be it?"),
        ),
        None => error_at(yaml, key, format!("`{key}` is missing")),
    })
}

pub fn error_at(yaml: &str, key: &str, message: impl Into<String>) -> ParseError {
    let line = line_of(yaml, key).map_or(1, |(_, number)| number);
    ParseError::at(line, message)
}

/// Returns the one of the `known` words that a person has written, in whatever case and width.
fn one_of(known: &[&str], written: &str) -> Result<Value, String> {
    let word = written
        .nfkc()
        .collect::<String>()
        .trim()
        .to_lowercase()
        .replace([' ', '_'], "-");
    if known.contains(&word.as_str()) {
        return Ok(word.into());
    }
    let mut message = format!(
        "unknown value `{word}`, expected one of `{}`",
        known.join("`, `")
    );
    if let Some(nearest) = text::nearest(&word, known.iter().copied()) {
        message.push_str(&format!("; did you mean `{nearest}`?"));
    }
    Err(message)
}

/// Turns the ways in which people write a value into the one that the format has.
fn tidy(key: &str, value: Value) -> Result<Value, String> {
    Ok(match (key, value) {
        ("status", Value::String(word)) => one_of(Status::VARIANTS, &word)?,
        ("severity", Value::String(word)) => one_of(Severity::VARIANTS, &word)?,
        ("category", Value::String(word)) => one_of(Category::VARIANTS, &word)?,
        ("schema_version" | "revision", Value::String(digits)) => digits
            .trim()
            .parse::<u32>()
            .map_or(digits.into(), Value::from),
        ("created_at" | "updated_at", Value::String(time)) => {
            Time::parse_loosely(&time)?.as_str().into()
        }
        ("rule" | "repo_id", Value::Number(number)) => number.to_string().into(),
        // Widening a rule to everything is too much to guess from a deleted line.
        ("scope", Value::Null) => {
            return Err("it is empty; write [] for the whole repository".to_owned());
        }
        ("scope", Value::String(glob))
            if glob.contains(", ") || (glob.contains(',') && !glob.contains('{')) =>
        {
            return Err(r#"write several globs as a list, like ["a/**", "b/**"]"#.to_owned());
        }
        ("scope", Value::String(glob)) => vec![glob].into(),
        (_, value) => value,
    })
}

fn line_of<'a>(yaml: &'a str, key: &str) -> Option<(&'a str, usize)> {
    yaml.lines().zip(1..).find(|(line, _)| {
        line.split_once(':')
            .is_some_and(|(found, _)| found.trim_matches(['"', '\'']).eq_ignore_ascii_case(key))
    })
}

/// Whether unquoted text holds something like ` #[derive]` or ` #123`, which is not meant as a
/// comment.
fn is_cut_by_comment(line: &str) -> bool {
    let value = line
        .split_once(':')
        .map_or("", |(_, value)| value.trim_start());
    !value.starts_with(['"', '\'', '|', '>'])
        && value
            .split_once(" #")
            .is_some_and(|(_, rest)| rest.starts_with(|c: char| !c.is_whitespace()))
}
