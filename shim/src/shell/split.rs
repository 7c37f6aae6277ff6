//! Divides a script into its commands.
//!
//! `shlex` splits words and knows the quoting, but has no operators. So the script is cut at each
//! operator character before which `shlex` finds every quote closed.

const OPERATORS: [char; 9] = ['|', '&', ';', '\n', '(', ')', '`', '<', '>'];
/// A quoted text is split again at each operator character in it, so both counts are bounded.
const MAX_SPLITS: usize = 600;
const MAX_SPLIT_BYTES: usize = 16 << 10;

#[derive(Debug, Default)]
pub struct Command {
    pub words: Vec<String>,
    /// The files that its output is sent to.
    pub outputs: Vec<String>,
    /// The text of its here-document.
    pub input: String,
    /// How many parentheses are open around it.
    pub depth: usize,
}

/// A here-document whose text begins on the next line.
struct Announced {
    command: usize,
    last_line: String,
}

/// The commands up to the end of the script, or up to a quote that is never closed.
pub fn commands(script: &str) -> Vec<Command> {
    let mut commands = Vec::new();
    let mut current = Command::default();
    let mut announced = Vec::new();
    let mut splits_left = MAX_SPLITS;
    let mut previous = "";
    let mut rest = script;
    while let Some((mut words, after)) = leading_words(rest, &mut splits_left) {
        match previous {
            ">" if !words.is_empty() => current.outputs.push(words.remove(0)),
            "<<" | "<<-" if !words.is_empty() => announced.push(Announced {
                command: commands.len(),
                last_line: words.remove(0),
            }),
            _ => {}
        }
        current.words.extend(words);
        if after.is_empty() {
            break;
        }

        let long = ["<<<", "<<-", "<<", ">&"];
        let long = long.iter().find(|operator| after.starts_with(**operator));
        (previous, rest) = after.split_at(long.map_or(1, |operator| operator.len()));
        if previous.starts_with(['<', '>']) {
            continue;
        }
        let depth = match previous {
            "(" => current.depth + 1,
            ")" => current.depth.saturating_sub(1),
            _ => current.depth,
        };
        commands.push(current);
        current = Command {
            depth,
            ..Command::default()
        };
        if previous == "\n" {
            for document in announced.drain(..) {
                let text;
                (text, rest) = split_at_line(rest, &document.last_line);
                text.clone_into(&mut commands[document.command].input);
            }
        }
    }
    commands.push(current);
    commands
}

/// The words before the first operator, and the script from that operator on.
fn leading_words<'a>(script: &'a str, splits_left: &mut usize) -> Option<(Vec<String>, &'a str)> {
    let operators = script.match_indices(OPERATORS).map(|(at, _)| at);
    for at in operators.chain([script.len()]) {
        if *splits_left == 0 || at > MAX_SPLIT_BYTES {
            break;
        }
        *splits_left -= 1;
        if let Some(words) = shlex::split(&script[..at]) {
            return Some((words, &script[at..]));
        }
    }
    // The words before the open quote still say which program runs.
    let head = &script[..script.floor_char_boundary(MAX_SPLIT_BYTES)];
    let words: Vec<String> = shlex::Shlex::new(head).collect();
    (!words.is_empty()).then_some((words, ""))
}

/// The text before and after the first line that is `wanted`.
fn split_at_line<'a>(text: &'a str, wanted: &str) -> (&'a str, &'a str) {
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        if line.trim() == wanted {
            return (&text[..at], &text[at + line.len()..]);
        }
        at += line.len();
    }
    (text, "")
}
