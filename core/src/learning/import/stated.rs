//! Finds the instruction that says what a candidate says, by the words that they share.

use std::sync::LazyLock;

use proto::{calls::Place, ids::Glob};
use regex::Regex;

use super::Instruction;
use crate::{
    model::scope,
    ranking::{Query, TfIdfIndex},
    text::{pattern, terms::TermCounts},
};

/// A wrong mark could make a person reject a new rule, so this favours precision.
const MIN_SIMILARITY: f32 = 0.4;

/// The words that name what is not wanted, up to the end of their clause. Japanese puts the
/// negation last.
static UNWANTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?-u:\b)(not|never|no|avoid|don['’]t|instead of|rather than|over|without)(?-u:\b)[^,;]*?(\. |[,;]| [-–—] |$)|^❌.*|[^、。]*(ない|禁止|避け|ではなく|[せわ]ず)",
    )
});
/// These say that something is wanted or not, and nothing about what.
static VERDICTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?-u:\b)(always|never|avoid|prefer(red)?|please|don['’]t|us(e|ing)|instead|rather|over|ensure|make sure)(?-u:\b)|禁止|使用|必ず|使|避",
    )
});

pub struct Statement {
    pub path: String,
    pub instruction: Instruction,
}

impl Statement {
    pub fn place(&self) -> Place {
        Place {
            path: self.path.clone(),
            line: self.instruction.line,
        }
    }
}

/// The instructions of a checkout, indexed by their words.
#[derive(Default)]
pub struct Statements {
    all: Vec<Statement>,
    index: TfIdfIndex,
}

impl Statements {
    pub fn new(all: Vec<Statement>) -> Self {
        let terms: Vec<_> = all
            .iter()
            .map(|statement| subject(&statement.instruction.sentence))
            .collect();
        Self {
            index: TfIdfIndex::new(&terms.iter().collect::<Vec<_>>()),
            all,
        }
    }

    /// The instruction that is most like `sentence`, which was asked for in the files at `paths`.
    /// One that says the opposite, or that is about other files, does not count.
    pub fn stating(&self, sentence: &str, paths: &[String]) -> Option<&Statement> {
        if self.all.is_empty() {
            return None;
        }
        let similarities = self.index.similarities(&Query::from(&subject(sentence)));
        let agreeing = self
            .all
            .iter()
            .zip(similarities)
            .filter(|(other, similarity)| {
                *similarity >= MIN_SIMILARITY
                    && applies_to_any(&other.instruction.scope, paths)
                    && !are_opposed(sentence, &other.instruction.sentence)
            });
        // Of equals, `min_by` keeps the first, which is the one nearest to the root.
        let best = agreeing.min_by(|(_, a), (_, b)| b.total_cmp(a));
        best.map(|(statement, _)| statement)
    }
}

fn subject(sentence: &str) -> TermCounts {
    TermCounts::of([&*VERDICTS.replace_all(sentence, " ")])
}

fn applies_to_any(scope: &[Glob], paths: &[String]) -> bool {
    let matcher = scope::Matcher::new(scope);
    paths.is_empty() || paths.iter().any(|path| matcher.covers(path))
}

/// Whether most of the words that two sentences share are wanted by one and unwanted by the other.
fn are_opposed(a: &str, b: &str) -> bool {
    let sides = |sentence: &str| {
        let unwanted: Vec<&str> = UNWANTED
            .find_iter(sentence)
            .map(|part| part.as_str())
            .collect();
        let wanted = UNWANTED.replace_all(sentence, " ");
        (subject(&wanted), subject(&unwanted.join(" ")))
    };
    let shared =
        |a: &TermCounts, b: &TermCounts| a.terms().filter(|term| b.contains(*term)).count();
    let (a_wanted, a_unwanted) = sides(a);
    let (b_wanted, b_unwanted) = sides(b);
    let crossed = (
        shared(&a_wanted, &b_unwanted),
        shared(&a_unwanted, &b_wanted),
    );
    let agreed = shared(&a_wanted, &b_wanted) + shared(&a_unwanted, &b_unwanted);
    let is_swapped = crossed.0 > 0 && crossed.1 > 0 && shared(&a_unwanted, &b_unwanted) == 0;
    is_swapped || crossed.0 + crossed.1 > agreed
}
