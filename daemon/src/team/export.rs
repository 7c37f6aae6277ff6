//! The rules that an export writes, and those that it may take out of an earlier one.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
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
        SharedRule,
        folder::{Folder, MAX_LINKS},
        layout::{self, MAX_EXPORT_BYTES},
        list::{self, Documents},
        seal,
    },
    model::{
        kv::{Committed, Imported},
        rule::Rule,
    },
    text::sorted_set,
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
    let checkout = repo.checkout().await;
    blocking(move || {
        repo.store.rescan_if_idle();
        let catalog = repo.store.catalog();
        require_readable(&catalog.problems)?;
        repo.store.read(|ledger| {
            let mut exporter = Exporter {
                committed: merge::by_own_id(ledger)?,
                held: BTreeMap::new(),
                catalog: &catalog,
                ledger,
                input: &input,
            };
            let plan = match input.format {
                Format::Rules => exporter.plan_folder(checkout.as_deref())?,
                _ => exporter.plan_list()?,
            };
            Ok(PlannedExport {
                repo: repo.name.clone(),
                plan,
                held: exporter.held.into_values().collect(),
            })
        })
    })
    .await
}

struct Exporter<'a> {
    catalog: &'a Catalog,
    ledger: Ledger<'a>,
    committed: BTreeMap<KnowledgeId, Committed>,
    /// The rules that are left as the export finds them, with their sentences.
    held: BTreeMap<KnowledgeId, String>,
    input: &'a PlanExport,
}

impl Exporter<'_> {
    fn plan_folder(&mut self, checkout: Option<&Path>) -> Result<ExportPlan> {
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
        let ledger = self.ledger;
        let own_id = |id: &KnowledgeId| {
            let imported = ledger.record::<Imported>(id.as_str())?;
            Ok(imported.map_or(id.clone(), |record| record.rule))
        };
        if let Some(path) = &self.input.folder
            && !folder.rules.is_empty()
        {
            self.hold_outdated()?;
            let mut present = HashMap::new();
            for (_, rule) in &folder.rules {
                present.insert(own_id(&rule.id)?, rule);
            }
            let path = files::real_or_given(path);
            if let Some(path) = checkout.and_then(|root| path.strip_prefix(root).ok()) {
                self.hold_hand_edits(path, &present)?;
            }
        }
        let earlier = |id: &KnowledgeId| {
            let entry = self.catalog.get(id);
            entry.map_or(Ok(Vec::new()), |entry| self.versions(entry))
        };
        folder.plan(&self.active()?, own_id, earlier)
    }

    fn plan_list(&mut self) -> Result<ExportPlan> {
        let format = self.input.format;
        let folder = self.input.folder.as_deref();
        let documents = folder.map_or(Ok(Documents::new()), |it| documents(it, format))?;
        if documents.values().any(|text| seal::is_in(text)) {
            self.hold_outdated()?;
        }
        let export = list::Export {
            format,
            documents: &documents,
            active: &self.active()?,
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

    /// An export must not undo a change on the default branch that nobody here has overruled.
    fn hold_outdated(&mut self) -> Result<()> {
        for (id, record) in &self.committed {
            if let Some(entry) = self.catalog.get(id)
                && entry.file.status() == Status::Active
                && merge::is_behind(self.ledger, record, &entry.file)?
            {
                self.held
                    .insert(id.clone(), SharedRule::of(&entry.file.rule).sentence);
            }
        }
        Ok(())
    }

    /// Where we have nothing that the default branch lacks, a file that differs or is missing is
    /// somebody's work on this branch. `folder` is from the checkout's root.
    fn hold_hand_edits(
        &mut self,
        folder: &Path,
        present: &HashMap<KnowledgeId, &SharedRule>,
    ) -> Result<()> {
        for entry in self.catalog.active() {
            let id = entry.file.id();
            if let Some(record) = self.committed.get(id)
                && Path::new(&record.path).starts_with(folder)
                && let Some(base) = &record.rule
                && present
                    .get(id)
                    .is_none_or(|rule| !rule.says_the_same_as(base))
            {
                let history = self
                    .ledger
                    .versions(id)?
                    .into_iter()
                    .skip(record.settled_versions);
                let mut ours = history
                    .map(|version| version.rule)
                    .chain([entry.file.rule.clone()]);
                if ours.all(|rule| base.says_the_same_as(&SharedRule::of(&rule))) {
                    self.held.insert(id.clone(), base.sentence.clone());
                }
            }
        }
        Ok(())
    }

    /// The most requested comes first, and then the order is the same whoever exports.
    fn active(&self) -> Result<Vec<SharedRule>> {
        let mut active = Vec::new();
        for entry in self.catalog.active() {
            if !self.held.contains_key(entry.file.id()) {
                let mut rule = self.shared(&entry.file.rule);
                self.add_requests(&mut rule, entry)?;
                active.push(rule);
            }
        }
        active.sort_by_key(|rule| (Reverse(rule.pull_requests), rule.severity));
        Ok(active)
    }

    fn shared(&self, rule: &Rule) -> SharedRule {
        match self.input.format {
            Format::Rules => SharedRule::of(rule),
            _ => SharedRule::with_quotes(rule),
        }
    }

    /// One link for each pull request: those that an import brought, and then the oldest, so that a
    /// new request for a well-known rule changes nothing.
    fn add_requests(&self, rule: &mut SharedRule, entry: &Entry) -> Result<()> {
        let mut links = Vec::new();
        if let Some(source) = entry.file.front().imported_from() {
            rule.pull_requests = source.pull_requests.unwrap_or(0);
            let numbered = |link: String| Some((RepoName::with_pull_request(&link)?.1, link));
            links.extend(source.evidence_links.into_iter().filter_map(numbered));
        }
        let requests = entry.requests(self.ledger)?;
        let own = requests
            .iter()
            .map(|it| (it.source.pr_number, it.source.url.clone()));
        links.extend(sorted_set(own.collect()));
        let mut numbers = HashSet::new();
        links.retain(|(number, link)| numbers.insert(*number) && !link.is_empty());
        rule.pull_requests = rule.pull_requests.max(numbers.len());
        rule.links = links.into_iter().take(MAX_LINKS).map(|it| it.1).collect();
        Ok(())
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
        if !is_settled || self.held.contains_key(entry.file.id()) {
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
