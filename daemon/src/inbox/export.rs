//! The rules that an export writes, and those that it may take out of an earlier one.

use proto::{
    Code, Result,
    calls::{ActiveRules, ExportRules, Frontmatter, ListSuperseded, RuleDocument, Superseded},
    vocabulary::Status,
};

use crate::{
    delivery::tools::for_agent,
    repos::Repo,
    store::{Ledger, evidence},
};

/// Agents load an export whole, so each link costs them context.
const MAX_EXPORTED_LINKS: usize = 5;

pub fn active(repo: &Repo, _: ExportRules) -> Result<ActiveRules> {
    repo.store.rescan_if_idle();
    let catalog = repo.store.catalog();
    if let Some(problem) = catalog.problems.first() {
        return Err(Code::InvalidKnowledgeState
            .because(format!(
                "nothing was exported, because a rule file cannot be read: {problem}"
            ))
            .hint("Correct that file. `repo-knowledge list` names any others."));
    }
    let active = catalog.active().iter();
    let mut rules: Vec<_> = active
        .map(|entry| for_agent::exported(entry.file.document()))
        .collect();
    rules.sort_by_key(|rule| rule.frontmatter.severity);
    let evidence_links = repo.store.read(|ledger| {
        let links = |rule: &Frontmatter| Ok((rule.id.clone(), evidence_links(ledger, rule)?));
        rules.iter().map(|rule| links(&rule.frontmatter)).collect()
    })?;
    Ok(ActiveRules {
        repo: repo.name.clone(),
        rules,
        evidence_links,
    })
}

pub fn superseded(repo: &Repo, _: ListSuperseded) -> Result<Superseded> {
    let mut versions = Vec::new();
    for entry in repo.store.catalog().entries() {
        let history = repo.store.read(|ledger| ledger.versions(entry.file.id()))?;
        let mut rules = vec![entry.file.rule.clone()];
        rules.extend(history.into_iter().map(|version| version.rule));
        let is_settled = match entry.file.status() {
            Status::Active | Status::Deprecated => true,
            // To turn down a colleague's rule for one's own store is not to retire it for the team.
            Status::Rejected => rules.iter().any(|rule| rule.front.status == Status::Active),
            Status::Proposed | Status::Stale => false,
        };
        if is_settled {
            versions.extend(rules.into_iter().map(|rule| RuleDocument {
                frontmatter: rule.front,
                body: rule.body,
                ..entry.file.document()
            }));
        }
    }
    // An export may hold a version with its credentials masked, or as it was written.
    let masked: Vec<_> = versions.iter().cloned().map(for_agent::exported).collect();
    versions.extend(masked);
    Ok(Superseded { versions })
}

/// The links that an import brought, and then the oldest threads, so that a new request for a
/// well-known rule does not outdate an export.
fn evidence_links(ledger: Ledger, rule: &Frontmatter) -> Result<Vec<String>> {
    let source = rule.imported_from();
    let mut links = source.map_or(Vec::new(), |source| source.evidence_links);
    let mut evidence = evidence::active_for(ledger, &rule.id)?;
    evidence.sort_by(|a, b| (a.pr_number, &a.url).cmp(&(b.pr_number, &b.url)));
    for link in evidence.into_iter().filter_map(|evidence| evidence.url) {
        if !links.contains(&link) {
            links.push(link);
        }
    }
    links.truncate(MAX_EXPORTED_LINKS);
    Ok(links)
}
