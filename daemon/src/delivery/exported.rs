//! The rules that an agent loads by itself, from what `export` wrote into its checkout.
//!
//! A rule counts only if the export says what the rule says now. Whatever cannot be read or
//! recognised counts as not loaded, because a repeated rule costs less than a missing one.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use proto::{export::file_stem, text::for_agent, vocabulary::Agent};
use pulldown_cmark::{Event, Parser, Tag};

use crate::{model::rule::Rule, os::files};

const MAX_FILE_BYTES: u64 = 2 << 20;
/// Codex reads no more of `AGENTS.md` than this.
const CODEX_MAX_BYTES: usize = 32 << 10;
const AGENTS_MD: &str = "AGENTS.md";
/// What follows this in an exported rule is for repo-knowledge and not for the agent.
const OWN_COMMENT: &str = "<!-- repo-knowledge";

/// A folder with one exported file for each scope.
#[derive(Clone, Copy)]
struct RuleFolder {
    path: &'static str,
    extension: &'static str,
}

const CLAUDE_RULES: RuleFolder = RuleFolder {
    path: ".claude/rules",
    extension: "md",
};
const CURSOR_RULES: RuleFolder = RuleFolder {
    path: ".cursor/rules",
    extension: "mdc",
};
const COPILOT_RULES: RuleFolder = RuleFolder {
    path: ".github/instructions",
    extension: "instructions.md",
};

/// The fingerprints of a document's list items.
type Items = HashSet<String>;

pub struct Exported {
    /// What the agent has from the start of a conversation.
    always_loaded: Items,
    /// The folders that exist, each with the extension of its files.
    folders: Vec<(PathBuf, &'static str)>,
    files_read: HashMap<PathBuf, Items>,
}

impl Exported {
    /// `checkout` is the root of the checkout in which the agent works.
    pub fn find(agent: Agent, checkout: &Path) -> Self {
        let folders = rule_folders(agent)
            .iter()
            .map(|folder| (checkout.join(folder.path), folder.extension))
            .filter(|(folder, _)| folder.is_dir());
        Self {
            always_loaded: items(&instructions(agent, checkout).unwrap_or_default()),
            folders: folders.collect(),
            files_read: HashMap::new(),
        }
    }

    /// An agent loads the file of a scope only for work that is within that scope.
    pub fn has(&mut self, rule: &Rule, is_within_scope: bool) -> bool {
        if self.always_loaded.is_empty() && self.folders.is_empty() {
            return false;
        }
        let front = &rule.front;
        let text = format!("{}: {}\n{}", front.severity, front.rule, rule.body);
        let wanted = fingerprint(&for_agent(&text));
        if self.always_loaded.contains(&wanted) {
            return true;
        }
        if !is_within_scope {
            return false;
        }
        self.folders.iter().any(|(folder, extension)| {
            let path = folder.join(format!("{}.{extension}", file_stem(&front.scope)));
            let file = self.files_read.entry(path);
            file.or_insert_with_key(|path| items(&read(path).unwrap_or_default()))
                .contains(&wanted)
        })
    }
}

fn rule_folders(agent: Agent) -> &'static [RuleFolder] {
    match agent {
        Agent::Claude => &[CLAUDE_RULES],
        Agent::Cursor => &[CURSOR_RULES],
        Agent::Copilot => &[COPILOT_RULES, CLAUDE_RULES],
        Agent::Codex | Agent::Gemini | Agent::Opencode => &[],
    }
}

/// As much of `AGENTS.md` as the agent loads.
fn instructions(agent: Agent, checkout: &Path) -> Option<String> {
    let agents_md = || read(&checkout.join(AGENTS_MD));
    // An agent's own file may import `AGENTS.md`, or be a link to it.
    let through = |name: &str| {
        let own = read(&checkout.join(name))?;
        let is_import = |word| matches!(word, "@AGENTS.md" | "@./AGENTS.md");
        if own.split_whitespace().any(is_import) {
            return agents_md();
        }
        Some(own)
    };
    match agent {
        Agent::Claude => {
            let own_files = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
            if own_files.iter().any(|name| checkout.join(name).exists()) {
                return through("CLAUDE.md");
            }
            agents_md()
        }
        Agent::Codex => {
            let mut text = read(&checkout.join("AGENTS.override.md")).or_else(agents_md)?;
            text.truncate(text.floor_char_boundary(CODEX_MAX_BYTES));
            Some(text)
        }
        Agent::Gemini => through("GEMINI.md"),
        Agent::Cursor | Agent::Copilot | Agent::Opencode => agents_md(),
    }
}

fn read(path: &Path) -> Option<String> {
    let bytes = files::read_regular(&files::real_or_given(path), MAX_FILE_BYTES).ok()?;
    String::from_utf8(bytes).ok()
}

fn items(document: &str) -> Items {
    let mut items = Items::new();
    for (event, range) in Parser::new(document).into_offset_iter() {
        if event == Event::Start(Tag::Item) {
            let item = &document[range];
            let text = item.split_once(OWN_COMMENT).map_or(item, |(text, _)| text);
            items.insert(fingerprint(text));
        }
    }
    items
}

/// Leaves out what the export's escapes or a Markdown formatter may have changed.
fn fingerprint(text: &str) -> String {
    let mut text = text.replace("&lt;", "<");
    text.retain(|character| !character.is_whitespace() && !"*_-+`~\\".contains(character));
    text
}
