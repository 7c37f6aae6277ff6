//! A rule's scope: the globs that say which files it is about. An empty scope means every file.

use proto::{Code, Result, ids::Glob};

use crate::text::{
    glob::{self, MAX_NESTING, Pattern},
    sorted_set,
};

const MAX_GLOBS: usize = 1000;

/// Refuses a scope that would be too costly to match.
pub fn check(scope: &[Glob]) -> Result<()> {
    let message = if scope.len() > MAX_GLOBS {
        format!("a scope may have at most {MAX_GLOBS} globs")
    } else if let Some(glob) = scope
        .iter()
        .find(|glob| Pattern::new(glob.as_str()).is_none())
    {
        format!(
            "`{glob}` nests groups more than {MAX_NESTING} deep, or +(), *() and !() more than 2 deep"
        )
    } else {
        return Ok(());
    };
    Err(Code::ScopeInvalid
        .because(message)
        .hint("Use a few simple globs."))
}

/// A scope whose globs are compiled, for matching many paths.
pub struct Matcher(Option<Vec<Pattern>>);

impl Matcher {
    pub fn new(scope: &[Glob]) -> Self {
        let patterns = scope.iter().filter_map(|glob| Pattern::new(glob.as_str()));
        Self((!scope.is_empty()).then(|| patterns.collect()))
    }

    pub fn covers(&self, path: &str) -> bool {
        let Some(patterns) = &self.0 else { return true };
        patterns.iter().any(|pattern| pattern.matches(path))
    }
}

/// The scope that covers both. An empty scope is the widest, not the narrowest.
pub fn union(a: &[Glob], b: &[Glob]) -> Vec<Glob> {
    if a.is_empty() || b.is_empty() {
        return Vec::new();
    }
    sorted_set([a, b].concat())
}

pub fn covers(scope: &[Glob], path: &str) -> bool {
    scope.is_empty()
        || scope
            .iter()
            .any(|glob| Pattern::new(glob.as_str()).is_some_and(|pattern| pattern.matches(path)))
}

/// Files of the same kinds, in the same top directory if they share one.
pub fn around(paths: &[&str]) -> Vec<Glob> {
    fn top(path: &str) -> Option<&str> {
        path.split_once('/').map(|(top, _)| top)
    }
    let glob = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let Some((_, extension)) = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty())
        else {
            return format!("**/{}", glob::escape(name));
        };
        let shared = top(path).filter(|_| {
            paths
                .iter()
                .all(|other| !other.ends_with(extension) || top(other) == top(path))
        });
        format!(
            "{}**/*.{}",
            shared
                .map(|top| glob::escape(top) + "/")
                .unwrap_or_default(),
            glob::escape(extension)
        )
    };
    sorted_set(
        paths
            .iter()
            .filter_map(|path| glob(path).parse().ok())
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_is_as_wide_as_the_places_where_it_was_said() {
        let scope = |paths: &[&str]| {
            around(paths)
                .iter()
                .map(Glob::to_string)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            scope(&["src/a/b.rs", "src/c.rs", "ci/Dockerfile"]),
            ["**/Dockerfile", "src/**/*.rs"]
        );
        assert_eq!(scope(&["src/a.rs", "tests/b.rs"]), ["**/*.rs"]);
    }
}
