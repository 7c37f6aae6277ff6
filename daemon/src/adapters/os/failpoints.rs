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

/// Blocks one thread for each of the steps `hold-1` and `hold-2` that is armed, until the test arms
/// `release-1` or `release-2`.
pub fn hold_point() {
    for number in 1..=2 {
        if cfg!(debug_assertions) && is_armed(&format!("hold-{number}")) {
            while !is_armed(&format!("release-{number}")) {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            return;
        }
    }
}

pub fn panic_point() {
    assert!(
        !(cfg!(debug_assertions) && is_armed("panic")),
        "a test asked for a panic"
    );
}

/// How long a slow value is waited for in a test that must not depend on the machine's speed.
pub fn patience() -> Option<std::time::Duration> {
    let is_patient = cfg!(debug_assertions) && std::env::var_os("REPO_KNOWLEDGE_PATIENT").is_some();
    is_patient.then_some(std::time::Duration::from_mins(1))
}
