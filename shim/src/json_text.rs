//! Agents that are written in JavaScript cut strings by UTF-16 units, which can leave half an emoji
//! in the JSON that they send. Such text is not Unicode, and serde refuses the whole message for it.

/// Returns the JSON with U+FFFD in place of each lone surrogate and each byte that is not UTF-8.
pub fn well_formed(json: &[u8]) -> String {
    const ESCAPE: usize = r"\u0000".len();
    let json = String::from_utf8_lossy(json);
    let mut rest = json.trim_start_matches('\u{feff}');
    let mut result = String::with_capacity(rest.len());
    while let Some(start) = rest.find('\\') {
        result.push_str(&rest[..start]);
        rest = &rest[start..];
        let length = match (code_unit(rest), rest.get(ESCAPE..).and_then(code_unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE,
            (Some(0xD800..=0xDFFF), _) => {
                result.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[ESCAPE..];
                continue;
            }
            // The second of two backslashes starts no escape.
            _ if rest.starts_with(r"\\") => 2,
            _ => 1,
        };
        result.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    result + rest
}

/// The value of the `\uXXXX` at the start of `text`.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_not_unicode_is_replaced() {
        for (json, expected) in [
            (&br#""a \ud83d""#[..], "a \u{fffd}"),
            (br#""\ude00\ud83d\n""#, "\u{fffd}\u{fffd}\n"),
            (br#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
            (br#""\\ud83d \u00e9""#, r"\ud83d é"),
            (b"\"caf\xe9\"", "caf\u{fffd}"),
        ] {
            let read: String = serde_json::from_str(&well_formed(json)).unwrap();
            assert_eq!(read, expected);
        }
    }
}
