//! `report`: what the rules would have saved reviewers, what they have done since their approval,
//! and which of them need attention.
//!
//! `impact` does the counting. This module reads what that needs from the ledger ([`records`]) and
//! from the checkout ([`departed`]), and writes nothing.

mod departed;
mod records;

use std::{cmp::Reverse, sync::Arc};

use proto::{
    RepoName, Result,
    calls::{
        Advice, GetReport, ImpactReport, InboxItem, InboxReplay, Kind, ListInbox, RepeatedItem,
        RuleReport, Symptom, Target,
    },
};

use self::records::{Records, RuleRecord};
use crate::{
    impact::{
        self, Topic, mechanical,
        rates::{self, Comparison},
        replay,
    },
    os::blocking,
    review::{Reviewer, inbox},
};

/// About as many as a person decides in one sitting.
const INBOX_ITEMS: usize = 20;

pub async fn report(reviewer: Arc<Reviewer>, target: Target, _: GetReport) -> Result<ImpactReport> {
    let repo = reviewer.repos.find(target.clone()).await?;
    let tree = match reviewer.repos.checkout_of(&repo, &target).await {
        Some(root) => reviewer.repos.trees.at(root).await,
        None => None,
    };
    let reading = {
        let repo = repo.clone();
        blocking(move || Records::read(&repo))
    };
    let listing = inbox::list(reviewer, target, ListInbox { limit: None });
    let (records, inbox) = tokio::try_join!(reading, listing)?;
    let records = Arc::new(records);

    let counting = {
        let (records, name) = (Arc::clone(&records), repo.name.clone());
        blocking(move || Ok(count(name, &records, &inbox.items)))
    };
    let searching = departed::advice(&repo, tree, &records.rules);
    let (mut report, departed) = tokio::try_join!(counting, searching)?;
    report.is_checkout_searched = departed.is_some();
    report.advice.extend(departed.into_iter().flatten());
    report.advice.sort_by_key(|advice| urgency(&advice.symptom));
    Ok(report)
}

/// All of the report that needs no checkout.
fn count(repo: RepoName, records: &Records, inbox: &[InboxItem]) -> ImpactReport {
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
        let mechanical = mechanical::symptom(topic, &front.triggers, &front.scope, &records.code);
        advice.extend(mechanical.map(|symptom| rule.advice(symptom)));

        let Some(approval) = &rule.active_since else {
            continue;
        };
        let comparison = Comparison::new(reviews, topic, approval, records.synced_from.as_ref());
        advice.extend(since_approval(rule, &comparison));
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
        is_checkout_searched: false,
    }
}

fn topic_of<'a>(records: &'a Records, item: &'a InboxItem) -> Topic<'a> {
    let threads = item.evidence.iter().map(|evidence| &evidence.thread_id);
    records.reviews.topic(&item.text, threads)
}

fn inbox_replay(records: &Records, inbox: &[InboxItem]) -> InboxReplay {
    let mut items = Vec::new();
    let mut topics = Vec::new();
    let is_new_rule = |item: &&InboxItem| matches!(item.kind, Kind::Candidate | Kind::Suggestion);
    for item in inbox.iter().filter(is_new_rule).take(INBOX_ITEMS) {
        let topic = topic_of(records, item);
        items.push(RepeatedItem {
            id: item.id.clone(),
            text: item.text.clone(),
            repeats: topic.repeats().len() as u32,
        });
        topics.push(topic);
    }
    InboxReplay {
        repeats: impact::distinct_repeats(&topics),
        items,
    }
}

fn since_approval(rule: &RuleRecord, comparison: &Comparison) -> Vec<Advice> {
    let mut advice = Vec::new();
    let repeats = comparison.after.repeats;
    if repeats > 0 {
        advice.push(rule.advice(Symptom::StillRepeated { repeats }));
    }
    // A check that names a line has put the rule in front of somebody too.
    if rule.deliveries == 0 && rule.lines_caught == 0 {
        advice.push(rule.advice(Symptom::NeverDelivered));
    }
    advice
}

/// Sorts symptoms by their kind, and the larger first within a kind.
fn urgency(symptom: &Symptom) -> (u8, Reverse<u32>) {
    match symptom {
        Symptom::StillRepeated { repeats } => (0, Reverse(*repeats)),
        Symptom::NamesGone { names } => (1, Reverse(names.len() as u32)),
        Symptom::NeverDelivered => (2, Reverse(0)),
        Symptom::Mechanical { matched, .. } => (3, Reverse(*matched)),
    }
}
