//! The files that a checkout has now.

use std::path::Path;

use super::command::git;

/// The tracked files, and the new ones that are not ignored, relative to `root`.
pub async fn files(root: &Path) -> Option<Vec<String>> {
    let arguments = [
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ];
    let listing = git(root, &arguments).await.ok()?;
    Some(listing.split_terminator('\0').map(str::to_owned).collect())
}
