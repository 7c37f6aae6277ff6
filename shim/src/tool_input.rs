//! The arguments of the agents' tools for files and the shell, and the files that they touch.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_with::{OneOrMany, Same, serde_as};

use crate::{event::FileAccess, patch::Patch, shell};

/// The agents' tools differ only in what they call these fields.
#[serde_as]
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ToolInput {
    #[serde(alias = "path", alias = "filePath", alias = "notebook_path")]
    file_path: Option<String>,
    old_string: Option<String>,
    #[serde(alias = "content", alias = "contents", alias = "new_source")]
    new_string: Option<String>,
    edits: Vec<ToolInput>,
    /// This is a patch or a shell command, whole or in words.
    #[serde_as(as = "OneOrMany<Same>")]
    command: Vec<String>,
}

impl ToolInput {
    /// What the tool does to files when it is run in `cwd`, if it touches any.
    pub fn file_access(&self, cwd: &Path) -> Option<FileAccess> {
        let command = self.command.join(" ");
        let mut paths = Vec::new();
        let mut diff = String::new();
        if let Some(patch) = Patch::parse(&command) {
            paths = patch.paths;
            diff = patch.hunks;
        } else {
            paths.extend(self.file_path.as_deref());
            paths.extend(shell::files_read(&command, cwd));
            self.write_diff(&mut diff);
        }
        let paths: Vec<PathBuf> = paths
            .into_iter()
            .map(|path| without_parent_steps(&cwd.join(path)))
            .filter(|path| !path.as_os_str().is_empty())
            .collect();
        if paths.is_empty() {
            return None;
        }
        Some(FileAccess { paths, diff })
    }

    fn write_diff(&self, diff: &mut String) {
        for (sign, text) in [('-', &self.old_string), ('+', &self.new_string)] {
            for line in text.as_deref().unwrap_or_default().lines() {
                diff.push(sign);
                diff.push_str(line);
                diff.push('\n');
            }
        }
        for edit in &self.edits {
            edit.write_diff(diff);
        }
    }
}

/// The daemon refuses a path with `..` in it.
fn without_parent_steps(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && clean.pop() {
            continue;
        }
        clean.push(part);
    }
    clean
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_edit_gives_an_absolute_path_and_marked_lines(
            path in "[a./é]{0,8}x",
            text in "(.{0,9}\n){0,4}",
        ) {
            let input = json!({"path": path, "edits": [{"new_string": text}]});
            let input: ToolInput = serde_json::from_value(input).unwrap();
            let access = input.file_access(Path::new("/a/b/c/d")).unwrap();
            prop_assert!(access.paths[0].is_absolute());
            prop_assert!(access.diff.lines().all(|line| line.starts_with('+')));
        }
    }
}
