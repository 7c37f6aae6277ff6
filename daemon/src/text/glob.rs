//! Scope globs, in the dialect of picomatch that existing rules are written in.
//!
//! No crate has its ranges and `@(a|b)` groups. Matching tracks the set of offsets that a pattern
//! can have reached instead of backtracking, so nothing is expanded and no pattern is exponential.

use unicode_normalization::UnicodeNormalization;

pub const MAX_NESTING: usize = 8;
/// Repetition and negation match their content again from every offset, which multiplies.
const MAX_COSTLY_NESTING: usize = 2;

#[derive(Debug)]
pub struct Pattern(Vec<Part>);

#[derive(Debug)]
enum Part {
    Literal(String),
    /// `?`
    AnyCharacter,
    /// `*`
    WithinSegment,
    /// `**` at the end
    Anything,
    /// `**/`
    AnyDirectories,
    /// `[a-c]`
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
    /// `{1..3}`
    Numbers(u32, u32),
    /// `{a,b}` and `@(a|b)`
    OneOf(Vec<Vec<Part>>),
    /// `+(a|b)`
    Repeated(Vec<Vec<Part>>),
    /// `!(a|b)`
    NoneOf(Vec<Vec<Part>>),
}

/// For each byte offset of a path, whether the pattern so far can end there.
type Offsets = Vec<bool>;

impl Pattern {
    /// `None` if it is nested too deeply. Brackets that do not close are plain text.
    pub fn new(glob: &str) -> Option<Self> {
        let glob: String = glob.nfc().collect();
        let glob = glob.trim_start_matches("./");
        let parts = match glob.strip_prefix("**") {
            // picomatch lets `**.ts`, and only that shape, cross directories.
            Some(rest) if rest.starts_with('.') && !rest.contains('/') => {
                parse(&format!("**/*{rest}"), Depth::default())
            }
            _ => parse(glob, Depth::default()),
        };
        parts.map(Self)
    }

    pub fn matches(&self, path: &str) -> bool {
        let is_ruled_out = matches!(self.0.first(), Some(Part::Literal(start)) if !path.starts_with(start))
            || matches!(self.0.last(), Some(Part::Literal(end)) if !path.ends_with(end));
        !is_ruled_out && sequence(&self.0, path, only(0, path))[path.len()]
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Depth {
    all: usize,
    costly: usize,
}

fn parse(glob: &str, depth: Depth) -> Option<Vec<Part>> {
    if depth.all > MAX_NESTING || depth.costly > MAX_COSTLY_NESTING {
        return None;
    }
    let inner = |costly: bool| Depth {
        all: depth.all + 1,
        costly: depth.costly + usize::from(costly),
    };
    let each = |choices: &[&str], costly| {
        choices
            .iter()
            .map(|choice| parse(choice, inner(costly)))
            .collect::<Option<Vec<_>>>()
    };
    let (mut parts, mut rest) = (Vec::new(), glob);
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let at_segment_start =
            rest.len() == glob.len() || glob[..glob.len() - rest.len()].ends_with('/');
        let (part, length) = if let ('@' | '?' | '+' | '*' | '!', Some((choices, length))) =
            (first, group(after, "(|)"))
        {
            let choices = each(&choices, matches!(first, '+' | '*' | '!'))?;
            let part = match first {
                '@' => Part::OneOf(choices),
                '?' => optional(Part::OneOf(choices)),
                '+' => Part::Repeated(choices),
                '*' => optional(Part::Repeated(choices)),
                _ => Part::NoneOf(choices),
            };
            (part, 1 + length)
        } else if let Some((choices, length)) =
            group(rest, "{,}").filter(|(choices, _)| choices.len() > 1)
        {
            (Part::OneOf(each(&choices, false)?), length)
        } else if let Some(found) =
            group(rest, "{,}").and_then(|(choices, length)| Some((range(choices[0])?, length)))
        {
            found
        } else if let Some((choices, length)) =
            group(rest, "(|)").filter(|(choices, _)| choices.len() > 1)
        {
            // Without a `|`, parentheses are those of a folder like `app/(shop)`.
            (Part::OneOf(each(&choices, false)?), length)
        } else if let Some(found) = class(rest) {
            found
        } else if rest == "/**" {
            (
                Part::OneOf(vec![
                    vec![],
                    vec![Part::Literal("/".to_owned()), Part::Anything],
                ]),
                3,
            )
        } else if at_segment_start && rest.starts_with("**/") {
            (Part::AnyDirectories, 3)
        } else if at_segment_start && rest == "**" {
            (Part::Anything, 2)
        } else {
            match (first, after.chars().next()) {
                ('*', _) => (Part::WithinSegment, 1),
                ('?', _) => (Part::AnyCharacter, 1),
                ('\\', Some(escaped)) => (Part::Literal(escaped.into()), 1 + escaped.len_utf8()),
                _ => (Part::Literal(first.into()), first.len_utf8()),
            }
        };
        match (parts.last_mut(), part) {
            (Some(Part::Literal(text)), Part::Literal(more)) => text.push_str(&more),
            (_, part) => parts.push(part),
        }
        rest = &rest[length..];
    }
    Some(parts)
}

fn optional(part: Part) -> Part {
    Part::OneOf(vec![vec![], vec![part]])
}

/// The choices in a group at the start of `text`, and its length. `signs` opens, separates and closes.
fn group<'a>(text: &'a str, signs: &str) -> Option<(Vec<&'a str>, usize)> {
    let &[open, separator, close] = signs.as_bytes() else {
        return None;
    };
    if text.as_bytes().first() != Some(&open) {
        return None;
    }
    let (mut choices, mut start, mut depth) = (Vec::new(), 1, 0);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        if depth == 1 && (byte == separator || byte == close) {
            choices.push(&text[start..at]);
            start = at + 1;
        }
        match byte {
            b'\\' => drop(bytes.next()),
            _ if byte == open => depth += 1,
            _ if byte == close && depth == 1 => return Some((choices, at + 1)),
            _ if byte == close => depth -= 1,
            _ => {}
        }
    }
    None
}

fn range(text: &str) -> Option<Part> {
    let (from, to) = text.split_once("..")?;
    if let (Ok(from), Ok(to)) = (from.parse::<u32>(), to.parse::<u32>()) {
        return Some(Part::Numbers(from.min(to), from.max(to)));
    }
    Some(Part::Class {
        negated: false,
        ranges: vec![(from.parse().ok()?, to.parse().ok()?)],
    })
}

/// Brackets are a class, or the name of a folder like `[id]`.
fn class(text: &str) -> Option<(Part, usize)> {
    let inside = text
        .strip_prefix('[')?
        .split_once(']')
        .map(|(inside, _)| inside)
        .filter(|inside| !inside.is_empty() && !inside.contains('/'))?;
    let members: Vec<char> = inside
        .strip_prefix(['^', '!'])
        .unwrap_or(inside)
        .chars()
        .collect();
    let (mut ranges, mut rest) = (Vec::new(), members.as_slice());
    while let [from, '-', to, more @ ..] | [from @ to, more @ ..] = rest {
        ranges.push((*from, *to));
        rest = more;
    }
    let class = Part::Class {
        negated: inside.starts_with(['^', '!']),
        ranges,
    };
    Some((
        Part::OneOf(vec![
            vec![class],
            vec![Part::Literal(format!("[{inside}]"))],
        ]),
        inside.len() + 2,
    ))
}

fn only(offset: usize, path: &str) -> Offsets {
    let mut offsets = vec![false; path.len() + 1];
    offsets[offset] = true;
    offsets
}

fn reached(offsets: &Offsets) -> impl Iterator<Item = usize> {
    offsets
        .iter()
        .enumerate()
        .filter_map(|(offset, reached)| reached.then_some(offset))
}

fn sequence(parts: &[Part], path: &str, from: Offsets) -> Offsets {
    parts.iter().fold(from, |from, part| {
        if from.contains(&true) {
            step(part, path, &from)
        } else {
            from
        }
    })
}

fn any_of(choices: &[Vec<Part>], path: &str, from: &Offsets) -> Offsets {
    let mut to = vec![false; from.len()];
    for choice in choices {
        reached(&sequence(choice, path, from.clone())).for_each(|offset| to[offset] = true);
    }
    to
}

fn step(part: &Part, path: &str, from: &Offsets) -> Offsets {
    let mut to = vec![false; from.len()];
    let mut one_character = |accepts: &dyn Fn(char) -> bool| {
        for at in reached(from) {
            if let Some(next) = path[at..]
                .chars()
                .next()
                .filter(|next| *next != '/' && accepts(*next))
            {
                to[at + next.len_utf8()] = true;
            }
        }
    };
    match part {
        Part::AnyCharacter => one_character(&|_| true),
        Part::Class { negated, ranges } => {
            one_character(&|next| {
                ranges.iter().any(|(from, to)| (from..=to).contains(&&next)) != *negated
            });
        }
        Part::Literal(text) => {
            reached(from)
                .filter(|at| path[*at..].starts_with(text))
                .for_each(|at| to[at + text.len()] = true);
        }
        Part::WithinSegment | Part::Anything | Part::AnyDirectories => {
            let mut is_open = false;
            for at in (0..=path.len()).filter(|at| path.is_char_boundary(*at)) {
                let after_slash = path[..at].ends_with('/');
                is_open =
                    from[at] || (is_open && !(after_slash && matches!(part, Part::WithinSegment)));
                to[at] =
                    from[at] || (is_open && (after_slash || !matches!(part, Part::AnyDirectories)));
            }
        }
        Part::Numbers(low, high) => {
            for at in reached(from) {
                let digits = path[at..]
                    .bytes()
                    .take(9)
                    .take_while(u8::is_ascii_digit)
                    .count();
                for end in at + 1..=at + digits {
                    to[end] |= path[at..end]
                        .parse()
                        .is_ok_and(|number: u32| (low..=high).contains(&&number));
                }
            }
        }
        Part::OneOf(choices) => to = any_of(choices, path, from),
        Part::Repeated(choices) => {
            let mut fresh = from.clone();
            while fresh.contains(&true) {
                fresh = any_of(choices, path, &fresh)
                    .iter()
                    .zip(&to)
                    .map(|(now, before)| *now && !before)
                    .collect();
                reached(&fresh).for_each(|offset| to[offset] = true);
            }
        }
        Part::NoneOf(choices) => {
            for at in reached(from) {
                let start = only(at, path);
                let excluded = any_of(choices, path, &start);
                reached(&step(&Part::WithinSegment, path, &start))
                    .for_each(|end| to[end] |= !excluded[end]);
            }
        }
    }
    to
}

/// A glob that matches exactly `path`.
pub fn escape(path: &str) -> String {
    path.chars()
        .flat_map(|c| {
            r"\*?{}!|@+"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn patterns_mean_what_they_meant_to_picomatch() {
        for (glob, matching, others) in [
            ("*.ts", "a.ts .a.ts", "src/a.ts a.TS"),
            ("**/*.ts", "a.ts src/x/a.ts", "a.tsx"),
            ("src/**/*.ts", "src/a.ts src/x/y/a.ts", "srcx/a.ts"),
            ("src/**", "src src/.h/x", "srcx"),
            ("**", "a a/b", ""),
            ("src", "src", "src/a.ts"),
            ("src/", "", "src/a.ts"),
            ("/src/*.ts", "", "src/a.ts"),
            ("./src/?.ts", "src/a.ts src/設.ts", "src/ab.ts"),
            ("src/*.{ts,tsx}", "src/a.ts src/a.tsx", "src/a.js"),
            ("{src/**,lib/{a,b}}", "src/x/y lib/b", "lib/c"),
            ("src/[a-c].ts", "src/b.ts", "src/d.ts"),
            ("src/[^a].ts", "src/b.ts", "src/a.ts"),
            ("src/[!a].ts", "src/b.ts", "src/a.ts"),
            ("src/@(a|b).ts", "src/b.ts", "src/ab.ts"),
            ("src/(a|b).ts", "src/b.ts", "src/c.ts"),
            ("src/!(a).ts", "src/b.ts src/ab.ts", "src/a.ts"),
            ("+(ab)?(c)*(d)", "ab ababcdd", "c abcc"),
            ("v{1..12}/*", "v2/a v12/a", "v13/a"),
            ("**.ts", "a.ts src/x/a.ts", ""),
            ("src/**.ts", "src/a.ts", "src/x/a.ts"),
            (
                "app/(group)/[id]/**",
                "app/(group)/[id]/page.tsx",
                "app/group/[id]/page.tsx",
            ),
            ("app/[[...slug]]/*", "app/[[...slug]]/p", "app/x/p"),
            (r"a\*{b", "a*{b", "ax{b"),
            ("か\u{3099}/*", "が/a", ""),
        ] {
            let pattern = Pattern::new(glob).unwrap();
            matching
                .split_whitespace()
                .for_each(|path| assert!(pattern.matches(path), "{glob} misses {path}"));
            others
                .split_whitespace()
                .for_each(|path| assert!(!pattern.matches(path), "{glob} matches {path}"));
        }
    }

    #[test]
    fn explosive_patterns_are_matched_or_refused() {
        assert!(
            Pattern::new(&"{a,b}".repeat(100))
                .unwrap()
                .matches(&"a".repeat(100))
        );
        assert!(
            !Pattern::new(&format!("{}b*", "*a".repeat(200)))
                .unwrap()
                .matches(&"a".repeat(1000))
        );
        assert!(Pattern::new("+(+(+(a)))").is_none());
        assert!(Pattern::new(&format!("{}{}", "{a,".repeat(9), "}".repeat(9))).is_none());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_escaped_path_matches_itself(path in r"[a設*?{},!@+|()\\]{1,12}(/\[id\])?") {
            prop_assert!(Pattern::new(&escape(&path)).unwrap().matches(&path));
        }
    }
}
