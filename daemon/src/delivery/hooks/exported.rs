//! The rules that an agent loads by itself, from what `export` wrote into its checkout.
//!
//! A rule counts only if the export says what the rule says now, and is older than the
//! conversation. Whatever cannot be read or recognised counts as not loaded, because a repeated
//! rule costs less than a missing one.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use proto::{Time, agents::Instructions, export::AGENTS_MD, ids::Glob, vocabulary::Agent};
use rk_core::{
    export::{Item, SharedRule, layout::file_stem},
    model::rule::Rule,
    text::decode,
};

use crate::adapters::os::files;

const MAX_FILE_BYTES: u64 = 2 << 20;
const GROUPS: [&str; 5] = ["@(", "!(", "+(", "*(", "?("];

/// The content of each exported rule in a document.
type Items = HashSet<String>;

pub struct Exported {
    /// What the agent has from the start of a conversation.
    always_loaded: Items,
    /// The folders that exist, each with the extension of its files.
    folders: Vec<(PathBuf, &'static str)>,
    files_read: HashMap<PathBuf, Items>,
    loaded_at: Option<Time>,
}

impl Exported {
    /// `checkout` is the root of the checkout in which the agent works.
    pub fn find(agent: Agent, checkout: &Path, loaded_at: Option<Time>) -> Self {
        let facts = agent.facts();
        let folders = facts
            .rule_folders
            .iter()
            .map(|folder| (checkout.join(folder.path), folder.extension))
            .filter(|(folder, _)| folder.is_dir());
        Self {
            always_loaded: items(
                &instructions(&facts.instructions, checkout, loaded_at.as_ref())
                    .unwrap_or_default(),
            ),
            folders: folders.collect(),
            files_read: HashMap::new(),
            loaded_at,
        }
    }

    /// An agent loads the file of a scope only for work that is within that scope.
    pub fn has(&mut self, rule: &Rule, is_within_scope: bool) -> bool {
        if self.always_loaded.is_empty() && self.folders.is_empty() {
            return false;
        }
        let front = &rule.front;
        let shared = SharedRule::with_quotes(rule);
        if self
            .always_loaded
            .contains(&Item::of(&shared, true).content())
        {
            return true;
        }
        // An agent may not understand a group such as `@(a|b)`, and then never loads the file.
        let has_group = |glob: &Glob| GROUPS.iter().any(|group| glob.as_str().contains(group));
        if !is_within_scope || front.scope.iter().any(has_group) {
            return false;
        }
        let wanted = Item::of(&shared, false).content();
        self.folders.iter().any(|(folder, extension)| {
            let path = folder.join(format!("{}.{extension}", file_stem(&front.scope)));
            let file = self.files_read.entry(path);
            file.or_insert_with_key(|path| {
                items(&read(path, self.loaded_at.as_ref()).unwrap_or_default())
            })
            .contains(&wanted)
        })
    }
}

/// As much of `AGENTS.md` as the agent loads. Its own file may import that, or be a link to it.
fn instructions(loads: &Instructions, checkout: &Path, loaded_at: Option<&Time>) -> Option<String> {
    let read = |name: &str| read(&checkout.join(name), loaded_at);
    let mut own_files = loads.own_files.iter().map(|name| checkout.join(name));
    let mut text = if own_files.any(|path| path.exists()) {
        read(loads.own_files[0])?
    } else if loads.falls_back_to_agents_md {
        read(AGENTS_MD)?
    } else {
        return None;
    };
    let is_import = |word| matches!(word, "@AGENTS.md" | "@./AGENTS.md");
    if loads.follows_imports && text.split_whitespace().any(is_import) {
        text = read(AGENTS_MD)?;
    }
    text.truncate(text.floor_char_boundary(loads.max_bytes));
    Some(text)
}

fn read(path: &Path, loaded_at: Option<&Time>) -> Option<String> {
    let path = files::real_or_given(path);
    let changed_at = files::modified(&path)?.duration_since(UNIX_EPOCH).ok()?;
    if loaded_at.is_some_and(|time| changed_at.as_millis() as i64 > time.millis()) {
        return None;
    }
    decode(&files::read_regular(&path, MAX_FILE_BYTES).ok()?).ok()
}

fn items(document: &str) -> Items {
    let items = Item::all_in(document);
    items.iter().map(Item::content).collect()
}
