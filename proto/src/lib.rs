//! What the daemon and its clients agree on: wire types, the tool catalogue, the error type,
//! the layout of a home, and a client that starts the daemon when nobody listens.

pub mod agents;
pub mod bounded;
pub mod brackets;
pub mod calls;
pub mod catalogue;
mod client;
pub mod diff;
mod error;
pub mod export;
mod home;
pub mod ids;
mod repo_name;
pub mod text;
mod time;
pub mod vocabulary;

pub use client::{Client, StartReport};
pub use error::{Code, Details, Error, Result};
pub use home::Home;
pub use repo_name::RepoName;
pub use time::Time;

use std::path::Path;

use sha2::{Digest, Sha256};

/// This build's version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Raised only when a route changes in a way that an older client would misread.
pub const PROTOCOL: u32 = 1;

/// The largest request that the daemon reads.
pub const MAX_REQUEST_BYTES: usize = 8 << 20;

/// Provider CLIs run in a directory named so. Their environment is fixed, and this is how a shim
/// or hook that one of them starts knows to stay out of it.
pub const PROVIDER_DIRECTORY_PREFIX: &str = "repo-knowledge-provider-";

/// The root of the git checkout that `path` lies in, for a client that cannot ask the daemon first.
pub fn checkout_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The SHA-256 of `bytes`.
pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// The SHA-256 of `bytes` as 64 lower-case hex digits.
pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha256(bytes))
}
