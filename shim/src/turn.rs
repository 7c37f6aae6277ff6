//! Tells the daemon of an agent's steps, and asks it to check them before the agent stops.

use std::path::{Path, PathBuf};

use proto::{
    Client, Time,
    calls::{CheckTurn, NoteStep, Script, Step},
};

use crate::event::{Action, Event, ToolUse};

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
pub async fn check(client: &Client, event: &Event, deadline: Time) -> Option<String> {
    let check = CheckTurn {
        agent: event.agent,
        conversation: event.session.clone()?,
        deadline,
    };
    let delivery = client.call_if_running(&event.target(), check).await;
    delivery.ok()??.context
}
