//! Having the provider judge a change, in one call through the gate.

mod case;

use std::sync::Arc;

use proto::{
    Result,
    calls::{FoundBy, LineFinding, ModelCheck},
};
use rk_core::{model::example, text::for_agent};
use tokio::task::block_in_place;

use self::case::{Case, Rule};
use super::{command::Examined, findings};
use crate::{
    adapters::{
        providers::{self, Session},
        state::StateFile,
    },
    learning::Budget,
    repos::gate::Gate,
};

const MAX_REASON_CHARACTERS: usize = 300;

/// Adds the model's findings to those of `examined`. A failure is told in the judgement.
pub async fn judge(gate: &Gate, state: &Arc<StateFile>, examined: &mut Examined) -> ModelCheck {
    let config = gate.repo().config();
    let mut rules = Vec::new();
    for doc in &examined.likely_rules {
        let rule = &examined.catalog.entry_of(doc).file.rule;
        let (reason, _example) = example::split(&rule.body);
        rules.push(Rule {
            doc,
            sentence: &rule.front.rule,
            reason,
        });
    }
    let budget = Budget::of_provider(gate.route(), config);
    let index = examined.catalog.index();
    let case = block_in_place(|| Case::new(index, rules, &examined.change.diff, budget.bytes));
    let mut judgement = ModelCheck {
        recipient: providers::recipient(gate.route(), &config.llm),
        withheld_files: case.withheld_files.clone(),
        oversized_files: case.oversized_files.clone(),
        ..ModelCheck::default()
    };
    if case.files.is_empty() {
        return judgement;
    }

    let verdicts = match ask(gate, state, &case).await {
        Ok(verdicts) => verdicts,
        Err(error) => {
            judgement.error = Some(error);
            return judgement;
        }
    };
    judgement.judged_files = case.files.clone();
    judgement.discarded_count = verdicts.discarded;
    for verdict in verdicts.kept {
        let reason = findings::one_line(&verdict.reason, MAX_REASON_CHARACTERS);
        examined.findings.add(LineFinding {
            rule: findings::rule(&examined.catalog, verdict.doc),
            path: verdict.path.to_owned(),
            line: verdict.line.new_number.unwrap_or_default(),
            text: findings::excerpt(&verdict.line.text),
            found_by: FoundBy::Model,
            reason: Some(for_agent(&reason).into_owned()),
        });
    }
    judgement
}

async fn ask<'a>(
    gate: &Gate,
    state: &Arc<StateFile>,
    case: &Case<'a>,
) -> Result<case::Verdicts<'a>> {
    let session = Session::default();
    gate.check_login(&session).await?;
    // A git hook or an agent can ask again and again without anybody watching.
    state
        .count_call(gate.repo().config().llm.daily_call_limit)
        .await?;
    let answer = gate
        .ask_about_change(&session, case.files.clone(), &case.prompt())
        .await?;
    case.read(&answer.json)
        .map_err(|invalid| providers::invalid(invalid.0))
}
