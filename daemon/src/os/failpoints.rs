//! Lets the tests kill the daemon at an exact step of a write. A release build has none of this.

use nix::sys::signal::{Signal, raise};

pub fn point(step: &str) {
    if cfg!(debug_assertions) && is_armed(step) {
        let _ = raise(Signal::SIGKILL);
    }
}

/// A test arms a step by creating a file of that name in this directory; it fires once.
fn is_armed(step: &str) -> bool {
    std::env::var_os("REPO_KNOWLEDGE_CRASH_POINTS").is_some_and(|directory| {
        std::fs::remove_file(std::path::Path::new(&directory).join(step)).is_ok()
    })
}

pub fn panic_point() {
    assert!(
        !(cfg!(debug_assertions) && is_armed("panic")),
        "a test asked for a panic"
    );
}
