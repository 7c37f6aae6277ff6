//! File paths as callers send them, made relative to the repository.

use std::path::Path;

use proto::{Code, Result, calls::MAX_PATH_BYTES};
use rk_core::text::{composed, sorted_set};

use crate::repos::{Outside, Repo, Workspace};

pub const MAX_PATHS: usize = 10_000;

/// The paths from the repository's root, sorted and without repeats.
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
    let mut normalized = Vec::with_capacity(paths.len());
    for path in paths {
        let path = relative(path, &repo.workspace).map_err(|why| {
            let shown: String = path.chars().take(200).collect();
            let hint = format!(
                "Give the path from the root of {}, like src/main.rs, and ask about each \
                 repository in a call of its own.",
                repo.name
            );
            Code::InvalidFilePath
                .because(format!("{shown:?} {why}"))
                .hint(hint)
        })?;
        normalized.push(path);
    }
    Ok(sorted_set(normalized))
}

/// [`normalize`] for paths that nobody chose to ask about, where one outside the repository is no
/// mistake and is left out.
pub fn those_inside<'a>(repo: &Repo, paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let inside = paths.filter_map(|path| relative(path, &repo.workspace).ok());
    sorted_set(inside.take(MAX_PATHS).collect())
}

fn relative(path: &str, workspace: &Workspace) -> Result<String, &'static str> {
    if path.len() > MAX_PATH_BYTES {
        return Err("is longer than 4,096 bytes");
    }
    let mut path = path.replace('\\', "/");
    if path.contains('\0') || path.split('/').any(|segment| segment == "..") {
        return Err("holds `..` or a NUL");
    }
    if path.starts_with('/') {
        path = match workspace.relative(Path::new(&path)) {
            Ok(relative) => relative.to_string_lossy().into_owned(),
            Err(Outside::Workspace) => return Err("is outside the workspace"),
            Err(Outside::InAnotherCheckout) => return Err("lies in another checkout"),
        };
    } else if matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..]) {
        return Err("is outside the workspace");
    }
    let segments: Vec<&str> = path
        .split('/')
        .filter(|segment| !matches!(*segment, "" | "."))
        .collect();
    if segments.is_empty() {
        return Err("names no file");
    }
    Ok(composed(&segments.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_tidied_or_refused() {
        let workspace = Workspace::of_folder("/no-such/app");
        for given in [r".\src\a.rs", "src//./a.rs", "/no-such/app/src/a.rs"] {
            assert_eq!(relative(given, &workspace).as_deref(), Ok("src/a.rs"));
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
            assert!(relative(refused, &workspace).is_err(), "{refused}");
        }
    }
}
