//! What the words of a passage say about it, in English and Japanese: whether it tells the reader
//! what to do, how firmly, and about what.

use std::sync::LazyLock;

use proto::vocabulary::{Category, Severity};
use regex::Regex;

use crate::text::{pattern, terms};

/// A sentence that begins with one of these instructs, wherever it stands.
const FIRM_VERBS: &str = "avoid favor favour keep prefer stick use";

/// A sentence that begins with one of these is an imperative.
const VERBS: &str = "add adhere aim allow annotate apply ask assume be begin bump centralize choose \
    collapse colocate co-locate combine compose configure confirm consider consolidate convert create \
    declare define delete derive describe disable do emit employ enable encapsulate enforce ensure \
    escape exclude explain expose extend extract follow generate give handle implement include \
    indent infer initialize inject inline install isolate leave let leverage maintain make minimize \
    move omit optimize organize pass pick prefix preserve prevent prioritize propagate protect \
    provide put raise read rebase refactor regenerate reject rely remember remove rename replace \
    require respect restrict reuse run sanitize send separate specify split squash strive throw \
    treat try understand utilize validate verify wait wrap write";

/// These are as often nouns, as in "Import order", so they need more words after them.
const VERBS_OR_NOUNS: &str = "access assert await break build cache call catch change check clean \
    close comment commit cover default design document edit end export fail fetch fix format group \
    import limit link list load lock log look mark match measure merge mirror mock name open order \
    parse pin place push record reference register report return review save scope search set sort \
    start state store structure style target test track type update work";

/// Patterns are matched against [`plain`] text. A word boundary in them is an ASCII one, so that an
/// English word is found next to Japanese text.
fn words(source: &str) -> Regex {
    pattern(&source.replace(r"\b", r"(?-u:\b)"))
}

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $source:expr;)+) => {
        $($(#[$doc])* static $name: LazyLock<Regex> = LazyLock::new(|| words($source));)+
    };
}

patterns! {
    CODE_SPAN = r"``.*?``|`[^`]*`";
    /// A label before the sentence itself, as in "Logging: avoid …", or a condition.
    CLAUSE_BREAK = r"[:;] |:$| [-–—]+ |—|, (then )?";
    FIRM = r"\b(must|should|shall|shouldn't|mustn't|make sure|be sure|please)\b|\b(is|are) (not allowed|not permitted|forbidden|banned|prohibited|mandatory|preferred|discouraged)\b|\bwe (always|never|prefer|avoid|don't|do not)\b|^(important|critical|mandatory)\b|必ず|必須|禁止|厳禁|推奨|べき|てはいけ|てはなら|なければ|ないで|ないよう|[るうくすつむぶぐい]こと(。|$| ?\()|ください|下さい|ましょう|避け|統一|(使わ|使用し|書か|作ら|含め|入れ)ない";
    FIRM_OPENING = r"^(always|never|don't|dont|do not|only use)\b";
    /// A heading that is a whole instruction.
    COMMAND_HEADING = r"^(always|never|don't|do not|avoid|prefer|keep|use|no) \S+ \S|^(never|don't|do not|avoid|prefer) \S|.{6}(を使う|使用する|しない|使わない|[るい]こと|ください|は禁止)$";
    /// With one of these, an imperative is a convention and not a step of a how-to.
    GENERAL = r"\b(always|never|instead of|rather than|unless|whenever|before (you )?(commit|push|open|submit|merg|finish|run)\w*|after (any|every|each|chang\w+|edit\w*))\b";
    /// A short sentence that contrasts two ways says which one to take.
    CONTRAST = r"^.{0,60}(, not |\binstead of |\brather than ).{0,60}$|^.{0,60}\bonly\.?$";
    /// It leads in to a command.
    RUN = r"(^|, )(run|use|call):$";
    MILD = r"^no \w|\b(needs? to|ha(s|ve) to|is required|are required)\b|\bwe (use|follow|keep|write|put)\b|\b(go|goes|live|lives|belong|belongs) (in|at|under|next to)\b|\b(is|are) (named|prefixed|suffixed|sorted)\b|^(all|every|each) .*\b(needs?|requires?|gets?|uses?)\b|(使う|使用|従う|書く|置く|[付つ分]ける|[にをで].{0,12}する|行う|保つ|守る|通す|返す|揃える|合わせる|[しせわか]ない)(。|$| ?\()";
    /// It introduces the file or the agent, or points elsewhere.
    ABOUT_THE_FILE = r"^(you are|you're|act as|this (file|document|guide|section|rule) )|^(please )?(see|refer to|read more|learn more|for more)\b|^@\S+$|^あなたは|^この(ファイル|ドキュメント)は|を参照(して(ください)?)?。?$";
    /// An entry of a catalogue: a name with what it is, or a link.
    ENTRY = r"^(CODE|\S*[/.]\S+)( ?\(.*\))?(,? CODE)*($|:| [-–—→]|\.$)|^[^()]{0,60} \(\S+[/.]\S+\)$";
    /// The name of a task with the command for it.
    TASK = r"^[^:]{1,50}: CODE( \(.*\))?\.?$";
    NEGATIVE = r"\b(never|not|no|avoid|don'?ts?|don't|shouldn't|mustn't|forbidden|prohibited|banned)\b|禁止|厳禁|ない|避け";
    /// A heading or a label under which everything is forbidden, though it may not say so itself.
    PROHIBITION = r"^(you |we )?((must|should|shall) )?(never|not|don'?ts?|don't|do not|avoid)( (do|use))?( (this|these|that|the following))?$|\b(to avoid|not to do|never do|anti-?patterns?|common mistakes|bad practices)$|^(forbidden|prohibited|banned|disallowed|not allowed)\b[\w ]{0,20}$|禁止(事項|パターン)?$|(やって|して)はいけない(こと)?$|避けるべき.{0,6}$|アンチパターン$|^ng$|^(bad|wrong|incorrect)( examples?)?$|悪い例$";
    /// A lead-in that each item completes.
    STEM = r"\b(always|never|must|should|shall|not|don't|avoid|prefer|make sure( to| that)?|ensure( that)?|ask( first| before)?|remember to|needs? to)$";
    CONDITION = r"^(when|whenever|before|after|if|while|for|in|inside|within|during|on) \S|(場合|とき|時|際|前|後)(は|に|には)?$";
    /// It speaks of the list that follows it.
    POINTS_AHEAD = r"\b(the following|as follows|listed below)\b|以下[のはを]|下記";
    /// It only announces a list of rules.
    ANNOUNCEMENT = r"\b(these|following|below)\b.{0,30}\b(rules?|guidelines|conventions|principles|practices|standards|instructions|points|in mind)\b|\b(rules|guidelines|conventions) below\b|(以下|次|下記)の?.{0,12}(従|守|ルール|規約)";
    ASIDE = r"^((good|bad|correct|incorrect|wrong|right|preferred|usage|code) )?(examples?|for example|e\.g\.|rationale|reasons?|why|because|exceptions?|good|bad|correct|incorrect|wrong|before|after|instead|like this)( ?\(.*\))?(:|,|$| [-–—] )|^[\w ]{0,30} examples?:$|^[^:]{0,8}(例|理由|例外)(:|$)";
    /// It cannot be understood without the sentence before it.
    LEANING = r"^(this|that|these|those|it|they|instead|otherwise|but|however|then|if so|if not|in that case|exception)\b|^\w+ (it|them)\b|^(\S+ ){1,3}(this|that|it|them|these|those|so)( (as|in|to|for|with|when|unless|before|after|by)\b|[.,;]|$)|^(これ|それ|その|この|代わりに|ただし)";
    RULES_HEADING = r"\b(conventions?|style|rules?|guidelines?|guidance|standards?|practices|principles?|naming|polic(y|ies)|constraints|boundaries|do'?s|formatting|preferences|etiquette|checklist)\b|^(do|always)$|規約|規則|ルール|方針|原則|ガイドライン|スタイル|命名|注意|制約|必須";
    DESCRIPTION_HEADING = r"\b(overview|about|introduction|purpose|background|structure|layout|architecture|stack|technolog\w+|features?|benefits|commands?|scripts|set ?up|install\w*|prerequisites|getting started|quick ?start|contents|references?|resources|links|glossary|concepts|key files|directories|troubleshooting|how it works|roadmap|status|todo|persona|role)\b|概要|目的|背景|構成|構造|アーキテクチャ|技術スタック|機能|コマンド|セットアップ|環境構築|目次|参考|用語";
    MUST = r"\b(must|mustn't|always|never|forbidden|prohibited|banned|mandatory|not allowed)\b|^(important|critical)\b|必ず|必須|禁止|厳禁|絶対|てはいけ|てはなら|なければ|^重要";
    CONSIDER = r"\b(consider|ideally|optionally|try to|feel free|(where|when|if) (possible|practical))\b|なるべく|できれば|可能な限り|検討";
}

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

/// How clearly a sentence tells the reader what to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    None,
    /// It may as well be a step of a how-to.
    Mild,
    Firm,
}

/// What a heading or a label says of the passages below it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Rules,
    Neutral,
    Description,
}

/// The text in lower case and ordinary widths, with `CODE` for each code span, and without the
/// emoji or numbering before it.
fn plain(text: &str) -> String {
    let lower = terms::normalized(text).to_lowercase().replace('’', "'");
    let text = CODE_SPAN.replace_all(&lower, "CODE");
    let start = text.trim_start_matches(|c: char| !c.is_alphabetic() && !"@./".contains(c));
    start.trim_start_matches(". ").trim_end().to_owned()
}

/// [`plain`], without the colon that ends a label.
fn plain_label(text: &str) -> String {
    let text = plain(text);
    let is_closing = |c: char| !c.is_alphanumeric();
    text.trim_end_matches(is_closing).to_owned()
}

pub fn force(sentence: &str) -> Force {
    let text = plain(sentence);
    if ABOUT_THE_FILE.is_match(&text) || text.ends_with('?') {
        return Force::None;
    }
    if FIRM.is_match(&text) {
        return Force::Firm;
    }
    let mut force = if RUN.is_match(&text) {
        Force::Mild
    } else {
        Force::None
    };
    for (position, clause) in CLAUSE_BREAK.split(&text).take(4).enumerate() {
        let clause = clause
            .trim_start_matches("also ")
            .trim_start_matches("just ");
        let first_word = clause.split(' ').next().unwrap_or_default();
        let has_firm_verb = is_one_of(FIRM_VERBS, first_word) && !clause.starts_with("use case");
        if clause.contains(' ') && has_firm_verb || FIRM_OPENING.is_match(clause) {
            return Force::Firm;
        }
        // What follows a name in a catalogue says what that does, as in "`fmt`: format the code".
        if (position == 0 || !ENTRY.is_match(&text)) && is_imperative(clause) {
            force = Force::Mild;
        }
    }
    match force {
        Force::Mild if GENERAL.is_match(&text) => Force::Firm,
        Force::Mild if TASK.is_match(&text) => Force::None,
        Force::None if ENTRY.is_match(&text) => Force::None,
        Force::None if MILD.is_match(&text) || CONTRAST.is_match(&text) => Force::Mild,
        force => force,
    }
}

fn is_imperative(clause: &str) -> bool {
    let words: Vec<&str> = clause.split(' ').take(5).collect();
    let [first, second, ..] = words[..] else {
        return false;
    };
    if is_one_of(VERBS, first) {
        return true;
    }
    let has_object = is_one_of("a all an any each every the your CODE", second);
    let is_subject = words[1..]
        .iter()
        .take(2)
        .any(|word| is_one_of("are can has have is will", word));
    if is_one_of(VERBS_OR_NOUNS, first) {
        return (has_object || words.len() > 3) && !is_subject;
    }
    // Any other verb shows by the article after it.
    let is_other_word = terms::is_stop_word(first)
        || ["s", "ed", "ing", "ly"]
            .iter()
            .any(|end| first.ends_with(end))
        || is_one_of(
            "across after against because before between during like once only over since \
             through under until via while within without",
            first,
        );
    has_object
        && second != "CODE"
        && !is_other_word
        && first.bytes().all(|c| c.is_ascii_lowercase())
}

fn is_one_of(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether a passage is a name with its explanation, a link, or the like, and so no rule even among
/// rules.
pub fn is_reference(text: &str) -> bool {
    let text = plain(text);
    let is_one_word = text.is_ascii() && !text.contains(' ');
    is_one_word || ENTRY.is_match(&text) || ABOUT_THE_FILE.is_match(&text)
}

pub fn is_command(heading: &str) -> bool {
    let heading = plain_label(heading);
    COMMAND_HEADING.is_match(&heading) && !heading.starts_with("use case")
}

pub fn is_negative(text: &str) -> bool {
    NEGATIVE.is_match(&plain(text))
}

/// Whether a sentence says by itself that a thing is forbidden or required, so that it means the
/// same under "Don'ts" as anywhere else.
pub fn has_own_verdict(text: &str) -> bool {
    let text = plain(text);
    let openings = [
        "never ", "don't ", "do not ", "avoid ", "no ", "always ", "must ", "should ",
    ];
    let endings = ["禁止", "ない", "ないこと", "避ける"];
    openings.iter().any(|opening| text.starts_with(opening))
        || endings
            .iter()
            .any(|ending| text.trim_end_matches('。').ends_with(ending))
}

pub fn is_prohibition(label: &str) -> bool {
    PROHIBITION.is_match(&plain_label(label))
}

pub fn is_stem(lead_in: &str) -> bool {
    STEM.is_match(&plain_label(lead_in))
}

pub fn is_condition(lead_in: &str) -> bool {
    let lead_in = plain_label(lead_in);
    CONDITION.is_match(&lead_in) && !lead_in.starts_with("when to ")
}

/// Whether a paragraph introduces the list after it.
pub fn is_lead_in(paragraph: &str) -> bool {
    let text = plain(paragraph);
    text.ends_with(':') || POINTS_AHEAD.is_match(&text) || ANNOUNCEMENT.is_match(&text)
}

pub fn is_announcement(lead_in: &str) -> bool {
    ANNOUNCEMENT.is_match(&plain(lead_in))
}

/// Whether a passage is an example, a reason or an exception for the instruction before it.
pub fn is_aside(text: &str) -> bool {
    ASIDE.is_match(&plain(text))
}

pub fn leans_on_previous(sentence: &str) -> bool {
    LEANING.is_match(&plain(sentence))
}

pub fn tone(label: &str) -> Tone {
    let label = plain_label(label);
    if RULES_HEADING.is_match(&label) || PROHIBITION.is_match(&label) {
        Tone::Rules
    } else if DESCRIPTION_HEADING.is_match(&label) {
        Tone::Description
    } else {
        Tone::Neutral
    }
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
