//! The arguments of the agents' tools for files and the shell, and the files that they touch.

use std::{
    fs,
    path::{Path, PathBuf},
};

use path_clean::PathClean;
use proto::diff::{FileDiff, Hunk, Line, LineKind};
use serde::Deserialize;
use serde_with::{OneOrMany, Same, serde_as};

use crate::{event::ToolUse, shell};

/// What the edits of one tool may take as JSON, which a request to the daemon has room for.
const MAX_EDIT_BYTES: usize = 2 << 20;
/// A line takes this much as JSON besides its text.
const LINE_BYTES: usize = 40;
/// A larger file is not read to see what overwriting it changes.
const MAX_OLD_FILE_BYTES: u64 = 256 << 10;

/// The agents' tools differ only in what they call these fields.
#[serde_as]
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ToolInput {
    #[serde(alias = "path", alias = "filePath", alias = "notebook_path")]
    file_path: Option<String>,
    #[serde(alias = "old_str", alias = "oldString")]
    old_string: Option<String>,
    #[serde(alias = "new_str", alias = "newString", alias = "new_source")]
    new_string: Option<String>,
    /// The whole of the file.
    #[serde(alias = "contents", alias = "file_text")]
    content: Option<String>,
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
    /// What the tool does to files in `cwd`. If it `is_done`, they no longer show what they held.
    pub fn tool_use(&self, cwd: &Path, is_done: bool) -> ToolUse {
        let cwd = cwd.join(self.workdir.as_deref().unwrap_or(Path::new("")));
        let mut tool = ToolUse {
            is_done,
            ..ToolUse::default()
        };
        let mut files = parse_patch(&self.command.join(" "));
        if files.is_empty() {
            let effects = shell::effects(&self.script(), &cwd);
            tool.paths
                .extend(self.file_path.iter().map(|path| cwd.join(path)));
            files.extend(tool.paths.first().map(|path| self.edit(path, is_done)));
            for (path, text) in &effects.written {
                files.push(overwriting(path, text, is_done));
            }
            tool.paths.extend(effects.files);
            tool.prepares_commit = effects.prepares_commit;
            tool.nears_review = effects.nears_review;
            tool.script = effects.script;
        } else {
            for file in &mut files {
                for path in file.old_path.iter_mut().chain(&mut file.new_path) {
                    tool.paths.push(cwd.join(&*path));
                    *path = name(&cwd.join(&*path));
                }
            }
        }
        tool.paths.retain(|path| !path.as_os_str().is_empty());
        tool.paths = tool.paths.iter().map(PathClean::clean).collect();
        tool.paths.dedup();
        cut_to_size(&mut files);
        tool.edits.files = files;
        tool.folder = Some(cwd.clean()).filter(|folder| folder.is_absolute());
        tool
    }

    fn script(&self) -> String {
        match self.command.as_slice() {
            [whole] => whole.clone(),
            words => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
        }
    }

    fn edit(&self, path: &Path, is_done: bool) -> FileDiff {
        if let Some(content) = &self.content {
            return overwriting(path, content, is_done);
        }
        let hunks = [self].into_iter().chain(&self.edits).map(|edit| {
            let old = edit.old_string.as_deref().unwrap_or_default();
            replacing(old, edit.new_string.as_deref().unwrap_or_default())
        });
        FileDiff {
            old_path: Some(name(path)),
            new_path: Some(name(path)),
            hunks: hunks.collect(),
            is_binary: false,
        }
    }
}

/// It has no old path if what the file held is unknown.
fn overwriting(path: &Path, text: &str, is_done: bool) -> FileDiff {
    let old = match path.metadata() {
        _ if is_done => None,
        Ok(found) if found.is_file() && found.len() <= MAX_OLD_FILE_BYTES => {
            fs::read_to_string(path).ok()
        }
        Ok(_) => None,
        Err(_) => Some(String::new()),
    };
    FileDiff {
        old_path: old.is_some().then(|| name(path)),
        new_path: Some(name(path)),
        hunks: vec![replacing(&old.unwrap_or_default(), text)],
        is_binary: false,
    }
}

fn replacing(old: &str, new: &str) -> Hunk {
    let removed = old.lines().map(|text| Line::new(LineKind::Removed, text));
    let added = new.lines().map(|text| Line::new(LineKind::Added, text));
    Hunk {
        heading: String::new(),
        lines: removed.chain(added).collect(),
    }
}

/// The daemon refuses a path with `..` in it.
fn name(path: &Path) -> String {
    path.clean().to_string_lossy().into_owned()
}

/// The shortest files come first to the room. Those that are left without lines are dropped.
fn cut_to_size(files: &mut Vec<FileDiff>) {
    files.sort_by_cached_key(|file| {
        file.hunks
            .iter()
            .map(|hunk| hunk.lines.len())
            .sum::<usize>()
    });
    let mut bytes = 0;
    for file in &mut *files {
        for hunk in &mut file.hunks {
            hunk.lines.retain(|line| {
                bytes += LINE_BYTES + line.text.len();
                bytes <= MAX_EDIT_BYTES
            });
        }
        file.hunks.retain(|hunk| !hunk.lines.is_empty());
    }
    files.retain(|file| !file.hunks.is_empty());
}

/// Reads the format of Codex's `apply_patch` tool, which is a diff with `***` lines for headers.
/// There are no files if `text` is no patch.
fn parse_patch(text: &str) -> Vec<FileDiff> {
    let mut files: Vec<FileDiff> = Vec::new();
    for line in text.lines() {
        let path = |header: &str| line.strip_prefix(header).map(|path| path.trim().to_owned());
        let old_path = path("*** Update File: ").or(path("*** Delete File: "));
        let new_path = path("*** Update File: ").or(path("*** Add File: "));
        if old_path.is_some() || new_path.is_some() {
            files.push(FileDiff {
                old_path,
                new_path,
                ..FileDiff::default()
            });
        } else if let Some(file) = files.last_mut() {
            match path("*** Move to: ") {
                Some(path) => file.new_path = Some(path),
                None => read_line(&mut file.hunks, line),
            }
        }
    }
    files
}

fn read_line(hunks: &mut Vec<Hunk>, line: &str) {
    if let Some(heading) = line.strip_prefix("@@") {
        hunks.push(Hunk {
            heading: heading.trim().to_owned(),
            lines: Vec::new(),
        });
        return;
    }
    let line = match line.split_at_checked(1) {
        Some(("+", text)) => Line::new(LineKind::Added, text),
        Some(("-", text)) => Line::new(LineKind::Removed, text),
        Some((" ", text)) => Line::new(LineKind::Context, text),
        _ => return,
    };
    match hunks.last_mut() {
        Some(hunk) => hunk.lines.push(line),
        None => hunks.push(Hunk {
            heading: String::new(),
            lines: vec![line],
        }),
    }
}
#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::testing::checkout;

    #[test]
    fn a_command_is_read_in_its_own_folder_whether_whole_or_in_words() {
        let root = checkout(&["src/a.rs", "a.rs"]);
        for input in [
            json!({"command": ["bash", "-lc", "cd src && cat a.rs"]}),
            json!({"command": "cat a.rs", "workdir": root.path().join("src")}),
            json!({"command": "cat ../src/a.rs", "dir_path": "src"}),
        ] {
            let input: ToolInput = serde_json::from_value(input).unwrap();
            let access = input.tool_use(root.path(), false);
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
        fn any_edit_gives_an_absolute_path_and_its_lines(
            path in "[a./é]{0,8}x",
            text in "(.{0,9}\n){0,4}",
        ) {
            let input = json!({"path": path, "edits": [{"new_string": text}]});
            let input: ToolInput = serde_json::from_value(input).unwrap();
            let access = input.tool_use(Path::new("/a/b/c/d"), false);
            prop_assert!(access.paths[0].is_absolute());
            prop_assert!(access.edits.lines().map(|line| &line.text).eq(text.lines()));
        }
    }
}
