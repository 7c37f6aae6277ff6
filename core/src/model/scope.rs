//! A rule's scope: the globs that say which files it is about. An empty scope means every file.

use std::collections::{BTreeMap, BTreeSet};

use proto::{Code, Result, ids::Glob};

use crate::text::{
    glob::{self, MAX_NESTING, Pattern},
    sorted_set,
};

const MAX_GLOBS: usize = 1000;

/// Files under these paths follow conventions that others of their type do not.
const SPECIAL_PATHS: [&str; 3] = [".github/workflows/", ".github/actions/", ".circleci/"];
/// So do files in directories with these names, wherever they are.
const SPECIAL_DIRECTORIES: [&str; 8] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "e2e",
    "benches",
    "migrations",
    "migrate",
];
/// A file whose name ends like this, before its extension, is a test.
const TEST_SUFFIXES: [&str; 7] = [
    "_test", "_tests", "_spec", ".test", ".spec", "Test", "Tests",
];
/// These files have little in common with others that have their extension.
const KNOWN_BY_NAME: [&str; 6] = [
    "CHANGELOG.md",
    "CMakeLists.txt",
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "requirements.txt",
];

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

/// Compiles a glob of a scope. One that ends in a plain name covers what lies below it too, since a
/// person writes `src` for a folder, and nothing lies below a file.
pub fn pattern(glob: &Glob) -> Option<Pattern> {
    let name = glob.as_str().rsplit('/').next().unwrap_or_default();
    if name.contains(['*', '?', '!']) {
        Pattern::new(glob.as_str())
    } else {
        Pattern::new(glob.contents().as_str())
    }
}

/// A scope with its globs compiled, for matching many paths.
pub struct Matcher {
    is_everything: bool,
    patterns: Vec<Pattern>,
}

impl Matcher {
    pub fn new(scope: &[Glob]) -> Self {
        Self {
            is_everything: scope.is_empty(),
            patterns: scope.iter().filter_map(pattern).collect(),
        }
    }

    pub fn covers(&self, path: &str) -> bool {
        self.is_everything || self.patterns.iter().any(|pattern| pattern.matches(path))
    }
}

/// The scope that covers both. An empty scope is the widest, not the narrowest.
pub fn union(a: &[Glob], b: &[Glob]) -> Vec<Glob> {
    if a.is_empty() || b.is_empty() {
        return Vec::new();
    }
    sorted_set([a, b].concat())
}

/// Whether `wide` covers the files of `narrow`, as far as the globs themselves show it.
pub fn includes(wide: &[Glob], narrow: &[Glob]) -> bool {
    let matcher = Matcher::new(wide);
    let is_covered = |glob: &Glob| wide.contains(glob) || matcher.covers(glob.as_str());
    wide.is_empty() || (!narrow.is_empty() && narrow.iter().all(is_covered))
}

/// Whether the scope covers one path. A [`Matcher`] compiles the globs once for many.
pub fn covers(scope: &[Glob], path: &str) -> bool {
    Matcher::new(scope).covers(path)
}

/// A scope for files like these. It keeps to workflows, tests or migrations if all the files of a
/// type are such, and otherwise to their top directory if they share one.
pub fn around(paths: &[&str]) -> Vec<Glob> {
    let mut globs = Vec::new();
    let mut by_type: BTreeMap<&str, Vec<File>> = BTreeMap::new();
    for path in paths {
        match File::new(path) {
            Some(file) => by_type.entry(file.family()).or_default().push(file),
            None => globs.push(by_name(path)),
        }
    }
    for files in by_type.values() {
        let extensions = extensions(files);
        let special: Option<Vec<String>> = files.iter().map(File::special_stem).collect();
        let stems = special.unwrap_or_else(|| vec![ordinary_stem(files)]);
        globs.extend(stems.iter().map(|stem| format!("{stem}.{extensions}")));
    }
    parsed(&globs)
}

/// A scope for files like this one, in whichever top directory they are.
pub fn same_kind_as(path: &str) -> Vec<Glob> {
    let Some(file) = File::new(path) else {
        return parsed(&[by_name(path)]);
    };
    let stem = file.special_stem().unwrap_or_else(|| "**/*".to_owned());
    parsed(&[format!("{stem}.{}", extensions(&[file]))])
}

fn parsed(globs: &[String]) -> Vec<Glob> {
    sorted_set(globs.iter().filter_map(|glob| glob.parse().ok()).collect())
}

fn by_name(path: &str) -> String {
    format!("**/{}", glob::escape(file_name(path)))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A file whose extension tells its type.
struct File<'a> {
    path: &'a str,
    stem: &'a str,
    extension: &'a str,
}

impl<'a> File<'a> {
    fn new(path: &'a str) -> Option<Self> {
        let name = file_name(path);
        let (stem, extension) = name.rsplit_once('.')?;
        if stem.is_empty() || KNOWN_BY_NAME.contains(&name) {
            return None;
        }
        Some(Self {
            path,
            stem,
            extension,
        })
    }

    /// Sources and their headers are one type, and so are both spellings of YAML.
    fn family(&self) -> &'a str {
        match self.extension {
            "c" | "cc" | "cpp" | "cxx" | "h" | "hpp" => "c",
            "yml" => "yaml",
            other => other,
        }
    }

    /// The glob, up to the extension, for files with the same special role, if this one has any.
    fn special_stem(&self) -> Option<String> {
        if let Some(prefix) = SPECIAL_PATHS
            .iter()
            .find(|prefix| self.path.starts_with(**prefix))
        {
            return Some(format!("{prefix}**/*"));
        }
        let mut parts = self.path.split('/');
        if let Some(directory) = parts.find(|part| SPECIAL_DIRECTORIES.contains(part)) {
            return Some(format!("**/{directory}/**/*"));
        }
        if let Some(suffix) = TEST_SUFFIXES
            .iter()
            .find(|suffix| self.stem.ends_with(**suffix))
        {
            return Some(format!("**/*{suffix}"));
        }
        self.stem
            .starts_with("test_")
            .then(|| "**/test_*".to_owned())
    }

    fn top_directory(&self) -> Option<&'a str> {
        self.path.split_once('/').map(|(top, _)| top)
    }
}

/// The glob, up to the extension, for the top directory that the files share, or for everywhere.
fn ordinary_stem(files: &[File]) -> String {
    let tops = sorted_set(files.iter().map(File::top_directory).collect());
    match tops[..] {
        [Some(top)] => format!("{}/**/*", glob::escape(top)),
        _ => "**/*".to_owned(),
    }
}

/// The glob for the extensions of files of one type, and for those that go with them.
fn extensions(files: &[File]) -> String {
    let has_only_headers = files.iter().all(|file| file.extension == "h");
    let mut extensions = BTreeSet::new();
    for file in files {
        let companions: &[&str] = match file.extension {
            "c" => &["h"],
            "cc" | "cpp" | "cxx" => &["h", "hpp"],
            "hpp" => &["cc", "cpp"],
            // A header alone does not tell C from C++.
            "h" if has_only_headers => &["c", "cc", "cpp"],
            "yaml" | "yml" => &["yaml", "yml"],
            _ => &[],
        };
        extensions.insert(file.extension);
        extensions.extend(companions);
    }
    match Vec::from_iter(extensions).as_slice() {
        [only] => glob::escape(only),
        several => format!("{{{}}}", several.join(",")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(scope: &[Glob]) -> Vec<&str> {
        scope.iter().map(Glob::as_str).collect()
    }

    #[test]
    fn a_scope_is_as_wide_as_the_places_where_it_was_said() {
        for (paths, expected) in [
            (
                &["src/a/b.rs", "src/c.rs", "ci/Dockerfile"][..],
                &["**/Dockerfile", "src/**/*.rs"][..],
            ),
            (&["src/a.rs", "tests/b.rs"], &["**/*.rs"]),
            (&["src/a.rs", "build.rs"], &["**/*.rs"]),
            (&["web/a.ts", "lib/b.mts"], &["lib/**/*.mts", "web/**/*.ts"]),
            (&["a/tests/a.rs", "b/tests/b/c.rs"], &["**/tests/**/*.rs"]),
            (&["src/a.c", "include/a.h"], &["**/*.{c,h}"]),
            (&["src/a.cpp", "src/test/b.cpp"], &["src/**/*.{cpp,h,hpp}"]),
        ] {
            let scope = around(paths);
            assert_eq!(texts(&scope), expected);
            let matcher = Matcher::new(&scope);
            assert!(paths.iter().all(|path| matcher.covers(path)), "{paths:?}");
        }
    }

    #[test]
    fn a_folder_covers_its_files_however_it_is_written() {
        for (globs, covered, other) in [
            (
                "src src/ ./src ./src/ {src,lib}",
                "src/db/a.rs",
                "srcs/a.rs",
            ),
            (".github", ".github/a.yml", "a/.github/a.yml"),
            (
                "Sources/App */App **/App",
                "Sources/App/a.swift",
                "App.swift",
            ),
            ("src/a.rs src/* src/*.rs", "src/a.rs", "src/db/a.rs"),
        ] {
            for glob in globs.split(' ') {
                let scope = [glob.parse().unwrap()];
                assert!(covers(&scope, covered) && !covers(&scope, other), "{glob}");
            }
        }
        assert!(covers(&[".".parse().unwrap()], "a/b.rs"));
    }

    #[test]
    fn one_path_tells_a_kind_of_file() {
        for (path, expected) in [
            ("src/a.rs", "**/*.rs"),
            ("src/latest.rs", "**/*.rs"),
            (
                ".github/workflows/ci.yml",
                ".github/workflows/**/*.{yaml,yml}",
            ),
            ("test/functional/a_spec.lua", "**/test/**/*.lua"),
            ("pkg/a_test.go", "**/*_test.go"),
            ("web/a.test.ts", "**/*.test.ts"),
            ("app/test_a.py", "**/test_*.py"),
            ("shop/migrations/0001_a.py", "**/migrations/**/*.py"),
            ("src/a.c", "**/*.{c,h}"),
            ("src/a.h", "**/*.{c,cc,cpp,h}"),
            ("src/CMakeLists.txt", "**/CMakeLists.txt"),
            (".gitignore", "**/.gitignore"),
        ] {
            let scope = same_kind_as(path);
            assert_eq!(texts(&scope), [expected]);
            assert!(covers(&scope, path), "{path}");
        }
    }
}
