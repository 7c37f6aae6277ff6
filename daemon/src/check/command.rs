//! `repo-knowledge check`: the findings of one change, and the rules that no trigger can judge.

use std::sync::Arc;

use proto::{
    Result,
    calls::{CheckChange, CheckedChange, Problem, Target},
};
use rk_core::{
    model::consent::Recipient,
    ranking::{Question, RuleDoc},
    text::{composed, diff::LineKind, sorted_set},
};
use tokio::task::block_in_place;

use super::{
    Checker, dismissal,
    findings::{self, Findings},
    review,
};
use crate::{
    adapters::git::{Checkout, rule_folders},
    delivery::tools::{
        change::{self, Purpose, ReadChange},
        for_agent,
        paths::MAX_PATHS,
    },
    repos::{Repo, gate::Gate},
    store::Catalog,
    store::catches::{self, Dismissals, Occasion},
};

const MAX_ALSO_CONSIDER: usize = 5;

/// A change with all that the rules say about it without a model.
pub(super) struct Examined {
    pub catalog: Arc<Catalog>,
    pub change: ReadChange,
    /// The rules whose scope covers a changed file, the likeliest first.
    pub likely_rules: Vec<Arc<RuleDoc>>,
    pub findings: Findings,
    pub dismissals: Dismissals,
}

pub async fn check(
    checker: Arc<Checker>,
    target: Target,
    input: CheckChange,
) -> Result<CheckedChange> {
    let repo = checker.repos.find_or_local(target.clone()).await?;
    let gate = if input.asks_model {
        Some(Gate::open(&repo, Recipient::Judge)?)
    } else {
        None
    };
    let purpose = if input.asks_model || !input.dismiss.is_empty() {
        Purpose::Review
    } else {
        Purpose::Triggers
    };
    let mut read = change::read(&checker.repos, &repo, &target, &input.change, purpose).await?;
    let checkout = checker.repos.callers_checkout(&target);
    read.problems
        .extend(missing_rules(&repo, checkout.as_ref()).await);
    let mut examined = block_in_place(|| Examined::of(&repo, read))?;
    let occasion = Occasion::of(checkout, None, !examined.change.is_in_hand);
    if !input.dismiss.is_empty() {
        examined = block_in_place(|| {
            dismissal::by_person(&repo, &examined, &input.dismiss, &occasion)?;
            let catalog = repo.store.catalog();
            Examined::of(
                &repo,
                ReadChange {
                    catalog,
                    ..examined.change
                },
            )
        })?;
    }
    let mut model = None;
    if let Some(gate) = gate {
        let (found, review) = review::ask_provider(&gate, &checker.repos.state, &examined).await;
        found
            .into_iter()
            .for_each(|finding| examined.findings.add(finding));
        model = Some(review);
    }
    if !examined.findings.listed.is_empty() {
        catches::record_soon(&repo.store, &examined.findings.listed, &occasion);
    }
    Ok(CheckedChange {
        repo: Some(repo.name),
        model,
        ..block_in_place(|| answer(examined))
    })
}

/// A home without rules must not call a change clean if the rules are only somewhere else.
pub(super) async fn missing_rules(repo: &Repo, checkout: Option<&Checkout>) -> Option<Problem> {
    let checkout = checkout.filter(|_| repo.store.catalog().active().is_empty())?;
    let (path, message) = match rule_folders::find(&checkout.root).await.first() {
        Some(folder) => (
            folder.clone(),
            format!(
                "its rules are not approved here; add `--rules {folder}`, or take them with \
                 `repo-knowledge import`"
            ),
        ),
        None if repo.name.is_local() && !repo.is_registered() => (
            checkout.root.display().to_string(),
            "it has no remote on GitHub and no rules of its own; `repo-knowledge add` writes one, \
             and --repo names another repository's"
                .to_owned(),
        ),
        None => return None,
    };
    Some(Problem {
        path,
        line: None,
        message,
    })
}

impl Examined {
    pub fn of(repo: &Repo, change: ReadChange) -> Result<Self> {
        Ok(Self::without(repo.store.read(Dismissals::read)?, change))
    }

    pub fn without(dismissals: Dismissals, change: ReadChange) -> Self {
        let catalog = Arc::clone(&change.catalog);
        let diff = &change.diff;
        let changed = diff.files.iter().filter(|file| !file.hunks.is_empty());
        let paths = changed
            .filter_map(|file| file.new_path.as_deref())
            .take(MAX_PATHS);
        let paths = sorted_set(paths.map(composed).collect());
        let mut likely_rules = Vec::new();
        if !paths.is_empty() {
            let question = Question::new(&paths, None, Some(diff));
            for ranked in catalog.index().rank(&question) {
                if ranked.applies() {
                    likely_rules.push(Arc::clone(&catalog.entry_of(ranked.doc).doc));
                }
            }
        }
        Self {
            findings: Findings::of(&catalog, catalog.index().tripped(diff), &dismissals),
            dismissals,
            catalog,
            change,
            likely_rules,
        }
    }

    /// Whatever could hide a finding.
    pub fn problems(&self) -> Vec<Problem> {
        let Self {
            catalog, change, ..
        } = self;
        if change.paths.is_empty() {
            return change.problems.clone();
        }
        // Nobody knows what a rule file that cannot be read would cover.
        let all = [
            &catalog.problems,
            &catalog.flaws_for(&change.paths),
            &change.unread,
            &change.problems,
        ];
        all.into_iter().flatten().map(for_agent::problem).collect()
    }
}

pub(super) fn answer(examined: Examined) -> CheckedChange {
    let problems = examined.problems();
    let Findings { listed, omitted } = examined.findings;
    let mut also_consider = Vec::new();
    for doc in &examined.likely_rules {
        if also_consider.len() == MAX_ALSO_CONSIDER {
            break;
        }
        if !doc.has_triggers()
            && !listed
                .iter()
                .flat_map(|found| &found.rule)
                .any(|rule| rule.rule_id == doc.id)
        {
            also_consider.push(findings::rule(&examined.catalog, doc));
        }
    }
    let (catalog, change) = (&examined.catalog, &examined.change);
    let has_trigger = catalog.index().coverage(RuleDoc::has_triggers);
    let binary = change.diff.binary_paths().filter(|path| has_trigger(path));
    let unread = change.unread.iter().map(|file| &file.path);
    let skipped = binary.chain(unread.chain(&change.generated).map(String::as_str));
    let files = change.diff.files.iter();
    let moved =
        files.filter(|file| file.old_path.is_some() && file.old_path.as_deref() != file.path());
    let added = change
        .diff
        .lines()
        .filter(|line| line.kind == LineKind::Added);
    let likely = examined.likely_rules.iter();
    let muted = likely.filter(|doc| catalog.entry_of(doc).muted.is_some());
    CheckedChange {
        repo: None,
        findings: listed,
        omitted_finding_count: omitted,
        also_consider,
        changed_file_count: change.paths.len().saturating_sub(moved.count()),
        added_line_count: added.count(),
        unread_file_count: change.unread.len(),
        skipped_files: sorted_set(skipped.map(str::to_owned).collect()),
        problems,
        active_rule_count: catalog.active().len(),
        muted_rules: muted.map(|doc| doc.id.clone()).collect(),
        rules_without_files: Vec::new(),
        model: None,
    }
}
