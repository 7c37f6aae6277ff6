//! Makes other people's text safe to show, so that what a person approves is what an agent gets.
//!
//! [`visible`] is for text that a person reads and [`for_agent`] for text that a model reads. Both
//! are idempotent, take linear time, and return their input unchanged when it is ordinary.

mod invisible;
mod markup;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde_json::Value;

pub use invisible::replace_invisible;

/// What a reader sees in place of a run of invisible characters.
pub const INVISIBLE_MARKER: &str = "[invisible]";

/// Gives "1 rule" or "2 rules".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// Replaces each run of characters that a reader cannot see by [`INVISIBLE_MARKER`].
///
/// Tabs and line ends (`\n` and `\r\n`) stay. So do the invisible characters that emoji, variant
/// forms of ideographs, joining scripts and right-to-left prose need, in the places where they
/// need them.
pub fn visible(text: &str) -> Cow<'_, str> {
    replace_invisible(text, |_run, output| output.push_str(INVISIBLE_MARKER))
}

/// The same JSON document, with its invisible characters written as `\uXXXX`.
pub fn visible_json(document: &str) -> Cow<'_, str> {
    replace_invisible(document, |run, output| {
        for unit in run.encode_utf16() {
            output.push_str(&format!("\\u{unit:04x}"));
        }
    })
}

/// Does what [`visible`] does, and writes `&lt;` for the `<` of any tag that imitates the markup
/// of an agent's harness, such as `</system-reminder>` or `<|im_start|>`.
pub fn for_agent(text: &str) -> Cow<'_, str> {
    let shown = visible(text);
    match markup::escape_harness_tags(&shown) {
        Some(escaped) => Cow::Owned(escaped),
        None => shown,
    }
}

/// Applies `replace` to every key and string of a JSON value.
pub(crate) fn replace_in_json(value: Value, replace: fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => replace(&text).into(),
        Value::Array(items) => items
            .into_iter()
            .map(|item| replace_in_json(item, replace))
            .collect(),
        Value::Object(members) => Value::Object(replace_in_members(members, replace)),
        other => other,
    }
}

/// Does what [`replace_in_json`] does, for the members of an object.
pub(crate) fn replace_in_members<M>(members: M, replace: fn(&str) -> String) -> M
where
    M: IntoIterator<Item = (String, Value)> + FromIterator<(String, Value)>,
{
    members
        .into_iter()
        .map(|(key, value)| (replace(&key), replace_in_json(value, replace)))
        .collect()
}
