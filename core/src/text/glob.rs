//! Scope globs, in the dialect of picomatch that existing rules are written in. No crate has its
//! ranges and `@(a|b)` groups.

mod matching;
mod parse;

use unicode_normalization::UnicodeNormalization;

/// How deeply groups may be nested.
pub const MAX_NESTING: usize = 8;

/// A compiled glob. Compile it once to match many paths.
#[derive(Debug)]
pub struct Pattern(Vec<Part>);

#[derive(Debug)]
enum Part {
    Literal(String),
    /// `?`
    AnyCharacter,
    /// `*`
    WithinSegment,
    /// `**` at the end of a glob
    Anything,
    /// `**/`
    AnyDirectories,
    /// `[a-c]`
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
    /// `{1..3}`
    Numbers(u32, u32),
    /// `{a,b}` and `@(a|b)`
    OneOf(Vec<Vec<Part>>),
    /// `+(a|b)`
    Repeated(Vec<Vec<Part>>),
    /// `!(a|b)`
    NoneOf(Vec<Vec<Part>>),
}

impl Pattern {
    /// Returns `None` if the glob is nested too deeply. Brackets that do not close are plain text.
    pub fn new(glob: &str) -> Option<Self> {
        let glob: String = glob.nfc().collect();
        let glob = glob.trim_start_matches("./");
        let parts = match glob.strip_prefix("**") {
            // picomatch lets `**.ts`, and only that shape, cross directories.
            Some(rest) if rest.starts_with('.') && !rest.contains('/') => {
                parse::parse(&format!("**/*{rest}"))
            }
            _ => parse::parse(glob),
        };
        parts.map(Self)
    }

    /// Whether the whole of `path` matches.
    pub fn matches(&self, path: &str) -> bool {
        matching::matches(&self.0, path)
    }
}

/// A glob that matches exactly `path`.
pub fn escape(path: &str) -> String {
    let mut glob = String::new();
    for c in path.chars() {
        if r"\*?{}!|@+".contains(c) {
            glob.push('\\');
        }
        glob.push(c);
    }
    glob
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn patterns_mean_what_they_meant_to_picomatch() {
        for (glob, matching, others) in [
            ("*.ts", "a.ts .a.ts", "src/a.ts a.TS"),
            ("**/*.ts", "a.ts src/x/a.ts", "a.tsx"),
            ("src/**/*.ts", "src/a.ts src/x/y/a.ts", "srcx/a.ts"),
            ("src/**/*c/a", "src/c/a src/x/bc/a", "src/a"),
            ("src/**", "src src/.h/x", "srcx"),
            ("**", "a a/b", ""),
            ("src", "src", "src/a.ts"),
            ("src/", "", "src/a.ts"),
            ("/src/*.ts", "", "src/a.ts"),
            ("./src/?.ts", "src/a.ts src/設.ts", "src/ab.ts"),
            ("src/*.{ts,tsx}", "src/a.ts src/a.tsx", "src/a.js"),
            ("{src/**,lib/{a,b}}", "src/x/y lib/b", "lib/c"),
            ("src/[a-c].ts", "src/b.ts", "src/d.ts"),
            ("src/[^a].ts", "src/b.ts", "src/a.ts"),
            ("src/[!a].ts", "src/b.ts", "src/a.ts"),
            ("src/@(a|b).ts", "src/b.ts", "src/ab.ts"),
            ("src/(a|b).ts", "src/b.ts", "src/c.ts"),
            ("src/!(a).ts", "src/b.ts src/ab.ts", "src/a.ts"),
            ("+(ab)?(c)*(d)", "ab ababcdd", "c abcc"),
            ("v{1..12}/*", "v2/a v12/a", "v13/a"),
            ("**.ts", "a.ts src/x/a.ts", ""),
            ("src/**.ts", "src/a.ts", "src/x/a.ts"),
            (
                "app/(group)/[id]/**",
                "app/(group)/[id]/page.tsx",
                "app/group/[id]/page.tsx",
            ),
            ("app/[[...slug]]/*", "app/[[...slug]]/p", "app/x/p"),
            (r"a\*{b", "a*{b", "ax{b"),
            ("か\u{3099}/*", "が/a", ""),
        ] {
            let pattern = Pattern::new(glob).unwrap();
            for path in matching.split_whitespace() {
                assert!(pattern.matches(path), "{glob} misses {path}");
            }
            for path in others.split_whitespace() {
                assert!(!pattern.matches(path), "{glob} matches {path}");
            }
        }
    }

    #[test]
    fn explosive_patterns_are_matched_or_refused() {
        assert!(
            Pattern::new(&"{a,b}".repeat(100))
                .unwrap()
                .matches(&"a".repeat(100))
        );
        assert!(
            !Pattern::new(&format!("{}b*", "*a".repeat(200)))
                .unwrap()
                .matches(&"a".repeat(1000))
        );
        assert!(Pattern::new("+(+(+(a)))").is_none());
        assert!(Pattern::new(&format!("{}{}", "{a,".repeat(9), "}".repeat(9))).is_none());
    }

    #[test]
    fn a_nested_negation_gives_up_only_on_a_name_that_no_file_has() {
        let pattern = Pattern::new("**/*!(*!(a*)b)").unwrap();
        assert!(pattern.matches(&format!("{}name.rs", "folder/".repeat(580))));
        assert!(pattern.matches(&"a".repeat(100)));
        assert!(!pattern.matches(&"a".repeat(4096)));

        let plain = Pattern::new(&"?*".repeat(256)).unwrap();
        assert!(plain.matches(&"a".repeat(4096)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_escaped_path_matches_itself(path in r"[a設*?{},!@+|()\\]{1,12}(/\[id\])?") {
            prop_assert!(Pattern::new(&escape(&path)).unwrap().matches(&path));
        }
    }
}
