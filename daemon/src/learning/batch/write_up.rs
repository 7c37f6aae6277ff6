//! A write-up against the ledger: choosing its conventions, and storing what the model made of
//! them.

use proto::{
    Error, Result,
    bounded::True,
    calls::{CodeExample, Patch},
    ids::{KnowledgeId, ThreadId},
};
use rk_core::{
    learning::{
        self, InvalidAnswer,
        digest::Discussion,
        excerpt::{self, Screened},
        grounding, revision,
        triggers::{self, CommentedCode},
        write_up::{INSTRUCTIONS, Section, Split, Verdict, Verdicts, WrittenRule, WrittenUp},
    },
    model::{
        config::Config,
        convention::{self, Batch, Convention, GeneralPractice, State, WriteUpBatch},
        example,
        job::Setback,
        thread::Thread,
    },
    text::sorted_set,
};

use super::{Effects, Planned, Planner, Selection};
use crate::{
    delivery::tools::curate,
    learning::commit::{self, Author, NewRule, Relative},
    store::{Change, Ledger, evidence, exclusion},
};

/// The selected conventions that are due, those asked for most first.
pub fn due<'a>(planner: &'a Planner, selection: &Selection) -> Vec<&'a Convention> {
    let mut due = convention::due(planner.conventions.iter(), planner.rule_count);
    if let Some(wanted) = selection.pr_number {
        due.retain(|convention| convention.threads.values().any(|number| *number == wanted));
    }
    due
}

/// How many conventions wait for `redistill --failed`.
pub fn count_failed(ledger: Ledger) -> Result<usize> {
    let all = ledger.records::<Convention>()?.into_values();
    Ok(all.filter(Convention::has_failed).count())
}

/// Plans a call for the first of `due`. One that has no thread which may be shown is passed over.
pub fn plan(planner: &Planner, due: &[&Convention]) -> Result<Option<Planned>> {
    let (for_known, whole_room) = planner.budget.share(INSTRUCTIONS, &planner.known, 5);
    let mut room = whole_room;
    let mut asked: Vec<&Convention> = Vec::new();
    let mut sections = Vec::new();
    let mut threads = Vec::new();
    for convention in due {
        let Some((section, quoted)) = section(planner, convention, whole_room)? else {
            continue;
        };
        let is_full = section.text.len() > room || sections.len() >= planner.budget.write_ups();
        if is_full && !sections.is_empty() {
            break;
        }
        room = room.saturating_sub(section.text.len());
        asked.push(convention);
        threads.extend(quoted);
        sections.push(section);
    }
    if sections.is_empty() {
        return Ok(None);
    }

    let conventions: Vec<_> = asked.iter().map(|it| it.id.clone()).collect();
    let reversed: Vec<_> = asked.iter().filter_map(|it| it.reverses.clone()).collect();
    let summaries: Vec<_> = asked.iter().map(|it| it.summary.as_str()).collect();
    let mut others = planner.known.listed.clone();
    others.retain(|known| !conventions.contains(&known.id));
    let known = learning::known::select(others, &reversed, &summaries.join("\n"), for_known);
    Ok(Some(Planned {
        prompt: learning::write_up::prompt(&known, &sections),
        batch: Batch::WriteUp(WriteUpBatch {
            known: planner.known.numbered.clone(),
            conventions,
            threads: sections.into_iter().map(|it| it.threads).collect(),
        }),
        threads: sorted_set(threads),
    }))
}

/// The section comes with all the threads that it quotes.
fn section(
    planner: &Planner,
    convention: &Convention,
    room: usize,
) -> Result<Option<(Section, Vec<ThreadId>)>> {
    let threads = threads_of(planner.ledger, convention)?;
    let mut discussions = Vec::new();
    let mut paths = Vec::new();
    let mut quoted = Vec::new();
    for thread in &threads {
        if let Screened::Shown(excerpt) = planner.screen(thread)? {
            let mut discussion = Discussion::of(thread.pr_number, &excerpt);
            quoted.extend(planner.add_antecedent(thread, &mut discussion)?);
            discussions.push((thread.id.clone(), discussion));
            paths.extend(thread.path.as_deref());
        }
    }
    let known = planner
        .known
        .listed
        .iter()
        .find(|known| known.id == convention.id);
    let Some(known) = known.filter(|_| !discussions.is_empty()) else {
        return Ok(None);
    };
    learning::write_up::clearest_first(&mut discussions);
    let last_error = convention.last_error.as_deref();
    let section = Section::new(known, &paths, &discussions, last_error, room);
    quoted.extend(section.threads.clone());
    Ok(excerpt::of_text(&section.text).map(|text| (Section { text, ..section }, quoted)))
}

/// The convention's threads that still exist, with those of the rule that has its id.
fn threads_of(ledger: Ledger, convention: &Convention) -> Result<Vec<Thread>> {
    let mut ids: Vec<ThreadId> = convention.threads.keys().cloned().collect();
    for evidence in evidence::active_for(ledger, &convention.id)? {
        if !ids.contains(&evidence.thread_id) {
            ids.push(evidence.thread_id);
        }
    }
    let mut threads = Vec::new();
    for id in &ids {
        if exclusion::is_excluded(ledger, &convention.id, id)? {
            continue;
        }
        threads.extend(
            ledger
                .thread(id)?
                .filter(|thread| !thread.comments.is_empty()),
        );
    }
    Ok(threads)
}

/// The files that reviewers have commented on, if any of the verdicts has a trigger to check.
fn commented_paths(ledger: Ledger, verdicts: &Verdicts) -> Result<Vec<String>> {
    let has_triggers = verdicts
        .iter()
        .any(|(_, verdict)| matches!(verdict, Ok(Verdict::Rule { rule, .. }) if !rule.triggers.is_empty()));
    if !has_triggers {
        return Ok(Vec::new());
    }
    ledger.commented_paths()
}

/// Counts a call that went wrong as a whole against each convention of its batch.
pub fn set_back(
    change: &mut Change,
    batch: &WriteUpBatch,
    setback: Setback,
    error: &Error,
) -> Result<()> {
    for id in &batch.conventions {
        let Some(mut convention) = change.record::<Convention>(id.as_str())? else {
            continue;
        };
        match setback {
            Setback::InvalidAnswer => reject(change, convention, &error.message.as_str().into())?,
            Setback::FailedCall => {
                convention.failed_calls = Some(convention.failed_calls.unwrap_or(0) + 1);
                change.put_record(id.as_str(), &convention)?;
            }
        }
    }
    Ok(())
}

fn reject(change: &mut Change, mut convention: Convention, reason: &InvalidAnswer) -> Result<()> {
    convention.invalid_answers += 1;
    convention.last_error = Some(reason.to_string());
    change.put_record(convention.id.as_str(), &convention)
}

pub fn store(
    change: &mut Change,
    config: &Config,
    written: WrittenUp,
    author: &Author,
) -> Result<Effects> {
    let WrittenUp {
        splits,
        mut verdicts,
    } = written;
    for split in splits {
        split_off(change, split, &mut verdicts)?;
    }
    let paths = commented_paths(change.ledger(), &verdicts)?;
    let mut stored = Effects::default();
    // Twins are joined first, so that the one that remains is made a rule with all their threads.
    verdicts.sort_by_key(|(_, verdict)| !matches!(verdict, Ok(Verdict::SameAs(_))));
    for (id, verdict) in &verdicts {
        let Some(mut convention) = change.record::<Convention>(id.as_str())? else {
            continue;
        };
        if convention.threads.is_empty() {
            continue;
        }
        let is_suggestion = change.rule(id).is_some();
        let mut problem = None;
        match verdict {
            Err(reason) => problem = Some(reason.clone()),
            Ok(Verdict::Rule { rule, .. }) if is_suggestion => {
                let threads = threads_of(change.ledger(), &convention)?;
                let new = checked(change.ledger(), id, rule, &threads, &paths)?;
                propose_wording(change, id, new)?;
                mark_reworded(change, convention.clone())?;
            }
            // A person has accepted it, and a model does not overrule that.
            Ok(_) if is_suggestion => mark_reworded(change, convention.clone())?,
            Ok(Verdict::Rule { rule, relative }) => {
                let threads = threads_of(change.ledger(), &convention)?;
                if threads.is_empty() {
                    empty(change, convention.clone())?;
                } else {
                    change.remove_record::<Convention>(id.as_str())?;
                    let reversal = convention.reverses.clone().map(Relative::Contradicts);
                    let new = NewRule {
                        relative: reversal.or(relative.clone()),
                        ..checked(change.ledger(), id, rule, &threads, &paths)?
                    };
                    create(change, config, new, &threads, rule.particular, author)?;
                    stored.created_rules += 1;
                }
            }
            Ok(Verdict::SameAs(other)) => {
                let target = learning::write_up::last_twin(other, &verdicts);
                if !join(change, config, &convention, target)? {
                    problem = Some("`same_as` leads to no convention that remains".into());
                }
            }
            Ok(Verdict::Dropped(reason)) => {
                convention.state = State::Dropped {
                    reason: *reason,
                    pull_requests: convention.pull_requests(),
                };
                change.put_record(id.as_str(), &convention)?;
            }
        }
        if let Some(reason) = problem {
            reject(change, convention, &reason)?;
            stored.problems.push(reason);
        }
    }
    Ok(stored)
}

/// Makes a convention of the threads that ask for something else, which then gets its verdict like
/// any other. One that is not due yet has to wait.
fn split_off(change: &mut Change, split: Split, verdicts: &mut Verdicts) -> Result<()> {
    let Some(mut rest) = change.record::<Convention>(split.from.as_str())? else {
        return Ok(());
    };
    let mut part = Convention::new(split.id, rest.summary.clone());
    part.threads = rest.threads.clone();
    part.threads.retain(|id, _| split.threads.contains(id));
    rest.threads
        .retain(|id, _| !split.threads.contains(id) || split.kept.contains(id));
    change.put_record(rest.id.as_str(), &rest)?;

    match verdicts.iter().find(|(id, _)| *id == part.id) {
        Some((_, Ok(Verdict::Rule { rule, .. }))) => {
            part.summary = rule.rule.to_string();
            part.is_particular = rule.particular;
            if !part.is_due() {
                verdicts.retain(|(id, _)| *id != part.id);
            }
        }
        Some((_, Ok(Verdict::SameAs(_)))) => {}
        _ => return Ok(()),
    }
    change.put_record(part.id.as_str(), &part)
}

/// The rule as the model wrote it, held to its threads: the scope covers the places where it was
/// asked, the triggers are confirmed, and an invented example is left out.
fn checked(
    ledger: Ledger,
    id: &KnowledgeId,
    written: &WrittenRule,
    threads: &[Thread],
    commented_paths: &[String],
) -> Result<NewRule> {
    let places: Vec<_> = threads.iter().filter_map(revision::Place::of).collect();
    let scope =
        revision::wider_scope(&written.scope, &places).unwrap_or_else(|| written.scope.clone());
    let mut triggers = Vec::new();
    if !written.triggers.is_empty() {
        let own = Vec::from_iter(threads.iter().filter_map(CommentedCode::of));
        let in_scope = ledger.commented_code(commented_paths, &scope)?;
        triggers = triggers::confirmed(&written.triggers, &own, &in_scope);
    }
    Ok(NewRule {
        id: id.clone(),
        rule: written.rule.unbounded(),
        detail: written.reason.unbounded(),
        category: written.category,
        severity: written.severity,
        triggers,
        scope,
        example: grounded_example(written, threads),
        relative: None,
    })
}

fn grounded_example(written: &WrittenRule, threads: &[Thread]) -> Option<CodeExample> {
    const CITED_THREADS: usize = 3;
    let example = written.example.as_ref()?;
    let comments = threads.iter().flat_map(|thread| &thread.comments);
    let sources =
        comments.flat_map(|comment| [Some(comment.body.as_str()), comment.diff_hunk.as_deref()]);
    if example.code.trim().is_empty() || !grounding::is_grounded(&example.code, sources.flatten()) {
        return None;
    }
    let cited = threads
        .iter()
        .take(CITED_THREADS)
        .filter_map(|thread| thread.comments.first());
    Some(CodeExample {
        content: example.code.clone(),
        language: example.language.clone(),
        generated_example: True,
        evidence_comment_ids: cited.map(|comment| comment.id.clone()).collect(),
    })
}

fn create(
    change: &mut Change,
    config: &Config,
    new: NewRule,
    threads: &[Thread],
    is_particular: bool,
    author: &Author,
) -> Result<()> {
    let id = new.id.clone();
    commit::create_rule(change, config, new, threads, author)?;
    for thread in threads {
        evidence::add_request(change, config, thread, &id)?;
    }
    if !is_particular {
        change.put_record(id.as_str(), &GeneralPractice {})?;
    }
    Ok(())
}

/// Moves a convention's threads to the rule or convention `target`. Says whether there is one.
fn join(
    change: &mut Change,
    config: &Config,
    convention: &Convention,
    target: &KnowledgeId,
) -> Result<bool> {
    if *target == convention.id {
        return Ok(false);
    }
    if change.rule(target).is_some() {
        for thread in threads_of(change.ledger(), convention)? {
            commit::add_repeat(change, config, &thread, target)?;
        }
    } else if let Some(mut twin) = change.record::<Convention>(target.as_str())?
        && !twin.threads.is_empty()
    {
        twin.threads.extend(convention.threads.clone());
        twin.is_particular |= convention.is_particular;
        twin.reverses = twin
            .reverses
            .or(convention.reverses.clone())
            .filter(|reversed| reversed != target);
        change.put_record(target.as_str(), &twin)?;
    } else {
        return Ok(false);
    }
    empty(change, convention.clone())?;
    Ok(true)
}

/// Proposes the model's wording for an accepted suggestion. Its severity stays the person's choice.
fn propose_wording(change: &mut Change, id: &KnowledgeId, new: NewRule) -> Result<()> {
    if !change.existing_rule(id)?.status().is_open() {
        return Ok(());
    }
    let detail = match &new.example {
        Some(code) => example::append(&new.detail, code).parse().ok(),
        None => Some(new.detail),
    };
    let patch = Patch {
        rule: Some(new.rule),
        detail,
        category: Some(new.category),
        severity: None,
        scope: Some(new.scope),
        triggers: (!new.triggers.is_empty()).then_some(new.triggers),
    };
    let evidence = evidence::active_for(change.ledger(), id)?;
    let evidence_ids = evidence
        .into_iter()
        .map(|evidence| evidence.evidence_id)
        .collect();
    curate::propose(change, id, patch, evidence_ids)?;
    Ok(())
}

fn mark_reworded(change: &mut Change, mut convention: Convention) -> Result<()> {
    convention.state = State::Reworded;
    empty(change, convention)
}

fn empty(change: &mut Change, mut convention: Convention) -> Result<()> {
    convention.threads.clear();
    change.put_record(convention.id.as_str(), &convention)
}
