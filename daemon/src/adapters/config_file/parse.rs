//! Reading `config.json` as people save it, and saying exactly what is wrong when it cannot be
//! read.

use jsonc_parser::{Scanner, ScannerOptions, tokens::Token};
use rk_core::{
    model::config::{Config, Workspace},
    text::{self, ParseError},
};
use serde::de::DeserializeOwned;

pub fn config(bytes: &[u8]) -> Result<Config, ParseError> {
    let mut config: Config = relaxed_json(bytes)?;
    for (Workspace(mut root), name) in std::mem::take(&mut config.workspace_mappings) {
        if let Ok(rest) = root.strip_prefix("~") {
            let home = std::env::home_dir()
                .ok_or_else(|| invalid_mapping(&root, "is not an absolute path"))?;
            root = home.join(rest);
        }
        let earlier = config
            .workspace_mappings
            .insert(Workspace(root.clone()), name);
        if earlier.is_some() {
            return Err(invalid_mapping(&root, "is mapped twice"));
        }
    }
    Ok(config)
}

fn invalid_mapping(root: &std::path::Path, problem: &str) -> ParseError {
    let message = format!("`workspaceMappings`: `{}` {problem}", root.display());
    std::io::Error::other(message).into()
}

/// Turns comments and trailing commas into spaces, so that line numbers hold. It stops at the first
/// text that is no token, which the JSON parser then reports.
fn as_plain_json(text: &str) -> String {
    let mut plain = text.as_bytes().to_vec();
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut last_comma = None;
    while let Ok(Some(token)) = scanner.scan() {
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => {
                for byte in &mut plain[scanner.token_start()..scanner.token_end()] {
                    if *byte != b'\n' {
                        *byte = b' ';
                    }
                }
            }
            Token::Comma => last_comma = Some(scanner.token_start()),
            Token::CloseBrace | Token::CloseBracket => {
                if let Some(comma) = last_comma.take() {
                    plain[comma] = b' ';
                }
            }
            _ => last_comma = None,
        }
    }
    String::from_utf8_lossy(&plain).into_owned()
}

/// JSON that may have comments and trailing commas. A blank file is an empty object.
pub fn relaxed_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ParseError> {
    let text = as_plain_json(&spaces_made_plain(&text::decode(bytes)?));
    let text = if text.trim().is_empty() { "{}" } else { &text };
    if !text.trim_start().starts_with('{') {
        let line = text
            .lines()
            .position(|line| !line.trim().is_empty())
            .unwrap_or(0)
            + 1;
        return Err(ParseError::at(
            line,
            "expected a JSON object, starting with {",
        ));
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut parser)
        .map_err(|error| explain(text, &error.path().to_string(), error.inner()))?;
    parser.end().map_err(|error| explain(text, ".", &error))?;
    Ok(value)
}

/// Indentation pasted from a web page or typed with a Japanese input method.
fn spaces_made_plain(text: &str) -> String {
    text.split_inclusive('\n')
        .map(|line| line.trim_start_matches([' ', '\t', '\u{a0}', '\u{3000}']))
        .collect()
}

fn explain(text: &str, key: &str, error: &serde_json::Error) -> ParseError {
    let full = error.to_string();
    let cause = full
        .rsplit_once(" at line ")
        .map_or(full.as_str(), |(cause, _)| cause);
    // serde quotes the unknown word first and then the known ones.
    let mut quoted = cause.split('`').skip(1).step_by(2);
    let suggestion = quoted.next().and_then(|word| text::nearest(word, quoted));
    let line = text
        .lines()
        .nth(error.line().saturating_sub(1))
        .unwrap_or_default();
    let message = match suggestion {
        Some(known) if cause.starts_with("unknown field") => {
            format!("unknown key `{key}`; did you mean `{known}`?")
        }
        Some(known) if cause.starts_with("unknown variant") => {
            format!("`{key}`: {cause}; did you mean `{known}`?")
        }
        _ if error.is_data() && key != "." => {
            format!("`{key}`: {}", cause.replace("unknown field", "unknown key"))
        }
        _ if line.contains(['“', '”', '\'']) && error.is_syntax() => {
            format!("{cause}; JSON needs straight double quotes")
        }
        _ => cause.to_owned(),
    };
    ParseError::at(error.line().max(1), message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_reads_the_same_gives_the_same() {
        let plain = "{\n  \"repos\": [\"acme/app\"]\n}";
        let utf16: Vec<u8> = format!("\u{feff}{plain}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for saved in [
            format!("\u{feff}{}", plain.replace('\n', "\r\n")).into_bytes(),
            utf16,
            "// mine\n{\n\u{3000}\"repos\": [\"https://github.com/Acme/app\",], /* more later */\n}".into(),
        ] {
            assert_eq!(config(&saved).unwrap().repos, ["acme/app".parse().unwrap()]);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, line, expected) in [
            (
                "{\n\"llm\": {\n\"modle\": \"x\"}}",
                3,
                "unknown key `llm.modle`; did you mean `model`?",
            ),
            (
                "{\n\"llm\": {\"mode\": \"Anthropic\"}}",
                2,
                "did you mean `anthropic`?",
            ),
            (
                "{\"ingest\": {\"includeOutdated\": \"no\"}}",
                1,
                "`ingest.includeOutdated`: invalid type",
            ),
            (
                "{\"repos\": [],\n\"repos\": []}",
                2,
                "duplicate field `repos`",
            ),
            ("{\n“repos”: []}", 2, "straight double quotes"),
            (
                "{\"workspaceMappings\": {\"src\": \"a/b\"}}",
                1,
                "not an absolute path",
            ),
            ("[]", 1, "expected a JSON object"),
        ] {
            let flaw = config(text.as_bytes()).unwrap_err();
            assert_eq!(flaw.line, Some(line), "{text}");
            assert!(flaw.message.contains(expected), "{text}: {flaw:?}");
        }
    }
}
