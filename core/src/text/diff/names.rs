//! The file names in a diff's headers, which git quotes, prefixes, and separates ambiguously.

/// Git's default prefixes, and those of `diff.mnemonicPrefix`.
const GIT_PREFIXES: [&str; 8] = ["a/", "b/", "c/", "i/", "o/", "w/", "1/", "2/"];
/// Each space of a `diff --git` line may be the separator. Trying all would take quadratic time.
const MAX_SEPARATORS_TRIED: usize = 64;
const NO_FILE: &str = "/dev/null";

/// The two sides of a file's header, without quotes and prefixes.
#[derive(Debug, Default)]
pub struct Paths {
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The path in what follows `diff --git`, if both sides name the same file. When they do not,
/// later lines of the header give each name alone.
pub fn from_git_line(names: &str) -> Option<String> {
    let mut longest: Option<String> = None;
    for (at, _) in names.match_indices(' ').take(MAX_SEPARATORS_TRIED) {
        let old = unquote(&names[..at]);
        let new = unquote(&names[at + 1..]);
        let (old, new) = without_prefixes(&old, &new);
        if old == new && new.len() > longest.as_ref().map_or(0, String::len) {
            longest = Some(new.to_owned());
        }
    }
    longest
}

/// The paths in what follows `---` and `+++`.
pub fn from_marker_lines(old: &str, new: &str) -> Paths {
    let alone = |name: String| Some(without_git_prefix(&name).unwrap_or(&name).to_owned());
    match (marker_name(old), marker_name(new)) {
        (Some(old), Some(new)) => {
            let (old, new) = without_prefixes(&old, &new);
            Paths {
                old: Some(old.to_owned()),
                new: Some(new.to_owned()),
            }
        }
        (old, new) => Paths {
            old: old.and_then(alone),
            new: new.and_then(alone),
        },
    }
}

fn marker_name(text: &str) -> Option<String> {
    // A tab ends the name. Git adds one to a name with spaces, and `diff -u` puts a time after it.
    let name = text.split_once('\t').map_or(text, |(name, _)| name);
    if name.trim_end() == NO_FILE {
        return None;
    }
    Some(unquote(name))
}

/// Prefixes can be anything or nothing, so they are recognised by being where the names differ.
fn without_prefixes<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    if old == new {
        return (old, new);
    }
    if let (Some(old_path), Some(new_path)) = (without_git_prefix(old), without_git_prefix(new)) {
        return (old_path, new_path);
    }
    let shared_bytes: usize = old
        .rsplit('/')
        .zip(new.rsplit('/'))
        .take_while(|(old_segment, new_segment)| old_segment == new_segment)
        .map(|(segment, _)| segment.len() + 1)
        .sum();
    if shared_bytes == 0 {
        return (old, new);
    }
    let path = &new[new.len() + 1 - shared_bytes..];
    (path, path)
}

fn without_git_prefix(name: &str) -> Option<&str> {
    GIT_PREFIXES
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
}

/// Undoes the C-style quoting that git applies to unusual names, which by default are all names
/// outside ASCII.
pub fn unquote(name: &str) -> String {
    match gix_quote::ansi_c::undo(name.into()) {
        Ok((unquoted, length)) if length == name.len() => unquoted.to_string(),
        _ => name.to_owned(),
    }
}
