//! A rule as text to edit, the same in the console and in `$EDITOR`.

use std::str::FromStr;

use proto::calls::{AddKnowledge, ItemView, Patch};
use strum::VariantNames;

use crate::terminal::{harmless, one_line};

/// The item as it would be once approved.
pub fn text_of(item: &ItemView) -> String {
    let (
        AddKnowledge {
            rule,
            detail,
            category,
            severity,
            scope,
            ..
        },
        change,
    ) = (
        item.current.clone(),
        item.change.clone().unwrap_or_default(),
    );
    let scope = change.scope.unwrap_or(scope);
    let scope: String = if scope.is_empty() {
        "scope:\n".to_owned()
    } else {
        scope
            .iter()
            .map(|glob| format!("scope: {}\n", one_line(glob.as_str())))
            .collect()
    };
    let detail = change.detail.unwrap_or(detail);
    format!(
        "rule: {}\nseverity: {}\ncategory: {}\n{scope}\n{}",
        one_line(&change.rule.unwrap_or(rule)),
        change.severity.unwrap_or(severity),
        change.category.unwrap_or(category),
        detail
            .split('\t')
            .map(harmless)
            .collect::<Vec<_>>()
            .join("\t")
            .trim_end(),
    )
}

/// Only the fields that differ, so that what was not touched keeps its exact text.
pub fn patch_between(before: &str, after: &str) -> Result<Patch, String> {
    fn changed<T: PartialEq>(before: Option<T>, after: Option<T>) -> Option<T> {
        after.filter(|after| Some(after) != before.as_ref())
    }
    let (before, after) = (parse(before).unwrap_or_default(), parse(after)?);
    Ok(Patch {
        rule: changed(before.rule, after.rule),
        detail: changed(before.detail, after.detail),
        category: changed(before.category, after.category),
        severity: changed(before.severity, after.severity),
        scope: changed(before.scope, after.scope),
    })
}

fn parse(text: &str) -> Result<Patch, String> {
    fn word<W: FromStr + VariantNames>(value: &str) -> Result<W, String> {
        value
            .to_lowercase()
            .parse()
            .map_err(|_| format!("write one of {}", W::VARIANTS.join(", ")))
    }
    let mut lines = text.trim_start_matches('\u{feff}').trim_start().lines();
    let mut patch = Patch {
        scope: Some(Vec::new()),
        ..Patch::default()
    };
    for (line, number) in lines
        .by_ref()
        .take_while(|line| !line.trim().is_empty())
        .zip(1..)
    {
        let read =
            match line.split_once(':').map(|(key, value)| (key.trim(), value.trim())) {
                Some(("rule", value)) => value.parse().map(|rule| patch.rule = Some(rule)),
                Some(("severity", value)) => word(value).map(|severity| patch.severity = Some(severity)),
                Some(("category", value)) => word(value).map(|category| patch.category = Some(category)),
                Some(("scope", "")) => Ok(()),
                Some(("scope", value)) if value.contains(", ") => {
                    Err("give each glob a `scope:` line of its own".to_owned())
                }
                Some(("scope", value)) => value.parse().map(|glob| patch.scope.get_or_insert_default().push(glob)),
                _ => Err("expected rule:, severity:, category: or scope:, and a blank line before the explanation"
                    .to_owned()),
            };
        read.map_err(|complaint| format!("Line {number}: {complaint}"))?;
    }
    patch.detail = lines.collect::<Vec<_>>().join("\n").trim().parse().ok();
    if patch.rule.is_none() {
        Err("The `rule:` line is missing.".to_owned())
    } else {
        Ok(patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_edited_is_patched() {
        let before = "rule: A: b\nseverity: should\ncategory: docs\nscope: src/**\n\nWhy.";
        let patch = patch_between(
            before,
            &before
                .replace("should", "Must")
                .replace(" src/**", "")
                .replace('\n', "\r\n"),
        )
        .unwrap();
        assert_eq!(
            serde_json::json!(patch),
            serde_json::json!({"severity": "must", "scope": []})
        );
        assert_eq!(
            patch_between(before, &before.replace("should", "maybe")).unwrap_err(),
            "Line 2: write one of must, should, consider"
        );
    }
}
