//! Groups the threads that say the same thing, and leaves out what a person has dismissed.

use proto::ids::Glob;

use super::{ScoredQuote, ThreadQuotes};
use crate::{
    model::{kv::Dismissal, scope},
    ranking::{Query, TfIdfIndex},
    text::{sorted_set, terms::TermCounts},
};

/// Two quotes that are less alike than this say different things.
const MIN_SIMILARITY: f32 = 0.6;
/// So do two quotes that each have this many terms of their own, however much else they share.
const DISTINCT_TERMS: usize = 2;
const MAX_RECURRENCE_BONUS: f32 = 2.0;
const MAX_CITED_PULL_REQUESTS: usize = 10;

/// One suggestion: the threads that say the same thing.
#[derive(Debug, Clone)]
pub struct Cluster {
    pub id: String,
    pub score: f32,
    /// One for each thread, best first. There is at least one.
    pub quotes: Vec<ScoredQuote>,
}

/// Best first. A thread is in at most one cluster.
pub fn clusters(threads: &[&ThreadQuotes], dismissals: &[Dismissal]) -> Vec<Cluster> {
    let mut quotes = undismissed(threads, dismissals);
    quotes.sort_by(|a, b| b.score.total_cmp(&a.score));
    let index = QuoteIndex::new(&quotes);

    let mut is_taken = vec![false; quotes.len()];
    let mut clusters = Vec::new();
    for (first, best) in quotes.iter().enumerate() {
        if is_taken[first] {
            continue;
        }
        let mut members = Vec::new();
        for position in index.saying(&best.quote.text) {
            if !is_taken[position] {
                is_taken[position] = true;
                members.push(quotes[position].clone());
            }
        }
        clusters.push(Cluster::new(members));
    }
    clusters.sort_by(|a, b| b.score.total_cmp(&a.score));
    clusters
}

/// Each thread's best quote that is not dismissed.
fn undismissed<'a>(threads: &[&'a ThreadQuotes], dismissals: &[Dismissal]) -> Vec<&'a ScoredQuote> {
    let mut quotes = Vec::new();
    for thread in threads {
        if !dismissals
            .iter()
            .any(|dismissal| hides_thread(dismissal, thread))
        {
            quotes.extend(thread.all());
        }
    }
    let index = QuoteIndex::new(&quotes);
    let mut is_dismissed = vec![false; quotes.len()];
    for position in dismissals
        .iter()
        .flat_map(|dismissal| index.saying(&dismissal.quote))
    {
        is_dismissed[position] = true;
    }

    let mut kept: Vec<&ScoredQuote> = Vec::new();
    for (quote, is_dismissed) in quotes.into_iter().zip(is_dismissed) {
        let is_first = kept
            .last()
            .is_none_or(|last| last.source.thread_id != quote.source.thread_id);
        if is_first && !is_dismissed {
            kept.push(quote);
        }
    }
    kept
}

/// A dismissal is a verdict on its threads, unless they only have a saved reply in common. What
/// else such a thread says has not been shown to anyone.
fn hides_thread(dismissal: &Dismissal, thread: &ThreadQuotes) -> bool {
    let is_saved_reply = dismissal.threads.len() > 1 && thread.best().quote.text == dismissal.quote;
    dismissal.threads.contains(thread.thread_id()) && !is_saved_reply
}

struct QuoteIndex<'a> {
    texts: Vec<&'a str>,
    terms: Vec<TermCounts>,
    index: TfIdfIndex,
}

impl<'a> QuoteIndex<'a> {
    fn new(quotes: &[&'a ScoredQuote]) -> Self {
        let texts: Vec<&str> = quotes
            .iter()
            .map(|scored| scored.quote.text.as_str())
            .collect();
        let terms: Vec<_> = texts.iter().map(|text| TermCounts::of([*text])).collect();
        let index = TfIdfIndex::new(&terms.iter().collect::<Vec<_>>());
        Self {
            texts,
            terms,
            index,
        }
    }

    /// The positions, in order, of the quotes that say the same thing as `text`.
    fn saying(&self, text: &str) -> Vec<usize> {
        let terms = TermCounts::of([text]);
        let similarities = self.index.similarities(&Query::from(&terms));
        let is_alike = |position: usize| {
            similarities[position] >= MIN_SIMILARITY && !differ(&terms, &self.terms[position])
        };
        (0..self.texts.len())
            .filter(|position| self.texts[*position] == text || is_alike(*position))
            .collect()
    }
}

/// A stock opening makes two sentences alike, whatever each goes on to ask for.
fn differ(a: &TermCounts, b: &TermCounts) -> bool {
    let shared = a.terms().filter(|term| b.contains(*term)).count();
    a.terms().len().min(b.terms().len()) - shared >= DISTINCT_TERMS
}

impl Cluster {
    fn new(quotes: Vec<ScoredQuote>) -> Self {
        let best = &quotes[0];
        // The text is part of the id because a thread may be dismissed for two of its sentences.
        let hash = proto::sha256_hex(format!("{} {}", best.source.thread_id, best.quote.text));
        let recurrence = (pull_requests(&quotes).len() as f32).ln();
        Self {
            id: format!("sug_{}", &hash[..20]),
            score: best.score + recurrence.min(MAX_RECURRENCE_BONUS),
            quotes,
        }
    }

    pub fn pull_request_count(&self) -> usize {
        pull_requests(&self.quotes).len()
    }

    /// The sentence that accepting makes the rule.
    pub fn text(&self) -> &str {
        &self.quotes[0].quote.text
    }

    /// The body that accepting gives the rule. The rest of the comment is left out, because the
    /// person who accepts may not have read it.
    pub fn detail(&self) -> String {
        let quote = &self.quotes[0].quote;
        let cited: Vec<String> = pull_requests(&self.quotes)
            .iter()
            .take(MAX_CITED_PULL_REQUESTS)
            .map(|number| format!("#{number}"))
            .collect();
        let origin = format!("Asked for in review of {}.", cited.join(", "));
        let parts = [
            quote.reason.as_deref(),
            quote.example.as_deref(),
            Some(&origin),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    pub fn scope(&self) -> Vec<Glob> {
        let paths: Option<Vec<&str>> = self
            .quotes
            .iter()
            .map(|quote| quote.path.as_deref())
            .collect();
        match paths.as_deref() {
            // What was said of a whole pull request even once is about no file in particular.
            None => Vec::new(),
            // One remark tells the kind of file, but not that the convention ends at its folder.
            Some([only]) => scope::same_kind_as(only),
            Some(paths) => scope::around(paths),
        }
    }

    /// The record that keeps this suggestion, and later ones like it, out of the inbox.
    pub fn dismissal(&self) -> Dismissal {
        Dismissal {
            quote: self.text().to_owned(),
            threads: self
                .quotes
                .iter()
                .map(|quote| quote.source.thread_id.clone())
                .collect(),
        }
    }
}

fn pull_requests(quotes: &[ScoredQuote]) -> Vec<u32> {
    sorted_set(quotes.iter().map(|quote| quote.source.pr_number).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learning::suggestions::thread::tests::quotes_of;

    const SAVED_REPLY: &str = "Please follow the style guide of this project, as we always do.";

    fn clustered(comments: &[&str], dismissals: &[Dismissal]) -> Vec<Cluster> {
        let threads: Vec<ThreadQuotes> = (1..)
            .zip(comments)
            .map(|(number, body)| quotes_of(number, &[("ann", body)]).unwrap())
            .collect();
        clusters(&threads.iter().collect::<Vec<_>>(), dismissals)
    }

    fn texts(clusters: &[Cluster]) -> Vec<&str> {
        clusters.iter().map(Cluster::text).collect()
    }

    #[test]
    fn what_several_pull_requests_were_asked_comes_first() {
        let comments = [
            "Never log tokens.",
            "Never use floats for money.",
            "never use a float for money",
        ];
        let clusters = clustered(&comments, &[]);
        assert_eq!(texts(&clusters), [comments[1], comments[0]]);
        assert_eq!(clusters[0].detail(), "Asked for in review of #2, #3.");
    }

    #[test]
    fn a_dismissal_holds_for_its_thread_and_for_later_ones_that_say_the_same() {
        let first = "We never use floats for money. Never round twice.";
        let dismissal = clustered(&[first], &[])[0].dismissal();
        let later = [
            first,
            "We never use a float for money here.",
            "Never log tokens.",
        ];
        assert_eq!(texts(&clustered(&later, &[dismissal])), [later[2]]);
    }

    #[test]
    fn a_dismissed_saved_reply_hides_nothing_else() {
        let lessons = [
            "Never log tokens.",
            "Never round twice.",
            "Never sleep in tests.",
        ];
        let comments = lessons.map(|lesson| format!("{SAVED_REPLY} {lesson}"));
        let comments = [&comments[0], &comments[1], SAVED_REPLY, &comments[2]];
        let before = clustered(&comments[..3], &[]);
        assert_eq!(texts(&before), [SAVED_REPLY]);

        let after = clustered(&comments, &[before[0].dismissal()]);
        assert_eq!(texts(&after), lessons);
        assert_ne!(after[0].id, before[0].id);
    }

    #[test]
    fn a_stock_opening_does_not_join_different_requests() {
        let opening =
            "As the style guide and the coding conventions of this project say, we always";
        let comments = ["sort imports", "close sockets"].map(|end| format!("{opening} {end}."));
        let comments = [comments[0].as_str(), &comments[1]];
        let dismissal = clustered(&comments, &[])[0].dismissal();
        assert_eq!(clustered(&comments, &[dismissal]).len(), 1);
    }
}
