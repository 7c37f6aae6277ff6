//! Sums up the paths of a rule's threads in a few files and folders.

use std::{cmp::Reverse, collections::BTreeMap};

/// For each top folder, the file or the deepest folder that holds all of its `paths`. A folder ends
/// in a slash, and the place with most paths comes first.
pub fn of<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut by_top_folder: BTreeMap<&str, (&str, usize)> = BTreeMap::new();
    for path in paths {
        let top_folder = path.split('/').next().unwrap_or(path);
        let (place, count) = by_top_folder.entry(top_folder).or_insert((path, 0));
        *place = common_start(place, path);
        *count += 1;
    }
    let mut places: Vec<_> = by_top_folder.into_values().collect();
    places.sort_by_key(|(_, count)| Reverse(*count));
    places
        .into_iter()
        .map(|(place, _)| place.to_owned())
        .collect()
}

/// The leading parts of `place` that `path` has too.
fn common_start<'a>(place: &'a str, path: &str) -> &'a str {
    let length = place
        .split_inclusive('/')
        .zip(path.split_inclusive('/'))
        .take_while(|(ours, theirs)| ours == theirs)
        .map(|(part, _)| part.len())
        .sum();
    &place[..length]
}

#[cfg(test)]
mod tests {
    #[test]
    fn paths_are_summed_up_by_their_top_folder() {
        for (paths, expected) in [
            ("", ""),
            ("src/a.rs src/a.rs", "src/a.rs"),
            ("src/db/a.rs src/db/pool/b.rs", "src/db/"),
            ("src/db/a.rs src/dbx/a.rs", "src/"),
            ("README.md web/a.ts web/b.ts", "web/ README.md"),
        ] {
            assert_eq!(super::of(paths.split_whitespace()).join(" "), expected);
        }
    }
}
