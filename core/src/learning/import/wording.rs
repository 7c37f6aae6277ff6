//! The few things that are taken from a passage's words: how firm it is, what it is about, and
//! whether a heading turns the meaning of what is below it. None of them decides what is a rule.

use std::sync::LazyLock;

use proto::vocabulary::{Category, Severity};
use regex::Regex;

use crate::text::{pattern, terms};

/// Patterns are matched against [`plain`] text. A word boundary in them is an ASCII one, so that an
/// English word is found next to Japanese text.
fn words(source: &str) -> Regex {
    pattern(&source.replace(r"\b", r"(?-u:\b)"))
}

static CODE_SPAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"``.*?``|`[^`]*`"));
/// A needless match only makes a rule name its heading, and a missed one could reverse the rule.
static NEGATIVE: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"\b(never|not|no|nothing|none|cannot|\w+n'ts?|donts?|avoid\w*|forbid\w*|prohibit\w*|ban(ned)?|disallow\w*|discourage\w*|reject\w*|deprecated|unsupported|unacceptable|off.limits|anti.?patterns?|mistakes?|pitfalls?|smells?|flags?|bad|wrong|incorrect|ng|instead|except|outside|nicht|nie|verboten|vermeiden|jamais|interdits?|nunca|evitar|pro(h)?ibid[oa]s?)\b|éviter|não|нельзя|запрещ|禁止|厳禁|非推奨|不可|ない|ません|避|アンチパターン|悪い|間違|誤|ダメ|以外|不要|严禁|금지|[❌🚫⛔✗✘×]",
    )
});
/// A label that each item completes.
static PROHIBITION: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"^\W*(((you|we) )?((must|should|shall) )?(never|not|don'?ts?|do not|avoid)( (do|use))?|(things|what) (to avoid|not to do)|forbidden|prohibited|禁止(事項)?|(やって|して)はいけないこと)\W*$",
    )
});
static VERDICT: LazyLock<Regex> =
    LazyLock::new(|| words(r"^(never|don't|do not|avoid|always)\b|^[✅❌]"));
/// These may also describe a mistake, as in "Always returning 200" or "Never closing a file".
static HABIT: LazyLock<Regex> = LazyLock::new(|| words(r"^always\b|^never \w+ing\b"));
static MUST: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"\b(must|mustn't|always|never|forbidden|prohibited|banned|mandatory|not allowed)\b|^(important|critical)\b|必ず|必須|禁止|厳禁|絶対|てはいけ|てはなら|なければ|^重要",
    )
});
static CONSIDER: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"\b(consider|ideally|optionally|try to|feel free|(where|when|if) (possible|practical))\b|なるべく|できれば|可能な限り|検討",
    )
});

/// The first that matches decides.
static CATEGORIES: LazyLock<[(Category, Regex); 8]> = LazyLock::new(|| {
    [
        (Category::Security, r"\b(secur\w+|secrets?|credentials?|passwords?|api keys?|sanitiz\w+|xss|csrf|pii|sql injection)\b|セキュリティ|秘密|機密|認証"),
        (Category::Test, r"\b(tests?|testing|mocks?|fixtures?|coverage)\b|テスト"),
        (Category::ErrorHandling, r"\b(errors?|exceptions?|panics?|unwrap)\b|エラー|例外"),
        (Category::Naming, r"\b(naming|names?|(camel|pascal|snake|kebab).?case)\b|命名|名前"),
        (Category::Perf, r"\b(performance|allocat\w+|latency|memoi[sz]\w+)\b|パフォーマンス|性能"),
        (Category::Docs, r"\b(docs?|document\w*|comments?|docstrings?|jsdoc|changelog|readme)\b|ドキュメント|コメント"),
        (Category::Architecture, r"\b(architecture|layers?|dependenc\w+|modules?)\b|アーキテクチャ|設計|依存"),
        (Category::Style, r"\b(style|format\w*|indent\w*|lint\w*|imports?|quotes|semicolons?)\b|スタイル|インデント|フォーマット"),
    ]
    .map(|(category, source)| (category, words(source)))
});

/// The text in lower case and ordinary widths, with `CODE` for each code span.
fn plain(text: &str) -> String {
    let lower = terms::normalized(text).to_lowercase().replace('’', "'");
    CODE_SPAN.replace_all(&lower, "CODE").into_owned()
}

pub fn is_negative(text: &str) -> bool {
    NEGATIVE.is_match(&plain(text))
}

pub fn is_prohibition(label: &str) -> bool {
    PROHIBITION.is_match(&plain(label))
}

pub fn has_own_verdict(text: &str) -> bool {
    VERDICT.is_match(&plain(text))
}

/// Whether a sentence means the same under "Don't" or "Mistakes" as anywhere else.
pub fn is_unmistakable(text: &str) -> bool {
    has_own_verdict(text) && !HABIT.is_match(&plain(text))
}

pub fn severity(sentence: &str) -> Severity {
    let text = plain(sentence);
    if CONSIDER.is_match(&text) {
        Severity::Consider
    } else if MUST.is_match(&text) {
        Severity::Must
    } else {
        Severity::Should
    }
}

pub fn category(text: &str) -> Option<Category> {
    let text = plain(text);
    let found = CATEGORIES.iter().find(|(_, words)| words.is_match(&text));
    found.map(|(category, _)| *category)
}
