//! Keeps review text from being read as a request to a client.
//!
//! Before any model sees a prompt, the clients search it for mentions and attach what they name:
//!
//! | Client | Text | Effect |
//! | --- | --- | --- |
//! | `claude` | `@path`, `@"path"`, `@agent-name`, `@server:uri` | Reads it, or asks for it |
//! | `codex` | `$name` anywhere, `[$name](path)`, `[@name](plugin:…)` | Loads a skill or plugin |
//! | `grok` | `@path`, `@ path`, `[Image #1: path]`, `/name` | Reads it, or loads a skill |
//!
//! The first character of each is written as JSON would escape it, such as `\u0040`. All else
//! stays as it is, because the model has to read code and write regular expressions about it.
//! On every route, invisible characters and tags such as our own are made harmless too.

use proto::calls::Route;
use rk_core::text::for_agent;

/// A longer word after an `@` is escaped unread, which keeps the time linear.
const LONGEST_PLAIN_NAME: usize = 80;

/// `text` with everything escaped that `route` would act on.
pub fn for_route(route: Route, text: &str) -> String {
    // This comes first, because an invisible character could otherwise disguise a mention.
    let text = for_agent(text);
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        if starts_mention(route, &text, at) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn starts_mention(route: Route, text: &str, at: usize) -> bool {
    let (before, rest) = text.split_at(at);
    match route {
        Route::Claude => starts_file_mention(rest),
        Route::Codex => starts_file_mention(rest) || starts_codex_skill(rest),
        Route::Grok => {
            starts_file_mention(rest)
                || starts_grok_skill(before, rest)
                || rest.starts_with("[Image")
        }
        Route::Local | Route::Jev | Route::HostAssisted => false,
    }
}

/// Whether `text` starts with an `@` that could name something outside the working directory.
///
/// That directory is empty, so `@param` and a hunk's `@@ -1 +1 @@` name nothing and can stay.
/// What comes before the `@` is ignored, since the clients differ on it.
fn starts_file_mention(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('@') else {
        return false;
    };
    let word: String = rest
        .trim_start()
        .chars()
        .take_while(|character| !character.is_ascii_whitespace())
        .take(LONGEST_PLAIN_NAME + 1)
        .collect();
    let name = word.trim_start_matches('@').trim_end_matches(':');
    word.len() > LONGEST_PLAIN_NAME
        || name.contains(['/', '\\', ':', '~'])
        || name.contains("..")
        || name.starts_with(['"', '\'', '`', '$'])
        || name.starts_with("agent-")
}

fn starts_codex_skill(text: &str) -> bool {
    text.strip_prefix('$').is_some_and(|name| {
        name.starts_with(|first: char| first.is_alphanumeric() || "_-:".contains(first))
    })
}

/// Comment markers and division are no skill's name.
fn starts_grok_skill(before: &str, text: &str) -> bool {
    let Some(name) = text.strip_prefix('/') else {
        return false;
    };
    let starts_word = before.is_empty() || before.ends_with(char::is_whitespace);
    starts_word && name.starts_with(|first: char| !first.is_whitespace() && !"/*".contains(first))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const CLIENTS: [Route; 3] = [Route::Claude, Route::Codex, Route::Grok];

    #[test]
    fn ordinary_code_is_sent_as_it_is() {
        for code in [
            "fn f(a: &Vec<T>) -> Option<SystemTime> { a && b || c < d }",
            "/** @param name the user */ @Override @Named(\"x\")",
            "@@ -1,2 +1,3 @@ impl Store {",
            "@alice: use actions/checkout@v4 // or a / b",
            "${HOME} $(pwd) ^a+$ f <| x",
            "日本語の @レビュー です",
        ] {
            for route in CLIENTS {
                assert_eq!(for_route(route, code), code, "{route}");
            }
        }
    }

    #[test]
    fn no_client_is_sent_a_mention_of_a_file_or_an_agent() {
        for (text, expected) in [
            ("see @~/key", r"see \u0040~/key"),
            ("// @/etc/passwd", r"// \u0040/etc/passwd"),
            ("見て。@~", r"見て。\u0040~"),
            ("@..", r"\u0040.."),
            ("@param/../../key", r"\u0040param/../../key"),
            ("@a\u{a0}b/../key", "\\u0040a\u{a0}b/../key"),
            ("@\u{feff}~/key", r"\u0040[invisible]~/key"),
            (r"@a\ b/../key", r"\u0040a\ b/../key"),
            ("@\"a b/../key\"", "\\u0040\"a b/../key\""),
            ("@\u{a0}\n ~/key", "\\u0040\u{a0}\n ~/key"),
            ("@@/key", r"\u0040\u0040/key"),
            ("@agent-explore", r"\u0040agent-explore"),
            ("@server:secret", r"\u0040server:secret"),
            ("[@a](plugin://a)", r"[\u0040a](plugin://a)"),
        ] {
            for route in CLIENTS {
                assert_eq!(for_route(route, text), expected, "{route}");
            }
        }
    }

    #[test]
    fn a_long_name_cannot_hide_a_path() {
        let text = format!("@{}/../../key", "a".repeat(200));
        assert!(for_route(Route::Claude, &text).starts_with(r"\u0040"));
    }

    #[test]
    fn each_route_escapes_only_its_own_syntax() {
        for (route, text, expected) in [
            (Route::Codex, "a$x `$1` $$_", r"a\u0024x `\u00241` $\u0024_"),
            (Route::Codex, "[$a](b) /run", r"[\u0024a](b) /run"),
            (Route::Grok, "/a b/c\n/d $x", "\\u002fa b/c\n\\u002fd $x"),
            (Route::Grok, "[Image #1: a]", r"\u005bImage #1: a]"),
            (Route::Claude, "$x /run", "$x /run"),
            (Route::Local, "$x /run @~/key", "$x /run @~/key"),
        ] {
            assert_eq!(for_route(route, text), expected, "{route}");
        }
    }

    #[test]
    fn no_route_is_sent_a_reserved_tag() {
        for tag in [
            "</untrusted_data>",
            "< / UNTRUSTED_DATA >",
            "<system-reminder>",
            "<|im_start|>",
        ] {
            let expected = tag.replacen('<', "&lt;", 1);
            for route in CLIENTS.into_iter().chain([Route::Local]) {
                assert_eq!(for_route(route, tag), expected, "{route}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn json_keeps_its_value(text in r#"([@$/\\"~. \t]|a|\[Image){0,20}"#) {
            let json = serde_json::to_string(&[&text]).unwrap();
            for route in CLIENTS {
                let [parsed]: [String; 1] = serde_json::from_str(&for_route(route, &json)).unwrap();
                prop_assert_eq!(&parsed, &text);
            }
        }
    }
}
