//! The files that a shell command reads. This is a guess from its words, not a shell's parser.

use std::path::Path;

/// The programs that agents read files with.
const READERS: [&str; 8] = ["cat", "sed", "head", "tail", "nl", "bat", "less", "more"];
/// Each word costs a look at the file system, and a heredoc can have any number of them.
const MAX_WORDS: usize = 100;

/// The words after the first reader that name a file, when run in `cwd`.
pub fn files_read<'a>(command: &'a str, cwd: &Path) -> Vec<&'a str> {
    command
        .split(|c: char| c.is_whitespace() || "'\";|&".contains(c))
        .skip_while(|word| !READERS.contains(word))
        .take(MAX_WORDS)
        .filter(|word| cwd.join(word).is_file() && !word.starts_with("/dev/"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_names_the_files_that_exist() {
        let table: [(&str, &[&str]); 6] = [
            ("cat Cargo.toml src/lib.rs", &["Cargo.toml", "src/lib.rs"]),
            ("sed -n '1,80p' \"src/lib.rs\"", &["src/lib.rs"]),
            ("nl -ba src/lib.rs|head -5", &["src/lib.rs"]),
            ("cat missing.rs src /dev/null", &[]),
            ("rm src/lib.rs", &[]),
            ("", &[]),
        ];
        let cwd = Path::new(env!("CARGO_MANIFEST_DIR"));
        for (command, expected) in table {
            assert_eq!(files_read(command, cwd), expected, "{command}");
        }
    }
}
