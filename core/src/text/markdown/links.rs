//! Shortens long bare links to the part that tells a reader where they lead.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use crate::text::pattern;

const MAX_LINK_BYTES: usize = 60;

/// A link does not include the punctuation that ends its sentence.
static LINK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"https?://[!-~&&[^<>"`]]*[A-Za-z0-9/=_-]"#));

pub fn shortened(text: &str) -> Cow<'_, str> {
    LINK.replace_all(text, |link: &Captures| short_form(&link[0]))
}

fn short_form(link: &str) -> String {
    if link.len() <= MAX_LINK_BYTES {
        return link.to_owned();
    }
    let address = link.split(['?', '#']).next().unwrap_or(link);
    let parts: Vec<&str> = address.split('/').filter(|part| !part.is_empty()).collect();
    match parts[..] {
        [_, _, owner, repo, "issues" | "pull", number, ..] if number.parse::<u64>().is_ok() => {
            format!("{owner}/{repo}#{number}")
        }
        [_, _, _, _, "blob" | "tree", _, ref path @ ..] if !path.is_empty() => path.join("/"),
        _ if address.len() <= MAX_LINK_BYTES => address.to_owned(),
        [scheme, host, .., last] if last.len() <= MAX_LINK_BYTES => {
            format!("{scheme}//{host}/…/{last}")
        }
        [scheme, host, ..] => format!("{scheme}//{host}/…"),
        _ => address.to_owned(),
    }
}
