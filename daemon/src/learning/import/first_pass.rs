//! All that an import does before any model is asked.

use std::{collections::HashSet, path::Path};

use proto::{
    Result,
    calls::{ImportSummary, ImportedRule},
    ids::KnowledgeId,
};
use rk_core::{
    learning::import::by_model,
    model::{
        import::{ModelReading, WaitingFile, mark},
        kv::{Imported, InstructionGone},
    },
};

use super::{
    count,
    earlier::Earlier,
    plan::{self, Action, Step},
    reading::Reading,
    save,
};
use crate::{
    repos::Repo,
    store::{Catalog, Change, Ledger},
};

pub struct Plan {
    pub steps: Vec<Step>,
    by_model: ModelReading,
    /// The rules that came from these files, each with a mark if its file no longer says it.
    rules: Vec<(KnowledgeId, Option<InstructionGone>)>,
}

impl Plan {
    /// Also puts into `summary` all but what the steps will do.
    pub fn of(
        reading: &Reading,
        catalog: &Catalog,
        ledger: Ledger,
        summary: &mut ImportSummary,
    ) -> Result<Self> {
        let earlier = Earlier::read(ledger)?;
        let mut by_model: ModelReading = ledger.singleton()?;
        let named = reading.files.iter().zip(&reading.documents);
        let files: Vec<WaitingFile> = named
            .map(|(file, document)| by_model::file(&file.path, document))
            .collect();
        // The path of a file outside the checkout is absolute.
        let has_model = summary.model.is_some();
        let is_for_model = |path: &str| {
            has_model && Path::new(path).is_relative() && !reading.ignored.contains(path)
        };

        let mut statements = reading.statements();
        let mut exported = HashSet::new();
        statements.retain(|statement| {
            let (instruction, key) = (&statement.instruction, statement.instruction.key());
            if instruction.shared.is_some() {
                exported.insert(key);
                return true;
            }
            let is_worded =
                earlier.had_worded(&key) && by_model.read.contains(&mark(&key, &instruction.scope));
            let waits = is_for_model(&statement.path) && !summary.dry_run;
            earlier.took(&key) || !(is_worded || waits)
        });

        by_model.open = None;
        by_model
            .waiting
            .retain(|old| files.iter().all(|file| file.path != old.path));
        for (file, shown) in files.iter().zip(&mut summary.files) {
            let worded = earlier.count_worded_in(file);
            let own = statements.iter().filter(|found| found.path == file.path);
            shown.instructions = shown.instructions.min(own.count()) + worded;
            summary.known += worded;
            if is_for_model(&file.path) {
                shown.unread_lines.retain(|_| summary.dry_run);
                let mut file = file.clone();
                file.passages.retain(|passage| {
                    !earlier.took(&passage.key) && !exported.contains(&passage.key)
                });
                by_model.waiting.push(file);
            }
        }
        by_model.forget_what_was_read();
        summary.waiting_passages = by_model.waiting_passages();

        let mut steps = plan::steps(statements, catalog, ledger)?;
        for step in &mut steps {
            step.is_ignored = reading.ignored.contains(&step.statement.path);
        }
        let rules = find_gone(&earlier, &files, &steps, catalog, summary);
        Ok(Self {
            steps,
            by_model,
            rules,
        })
    }

    pub fn save(self, change: &mut Change, repo: &Repo, summary: &mut ImportSummary) -> Result<()> {
        for step in self.steps {
            let id = save::step(change, repo, &step)?;
            if step.statement.instruction.is_rule_file() {
                let record = change.record::<Imported>(&step.key)?;
                summary.committed.extend(record.map(|record| record.rule));
            }
            count(summary, step, id);
        }
        for (rule, gone) in self.rules {
            match gone {
                Some(gone) => change.put_record(rule.as_str(), &gone)?,
                None => change.remove_record::<InstructionGone>(rule.as_str())?,
            }
        }
        if self.by_model != change.singleton()? {
            change.put_singleton(&self.by_model)?;
        }
        Ok(())
    }
}

/// No comparison of words tells every reversal from a rewording or a removal, so a person is asked
/// about any rule whose file no longer has its instruction.
fn find_gone(
    earlier: &Earlier,
    files: &[WaitingFile],
    steps: &[Step],
    catalog: &Catalog,
    summary: &mut ImportSummary,
) -> Vec<(KnowledgeId, Option<InstructionGone>)> {
    let mut rules = earlier.rules(files);
    for step in steps {
        if let Action::Remember(record) | Action::Revise(record, _) = &step.action {
            rules.insert(record.rule.clone(), true);
        }
    }
    let mut found = Vec::new();
    for (id, is_said) in rules {
        if let Some(entry) = catalog.get(&id)
            && let front = entry.file.front()
            && let Some(source) = front.imported_from()
            && files.iter().any(|file| file.path == source.place.path)
        {
            let path = source.place.path.clone();
            if !is_said && front.status.is_open() {
                summary.rechecks.push(ImportedRule {
                    id: Some(id.clone()),
                    rule: front.rule.to_string(),
                    severity: front.severity,
                    scope: front.scope.clone(),
                    source: source.place,
                });
            }
            found.push((id, (!is_said).then_some(InstructionGone { path })));
        }
    }
    found
}
