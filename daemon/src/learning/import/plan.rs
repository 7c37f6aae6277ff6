//! Compares instructions with what a store holds, and says what an import would add.
//!
//! An instruction is known by its rule's id if it comes from our export, and otherwise by the
//! essence of its words. An [`Imported`] record under that key outlives whatever a person then
//! does to the rule, which is why a second import does nothing.

use std::collections::HashMap;

use proto::{
    Result,
    calls::Patch,
    ids::{Glob, Hex, KnowledgeId},
    vocabulary::Severity,
};
use rk_core::{
    learning::import::{Instruction, essence, stated::Statement},
    model::{kv::Imported, rule::Rule, scope},
    text::{canonical, for_agent, sorted_set},
};

use crate::store::{Catalog, Ledger};

pub struct Step {
    pub statement: Statement,
    /// The key of the instruction's record.
    pub key: String,
    pub action: Action,
    /// Whether git ignores the statement's file.
    pub is_ignored: bool,
}

pub enum Action {
    Propose,
    /// Proposes a change to the rule that the record names.
    Revise(Imported, Patch),
    /// The rule exists, and only the record is new.
    Remember(Imported),
    Nothing,
}

pub fn steps(statements: Vec<Statement>, catalog: &Catalog, ledger: Ledger) -> Result<Vec<Step>> {
    let by_essence = rules_by_essence(catalog, ledger)?;
    // The same sentence about other files, such as another package's, is another rule.
    let same_rule = |instruction: &Instruction| {
        let wordings = [instruction.rule(), instruction.sentence.clone()];
        let rules = wordings
            .iter()
            .flat_map(|text| by_essence.get(&essence(text)));
        let by_model = instruction.by_model.as_ref();
        let named = by_model
            .and_then(|by_model| by_model.same_as.as_ref())
            .into_iter()
            .flat_map(|named| {
                by_essence
                    .values()
                    .flatten()
                    .filter(|(id, _)| id == named)
                    .collect::<Vec<_>>()
            });
        let mut covering = rules
            .flatten()
            .chain(named)
            .filter(|(_, scope)| includes(scope, &instruction.scope));
        covering.next().map(|(id, _)| id)
    };
    let mut steps = Vec::new();
    for statement in without_repeats(statements) {
        let instruction = &statement.instruction;
        let key = instruction.key();
        let action = match ledger.record::<Imported>(&key)? {
            Some(record) => compare(instruction, record, catalog, ledger)?,
            None => {
                let exported_id = instruction.note.as_ref().map(|note| &note.id);
                let same_id = exported_id.filter(|id| is_taken(id, catalog));
                match same_id.or_else(|| same_rule(instruction)) {
                    Some(id) => first_meeting(instruction, id, catalog, ledger)?,
                    None => Action::Propose,
                }
            }
        };
        steps.push(Step {
            statement,
            key,
            action,
            is_ignored: false,
        });
    }
    Ok(steps)
}

type RulesByEssence = HashMap<String, Vec<(KnowledgeId, Vec<Glob>)>>;

/// Each rule with its scope, as it is now and, if it has been edited since, as it was imported.
fn rules_by_essence(catalog: &Catalog, ledger: Ledger) -> Result<RulesByEssence> {
    let mut rules = RulesByEssence::new();
    for entry in catalog.entries() {
        let mut fronts = vec![entry.file.front().clone()];
        if fronts[0].imported_from().is_some() && fronts[0].revision.get() > 1 {
            let first = ledger.versions(entry.file.id())?.into_iter().next();
            fronts.extend(first.map(|version| version.rule.front));
        }
        for front in fronts {
            let same = rules.entry(essence(&front.rule)).or_default();
            same.push((front.id, front.scope));
        }
    }
    Ok(rules)
}

fn includes(scope: &[Glob], other: &[Glob]) -> bool {
    scope.is_empty() || (!other.is_empty() && other.iter().all(|glob| scope.contains(glob)))
}

/// The record that says that `instruction`, as it is now, has been offered as the rule `id`.
pub fn record(instruction: &Instruction, id: &KnowledgeId) -> Imported {
    let version = instruction.note.is_some().then(|| version_of(instruction));
    let passages = instruction
        .by_model
        .iter()
        .flat_map(|by_model| &by_model.passages);
    Imported {
        passages: passages.cloned().collect(),
        rule: id.clone(),
        scope: instruction.scope.clone(),
        versions: version.into_iter().collect(),
    }
}

/// A file that is set aside still has its id.
fn is_taken(id: &KnowledgeId, catalog: &Catalog) -> bool {
    let mut set_aside = catalog.problems.iter();
    catalog.get(id).is_some() || set_aside.any(|problem| problem.path.contains(id.as_str()))
}

/// An instruction that is a rule already, though it was never imported.
fn first_meeting(
    instruction: &Instruction,
    id: &KnowledgeId,
    catalog: &Catalog,
    ledger: Ledger,
) -> Result<Action> {
    let mut record = record(instruction, id);
    if instruction.note.is_none() {
        return Ok(Action::Remember(record));
    }
    record.versions.clear();
    compare(instruction, record, catalog, ledger)
}

/// Offers what the file says now and did not say at any earlier import.
fn compare(
    instruction: &Instruction,
    mut record: Imported,
    catalog: &Catalog,
    ledger: Ledger,
) -> Result<Action> {
    let entry = catalog.get(&record.rule);
    let open_rule = entry
        .map(|entry| &entry.file.rule)
        .filter(|rule| rule.front.status.is_open());
    let patch = if instruction.note.is_some() {
        let version = version_of(instruction);
        if !record.versions.insert(version.clone()) {
            return Ok(Action::Nothing);
        }
        // An export that is merely old holds an earlier version of the rule.
        let history = ledger.versions(&record.rule)?;
        let is_old = history
            .iter()
            .any(|earlier| version_of_rule(&earlier.rule) == version);
        open_rule
            .filter(|_| !is_old)
            .map(|rule| changes(instruction, rule))
    } else {
        let offered = scope::union(&record.scope, &instruction.scope);
        if offered == record.scope {
            return Ok(Action::Nothing);
        }
        let mut added = offered.clone();
        added.retain(|glob| !record.scope.contains(glob));
        record.scope = offered;
        open_rule.map(|rule| Patch {
            scope: Some(scope::union(&rule.front.scope, &added))
                .filter(|scope| *scope != rule.front.scope),
            ..Patch::default()
        })
    };
    Ok(match patch {
        Some(patch) if !patch.is_empty() => Action::Revise(record, patch),
        _ => Action::Remember(record),
    })
}

/// The fields in which an exported rule differs from ours.
fn changes(exported: &Instruction, rule: &Rule) -> Patch {
    let changed_text = |theirs: &str, ours: &str| {
        let differs = essence(theirs) != essence(&for_agent(ours));
        theirs.parse().ok().filter(|_| differs)
    };
    let front = &rule.front;
    Patch {
        rule: changed_text(&exported.sentence, &front.rule),
        detail: changed_text(&exported.detail, &rule.body),
        category: Some(exported.category).filter(|category| *category != front.category),
        severity: Some(exported.severity).filter(|severity| *severity != front.severity),
        scope: Some(exported.scope.clone()).filter(|scope| *scope != front.scope),
        triggers: Some(exported.triggers().to_vec()).filter(|ours| *ours != front.triggers),
    }
}

fn version_of(exported: &Instruction) -> Hex {
    let text = format!("{} {}", exported.sentence, exported.detail);
    version(
        &text,
        exported.severity,
        &exported.scope,
        exported.triggers(),
    )
}

fn version_of_rule(Rule { front, body }: &Rule) -> Hex {
    let text = format!("{} {body}", front.rule);
    version(
        &for_agent(&text),
        front.severity,
        &front.scope,
        &front.triggers,
    )
}

/// This stays the same when a formatter rewraps the text.
fn version(text: &str, severity: Severity, scope: &[Glob], triggers: &[String]) -> Hex {
    canonical::hex(&(
        essence(text),
        severity,
        sorted_set(scope.to_vec()),
        triggers,
    ))
}

/// Keeps one of the instructions that several files repeat, with the scope of them all. An exported
/// rule takes the place of the sentence that it was once imported from.
fn without_repeats(mut statements: Vec<Statement>) -> Vec<Statement> {
    statements.sort_by_key(|statement| statement.instruction.note.is_none());
    let mut kept: Vec<Statement> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    let mut exported: HashMap<String, Vec<Glob>> = HashMap::new();
    for statement in statements {
        let instruction = &statement.instruction;
        let sentence = essence(&instruction.rule());
        if instruction.note.is_some() {
            exported.insert(sentence, instruction.scope.clone());
        } else if exported
            .get(&sentence)
            .is_some_and(|scope| includes(scope, &instruction.scope))
        {
            continue;
        }
        let position = *positions.entry(instruction.key()).or_insert(kept.len());
        match kept.get_mut(position).map(|first| &mut first.instruction) {
            None => kept.push(statement),
            Some(first) if first.note.is_none() => {
                first.scope = scope::union(&first.scope, &instruction.scope);
            }
            Some(_) => {}
        }
    }
    kept
}
