//! Works out what connecting or disconnecting an agent would change, so that a person can see it
//! before it is applied.

use std::path::{Path, PathBuf};

use proto::{Code, Error, Home, Result, catalogue::TOOLS};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    document::{Document, Entries},
    edit::{self, FileEdit},
    hooks, preview,
    profile::{Hooks, Profile},
    reversal::Reversal,
    server::{self, SERVER_NAME},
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
    pub edit: FileEdit,
    pub removed: String,
    pub added: String,
}

/// The changes to one agent's files.
pub struct Plan {
    pub profile: Profile,
    pub goal: Goal,
    pub changes: Vec<Change>,
    /// The names of the servers that make way for the shim.
    pub replaced_servers: Vec<String>,
    /// Whether a hook of the user's ends up at another position in its list.
    pub moves_other_hooks: bool,
    home: Home,
    /// The changes to what our home remembers for disconnecting.
    records: Vec<FileEdit>,
}

impl Plan {
    pub fn new(profile: &Profile, goal: Goal, home: &Home) -> Result<Self> {
        let mut plan = Self {
            profile: profile.clone(),
            goal,
            changes: Vec::new(),
            replaced_servers: Vec::new(),
            moves_other_hooks: false,
            home: home.clone(),
            records: Vec::new(),
        };
        let mut servers_file = SettingsFile::open(&profile.servers_file)?;
        plan.change_servers(&mut servers_file.document)?;
        if profile.hooks_file == profile.servers_file {
            plan.change_hooks(&mut servers_file.document)?;
            plan.finish(servers_file, "servers-layout")?;
            return Ok(plan);
        }
        plan.finish(servers_file, "servers-layout")?;
        if let Hooks::Plugin = profile.hooks {
            plan.change_plugin()?;
            return Ok(plan);
        }
        let mut hooks_file = SettingsFile::open(&profile.hooks_file)?;
        if profile.asks_before_read_tools {
            plan.change_permissions(&mut hooks_file.document)?;
        }
        plan.change_hooks(&mut hooks_file.document)?;
        plan.finish(hooks_file, "hooks-layout")?;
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

    fn change_servers(&mut self, document: &mut Document) -> Result<()> {
        let mut replaced: Entries = self.recall("replaced")?;
        let format = &self.profile.servers;
        if self.goal == Goal::Disconnect {
            return server::remove(document, format, &replaced);
        }
        let newly_replaced = server::add(document, format, &shim()?, &self.home)?;
        if !newly_replaced.is_empty() {
            self.replaced_servers = newly_replaced.keys().cloned().collect();
            replaced.extend(newly_replaced);
            self.remember("replaced", &replaced)?;
        }
        Ok(())
    }

    fn change_hooks(&mut self, document: &mut Document) -> Result<()> {
        let agent = self.profile.agent;
        if self.goal == Goal::Disconnect {
            self.moves_other_hooks = hooks::remove(document, agent)?;
        } else if let Hooks::Listed { entry, version } = self.profile.hooks {
            let command = hooks::command(agent, &shim()?, &self.home)?;
            hooks::add(document, agent, &entry(&command))?;
            if let Some(version) = version {
                document.ensure_version(version);
            }
        }
        Ok(())
    }

    /// Lets Claude Code call the tools that only read without asking each time. Disconnecting takes
    /// that back, except for what the user had allowed before connecting.
    fn change_permissions(&mut self, document: &mut Document) -> Result<()> {
        let own: Vec<Value> = TOOLS
            .iter()
            .filter(|tool| tool.is_read_only())
            .map(|tool| format!("mcp__{SERVER_NAME}__{}", tool.name).into())
            .collect();
        let mut allowed = document.elements("permissions", "allow")?;
        let given_before: Vec<Value> = self.recall("allowed")?;
        let (given, missing): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|it| allowed.contains(it));
        match (self.goal, self.profile.is_connected()) {
            (Goal::Disconnect, true) => {
                allowed.retain(|it| !given.contains(it) || given_before.contains(it));
            }
            (Goal::Connect | Goal::ConnectAndAllowReadTools, false) if !given.is_empty() => {
                self.remember("allowed", &given)?;
            }
            _ => {}
        }
        if self.goal == Goal::ConnectAndAllowReadTools {
            allowed.extend(missing);
        }
        document.set_elements("permissions", "allow", allowed)
    }

    /// Connecting remembers how to undo its change, and disconnecting gives back the former bytes
    /// of a file that nobody has changed in between.
    fn finish(&mut self, file: SettingsFile, subject: &str) -> Result<()> {
        let reversal: Reversal = self.recall(subject)?;
        let (old, new) = (&file.original_value, &file.document.value());
        if old == new {
            return Ok(());
        }
        let (path, before) = (file.path, file.original_text);
        let former = before.as_deref().and_then(|text| reversal.apply(text));
        let mut text = file.document.text();
        let mut is_removed = file.document.is_blank() && !path.is_symlink();
        if self.goal == Goal::Disconnect {
            // A file that was connected already before the last `connect` must not come back.
            let mentions = |text: &str| text.matches(SHIM).count();
            if let Some(former) = former.filter(|former| mentions(former) == mentions(&text)) {
                (text, is_removed) = (former, false);
            }
        } else if let Some(former) = former.as_ref().or(before.as_ref()) {
            self.remember(subject, &Reversal::new(&text, former))?;
        }
        self.changes.push(Change {
            removed: preview::only_in(old, new, &path)?,
            added: preview::only_in(new, old, &path)?,
            edit: FileEdit {
                path,
                before,
                after: (!is_removed).then_some(text),
            },
        });
        Ok(())
    }

    /// The whole file is ours, so it is described instead of shown.
    fn change_plugin(&mut self) -> Result<()> {
        let mut edit = FileEdit::removal(self.profile.hooks_file.clone())?;
        let present = edit.before.as_deref().unwrap_or_default();
        let is_ours = present.contains(SHIM);
        let mut added = String::new();
        if self.goal == Goal::Disconnect {
            edit.after = edit.path.is_symlink().then(String::new);
        } else if is_ours || present.is_empty() {
            let command = hooks::command(self.profile.agent, &shim()?, &self.home)?;
            added = format!("a plugin that runs: {command}\n");
            edit.after = Some(hooks::plugin(&command));
        } else {
            return Err(Code::CliOperationFailed
                .because(format!("{} is another plugin", edit.path.display()))
                .hint("Rename it and try again; nothing was changed."));
        }
        if edit.after != edit.before && (is_ours || self.goal != Goal::Disconnect) {
            let removed = is_ours.then_some("the plugin that connect wrote\n");
            self.changes.push(Change {
                edit,
                removed: removed.unwrap_or_default().to_owned(),
                added,
            });
        }
        Ok(())
    }

    /// Reads what our home remembers of the agent's settings, and drops that when disconnecting. A
    /// missing or damaged record leaves nothing to restore, and does not stop the disconnecting.
    fn recall<T: DeserializeOwned + Default>(&mut self, subject: &str) -> Result<T> {
        let removal = FileEdit::removal(self.record_path(subject))?;
        let content = serde_json::from_str(removal.before.as_deref().unwrap_or_default());
        if self.goal == Goal::Disconnect && removal.before.is_some() {
            self.records.push(removal);
        }
        Ok(content.unwrap_or_default())
    }

    fn remember(&mut self, subject: &str, content: &impl Serialize) -> Result<()> {
        self.records.push(FileEdit {
            after: Some(serde_json::to_string_pretty(content).map_err(Error::internal)?),
            ..FileEdit::removal(self.record_path(subject))?
        });
        Ok(())
    }

    fn record_path(&self, subject: &str) -> PathBuf {
        let name = format!("{subject}-in-{}.json", self.profile.agent);
        self.home.root().join(name)
    }
}

fn shim() -> Result<String> {
    Ok(programs::own(SHIM)?.to_string_lossy().into_owned())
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
}
