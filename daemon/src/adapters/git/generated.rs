//! Which files of a change are generated or vendored. `.gitattributes` has the last word, as it does
//! on GitHub.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::Read,
    path::Path,
};

use rk_core::{check::generated, text::diff::Diff};
use tokio::task::block_in_place;

use super::{Worktree, command::LIMITS};

const HEAD_BYTES: u64 = 2_000;

/// Whether each file is generated, as far as that is known.
pub struct Generated(BTreeMap<String, bool>);

impl Generated {
    pub async fn among(worktree: Option<&Worktree>, paths: Vec<&str>) -> Self {
        let mut known = BTreeMap::new();
        if let Some(worktree) = worktree.filter(|it| has_attributes(&it.root, &paths)) {
            let arguments = [
                "check-attr",
                "-z",
                "--stdin",
                "linguist-generated",
                "linguist-vendored",
            ];
            let listing = worktree
                .run(&arguments, &(paths.join("\0") + "\0"), LIMITS)
                .await
                .unwrap_or_default();
            let fields: Vec<&str> = listing.split_terminator('\0').collect();
            for &[path, _, value] in fields.as_chunks().0 {
                if value != "unspecified" {
                    *known.entry(path.to_owned()).or_default() |= matches!(value, "set" | "true");
                }
            }
        }
        let says_so = |path| worktree.is_some_and(|worktree| says_so(&worktree.root.join(path)));
        block_in_place(|| {
            for path in paths {
                if !known.contains_key(path) && (generated::by_path(path) || says_so(path)) {
                    known.insert(path.to_owned(), true);
                }
            }
        });
        Self(known)
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.get(path) == Some(&true)
    }

    /// Also takes those that only the change shows to be generated.
    pub fn take_from(&mut self, diff: &mut Diff) {
        diff.files.retain(|file| {
            let known = self.0.entry(file.path().unwrap_or_default().to_owned());
            !*known.or_insert_with(|| generated::by_change(file))
        });
    }

    pub fn into_paths(mut self) -> Vec<String> {
        self.0.retain(|_, is_generated| *is_generated);
        self.0.into_keys().collect()
    }
}

/// Asking git costs a tenth of a check.
fn has_attributes(root: &Path, paths: &[&str]) -> bool {
    let folders: BTreeSet<_> = paths
        .iter()
        .flat_map(|path| Path::new(path).ancestors().skip(1))
        .collect();
    folders
        .iter()
        .any(|folder| root.join(folder).join(".gitattributes").exists())
}

fn says_so(path: &Path) -> bool {
    let mut head = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    }
    generated::by_head(String::from_utf8_lossy(&head).lines())
}
