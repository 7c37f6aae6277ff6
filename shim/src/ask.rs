//! Asks the daemon for the rules that an event calls for.

use std::path::{Path, PathBuf};

use proto::{
    Client, Time,
    calls::{Compacted, Deliver, GetRules, Target},
    checkout_root,
};

use crate::{
    event::{Action, Event},
    mentions::files_named,
    tool_input::without_parent_steps,
};

/// A longer prompt or change is cut: its beginning is enough to rank rules by.
const MAX_TEXT_BYTES: usize = 128 << 10;
/// Each checkout that an event touches costs a call.
const MAX_CHECKOUTS: usize = 3;

/// Files that lie in the same checkout, or in none.
#[derive(Debug, Default, PartialEq, Eq)]
struct Group {
    checkout: Option<PathBuf>,
    files: Vec<PathBuf>,
}

/// The text for the agent, if there is any.
pub async fn rules(client: &Client, event: &Event, deadline: &Time) -> Option<String> {
    let cwd = event.cwd.as_deref().unwrap_or(Path::new(""));
    let mut question = GetRules::default();
    let mut prepares_commit = false;
    let files = match &event.action {
        Action::ContextReset | Action::Stop => return None,
        Action::Prompt(prompt) => {
            let prompt = truncated(prompt);
            question.task = Some(prompt.to_owned());
            let named = files_named(prompt, cwd);
            named
                .iter()
                .map(|file| without_parent_steps(file))
                .collect()
        }
        Action::FileAccess(access) => {
            if !access.diff.is_empty() {
                question.diff = Some(truncated(&access.diff).to_owned());
            }
            prepares_commit = access.prepares_commit;
            access.paths.clone()
        }
    };

    // A prompt or a commit is about the agent's own checkout, whichever files it names.
    let concerns_cwd = prepares_commit || question.task.is_some();
    let own_checkout = checkout_root(cwd);
    let mut texts = Vec::new();
    for group in by_checkout(files, cwd, concerns_cwd) {
        let target = group.target(cwd);
        let mut question = question.clone();
        for file in &group.files {
            let path = file.to_str().and_then(|path| path.parse().ok());
            question.file_paths.extend(path);
        }
        let deliver = Deliver {
            agent: event.agent,
            conversation: event.conversation.clone(),
            question,
            prepares_commit,
            own_checkout: group.checkout.filter(|root| Some(&**root) == own_checkout),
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

/// Lets the conversation have every rule again.
pub async fn reset(client: &Client, event: &Event) {
    let Some(conversation) = event.conversation.clone() else {
        return;
    };
    // The mark comes first, because the hook may end before a daemon has started.
    let _ = client.home().mark_new_context(&conversation);
    let _ = client
        .call(&event.target(), Compacted { conversation })
        .await;
}

/// The daemon takes one repository in a call, and finds it by the first file. So the agent's own
/// checkout comes first, and within a group the files below its working directory.
fn by_checkout(mut files: Vec<PathBuf>, cwd: &Path, concerns_cwd: bool) -> Vec<Group> {
    let own = checkout_root(cwd);
    let mut groups = Vec::new();
    if concerns_cwd {
        groups.push(Group {
            checkout: own.map(Path::to_owned),
            files: Vec::new(),
        });
    }
    files.sort_by_key(|file| !file.starts_with(cwd));
    for file in files {
        let checkout = file.parent().and_then(checkout_root).map(Path::to_owned);
        match groups.iter_mut().find(|group| group.checkout == checkout) {
            Some(group) => group.files.push(file),
            None => groups.push(Group {
                checkout,
                files: vec![file],
            }),
        }
    }
    groups.sort_by_key(|group| (group.checkout.as_deref() != own, group.checkout.is_none()));
    groups.truncate(MAX_CHECKOUTS);
    groups
}

impl Group {
    fn target(&self, cwd: &Path) -> Target {
        let folder = match self.files.first() {
            Some(file) => self.checkout.as_deref().or(file.parent()).unwrap_or(cwd),
            None => cwd,
        };
        if folder.is_absolute() {
            Target::directory(folder.to_owned())
        } else {
            Target::here()
        }
    }
}

fn truncated(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mentions::tests::checkout;

    #[test]
    fn files_are_asked_about_by_checkout_with_the_agents_own_first() {
        let (own, other) = (checkout(&[]), checkout(&[]));
        let group = |root: Option<&Path>, files: &[&PathBuf]| Group {
            checkout: root.map(Path::to_owned),
            files: files.iter().copied().cloned().collect(),
        };
        let [a, b] = ["a", "src/b"].map(|file| own.path().join(file));
        let (theirs, loose) = (other.path().join("c"), PathBuf::from("/no-such/d"));
        let files = vec![loose.clone(), theirs.clone(), a.clone(), b.clone()];
        assert_eq!(
            by_checkout(files, &own.path().join("src"), false),
            [
                group(Some(own.path()), &[&b, &a]),
                group(Some(other.path()), &[&theirs]),
                group(None, &[&loose]),
            ]
        );
        assert_eq!(
            by_checkout(vec![loose.clone()], own.path(), true),
            [group(Some(own.path()), &[]), group(None, &[&loose])]
        );
    }
}
