//! `report`: what the rules would have saved reviewers, what they have done since their approval,
//! and which of them need attention.
//!
//! `impact` does the counting. This module reads what that needs from the ledger ([`records`]).

mod fates;
mod records;

use std::{cmp::Reverse, path::Path, sync::Arc};

use proto::{
    RepoName, Result,
    calls::{
        GetInbox, GetReport, ImpactReport, InboxReplay, Kind, RepeatedItem, Row, RuleReport,
        Symptom, Target,
    },
    vocabulary::Agent,
};
use rk_core::report::{
    self, Topic,
    rates::{self, Comparison},
    replay,
};
use strum::VariantArray;

use self::records::Records;
use crate::{
    adapters::os::blocking,
    delivery::hooks::exported::Exported,
    inbox::{Reviewer, list, usage},
};

/// About as many as a person decides in one sitting.
const INBOX_ITEMS: usize = 20;

pub async fn report(reviewer: Arc<Reviewer>, target: Target, _: GetReport) -> Result<ImpactReport> {
    let repo = reviewer.repos.find(target.clone()).await?;
    let checkout = repo.checkout().await;
    let is_counted = usage::recount(&reviewer, &repo).await;
    let reading = {
        let repo = repo.clone();
        blocking(move || Records::read(&repo))
    };
    let listing = list::inbox(reviewer, target, GetInbox { with_rules: false });
    let (records, inbox) = tokio::try_join!(reading, listing)?;
    let findings = fates::count(&records.catches, checkout.as_deref()).await;
    let counting = move || {
        Ok(count(
            repo.name,
            &records,
            &inbox.waiting,
            checkout.as_deref(),
        ))
    };
    let mut report = blocking(counting).await?;
    report.is_checkout_searched = is_counted;
    report.findings = findings;
    report.advice.sort_by_key(|advice| urgency(&advice.symptom));
    Ok(report)
}

fn count(
    repo: RepoName,
    records: &Records,
    inbox: &[Row],
    checkout: Option<&Path>,
) -> ImpactReport {
    let exports_in = |root| {
        Agent::VARIANTS
            .iter()
            .map(move |agent| Exported::find(*agent, root, None))
    };
    let mut exports: Vec<Exported> = checkout.into_iter().flat_map(exports_in).collect();
    let reviews = &records.reviews;
    let suggestions = inbox.iter().filter(|item| item.kind == Kind::Suggestion);
    let mut by_wording: Vec<Topic> = suggestions.map(|item| topic_of(records, item)).collect();
    let mut by_model = Vec::new();

    let mut rules = Vec::new();
    let mut comparisons = Vec::new();
    let mut advice = Vec::new();
    for rule in &records.rules {
        let topic = &reviews.topic(rule.sentence(), &rule.threads);
        if rule.file.rule.is_accepted_suggestion() {
            by_wording.push(topic.clone());
        } else {
            by_model.push(topic.clone());
        }
        let front = rule.file.front();

        let Some(approval) = &rule.active_since else {
            continue;
        };
        let comparison = Comparison::new(reviews, topic, approval, records.synced_from.as_ref());
        let repeats = comparison.after.repeats;
        if repeats > 0 {
            advice.push(rule.advice(Symptom::StillRepeated { repeats }));
        }
        if !rule.names_gone.is_empty() {
            let names = rule.names_gone.clone();
            advice.push(rule.advice(Symptom::NamesGone { names }));
        }
        // A check that names a line has put the rule in front of somebody too, and a hook leaves
        // out what an agent loads from an export.
        if rule.deliveries == 0
            && rule.lines_caught == 0
            && !exports
                .iter_mut()
                .any(|export| export.has(&rule.file.rule, true))
        {
            advice.push(rule.advice(Symptom::NeverDelivered));
        }
        comparisons.push(comparison);
        rules.push(RuleReport {
            id: front.id.clone(),
            rule: front.rule.to_string(),
            active_since: approval.clone(),
            deliveries: rule.deliveries,
            lines_caught: rule.lines_caught,
            before: comparison.before,
            after: comparison.after,
            is_too_early: comparison.is_too_early(),
        });
    }
    rules.sort_by_key(|rule| {
        let activity = (rule.lines_caught, rule.deliveries, rule.before.repeats);
        Reverse((rule.after.repeats, activity))
    });
    ImpactReport {
        repo,
        replay: replay::replay(reviews, &by_model, &by_wording),
        inbox: inbox_replay(records, inbox),
        rules,
        overall: rates::overall(comparisons),
        min_pull_requests: rates::MIN_PULL_REQUESTS,
        advice,
        findings: Default::default(),
        is_checkout_searched: false,
    }
}

fn topic_of<'a>(records: &'a Records, item: &'a Row) -> Topic<'a> {
    let threads = item.evidence.iter().map(|evidence| &evidence.thread_id);
    records.reviews.topic(&item.current.rule, threads)
}

fn inbox_replay(records: &Records, inbox: &[Row]) -> InboxReplay {
    let mut items = Vec::new();
    let mut topics = Vec::new();
    let is_new_rule = |item: &&Row| matches!(item.kind, Kind::Candidate | Kind::Suggestion);
    for item in inbox.iter().filter(is_new_rule).take(INBOX_ITEMS) {
        let topic = topic_of(records, item);
        items.push(RepeatedItem {
            id: item.key.to_string(),
            text: item.current.rule.to_string(),
            repeats: topic.repeats().len() as u32,
        });
        topics.push(topic);
    }
    InboxReplay {
        repeats: report::distinct_repeats(&topics),
        items,
    }
}

/// Sorts symptoms by their kind, and the larger first within a kind.
fn urgency(symptom: &Symptom) -> (u8, Reverse<u32>) {
    match symptom {
        Symptom::StillRepeated { repeats } => (0, Reverse(*repeats)),
        Symptom::NamesGone { names } => (1, Reverse(names.len() as u32)),
        Symptom::NeverDelivered => (2, Reverse(0)),
    }
}
