//! The YAML of a rule file: forgiving where a person's meaning is plain, exact about the rest.

use proto::{Error, Time, calls::Frontmatter};
use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

use crate::{
    model::{
        scope,
        stored::{Loaded, StoredForm},
    },
    text::{self, ParseError},
};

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

pub fn parse(yaml: &str) -> Result<Frontmatter, ParseError> {
    let attempt = |yaml: &str| read(yaml).and_then(|keys| interpret(yaml, keys));
    // Repairs come second, so that they can never change what valid YAML means.
    attempt(yaml).or_else(|flaw| attempt(&with_plain_spacing(yaml)).map_err(|_| flaw))
}

pub fn render(front: &Frontmatter) -> proto::Result<String> {
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    serde_saphyr::to_string_with_options(&StoredForm(front), options).map_err(Error::internal)
}

fn read(yaml: &str) -> Result<Map<String, Value>, ParseError> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, max_aliases: 0 },
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line() as usize).max(1);
        let text = yaml.lines().nth(line - 1).unwrap_or_default();
        let cause = error.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        ParseError::at(
            line,
            if cause.contains("duplicate") {
                "this key stands twice; keep one".to_owned()
            } else if cause.to_lowercase().contains("depth") {
                format!("values are nested more than {MAX_DEPTH} deep")
            } else if text.contains(['*', '`', '@']) || text.matches(": ").count() > 1 {
                format!("{cause}; put quotes around a value that starts with *, ` or @, or holds a colon")
            } else {
                cause.to_owned()
            },
        )
    })
}

/// Tabs and wide spaces in indentation, and a wide or missing space after a known key.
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
    let flaw = |key: &str, message: String| {
        ParseError::at(line_of(yaml, key).map_or(1, |(_, number)| number), message)
    };
    for key in REQUIRED {
        let other_case = keys
            .keys()
            .find(|other| *other != key && other.eq_ignore_ascii_case(key))
            .cloned();
        let value = match (keys.remove(key), other_case) {
            (Some(_), Some(other)) => {
                return Err(flaw(
                    &other,
                    format!("`{key}` stands twice, once as `{other}`"),
                ));
            }
            (None, Some(other)) => keys.remove(&other),
            (value, None) => value,
        };
        let Some(value) = value else {
            let unknown = keys
                .keys()
                .map(String::as_str)
                .filter(|other| !REQUIRED.contains(other));
            return Err(match text::nearest(key, unknown) {
                Some(typo) => flaw(
                    typo,
                    format!("`{key}` is missing; is `{typo}` meant to be it?"),
                ),
                None => flaw(key, format!("`{key}` is missing")),
            });
        };
        let value = tidy(key, value).map_err(|cause| flaw(key, format!("`{key}`: {cause}")))?;
        keys.insert(key.to_owned(), value);
    }
    if line_of(yaml, "rule").is_some_and(|(line, _)| is_cut_by_comment(line)) {
        return Err(flaw(
            "rule",
            "`rule`: YAML drops all that follows ` #`; put quotes around the text".to_owned(),
        ));
    }
    let Loaded::<Frontmatter>(front) = serde_path_to_error::deserialize(Value::Object(keys))
        .map_err(|error| {
            let (path, cause) = (error.path().to_string(), error.inner().to_string());
            let mut quoted = cause.split('`').skip(1).step_by(2);
            let message = match quoted.next().and_then(|word| text::nearest(word, quoted)) {
                Some(known) => format!("`{path}`: {cause}; did you mean `{known}`?"),
                None => format!("`{path}`: {cause}"),
            };
            flaw(
                path.split(['.', '[']).next().unwrap_or_default(),
                message.replace("unknown variant", "unknown value"),
            )
        })?;
    scope::check(&front.scope).map_err(|error| flaw("scope", error.message))?;
    Ok(front)
}

/// Turns the ways in which people write a value into the one that the format has.
fn tidy(key: &str, value: Value) -> Result<Value, String> {
    Ok(match (key, value) {
        ("status" | "severity" | "category", Value::String(word)) => word
            .nfkc()
            .collect::<String>()
            .trim()
            .to_lowercase()
            .replace([' ', '_'], "-")
            .into(),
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

/// ` #[derive]` or ` #123` in unquoted text, as opposed to a deliberate ` # comment`.
fn is_cut_by_comment(line: &str) -> bool {
    let value = line
        .split_once(':')
        .map_or("", |(_, value)| value.trim_start());
    !value.starts_with(['"', '\'', '|', '>'])
        && value
            .split_once(" #")
            .is_some_and(|(_, rest)| rest.starts_with(|c: char| !c.is_whitespace()))
}
