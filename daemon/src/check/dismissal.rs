//! "That one is wrong", from a person or from an agent.

use std::sync::Arc;

use proto::{
    Code, Result,
    calls::{ChangeToCheck, LineFinding, LocalChange, OutcomeRecorded, RecordOutcome, Target},
    vocabulary::Outcome,
};
use rk_core::{model::kv::Catch, text::composed};
use tokio::task::block_in_place;

use super::{Checker, command::Examined, findings};
use crate::{
    delivery::tools::{
        change::{self, Purpose},
        outcomes, paths,
    },
    repos::Repo,
    store::catches::{self, Occasion},
};

/// Dismisses whatever is found at `places`, or was by a model.
pub(super) fn by_person(
    repo: &Repo,
    examined: &Examined,
    places: &[(String, u32)],
    occasion: &Occasion,
) -> Result<()> {
    let mut meant = Vec::new();
    for (path, number) in places {
        meant.push(at(examined, path, *number).ok_or_else(|| {
            Code::RequestInvalid
                .because(format!(
                    "{path}:{number} is no line of this change, and nothing was dismissed"
                ))
                .hint("Give it as `check` printed it, with the same --staged, --diff or --pr.")
        })?);
    }
    dismiss(repo, examined, &meant, occasion, |catch_line, _| {
        meant.iter().any(|it| catches::line_of(it) == catch_line)
    })
}

/// `record_outcome`. A false positive stands against the lines that its note names as `path:line`,
/// and otherwise against the rule's findings in its files.
pub async fn record_outcome(
    checker: Arc<Checker>,
    mut target: Target,
    input: RecordOutcome,
) -> Result<OutcomeRecorded> {
    let repo = checker.repos.find(target.clone()).await?;
    let recorded = block_in_place(|| outcomes::record(&repo, input.clone()))?;
    if input.outcome != Outcome::FalsePositive || recorded.replayed {
        return Ok(recorded);
    }
    let files = paths::those_inside(
        &repo,
        input
            .context
            .file_paths
            .iter()
            .flatten()
            .map(|path| &**path),
    );
    // A hook or a review may have named the line, which no check has then recorded.
    target.cwd = repo.checkout().await.or(target.cwd);
    let asked = LocalChange::from(ChangeToCheck::Branch);
    let read = change::read(&checker.repos, &repo, &target, &asked, Purpose::Review).await;
    let occasion = Occasion::of(checker.repos.callers_checkout(&target), None, false);
    block_in_place(|| {
        let examined = Examined::of(&repo, read.unwrap_or_default())?;
        let catalog = repo.store.catalog();
        let rule = catalog
            .get(&input.knowledge_id)
            .map(|entry| findings::rule(&catalog, &entry.doc));
        let mut meant = Vec::new();
        for path in &files {
            let lines =
                lines_named(&input.note, path).filter_map(|number| at(&examined, path, number));
            meant.extend(lines.map(|finding| LineFinding {
                rule: rule.clone(),
                ..finding
            }));
        }
        let is_meant = |line: &str, catch: &Catch| {
            let mut named = meant.iter().filter(|it| it.path == catch.path).peekable();
            catch.rule.as_ref() == Some(&input.knowledge_id)
                && files.contains(&catch.path)
                && (named.peek().is_none() || named.any(|it| catches::line_of(it) == line))
        };
        dismiss(&repo, &examined, &meant, &occasion, is_meant)
    })?;
    Ok(recorded)
}

/// Records the change's findings and those that are `meant`, and then dismisses.
fn dismiss(
    repo: &Repo,
    examined: &Examined,
    meant: &[LineFinding],
    occasion: &Occasion,
    is_meant: impl Fn(&str, &Catch) -> bool,
) -> Result<()> {
    let found = &examined.findings.listed;
    // A long list is recorded only in part, so the findings at the meant lines go first.
    let mut first = found.clone();
    first.retain(|it| {
        meant
            .iter()
            .any(|other| (&other.path, other.line) == (&it.path, it.line))
    });
    catches::record_soon(&repo.store, &[&first, &found[..]].concat(), occasion);
    repo.store.flush();
    repo.store
        .write(|change| catches::dismiss(change, meant, occasion, is_meant))
}

/// A finding for that line of the change, if it has one.
fn at(examined: &Examined, path: &str, number: u32) -> Option<LineFinding> {
    let mut files = examined.change.diff.files.iter();
    let file = files.find(|file| file.path().map(composed) == Some(composed(path)))?;
    let mut lines = file.hunks.iter().flat_map(|hunk| &hunk.lines);
    Some(findings::by_model(
        file.path()?,
        lines.find(|line| line.new_number == Some(number))?,
    ))
}

fn lines_named<'a>(note: &'a str, path: &'a str) -> impl Iterator<Item = u32> + 'a {
    let after_path = note
        .split(path)
        .skip(1)
        .filter_map(|rest| rest.strip_prefix(':'));
    after_path.filter_map(|rest| {
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    })
}
