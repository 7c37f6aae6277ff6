//! What a shell script has to do with files and commits. This is a guess from its words.
//!
//! Any word that names a file counts, whichever program gets it. A wrong guess only
//! brings a rule a little early.

mod split;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use proto::calls::Script;

use self::split::Command;
use crate::mentions::{files_named, resolve};

/// Each word costs a look at the file system, and a script can have any number of them.
const MAX_WORDS: usize = 300;
/// This many files of a glob or a folder are enough to tell which rules apply.
const MAX_MATCHES: usize = 20;
/// Shells can start shells without end.
const MAX_NESTING: usize = 3;

/// These words only lead up to the program that runs.
const PREFIXES: [&str; 13] = [
    "!", "{", "if", "then", "elif", "else", "while", "do", "env", "time", "command", "exec", "sudo",
];
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];
/// These programs read the files in a folder, where most others only list or enter it.
const SEARCHERS: [&str; 5] = ["rg", "grep", "egrep", "ag", "ack"];
/// A hook's text reaches the model only after the command has run, so the commands that come before
/// a commit matter more than `commit` itself.
const STEPS_OF_A_COMMIT: [&str; 5] = ["status", "diff", "add", "commit", "push"];
/// These write no file unless their output is sent to one. Any other program may.
const READERS: [&str; 14] = [
    "", "cd", "pwd", "ls", "cat", "nl", "head", "tail", "wc", "echo", "diff", "jq", "tree", "sleep",
];
const GIT_READERS: [&str; 8] = [
    "status", "diff", "log", "show", "grep", "blame", "add", "push",
];
const GIT_APPLIERS: [&str; 3] = ["apply", "am", "stash"];

#[derive(Debug, Default)]
pub struct Effects {
    /// The files that the script names, whether it reads or writes them.
    pub files: Vec<PathBuf>,
    /// The files that it writes a here-document into, with that text.
    pub written: Vec<(PathBuf, String)>,
    pub script: Script,
    /// Whether it is a step towards a commit or a pull request.
    pub prepares_commit: bool,
    /// Whether it pushes, or opens or reads a pull request.
    pub nears_review: bool,
    words_tried: usize,
}

pub fn effects(script: &str, cwd: &Path) -> Effects {
    let mut effects = Effects::default();
    effects.add_script(script, cwd, 0);
    effects
}

impl Effects {
    fn add_script(&mut self, script: &str, cwd: &Path, nesting: usize) {
        let mut folder = cwd.to_owned();
        // A `cd` in parentheses ends with them.
        let mut outer_folders = Vec::new();
        for command in split::commands(script) {
            if command.depth > outer_folders.len() {
                outer_folders.push(folder.clone());
            } else if command.depth < outer_folders.len()
                && let Some(outer) = outer_folders.pop()
            {
                folder = outer;
            }
            self.add_command(&command, &mut folder, nesting);
        }
    }

    fn add_command(&mut self, command: &Command, folder: &mut PathBuf, nesting: usize) {
        let (program, arguments) = program_and_arguments(&command.words);
        let mut outputs = command.outputs.clone();
        if program == "patch" {
            self.may(Script::Applies);
        } else if program != "git" && !SHELLS.contains(&program) && !only_reads(program, arguments)
        {
            self.may(Script::MayWrite);
        }
        match program {
            "cd" | "pushd" => {
                if let Some(name) = arguments.iter().find(|word| !word.starts_with('-'))
                    && !resolve(name, folder).to_string_lossy().contains('$')
                {
                    *folder = resolve(name, folder);
                }
            }
            // No rule is about how to remove a file.
            "rm" => {}
            "tee" => outputs.extend_from_slice(arguments),
            "git" => self.add_git(arguments, folder),
            "gh" if arguments.first().is_some_and(|word| word == "pr") => {
                self.prepares_commit = true;
                let action = arguments.get(1).map(String::as_str);
                self.nears_review |= matches!(action, Some("create" | "diff" | "review"));
            }
            _ if SHELLS.contains(&program) && nesting < MAX_NESTING => {
                // It may be given a script's file, or its script through a pipe.
                if !arguments
                    .first()
                    .is_some_and(|word| word.starts_with('-') && word.ends_with('c'))
                {
                    self.may(Script::MayWrite);
                }
                let scripts = arguments.iter().filter(|word| !word.starts_with('-'));
                for script in scripts.chain([&command.input]) {
                    self.add_script(script, folder, nesting + 1);
                }
            }
            _ => {
                for word in arguments {
                    self.add_word(word, folder);
                    if SEARCHERS.contains(&program) {
                        self.add_searched_folder(word, folder);
                    }
                }
            }
        }

        outputs.retain(|name| !name.starts_with('-') && !name.starts_with("/dev/"));
        for name in &outputs {
            let path = resolve(name, folder);
            if !path.to_string_lossy().contains('$') {
                if !command.input.is_empty() {
                    self.written.push((path.clone(), command.input.clone()));
                }
                self.add_file(path);
            }
        }
        if outputs.is_empty() {
            // The text is then a program, such as one for Python, that may open files.
            self.add_files_named(&command.input, folder);
        } else {
            self.may(Script::MayWrite);
        }
    }

    fn may(&mut self, script: Script) {
        self.script = self.script.max(script);
    }

    fn add_git(&mut self, mut arguments: &[String], folder: &Path) {
        let mut folder = folder.to_owned();
        loop {
            match arguments {
                [option, value, rest @ ..] if option == "-C" || option == "-c" => {
                    if option == "-C" {
                        folder = resolve(value, &folder);
                    }
                    arguments = rest;
                }
                [option, rest @ ..] if option.starts_with('-') => arguments = rest,
                _ => break,
            }
        }
        let Some((subcommand, words)) = arguments.split_first() else {
            return;
        };
        if GIT_APPLIERS.contains(&subcommand.as_str()) {
            self.may(Script::Applies);
        } else if !GIT_READERS.contains(&subcommand.as_str()) {
            self.may(Script::MayWrite);
        }
        self.nears_review |= subcommand == "push";
        self.prepares_commit |= STEPS_OF_A_COMMIT.contains(&subcommand.as_str());
        for word in words {
            self.add_word(word, &folder);
            if subcommand == "grep" {
                self.add_searched_folder(word, &folder);
            }
        }
    }

    fn add_word(&mut self, word: &str, folder: &Path) {
        self.words_tried += 1;
        if self.words_tried > MAX_WORDS {
            return;
        }
        let path = resolve(word, folder);
        if path.is_file() {
            self.add_file(path);
        } else if word.contains(['*', '?']) && !word.contains(char::is_whitespace) {
            // Bash reads `**` as `*` too, and a walk through the whole tree would take too long.
            let escaped = glob::Pattern::escape(&folder.to_string_lossy());
            self.add_matches(&resolve(&word.replace("**", "*"), Path::new(&escaped)));
        } else {
            // This finds the file in `HEAD:src/a.rs`, `--file=a.rs` or a program in quotes.
            self.add_files_named(word, folder);
        }
    }

    /// A search of the whole checkout says nothing about where the agent will work.
    fn add_searched_folder(&mut self, word: &str, folder: &Path) {
        let searched = resolve(word, folder);
        if searched.is_dir() && searched != folder && !searched.join(".git").exists() {
            let escaped = glob::Pattern::escape(&searched.to_string_lossy());
            for pattern in ["*", "*/*"] {
                self.add_matches(&Path::new(&escaped).join(pattern));
            }
        }
    }

    fn add_matches(&mut self, pattern: &Path) {
        let options = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        let Ok(matches) = glob::glob_with(&pattern.to_string_lossy(), options) else {
            return;
        };
        let files = matches.flatten().filter(|path| path.is_file());
        for file in files.take(MAX_MATCHES) {
            self.add_file(file);
        }
    }

    fn add_files_named(&mut self, text: &str, folder: &Path) {
        for file in files_named(text, folder) {
            self.add_file(file);
        }
    }

    fn add_file(&mut self, file: PathBuf) {
        if !self.files.contains(&file) {
            self.files.push(file);
        }
    }
}

fn only_reads(program: &str, arguments: &[String]) -> bool {
    let only_prints =
        matches!(arguments, [option, range, ..] if option == "-n" && range.ends_with('p'));
    READERS.contains(&program) || SEARCHERS.contains(&program) || (program == "sed" && only_prints)
}

/// The program's name without its folder, and the words after it.
fn program_and_arguments(words: &[String]) -> (&str, &[String]) {
    for (position, word) in words.iter().enumerate() {
        let name = word.rsplit('/').next().unwrap_or(word);
        let sets_variable = word.contains('=');
        if !sets_variable && !PREFIXES.contains(&name) {
            return (name, &words[position + 1..]);
        }
    }
    // In `file=src/a.rs; cat $file`, only the assignment names the file.
    ("", words)
}
