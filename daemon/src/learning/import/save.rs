//! Carries out the steps of an import in one change to the store.

use proto::{
    Error, RepoName, Result,
    calls::{self, ImportSource, Origin, RuleDraft},
    ids::KnowledgeId,
};
use rk_core::model::{kv::InstructionGone, rule::Rule};

use super::plan::{self, Action, Step};
use crate::{
    adapters::os::random,
    delivery::tools::curate,
    repos::Repo,
    store::{Change, evidence},
};

/// An export may name any number of links, and a person looks at a few.
const MAX_LINKS: usize = 50;

/// Returns the id of the rule, if the step made one.
pub fn step(change: &mut Change, repo: &Repo, step: &Step) -> Result<Option<KnowledgeId>> {
    match &step.action {
        Action::Propose => {
            let id = propose(change, repo, step)?;
            change.put_record(&step.key, &plan::record(&step.statement.instruction, &id))?;
            return Ok(Some(id));
        }
        Action::Revise(record, patch) => {
            curate::propose(change, &record.rule, patch.clone(), Vec::new())?;
            change.put_record(&step.key, record)?;
        }
        Action::Remember(record) => {
            change.put_record(&step.key, record)?;
            change.remove_record::<InstructionGone>(record.rule.as_str())?;
        }
        Action::Nothing => {}
    }
    Ok(None)
}

fn propose(change: &mut Change, repo: &Repo, step: &Step) -> Result<KnowledgeId> {
    let statement = &step.statement;
    let instruction = &statement.instruction;
    let shared = instruction.shared.as_ref();
    let links = shared.iter().flat_map(|rule| &rule.links);
    let source = ImportSource {
        place: statement.place(),
        git_ignored: step.is_ignored,
        pull_requests: shared
            .map(|rule| rule.pull_requests)
            .filter(|count| *count > 0),
        evidence_links: links
            .filter(|link| is_review_link(link, &repo.name))
            .take(MAX_LINKS)
            .cloned()
            .collect(),
    };
    let mut origin = Origin::manual();
    origin.other.set(ImportSource::KEY, &source);

    let draft = RuleDraft {
        rule: instruction.rule().parse().map_err(Error::internal)?,
        detail: instruction.body(),
        category: instruction.category,
        severity: instruction.severity,
        scope: instruction.scope.clone(),
        triggers: instruction.triggers().to_vec(),
        related_ids: Vec::new(),
    };
    // An exported rule keeps its id, so that both people export the same file.
    let id = shared.map_or_else(random::new_id, |rule| rule.id.clone());
    let rule = Rule::proposed(
        id.clone(),
        draft,
        origin,
        change.repo_id.clone(),
        &change.now,
    );
    change.save_rule(rule, calls::Action::Proposed)?;
    for link in &source.evidence_links {
        cite_if_stored(change, repo, &id, link)?;
    }
    Ok(id)
}

/// People will open these links, so each must lead to a pull request on the repository's host.
fn is_review_link(link: &str, repo: &RepoName) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/#-_.".contains(c);
    let path = link.strip_prefix(&format!("https://{}/", repo.host()));
    path.is_some_and(|path| path.len() < 300 && path.chars().all(is_plain) && !path.contains(".."))
        && RepoName::with_pull_request(link).is_some()
}

/// A link becomes evidence if this store has synced the thread that it leads to.
fn cite_if_stored(change: &mut Change, repo: &Repo, rule: &KnowledgeId, link: &str) -> Result<()> {
    let Some((_, number)) = RepoName::with_pull_request(link) else {
        return Ok(());
    };
    for thread in change.threads_of(number)? {
        if thread.url() == Some(link) && !thread.eligible_comments(repo.config()).is_empty() {
            evidence::add_request(change, repo.config(), &thread, rule)?;
        }
    }
    Ok(())
}
