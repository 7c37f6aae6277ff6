//! Which files are instruction files, and what the place of one says about its scope.

use proto::{
    export::{CLAUDE_RULES, COPILOT_RULES, CURSOR_RULES},
    ids::Glob,
};

use crate::{
    model::scope,
    text::{
        ParseError,
        glob::{self, Pattern},
        sorted_set,
    },
};

/// The files that instruct for the folder that they are in, longest first.
pub const FILES: [&str; 12] = [
    ".github/copilot-instructions.md",
    ".gemini/styleguide.md",
    ".claude/CLAUDE.md",
    ".cursor/BUGBOT.md",
    ".coderabbit.yaml",
    ".coderabbit.yml",
    ".cursorrules",
    "AGENTS.md",
    "BUGBOT.md",
    "CLAUDE.md",
    "GEMINI.md",
    "REVIEW.md",
];
/// The folders whose Markdown files instruct for the folder that they are in.
pub const FOLDERS: [&str; 3] = [CLAUDE_RULES.path, CURSOR_RULES.path, COPILOT_RULES.path];

/// These hold other people's projects, with those people's instructions.
pub const FOREIGN_FOLDERS: [&str; 4] = ["node_modules", "vendor", "third_party", "site-packages"];

const MARKDOWN_EXTENSIONS: [&str; 4] = [".md", ".mdc", ".mdx", ".markdown"];
const MAX_GLOBS: usize = 100;

/// The folder that the instruction file at `path` is about: empty for the root, and otherwise with
/// a final slash. It is `None` for any other file.
pub fn folder_of(path: &str) -> Option<&str> {
    let is_folder = |folder: &&str| folder.is_empty() || folder.ends_with('/');
    let around_rules = FOLDERS.iter().find_map(|name| {
        let (folder, rest) = path.split_once(name)?;
        let is_rule = rest.starts_with('/') && is_markdown(rest) && !rest.ends_with("/README.md");
        Some(folder).filter(|folder| is_rule && is_folder(folder))
    });
    around_rules.or_else(|| {
        FILES
            .iter()
            .find_map(|name| path.strip_suffix(name).filter(is_folder))
    })
}

/// Whether `path` is an instruction file of the project's own. Review bots read `REVIEW.md` only
/// at the root, and elsewhere a file of that name is mostly the record of one review.
pub fn is_instruction_file(path: &str) -> bool {
    let is_foreign = |name| FOREIGN_FOLDERS.contains(&name);
    folder_of(path).is_some_and(|folder| {
        !folder.split('/').any(is_foreign) && path != format!("{folder}REVIEW.md")
    }) || path == "REVIEW.md"
}

pub fn is_coderabbit(path: &str) -> bool {
    path.ends_with(".coderabbit.yaml") || path.ends_with(".coderabbit.yml")
}

/// Whether the file's tool loads it only on request, unless its front matter says when else.
pub(super) fn is_on_request(path: &str) -> bool {
    path.ends_with(".mdc") || path.contains(CURSOR_RULES.path) || path.contains(COPILOT_RULES.path)
}

pub fn is_markdown(path: &str) -> bool {
    let has_extension = |extension: &&str| path.to_lowercase().ends_with(extension);
    MARKDOWN_EXTENSIONS.iter().any(has_extension)
}

/// Whether a file of this name holds text for people. Tools have files such as `.cursorrules`.
pub fn is_prose(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    is_markdown(&name)
        || is_coderabbit(&name)
        || name.ends_with(".txt")
        || (name.starts_with('.') && name.ends_with("rules"))
}

/// Where a file stands.
pub struct Location<'a> {
    /// The path that rules name as their source.
    pub path: &'a str,
    /// The folder that its globs start from, as [`folder_of`] gives it.
    pub folder: &'a str,
    /// The scope of the file that included it, if that is how it was found.
    pub inherited_scope: Option<&'a [Glob]>,
    /// The files of the checkout, sorted. They tell a folder's name from a file's.
    pub files: &'a [String],
}

impl Location<'_> {
    /// The scope of a file with these globs in its front matter.
    pub(super) fn scope_of(
        &self,
        written: &[(String, usize)],
        skipped: &mut Vec<ParseError>,
    ) -> Vec<Glob> {
        let mut scope = Vec::new();
        for (position, (text, line)) in written.iter().enumerate() {
            if ["*", "**", "**/*", "**/**", "**/*.*"].contains(&text.as_str()) {
                return self.whole_folder();
            }
            if position == MAX_GLOBS {
                let message = format!("only the first {MAX_GLOBS} globs are in the scope");
                skipped.push(ParseError::at(*line, message));
                break;
            }
            match self.glob(text) {
                Some(glob) => scope.push(glob),
                None => skipped.push(ParseError::at(
                    *line,
                    format!("a scope cannot hold `{text:.80}`; check the scope before you approve"),
                )),
            }
        }
        if scope.is_empty() {
            return self.whole_folder();
        }
        sorted_set(scope)
    }

    /// The glob for a word of a heading, if that names files of the checkout.
    pub(super) fn glob_for_mention(&self, word: &str) -> Option<Glob> {
        let names_folder = self.has_folder(&self.path_from_root(word));
        if !names_folder && !word.contains('*') {
            return None;
        }
        // A heading's `*.ts` is no tool's glob, and means such files anywhere.
        let glob = if names_folder || word.contains('/') {
            self.glob(word)?
        } else {
            self.glob(&format!("**/{word}"))?
        };
        (names_folder || self.has_files_for(glob.as_str())).then_some(glob)
    }

    fn whole_folder(&self) -> Vec<Glob> {
        if let Some(scope) = self.inherited_scope {
            return scope.to_vec();
        }
        if self.folder.is_empty() {
            return Vec::new();
        }
        let glob = format!("{}**", glob::escape(self.folder));
        glob.parse().into_iter().collect()
    }

    /// Turns what a person wrote into a glob from the root that matches the files that they meant.
    fn glob(&self, written: &str) -> Option<Glob> {
        if written.starts_with('!') {
            return None;
        }
        let mut text = self.path_from_root(written);
        if written.ends_with('/') || self.has_folder(&text) {
            text = format!("{}/**", text.trim_end_matches('/'));
        } else if !written.contains('/') {
            // To the tools `*.ts` is the top folder only. If that has no such file, more was meant.
            let anywhere = format!("{}**/{}", self.folder, written.replace("**", "*"));
            let is_deep = written.starts_with("**");
            if is_deep || (!self.has_files_for(&text) && self.has_files_for(&anywhere)) {
                text = anywhere;
            }
        }
        let glob: Glob = text.parse().ok()?;
        scope::check(std::slice::from_ref(&glob)).ok()?;
        Some(glob)
    }

    fn path_from_root(&self, written: &str) -> String {
        let written = written.trim_start_matches("./").trim_start_matches('/');
        if written.starts_with(self.folder) {
            return written.to_owned();
        }
        format!("{}{written}", self.folder)
    }

    fn has_folder(&self, path: &str) -> bool {
        let prefix = format!("{}/", path.trim_end_matches('/'));
        let next = self.files.partition_point(|file| *file < prefix);
        self.files
            .get(next)
            .is_some_and(|file| file.starts_with(&prefix))
    }

    fn has_files_for(&self, glob: &str) -> bool {
        Pattern::new(glob)
            .is_some_and(|pattern| self.files.iter().any(|path| pattern.matches(path)))
    }
}
