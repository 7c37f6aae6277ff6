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
    let Some(quoted) = name
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return name.to_owned();
    };
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [
                b'\\',
                high @ b'0'..=b'3',
                middle @ b'0'..=b'7',
                low @ b'0'..=b'7',
                ..,
            ] => ((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'), 4),
            [b'\\', letter, ..] => (escaped_byte(letter), 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

fn escaped_byte(letter: u8) -> u8 {
    match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'r' => b'\r',
        other => other,
    }
}
