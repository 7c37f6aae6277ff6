//! `approve-revision` applies a change that an agent or a model proposed to a rule.

use clap::Args;
use proto::{
    Code, Result,
    calls::{Decide, ShowRule},
    ids::ProposalId,
    vocabulary::{ProposalStatus, Status},
};

use super::{args::RepoOptions, confirm, short_id::ShortId};
use crate::{present, session::Session, term};

#[derive(Args)]
pub struct ApproveRevisionArgs {
    /// The proposal's id, or its first or last few characters
    id: ShortId<ProposalId>,
    #[command(flatten)]
    repo: RepoOptions,
}

pub fn run(session: &Session, args: ApproveRevisionArgs) -> Result<()> {
    term::require_interactive("approve-revision")?;
    let target = args.repo.target();
    let id = args.id.resolve(session, &target)?;
    let view = session.call(&target, ShowRule::Revision(id))?;
    let proposal = match &view.proposal {
        Some(proposal) if proposal.status == ProposalStatus::Pending => proposal.clone(),
        _ => {
            return Err(Code::RevisionProposalNotPending
                .because(format!("{} has been decided", args.id))
                .hint("`repo-knowledge list` shows the pending ones."));
        }
    };
    confirm::check_status(&view, Status::is_open)?;
    term::print_line(&present::rule::details(&view))?;
    term::print_line(&present::rule::patch("It becomes", &proposal.patch))?;
    let phrase = format!("approve-revision {}", args.id);
    let decision = Decide::ApproveRevision {
        rule: view.document.seen(),
        proposal,
    };
    confirm::decide(session, &target, &phrase, decision)
}
