//! How much a comment sounds like a convention, and the sentence that says it.
//!
//! A convention is general (it speaks of "we", "always", the project), directive, and about how code
//! is written. A one-off asks, doubts, reports, or points at this line.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use crate::text::pattern;

/// Matched against one lower-case sentence. Each counts once for a comment.
const CUES: &[(f32, &str)] = &[
    // It names a norm.
    (
        3.0,
        r"\bconventions?\b|\b(code|coding|import|naming|project's|our|house) (style|standards?)\b|style ?guide|guidelines?\b|\bpolicy is\b|rule of thumb",
    ),
    (
        2.5,
        r"\b(good|best|bad|better|common|standard) practice|\banti-?pattern|\bidiomatic|\bdiscouraged|\bfrowned",
    ),
    (
        1.5,
        r"\bin general\b|\bas a rule\b|\bgenerally\b|\bwhenever\b|\b(where|when)(ever)? possible\b|\bin the future\b|going forward|from now on|next time",
    ),
    (
        1.5,
        r"\b(this|the|our) (project|repo|repository|code ?base)\b|\bin new code\b",
    ),
    (
        1.5,
        r"\b(other places|elsewhere|everywhere|throughout|whole file|all (the )?(other|files|places))\b|\b(applies|same) (to|for) (all|the rest)",
    ),
    (1.0, r"\b(in)?consisten(t|cy|tly)\b"),
    // It says what the team does.
    (
        3.0,
        r"\bwe (usually|generally|normally|typically|tend to|prefer|try (not )?to|avoid|never|always)\b|\bwe('re| are| were) (trying to )?(mov(e|ing) away|phasing)",
    ),
    (
        2.0,
        r"\bwe (don't|do not|shouldn't|should not|no longer) (use|want|do|allow|put|add|include|support|expose|call|commit|import)|\bwe use\b",
    ),
    // It directs.
    (
        3.0,
        r"^(nit:? )?(please,? )?(always|never)\b|\b(should|must) (always|never)\b|\balways (use|a bug|be)\b",
    ),
    (
        2.5,
        r"\b(please|pls),? (do not|don't|dont|avoid|never|no)\b|^(nit:? )?(don't|do not) (use|add|put|call|commit|import)\b",
    ),
    (
        1.5,
        r"^(nit:? )?(please,? )?(use|prefer|avoid|follow|keep|stick)\b|\b(please|pls),? (use|follow|keep|stick)\b",
    ),
    (
        1.0,
        r"\b(should|must)( not|n't)\b|\bno need (for|to use)\b|\bnot allowed\b",
    ),
    (0.7, r"\b(should|must|needs? to|ha(s|ve) to)\b"),
    (0.7, r"\bplease\b|\bpls\b"),
    (
        0.8,
        r"\bprefer(red|able)?\b|\bavoid\b|\binstead of\b|\brather than\b",
    ),
    (
        1.0,
        r"^(if|when) (there|you|a|an)\b.*\b(should|please|must|use)\b|\b(all|every|each|any) (new|public) \w+",
    ),
    // It is about how code is written, and says why.
    (
        1.2,
        r"\b(imports?|includes?)\b.*\b(order|sort|group|star|wildcard|static)|\b(sort|order|wildcard|star)\w* .*\b(imports?|includes?)\b|\balphabetical",
    ),
    (
        1.0,
        r"\b(braces|brackets|blank line|indent\w*|camel ?case|snake.case|naming|magic (number|string)s?|hard-?cod\w+|javadoc|docblock|docstring|changelog|license header|public api|backwards? compat\w*)\b",
    ),
    (
        0.5,
        r"\b(because|otherwise|so that|easier to|readab\w+|maintain\w*)\b",
    ),
    // The same in Japanese.
    (
        3.0,
        r"規約|慣習|慣例|ガイドライン|方針|原則|ルール(です|に|と)|ことにして(い|お)|ようにして(い|お)|禁止|非推奨",
    ),
    (
        2.0,
        r"必ず|常に|基本的に|一律|今後は|この(リポジトリ|プロジェクト)|他の(箇所|場所)",
    ),
    (
        2.0,
        r"ないで(くだ|下)さい|ないように|避けて|避けま|てはいけ|べきでは",
    ),
    (1.5, r"統一|揃え|そろえ|合わせて"),
    (
        1.0,
        r"(て|で)(くだ|下)さい|ましょう|べき|[ほ方]う?が(良|よ|い)い|ではなく",
    ),
    // It is a question, a doubt, a report or a one-off.
    (-1.2, r"[?？]\s*$|(です|ます|でしょう)か|教えて"),
    (
        -1.2,
        r"\b(maybe|perhaps|not sure|i wonder|wondering|i guess|might|probably|i suppose|curious)\b|かもしれ|気がし|かな",
    ),
    (
        -1.5,
        r"^(why|what|how|where|is|are|does|do we|did|shouldn't|isn't)\b",
    ),
    (
        -2.0,
        r"\bi('ve| have| had|'ll| will| just)? (added|changed|removed|fixed|updated|moved|used|did|made|tried|was)\b|\bi'll\b|^(done|fixed|thanks|good catch)\b|しました",
    ),
    (
        -1.0,
        r"\b(typo|for now|follow-?up|in this case|this pr|unused|unrelated|leftover|revert|todo)\b|今回は|一旦",
    ),
    (
        -1.0,
        r"\b(is|are|be|was|will) (always|never) (true|false|null|nil|none|empty|called|used|set|reached)\b",
    ),
    (
        -0.6,
        r"\bi (really )?(think|suspect|believe)\b|^(don't|have|can't) (we|you)\b",
    ),
    // It is a linter's output.
    (
        -4.0,
        r"\[\d+/\d+\]|\(from `\w+`\)|^[a-z]{1,3}\d{3,4}\b|^\w+/\w+: ",
    ),
];

static MATCHER: LazyLock<RegexSet> = LazyLock::new(|| {
    // ASCII word boundaries keep the matcher on its fast path in Japanese text.
    let sources = CUES.iter().map(|(_, source)| {
        source
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\w", "[a-z0-9_]")
            .replace(r"\d", "[0-9]")
    });
    RegexSet::new(sources).expect("the patterns are valid")
});
static NOT_PROSE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)```.*?(```|$)|<details.*?(</details>|$)|<!--.*?-->|(?m:^>[^\n]*)")
});
static SENTENCE_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[.!?]+[ \n]+|[。！？]|\n\s*\n|\n[-*] "));

static CODE_BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)```.*?```"));

const TERSE: usize = 50;
const MAX_EXAMPLE_BYTES: usize = 600;
const COMFORTABLE_LENGTH: f32 = 250.0;
const MAX_QUOTE_CHARACTERS: usize = 400;

#[derive(Debug)]
pub struct Reading {
    pub score: f32,
    pub quote: String,
}

/// `None` for a comment without prose.
pub fn read(body: &str) -> Option<Reading> {
    let prose = NOT_PROSE.replace_all(body, "\n\n");
    let sentences = sentences(&prose);
    let cues: Vec<Vec<usize>> = sentences
        .iter()
        .map(|sentence| {
            MATCHER
                .matches(&sentence.to_lowercase().replace('’', "'"))
                .into_iter()
                .collect()
        })
        .collect();
    let weight = |cues: &[usize]| cues.iter().map(|cue| CUES[*cue].0).sum::<f32>();
    // Reversed, so that of equals the first wins.
    let best = (0..sentences.len())
        .rev()
        .max_by(|a, b| weight(&cues[*a]).total_cmp(&weight(&cues[*b])))?;
    let elsewhere: Vec<usize> = crate::text::sorted_set(cues.concat())
        .into_iter()
        .filter(|cue| !cues[best].contains(cue))
        .collect();
    // A long comment collects cues by chance, and is more often a discussion than a rule.
    let wordiness = (prose.chars().count() as f32 / COMFORTABLE_LENGTH)
        .max(1.0)
        .ln();
    // "We don't do this." needs the sentence that says what to do instead.
    let is_terse = sentences[best].len() < TERSE && sentences[best].contains(" this");
    let sequel = sentences
        .get(best + 1)
        .filter(|_| is_terse && weight(&cues[best + 1]) > 0.0);
    let quote = sequel.map_or(sentences[best].clone(), |sequel| {
        format!("{} {sequel}", sentences[best])
    });
    Some(Reading {
        score: weight(&cues[best]) + 0.5 * weight(&elsewhere) - 1.2 * wordiness,
        quote: quote.chars().take(MAX_QUOTE_CHARACTERS).collect(),
    })
}

/// The code that a sentence like "We write it like this:" points to, without which it says nothing.
pub fn example_for<'a>(quote: &str, body: &'a str) -> Option<&'a str> {
    let points_at_code = quote.ends_with([':', '：']) || quote.contains(" this ");
    CODE_BLOCK
        .find(body)
        .map(|block| block.as_str())
        .filter(|block| points_at_code && block.len() <= MAX_EXAMPLE_BYTES)
}

fn sentences(prose: &str) -> Vec<String> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for end in SENTENCE_END
        .find_iter(prose)
        .map(|found| found.end())
        .chain([prose.len()])
    {
        let sentence = prose[start..end]
            .trim_end_matches(['-', '*', ' ', '\n'])
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let goes_on = sentence.matches('`').count() % 2 == 1
            || ["e.g.", "i.e.", "etc.", "vs."]
                .iter()
                .any(|short| sentence.ends_with(short));
        if !goes_on || end == prose.len() {
            sentences
                .extend(Some(sentence).filter(|sentence| sentence.contains(char::is_alphabetic)));
            start = end;
        }
    }
    sentences
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sentence_that_states_the_convention_is_quoted() {
        let quote = |body| read(body).unwrap().quote;
        assert_eq!(
            quote("Nice. We usually return errors, e.g. with `a. b`\nhere. Thanks!"),
            "We usually return errors, e.g. with `a. b` here."
        );
        assert_eq!(
            quote("> Always do this\n\n動きますね。日時は必ず UTC で保存してください。"),
            "日時は必ず UTC で保存してください。"
        );
        assert_eq!(
            example_for("Like this:", "Like this:\n```\na\n```\nOk?"),
            Some("```\na\n```")
        );
        assert!(read("```suggestion\nnever()\n```").is_none());
    }

    #[test]
    fn conventions_outscore_one_offs() {
        let score = |body| read(body).unwrap().score;
        let conventions = [
            "Never log a token.",
            "Our convention is one type per file.",
            "例外は握りつぶさないでください。",
        ];
        let one_offs = [
            "This is always true.",
            "Should we maybe avoid this?",
            "I changed it, we use it below.",
            "意図を教えてください。",
        ];
        assert!(conventions.iter().all(|rule| {
            one_offs
                .iter()
                .all(|other| score(rule) > score(other) + 1.0)
        }));
    }
}
