//! Finds credentials in what is about to leave the machine, and masks e-mail addresses.

use std::{borrow::Cow, sync::LazyLock};

use proto::calls::Finding;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::text::pattern;

/// Each kind of credential with its pattern, in which the group `value` is the secret part. They
/// are matched in ASCII mode, because a key may follow Japanese text without a space.
const CREDENTIALS: [(&str, &str); 8] = [
    ("provider_api_key", r"\bsk-(?<value>[\w-]{10,})"),
    (
        "github_token",
        r"(?:\bgh[oprsu]_|github_pat_)(?<value>\w{20,})",
    ),
    ("slack_token", r"xox[abprs]-(?<value>[[:alnum:]-]{10,})"),
    ("aws_access_key_id", r"\bAKIA(?<value>[A-Z0-9]{16})\b"),
    ("google_api_key", r"\bAIza(?<value>[\w-]{35,})"),
    ("private_key_block", r"BEGIN [A-Z0-9 ]*PRIVATE KEY"),
    // A value that starts with any other character is a template, as in `<token>` or `${TOKEN}`.
    (
        "authorization_header",
        r#"(?i)\bauthorization["']?\s*:\s*["'`]?(?:bearer|basic)\s+["'<]?(?<value>[\w+/=~-][\w+/=~.-]*)"#,
    ),
    // A name that goes on with `(`, `::` or `<` is code, as in `token = CancellationToken::new()`.
    (
        "generic_secret_assignment",
        r#"(?i)(?:\b|_)(?:api[_-]?key|secret|token|password|credential)s?["']?\s*[:=]\s*["']?(?<value>[\w-]{16,})(?u:$|[^(:<A-Za-z0-9_-])"#,
    ),
];

/// A value that is made only of these words describes a credential and is not one.
const PLACEHOLDER_WORDS: &str = "a access account an and ant api api03 app auth base64 bearer bot change \
    changeme client credential credentials dummy encoded example fake for gh github goes header \
    headers here id in insert is jwt key me my name not oauth of openai or pass password pat \
    personal placeholder proj put real redacted refresh removed replace sample scheme secret service \
    session slack some string test the this to token tokens user username value with your";

static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    CREDENTIALS
        .iter()
        .map(|(kind, source)| (*kind, pattern(&format!("(?-u){source}"))))
        .collect()
});

/// One word of a name in snake, kebab or camel case.
static PART: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]?[a-z0-9]+|[A-Z0-9]+"));

static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)\w[\w.%+-]*@(?:(?:[[:alnum:]-]+\.)+[[:alpha:]]{2,}|\d{1,3}(?:\.\d{1,3}){3})")
});

pub fn mask_emails(text: &str) -> Cow<'_, str> {
    EMAIL.replace_all(text, "[email]")
}

/// Scans every string in the JSON form of `payload`, so that a field added later cannot be
/// forgotten.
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
            for (kind, pattern) in PATTERNS.iter() {
                if has_credential(text, pattern) {
                    findings.push(Finding {
                        kind: (*kind).to_owned(),
                        path: path.to_owned(),
                    });
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                visit(item, &format!("{path}[{index}]"), findings);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                visit(field, &format!("{path}.{key}"), findings);
            }
        }
        _ => {}
    }
}

fn has_credential(text: &str, pattern: &Regex) -> bool {
    pattern.captures_iter(text).any(|found| {
        found
            .name("value")
            .is_none_or(|value| !is_placeholder(value.as_str()))
    })
}

/// Whether every part of the value is a word such as `YOUR` or `token`, or a filler such as `xxxx`.
/// One part that could be random makes it a credential, whatever stands around that part.
fn is_placeholder(value: &str) -> bool {
    // The examples in AWS's documentation end like this.
    if value.len() == 16 && value.ends_with("EXAMPLE") {
        return true;
    }
    PART.find_iter(value).all(|part| {
        let part = part.as_str().to_ascii_lowercase();
        let is_filler =
            part.bytes().all(|byte| byte == b'x') || part.bytes().all(|byte| byte == b'0');
        is_filler
            || PLACEHOLDER_WORDS
                .split_whitespace()
                .any(|word| word == part)
    })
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
            format!("Authorization: Bearer {}", filler(4)),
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
    fn a_placeholder_is_no_credential() {
        for text in [
            "Send `Authorization: Bearer <token>`, never a query.",
            "Authorization: Bearer <your access token>",
            "Authorization: Bearer ${{ secrets.TOKEN }}",
            "Authorization: `Bearer ${token}`",
            r#"{"Authorization": "Bearer " + token}"#,
            "Authorization: Bearer %s",
            "Authorization: Bearer ...",
            "Authorization: Bearer ***",
            "Authorization: Bearer YOUR_API_KEY.",
            "Use the Authorization: Bearer header.",
            "Authorization: Basic base64(user:password)",
            "api_key = 'your-api-key-goes-here'",
            "token: yourAccessTokenHere",
            "sk-your-key-here",
            &format!("sk-ant-api03-{}", "x".repeat(20)),
            &format!("ghp_{}", "X".repeat(36)),
            &format!("AKIA{}EXAMPLE", "IOSFODNN7"),
        ] {
            assert_eq!(scan(&text), [], "{text}");
        }
    }

    #[test]
    fn a_credential_is_found_beside_or_inside_a_placeholder() {
        let random = "q7Zk".repeat(5);
        for text in [
            format!("Authorization: Bearer <token>, so Authorization: Bearer {random}"),
            format!("Authorization: Bearer <{random}>"),
            format!("Authorization: Bearer token.{random}"),
            format!("Authorization: Basic {random}=="),
            format!("sk-test-{random}"),
            format!("token = your_token_{random}"),
            format!("password = {}", "correct-horse-battery-staple"),
        ] {
            assert_eq!(scan(&text).len(), 1, "{text}");
        }
    }

    #[test]
    fn addresses_are_masked_and_versions_are_not() {
        assert_eq!(
            mask_emails("+a.b@example.co.jp, root@10.0.0.1, left-pad@1.3.0"),
            "+[email], [email], left-pad@1.3.0"
        );
    }
}
