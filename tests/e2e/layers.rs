//! The daemon's folders import one way. Cargo holds the direction between the crates.

use std::{fs, path::Path};

/// From the bottom floor up. A folder imports only from those before it.
const FLOORS: [&[&str]; 5] = [
    &["adapters"],
    &["store", "repos"],
    &["delivery", "learning"],
    &["check", "team", "inbox", "report", "compat", "admin"],
    &["app"],
];

/// The first names after `crate::`, also those in braces.
fn imported(source: &str) -> Vec<String> {
    let mut names = Vec::new();
    for path in source.split("crate::").skip(1) {
        let mut depth = 0;
        let mut outermost = String::new();
        for c in path.chars() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match depth {
                0 if !c.is_alphanumeric() => break,
                0 | 1 if c != '{' && c != '}' => outermost.push(c),
                _ => {}
            }
        }
        let first = |item: &str| item.split("::").next().unwrap().trim().to_owned();
        names.extend(outermost.split(',').map(first));
    }
    names
}

#[test]
fn imports_are_read_in_both_forms() {
    let source = "use crate::{app::{api, status}, store};\nlet x = crate::inbox::new();";
    assert_eq!(imported(source), ["app", "store", "inbox"]);
}

#[test]
fn a_folder_of_the_daemon_imports_only_from_below() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("daemon/src");
    let order = FLOORS.concat();
    assert_eq!(fs::read_dir(&root).unwrap().count(), order.len() + 1);
    for (place, folder) in order.iter().enumerate() {
        for entry in walkdir::WalkDir::new(root.join(folder)) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                for name in imported(&fs::read_to_string(&path).unwrap()) {
                    let is_above = order[place + 1..].contains(&name.as_str());
                    assert!(!is_above, "{} imports {name}", path.display());
                }
            }
        }
    }
}
