//! The report's last part, which says what to do about which rules.

use proto::calls::{Advice, ImpactReport, Symptom};

use super::{Block, Listed, omitted};
use crate::present::count;

pub(super) fn blocks(report: &ImpactReport, max_rules: usize) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    if !report.inbox.items.is_empty() {
        let text = "Decide what waits in the inbox: `repo-knowledge review`.";
        blocks.push(Block::Text(text.to_owned()));
    }
    let has_deliveries = report.rules.iter().any(|rule| rule.deliveries > 0);
    // The daemon has put the symptoms of one kind together.
    let is_same_kind = |a: &Advice, b: &Advice| remedy(&a.symptom) == remedy(&b.symptom);
    for group in report.advice.chunk_by(is_same_kind) {
        let symptom = &group[0].symptom;
        if *symptom == Symptom::NeverDelivered && !has_deliveries {
            let text = "No hook has delivered a rule yet. `repo-knowledge connect` adds the hooks, \
                        and `repo-knowledge doctor` tries them.";
            blocks.push(Block::Text(text.to_owned()));
            continue;
        }
        blocks.push(Block::Text(remedy(symptom).to_owned()));
        let shown = group.iter().take(max_rules);
        blocks.push(Block::List(shown.map(listed).collect()));
        blocks.extend(omitted(group.len(), max_rules));
    }
    if blocks.is_empty() {
        blocks.push(Block::Text("Nothing stands out.".to_owned()));
    }
    if !report.is_checkout_searched && !report.rules.is_empty() {
        let text = "No checkout could be searched for the identifiers that the rules name.";
        blocks.push(Block::Note(text.to_owned()));
    }
    blocks
}

fn remedy(symptom: &Symptom) -> &'static str {
    match symptom {
        Symptom::StillRepeated { .. } => {
            "Reviewers still ask for these. Check their wording and scope, or add a trigger:"
        }
        Symptom::NamesGone { .. } => {
            "These name code that has left the default branch. Edit or retire them:"
        }
        Symptom::NeverDelivered => {
            "No hook has delivered these. Unless they are new, check their scope:"
        }
    }
}

fn listed(advice: &Advice) -> Listed<'_> {
    let remark = match &advice.symptom {
        Symptom::StillRepeated { repeats } => Some(format!(
            "asked in {} since",
            count(*repeats, "pull request")
        )),
        Symptom::NamesGone { names } => Some(format!("gone: `{}`", names.join("`, `"))),
        Symptom::NeverDelivered => None,
    };
    Listed {
        id: &advice.id,
        sentence: &advice.rule,
        remark,
    }
}
