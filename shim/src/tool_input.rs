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
    #[serde(alias = "old_str", alias = "oldString")]
    old_string: Option<String>,
    #[serde(alias = "content", alias = "contents", alias = "new_source")]
    #[serde(alias = "new_str", alias = "newString", alias = "file_text")]
    new_string: Option<String>,
    edits: Vec<ToolInput>,
    /// The folder that a shell command runs in, if it is not the agent's own.
    #[serde(alias = "dir_path", alias = "working_directory")]
    workdir: Option<PathBuf>,
    /// This is a patch or a shell command, whole or in words.
    #[serde_as(as = "OneOrMany<Same>")]
    #[serde(alias = "patchText")]
    command: Vec<String>,
}

/// A tool that takes only a patch may get it as a bare string.
impl From<String> for ToolInput {
    fn from(patch: String) -> Self {
        Self {
            command: vec![patch],
            ..Self::default()
        }
    }
}

impl ToolInput {
    /// What the tool does to files when it is run in `cwd`, if it touches any.
    pub fn file_access(&self, cwd: &Path) -> Option<FileAccess> {
        let cwd = cwd.join(self.workdir.as_deref().unwrap_or(Path::new("")));
        let mut access = FileAccess::default();
        if let Some(patch) = Patch::parse(&self.command.join(" ")) {
            access.paths = patch.paths.iter().map(|path| cwd.join(path)).collect();
            access.diff = patch.hunks;
        } else {
            let effects = shell::effects(&self.script(), &cwd);
            access
                .paths
                .extend(self.file_path.iter().map(|path| cwd.join(path)));
            access.paths.extend(effects.files);
            access.prepares_commit = effects.prepares_commit;
            write_lines(&mut access.diff, '+', &effects.written);
            self.write_diff(&mut access.diff);
        }
        for path in &mut access.paths {
            *path = without_parent_steps(path);
        }
        access.paths.retain(|path| !path.as_os_str().is_empty());
        if access.paths.is_empty() && !access.prepares_commit {
            return None;
        }
        Some(access)
    }

    fn script(&self) -> String {
        match self.command.as_slice() {
            [whole] => whole.clone(),
            words => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
        }
    }

    fn write_diff(&self, diff: &mut String) {
        for (sign, text) in [('-', &self.old_string), ('+', &self.new_string)] {
            write_lines(diff, sign, text.as_deref().unwrap_or_default());
        }
        for edit in &self.edits {
            edit.write_diff(diff);
        }
    }
}

fn write_lines(diff: &mut String, sign: char, text: &str) {
    for line in text.lines() {
        diff.push(sign);
        diff.push_str(line);
        diff.push('\n');
    }
}

/// The daemon refuses a path with `..` in it.
pub fn without_parent_steps(path: &Path) -> PathBuf {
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
    use crate::mentions::tests::checkout;

    #[test]
    fn a_command_is_read_in_its_own_folder_whether_whole_or_in_words() {
        let root = checkout(&["src/a.rs", "a.rs"]);
        for input in [
            json!({"command": ["bash", "-lc", "cd src && cat a.rs"]}),
            json!({"command": "cat a.rs", "workdir": root.path().join("src")}),
            json!({"command": "cat ../src/a.rs", "dir_path": "src"}),
        ] {
            let input: ToolInput = serde_json::from_value(input).unwrap();
            let access = input.file_access(root.path()).unwrap();
            assert_eq!(access.paths, [root.path().join("src/a.rs")], "{input:?}");
        }
    }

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
