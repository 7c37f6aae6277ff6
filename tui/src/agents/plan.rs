//! Works out what connecting or disconnecting an agent would change, so that a person can see it
//! before it is applied.

use std::path::{Path, PathBuf};

use proto::{Code, Error, Home, Result};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    document::{Document, Entries},
    edit::{self, FileEdit},
    hooks, permission, preview,
    profile::{HookList, Hooks, Profile},
    reversal::Reversal,
    server,
};
use crate::{
    programs::{self, SHIM},
    user_files,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Connect,
    /// An agent that would ask before each call of a tool that only reads no longer does.
    ConnectAndAllowReadTools,
    Disconnect,
}

/// A change to one of an agent's files, and the parts of it that may be shown.
pub struct Change {
    edit: FileEdit,
    pub removed: String,
    pub added: String,
}

impl Change {
    pub fn path(&self) -> &Path {
        &self.edit.path
    }
}

/// The changes to one agent's files.
pub struct Plan {
    pub profile: &'static Profile,
    pub goal: Goal,
    pub changes: Vec<Change>,
    /// The names of the servers that make way for the shim.
    pub replaced_servers: Vec<String>,
    /// Whether a hook of the user's ends up at another position in its list.
    pub moves_other_hooks: bool,
    /// The changes to what our home remembers for disconnecting.
    records: Vec<FileEdit>,
}

impl Plan {
    pub fn new(profile: &'static Profile, goal: Goal, home: &Home) -> Result<Self> {
        let mut plan = Self {
            profile,
            goal,
            changes: Vec::new(),
            replaced_servers: Vec::new(),
            moves_other_hooks: false,
            records: Vec::new(),
        };
        let paths = profile.paths()?;
        let mut servers_file = SettingsFile::open(&paths.servers_file)?;
        plan.change_servers(&mut servers_file.document, home)?;
        let hooks_change = match &profile.hooks {
            Hooks::Plugin(source) => plan.change_plugin(paths.hooks_file, *source, home)?,
            Hooks::Listed(list) if paths.hooks_file == paths.servers_file => {
                plan.change_hooks(&mut servers_file.document, list, home)?;
                None
            }
            Hooks::Listed(list) => {
                let mut hooks_file = SettingsFile::open(&paths.hooks_file)?;
                if profile.asks_before_read_tools {
                    plan.change_permissions(&mut hooks_file.document, home)?;
                }
                plan.change_hooks(&mut hooks_file.document, list, home)?;
                plan.finish(hooks_file, "hooks-layout", home)?
            }
        };
        let servers_change = plan.finish(servers_file, "servers-layout", home)?;
        plan.changes.extend(servers_change);
        plan.changes.extend(hooks_change);
        Ok(plan)
    }

    /// Makes the changes of all the plans, or none.
    pub fn apply_all(plans: &[Self]) -> Result<()> {
        let mut edits = Vec::new();
        for plan in plans {
            // A record must exist for as long as the change that it undoes.
            let (written, removed): (Vec<_>, Vec<_>) =
                plan.records.iter().partition(|edit| edit.after.is_some());
            edits.extend(written);
            edits.extend(plan.changes.iter().map(|change| &change.edit));
            edits.extend(removed);
        }
        edit::apply(&edits)
    }

    fn change_servers(&mut self, document: &mut Document, home: &Home) -> Result<()> {
        let format = &self.profile.servers;
        let record = Record::open(home, "replaced", self.profile)?;
        let mut replaced: Entries = record.content();
        if self.goal == Goal::Disconnect {
            self.records.extend(record.removal());
            return server::remove(document, format, &replaced);
        }
        let newly_replaced = server::add(document, format, &shim()?, home)?;
        if !newly_replaced.is_empty() {
            self.replaced_servers = newly_replaced.keys().cloned().collect();
            replaced.extend(newly_replaced);
            self.records.push(record.change_to(&replaced)?);
        }
        Ok(())
    }

    fn change_hooks(
        &mut self,
        document: &mut Document,
        list: &HookList,
        home: &Home,
    ) -> Result<()> {
        if self.goal == Goal::Disconnect {
            self.moves_other_hooks = hooks::remove(document, self.profile.agent)?;
            return Ok(());
        }
        let command = hooks::command(self.profile.agent, &shim()?, home)?;
        hooks::add(document, self.profile.agent, list, &command)
    }

    fn change_permissions(&mut self, document: &mut Document, home: &Home) -> Result<()> {
        let record = Record::open(home, "allowed", self.profile)?;
        let is_connected = self.profile.is_connected()?;
        if self.goal == Goal::Disconnect {
            if is_connected {
                permission::remove(document, &record.content::<Vec<Value>>())?;
            }
            self.records.extend(record.removal());
            return Ok(());
        }
        let given = permission::given(document)?;
        if !is_connected && !given.is_empty() {
            self.records.push(record.change_to(&given)?);
        }
        if self.goal == Goal::ConnectAndAllowReadTools {
            permission::add(document)?;
        }
        Ok(())
    }

    /// Connecting remembers how to undo its change, and disconnecting gives back the former bytes
    /// of a file that nobody has changed in between.
    fn finish(&mut self, file: SettingsFile, subject: &str, home: &Home) -> Result<Option<Change>> {
        let record = Record::open(home, subject, self.profile)?;
        let present = file.original_text.clone();
        let reversal: Reversal = record.content();
        let former = present.as_deref().and_then(|text| reversal.apply(text));
        if self.goal == Goal::Disconnect {
            self.records.extend(record.removal());
            // A file that was connected already before the last `connect` must not come back.
            let mentions = |text: &str| text.matches(SHIM).count();
            let left = mentions(&file.document.text());
            return file.into_change(former.filter(|text| mentions(text) == left));
        }
        let change = file.into_change(None)?;
        let written = change
            .as_ref()
            .and_then(|change| change.edit.after.as_ref());
        if let (Some(written), Some(former)) = (written, former.or(present)) {
            let reversal = Reversal::new(written, &former);
            self.records.push(record.change_to(&reversal)?);
        }
        Ok(change)
    }

    /// The whole file is ours, so it is described instead of shown.
    fn change_plugin(
        &self,
        path: PathBuf,
        source: fn(&str) -> String,
        home: &Home,
    ) -> Result<Option<Change>> {
        let before = user_files::read(&path)?;
        let present = before.as_deref().unwrap_or_default();
        let mut removed = String::new();
        if present.contains(SHIM) {
            removed = "the plugin that connect wrote\n".to_owned();
        }
        let mut added = String::new();
        let after = if self.goal == Goal::Disconnect {
            if removed.is_empty() {
                return Ok(None);
            }
            path.is_symlink().then(String::new)
        } else {
            if removed.is_empty() && !present.is_empty() {
                return Err(Code::CliOperationFailed
                    .because(format!("{} is another plugin", path.display()))
                    .hint("Rename it and try again; nothing was changed."));
            }
            let command = hooks::command(self.profile.agent, &shim()?, home)?;
            added = format!("a plugin that runs: {command}\n");
            Some(source(&command))
        };
        if after == before {
            return Ok(None);
        }
        Ok(Some(Change {
            edit: FileEdit {
                path,
                before,
                after,
            },
            removed,
            added,
        }))
    }
}

fn shim() -> Result<String> {
    Ok(programs::own(SHIM)?.to_string_lossy().into_owned())
}

/// A file in our home that remembers something of an agent's settings from before connecting.
struct Record {
    path: PathBuf,
    text: Option<String>,
}

impl Record {
    fn open(home: &Home, subject: &str, profile: &Profile) -> Result<Self> {
        let name = format!("{subject}-in-{}.json", profile.agent);
        let path = home.root().join(name);
        let text = user_files::read(&path)?;
        Ok(Self { path, text })
    }

    /// A missing or damaged record leaves nothing to restore, and does not stop the disconnecting.
    fn content<T: DeserializeOwned + Default>(&self) -> T {
        serde_json::from_str(self.text.as_deref().unwrap_or_default()).unwrap_or_default()
    }

    fn change_to(self, content: &impl Serialize) -> Result<FileEdit> {
        let json = serde_json::to_string_pretty(content).map_err(Error::internal)?;
        Ok(FileEdit {
            path: self.path,
            before: self.text,
            after: Some(json),
        })
    }

    fn removal(self) -> Option<FileEdit> {
        Some(FileEdit {
            path: self.path,
            before: Some(self.text?),
            after: None,
        })
    }
}

/// A file as it was read, and the document that is being made of it.
struct SettingsFile {
    path: PathBuf,
    original_text: Option<String>,
    original_value: Value,
    document: Document,
}

impl SettingsFile {
    fn open(path: &Path) -> Result<Self> {
        let original_text = user_files::read(path)?;
        let document = Document::parse(path, original_text.as_deref().unwrap_or_default())?;
        Ok(Self {
            path: path.to_owned(),
            original_text,
            original_value: document.value(),
            document,
        })
    }

    /// Returns `None` if no setting changed. `former` is a text to write in place of the document.
    /// Without one, a file left blank is removed, unless it is a link.
    fn into_change(self, former: Option<String>) -> Result<Option<Change>> {
        let value = self.document.value();
        if value == self.original_value {
            return Ok(None);
        }
        let is_removed = self.document.is_blank() && !self.path.is_symlink();
        Ok(Some(Change {
            removed: preview::only_in(&self.original_value, &value, &self.path)?,
            added: preview::only_in(&value, &self.original_value, &self.path)?,
            edit: FileEdit {
                path: self.path,
                before: self.original_text,
                after: former.or_else(|| (!is_removed).then(|| self.document.text())),
            },
        }))
    }
}
