use proptest::prelude::*;
use rk_core::testing::seeded;

use super::*;
use crate::adapters::github::wire::Many;

const STORED_LOGIN: Login = Login {
    host: "github.com",
    token_variable: None,
};
const ONE_NODE: &str = r#"{"data":{"nodes":[1]}}"#;

fn reply(exit_code: i32, stdout: &str, stderr: &str, login: Login) -> Reply<Many<u32>> {
    let output = Output {
        exit_code: Some(exit_code),
        stdout: stdout.into(),
        stderr: stderr.to_owned(),
    };
    read(&output, login, &Time::from_millis(0))
}

fn outcome(exit_code: i32, stdout: &str, stderr: &str) -> String {
    let Failure { cause, error } = match reply(exit_code, stdout, stderr, STORED_LOGIN).result {
        Ok(many) => return format!("{:?}", many.nodes),
        Err(failure) => failure,
    };
    match cause {
        Cause::Transient => format!("passing {}", error.code),
        Cause::Unreachable => "unreachable".to_owned(),
        Cause::TooHeavy | Cause::TimedOut => "too heavy".to_owned(),
        Cause::RateLimited(until) => format!("limited {:?}", until.map(|at| at.millis() / 1000)),
        Cause::UnknownField(field) => format!("unknown {}.{}", field.of_type, field.name),
        Cause::NotFound => "not found".to_owned(),
        Cause::Rejected => format!("rejected {}", error.code),
        Cause::LoggedOut | Cause::BadCertificate | Cause::Broken => format!("fatal {}", error.code),
    }
}

fn http(status: u16, extra: &str, body: &str) -> String {
    let budget =
        "X-Ratelimit-Limit: 5000\r\nX-Ratelimit-Remaining: 7\r\nX-Ratelimit-Reset: 900\r\n";
    format!("HTTP/2.0 {status} Whatever\n{budget}{extra}\r\n{body}")
}

fn error(kind: &str, message: &str) -> String {
    format!(r#"{{"errors":[{{"type":"{kind}","message":"{message}"}}]}}"#)
}

fn message(text: &str) -> String {
    format!(r#"{{"message":"{text}"}}"#)
}

#[track_caller]
fn assert_means(status: u16, body: &str, expected: &str) {
    assert_eq!(outcome(1, &http(status, "", body), ""), expected, "{body}");
}

#[test]
fn data_counts_only_when_it_is_whole_and_comes_without_errors() {
    assert_means(200, ONE_NODE, "[1]");
    assert_means(200, r#"{"data":{"nod"#, "passing GITHUB_RESPONSE_INVALID");
    let with_null = r#"{"data":{"nodes":[null]}}"#;
    assert_means(200, with_null, "rejected GITHUB_RESPONSE_INVALID");
    let partial = r#"{"data":{"nodes":[1]},"errors":[{"message":"odd"}]}"#;
    assert_means(200, partial, "rejected GITHUB_GRAPHQL_ERROR");
}

#[test]
fn every_form_of_a_timeout_asks_for_a_smaller_request() {
    let too_slow = "We couldn't respond to your request in time.";
    for (status, body) in [
        (502, "<html>".to_owned()),
        (504, String::new()),
        (502, message(too_slow)),
        (503, message(too_slow)),
        (200, error("", too_slow)),
        (200, error("", "timedout")),
        (200, error("", "This may be the result of a timeout")),
        (200, error("", "Something went wrong while executing")),
        (200, error("RESOURCE_LIMITS_EXCEEDED", "x")),
    ] {
        assert_means(status, &body, "too heavy");
    }
}

#[test]
fn other_server_errors_pass() {
    for status in [408, 500, 503] {
        assert_means(status, "<html>", "passing GITHUB_UNAVAILABLE");
    }
    let unavailable = error("SERVICE_UNAVAILABLE", "x");
    assert_means(200, &unavailable, "passing GITHUB_UNAVAILABLE");
}

#[test]
fn a_name_in_a_message_is_not_taken_for_its_wording() {
    let missing = error("NOT_FOUND", "No Repository 'a/timeout'.");
    assert_means(200, &missing, "not found");
    let unknown = error("", "Field 'timeout' doesn't exist on type 'Review'");
    assert_means(200, &unknown, "unknown Review.timeout");
}

#[test]
fn a_rate_limit_ends_when_github_says() {
    let secondary = message("secondary rate limit");
    assert_means(200, &error("RATE_LIMIT", "x"), "limited Some(900)");
    assert_means(403, &secondary, "limited None");
    let for_a_user = message("API rate limit exceeded for user ID 7.");
    assert_means(403, &for_a_user, "limited None");
    let with_end = http(403, "Retry-After: 30\r\n", &secondary);
    assert_eq!(outcome(1, &with_end, ""), "limited Some(30)");
}

#[test]
fn a_lost_login_is_no_rate_limit_and_has_no_budget() {
    for (status, text) in [
        (401, "Bad credentials"),
        (403, "API rate limit exceeded for 192.0.2.7."),
        (429, "API rate limit exceeded for 2001:db8::7."),
    ] {
        assert_means(status, &message(text), "fatal GH_NOT_LOGGED_IN");
        let answer = http(status, "", &message(text));
        assert!(reply(1, &answer, "", STORED_LOGIN).budget.is_none());
    }
}

#[test]
fn a_refusal_comes_with_its_remedy() {
    let remedy = |answer: &str, login| match reply(1, answer, "", login).result {
        Err(Failure { cause, error }) if cause.is_fatal() => error.to_string(),
        other => panic!("{:?}", other.err()),
    };
    let with_token = Login {
        token_variable: Some("GITHUB_TOKEN"),
        ..STORED_LOGIN
    };
    assert!(remedy(&http(401, "", ""), with_token).contains("unset GITHUB_TOKEN"));
    assert!(remedy(&http(401, "", ""), STORED_LOGIN).contains("gh auth login"));
    assert!(remedy(&http(403, "", &message("SAML")), STORED_LOGIN).contains("gh auth refresh"));

    let link = "https://github.com/orgs/acme/sso?authorization_request=abc";
    let header = format!("X-Github-Sso: required; url={link}\r\n");
    for (status, body) in [(200, error("FORBIDDEN", "SAML")), (403, message("SAML"))] {
        assert!(remedy(&http(status, &header, &body), STORED_LOGIN).contains(link));
    }
}

#[test]
fn what_a_wrapper_prints_is_passed_over() {
    let answer = http(200, "", ONE_NODE);
    for printed in [
        format!("toolbox uses gh@2.90.0\n\n{answer}"),
        format!("\x1b]0;gh\x07{answer}"),
        format!("{answer}\ndone in 0.2 s\n"),
    ] {
        assert_eq!(outcome(0, &printed, ""), "[1]", "{printed}");
    }
}

#[test]
fn no_answer_is_never_an_empty_answer() {
    assert_eq!(outcome(0, "", ""), "fatal GITHUB_RESPONSE_INVALID");
    assert_eq!(outcome(4, "", ""), "fatal GH_NOT_LOGGED_IN");
    for (complaint, expected) in [
        ("error connecting to api.github.com", "unreachable"),
        ("banner\nnet/http: TLS handshake timeout", "unreachable"),
        ("dial tcp: lookup github.com: i/o timeout", "unreachable"),
        ("tls: x509: unknown authority", "fatal GITHUB_UNREACHABLE"),
        ("http2: server sent GOAWAY", "passing GITHUB_UNAVAILABLE"),
        ("context deadline exceeded", "passing GITHUB_UNAVAILABLE"),
        ("unknown flag: --input", "fatal GH_EXECUTION_FAILED"),
    ] {
        assert_eq!(outcome(1, "", complaint), expected, "{complaint}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_answer_cut_anywhere_is_a_fault(kept in 0.0..1.0, junk in "[^}]{0,3}") {
        let whole = http(200, "", r#"{"data":{"nodes":[1,2]}}"#);
        let cut = format!("{}{junk}", &whole[..(whole.len() as f64 * kept) as usize]);
        prop_assert!(!outcome(0, &cut, "").starts_with('['));
    }
}
