//! Matches a path against a glob's parts.
//!
//! Instead of backtracking, this tracks the set of offsets in the path that the parts so far can
//! have reached. Nothing is expanded, and no pattern takes exponential time. `!()` and `+()` match
//! their content again from every offset, so one match has a budget of work.

use super::Part;

/// A number with more digits might not fit a `u32`.
const MAX_DIGITS: usize = 9;
/// How many offsets one match may visit. The longest glob without `!()` and `+()` stays below this
/// on the longest path, and so does a nested one on a path of ordinary length.
const BUDGET: usize = 4_000_000;

/// For each byte offset of a path, whether the parts so far can end there.
type Offsets = Vec<bool>;

pub(super) fn matches(mut parts: &[Part], path: &str) -> bool {
    // Most paths are ruled out by their start or their end, which is much cheaper to check.
    let mut middle = Some(path);
    if let [Part::Literal(start), rest @ ..] = parts {
        middle = path.strip_prefix(start.as_str());
        parts = rest;
    }
    if let [rest @ .., Part::Literal(end)] = parts {
        middle = middle.and_then(|middle| middle.strip_suffix(end.as_str()));
        parts = rest;
    }
    let Some(middle) = middle else {
        return false;
    };
    // Most scopes look like `src/**/*.rs`, whose middle matches anything.
    if let [Part::AnyDirectories, Part::WithinSegment] = parts {
        return true;
    }
    let is_missing = |part: &Part| matches!(part, Part::Literal(text) if !middle.contains(text));
    if parts.iter().any(is_missing) {
        return false;
    }
    let mut budget = Budget(BUDGET);
    let ends = sequence(parts, middle, only(0, middle), &mut budget);
    ends.is_some_and(|ends| ends[middle.len()])
}

/// What is left of [`BUDGET`]. The functions that take it return `None` when it is used up, and
/// the path then counts as no match.
struct Budget(usize);

impl Budget {
    fn spend_on(&mut self, path: &str) -> Option<()> {
        self.0 = self.0.checked_sub(path.len() + 1)?;
        Some(())
    }
}

fn none(path: &str) -> Offsets {
    vec![false; path.len() + 1]
}

fn only(offset: usize, path: &str) -> Offsets {
    let mut offsets = none(path);
    offsets[offset] = true;
    offsets
}

fn reached(offsets: &Offsets) -> impl Iterator<Item = usize> {
    (0..offsets.len()).filter(|offset| offsets[*offset])
}

fn sequence(
    parts: &[Part],
    path: &str,
    mut offsets: Offsets,
    budget: &mut Budget,
) -> Option<Offsets> {
    for part in parts {
        if !offsets.contains(&true) {
            break;
        }
        offsets = step(part, path, &offsets, budget)?;
    }
    Some(offsets)
}

/// The offsets where `part` can end if it starts at any of `from`.
fn step(part: &Part, path: &str, from: &Offsets, budget: &mut Budget) -> Option<Offsets> {
    budget.spend_on(path)?;
    Some(match part {
        Part::Literal(text) => literal(text, path, from),
        Part::AnyCharacter => one_character(|_| true, path, from),
        Part::Class { negated, ranges } => {
            let is_member = |c| ranges.iter().any(|&(low, high)| (low..=high).contains(&c));
            one_character(|c| is_member(c) != *negated, path, from)
        }
        Part::WithinSegment | Part::Anything | Part::AnyDirectories => wildcard(part, path, from),
        Part::Numbers(low, high) => number(*low, *high, path, from),
        Part::OneOf(choices) => one_of(choices, path, from, budget)?,
        Part::Repeated(choices) => repeated(choices, path, from, budget)?,
        Part::NoneOf(choices) => none_of(choices, path, from, budget)?,
    })
}

fn literal(text: &str, path: &str, from: &Offsets) -> Offsets {
    let mut to = none(path);
    for at in reached(from) {
        if path[at..].starts_with(text) {
            to[at + text.len()] = true;
        }
    }
    to
}

fn one_character(accepts: impl Fn(char) -> bool, path: &str, from: &Offsets) -> Offsets {
    let mut to = none(path);
    for at in reached(from) {
        if let Some(next) = path[at..].chars().next()
            && next != '/'
            && accepts(next)
        {
            to[at + next.len_utf8()] = true;
        }
    }
    to
}

fn wildcard(part: &Part, path: &str, from: &Offsets) -> Offsets {
    let stops_at_slash = matches!(part, Part::WithinSegment);
    let ends_only_after_slash = matches!(part, Part::AnyDirectories);
    let mut to = none(path);
    let mut has_started = false;
    for at in (0..=path.len()).filter(|at| path.is_char_boundary(*at)) {
        let is_after_slash = path[..at].ends_with('/');
        if is_after_slash && stops_at_slash {
            has_started = false;
        }
        has_started |= from[at];
        to[at] = from[at] || (has_started && (is_after_slash || !ends_only_after_slash));
    }
    to
}

fn number(low: u32, high: u32, path: &str, from: &Offsets) -> Offsets {
    let mut to = none(path);
    for at in reached(from) {
        let digits = path[at..]
            .bytes()
            .take(MAX_DIGITS)
            .take_while(u8::is_ascii_digit)
            .count();
        for end in at + 1..=at + digits {
            to[end] |= path[at..end]
                .parse()
                .is_ok_and(|number: u32| (low..=high).contains(&number));
        }
    }
    to
}

fn one_of(
    choices: &[Vec<Part>],
    path: &str,
    from: &Offsets,
    budget: &mut Budget,
) -> Option<Offsets> {
    let mut to = none(path);
    for choice in choices {
        budget.spend_on(path)?;
        for end in reached(&sequence(choice, path, from.clone(), budget)?) {
            to[end] = true;
        }
    }
    Some(to)
}

fn repeated(
    choices: &[Vec<Part>],
    path: &str,
    from: &Offsets,
    budget: &mut Budget,
) -> Option<Offsets> {
    let mut to = none(path);
    let mut newly_reached = from.clone();
    while newly_reached.contains(&true) {
        let ends = one_of(choices, path, &newly_reached, budget)?;
        newly_reached = none(path);
        for end in reached(&ends) {
            newly_reached[end] = !to[end];
            to[end] = true;
        }
    }
    Some(to)
}

/// `!()` stays within a segment, so only the rest of the segment is looked at.
fn none_of(
    choices: &[Vec<Part>],
    path: &str,
    from: &Offsets,
    budget: &mut Budget,
) -> Option<Offsets> {
    let mut to = none(path);
    for at in reached(from) {
        let rest = path[at..].split('/').next().unwrap_or_default();
        let excluded = one_of(choices, rest, &only(0, rest), budget)?;
        for end in (0..=rest.len()).filter(|end| rest.is_char_boundary(*end)) {
            to[at + end] |= !excluded[end];
        }
    }
    Some(to)
}
