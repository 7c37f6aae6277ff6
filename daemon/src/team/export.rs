//! The rules that an export writes, and those that it may take out of an earlier one.

use rk_core::text::sorted_set;
use std::{
    collections::{BTreeMap, HashSet},
    io,
    path::Path,
    sync::Arc,
};

use proto::{
    Code, Error, RepoName, Result,
    calls::{ExportPlan, PlanExport, PlannedExport, Problem, Target},
    export::Format,
    ids::KnowledgeId,
    vocabulary::Status,
};
use rk_core::{
    export::{
        Active, SharedRule,
        folder::{Folder, MAX_LINKS},
        layout::{self, MAX_EXPORT_BYTES},
        list::{self, Documents},
    },
    model::{
        kv::{Committed, Imported},
        rule::Rule,
    },
};

use super::{follow, merge};
use crate::{
    adapters::{
        git::rule_folders,
        os::{blocking, files},
    },
    repos::Repos,
    store::{Catalog, Entry, Ledger},
};

pub async fn plan(repos: Arc<Repos>, target: Target, input: PlanExport) -> Result<PlannedExport> {
    let repo = repos.find(target).await?;
    follow::catch_up(&repo).await?;
    blocking(move || {
        repo.store.rescan_if_idle();
        let catalog = repo.store.catalog();
        require_readable(&catalog.problems)?;
        repo.store.read(|ledger| {
            let exporter = Exporter {
                committed: merge::by_own_id(ledger)?,
                catalog: &catalog,
                ledger,
                input: &input,
            };
            let (active, held) = exporter.active()?;
            let plan = match input.format {
                Format::Rules => exporter.plan_folder(&active)?,
                _ => exporter.plan_list(&active)?,
            };
            let repo = repo.name.clone();
            Ok(PlannedExport { repo, plan, held })
        })
    })
    .await
}

struct Exporter<'a> {
    catalog: &'a Catalog,
    ledger: Ledger<'a>,
    committed: BTreeMap<KnowledgeId, Committed>,
    input: &'a PlanExport,
}

impl Exporter<'_> {
    fn plan_folder(&self, active: &[Active]) -> Result<ExportPlan> {
        let mut folder = Folder::default();
        if let Some(path) = &self.input.folder {
            if path.join(".git").exists() {
                return Err(Code::CliArgumentInvalid
                    .because("every Markdown file in that folder would count as a rule")
                    .hint(format!(
                        "Give the rules their own, such as {}.",
                        Format::Rules.usual_folder()
                    )));
            }
            folder = rule_folders::read(path, path);
            require_readable(&folder.problems)?;
        }
        let own_id = |id: &KnowledgeId| {
            let imported = self.ledger.record::<Imported>(id.as_str())?;
            Ok(imported.map_or(id.clone(), |record| record.rule))
        };
        let earlier = |id: &KnowledgeId| {
            let entry = self.catalog.get(id);
            entry.map_or(Ok(Vec::new()), |entry| self.versions(entry))
        };
        folder.plan(active, self.input.top, own_id, earlier)
    }

    fn plan_list(&self, active: &[Active]) -> Result<ExportPlan> {
        let format = self.input.format;
        let folder = self.input.folder.as_deref();
        let export = list::Export {
            format,
            documents: &folder.map_or(Ok(Documents::new()), |it| documents(it, format))?,

            active,
            top: self.input.top,
            keeps_top: self.input.is_check,
        };
        export.plan(|| {
            let mut versions = Vec::new();
            for entry in self.catalog.entries() {
                versions.extend(self.versions(entry)?);
            }
            Ok(versions)
        })
    }

    /// The rules to write, the most requested first, and the sentences of those that are held back.
    fn active(&self) -> Result<(Vec<Active>, Vec<String>)> {
        let (mut active, mut held) = (Vec::new(), Vec::new());
        for entry in self.catalog.active() {
            let mut rule = self.shared(&entry.file.rule);
            if self.is_held(entry)? {
                held.push(rule.sentence);
                continue;
            }
            let mut links = self.links(entry)?;
            let pull_requests = links.len();
            links.retain(|link| !link.is_empty());
            links.truncate(MAX_LINKS);
            rule.links = links;
            active.push(Active {
                rule,
                pull_requests,
            });
        }
        list::sort(&mut active);
        Ok((active, held))
    }

    fn shared(&self, rule: &Rule) -> SharedRule {
        match self.input.format {
            Format::Rules => SharedRule::of(rule),
            _ => SharedRule::with_quotes(rule),
        }
    }

    fn is_held(&self, entry: &Entry) -> Result<bool> {
        let record = self.committed.get(entry.file.id());
        record.map_or(Ok(false), |it| {
            merge::is_behind(self.ledger, it, &entry.file)
        })
    }

    /// One link for each pull request: those that an import brought, and then the oldest, so that a
    /// new request for a well-known rule changes nothing.
    fn links(&self, entry: &Entry) -> Result<Vec<String>> {
        let source = entry.file.front().imported_from();
        let imported = source.into_iter().flat_map(|source| source.evidence_links);
        let imported =
            imported.filter_map(|link| Some((RepoName::with_pull_request(&link)?.1, link)));
        let requests = entry.requests(self.ledger)?;
        let own = requests
            .iter()
            .map(|it| (it.source.pr_number, it.source.url.clone()));
        let mut seen = HashSet::new();
        let all = imported.chain(sorted_set(own.collect()));
        let links = all.filter_map(|(number, link)| seen.insert(number).then_some(link));
        Ok(links.collect())
    }

    /// The versions of a rule that this home may take out of an export: all that it has had, if the
    /// rule is active or a person has retired it, and the team's once that has been decided on.
    fn versions(&self, entry: &Entry) -> Result<Vec<SharedRule>> {
        let history = self.ledger.versions(entry.file.id())?.into_iter();
        let mut rules = Vec::from_iter(history.map(|version| version.rule));
        rules.push(entry.file.rule.clone());
        let is_settled = match entry.file.status() {
            Status::Active | Status::Deprecated => true,
            // To turn down a colleague's rule for one's own store is not to retire it for the team.
            Status::Rejected => rules.iter().any(|rule| rule.front.status == Status::Active),
            Status::Proposed | Status::Stale => false,
        };
        if !is_settled || self.is_held(entry)? {
            return Ok(Vec::new());
        }
        let mut versions = Vec::from_iter(rules.iter().map(|rule| self.shared(rule)));
        // A rule that is retired here is not offered the team's later changes.
        if entry.file.status() == Status::Active {
            let record = self.committed.get(entry.file.id());
            versions.extend(record.and_then(|record| record.rule.clone()));
        }
        Ok(versions)
    }
}

/// A missing folder has none.
fn documents(folder: &Path, format: Format) -> Result<Documents> {
    let names = files::entries(folder).filter_map(|entry| entry.file_name().into_string().ok());
    let mut documents = Documents::new();
    for name in names.filter(|name| layout::is_file_name(format, name)) {
        let mut path = folder.join(&name);
        // People link `AGENTS.md` to another agent's file.
        if format.shared_file().is_some() {
            path = files::real_or_given(&path);
        }
        let text = files::read_regular(&path, MAX_EXPORT_BYTES)
            .and_then(|bytes| String::from_utf8(bytes).map_err(io::Error::other));
        documents.insert(name, text.map_err(Error::io("read", &path))?);
    }
    Ok(documents)
}

fn require_readable(problems: &[Problem]) -> Result<()> {
    let Some(problem) = problems.first() else {
        return Ok(());
    };
    Err(Code::InvalidKnowledgeState
        .because(format!(
            "nothing was exported, because a rule file cannot be read: {problem}"
        ))
        .hint("Correct that file."))
}
