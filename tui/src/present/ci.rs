//! What `check` found, for machines that show it beside the code: SARIF 2.1.0, and the annotations
//! of GitHub Actions.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proto::{
    VERSION,
    calls::{CheckedChange, LineFinding},
    sha256_hex,
    vocabulary::Severity,
};
use serde_json::{Value, json};

use crate::sanitize::one_line;

const TOOL: &str = "repo-knowledge";
/// The rule of a model's finding that is for no rule of the repository's.
const REVIEW: &str = "review";

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// The strongest come first, because a step shows only ten of each level.
pub fn annotations(checked: &CheckedChange) -> String {
    let mut findings = Vec::from_iter(&checked.findings);
    findings.sort_by_key(|finding| finding.group());
    let mut text = String::new();
    for finding in findings {
        let level = level(finding.severity(), "notice");
        let path = escaped(&finding.path)
            .replace(':', "%3A")
            .replace(',', "%2C");
        let (line, message) = (finding.line, escaped(&message(finding)));
        text += &format!("::{level} file={path},line={line},title={TOOL}::{message}\n");
    }
    for gap in gaps(checked) {
        text += &format!("::warning title={TOOL}::{}\n", escaped(&gap));
    }
    text + &super::check::summary(checked)
}

fn escaped(text: &str) -> String {
    let text = text.replace('%', "%25");
    text.replace('\r', "%0D").replace('\n', "%0A")
}

pub fn sarif(checked: &CheckedChange) -> Value {
    let rules = checked.findings.iter().flat_map(|finding| &finding.rule);
    let mut rules = Vec::from_iter(rules);
    rules.sort_by_key(|rule| &rule.rule_id);
    rules.dedup();
    let rules = rules.into_iter().map(|rule| {
        json!({
            "id": rule.rule_id,
            "shortDescription": sarif_message(&one_line(&rule.rule)),
            "defaultConfiguration": {"level": level(rule.severity, "note")},
        })
    });
    let gaps = gaps(checked).into_iter();
    let gaps = gaps.map(|gap| json!({"level": "warning", "message": sarif_message(&gap)}));
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": TOOL, "version": VERSION, "rules": Vec::from_iter(rules)}},
            "invocations": [{
                "executionSuccessful": checked.is_complete(),
                "toolExecutionNotifications": Vec::from_iter(gaps),
            }],
            "results": Vec::from_iter(checked.findings.iter().map(sarif_result)),
        }],
    })
}

fn sarif_result(finding: &LineFinding) -> Value {
    let rule = finding.rule.as_ref();
    let rule = rule.map_or(REVIEW, |rule| rule.rule_id.as_str());
    let uri = utf8_percent_encode(&finding.path, ESCAPED_IN_PATH).to_string();
    // It stays the same when lines are added above.
    let fingerprint = sha256_hex([rule, &finding.path, &finding.text].join("\0"));
    json!({
        "ruleId": rule,
        "level": level(finding.severity(), "note"),
        "message": sarif_message(&message(finding)),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": finding.line.max(1)},
        }}],
        "partialFingerprints": {"lineText/v1": fingerprint},
    })
}

/// In SARIF, braces mark a placeholder, and brackets a link.
fn sarif_message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({"text": text.replace('[', r"\[").replace(']', r"\]")})
}

fn level(severity: Severity, lowest: &str) -> &str {
    match severity {
        Severity::Must => "error",
        Severity::Should => "warning",
        Severity::Consider => lowest,
    }
}

fn message(finding: &LineFinding) -> String {
    let mut lines = Vec::from_iter(finding.reason.clone());
    if let Some(rule) = &finding.rule {
        lines.push(rule.rule.clone());
        lines.extend(rule.url.iter().map(|url| format!("Asked before: {url}")));
    }
    Vec::from_iter(lines.iter().map(|line| one_line(line))).join("\n")
}

/// What the findings do not cover.
fn gaps(checked: &CheckedChange) -> Vec<String> {
    let mut gaps = Vec::from_iter(checked.problems.iter().map(ToString::to_string));
    if let Some(model) = &checked.model {
        gaps.extend(
            model
                .withheld_files
                .iter()
                .chain(&model.oversized_files)
                .cloned(),
        );
    }
    if checked.omitted_finding_count > 0 {
        gaps.push(format!("{} more findings", checked.omitted_finding_count));
    }
    let gaps = gaps
        .iter()
        .map(|gap| format!("Not checked or not listed: {}", one_line(gap)));
    gaps.chain(super::check::rules_without_files(checked))
        .collect()
}
