//! Which files of a change are generated or vendored. `.gitattributes` has the last word, as it does
//! on GitHub. Committed rules and our exports count too, because they quote the code that they ban.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::Path,
};

use proto::export::Format;
use rk_core::{
    check::generated,
    export::{
        file,
        layout::{self, MAX_EXPORT_BYTES},
        seal::Sealed,
    },
    text::{
        decode,
        diff::{Diff, LineKind},
    },
};
use strum::VariantArray;
use tokio::task::block_in_place;

use super::{Worktree, command::LIMITS, rule_folders};
use crate::adapters::os::files;

const HEAD_BYTES: u64 = 2_000;

pub struct Generated {
    /// Whether each file is generated, as far as that is known.
    known: BTreeMap<String, bool>,
    /// The lines of our section in each file that people write the rest of.
    sections: HashMap<String, HashSet<String>>,
}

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
        let mut sections = HashMap::new();
        block_in_place(|| {
            let mut rule_folders = HashMap::new();
            for path in paths {
                let root = worktree.filter(|_| file::is_rule_name(file_name(path)));
                let root = root.map(|worktree| worktree.root.as_path());
                let is_rule = root.is_some_and(|root| is_rule(root, path, &mut rule_folders));
                if !known.contains_key(path)
                    && (is_rule || generated::by_path(path) || says_so(path))
                {
                    known.insert(path.to_owned(), true);
                } else if let Some(lines) = root.and_then(|root| exported_lines(root, path)) {
                    sections.insert(path.to_owned(), lines);
                }
            }
        });
        Self { known, sections }
    }

    pub fn has(&self, path: &str) -> bool {
        self.known.get(path) == Some(&true)
    }

    /// Also takes those that only the change shows to be generated.
    pub fn take_from(&mut self, diff: &mut Diff) {
        diff.files.retain(|file| {
            let known = self.known.entry(file.path().unwrap_or_default().to_owned());
            !*known.or_insert_with(|| generated::by_change(file))
        });
        for file in &mut diff.files {
            if let Some(section) = file.path().and_then(|path| self.sections.get(path)) {
                for line in file.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
                    if line.kind == LineKind::Added && section.contains(line.text.trim_end()) {
                        line.kind = LineKind::Context;
                    }
                }
            }
        }
    }

    pub fn into_paths(mut self) -> Vec<String> {
        self.known.retain(|_, is_generated| *is_generated);
        self.known.into_keys().collect()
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

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_rule<'a>(root: &Path, path: &'a str, known: &mut HashMap<&'a Path, bool>) -> bool {
    Path::new(path).ancestors().skip(1).any(|folder| {
        let is_rule_folder = || rule_folders::is_rule_folder(&root.join(folder));
        *known.entry(folder).or_insert_with(is_rule_folder)
    })
}

fn exported_lines(root: &Path, path: &str) -> Option<HashSet<String>> {
    let mut formats = Format::VARIANTS.iter();
    // `AGENTS.md` is often a link to `CLAUDE.md`.
    if path != "CLAUDE.md" && !formats.any(|it| layout::is_file_name(*it, file_name(path))) {
        return None;
    }
    let text = decode(&files::read_regular(&root.join(path), MAX_EXPORT_BYTES).ok()?).ok()?;
    let lines = Sealed::find(&text).ok()??.lines;
    let exported = text.lines().take(lines.end).skip(lines.start);
    Some(exported.map(|line| line.trim_end().to_owned()).collect())
}

fn says_so(path: &Path) -> bool {
    generated::by_head(files::head(path, HEAD_BYTES).lines())
}
