//! A rule as text to edit, the same in the console and in `$EDITOR`: a `name: value` line for each
//! field, a blank line, and then the explanation.

use std::str::FromStr;

use proto::calls::{ItemView, Patch};
use strum::VariantNames;

use crate::sanitize::{self, one_line};

/// The item as it would be once approved.
pub fn text_of(item: &ItemView) -> String {
    let current = item.current.clone();
    let change = item.change.clone().unwrap_or_default();
    let mut text = format!(
        "rule: {}\nseverity: {}\ncategory: {}\n",
        one_line(&change.rule.unwrap_or(current.rule)),
        change.severity.unwrap_or(current.severity),
        change.category.unwrap_or(current.category),
    );
    let scope = change.scope.unwrap_or(current.scope);
    if scope.is_empty() {
        text += "scope:\n";
    }
    for glob in &scope {
        text += &format!("scope: {}\n", one_line(glob.as_str()));
    }
    let detail = sanitize::editable(&change.detail.unwrap_or(current.detail));
    format!("{text}\n{}", detail.trim_end())
}

/// Only the fields that differ are patched, so that what was not touched keeps its exact text.
pub fn patch_between(before: &str, after: &str) -> Result<Patch, String> {
    let before = parse(before).unwrap_or_default();
    let after = parse(after)?;
    Ok(Patch {
        rule: if_changed(before.rule, after.rule),
        detail: if_changed(before.detail, after.detail),
        category: if_changed(before.category, after.category),
        severity: if_changed(before.severity, after.severity),
        scope: if_changed(before.scope, after.scope),
        triggers: None,
    })
}

fn if_changed<T: PartialEq>(before: Option<T>, after: Option<T>) -> Option<T> {
    if before == after { None } else { after }
}

fn parse(text: &str) -> Result<Patch, String> {
    let mut lines = text.trim_start_matches('\u{feff}').trim_start().lines();
    let mut patch = Patch {
        scope: Some(Vec::new()),
        ..Patch::default()
    };
    let fields = lines.by_ref().take_while(|line| !line.trim().is_empty());
    for (line, number) in fields.zip(1..) {
        parse_field(line, &mut patch).map_err(|complaint| format!("Line {number}: {complaint}"))?;
    }
    if patch.rule.is_none() {
        return Err("The `rule:` line is missing.".to_owned());
    }
    let detail = lines.collect::<Vec<_>>().join("\n");
    patch.detail = detail.trim().parse().ok();
    Ok(patch)
}

fn parse_field(line: &str, patch: &mut Patch) -> Result<(), String> {
    let (name, value) = line.split_once(':').unwrap_or_default();
    let value = value.trim();
    match name.trim() {
        "rule" => patch.rule = Some(value.parse()?),
        "severity" => patch.severity = Some(parse_word(value)?),
        "category" => patch.category = Some(parse_word(value)?),
        "scope" if value.is_empty() => {}
        "scope" if value.contains(", ") => {
            return Err("give each glob a `scope:` line of its own".to_owned());
        }
        "scope" => patch.scope.get_or_insert_default().push(value.parse()?),
        _ => {
            return Err("expected rule:, severity:, category: or scope:, \
                        and a blank line before the explanation"
                .to_owned());
        }
    }
    Ok(())
}

fn parse_word<T: FromStr + VariantNames>(value: &str) -> Result<T, String> {
    value
        .to_lowercase()
        .parse()
        .map_err(|_| format!("write one of {}", T::VARIANTS.join(", ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const BEFORE: &str = "rule: A: b\nseverity: should\ncategory: docs\nscope: src/**\n\nWhy.";

    #[test]
    fn only_what_was_edited_is_patched() {
        let after = BEFORE
            .replace("should", "Must")
            .replace(" src/**", "")
            .replace('\n', "\r\n");
        let patch = patch_between(BEFORE, &after).unwrap();
        assert_eq!(json!(patch), json!({"severity": "must", "scope": []}));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (old, new, expected) in [
            (
                "should",
                "maybe",
                "Line 2: write one of must, should, consider",
            ),
            (
                "src/**",
                "a, b",
                "Line 4: give each glob a `scope:` line of its own",
            ),
            ("rule: A: b\n", "", "The `rule:` line is missing."),
        ] {
            let complaint = patch_between(BEFORE, &BEFORE.replace(old, new)).unwrap_err();
            assert_eq!(complaint, expected);
        }
    }
}
