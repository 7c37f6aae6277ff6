//! File paths as callers send them, made relative to the repository.

use std::path::{Path, PathBuf};

use proto::{Code, Result};

use crate::{
    git::checkout,
    os::files::real_or_given,
    repos::Repo,
    text::{composed, sorted_set},
};

pub const MAX_PATHS: usize = 10_000;
const MAX_PATH_BYTES: usize = 4096;

/// Sorted and without repeats.
pub fn normalize<'a>(repo: &Repo, paths: impl IntoIterator<Item = &'a str>) -> Result<Vec<String>> {
    let paths: Vec<&str> = paths.into_iter().collect();
    if paths.len() > MAX_PATHS {
        let message = format!(
            "{} paths are more than the limit of {MAX_PATHS}",
            paths.len()
        );
        return Err(Code::RequestTooLarge
            .because(message)
            .hint("Ask about the files that you will edit next."));
    }
    let roots = if paths.iter().any(|path| path.starts_with('/')) {
        workspace_roots(repo)
    } else {
        Vec::new()
    };
    let relative = paths.into_iter().map(|path| {
        relative(path, &roots).map_err(|why| {
            let shown: String = path.chars().take(200).collect();
            Code::InvalidFilePath
                .because(format!("{shown:?} {why}"))
                .hint("Give the path from the repository's root, like src/main.rs.")
        })
    });
    relative.collect::<Result<_>>().map(sorted_set)
}

fn workspace_roots(repo: &Repo) -> Vec<PathBuf> {
    let target = &repo.target;
    let named = target
        .workspace_path
        .iter()
        .chain(&target.server_workspace)
        .chain(repo.mapped_workspaces());
    let named = named.map(|directory| checkout::root_of(directory).unwrap_or(directory));
    let roots = named.chain(target.cwd.as_deref().and_then(checkout::root_of));
    roots
        .flat_map(|root| [root.to_owned(), real_or_given(root)])
        .collect()
}

fn relative(path: &str, roots: &[PathBuf]) -> Result<String, &'static str> {
    if path.len() > MAX_PATH_BYTES {
        return Err("is longer than 4,096 bytes");
    }
    let mut path = path.replace('\\', "/");
    if path.contains('\0') || path.split('/').any(|segment| segment == "..") {
        return Err("holds `..` or a NUL");
    }
    if path.starts_with('/') {
        path = inside(Path::new(&path), roots).ok_or("is outside the workspace")?;
    } else if matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..]) {
        return Err("is outside the workspace");
    }
    let segments: Vec<&str> = path
        .split('/')
        .filter(|segment| !matches!(*segment, "" | "."))
        .collect();
    if segments.is_empty() {
        Err("names no file")
    } else {
        Ok(composed(&segments.join("/")))
    }
}

fn inside(path: &Path, roots: &[PathBuf]) -> Option<String> {
    let below_a_root = |path: &Path| {
        let root = roots
            .iter()
            .filter(|root| path.starts_with(root))
            .max_by_key(|root| root.as_os_str().len())?;
        // Agents keep linked worktrees inside the main checkout.
        let worktree = checkout::root_of(path)
            .filter(|nested| nested.starts_with(root) && checkout::is_linked_worktree(nested));
        Some(
            path.strip_prefix(worktree.unwrap_or(root))
                .ok()?
                .to_string_lossy()
                .into_owned(),
        )
    };
    // The file may not exist yet, so links are resolved in as much of its path as does.
    let real = || {
        path.ancestors().find_map(|part| {
            Some(
                part.canonicalize()
                    .ok()?
                    .join(path.strip_prefix(part).ok()?),
            )
        })
    };
    below_a_root(path).or_else(|| below_a_root(&real()?))
}

/// Whether `path` names a file from the repository's root.
pub fn is_inside_repository(path: &str) -> bool {
    relative(path, &[]).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_tidied_or_refused() {
        let roots = [PathBuf::from("/no-such/app")];
        for given in [r".\src\a.rs", "src//./a.rs", "/no-such/app/src/a.rs"] {
            assert_eq!(relative(given, &roots).as_deref(), Ok("src/a.rs"));
        }
        for refused in [
            ".",
            "../a",
            "a/../b",
            "C:/a",
            "a\0",
            "/no-such/application/a.rs",
            "/no-such/app",
        ] {
            assert!(relative(refused, &roots).is_err(), "{refused}");
        }
    }
}
