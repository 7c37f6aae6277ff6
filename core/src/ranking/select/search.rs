//! Searching: any word of the query finds a rule, as a substring or by its stem.

use proto::vocabulary::Category;

use crate::{
    ranking::{Query, RuleDoc, RuleIndex},
    text::terms::{self, Script},
};

/// repo-knowledge-mcp finds these Japanese words for the English ones, and its users rely on that.
const SYNONYMS: [(&str, &str); 2] = [("logging", "構造化ログ"), ("validation", "妥当性")];

pub struct SearchHit<'a> {
    pub doc: &'a RuleDoc,
    pub score: f64,
}

struct Candidate<'a> {
    doc: &'a RuleDoc,
    similarity: f32,
    substrings_found: usize,
}

/// Returns the rules that `query` finds, best first. The query must already be normalised.
pub fn for_search<'a>(
    index: &'a RuleIndex,
    query: &str,
    category: Option<Category>,
) -> Vec<SearchHit<'a>> {
    let folded = query.to_lowercase();
    let substrings = substrings(&folded);
    let stems = stems(query);

    let mut candidates = Vec::new();
    for (doc, similarity) in index.text_similarities(&Query::of(query)) {
        if category.is_some_and(|category| category != doc.category) {
            continue;
        }
        let substrings_found = substrings
            .iter()
            .filter(|substring| is_found(substring, &doc.folded_text))
            .count();
        if substrings_found > 0 || stems.shared_with(&doc.terms.text) > 0 {
            candidates.push(Candidate {
                doc,
                similarity,
                substrings_found,
            });
        }
    }
    candidates.sort_by(|a, b| {
        let by_similarity = b.similarity.total_cmp(&a.similarity);
        by_similarity.then(b.substrings_found.cmp(&a.substrings_found))
    });

    let mut hits = Vec::new();
    for (place, Candidate { doc, .. }) in (1..).zip(candidates) {
        let score = score(doc, place);
        hits.push(SearchHit { doc, score });
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits
}

/// Japanese is left to the substrings, because one shared pair of characters is not a word.
fn stems(query: &str) -> Query {
    let mut stems = Query::default();
    for (script, run) in terms::runs(query) {
        if script == Script::Spaced {
            stems.add(run, 1.0);
        }
    }
    stems
}

/// The words to look for as they are, or the whole query if none of its words is long enough.
fn substrings(folded: &str) -> Vec<&str> {
    let mut substrings = Vec::new();
    for (script, run) in terms::runs(folded) {
        let is_word = match script {
            Script::Spaced => run.chars().count() >= 3 && !terms::is_stop_word(run),
            Script::Ideographic | Script::Katakana => run.chars().count() >= 2,
            Script::Hiragana | Script::Separator => false,
        };
        if is_word {
            substrings.push(run);
        }
    }
    for (word, synonym) in SYNONYMS {
        if substrings.contains(&word) {
            substrings.push(synonym);
        }
    }
    if substrings.is_empty() {
        substrings.push(folded);
    }
    substrings
}

/// Japanese and Chinese put particles between the parts of a compound, and Korean puts them at the
/// end of a word. So these words are also found by their parts.
fn is_found(word: &str, text: &str) -> bool {
    if text.contains(word) {
        return true;
    }
    let Some((script @ (Script::Ideographic | Script::Katakana), _)) = terms::runs(word).next()
    else {
        return false;
    };
    let letters: Vec<char> = word.chars().collect();
    let has = |part: &[char]| text.contains(&String::from_iter(part));
    let pairs_found = letters.windows(2).filter(|pair| has(pair)).count();
    match letters[..] {
        [stem @ '가'..='힣', '을' | '를' | '은' | '는'] => has(&[stem]),
        // Most stems have two syllables, and an ending is seldom much longer than its stem.
        ['가'..='힣', _, ..] => has(&letters[..(letters.len() / 2).max(2)]),
        // A pair of katakana is only a sound, so just the pair at the particle may be missing.
        _ if script == Script::Katakana => pairs_found >= letters.len().saturating_sub(2).max(2),
        _ => pairs_found >= 2,
    }
}

/// `place` counts from 1, in the order of how well the words match.
fn score(doc: &RuleDoc, place: u32) -> f64 {
    let by_evidence = (0.15 * f64::from(doc.evidence_count).ln_1p()).min(0.3);
    1.0 / f64::from(place) + doc.prior + by_evidence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_across_particles() {
        for (word, text, expected) in [
            ("入力値検証", "入力値の検証は境界で行う。", true),
            ("東京都", "京都で行う。", false),
            ("输入的验证", "在边界进行输入验证。", true),
            ("验证用户输入", "输入的验证在边界进行。", true),
            ("エラーハンドリング", "エラーのハンドリングを書く。", true),
            ("ハンドリング", "コマンドのロギング", false),
            ("배포를", "배포는 금요일에 하지 않는다.", true),
            ("배포에서는", "배포는 금요일에 하지 않는다.", true),
            ("값을", "값은 검증한다.", true),
            ("배열", "배포는 금요일에 하지 않는다.", false),
            ("locks", "lo ck", false),
        ] {
            assert_eq!(is_found(word, text), expected, "{word}");
        }
    }
}
