//! What `backup` and `restore` did.

use proto::calls::{BackedUp, DamagedStore, Restored};

use super::{count, path};
use crate::sanitize;

pub fn backed_up(backup: &BackedUp) -> String {
    let files = count(backup.files, "file");
    let mut lines = vec![format!("Copied {files} to {}.", path(&backup.path))];
    for DamagedStore { repo, cause } in &backup.damaged {
        let cause = sanitize::one_line(cause);
        lines.push(format!(
            "The store of {repo} cannot be read: {cause}. Its readable files were copied, but \
             `restore` will not bring them back."
        ));
    }
    if backup.damaged.is_empty() {
        lines.push("`repo-knowledge restore` with that directory brings it back.".to_owned());
    }
    lines.join("\n")
}

pub fn restored(restored: &Restored) -> String {
    let mut lines = Vec::new();
    for repo in &restored.repositories {
        lines.push(format!("Restored {repo}."));
    }
    if lines.is_empty() {
        lines.push("The backup holds no repository.".to_owned());
    }
    for DamagedStore { repo, cause } in &restored.damaged {
        let cause = sanitize::one_line(cause);
        lines.push(format!("Did not restore {repo}: {cause}."));
    }
    if restored.config_replaced {
        lines.push("Restored config.json, but none of its consents: `repo-knowledge setup` asks for those.".to_owned());
    }
    if restored.registry_rebuilt {
        lines.push(
            "repositories.json could not be read. Sync any other repository once, to list it again."
                .to_owned(),
        );
    }
    if let Some(previous) = &restored.previous {
        lines.push(format!("What was replaced is kept in {}.", path(previous)));
        lines.push(
            "Restore that directory to go back, or copy newer rule files out of it.".to_owned(),
        );
    }
    lines.join("\n")
}
