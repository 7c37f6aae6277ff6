//! The review comments that `get_knowledge` quotes beside a rule's evidence.

use proto::{
    Result,
    calls::{Evidence, Quote, QuotedEvidence},
};
use rk_core::learning::excerpt;

use super::Gate;
use crate::store::Ledger;

impl Gate {
    /// Adds the cited comments to the evidence, where they may be shown. If they cannot be recorded
    /// as sent, as on a full disk, the evidence goes without them.
    pub fn quote(&self, evidence: Vec<Evidence>) -> Result<Vec<QuotedEvidence>> {
        let mut quoted = Vec::new();
        self.repo.store.read(|ledger| {
            for evidence in evidence {
                let quotes = self.quotes(ledger, &evidence)?;
                let comments = (!quotes.is_empty()).then_some(quotes);
                quoted.push(QuotedEvidence { evidence, comments });
            }
            Ok(())
        })?;

        if let Err(error) = self.record_quotes(&quoted) {
            tracing::warn!("{}: no comments are quoted: {error}", self.repo.name);
            for item in &mut quoted {
                item.comments = None;
            }
        }
        Ok(quoted)
    }

    fn quotes(&self, ledger: Ledger, evidence: &Evidence) -> Result<Vec<Quote>> {
        let mut quotes = Vec::new();
        let Some(thread) = ledger.thread(&evidence.thread_id)? else {
            return Ok(quotes);
        };
        for comment in thread.eligible_comments(self.repo.config()) {
            if evidence.comment_ids.contains(&comment.id)
                && let Some(body) = excerpt::of_text(&comment.body)
            {
                quotes.push(Quote {
                    id: comment.id,
                    url: comment.url,
                    body,
                });
            }
        }
        Ok(quotes)
    }

    fn record_quotes(&self, quoted: &[QuotedEvidence]) -> Result<()> {
        let (threads, texts): (Vec<_>, Vec<_>) = quoted
            .iter()
            .filter_map(|item| Some((item.evidence.thread_id.clone(), item.comments.as_ref()?)))
            .unzip();
        if threads.is_empty() {
            return Ok(());
        }
        self.repo
            .store
            .write_ledger(|ledger| self.record(&ledger, threads, &texts))
    }
}
