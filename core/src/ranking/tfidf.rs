//! An inverted index that gives the TF-IDF cosine similarity between a query and every document.

use std::ops::Range;

use foldhash::HashMap;

use crate::text::terms::{self, Term, TermCounts};

/// In a smaller collection every term would look common, and no match would count.
const MIN_COLLECTION_SIZE: usize = 20;

/// Terms, each with how much it matters to the caller.
#[derive(Debug, Clone, Default)]
pub struct Query(HashMap<Term, f32>);

impl Query {
    pub fn of(text: &str) -> Self {
        let mut query = Self::default();
        query.add(text, 1.0);
        query
    }

    /// Adds the terms of `text`. A term that is added twice keeps its greater weight.
    pub fn add(&mut self, text: &str, weight: f32) {
        terms::each_term(text, |term, _| self.add_term(term, weight));
    }

    pub fn add_term(&mut self, term: Term, weight: f32) {
        let held = self.0.entry(term).or_default();
        *held = held.max(weight);
    }

    /// How many of the query's terms `document` has.
    pub fn shared_with(&self, document: &TermCounts) -> usize {
        self.0
            .keys()
            .filter(|term| document.contains(**term))
            .count()
    }

    /// The order is fixed so that sums of floats, and with them ties, are the same every time.
    fn sorted(&self) -> Vec<(Term, f32)> {
        let mut terms: Vec<_> = self
            .0
            .iter()
            .map(|(term, weight)| (*term, *weight))
            .collect();
        terms.sort_unstable_by_key(|(term, _)| *term);
        terms
    }
}

impl From<&TermCounts> for Query {
    fn from(document: &TermCounts) -> Self {
        let counts = document.0.iter();
        Self(
            counts
                .map(|(term, count)| (*term, log_tf(*count)))
                .collect(),
        )
    }
}

/// Several texts as one document, in which each text has the same weight whatever its length.
#[derive(Debug, Default, PartialEq)]
pub struct Group {
    text_count: usize,
    /// These are sorted by term.
    terms: Box<[GroupTerm]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct GroupTerm {
    term: Term,
    weight: f32,
    /// How many of the texts have it.
    text_count: u32,
}

impl Group {
    /// Takes the terms of each text, with repeats.
    pub fn of(texts: impl Iterator<Item = Vec<Term>>) -> Self {
        let mut text_count = 0;
        let mut weighted = Vec::new();
        for mut terms in texts {
            text_count += 1;
            terms.sort_unstable();
            let runs = || terms.chunk_by(Term::eq);
            let squares: usize = runs().map(|run| run.len().pow(2)).sum();
            let length = (squares as f32).sqrt();
            weighted.extend(runs().map(|run| (run[0], run.len() as f32 / length)));
        }
        weighted.sort_by_key(|(term, _)| *term);
        let terms = weighted.chunk_by(|a, b| a.0 == b.0).map(|run| GroupTerm {
            term: run[0].0,
            weight: run.iter().map(|(_, weight)| weight).sum(),
            text_count: run.len() as u32,
        });
        Self {
            text_count,
            // This copies for the reason that `TermCounts::of` does.
            terms: Vec::from_iter(terms).as_slice().into(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }
}

#[derive(Debug, Default)]
pub struct TfIdfIndex {
    document_count: usize,
    /// The weight of a term that no document has.
    unknown_idf: f32,
    /// The position of each term's list.
    positions: HashMap<Term, u32>,
    lists: Vec<PostingList>,
    /// The postings of all lists, one list after another, which saves an allocation for each term.
    postings: Vec<Posting>,
}

/// The documents that have one term.
#[derive(Debug)]
struct PostingList {
    idf: f32,
    range: Range<u32>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Posting {
    document: u32,
    /// The term's weight in the document's vector, whose length is 1.
    weight: f32,
}

impl TfIdfIndex {
    pub fn new(documents: &[&TermCounts]) -> Self {
        Self::with_background(documents, &Self::default())
    }

    /// A term that is rare in `documents` but common in `background`, as `return` is in rules and
    /// in the code that they are about, gets a weight halfway between.
    pub fn with_background(documents: &[&TermCounts], background: &Self) -> Self {
        let document_count = documents.len();
        let weighted = documents.iter().map(|document| {
            let counts = document.0.iter();
            counts.map(|&(term, count)| GroupTerm {
                term,
                weight: log_tf(count),
                text_count: 1,
            })
        });
        Self::build(weighted, idf(1, document_count), |term, here| {
            let there = background.list(term).map_or(0, |list| list.range.len());
            // This assumes that the two collections hold the term independently of each other.
            let either = here + there - here * there / document_count;
            (idf(here, document_count) * idf(either, document_count)).sqrt()
        })
    }

    /// A term is as rare as it is among the texts of all the groups.
    pub fn of_groups(groups: &[&Group]) -> Self {
        let text_count = groups.iter().map(|group| group.text_count).sum();
        let weighted = groups.iter().map(|group| group.terms.iter().copied());
        Self::build(weighted, idf(1, text_count), |_, frequency| {
            idf(frequency, text_count)
        })
    }

    /// `idf_of` is given a term and the number of texts that have it.
    fn build<Document: Iterator<Item = GroupTerm>>(
        documents: impl ExactSizeIterator<Item = Document> + Clone,
        unknown_idf: f32,
        idf_of: impl Fn(Term, usize) -> f32,
    ) -> Self {
        let document_count = documents.len();
        // Looking terms up is most of the work, so each is looked up once and its position kept.
        let mut positions: HashMap<Term, u32> = HashMap::default();
        let mut looked_up = Vec::new();
        // For each list, its term and how many documents and texts have that.
        let mut counts: Vec<(Term, u32, u32)> = Vec::new();
        for entry in documents.clone().flatten() {
            let position = *positions.entry(entry.term).or_insert_with(|| {
                counts.push((entry.term, 0, 0));
                counts.len() as u32 - 1
            });
            looked_up.push(position);
            let (_, documents, texts) = &mut counts[position as usize];
            *documents += 1;
            *texts += entry.text_count;
        }
        let mut lists = Vec::with_capacity(counts.len());
        let mut total = 0;
        for (term, documents, texts) in counts {
            lists.push(PostingList {
                idf: idf_of(term, texts as usize),
                range: total..total,
            });
            total += documents;
        }

        let mut postings = vec![Posting::default(); total as usize];
        let mut looked_up = looked_up.into_iter();
        let mut slots = Vec::new();
        for (document, terms) in (0..).zip(documents) {
            let mut squares = 0.0;
            for (entry, position) in terms.zip(&mut looked_up) {
                let list = &mut lists[position as usize];
                let weight = entry.weight * list.idf;
                squares += weight * weight;
                slots.push((list.range.end as usize, weight));
                list.range.end += 1;
            }
            let length = f32::sqrt(squares);
            for (slot, weight) in slots.drain(..) {
                let weight = weight / length;
                postings[slot] = Posting { document, weight };
            }
        }
        Self {
            document_count,
            unknown_idf,
            positions,
            lists,
            postings,
        }
    }

    fn list(&self, term: Term) -> Option<&PostingList> {
        Some(&self.lists[*self.positions.get(&term)? as usize])
    }

    /// Returns one similarity from 0 to 1 for each document, in their order.
    pub fn similarities(&self, query: &Query) -> Vec<f32> {
        // A term that no document has still lengthens the query, as a very rare one would.
        let unknown = PostingList {
            idf: self.unknown_idf,
            range: 0..0,
        };
        let mut scores = vec![0.0; self.document_count];
        let mut squares = 0.0;
        for (term, weight) in query.sorted() {
            let list = self.list(term).unwrap_or(&unknown);
            let weight = weight * list.idf;
            squares += weight * weight;
            for posting in &self.postings[list.range.start as usize..list.range.end as usize] {
                scores[posting.document as usize] += weight * posting.weight;
            }
        }
        if squares > 0.0 {
            let length = f32::sqrt(squares);
            for score in &mut scores {
                *score /= length;
            }
        }
        scores
    }
}

/// The weight of a term that occurs `count` times in a text.
fn log_tf(count: u32) -> f32 {
    if count == 1 {
        1.0
    } else {
        1.0 + (count as f32).ln()
    }
}

/// The inverse document frequency, in BM25's form, of a term that `frequency` documents have.
fn idf(frequency: usize, document_count: usize) -> f32 {
    let frequency = frequency as f32;
    let document_count = document_count.max(MIN_COLLECTION_SIZE) as f32;
    (1.0 + (document_count - frequency + 0.5) / (frequency + 0.5)).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn similarities(texts: &[&str], query: &str) -> Vec<f32> {
        let documents: Vec<TermCounts> = texts.iter().map(|text| TermCounts::of([*text])).collect();
        TfIdfIndex::new(&documents.iter().collect::<Vec<_>>()).similarities(&Query::of(query))
    }

    #[test]
    fn similarity_runs_from_nothing_shared_to_the_same_words() {
        let scores = similarities(&["mutex guard", "import order", ""], "guard the mutex");
        assert!((scores[0] - 1.0).abs() < 0.001, "{scores:?}");
        assert_eq!(scores[1..], [0.0, 0.0]);
        assert_eq!(similarities(&["mutex"], ""), [0.0]);
    }

    #[test]
    fn a_rare_term_counts_for_more_than_a_common_one() {
        let scores = similarities(&["mutex", "value", "value", "value"], "mutex value");
        assert!(scores[0] > scores[1], "{scores:?}");
    }
}
