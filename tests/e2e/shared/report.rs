//! The report on whole review histories, with their labels as the grouping, against a plain count
//! that is made from the files alone.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
};

use super::{Sim, material};
use crate::support::*;

/// A thread, as the history's file has it. Its times are all spelled alike, so they sort as text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Asked {
    at: String,
    pull_request: u64,
    first_comment: u64,
}

struct Convention {
    label: Value,
    threads: Vec<Asked>,
}

impl Convention {
    /// How many other pull requests had been asked for it before `thread`.
    fn asked_before(&self, thread: &Asked) -> usize {
        let earlier = self.threads.iter().filter(|other| other.at < thread.at);
        let mut pull_requests: BTreeSet<u64> = earlier.map(|other| other.pull_request).collect();
        pull_requests.remove(&thread.pull_request);
        pull_requests.len()
    }

    /// How many pull requests had been asked for it by `time`, and how many more were later.
    fn pull_requests_around(&self, time: &str) -> (usize, usize) {
        let (mut by_then, mut all) = (BTreeSet::new(), BTreeSet::new());
        for thread in &self.threads {
            all.insert(thread.pull_request);
            if *thread.at <= *time {
                by_then.insert(thread.pull_request);
            }
        }
        (by_then.len(), all.len() - by_then.len())
    }

    fn is_a_rule_at(&self, time: &str) -> bool {
        self.pull_requests_around(time).0 >= 2
    }
}

fn conventions(name: &str, repo: &Value) -> Vec<Convention> {
    let mut threads = HashMap::new();
    for pull_request in items(&repo["pullRequests"]) {
        for thread in pull_request["threads"].as_array().into_iter().flatten() {
            let first = &thread["comments"][0];
            let asked = Asked {
                at: text(&first["createdAt"]).to_owned(),
                pull_request: pull_request["number"].as_u64().unwrap(),
                first_comment: first["id"].as_u64().unwrap(),
            };
            threads.insert(asked.first_comment, asked);
        }
    }
    let labels = material(&format!("eval/histories/{name}.conventions.jsonl"));
    let mut conventions = Vec::new();
    for line in fs::read_to_string(labels).unwrap().lines() {
        let label: Value = serde_json::from_str(line).unwrap();
        let ids = items(&label["threads"]).iter();
        conventions.push(Convention {
            threads: ids
                .map(|id| threads[&id.as_u64().unwrap()].clone())
                .collect(),
            label,
        });
    }
    conventions
}

/// The time of the first comment or review by somebody else, for each pull request that has one.
fn review_starts(repo: &Value) -> Vec<&str> {
    let mut starts = Vec::new();
    for pull_request in items(&repo["pullRequests"]) {
        let list = |key| pull_request[key].as_array().into_iter().flatten();
        let comments = list("threads").flat_map(|thread| items(&thread["comments"]));
        let said = comments.chain(list("reviews")).filter(|comment| {
            let is_a_bot = comment["author"]
                .as_str()
                .is_some_and(|login| login.ends_with("[bot]"));
            let has_text = comment["body"]
                .as_str()
                .is_some_and(|body| !body.is_empty());
            has_text && !is_a_bot && comment["author"] != pull_request["author"]
        });
        starts.extend(said.map(|comment| text(&comment["createdAt"])).min());
    }
    starts
}

fn rule_id(position: usize) -> String {
    format!("kn_{position:026}")
}

/// Stores each convention as a rule, as if a model had read every thread and had answered with the
/// labels. Those that could have been approved at `approval` have been active since then.
fn store_as_rules(sandbox: &Sandbox, conventions: &[Convention], approval: &str) {
    let registry = fs::read_to_string(sandbox.home.join("repositories.json")).unwrap();
    let registry: Value = serde_json::from_str(&registry).unwrap();
    let repo_id = registry["repositories"].as_object().unwrap().keys().next();
    let mut stored = HashMap::new();
    for thread in sandbox.rows("SELECT doc FROM threads") {
        if let Some((_, id)) = text(&thread["comments"][0]["url"]).split_once("#discussion_r") {
            stored.insert(id.parse::<u64>().unwrap(), thread.clone());
        }
    }

    let mut ledger = sandbox.ledger();
    let change = ledger.transaction().unwrap();
    let finish_jobs = "UPDATE jobs SET doc = json_set(doc, '$.state', 'done')";
    change.execute(finish_jobs, []).unwrap();
    for (position, convention) in conventions.iter().enumerate() {
        let id = rule_id(position);
        let status = if convention.is_a_rule_at(approval) {
            "active"
        } else {
            "proposed"
        };
        let front = json!({
            "schema_version": 1, "id": id, "repo_id": repo_id, "revision": 1, "status": status,
            "rule": convention.label["rule"], "scope": convention.label["scope"],
            "category": "other", "severity": "should", "created_at": approval, "updated_at": approval,
        });
        let fields = front.as_object().unwrap().iter();
        let yaml: String = fields
            .map(|(key, value)| format!("{key}: {value}\n"))
            .collect();
        write(&sandbox.rule_path(&id), format!("---\n{yaml}---\nWhy.\n"));

        for (number, asked) in convention.threads.iter().enumerate() {
            let thread = &stored[&asked.first_comment];
            let evidence_id = format!("ev_{position:013}{number:013}");
            let comment_id = &thread["comments"][0]["id"];
            let digest = format!("sha256:{:064}", 0);
            let evidence = json!({
                "evidence_id": evidence_id, "knowledge_id": id, "repo_id": repo_id,
                "pr_number": thread["pr_number"], "thread_id": thread["id"], "path": thread["path"],
                "occurrence_key": evidence_id, "status": "active", "eligible_for_count": true,
                "comment_ids": [comment_id], "actors": [], "sources": ["human"],
                "originator": {"comment_id": comment_id, "actor_kind": "user", "provider": "human", "trust": "trusted"},
                "content_fingerprint": digest, "state_fingerprint": digest,
                "observed_at": thread["observed_at"],
            });
            let insert = "INSERT INTO evidence (id, doc) VALUES (?, ?)";
            change
                .execute(insert, [evidence_id, evidence.to_string()])
                .unwrap();
        }
    }
    change.commit().unwrap();
}

fn assert_replay_agrees(replay: &Value, conventions: &[Convention]) {
    // For each repeat, the fewest earlier pull requests among the conventions that it repeats.
    let mut repeats: BTreeMap<&Asked, usize> = BTreeMap::new();
    for convention in conventions {
        for thread in &convention.threads {
            let earlier = convention.asked_before(thread);
            if earlier > 0 {
                let fewest = repeats.entry(thread).or_insert(earlier);
                *fewest = earlier.min(*fewest);
            }
        }
    }
    let counts_in = |month: &str| {
        let within = repeats
            .iter()
            .filter(|(thread, _)| thread.at.starts_with(month));
        let had_rule = within.clone().filter(|(_, earlier)| **earlier >= 2);
        json!({"repeats": within.count(), "had_rule": had_rule.count()})
    };
    assert_has(replay, counts_in(""));
    for month in items(&replay["months"]) {
        assert_has(month, counts_in(text(&month["month"])));
    }
    let pull_requests = BTreeSet::from_iter(repeats.keys().map(|thread| thread.pull_request));
    assert_eq!(replay["pull_requests_with_repeats"], pull_requests.len());
}

fn assert_rules_agree(rules: &Value, conventions: &[Convention], approval: &str) {
    for (position, convention) in conventions.iter().enumerate() {
        let id = rule_id(position);
        let rule = items(rules).iter().find(|rule| rule["id"] == id);
        assert_eq!(rule.is_some(), convention.is_a_rule_at(approval), "{id}");
        if let Some(rule) = rule {
            let (before, after) = convention.pull_requests_around(approval);
            let expected = json!({"before": {"repeats": before - 1}, "after": {"repeats": after}});
            assert_has(rule, expected);
        }
    }
}

#[test]
#[ignore = "needs gh, Node and ../shared"]
fn the_counts_agree_with_a_plain_count_of_a_labelled_history() {
    for name in ["neovim", "bitcoin"] {
        let path = material(&format!("eval/histories/{name}.json"));
        let history: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        let repo = &history["repos"][0];
        let conventions = conventions(name, repo);
        let mut starts = review_starts(repo);
        starts.sort_unstable();
        let approval = starts[starts.len() / 2];

        let sim = Sim::start(&["--data", path.to_str().unwrap()]);
        let sandbox = sim.sandbox(text(&repo["name"]));
        let trust = json!({"externalContributors": "proposed"});
        sandbox.configure(json!({"defaultRepo": repo["name"], "trust": trust}));
        sandbox.ok(&["sync", "--since", "2000-01-01"]);
        sandbox.ok(&["ctl", "stop"]);
        store_as_rules(&sandbox, &conventions, approval);

        let mut report = sandbox.ok(&["report"]);
        assert_replay_agrees(&report["replay"], &conventions);
        assert_rules_agree(&report["rules"], &conventions, approval);
        // The plain count does not know which comments are noise, such as a lone emoji.
        let counted = report["replay"]["pull_requests"].as_u64().unwrap() as usize;
        assert!(
            counted.abs_diff(starts.len()) * 50 < starts.len(),
            "{counted} of {}",
            starts.len()
        );
        // Nobody was given these rules, so their approval must not seem to have helped.
        let rate = |key| report["overall"][key].as_f64().unwrap();
        assert!(rate("after_per_100") >= rate("before_per_100"));

        report["replay"]["months"].take();
        println!("{name}: {} {}", report["replay"], report["overall"]);
    }
}
