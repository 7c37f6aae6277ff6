//! The rules that a table of layers puts on a crate's sources.

use proc_macro2::{TokenStream, TokenTree};

use super::paths::{Mention, Source};

/// Whatever reaches the disk, the network, the environment, a clock or randomness.
const IMPURE: &str = "crate::os tokio rusqlite reqwest nix notify walkdir tempfile tracing \
    std::fs std::env std::process std::thread std::io::stdin std::io::stdout std::io::stderr \
    TcpStream UnixStream Time::now Timestamp::now Zoned::now Instant::now SystemTime::now \
    fastrand rand getrandom Ulid::generate Ulid::new \
    .exists .canonicalize .read_dir .is_dir .is_file .metadata .elapsed";

pub struct Layers {
    /// The crate's folder.
    pub name: &'static str,
    /// The top-level modules, from the bottom up.
    pub rows: &'static [&'static [&'static str]],
    /// The modules that may name nothing in [`IMPURE`].
    pub pure: &'static [&'static str],
    /// Paths, each with the one module that may name it.
    pub confined: &'static [(&'static str, &'static str)],
}

impl Layers {
    /// Checks files, each given as its path below `src` and its text.
    pub fn violations(&self, files: &[(String, String)]) -> Vec<String> {
        let sources: Vec<Source> = files.iter().map(|(_, text)| Source::read(text)).collect();
        let mut test_modules = Vec::new();
        for ((file, _), source) in files.iter().zip(&sources) {
            for name in &source.test_modules {
                test_modules.push([module_path(file), vec![name.as_str()]].concat());
            }
        }

        let mut violations = Vec::new();
        for ((file, text), source) in files.iter().zip(&sources) {
            let module = module_path(file);
            if test_modules.iter().any(|tests| module.starts_with(tests)) {
                continue;
            }
            let Some(top) = module.first() else {
                if !only_declares(text) {
                    violations.push(format!("{file}: it may hold only `mod` and `pub use`"));
                }
                continue;
            };
            if self.row_of(top).is_none() {
                violations.push(format!("{file}: `{top}` is in no row"));
                continue;
            }
            for mention in &source.mentions {
                if let Some(problem) = self.problem(&module, mention) {
                    violations.push(format!("{file}:{}: {problem}", mention.line));
                }
            }
        }
        violations.dedup();
        violations
    }

    fn problem(&self, module: &[&str], mention: &Mention) -> Option<String> {
        let own = module[0];
        let segments: Vec<&str> = mention.path.split("::").collect();
        let supers = segments.iter().take_while(|name| **name == "super").count();
        if segments.len() > 1 && supers >= module.len() + mention.inline_depth {
            return Some(format!("`super` leaves `{own}`"));
        }
        if self.pure.contains(&own)
            && let Some(impure) = IMPURE.split_whitespace().find(|path| names(mention, path))
        {
            return Some(format!("`{impure}` is impure"));
        }
        for (path, owner) in self.confined {
            // Our own modules are also named without `crate::`, after they have been imported.
            let short = path.trim_start_matches("crate::");
            if own != *owner && names(mention, short) {
                return Some(format!("`{short}` belongs in `{owner}`"));
            }
        }
        if let ["crate", target, ..] = segments[..]
            && target != own
        {
            let Some(row) = self.row_of(target) else {
                return Some(format!("`{target}` is reached through the crate's root"));
            };
            if Some(row) >= self.row_of(own) {
                return Some(format!("`{target}` is not below `{own}`"));
            }
        }
        None
    }

    fn row_of(&self, module: &str) -> Option<usize> {
        self.rows.iter().position(|row| row.contains(&module))
    }

    /// A row as a cell of a Markdown table.
    pub fn describe_row(&self, row: usize) -> String {
        let mut modules = Vec::new();
        for module in self.rows.get(row).copied().unwrap_or_default() {
            let note = if self.pure.contains(module) {
                " (pure)"
            } else {
                ""
            };
            modules.push(format!("`{module}`{note}"));
        }
        modules.join(", ")
    }
}

/// Whether `path` is a run of whole segments of the mention. A crate's name counts only as the
/// start of a path, since a variable may have the same name.
fn names(mention: &Mention, path: &str) -> bool {
    let is_crate = path.chars().all(|letter| letter.is_ascii_lowercase());
    if is_crate {
        return mention.path.starts_with(&format!("{path}::"));
    }
    format!("::{}::", mention.path).contains(&format!("::{path}::"))
}

fn module_path(file: &str) -> Vec<&str> {
    if file == "lib.rs" {
        return Vec::new();
    }
    let path = file.trim_end_matches(".rs").trim_end_matches("/mod");
    path.split('/').collect()
}

fn only_declares(text: &str) -> bool {
    let mut words = Vec::new();
    for token in text.parse::<TokenStream>().unwrap() {
        match token {
            TokenTree::Ident(word) => words.push(word.to_string()),
            TokenTree::Punct(punct) if punct.as_char() == ';' => {
                let item: Vec<&str> = words.iter().map(String::as_str).collect();
                if !matches!(
                    item[..],
                    ["mod", _] | ["pub", "mod", _] | ["pub", "use", ..]
                ) {
                    return false;
                }
                words.clear();
            }
            _ => {}
        }
    }
    words.is_empty()
}
