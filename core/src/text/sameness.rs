//! Whether two sentences in English or Japanese ask for the same thing, by their words alone.
//!
//! Words cannot tell a synonym from an alternative: "UTC" and "local time" differ as much as "keep"
//! and "store". A twin costs a person one merge and a wrong join hides a rule, so doubt means no.

use std::sync::LazyLock;

use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};

use super::{
    pattern,
    terms::{self, Script, TermCounts},
};

/// These rule out what follows them.
const NO_BEFORE: &str = r"not|never|no|none|nothing|neither|avoid|refrain|cannot|dont|[a-z]+n['’]t
    |instead\ of|in\ place\ of|rather\ than|over|stop|remove|drop|omit|skip|disable|forbid|ban
    |prohibit|disallow";
/// The passive voice and Japanese put the negation last.
const NO_AFTER: &str = "forbidden|banned|prohibited|disallowed|discouraged|deprecated|avoided";
const NO_IN_JAPANESE: &str = r"ない|ません|禁止|禁じ|厳禁|不要|不可|非推奨|廃止|ダメ|だめ|駄目|(?-u:\bNG$)
    |避け|控え|やめ|削除|省略|無効|では?なく|じゃなく|[代か]わりに|より|[かがさたばまらわせれけげめ]ず
    |[うくぐすつぬぶむる]な(よ?$|[、。,!(])";

static NEGATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?ix) (?-u:\b) ({NO_BEFORE}|{NO_AFTER}) (?-u:\b) | {NO_IN_JAPANESE}"
    ))
});
/// The words that name what is not wanted, up to the end of their clause.
static UNWANTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?ix)
        (?-u:\b) ({NO_BEFORE}) (?-u:\b) [^,;]*? (\.\ |[,;:]|\ [-–—]\ |$)
        | [^,;]* (?-u:\b) ((is|are)(\ not|\ never|n['’]t)|(not|never|cannot|[a-z]+n['’]t)\ be|{NO_AFTER})
            (?-u:\b) [^,;]*
        | [^、。]* ({NO_IN_JAPANESE})",
    ))
});
/// These say that something is wanted or not, and nothing about what.
static VERDICTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix)
        (?-u:\b) (always|never|avoid|prefer(red)?|please|cannot|[a-z]+n['’]t|us(e|ed|ing)|instead|rather
            |over|ensure|make\ sure|every|each|need(s|ed)?|required?|its|their|['’]s
            |put|keep|kept|belongs?) (?-u:\b)
        | 禁止|厳禁|使用|利用|必ず|必須|必要|絶対|常に|使|避|代わり|下さい",
    )
});
/// A double negative that means "must".
static OBLIGATION: LazyLock<Regex> =
    LazyLock::new(|| pattern("(なければ|なくては|ないと)(なら|なり|いけ)(ない|ません)"));
/// Each of these changes a sentence, however few words it adds. So does a number or a label.
static QUALIFIERS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (?-u:\b) ((?i:without|except|unless|only|outside|before|after)|[0-9]+|[B-HJ-Z]) (?-u:\b)
        | 以外|のみ|だけ|なし|除|前に|後[にで]",
    )
});

/// The step that another comes before or after.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i) ?(?-u:\b)(?:before|after) ([^,;]*)|([^、。]*)(?:前に|後[にで])")
});

/// A sentence, read for comparison.
pub struct Sentence {
    text: String,
    words: Vec<Word>,
    /// The sentence with a gap for each stretch of `words`.
    frame: Vec<Option<String>>,
    qualifiers: Vec<String>,
    step: TermCounts,
    is_negative: bool,
    /// How many negations share a clause with another, as in "never use tabs instead of spaces".
    reversals: usize,
}

struct Word {
    stem: String,
    is_unwanted: bool,
    is_first_in_clause: bool,
    /// A name, such as `Cents` or UTC, has no synonyms.
    is_name: bool,
}

impl Sentence {
    pub fn of(text: &str) -> Self {
        let text = terms::normalized(text.trim().trim_end_matches(['.', '。', '!']));
        let text = OBLIGATION.replace_all(&text, "").into_owned();
        let qualifiers = QUALIFIERS.find_iter(&text);
        let step = STEP.captures(&text).map(|found| found.extract::<1>().1[0]);
        let mut sentence = Self {
            step: TermCounts::of(step),
            text: text.to_lowercase(),
            words: Vec::new(),
            frame: Vec::new(),
            qualifiers: super::sorted_set(
                qualifiers.map(|it| it.as_str().to_lowercase()).collect(),
            ),
            is_negative: UNWANTED.is_match(&text),
            reversals: 0,
        };
        let mut read = 0;
        for clause in UNWANTED.find_iter(&text) {
            sentence.add(&text, &text[read..clause.start()], false);
            sentence.add(&text, clause.as_str(), true);
            sentence.reversals += NEGATION.find_iter(clause.as_str()).skip(1).count();
            read = clause.end();
        }
        sentence.add(&text, &text[read..], false);
        sentence.frame.dedup();
        // In "named exports over default exports", exports are not ruled out.
        let wanted = sentence.words.iter().filter(|word| !word.is_unwanted);
        let wanted: Vec<String> = wanted.map(|word| word.stem.clone()).collect();
        sentence
            .words
            .retain(|word| !word.is_unwanted || !wanted.contains(&word.stem));
        sentence
    }

    fn add(&mut self, whole: &str, clause: &str, is_unwanted: bool) {
        let stemmer = Stemmer::create(Algorithm::English);
        let first = self.words.len();
        for (script, run) in terms::runs(&VERDICTS.replace_all(clause, " ")) {
            let lower_case = run.to_lowercase();
            if script == Script::Hiragana || terms::is_stop_word(&lower_case) {
                self.frame.push(Some(lower_case));
                continue;
            }
            let is_capitalised = run != lower_case && !whole.starts_with(run);
            self.frame.push(None);
            self.words.push(Word {
                stem: stemmer.stem(&lower_case).into_owned(),
                is_unwanted,
                is_first_in_clause: self.words.len() == first,
                is_name: is_capitalised || run.contains('_') || whole.contains(&format!("`{run}")),
            });
        }
    }

    pub fn says_the_same_as(&self, other: &Self) -> bool {
        if self.text == other.text {
            return true;
        }
        let is_same_step =
            self.step == other.step || self.step.terms().any(|term| other.step.contains(term));
        if self.qualifiers != other.qualifiers
            || !is_same_step
            || self.opposes(other)
            || other.opposes(self)
            || self.fills_the_frame_otherwise(other)
        {
            return false;
        }
        // Which words a double negation rules out is in doubt, so only the same words will do.
        if self.reversals > 0 || other.reversals > 0 {
            let (ours, theirs) = (self.words.iter(), other.words.iter());
            return self.reversals == other.reversals
                && ours
                    .map(|word| &word.stem)
                    .eq(theirs.map(|word| &word.stem));
        }
        let (ours, theirs) = (self.missing_from(other), other.missing_from(self));
        let shared = (self.words.len() - ours.len()).min(other.words.len() - theirs.len());
        let different = ours.len() + theirs.len();
        if ours.is_empty() || theirs.is_empty() {
            return shared >= 2 && different <= shared;
        }
        // Both want one thing in place of one other, so their other words are likely synonyms.
        let is_same_choice = self.shares(other, false, false) && self.shares(other, true, true);
        let has_own_name = |words: &[&Word]| words.iter().any(|word| word.is_name);
        if is_same_choice {
            different <= 2 * shared && !(has_own_name(&ours) && has_own_name(&theirs))
        } else {
            shared >= 3 && different <= shared && !has_own_name(&ours) && !has_own_name(&theirs)
        }
    }

    /// Whether this sentence rules out something that the other wants.
    fn opposes(&self, other: &Self) -> bool {
        if self.shares(other, true, false) {
            // In "never panic in a library", the library only happens to follow the negation.
            // The first word of the clause never does.
            let is_wanted = |word| other.words.iter().any(|it| !it.is_unwanted && it.is(word));
            let mut firsts = self.words.iter().filter(|word| word.is_first_in_clause);
            return firsts.any(|word| word.is_unwanted && is_wanted(word))
                || self.shares(other, false, true)
                || !self.shares(other, true, true);
        }
        // In "モックは、使わない", what is ruled out stands in another clause.
        self.is_negative && !other.is_negative && self.words.iter().all(|word| !word.is_unwanted)
    }

    /// Whether they have a word in common that is unwanted, or not, here and there.
    fn shares(&self, other: &Self, here: bool, there: bool) -> bool {
        let mut ours = self.words.iter().filter(|word| word.is_unwanted == here);
        ours.any(|word| {
            other
                .words
                .iter()
                .any(|it| it.is_unwanted == there && it.is(word))
        })
    }

    /// One sentence with a word replaced, or with two swapped, is another rule and no rewording.
    fn fills_the_frame_otherwise(&self, other: &Self) -> bool {
        let is_within = |short: &Self, long: &Self| {
            let mut rest = long.words.iter();
            short.words.iter().all(|word| rest.any(|it| it.is(word)))
        };
        self.frame == other.frame && !is_within(self, other) && !is_within(other, self)
    }

    fn missing_from(&self, other: &Self) -> Vec<&Word> {
        let is_missing = |word: &&Word| !other.words.iter().any(|it| it.is(word));
        self.words.iter().filter(is_missing).collect()
    }
}

impl Word {
    /// Japanese has no spaces in a compound, so 出 stands for 出力.
    fn is(&self, other: &Self) -> bool {
        let begins = |long: &str, short: &str| !short.is_ascii() && long.starts_with(short);
        self.stem == other.stem
            || begins(&self.stem, &other.stem)
            || begins(&other.stem, &self.stem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pairs, one to a line, about which the answer is not `expected`.
    fn misjudged(pairs: &str, expected: bool) -> Vec<&str> {
        let is_misjudged = |line: &&str| {
            let (a, b) = line.split_once(" | ").unwrap();
            let (a, b) = (Sentence::of(a), Sentence::of(b));
            a.says_the_same_as(&b) != expected || b.says_the_same_as(&a) != expected
        };
        pairs.lines().map(str::trim).filter(is_misjudged).collect()
    }

    #[test]
    fn a_second_wording_says_the_same() {
        let pairs = "Test. | test
            Use named exports. | Prefer named exports over default exports.
            Wrap errors with context before returning them. | Errors must be wrapped with context before they are returned.
            Always wrap database errors with the query name. | Database errors must be wrapped with the name of the query.
            Use pnpm instead of npm. | Always install packages with pnpm, never npm.
            Never log access tokens. | Do not write access tokens to the logs.
            Never skip flaky tests. | Don't skip flaky tests.
            Never panic in a library. | In a library, never panic.
            コメントを日本語で書くな | コメントは日本語で書かないこと
            Never log tokens. | Tokens must never be logged.
            Keep money in `Cents`, never in a float. | Represent money amounts as Cents rather than floats.
            Never call unwrap in library code; return an error instead. | In library code, return errors rather than calling unwrap().
            Store timestamps in UTC. | Always store timestamps in UTC, never in local time.
            Use the logger instead of println! for diagnostics. | Don't print diagnostics with println!; use the logger.
            Add a regression test with every bug fix. | Every bug fix needs a regression test.
            Advance the FakeClock in tests instead of sleeping. | Don't sleep in tests, use the FakeClock.
            Put new database queries in the repository layer. | Database queries belong in the repository layer.
            日時は UTC で保存する | 日時を保存するときは必ず UTC を使ってください。
            ログに個人情報を出さないでください。 | 個人情報はログに出力しないこと
            npm ではなく pnpm を使う | パッケージ管理には pnpm を使い、npm は使わない
            金額は float ではなく Cents で扱う | 金額には float を使わず、Cents を使うこと
            バグ修正には回帰テストを追加する | バグを修正したら回帰テストを追加しなければならない";
        assert_eq!(misjudged(pairs, true), [""; 0]);
    }

    #[test]
    fn an_opposite_or_an_alternative_does_not() {
        let pairs = "Use mocks in unit tests. | Never use mocks in unit tests.
            Use mocks in unit tests. | Mocks are forbidden in unit tests.
            Use mocks in unit tests. | In unit tests, mocks must not be used.
            Use mocks in unit tests. | In unit tests, mocks aren't allowed.
            In tests of the parser module, use mocks. | In tests of the parser module, don't use mocks.
            Use tabs instead of spaces. | Don't use tabs instead of spaces.
            Use mocks rather than fakes | Never use mocks rather than fakes
            Use mocks, rather than fakes | Never use mocks, rather than fakes
            Never use mocks instead of fakes | Don't use fakes rather than mocks
            Prefer mocks over fakes. | Do not prefer mocks over fakes.
            Skip flaky tests. | Never skip flaky tests.
            Avoid global state. | Don't avoid global state.
            Global state is forbidden. | Global state is not forbidden.
            Log errors, not warnings. | Never log errors or warnings.
            Use mocks in unit tests. | Refrain from using mocks in unit tests.
            コメントは日本語で書く | コメントは日本語で書くな
            コメントは日本語で書く。 | コメントは日本語で書くな！
            コメントは日本語で書く | コメントは日本語で書くのはNG
            npm ではなく pnpm を使う | npm ではなく pnpm を使うな
            npm ではなく、pnpm を使う | npm ではなく、pnpm を使わない
            末尾のカンマを削除する | 末尾のカンマを削除しない
            Use pnpm instead of npm. | Use npm instead of pnpm.
            Use tabs, not spaces, in Makefiles. | In Makefiles use spaces rather than tabs.
            Prefer composition to inheritance. | Prefer inheritance to composition.
            Use tabs for indentation in Go source files. | Use spaces for indentation in Go source files.
            Indent with 2 spaces. | Always indent with 4 spaces.
            Use trailing commas in lists. | Remove trailing commas in lists.
            Store timestamps in the database as UTC. | Timestamps in the database must be stored in local time.
            Commit before you charge the card. | Charge the card before you commit.
            Validate the input before saving it. | Input is validated after saving.
            Never commit generated files. | Never commit without generated files.
            Never call unwrap. | Never call unwrap except in tests.
            Never log tokens. | Never log passwords.
            Name functions in snake_case. | Types are named in PascalCase.
            Keep rule 1 in mind. | Keep rule 2 in mind.
            Follow rule A here. | Follow rule B here.
            Write tests. | Write tests for each public function of the parser module.
            テストではモックを使う | テストではモックを使わない
            テストではモックを使います | テストでモックを使ってはいけません
            テストではモックを使う | テストでのモックの使用は禁止
            npm ではなく pnpm を使う | pnpm ではなく npm を使う
            タブよりスペースを使う | スペースの代わりにタブを使うこと
            日時は UTC で保存する | 日時はローカル時刻で保存する
            ファイルの読み込みは同期で行う | ファイルの読み込みは非同期で行う
            文末にセミコロンを付ける | 文末のセミコロンは省略する
            ログに個人情報を出さない | ログにトークンを出さない";
        assert_eq!(misjudged(pairs, false), [""; 0]);
    }
}
