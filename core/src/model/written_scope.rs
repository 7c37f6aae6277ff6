//! A scope as a person or an agent writes it, which may name folders and may hold mistakes.
//!
//! A folder is turned into a glob for its files before it is stored, which is how other tools, and
//! so our exports, need it.

use proto::{Code, Result, calls::Coverage, ids::Glob};

use super::scope::Matcher;
use crate::text::glob::Pattern;

const BRACKETS: [(char, char); 3] = [('{', '}'), ('[', ']'), ('(', ')')];

#[derive(Debug, Default)]
pub struct WrittenScope {
    /// What is to be stored.
    pub globs: Vec<Glob>,
    /// How many files of the checkout that covers, if there is a checkout.
    pub coverage: Option<Coverage>,
    /// A sentence for each glob that cannot mean what was intended.
    malformed: Vec<String>,
    /// A sentence for each glob that is sound, but matches no file yet.
    unmatched: Vec<String>,
}

impl WrittenScope {
    /// `files` are those of a checkout, if there is one. A glob that matches one is never doubted.
    pub fn read(written: &[Glob], files: Option<&[String]>) -> Self {
        let mut scope = Self::default();
        for glob in written {
            let stored = scope.read_glob(glob, files);
            if !scope.globs.contains(&stored) {
                scope.globs.push(stored);
            }
        }
        let matcher = Matcher::new(&scope.globs);
        scope.coverage = files.map(|files| Coverage {
            matching: files.iter().filter(|path| matcher.covers(path)).count(),
            files: files.len(),
        });
        scope
    }

    fn read_glob(&mut self, glob: &Glob, files: Option<&[String]>) -> Glob {
        let known = files.unwrap_or_default();
        if matches_any(glob.as_str(), known) {
            return with_plain_punctuation(glob.clone());
        }
        let contents = glob.contents();
        if matches_any(contents.as_str(), known) {
            return with_plain_punctuation(contents);
        }
        if let Some(mistake) = mistake(glob) {
            self.malformed.push(mistake);
            return glob.clone();
        }
        // A wrong guess for a file does no harm, because `justfile/**` also matches `justfile`.
        let stored = glob.for_files();
        if let Some(files) = files {
            self.unmatched.push(describe_unmatched(&stored, files));
        }
        stored
    }

    /// Refuses a malformed scope.
    pub fn check_form(&self) -> Result<()> {
        if self.malformed.is_empty() {
            return Ok(());
        }
        Err(Code::ScopeInvalid
            .because(self.malformed.join("; "))
            .hint("A scope is a folder, a file, or a glob such as src/**/*.rs."))
    }

    /// All that is amiss, as sentences.
    pub fn warnings(&self) -> Vec<String> {
        let malformed = self.malformed.iter().map(|text| format!("{text}."));
        malformed.chain(self.unmatched.iter().cloned()).collect()
    }
}

fn matches_any(glob: &str, files: &[String]) -> bool {
    Pattern::new(glob).is_some_and(|pattern| files.iter().any(|path| pattern.matches(path)))
}

fn describe_unmatched(glob: &Glob, files: &[String]) -> String {
    let sentence = format!("`{glob}` matches no file of the checkout.");
    let anywhere = format!("**/{}", glob.as_str().trim_start_matches("./"));
    if matches_any(&anywhere, files) {
        format!("{sentence} A scope starts at the root; did you mean `{anywhere}`?")
    } else {
        sentence
    }
}

/// A comma or a lone bracket that is part of a file's name is escaped, so that it is no mistake.
fn with_plain_punctuation(glob: Glob) -> Glob {
    if mistake_in_punctuation(glob.as_str()).is_none() {
        return glob;
    }
    let mut escaped = String::new();
    for character in glob.as_str().chars() {
        if ",{}[]()".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped.parse().unwrap_or(glob)
}

/// Why the glob cannot mean what was intended, as a sentence without its full stop.
pub fn mistake(glob: &Glob) -> Option<String> {
    Some(format!("`{glob}` {}", mistake_in(glob.as_str())?))
}

fn mistake_in(glob: &str) -> Option<String> {
    let reason = if glob.starts_with('/') || glob.starts_with("~/") {
        "must be written from the repository's root, without a leading /"
    } else if glob.split('/').any(|segment| segment == "..") {
        "must be written from the repository's root, without .."
    } else if glob.contains("//") {
        "has two slashes in a row"
    } else if glob.contains(r"\**") {
        r"must separate folders with /, not \"
    } else if glob.trim() != glob {
        "starts or ends with a space"
    } else if glob.starts_with('^') || glob.ends_with('$') || glob.contains(r"\.") {
        "is a regular expression, not a glob"
    } else {
        return mistake_in_punctuation(glob);
    };
    Some(reason.to_owned())
}

fn mistake_in_punctuation(glob: &str) -> Option<String> {
    let mut unclosed = Vec::new();
    let mut characters = glob.chars();
    while let Some(character) = characters.next() {
        if character == '\\' {
            if characters.next().is_none_or(char::is_alphanumeric) {
                return Some(r"must separate folders with /, not \".to_owned());
            }
        } else if character == ',' && unclosed.is_empty() {
            return Some("is a list; give each glob by itself".to_owned());
        } else if BRACKETS.iter().any(|&(open, _)| open == character) {
            unclosed.push(character);
        } else if let Some(&(open, _)) = BRACKETS.iter().find(|&&(_, close)| close == character)
            && unclosed.pop() != Some(open)
        {
            return Some(format!("has a {character} without its {open}"));
        }
    }
    unclosed
        .pop()
        .map(|open| format!("does not close its {open}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(glob: &str, has_checkout: bool) -> WrittenScope {
        let files = [
            "justfile",
            ".github/workflows/ci.yml",
            "Sources/App/main.swift",
            "src/db/a.rs",
            "packages/web/lib/a.ts",
            "app/(shop)/[id]/page.tsx",
            "data/a,b{.csv",
        ];
        let files = files.map(str::to_owned);
        WrittenScope::read(&[glob.parse().unwrap()], has_checkout.then_some(&files))
    }

    #[test]
    fn a_folder_of_the_checkout_means_its_files() {
        for (written, stored) in [
            ("src", "src/**"),
            ("src/db/", "src/db/**"),
            ("./src", "./src/**"),
            (".", "**"),
            ("./", "**"),
            ("src/**/", "src/**"),
            (".github", ".github/**"),
            ("Sources/App", "Sources/App/**"),
            ("packages/*/lib", "packages/*/lib/**"),
            ("app/(shop)/[id]", "app/(shop)/[id]/**"),
            ("justfile", "justfile"),
            ("src/**/*.rs", "src/**/*.rs"),
            ("data/a,b{.csv", r"data/a\,b\{.csv"),
        ] {
            let scope = read(written, true);
            assert_eq!(scope.globs, [stored.parse().unwrap()]);
            assert!(scope.warnings().is_empty(), "{scope:?}");
        }
    }

    #[test]
    fn without_a_checkout_the_name_tells_a_folder() {
        for (written, stored) in [
            ("src", "src/**"),
            ("Sources/", "Sources/**"),
            (".", "**"),
            ("{src,lib}", "{src,lib}/**"),
            ("Makefile", "Makefile"),
            ("src/a.rs", "src/a.rs"),
            ("src/*", "src/*"),
            ("**/*.{c,h}", "**/*.{c,h}"),
            (r"a\{b.rs", r"a\{b.rs"),
            ("app/[[...slug]]/*", "app/[[...slug]]/*"),
        ] {
            let scope = read(written, false);
            assert_eq!(scope.globs, [stored.parse().unwrap()]);
            assert!(scope.warnings().is_empty(), "{scope:?}");
        }
    }

    #[test]
    fn a_malformed_glob_is_refused_with_its_mistake() {
        for (written, mistake) in [
            ("src/*.{ts,tsx", "does not close its {"),
            ("src/[a-c.ts", "does not close its ["),
            ("src/a).ts", "has a ) without its ("),
            ("/src/*.ts", "without a leading /"),
            ("/", "without a leading /"),
            ("../lib", "without .."),
            ("src//a.rs", "two slashes"),
            ("src/**, lib/**", "is a list"),
            (" src", "with a space"),
            (r"src\db", "must separate folders with /"),
            (r"src\**", "must separate folders with /"),
            (r".*\.rs", "regular expression"),
        ] {
            for has_checkout in [false, true] {
                let error = read(written, has_checkout).check_form().unwrap_err();
                assert!(error.message.contains(mistake), "{error}");
            }
        }
    }

    #[test]
    fn a_glob_without_files_is_allowed_with_a_warning() {
        for (written, ending) in [
            ("scr", "`scr/**` matches no file of the checkout."),
            ("*.rs", "did you mean `**/*.rs`?"),
            ("db", "did you mean `**/db/**`?"),
        ] {
            let scope = read(written, true);
            scope.check_form().unwrap();
            assert!(scope.warnings()[0].ends_with(ending), "{scope:?}");
        }
    }
}
