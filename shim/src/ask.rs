//! The calls that an event leads to: for its rules, to note its step, and to check a turn.

use std::{
    fs,
    path::{Path, PathBuf},
};

use path_clean::PathClean;
use proto::{
    Client, Time,
    calls::{CheckTurn, Deliver, NewContext, NoteStep, Script, Step, Target},
    checkout_root,
    diff::Diff,
};

use crate::{
    event::{Action, Event, ToolUse},
    mentions::files_named,
};

/// A longer prompt is cut: its beginning is enough to rank rules by.
const MAX_PROMPT_BYTES: usize = 128 << 10;
/// Each checkout that an event touches costs a call.
const MAX_CHECKOUTS: usize = 3;

/// Files that lie in the same checkout, or in none.
struct Group {
    checkout: Option<PathBuf>,
    /// A folder in it, for when there are no files.
    folder: PathBuf,
    files: Vec<PathBuf>,
}

/// The text for the agent, if there is any.
pub async fn rules(client: &Client, event: &Event, deadline: &Time) -> Option<String> {
    let cwd = event
        .folders
        .first()
        .map_or(Path::new(""), PathBuf::as_path);
    // These are the agent's own folders, which a prompt or a commit is about whatever it names.
    let mut folders: Vec<&Path> = event.folders.iter().skip(1).map(PathBuf::as_path).collect();
    folders.insert(0, cwd);
    let (prompt, tool) = match &event.action {
        Action::Prompt(prompt) => (
            Some(&prompt[..prompt.floor_char_boundary(MAX_PROMPT_BYTES)]),
            None,
        ),
        Action::ToolUse(tool) => (None, Some(tool)),
        _ => return None,
    };
    let prepares_commit = tool.is_some_and(|tool| tool.prepares_commit);
    let mut files = tool.map(|tool| tool.paths.clone()).unwrap_or_default();
    if let Some(prompt) = prompt {
        let named = folders
            .iter()
            .flat_map(|folder| files_named(prompt, folder));
        files.extend(named.map(|file| file.clean()));
    }

    let mut texts = Vec::new();
    for group in by_checkout(files, &folders, prepares_commit || prompt.is_some()) {
        let target = group.target();
        let paths = group.files.iter().filter_map(|file| file.to_str());
        let edits = tool.iter().flat_map(|tool| &tool.edits.files);
        let edits = edits.filter(|edit| paths.clone().any(|path| edit.path() == Some(path)));
        let deliver = Deliver {
            agent: event.agent,
            conversation: event.conversation.clone(),
            file_paths: paths.clone().filter_map(|path| path.parse().ok()).collect(),
            prompt: prompt.map(str::to_owned),
            edits: Diff {
                files: edits.cloned().collect(),
            },
            prepares_commit,
            nears_review: tool.is_some_and(|tool| tool.nears_review),
            own_checkout: group.checkout.clone().filter(|_| group.is_own(&folders)),
            deadline: deadline.clone(),
        };
        let call = client.call(&target, deliver);
        let delivery = if texts.is_empty() {
            call.await
        } else {
            // The earlier rules count as given, so a slow answer must not keep them from the agent.
            match tokio::time::timeout(deadline.since(&Time::now()), call).await {
                Ok(delivery) => delivery,
                Err(_) => break,
            }
        };
        texts.extend(delivery.ok().and_then(|delivery| delivery.context));
    }
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

/// Lets the conversation have every rule again. That needs no daemon.
pub fn forget_rules(client: &Client, event: &Event) {
    if let Some(conversation) = &event.conversation {
        let _ = fs::remove_file(client.home().context(conversation));
    }
}

/// The reminder of what waits, if one is due.
pub async fn new_context(client: &Client, event: &Event, deadline: Time) -> Option<String> {
    let call = NewContext {
        is_new_conversation: event.action == Action::NewConversation,
        deadline,
    };
    client.call(&event.target(), call).await.ok()?.context
}

/// The daemon takes one repository in a call, and finds it by the first file. So the agent's own
/// checkouts come first, and within a group the files below its own `folders`.
fn by_checkout(mut files: Vec<PathBuf>, folders: &[&Path], concerns_folders: bool) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut add = |folder: &Path, file: Option<&PathBuf>| {
        let checkout = checkout_root(folder).map(Path::to_owned);
        match groups.iter_mut().find(|group| group.checkout == checkout) {
            Some(group) => group.files.extend(file.cloned()),
            None => groups.push(Group {
                checkout,
                folder: folder.to_owned(),
                files: Vec::from_iter(file.cloned()),
            }),
        }
    };
    for folder in folders.iter().filter(|_| concerns_folders) {
        add(folder, None);
    }
    files.sort_by_key(|file| !folders.iter().any(|folder| file.starts_with(folder)));
    for file in &files {
        add(file.parent().unwrap_or(file), Some(file));
    }
    groups.sort_by_key(|group| {
        (
            !group.is_own(folders),
            group.files.is_empty(),
            group.checkout.is_none(),
        )
    });
    groups.truncate(MAX_CHECKOUTS);
    groups
}

impl Group {
    fn is_own(&self, folders: &[&Path]) -> bool {
        folders
            .iter()
            .any(|folder| checkout_root(folder) == self.checkout.as_deref())
    }

    fn target(&self) -> Target {
        let of_files = self
            .files
            .first()
            .and_then(|file| self.checkout.as_deref().or(file.parent()));
        match of_files.unwrap_or(&self.folder) {
            folder if folder.is_absolute() => Target::directory(folder.to_owned()),
            _ => Target::here(),
        }
    }
}

/// What the daemon is to know of `event`. It answers by `deadline`.
pub fn step(event: &Event, deadline: Time) -> Option<NoteStep> {
    let conversation = event.session.clone()?;
    let (step, folders) = match &event.action {
        Action::Prompt(_) => (Step::Prompt, event.folders.clone()),
        Action::ToolUse(tool) => {
            let step = Step::Tool {
                is_done: tool.is_done,
                script: tool.script,
                edits: tool.edits.clone(),
            };
            (step, folders_written_in(tool))
        }
        _ => (Step::Other, Vec::new()),
    };
    Some(NoteStep {
        conversation,
        step,
        folders,
        will_be_checked: event.reports_stop,
        deadline,
    })
}

fn folders_written_in(tool: &ToolUse) -> Vec<PathBuf> {
    let mut files: Vec<&Path> = tool.edits.paths().map(Path::new).collect();
    let mut folders = Vec::new();
    if tool.script != Script::WritesNothing {
        folders.extend(tool.folder.as_deref());
        files.extend(tool.paths.iter().map(PathBuf::as_path));
    }
    folders.extend(files.into_iter().filter_map(Path::parent));
    folders.retain(|folder| folder.is_absolute() && folder.to_str().is_some());
    folders.dedup();
    folders.into_iter().map(Path::to_owned).collect()
}

/// The text for the agent, if a line of its turn trips a trigger.
pub async fn check_turn(client: &Client, event: &Event, deadline: Time) -> Option<String> {
    let check = CheckTurn {
        agent: event.agent,
        conversation: event.session.clone()?,
        deadline,
    };
    let delivery = client.call_if_running(&event.target(), check).await;
    delivery.ok()??.context
}
#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::checkout;

    #[test]
    fn files_are_asked_about_by_checkout_with_the_agents_own_first() {
        let (own, other) = (checkout(&[]), checkout(&[]));
        let groups = |files, folders: &[&Path], concerns_folders| -> Vec<_> {
            let groups = by_checkout(files, folders, concerns_folders).into_iter();
            groups.map(|group| (group.checkout, group.files)).collect()
        };
        let group = |root: Option<&Path>, files: &[&PathBuf]| {
            (
                root.map(Path::to_owned),
                Vec::from_iter(files.iter().copied().cloned()),
            )
        };
        let [a, b] = ["a", "src/b"].map(|file| own.path().join(file));
        let (theirs, loose) = (other.path().join("c"), PathBuf::from("/no-such/d"));
        let files = vec![loose.clone(), theirs.clone(), a.clone(), b.clone()];
        assert_eq!(
            groups(files, &[&own.path().join("src")], false),
            [
                group(Some(own.path()), &[&b, &a]),
                group(Some(other.path()), &[&theirs]),
                group(None, &[&loose]),
            ]
        );
        assert_eq!(
            groups(vec![loose.clone()], &[own.path(), other.path()], true),
            [
                group(Some(own.path()), &[]),
                group(Some(other.path()), &[]),
                group(None, &[&loose])
            ]
        );
    }
}
