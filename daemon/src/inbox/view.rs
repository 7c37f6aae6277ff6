//! Rules as a person sees them: of any status, with the comments behind them.

use proto::{
    Code, Error, Result,
    calls::{CommentView, ListKnowledge, ListedProposal, ListedRule, Listing, ThreadView},
    ids::{CommentId, KnowledgeId, ProposalId},
    vocabulary::EvidenceStatus,
};
use rk_core::model::{config::Config, thread::Thread, trust};

use crate::{repos::Repo, store::Ledger};

pub fn list(repo: &Repo, input: ListKnowledge) -> Result<Listing> {
    repo.store.rescan_if_idle();
    let catalog = repo.store.catalog();
    let entries = catalog.entries().iter().filter(|entry| {
        input
            .status
            .is_none_or(|status| entry.file.status() == status)
    });
    let rules = entries.map(|entry| {
        let front = entry.file.front();
        ListedRule {
            id: front.id.clone(),
            rule: front.rule.to_string(),
            severity: front.severity,
            status: front.status,
            revision: front.revision.get(),
            counts: entry.counts,
        }
    });
    let proposals = repo
        .store
        .read(|ledger| ledger.pending_proposals())?
        .into_iter()
        .map(|proposal| ListedProposal {
            proposal_id: proposal.proposal_id,
            knowledge_id: proposal.knowledge_id,
            updated_at: proposal.updated_at,
        });

    Ok(Listing {
        repo: repo.name.clone(),
        knowledge: rules.collect(),
        revision_proposals: proposals.collect(),
        problems: [catalog.problems.clone(), catalog.flaws()].concat(),
    })
}

pub fn no_proposal(id: &ProposalId) -> Error {
    Code::RevisionProposalNotFound
        .because(format!("there is no proposal {id}"))
        .hint("`repo-knowledge list` shows the pending ones.")
}

/// Returns the newest threads behind a rule, including those that no longer support it.
pub fn evidence_threads(
    ledger: Ledger,
    config: &Config,
    rule: &KnowledgeId,
    limit: usize,
) -> Result<Vec<ThreadView>> {
    let mut evidence = ledger.evidence_for(rule)?;
    evidence.retain(|evidence| evidence.status != EvidenceStatus::Superseded);
    let mut views = Vec::new();
    for evidence in evidence.iter().take(limit) {
        let mut view = match ledger.thread(&evidence.thread_id)? {
            Some(thread) => thread_view(&thread, config, &evidence.comment_ids),
            None => ThreadView {
                url: evidence.url.clone(),
                ..thread_view(&Thread::emptied(evidence), config, &[])
            },
        };
        view.withdrawn = evidence.status == EvidenceStatus::Withdrawn;
        views.push(view);
    }
    Ok(views)
}

pub fn thread_view(thread: &Thread, config: &Config, cited: &[CommentId]) -> ThreadView {
    let comments = thread.non_noise_comments().map(|comment| {
        let actor = trust::label(&comment.actor, &config.trust);
        CommentView {
            login: actor.login,
            source: actor.provider,
            trust: actor.trust,
            cited: cited.contains(&comment.id),
            body: comment.body.clone(),
        }
    });
    ThreadView {
        thread_id: thread.id.clone(),
        pr_number: thread.pr_number,
        url: thread.url().map(str::to_owned),
        path: thread.path.clone(),
        diff_hunk: thread.diff_hunk().map(str::to_owned),
        withdrawn: false,
        comments: comments.collect(),
    }
}
