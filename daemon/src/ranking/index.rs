//! An inverted index for cosine similarity between a query and every document.

use std::ops::Range;

use foldhash::HashMap;

use crate::text::terms::{self, Term, TermCounts};

/// In a smaller collection every term would look common, and no match would count.
const SMALLEST_COLLECTION: usize = 20;

/// Terms with how much each matters to the asker, from 0 to 1.
#[derive(Debug, Default)]
pub struct Query(HashMap<Term, f32>);

impl Query {
    pub fn of(text: &str) -> Self {
        let mut query = Self::default();
        query.add(text, 1.0);
        query
    }

    pub fn add(&mut self, text: &str, weight: f32) {
        terms::each_term(text, |term, _| {
            let held = self.0.entry(term).or_default();
            *held = held.max(weight);
        });
    }

    pub fn shared_with(&self, bag: &TermCounts) -> usize {
        self.0.keys().filter(|term| bag.contains(**term)).count()
    }

    /// In a fixed order, so that sums of floats, and with them ties, come out the same every time.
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
    fn from(bag: &TermCounts) -> Self {
        Self(
            bag.0
                .iter()
                .map(|(term, count)| (*term, damped(*count)))
                .collect(),
        )
    }
}

#[derive(Debug, Default)]
pub struct TfIdfIndex {
    documents: usize,
    lists: HashMap<Term, List>,
    postings: Vec<(u32, f32)>,
}

#[derive(Debug, Default)]
struct List {
    rarity: f32,
    postings: Range<u32>,
}

impl TfIdfIndex {
    pub fn new(bags: &[&TermCounts]) -> Self {
        Self::with_background(bags, &Self::default())
    }

    /// A term that is rare in `bags` but all over `background`, like `return` among rules
    /// and their code, counts as halfway between.
    pub fn with_background(bags: &[&TermCounts], background: &Self) -> Self {
        let mut lists: HashMap<Term, List> = HashMap::default();
        bags.iter()
            .flat_map(|bag| bag.terms())
            .for_each(|term| lists.entry(term).or_default().postings.end += 1);
        let mut total = 0;
        for (term, list) in &mut lists {
            let here = list.postings.end as usize;
            let there = background
                .lists
                .get(term)
                .map_or(0, |list| list.postings.len());
            // As if the two fields held the term independently of each other.
            let either = here + there - here * there / bags.len();
            list.rarity = (rarity(here, bags.len()) * rarity(either, bags.len())).sqrt();
            list.postings = total..total;
            total += here as u32;
        }
        let mut postings = vec![(0, 0.0); total as usize];
        let mut written = Vec::new();
        for (document, bag) in (0..).zip(bags) {
            let mut squares = 0.0;
            for (term, count) in &bag.0 {
                let Some(list) = lists.get_mut(term) else {
                    continue;
                };
                let weight = damped(*count) * list.rarity;
                squares += weight * weight;
                written.push((list.postings.end as usize, weight));
                list.postings.end += 1;
            }
            written
                .drain(..)
                .for_each(|(at, weight)| postings[at] = (document, weight / f32::sqrt(squares)));
        }
        Self {
            documents: bags.len(),
            lists,
            postings,
        }
    }

    /// One similarity from 0 to 1 for each document.
    pub fn similarities(&self, query: &Query) -> Vec<f32> {
        let (mut scores, mut squares) = (vec![0.0; self.documents], 0.0);
        for (term, weight) in query.sorted() {
            let list = self.lists.get(&term);
            let weight =
                weight * list.map_or_else(|| rarity(1, self.documents), |list| list.rarity);
            squares += weight * weight;
            if let Some(List { postings, .. }) = list {
                for (document, posted) in
                    &self.postings[postings.start as usize..postings.end as usize]
                {
                    scores[*document as usize] += weight * posted;
                }
            }
        }
        if squares > 0.0 {
            scores
                .iter_mut()
                .for_each(|score| *score /= f32::sqrt(squares));
        }
        scores
    }
}

fn damped(count: u32) -> f32 {
    if count == 1 {
        1.0
    } else {
        1.0 + (count as f32).ln()
    }
}

fn rarity(holders: usize, documents: usize) -> f32 {
    let (holders, documents) = (holders as f32, documents.max(SMALLEST_COLLECTION) as f32);
    (1.0 + (documents - holders + 0.5) / (holders + 0.5)).ln()
}
