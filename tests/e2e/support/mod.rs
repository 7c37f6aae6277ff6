//! What the tests share.

pub mod github;
mod mcp;
pub mod model;
mod pty;
mod sandbox;
pub mod stand_ins;

use std::{
    collections::BTreeMap,
    fs,
    io::{Read, Write},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

pub use serde_json::{Value, json};

pub use self::{
    mcp::{Mcp, candidate},
    pty::Pty,
    sandbox::{CLI, REPO, SHIM, Sandbox},
};

/// Generous, since it only bounds how long a failure takes.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn items(array: &Value) -> &Vec<Value> {
    array
        .as_array()
        .unwrap_or_else(|| panic!("not an array: {array}"))
}

#[track_caller]
pub fn text(string: &Value) -> &str {
    string
        .as_str()
        .unwrap_or_else(|| panic!("not a string: {string}"))
}

#[track_caller]
pub fn column<'a>(array: &'a Value, key: &str) -> Vec<&'a str> {
    items(array).iter().map(|item| text(&item[key])).collect()
}

/// `base` with the keys of `changes` set.
pub fn with(base: &Value, changes: Value) -> Value {
    let mut merged = base.clone();
    merged
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    merged
}

/// Whether `actual` has all that `expected` has; objects may have more keys.
pub fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => expected.iter().all(|(key, value)| {
            actual
                .get(key)
                .is_some_and(|actual| includes(actual, value))
        }),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual.iter().zip(expected).all(|(a, e)| includes(a, e))
        }
        _ => actual == expected,
    }
}

#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    assert!(
        includes(actual, &expected),
        "expected {expected}\n     got {actual}"
    );
}

#[track_caller]
pub fn assert_says(actual: &str, phrase: &str) {
    assert!(actual.contains(phrase), "expected {phrase:?} in:\n{actual}");
}

/// Every file below `root`, by its relative path.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(root)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| {
            (
                entry.path().strip_prefix(root).unwrap().to_owned(),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path.parent().unwrap())
        .unwrap();
    fs::File::options()
        .create(true)
        .write(true)
        .truncate(true)
        .mode(0o600)
        .open(path)
        .unwrap()
        .write_all(content.as_ref())
        .unwrap();
}

pub fn copy_tree(from: &Path, to: &Path) {
    snapshot(from)
        .into_iter()
        .for_each(|(path, content)| write(&to.join(path), content));
}

pub fn replace_in(path: &Path, old: &str, new: &str) {
    let content = fs::read_to_string(path).unwrap();
    assert_says(&content, old);
    fs::write(path, content.replace(old, new)).unwrap();
}

/// One plain HTTP request on a Unix socket.
pub fn http(socket: &Path, method_and_path: &str, body: &str) -> Value {
    let mut stream = UnixStream::connect(socket).unwrap();
    // A server may answer an oversized request before it has read all of it.
    let _ = write!(
        stream,
        "{method_and_path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut answer = Vec::new();
    let _ = stream.read_to_end(&mut answer);
    serde_json::from_str(
        String::from_utf8_lossy(&answer)
            .split_once("\r\n\r\n")
            .unwrap()
            .1,
    )
    .unwrap()
}
