//! Recognises the words that surround a finding without being part of it: labels, severity lines,
//! and the footers and summaries of review bots.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// How much a finding matters.
const SEVERITY: &str = concat!(
    r"(?:micro|tiny|small|minor|style|super|optional)?[ -]?nit(?:s|pick)?|p[0-4]|critical|major|minor",
    r"|trivial|blocker|(?:non-?)?blocking|potential (?:issue|bug)|refactor suggestion|action required",
    r"|(?:low|medium|high|critical) (?:severity|priority|risk)",
    r"|(?:severity|priority): ?(?:low|medium|high|critical)",
);
/// What kind of finding it is. These words are labels only before a colon or in brackets.
const KIND: &str = concat!(
    r"suggestion|issue|bug|style|logic|syntax|note|thought|question|optional|important|warning",
    r"|chore|low|medium|high|must|should|imo|imho|fyi|nb",
);
const ICONS: &str = r"[\p{Extended_Pictographic}\x{FE0F}\x{200D}\s]*";
/// A severity line may also have a few short tags, such as a category.
const MAX_TAG_WORDS: usize = 5;

static LABELS: LazyLock<Regex> = LazyLock::new(|| {
    let word = format!("(?:{SEVERITY}|{KIND})");
    let remark = r"(?: ?\([a-zA-Z_ ,-]{1,30}\))?";
    let label = format!(r"{word}{remark}[:：](?:\s+|$)|[\[(]{word}[\])]:?(?:\s+|$)|nit(?:,| -) ");
    pattern(&format!("(?i)^(?:{ICONS}(?:{label}))+"))
});
static SEVERITY_TAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)^{ICONS}(?:{SEVERITY})\s*$")));
static TRAILING_SCORE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r" \[[A-Za-z ,-]{1,40}importance: [0-9]+\]$"));

/// Each pattern is matched at the start of a line.
const BOT_LINES: &[&str] = &[
    // The bot asks for a vote.
    r"(?:was this |is this )?(?:\w+ ){0,2}(?:useful|helpful)\?.{0,40}(?:react|vote|👍)",
    r"(?:react|vote) with 👍",
    r"help me be more useful",
    // It offers a button or a prompt.
    r"(?:(?:fix|open) (?:all |this |it )?(?:in|with) [\w ]{1,20}[•·| ]*)+$",
    r"(?:prompt (?:for|to fix)[\w ]* (?:ai|agents?)|(?:ai )?agent prompt):?$",
    r"copy this prompt",
    // It reports on its run.
    r"(?:actionable )?comments posted: ?[0-9]+",
    r"\w+ reviewed [0-9]+ out of [0-9]+ ",
    r"[0-9]+ files? reviewed, ",
    r"(?:last )?reviewed commit: ",
    r"here are some automated review suggestions",
    r"[\w ]{1,20} (?:has )?reviewed your changes and ",
    r"\w+ finished (?:@[\w-]+'s|the) task",
    // It advertises itself.
    r"\w+ uses ai\. ",
    r"(?:reviewed|generated|written|powered|spotted) (?:by|with) [\w ]{0,20}(?:bot|copilot|coderabbit|codex|claude|gemini|greptile|qodo)",
    r"(?:tip: )?(?:add \w+ custom instructions|customize your code reviews)",
    r"edit code review agent settings",
    r"comment `?@\w+ \w+`? .{0,30}to (?:trigger|get) ",
];

static BOT_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let lines = BOT_LINES.join("|").replace(r"\w", "[a-z0-9_]");
    pattern(&format!("(?i)^{ICONS}(?:{lines})"))
});
static SUMMARY_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let titles = concat!(
        "(?:pull request|pr) (?:overview|summary|reviewer guide)|walkthrough|reviewed changes",
        "|summary (?:of changes|by [a-z]+)|greptile (?:summary|overview)|codex review",
        "|important files changed|confidence score.{0,8}|prompt (?:for|to fix)[a-z ]* (?:ai|agents?)",
    );
    pattern(&format!("(?i)^{ICONS}(?:{titles}){ICONS}$"))
});

/// How the title of a fold begins that holds no finding.
const FOLD_TITLES: &[&str] = &[
    // It describes the change.
    r"(?:show a )?(?:summary per file|file summaries)|changes$|(?:sequence|flow) ?diagrams?|flowchart|poem",
    r"(?:\d+ )?files?(?: \(| (?:selected|ignored|skipped|with no|not|reviewed|changed|walkthrough))",
    // It describes the run.
    r"(?:recent )?(?:run|review) (?:details|info\w*|configuration|status|stats|profile)|configuration|commits",
    r"(?:additional )?context(?: used|$)|(?:analysis(?: chain)?|tools|logs?)$|learnings|code graph",
    r"(?:pre-merge|passed|failed) checks|finishing touches",
    // CodeRabbit keeps its praise here.
    r"🔇",
    // It repeats a finding for a machine.
    r"(?:\w+ ){0,3}prompts?(?: for| to|$)|committable suggestion|fix all|autofix",
    // It advertises the bot.
    r"about|tips?|share|how (?:to|do)|(?:tool )?usage guide|need help",
];

static FOLD_TITLE: LazyLock<Regex> = LazyLock::new(|| {
    let titles = FOLD_TITLES.join("|").replace(r"\w", "[a-z0-9_]");
    pattern(&format!("(?i)^{ICONS}(?:{titles})"))
});
/// Findings are often grouped under the name of their file, which may begin like any title.
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\S+[./]\S"));

/// The paragraph on one line, without labels and bots' lines. It is empty when nothing is left.
pub fn stripped(paragraph: &str) -> String {
    let lines = paragraph
        .lines()
        .map(str::trim)
        .skip_while(|line| line.is_empty() || is_severity_line(line))
        .filter(|line| !BOT_LINE.is_match(line));
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let line = words.join(" ");
    TRAILING_SCORE
        .replace(without_labels(&line), "")
        .into_owned()
}

/// The text after any leading labels, such as `nit:`, `[minor]` or `issue (security):`.
pub fn without_labels(text: &str) -> &str {
    &text[LABELS.find(text).map_or(0, |labels| labels.end())..]
}

/// Whether a heading opens a bot's account of the pull request, which asks for nothing.
pub fn opens_summary(heading: &str) -> bool {
    SUMMARY_HEADING.is_match(heading)
}

/// Whether the title of a bot's `<details>` shows that there is no finding inside.
pub fn folds_no_finding(title: &str) -> bool {
    let title = title.trim();
    !FILE_NAME.is_match(title) && (FOLD_TITLE.is_match(title) || opens_summary(title))
}

fn is_severity_line(line: &str) -> bool {
    let tags = || line.split(['|', '·', '•']);
    let is_short = |tag: &str| tag.split_whitespace().count() <= MAX_TAG_WORDS;
    tags().all(is_short) && tags().any(|tag| SEVERITY_TAG.is_match(tag))
}
