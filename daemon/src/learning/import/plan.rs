//! Compares instructions with what a store holds, and says what an import would add.
//!
//! An instruction is known by its rule's id if it comes from our export, and otherwise by the
//! essence of its words. An [`Imported`] record under that key outlives whatever a person then
//! does to the rule, which is why a second import does nothing.

use std::collections::{HashMap, HashSet};

use proto::{
    Result,
    calls::Patch,
    ids::{Glob, Hex, KnowledgeId},
};
use rk_core::{
    export::{SharedRule, seal},
    learning::import::{Instruction, essence, stated::Statement},
    model::{kv::Imported, rule::Rule, scope},
    text::canonical,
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
                let shared = instruction.shared.as_ref();
                let same_id = shared.and_then(|rule| with_same_id(&rule.id, catalog));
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
    let version = instruction.shared.as_ref().map(version_of);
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

/// An agent's list tells only the end of an id. A file that is set aside still has its id.
fn with_same_id<'a>(id: &'a KnowledgeId, catalog: &'a Catalog) -> Option<&'a KnowledgeId> {
    let mut set_aside = catalog.problems.iter();
    if catalog.get(id).is_some() || set_aside.any(|problem| problem.path.contains(id.as_str())) {
        return Some(id);
    }
    let tag = seal::tag_of(id);
    let from_tag = seal::id_for(tag)?;
    if from_tag != *id {
        return Some(catalog.get(&from_tag)?.file.id());
    }
    let mut ids = catalog.entries().iter().map(|entry| entry.file.id());
    ids.find(|other| seal::tag_of(other) == tag)
}

/// An instruction that is a rule already, though it was never imported.
fn first_meeting(
    instruction: &Instruction,
    id: &KnowledgeId,
    catalog: &Catalog,
    ledger: Ledger,
) -> Result<Action> {
    let mut record = record(instruction, id);
    if instruction.shared.is_none() {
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
    let patch = if let Some(theirs) = &instruction.shared {
        if !record.versions.insert(version_of(theirs)) {
            return Ok(Action::Nothing);
        }
        // An export that is merely old holds an earlier version of the rule.
        let changes_from = |rule: &Rule| {
            let ours = if instruction.is_rule_file() {
                SharedRule::of(rule)
            } else {
                SharedRule::with_quotes(rule)
            };
            theirs.changes_from(&ours)
        };
        let history = ledger.versions(&record.rule)?;
        let is_old = history.iter().any(|it| changes_from(&it.rule).is_empty());
        open_rule.filter(|_| !is_old).map(changes_from)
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

/// This stays the same when a formatter rewraps the text.
fn version_of(rule: &SharedRule) -> Hex {
    let text = essence(&format!("{} {}", rule.sentence, rule.detail));
    canonical::hex(&(text, rule.severity, &rule.scope, &rule.triggers))
}

/// Keeps one of the instructions that several files repeat, with the scope of them all. An exported
/// rule takes the place of the sentence that it was once imported from.
fn without_repeats(mut statements: Vec<Statement>) -> Vec<Statement> {
    statements.sort_by_key(|statement| {
        let shared = statement.instruction.shared.as_ref();
        (shared.is_none(), shared.is_some_and(|rule| rule.is_partial))
    });
    // An agent's list repeats the committed rules, and tells less of them.
    let mut tags = HashSet::new();
    statements.retain(|statement| match &statement.instruction.shared {
        Some(rule) => tags.insert(seal::tag_of(&rule.id).to_owned()) || !rule.is_partial,
        None => true,
    });
    let mut kept: Vec<Statement> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    let mut exported: HashMap<String, Vec<Glob>> = HashMap::new();
    for statement in statements {
        let instruction = &statement.instruction;
        let sentence = essence(&instruction.rule());
        if instruction.shared.is_some() {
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
            Some(first) if first.shared.is_none() => {
                first.scope = scope::union(&first.scope, &instruction.scope);
            }
            Some(_) => {}
        }
    }
    kept
}
