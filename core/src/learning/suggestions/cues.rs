//! The phrases that make a sentence sound like a convention, or unlike one.
//!
//! A convention is general (it speaks of "we", "always" or the project), directive, and about how
//! code is written. A one-off asks, doubts, reports, or points at this line.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::RegexSet;

/// Each cue is a weight and a pattern, which is matched against one lower-case sentence.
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
        r"^(nit )?(please,? )?(always|never)\b|\b(should|must) (always|never)\b|\balways (use|a bug|be)\b",
    ),
    (
        2.5,
        r"\b(please|pls),? (do not|don't|dont|avoid|never|no)\b|^(nit )?(don't|do not) (use|add|put|call|commit|import)\b",
    ),
    (
        1.5,
        r"^(nit )?(please,? )?(use|prefer|avoid|follow|keep|stick)\b|\b(please|pls),? (use|follow|keep|stick)\b",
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
    // Its "always" or "never" is about a value at run time, or is an idiom.
    (
        -2.0,
        r"\b(always|never) (happen|occur|trigger|be (true|false|null|nil|none|empty|0))\b|\bnever mind\b|\b(will|can)( not)? (always|never)\b|` (should|must) (always|never) (be|have|return)\b",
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

/// The cues that a text has. Each counts once, however often it appears.
#[derive(Debug, Default)]
pub struct Cues(BTreeSet<usize>);

impl Cues {
    pub fn of(sentence: &str) -> Self {
        let sentence = sentence.to_lowercase().replace('’', "'");
        Self(MATCHER.matches(&sentence).into_iter().collect())
    }

    pub fn add(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    pub fn weight(&self) -> f32 {
        self.0.iter().map(|cue| CUES[*cue].0).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conventions_outweigh_one_offs() {
        for convention in [
            "Never log a token.",
            "Our convention is one type per file.",
            "例外は握りつぶさないでください。",
        ] {
            assert!(Cues::of(convention).weight() >= 3.0, "{convention}");
        }
        for one_off in [
            "This is always true.",
            "Should we maybe avoid this?",
            "I changed it, we use it below.",
            "意図を教えてください。",
        ] {
            assert!(Cues::of(one_off).weight() < 1.0, "{one_off}");
        }
    }
}
