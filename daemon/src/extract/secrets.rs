//! Finding credentials in what is about to leave, and masking e-mail addresses.

use std::{borrow::Cow, sync::LazyLock};

use proto::calls::Finding;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::text::pattern;

/// Kind and pattern, in ASCII mode: a key may follow Japanese text without a space.
const CREDENTIALS: [(&str, &str); 8] = [
    ("provider_api_key", r"\bsk-[\w-]{10,}"),
    (
        "github_token",
        r"\bgh[oprsu]_[[:alnum:]]{20,}|github_pat_\w{20,}",
    ),
    ("slack_token", r"xox[abprs]-[[:alnum:]-]{10,}"),
    ("aws_access_key_id", r"\bAKIA[A-Z0-9]{16}\b"),
    ("google_api_key", r"\bAIza[\w-]{35}"),
    ("private_key_block", r"BEGIN [A-Z0-9 ]*PRIVATE KEY"),
    (
        "authorization_header",
        r#"(?i)\bauthorization["']?\s*:\s*["']?(?:bearer|basic)\s+[!-~]"#,
    ),
    // A name that goes on with `(`, `::` or `<` is code, as in `token = CancellationToken::new()`.
    (
        "generic_secret_assignment",
        r#"(?i)(?:\b|_)(?:api[_-]?key|secret|token|password|credential)s?["']?\s*[:=]\s*["']?[\w-]{16,}(?u:$|[^(:<A-Za-z0-9_-])"#,
    ),
];

static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    CREDENTIALS
        .iter()
        .map(|(kind, source)| (*kind, pattern(&format!("(?-u){source}"))))
        .collect()
});

static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)\w[\w.%+-]*@(?:(?:[[:alnum:]-]+\.)+[[:alpha:]]{2,}|\d{1,3}(?:\.\d{1,3}){3})")
});

pub fn mask_emails(text: &str) -> Cow<'_, str> {
    EMAIL.replace_all(text, "[email]")
}

/// Scans every string in the JSON form of `payload`, so that a field added later cannot be forgotten.
pub fn scan(payload: &impl Serialize) -> Vec<Finding> {
    let mut findings = Vec::new();
    visit(
        &serde_json::to_value(payload).unwrap_or_default(),
        "$",
        &mut findings,
    );
    findings
}

fn visit(value: &Value, path: &str, findings: &mut Vec<Finding>) {
    match value {
        Value::String(text) => {
            let kinds = PATTERNS
                .iter()
                .filter(|(_, pattern)| pattern.is_match(text));
            findings.extend(kinds.map(|(kind, _)| Finding {
                kind: (*kind).to_owned(),
                path: path.to_owned(),
            }));
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| visit(item, &format!("{path}[{index}]"), findings)),
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, field)| visit(field, &format!("{path}.{key}"), findings)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_is_found_with_its_place() {
        // Assembled here, so that no scanner takes this file for a leak.
        let filler = |length| "A1".repeat(length).chars().take(length).collect::<String>();
        let samples = [
            format!("鍵はsk-{}です", filler(12)),
            format!("ghp_{}", filler(24)),
            format!("xoxb-{}", filler(12)),
            format!("AKIA{}", filler(16)),
            format!("AIza{}", filler(35)),
            format!("-----BEGIN RSA {} KEY-----", "PRIVATE"),
            "Authorization: Bearer x".to_owned(),
            format!("DB_PASSWORD = '{}'", filler(16)),
        ];
        for (sample, (kind, _)) in samples.iter().zip(CREDENTIALS) {
            let findings = scan(&serde_json::json!({"comments": [{"body": sample}]}));
            assert_eq!(
                findings,
                [Finding {
                    kind: kind.to_owned(),
                    path: "$.comments[0].body".to_owned()
                }]
            );
        }
    }

    #[test]
    fn ordinary_code_is_no_credential() {
        assert_eq!(
            scan(&[
                "let token = CancellationToken::new();",
                "task-scheduler-name",
                "password: short"
            ]),
            []
        );
    }

    #[test]
    fn addresses_are_masked_and_versions_are_not() {
        assert_eq!(
            mask_emails("+a.b@example.co.jp, root@10.0.0.1, left-pad@1.3.0"),
            "+[email], [email], left-pad@1.3.0"
        );
    }
}
