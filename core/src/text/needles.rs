//! The plain words without which a regular expression cannot match. Looking for those takes
//! microseconds, and compiling the expression a millisecond.

use regex_syntax::hir::{Class, Hir, HirKind};

/// Every match of an expression holds one of these. The empty one stands for "anything".
#[derive(Debug, Clone)]
pub struct Needles(Vec<String>);

/// Text in which needles are looked for.
pub struct Haystack(String);

impl Haystack {
    pub fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut text = Vec::from_iter(lines).join("\n");
        text.make_ascii_lowercase();
        Self(text)
    }
}

impl Needles {
    pub fn of(expression: &Hir) -> Self {
        match expression.kind() {
            HirKind::Capture(group) => Self::of(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => Self::of(&repeated.sub),
            HirKind::Alternation(choices) => {
                Self(choices.iter().flat_map(|it| Self::of(it).0).collect())
            }
            HirKind::Concat(parts) => {
                let runs = parts.chunk_by(|a, b| word(a).is_some() && word(b).is_some());
                let each = runs.map(|run| match run {
                    [only] => Self::of(only),
                    words => Self(vec![words.iter().filter_map(word).collect()]),
                });
                let best = each.max_by_key(|needles| needles.0.iter().map(String::len).min());
                best.unwrap_or_else(|| Self(vec![String::new()]))
            }
            _ => Self(vec![word(expression).unwrap_or_default()]),
        }
    }

    pub fn are_in(&self, Haystack(text): &Haystack) -> bool {
        self.0.iter().any(|needle| text.contains(needle))
    }
}

/// The one text that `expression` matches, but for ASCII's letter case.
fn word(expression: &Hir) -> Option<String> {
    match expression.kind() {
        HirKind::Literal(literal) => Some(str::from_utf8(&literal.0).ok()?.to_ascii_lowercase()),
        // This is how `(?i)` spells a letter.
        HirKind::Class(Class::Unicode(class)) => {
            let mut all = class.iter().flat_map(|range| range.start()..=range.end());
            let letter = all.next()?.to_ascii_lowercase();
            all.all(|other| other == letter).then(|| letter.into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing;

    fn needles(source: &str) -> Needles {
        Needles::of(&regex_syntax::parse(source).unwrap())
    }

    #[test]
    fn the_longest_required_words_are_chosen() {
        for (source, expected) in [
            (r"\w+\.Unwrap\(\s*\)", &[".unwrap("][..]),
            (r"(amount|price)\w*: f", &["amount", "price"]),
            (r"(?i)#\s*TODO", &["todo"]),
            (r"(optional)?\d", &[""]),
        ] {
            assert_eq!(needles(source).0, expected);
        }
    }

    proptest! {
        #![proptest_config(testing::seeded())]

        #[test]
        fn no_match_is_missed(
            source in r"(\(\?i\))?([aKé]|\[aA\]|\\w|\.|\(aK\|é?\)|\|){1,5}[?+*]?[aK]?",
            lines in prop::collection::vec("[aAkK\u{212a}éÉ]{0,6}", 50),
        ) {
            let Ok(regex) = regex::Regex::new(&source) else { return Ok(()) };
            for line in lines.iter().filter(|line| regex.is_match(line)) {
                prop_assert!(needles(&source).are_in(&Haystack::of([&**line].into_iter())), "{line}");
            }
        }
    }
}
