//! Tells a conversation's present context from those that the agent has lost.
//!
//! Each new context leaves a mark in the home, and the mark is part of the name under which the
//! given rules are recorded. So a reset needs no daemon, and reaches stores that are not open.

use std::{fs, time::Duration};

use proto::Home;

use crate::os::files;

/// This outlasts the ledger's record of what the context before the mark was given.
const MARK_RETENTION: Duration = Duration::from_hours(30 * 24);

/// The name under which the rules that `conversation` holds now are recorded.
pub fn present(home: &Home, conversation: &str) -> String {
    match fs::read_to_string(home.context_mark(conversation)) {
        Ok(mark) => format!("{conversation}/{mark}"),
        Err(_) => conversation.to_owned(),
    }
}

/// A mark that cannot be removed does no harm, and is tried again the next time.
pub fn remove_old_marks(home: &Home) {
    for mark in files::entries(&home.context_marks()) {
        let modified = mark.metadata().and_then(|metadata| metadata.modified());
        if let Some(age) = modified.ok().and_then(|time| time.elapsed().ok())
            && age > MARK_RETENTION
        {
            let _ = fs::remove_file(mark.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn each_mark_names_a_new_context_until_it_is_old() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::at(scratch.path()).unwrap();
        fs::create_dir(home.run_directory()).unwrap();
        let mut names = vec![present(&home, "../one")];
        for _ in 0..2 {
            home.mark_new_context("../one").unwrap();
            let name = present(&home, "../one");
            assert!(!names.contains(&name));
            names.push(name);
        }

        home.mark_new_context("old").unwrap();
        let old = fs::File::open(home.context_mark("old")).unwrap();
        old.set_modified(SystemTime::now() - 2 * MARK_RETENTION)
            .unwrap();
        remove_old_marks(&home);
        assert_eq!(present(&home, "old"), "old");
        assert_eq!(present(&home, "../one"), names[2]);
    }
}
