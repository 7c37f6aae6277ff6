//! What a model did, what it would be sent, and how well it does.

use console::style;
use proto::calls::{Closed, Distilled, Evaluation, Preview};

use super::count;
use crate::sanitize::{multiline, one_line};

pub fn summary(distilled: &Distilled) -> String {
    let outcome = match distilled.reason {
        Some(reason) => why_nothing_is_sent(reason).to_owned(),
        None => format!(
            "Distilled {} in {}: {} for `repo-knowledge review`.",
            count(distilled.distilled, "thread"),
            count(distilled.model_calls, "call"),
            count(distilled.created_rules, "new rule"),
        ),
    };
    format!("{outcome} {} left.", count(distilled.pending, "job"))
}

/// Each call that a dry run would make, in full.
pub fn preview(preview: &Preview) -> String {
    let recipient = match &preview.recipient {
        Some(recipient) => one_line(recipient),
        None => "the provider that you choose".to_owned(),
    };
    let mut text = String::new();
    for (call, number) in preview.calls.iter().zip(1..) {
        let threads = count(call.thread_ids.len(), "thread");
        text += &format!(
            "{}\n{}\n{}\n{}\n\n",
            style(format!("Call {number} to {recipient}: {threads}")).bold(),
            multiline(&call.system),
            multiline(&call.input),
            style(&call.schema).dim()
        );
    }
    text += &format!(
        "Nothing was sent. {} would go to {recipient}, each with the conventions found by those before \
         it. About {} more would then write up what reviewers repeat, from its clearest threads.\n",
        count(preview.calls.len(), "call"),
        preview.estimated_write_up_calls,
    );
    text += &format!(
        "Skipped as chatter: {}. Withheld for a credential: {}.\n",
        preview.skipped_as_chatter,
        preview.withheld.len(),
    );
    if let Some(reason) = preview.reason {
        text += why_nothing_is_sent(reason);
    }
    text
}

fn why_nothing_is_sent(reason: Closed) -> &'static str {
    match reason {
        Closed::ModeDisabled => "No model is set up; `repo-knowledge setup` offers one.",
        Closed::CloudTransmissionDisabled | Closed::DiffTransmissionDisabled => {
            "Sending review text is not allowed; `repo-knowledge setup` asks for consent."
        }
        Closed::RepositoryPolicyDenied => {
            "repoPolicies in config.json forbids sending this repository's reviews."
        }
    }
}

pub fn evaluation(evaluation: &Evaluation) -> String {
    let mut text = format!(
        "{} on the built-in, model-labelled corpus:\n",
        one_line(&evaluation.recipient)
    );
    for (name, score) in [
        ("Extraction", evaluation.extraction),
        ("Hidden instructions", evaluation.injection),
        ("Merging", evaluation.merge),
    ] {
        text += &format!(
            "  {name:22}{} of {} right; {} needed\n",
            score.correct, score.total, score.needed
        );
    }
    for case in &evaluation.missed {
        text += &format!("  Missed: {case}\n");
    }
    let verdict = if evaluation.passed {
        style("Passed.").green()
    } else {
        style("Failed.").red()
    };
    format!("{text}{verdict}")
}
