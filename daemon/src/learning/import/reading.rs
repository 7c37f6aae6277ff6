//! Reads instruction files from the disk, with the files that they include.
//!
//! Whoever can commit to a repository wrote these files. So a link or an `@path` is followed only
//! to a Markdown file of the same project, and an instruction with a credential is left out.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    path::{Path, PathBuf},
};

use proto::{
    calls::{ImportedFile, Problem},
    ids::Glob,
};
use rk_core::{
    export::folder::Folder,
    learning::import::{
        self, Document, Instruction, Selection,
        location::{self, Location},
        stated::Statement,
    },
    text::{self, ParseError, secrets},
};

use super::project::Project;
use crate::adapters::os::files::{self, from_root};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// A longer passage is a document, and could outgrow a rule's file.
const MAX_INSTRUCTION_BYTES: usize = 100 << 10;
/// Claude Code follows `@path` this far.
const MAX_HOPS: usize = 5;
/// Reading stops once it has found more instructions than this.
pub const MAX_INSTRUCTIONS: usize = 5000;

#[derive(Default)]
pub struct Reading {
    pub files: Vec<ImportedFile>,
    /// What each of the `files` holds.
    pub documents: Vec<Document>,
    /// The names of the `files` that git ignores.
    pub ignored: BTreeSet<String>,
    pub skipped: Vec<Problem>,
    pub problems: Vec<Problem>,
    /// Every file that was looked at, whether or not it could be read.
    pub paths: Vec<PathBuf>,
    /// The real paths of the Markdown files that were linked to, each with its first mention.
    mentioned: BTreeMap<PathBuf, Problem>,
    /// Each real file, with the folder that it was read for.
    seen: BTreeSet<(PathBuf, String, Option<Vec<Glob>>)>,
}

struct Pending {
    path: PathBuf,
    hops: usize,
    inherited_scope: Option<Vec<Glob>>,
}

impl Reading {
    /// Reads `paths`, which lie in `project`. Their names are given from `shown_from` on.
    pub fn add(
        &mut self,
        project: &Project,
        mut paths: Vec<PathBuf>,
        shown_from: &Path,
        selection: Selection,
    ) {
        // What stands twice is credited to the real file and to the outermost one.
        paths.sort_by_cached_key(|path| {
            (
                files::real_or_given(path) != *path,
                path.components().count(),
            )
        });
        let first = paths.into_iter().map(|path| Pending {
            path,
            hops: 0,
            inherited_scope: None,
        });
        let mut queue = VecDeque::from_iter(first);
        while let Some(pending) = queue.pop_front()
            && !self.is_too_long()
        {
            let name = from_root(&pending.path, shown_from);
            self.paths.push(pending.path.clone());
            match self.read(project, &pending, &name, selection) {
                Ok(Some(document)) => {
                    queue.extend(self.included(project, &pending, &name, &document));
                    self.note_mentions(project, &pending, &name, &document);
                    if project.ignores(&pending.path) {
                        self.ignored.insert(name.clone());
                    }
                    self.keep(name, document);
                }
                Ok(None) => {}
                Err(error) => self.problems.push(error.in_file(name.as_ref())),
            }
        }
    }

    /// Adds those of a folder's committed rules that are `wanted`.
    pub fn add_rules(&mut self, folder: Folder, wanted: impl Fn(&str) -> bool) {
        let problems = folder.problems.into_iter();
        self.problems.extend(problems.filter(|it| wanted(&it.path)));
        for (path, rule) in folder.rules.into_iter().filter(|(path, _)| wanted(path)) {
            let document = Document {
                instructions: vec![Instruction::shared(rule, 1)],
                ..Document::default()
            };
            self.keep(path, document);
        }
    }

    pub fn is_too_long(&self) -> bool {
        let counts = self.files.iter().map(|file| file.instructions);
        counts.sum::<usize>() > MAX_INSTRUCTIONS
    }

    pub fn statements(&self) -> Vec<Statement> {
        let mut statements = Vec::new();
        for (file, document) in self.files.iter().zip(&self.documents) {
            statements.extend(document.instructions.iter().map(|instruction| Statement {
                path: file.path.clone(),
                instruction: instruction.clone(),
            }));
        }
        statements
    }

    /// A link may lead to a binding guide or to any other page, and only a person can tell which.
    pub fn unread_guides(&self) -> impl Iterator<Item = Problem> {
        let read: BTreeSet<&PathBuf> = self.seen.iter().map(|(real, ..)| real).collect();
        let unread = self
            .mentioned
            .iter()
            .filter(move |(real, _)| !read.contains(real));
        unread.map(|(_, mention)| mention.clone())
    }

    fn note_mentions(
        &mut self,
        project: &Project,
        from: &Pending,
        name: &str,
        document: &Document,
    ) {
        for mention in &document.mentions {
            if let Some(real) = target(project, &from.path, &mention.path) {
                let path = from_root(&real, &project.root);
                let message = format!("it refers to {path}; name that file to import it");
                let problem = ParseError::at(mention.line, message).in_file(name.as_ref());
                self.mentioned.entry(real).or_insert(problem);
            }
        }
    }

    /// Returns `None` for a file that was read already, or that must not be.
    fn read(
        &mut self,
        project: &Project,
        pending: &Pending,
        name: &str,
        selection: Selection,
    ) -> Result<Option<Document>, ParseError> {
        let real = pending.path.canonicalize()?;
        if real != pending.path && !may_follow(project, &real) {
            self.skipped.push(Problem {
                path: name.to_owned(),
                line: None,
                message: format!(
                    "it links to {}, which is not a Markdown file of this checkout; name that \
                     file to import it",
                    real.display()
                ),
            });
            return Ok(None);
        }
        let path = from_root(&pending.path, &project.root);
        let own_folder = location::folder_of(&path);
        let inherited_scope = pending
            .inherited_scope
            .clone()
            .filter(|_| own_folder.is_none());
        let folder = own_folder.unwrap_or_default();
        if !self
            .seen
            .insert((real.clone(), folder.to_owned(), inherited_scope.clone()))
        {
            return Ok(None);
        }
        if !location::is_prose(&path) {
            return Err(import::not_prose());
        }
        let text = text::decode(&files::read_regular(&real, MAX_FILE_BYTES)?)?;
        let location = Location {
            path: name,
            folder,
            inherited_scope: inherited_scope.as_deref(),
            files: &project.files,
        };
        import::read(&text, &location, selection).map(Some)
    }

    fn included(
        &mut self,
        project: &Project,
        pending: &Pending,
        name: &str,
        document: &Document,
    ) -> Vec<Pending> {
        let mut included = Vec::new();
        for include in &document.includes {
            let cause = match target(project, &pending.path, &include.path) {
                Some(_) if pending.hops == MAX_HOPS => "is included too indirectly",
                Some(path) => {
                    included.push(Pending {
                        path,
                        hops: pending.hops + 1,
                        inherited_scope: Some(document.scope.clone()),
                    });
                    continue;
                }
                None => "is not a Markdown file of this checkout",
            };
            let message = format!("@{} {cause}; name that file to import it", include.path);
            let skipped = ParseError::at(include.line, message);
            self.skipped.push(skipped.in_file(name.as_ref()));
        }
        included
    }

    fn keep(&mut self, name: String, mut document: Document) {
        let mut skipped = std::mem::take(&mut document.skipped);
        document.instructions.retain(|instruction| {
            let cause = objection(instruction);
            skipped.extend(cause.map(|cause| ParseError::at(instruction.line, cause)));
            cause.is_none()
        });
        let skipped = skipped.into_iter();
        self.skipped
            .extend(skipped.map(|skipped| skipped.in_file(name.as_ref())));
        self.files.push(ImportedFile {
            path: name,
            instructions: document.instructions.len(),
            unread_lines: document.unread_lines.clone(),
        });
        self.documents.push(document);
    }
}

fn objection(instruction: &Instruction) -> Option<&'static str> {
    let texts = (instruction.rule(), instruction.body(), &instruction.shared);
    if serde_json::to_string(&texts).is_ok_and(|json| json.len() > MAX_INSTRUCTION_BYTES) {
        return Some("this passage is too long for a rule");
    }
    let has_credential = !secrets::scan(&texts).is_empty();
    has_credential.then_some("this instruction or its example seems to hold a credential")
}

/// The Markdown file of the project that `written` means in the file at `from`. Claude Code starts
/// from that file's folder, and Cursor from the root.
fn target(project: &Project, from: &Path, written: &str) -> Option<PathBuf> {
    let from_top = project.root.join(written.trim_start_matches('/'));
    let places = [from.with_file_name(written), from_top];
    let real = places.iter().find_map(|path| path.canonicalize().ok());
    real.filter(|real| may_follow(project, real))
}

fn may_follow(project: &Project, real: &Path) -> bool {
    let path = from_root(real, &project.root);
    real.starts_with(&project.root)
        && (location::is_markdown(&path) || location::folder_of(&path).is_some())
}
