//! The rules' globs. Many rules share a glob, so each distinct one is compiled once, and matched
//! against a question's paths once.

use std::{collections::BTreeMap, sync::Arc};

use proto::ids::Glob;

use super::RuleDoc;
use crate::{
    model::scope,
    text::{glob::Pattern, sorted_set},
};

#[derive(Debug, Default)]
pub(super) struct ScopeIndex {
    /// For each rule, whether its scope is the whole repository.
    pub is_global: Vec<bool>,
    globs: BTreeMap<Glob, CompiledGlob>,
}

#[derive(Debug)]
struct CompiledGlob {
    pattern: Pattern,
    /// The positions of the rules that have this glob.
    rules: Vec<usize>,
}

impl ScopeIndex {
    pub fn new(docs: &[Arc<RuleDoc>]) -> Self {
        let mut rules_by_glob: BTreeMap<&Glob, Vec<usize>> = BTreeMap::new();
        for (position, doc) in docs.iter().enumerate() {
            for glob in &doc.scope {
                rules_by_glob.entry(glob).or_default().push(position);
            }
        }
        let mut globs = BTreeMap::new();
        for (glob, rules) in rules_by_glob {
            if let Some(pattern) = scope::pattern(glob) {
                globs.insert(glob.clone(), CompiledGlob { pattern, rules });
            }
        }
        Self {
            is_global: docs.iter().map(|doc| doc.scope.is_empty()).collect(),
            globs,
        }
    }

    /// Whether `scope`, which is that of one of the rules, covers `path`.
    pub fn covers(&self, scope: &[Glob], path: &str) -> bool {
        let mut compiled = scope.iter().filter_map(|glob| self.globs.get(glob));
        scope.is_empty() || compiled.any(|glob| glob.pattern.matches(path))
    }

    /// The distinct globs of the rules whose positions `counts` picks.
    pub fn patterns_of(&self, counts: impl Fn(usize) -> bool) -> Vec<&Pattern> {
        let globs = self.globs.values();
        let picked = globs.filter(|glob| glob.rules.iter().any(|position| counts(*position)));
        picked.map(|glob| &glob.pattern).collect()
    }

    /// Says for each rule whether one of its globs matches one of `paths`.
    pub fn rules_matching(&self, paths: &[String]) -> Vec<bool> {
        let mut is_matched = vec![false; self.is_global.len()];
        for glob in self.globs.values() {
            if paths.iter().any(|path| glob.pattern.matches(path)) {
                for &position in &glob.rules {
                    is_matched[position] = true;
                }
            }
        }
        is_matched
    }
}

/// Finds where scopes match a list of paths, for the few rules of an answer.
pub struct ScopeMatcher<'a> {
    index: &'a ScopeIndex,
    paths: &'a [String],
    /// How many paths each glob that was asked about matches.
    counts: BTreeMap<&'a Glob, usize>,
}

/// A glob and a path that it matches.
#[derive(Debug, PartialEq)]
pub struct ScopeMatch<'a> {
    pub glob: &'a Glob,
    pub path: &'a str,
}

impl<'a> ScopeMatcher<'a> {
    pub(super) fn new(index: &'a ScopeIndex, paths: &'a [String]) -> Self {
        Self {
            index,
            paths,
            counts: BTreeMap::new(),
        }
    }

    /// The matches of `scope`, by glob and then by path. Each is found only when it is asked for.
    pub fn matches(&self, scope: &'a [Glob]) -> impl Iterator<Item = ScopeMatch<'a>> {
        sorted_set(scope.iter().collect())
            .into_iter()
            .flat_map(|glob| {
                self.paths_matching(glob)
                    .map(move |path| ScopeMatch { glob, path })
            })
    }

    /// How many matches `scope` has.
    pub fn count(&mut self, scope: &'a [Glob]) -> usize {
        let mut total = 0;
        for glob in sorted_set(scope.iter().collect()) {
            let paths = self.paths_matching(glob);
            total += *self.counts.entry(glob).or_insert_with(|| paths.count());
        }
        total
    }

    fn paths_matching(&self, glob: &Glob) -> impl Iterator<Item = &'a str> + use<'a> {
        let compiled = self.index.globs.get(glob);
        self.paths
            .iter()
            .map(String::as_str)
            .filter(move |path| compiled.is_some_and(|glob| glob.pattern.matches(path)))
    }
}

#[cfg(test)]
mod tests {
    use crate::ranking::testing::{index, paths, rule};

    #[test]
    fn matches_are_listed_by_glob_and_then_by_path() {
        let sample = rule("A rule.").scope("src/** **/*.rs src/** docs/**");
        let index = index(&[sample]);
        let doc = sample.doc(0);
        let asked = paths("a.rs src/b.md src/c.rs");
        let mut matcher = index.scope_matcher(&asked);
        let listed: Vec<String> = matcher
            .matches(&doc.scope)
            .map(|found| format!("{} {}", found.glob, found.path))
            .collect();
        assert_eq!(
            listed,
            [
                "**/*.rs a.rs",
                "**/*.rs src/c.rs",
                "src/** src/b.md",
                "src/** src/c.rs"
            ]
        );
        assert_eq!(matcher.count(&doc.scope), 4);
        assert_eq!(matcher.count(&doc.scope[..1]), 2);
    }
}
